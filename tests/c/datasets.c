/* However the cells are laid out or supplied, the result is the same. */
#include "support.h"

static rfms_model *reference;

static void expect_reference_from(rfms_dataset *data) {
    rfms_model *model = trained(data, NULL);
    EXPECT(same_model(model, reference));
    rfms_model_free(model);
    rfms_dataset_free(data);
}

static void store(char *place, int element, double value) {
#define STORE(tag, type)                                                                                     \
    if (element == tag) memcpy(place, &(type){(type)value}, sizeof(type))
    STORE(RFMS_F32, float);
    STORE(RFMS_F64, double);
    STORE(RFMS_I8, int8_t);
    STORE(RFMS_U8, uint8_t);
    STORE(RFMS_I16, int16_t);
    STORE(RFMS_U16, uint16_t);
    STORE(RFMS_I32, int32_t);
    STORE(RFMS_U32, uint32_t);
    STORE(RFMS_I64, int64_t);
    STORE(RFMS_U64, uint64_t);
}

/* The cells fill a heap block exactly, so that valgrind sees any read past either end. */
static void check_layout(rfms_matrix layout, size_t misalignment) {
    ptrdiff_t down = (ROWS - 1) * layout.row_stride, across = (COLUMNS - 1) * layout.column_stride;
    ptrdiff_t cell = rfms_row_major(NULL, layout.element, 1, 1).column_stride;
    char *block = malloc(misalignment + (size_t)(llabs(down) + llabs(across) + cell));
    char *first = block + misalignment - (down < 0 ? down : 0) - (across < 0 ? across : 0);
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < COLUMNS; column++) {
            store(first + row * layout.row_stride + column * layout.column_stride, layout.element,
                  cells[row][column]);
        }
    }
    layout.data = first;
    expect_reference_from(labelled(layout));

    double expected[ROWS * 2], found[ROWS * 2];
    rfms_matrix packed = all_cells();
    OK(rfms_probabilities_full, reference, &packed, 1, NULL, expected, COUNT(expected));
    OK(rfms_probabilities_full, reference, &layout, 1, NULL, found, COUNT(found));
    EXPECT(!memcmp(expected, found, sizeof found));
    free(block);
}

static void every_layout_is_alike(void) {
    for (int element = RFMS_F32; element <= RFMS_U64; element++) {
        check_layout(rfms_row_major(NULL, element, ROWS, COLUMNS), 1);
    }
    check_layout(rfms_column_major(NULL, RFMS_F32, ROWS, COLUMNS), 3);
    const ptrdiff_t strides[][2] = {
        {-COLUMNS * 8, 8}, {COLUMNS * 8, -8}, {-8, -ROWS * 8}, {COLUMNS * 11 + 5, 11}};
    for (size_t index = 0; index < COUNT(strides); index++) {
        check_layout((rfms_matrix){NULL, RFMS_F64, ROWS, COLUMNS, strides[index][0], strides[index][1]}, 0);
    }
}

static void labels_may_be_strided_and_are_exact(void) {
    char backwards[ROWS][3];
    for (int row = 0; row < ROWS; row++) store(&backwards[ROWS - 1 - row][1], RFMS_I16, (double)labels[row]);
    rfms_matrix y = {&backwards[ROWS - 1][1], RFMS_I16, ROWS, 1, -3, 0}, x = all_cells();
    rfms_dataset *data;
    OK(rfms_dataset_new, &x, &data);
    OK(rfms_dataset_set_labels, data, &y);
    expect_reference_from(data);

    const int64_t huge[] = {INT64_MAX, INT64_MAX - 1, INT64_MIN};
    x.rows = 3;
    y = rfms_row_major(huge, RFMS_I64, 3, 1);
    rfms_dataset_info *info;
    OK(rfms_dataset_new, &x, &data);
    OK(rfms_dataset_set_labels, data, &y);
    OK(rfms_dataset_describe, data, &info);
    for (int row = 0; row < 3; row++)
        EXPECT(info->labels.classes.integers[info->labels.indexes[row]] == huge[row]);
    y.element = RFMS_U64;
    ENDS(RFMS_ERROR_DATA, "labels: row 2", rfms_dataset_set_labels, data, &y);
    y = rfms_row_major((const double[]){1, 2.5, NAN}, RFMS_F64, 3, 1);
    ENDS(RFMS_ERROR_DATA, "groups: row 1 holds 2.5", rfms_dataset_set_groups, data, &y);
    rfms_dataset_info_free(info);
    rfms_dataset_free(data);
}

typedef struct {
    int calls[COLUMNS];
    size_t broken;
} source;

static int read_column(void *user, size_t column, double *values, size_t rows) {
    source *columns = user;
    columns->calls[column]++;
    for (size_t row = 0; row < rows; row++) values[row] = cells[row][column];
    return column == columns->broken ? 42 : 0;
}

static void a_callback_serves_as_a_matrix(void) {
    source columns = {.broken = 7};
    rfms_matrix y = rfms_row_major(labels, RFMS_I64, ROWS, 1);
    rfms_dataset *data;
    OK(rfms_dataset_from_callback, ROWS, COLUMNS, read_column, &columns, &data);
    OK(rfms_dataset_set_labels, data, &y);
    rfms_screen_options *options = rfms_screen_options_new();
    OK(rfms_screen_options_set_reduced_size, options, 2);
    OK(rfms_screen_options_set, options, "step-size", "4");
    rfms_ranking *ranking;
    ENDS(RFMS_ERROR_CALLBACK, "returned 42 for column 7", rfms_screen, data, options, NULL, &ranking);

    columns = (source){.broken = COLUMNS};
    OK(rfms_screen, data, options, NULL, &ranking);
    EXPECT(ranking->columns[0] == SIGNAL);
    for (int column = 0; column < COLUMNS; column++) EXPECT(columns.calls[column] == 1);
    rfms_ranking_free(ranking);
    rfms_screen_options_free(options);
    expect_reference_from(data);
}

static void subsets_keep_what_was_set(void) {
    rfms_matrix x = rfms_row_major((const float[]){1, 0, 2, 1, 3, 0}, RFMS_F32, 3, 2);
    rfms_matrix numbers = rfms_row_major((const uint8_t[]){7, 8, 9}, RFMS_U8, 3, 1);
    rfms_dataset *data, *rows, *both;
    OK(rfms_dataset_new, &x, &data);
    OK(rfms_dataset_set_text_labels, data, SETTINGS("zebra", "\xc3\xa9lan", "ant"), 3);
    OK(rfms_dataset_set_groups, data, &numbers);
    OK(rfms_dataset_set_weights, data, &numbers);
    OK(rfms_dataset_set_names, data, SETTINGS("size", "colour"), 2);
    OK(rfms_dataset_set_categories, data, 1, SETTINGS("red", "green"), 2);
    OK(rfms_dataset_select_rows, data, ((const size_t[]){2, 1}), 2, &rows);
    OK(rfms_dataset_select_columns, rows, ((const size_t[]){1, 0}), 2, &both);
    OK(rfms_dataset_set_names, data, SETTINGS("changed", "later"), 2);
    rfms_dataset_free(data);
    rfms_dataset_free(rows);

    double copy[4];
    rfms_dataset_info *info;
    OK(rfms_dataset_cells, both, NULL, copy, 4);
    OK(rfms_dataset_describe, both, &info);
    rfms_dataset_free(both);
    EXPECT(copy[0] == 0 && copy[1] == 3 && copy[2] == 1 && copy[3] == 2);
    EXPECT(info->rows == 2 && info->schema.columns == 2 && !strcmp(info->schema.names[0], "colour"));
    EXPECT(info->schema.categorical_count == 1 && info->schema.categorical[0].column == 0);
    EXPECT(!strcmp(info->schema.categorical[0].categories.items[1], "green"));
    EXPECT(!info->labels.classes.integers && info->labels.classes.count == 3);
    EXPECT(!strcmp(info->labels.classes.names[info->labels.indexes[1]], "\xc3\xa9lan"));
    EXPECT(info->groups.classes.integers[info->groups.indexes[0]] == 9 && info->weights[1] == 8);
    EXPECT(!info->usefulness && !info->summary && !info->notes.count);
    rfms_dataset_info_free(info);
}

static void usefulness_follows_its_column(void) {
    rfms_dataset *data = people(), *subset;
    rfms_dataset_info *whole, *part;
    OK(rfms_dataset_select_columns, data, ((const size_t[]){9}), 1, &subset);
    OK(rfms_dataset_describe, data, &whole);
    OK(rfms_dataset_describe, subset, &part);
    EXPECT(part->usefulness[0] == whole->usefulness[9] && part->usefulness[0] != whole->usefulness[0]);
    rfms_dataset_info_free(whole);
    rfms_dataset_info_free(part);
    rfms_dataset_free(subset);
    rfms_dataset_free(data);
}

int main(void) {
    make_cells();
    rfms_dataset *data = labelled(all_cells());
    reference = trained(data, NULL);
    rfms_dataset_free(data);
    every_layout_is_alike();
    labels_may_be_strided_and_are_exact();
    a_callback_serves_as_a_matrix();
    subsets_keep_what_was_set();
    usefulness_follows_its_column();
    rfms_model_free(reference);
}
