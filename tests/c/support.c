#include "support.h"

double cells[ROWS][COLUMNS];
int64_t labels[ROWS];

void expect_ending(const char *file, int line, rfms_status status, rfms_error *error, rfms_status expected,
                   const char *words) {
    const char *message = rfms_error_message(error);
    if (status != expected || !strstr(message, words) || (status == RFMS_OK) != (error == NULL)) {
        fprintf(stderr, "expected status %d and '%s', but got status %d\n", expected, words, status);
        fail(file, line, message);
    }
    rfms_error_free(error);
}

void make_cells(void) {
    uint32_t state = 1;
    for (int row = 0; row < ROWS; row++) {
        labels[row] = row % 4 ? -3 : 4;
        for (int column = 0; column < COLUMNS; column++) {
            state = state * 1664525 + 1013904223;
            cells[row][column] = (state >> 16) % 40;
        }
        cells[row][SIGNAL] += labels[row] == 4 ? 60 : 0;
    }
}

rfms_matrix all_cells(void) { return rfms_row_major(cells, RFMS_F64, ROWS, COLUMNS); }

rfms_dataset *labelled(rfms_matrix features) {
    rfms_matrix y = rfms_row_major(labels, RFMS_I64, ROWS, 1);
    rfms_dataset *data;
    OK(rfms_dataset_new, &features, &data);
    OK(rfms_dataset_set_labels, data, &y);
    return data;
}

rfms_train_options *train_options(const char *const *settings) {
    rfms_train_options *options = rfms_train_options_new();
    const int has_trees = !settings || strcmp(settings[0], "classifier") != 0 ||
                          (strcmp(settings[1], "matcher") != 0 && strcmp(settings[1], "lda") != 0);
    if (has_trees) OK(rfms_train_options_set_n_trees, options, 15);
    for (; settings && *settings; settings += 2)
        OK(rfms_train_options_set, options, settings[0], settings[1]);
    return options;
}

rfms_model *trained(const rfms_dataset *data, const char *const *settings) {
    rfms_train_options *options = train_options(settings);
    rfms_model *model;
    OK(rfms_train, data, options, NULL, &model);
    rfms_train_options_free(options);
    return model;
}

rfms_dataset *people(void) {
    rfms_synth_options *options = rfms_synth_options_new();
    OK(rfms_synth_options_set, options, "n-classes", "170");
    OK(rfms_synth_options_set, options, "n-samples-per-class", "8");
    OK(rfms_synth_options_set, options, "n-features-out", "16");
    OK(rfms_synth_options_set, options, "min-usefulness", "0.95");
    OK(rfms_synth_options_set, options, "max-noise", "0.05");
    rfms_dataset *data;
    OK(rfms_synth, options, NULL, &data);
    rfms_synth_options_free(options);
    return data;
}

rfms_model *matcher(double rows[PEOPLE][ROWS_EACH][WIDTH]) {
    size_t first_rows[TRAINED * ROWS_EACH];
    for (size_t row = 0; row < COUNT(first_rows); row++) first_rows[row] = row;
    rfms_dataset *everyone = people(), *training;
    OK(rfms_dataset_select_rows, everyone, first_rows, COUNT(first_rows), &training);
    rfms_model *model =
        trained(training, SETTINGS("classifier", "matcher", "threshold-people", "100", "estimate", "false"));
    OK(rfms_model_needed_cells, model, everyone, (double *)rows, PEOPLE * ROWS_EACH * WIDTH);
    rfms_dataset_free(everyone);
    rfms_dataset_free(training);
    return model;
}

void enrol(const rfms_gallery *gallery, double rows[PEOPLE][ROWS_EACH][WIDTH], int first, int end) {
    for (int person = first; person < end; person++) {
        char id[16];
        snprintf(id, sizeof id, "p%d", person);
        rfms_matrix enrolment = rfms_row_major(rows[person], RFMS_F64, ROWS_EACH - 1, WIDTH);
        OK(rfms_gallery_enrol, gallery, id, &enrolment);
    }
}

bool same_model(const rfms_model *a, const rfms_model *b) {
    rfms_bytes *first, *second;
    OK(rfms_model_to_bytes, a, &first);
    OK(rfms_model_to_bytes, b, &second);
    bool same = first->size == second->size && !memcmp(first->data, second->data, first->size);
    rfms_bytes_free(first);
    rfms_bytes_free(second);
    return same;
}
