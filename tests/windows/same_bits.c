/* The DLL gives the same bits as the wheel did on Linux, from the files of tests/wheel/main_job.py. */
#include "support.h"

static double *read_doubles(const char *path, size_t *count) {
    FILE *file = fopen(path, "rb");
    EXPECT(file && !fseek(file, 0, SEEK_END));
    *count = (size_t)ftell(file) / sizeof(double);
    rewind(file);
    double *values = malloc(*count * sizeof *values);
    EXPECT(*count && values && fread(values, sizeof *values, *count, file) == *count && !fclose(file));
    return values;
}

int main(void) {
    enum { KEPT = 50 };
    size_t cell_count, length;
    double *rows = read_doubles("rows.f64", &cell_count);
    double *expected = read_doubles("probabilities.f64", &length);
    double *found = malloc(length * sizeof *found);
    rfms_matrix matrix = rfms_row_major(rows, RFMS_F64, cell_count / KEPT, KEPT);
    rfms_model *model;
    OK(rfms_model_load, "forest.rfms", &model);
    OK(rfms_probabilities_full, model, &matrix, 0, NULL, found, length);
    EXPECT(!memcmp(found, expected, length * sizeof *found));
    rfms_model_free(model);
    free(found);
    free(expected);
    free(rows);
}
