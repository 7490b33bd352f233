// Trains a forest and predicts new rows through the C interface.
// Usage: node train_predict.js PATH_OF_THE_SHARED_LIBRARY
const assert = require("node:assert/strict");
const koffi = require("koffi");

const library = koffi.load(process.argv[2]);
const F64 = 2, I32 = 7, ERROR_OPTION = 2;

koffi.struct("rfms_matrix", {
  data: "const void *",
  element: "int",
  rows: "size_t",
  columns: "size_t",
  row_stride: "intptr_t",
  column_stride: "intptr_t",
});
const rowMajor = library.func("rfms_matrix rfms_row_major(const void *, int, size_t, size_t)");
const errorMessage = library.func("const char *rfms_error_message(const void *)");
const free = (kind, handle) => library.func(`void rfms_${kind}_free(void *)`)(handle);

// Binds a function that returns a status and takes an error last, so that it throws instead.
function bind(name, parameters) {
  const call = library.func(`int rfms_${name}(${parameters}, _Out_ void **)`);
  return (...values) => {
    const error = [null];
    const status = call(...values, error);
    if (status === 0) return;
    const message = errorMessage(error[0]);
    free("error", error[0]);
    throw Object.assign(new Error(message), { status });
  };
}
const newDataset = bind("dataset_new", "const rfms_matrix *, _Out_ void **");
const setLabels = bind("dataset_set_labels", "void *, const rfms_matrix *");
const setOption = bind("train_options_set", "void *, const char *, const char *");
const train = bind("train", "const void *, const void *, const void *, _Out_ void **");
const probabilities = bind(
  "probabilities_full",
  "const void *, const rfms_matrix *, size_t, const void *, _Out_ double *, size_t",
);

// A dataset borrows its cells, so they go in memory that the garbage collector cannot move.
function matrix(type, element, rows) {
  const cells = rows.flat();
  const memory = koffi.alloc(type, cells.length);
  koffi.encode(memory, type, cells, cells.length);
  return rowMajor(memory, element, rows.length, cells.length / rows.length);
}

// Points on a grid, of class 1 if they are inside the unit circle.
const points = Array.from({ length: 400 }, (_, i) => [(i % 20) / 5 - 2, Math.floor(i / 20) / 5 - 2]);
const features = matrix("double", F64, points);
const labels = matrix("int32_t", I32, points.map(([x, y]) => (Math.hypot(x, y) < 1 ? 1 : 0)));
const dataset = [null], model = [null];
newDataset(features, dataset);
setLabels(dataset[0], labels);

const options = library.func("void *rfms_train_options_new()")();
setOption(options, "n-trees", "100");
assert.throws(() => setOption(options, "n-trees", "many"), { status: ERROR_OPTION, message: /n-trees/ });
train(dataset[0], options, null, model);

const probes = matrix("double", F64, [[0.1, -0.1], [1.7, 1.5]]);
const shares = new Float64Array(2 * 2);
probabilities(model[0], probes, 0, null, shares, shares.length);
console.log(`inside the circle with probability ${shares[1]} and ${shares[3]}`);
assert(shares[1] > 0.9 && shares[3] < 0.1);

free("model", model[0]);
free("train_options", options);
free("dataset", dataset[0]);
for (const { data } of [features, labels, probes]) koffi.free(data);
