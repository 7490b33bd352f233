// Views, datasets, options, files and errors.
#include <cerrno>

#include "check.hpp"

using namespace rfms;
using Cells = std::vector<double>;

template <class T, class = void> constexpr bool viewable = false;
template <class T>
constexpr bool viewable<T, std::void_t<decltype(Matrix::row_major(std::declval<T>(), 1))>> = true;
static_assert(viewable<Cells &> && viewable<const Cells &> && !viewable<Cells> && !viewable<const Cells>);

template <class... T>
constexpr bool move_only = ((std::is_nothrow_move_constructible_v<T> &&
                             std::is_nothrow_move_assignable_v<T> && !std::is_copy_constructible_v<T>) &&
                            ...);
static_assert(move_only<Dataset, Model, Predictor, Gallery, Bytes, Det, Searches, TrainOptions>);

template <class T> static void keeps_its_extremes() {
    const T cells[] = {std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max()};
    CHECK(Dataset(Matrix::row_major(cells, 1)).cells() == Cells{double(cells[0]), double(cells[1])});
}
template <class... T> static void every_type_keeps_its_extremes() { (keeps_its_extremes<T>(), ...); }

static void views_follow_their_layout() {
    const std::vector<short> cells{1, 2, 3, 4, 5, 6};
    CHECK(Dataset(Matrix::row_major(cells, 3)).cells() == Cells{1, 2, 3, 4, 5, 6});
    CHECK(Dataset(Matrix::column_major(cells, 3)).cells() == Cells{1, 3, 5, 2, 4, 6});
    CHECK(Dataset(Matrix(&cells[5], 2, 2, -6, -2)).cells() == Cells{6, 5, 3, 2});
    CHECK_FAILS(RFMS_ERROR_ARGUMENT, "6 cells do not fill rows of 4", Matrix::row_major(cells, 4));
    CHECK_FAILS(RFMS_ERROR_ARGUMENT, "rows of 0", Matrix::column_major(cells, 0));

    const struct {
        int label;
        float features[2];
    } samples[] = {{7, {1, 2}}, {-3, {3, 4}}};
    Dataset data(Matrix(samples[0].features, 2, 2, sizeof samples[0], sizeof(float)));
    data.set_labels(Matrix(&samples[0].label, 2, 1, sizeof samples[0], 0));
    CHECK(data.cells() == Cells{1, 2, 3, 4});
    CHECK(data.describe().labels.classes.integers == std::vector<int64_t>{-3, 7});
}

static void sparse_columns_are_filled_with_zeros() {
    const std::vector<int> starts{0, 1, 1, 3}, indexes{1, 0, 1};
    const std::vector<float> values{4, 5, 6};
    CHECK(Dataset::from_sparse(2, starts, indexes, values).cells() == Cells{0, 0, 5, 4, 0, 6});
    CHECK_FAILS(RFMS_ERROR_ARGUMENT, "indexes[0] is 1", Dataset::from_sparse(1, starts, indexes, values));
}

static void subsets_outlive_the_owner_of_their_cells() {
    const Dataset subset = Dataset(Cells{1, 2, 3, 4, 5, 6}, 2).select_rows({2, 0}).select_columns({1});
    CHECK(subset.rows() == 2 && subset.columns() == 1 && subset.cells() == Cells{6, 2});
}

static void a_dataset_describes_what_was_set() {
    Dataset data(Cells{0.5, 1, 1.5, 0, 2.5, 1}, 2);
    data.set_labels({"yes", "no", "yes"});
    data.set_groups({4, 4, 9});
    data.set_weights({1, 0.5, 2});
    data.set_forged({false, true, false});
    data.set_names({"größe", "hand"});
    data.set_categories(1, {"left", "right"});
    const DatasetInfo info = data.describe();
    CHECK(info.rows == 3 && info.schema.names == Strings{"größe", "hand"});
    CHECK(info.schema.categorical.at(0).column == 1);
    CHECK(info.schema.categorical.at(0).categories == Strings{"left", "right"});
    CHECK(info.labels.classes.names == Strings{"no", "yes"} && info.labels.classes.integers.empty());
    CHECK(info.labels.indexes == std::vector<uint32_t>{1, 0, 1});
    CHECK(info.groups.indexes == std::vector<uint32_t>{0, 0, 1});
    CHECK(info.forged == std::vector<bool>{false, true, false});
    CHECK(info.weights == Cells{1, 0.5, 2} && info.usefulness.empty() && info.summary.empty());

    CHECK_FAILS(RFMS_ERROR_ARGUMENT, "2 labels for 3 rows", data.set_labels({2, 0}));
    CHECK_FAILS(RFMS_ERROR_ARGUMENT, "NUL at byte 1", data.set_names({std::string("a\0b", 3), "c"}));
    const Dataset moved = std::move(data);
    CHECK_FAILS(RFMS_ERROR_ARGUMENT, "NULL", data.describe());
}

template <class Options> static std::string value_of(const Options &options, std::string_view key) {
    for (const Option &option : options.list()) {
        if (option.key == key) return option.value;
    }
    return "";
}

static void options_take_native_values_in_any_locale() {
    struct German : std::numpunct<char> {
        char do_decimal_point() const override { return ','; }
        char do_thousands_sep() const override { return '.'; }
        std::string do_grouping() const override { return "\3"; }
    };
    const std::locale before = std::locale::global(std::locale(std::locale::classic(), new German));
    TrainOptions options{{"n-trees", 2000}, {"tree-features", 0.1}, {"calibrate", true}, {"screen", "auto"}};
    options.set("random-seed", UINT64_MAX).set("positive", std::string("yes"));
    std::locale::global(before);
    CHECK(value_of(options, "n-trees") == "2000" && value_of(options, "tree-features") == "0.1");
    CHECK(value_of(options, "calibrate") == "true" && value_of(options, "screen") == "auto");
    CHECK(value_of(options, "random-seed") == "18446744073709551615" &&
          value_of(options, "positive") == "yes");
    CHECK(value_of(paper_synth_options(), "n-samples-per-class") == "64");
    CHECK_FAILS(RFMS_ERROR_OPTION, "n-tres", options.set("n-tres", 1));
    CHECK_FAILS(RFMS_ERROR_OPTION, "n-trees", options.set("n-trees", -1));
}

static void errors_carry_the_system_code() {
    int code = 0;
    try {
        Model::load("absent.rfms");
    } catch (const Error &error) {
        code = error.system_code();
    }
    CHECK(code == ENOENT);
    CHECK_FAILS(RFMS_ERROR_IO, "absent.rfms", Model::load("absent.rfms"));
}

#ifndef RFMS_EMBEDDED
static void files_round_trip() {
    const auto path = std::filesystem::u8path("données.csv");
    const Dataset data = generate(2, 20, 5);
    CHECK(data.describe().usefulness.size() == 5);
    data.write(path, "person");
    const Dataset read = Dataset::read(path, {{"label", "person"}});
    CHECK(read.rows() == 40 && read.columns() == 5 && read.describe().label_column == "person");
    CHECK(read.describe().labels.indexes == data.describe().labels.indexes);
    CHECK(Dataset::read_like(path, read).cells() == read.cells());
    CHECK(Dataset::read_for_model(path, train(read)).cells() == read.cells());

    Dataset grouped(Cells{0.5, 1.5}, 1);
    grouped.set_labels({0, 1});
    grouped.set_groups({4, 9});
    grouped.write_with(path, {"label", "day", "", ""}, 1);
    CHECK(Dataset::read(path, {{"group", "day"}}).describe().groups.classes.names == Strings{"4", "9"});
}

static void texts_are_read_as_in_a_file() {
    CHECK(read_text_column("size", {"1.5", "-2"}, {3, 4}).cells == Cells{1.5, -2});
    const TextColumn town = read_text_column("town", {"Oslo ", "Bern", "Oslo"});
    CHECK(town.cells == Cells{1, 0, 1} && town.categories == Strings{"Bern", "Oslo"});

    Dataset table(Cells{7, 7, 7, 9, 9, 9}, 3);
    table.set_names({"key", "size", "case_id"});
    const FoundColumns ids = table.find_ids({0});
    CHECK(ids.columns == Indexes{0, 2} && ids.notes.size() == 2);
    CHECK_FAILS(RFMS_ERROR_ARGUMENT, "no column 3", table.find_ids({3}));
}
#endif

int main() {
    CHECK(version() == RFMS_VERSION && simd_level() == rfms_simd_level());
    every_type_keeps_its_extremes<int8_t, uint8_t, int16_t, uint16_t, int, unsigned, long long, size_t,
                                  float>();
    views_follow_their_layout();
    sparse_columns_are_filled_with_zeros();
    subsets_outlive_the_owner_of_their_cells();
    a_dataset_describes_what_was_set();
    options_take_native_values_in_any_locale();
    errors_carry_the_system_code();
#ifndef RFMS_EMBEDDED
    files_round_trip();
    texts_are_read_as_in_a_file();
#endif
}
