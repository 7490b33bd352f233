/* Finds the few useful columns among many, trains a forest on them, and predicts new rows. */
#include <inttypes.h>

#include "check.h"

enum { ROWS = 600, TRAINING_ROWS = 400, COLUMNS = 1000, CLASSES = 3, KEPT = 6 };

static float features[ROWS][COLUMNS];
static int32_t labels[ROWS];

/* Stands in for your data: noise, in which columns 0, 100, ... 500 each lean toward one class. */
static void make_data(void) {
    for (int row = 0; row < ROWS; row++) {
        labels[row] = row % CLASSES;
        for (int column = 0; column < COLUMNS; column++) {
            features[row][column] = (float)rand() / (float)RAND_MAX;
        }
        features[row][100 * labels[row]] += 0.6f;
        features[row][100 * (labels[row] + CLASSES)] += 0.6f;
    }
}

static int show_progress(void *stream, const char *stage, uint64_t done, uint64_t total) {
    fprintf(stream, "%s: %" PRIu64 " of %" PRIu64 "\n", stage, done, total);
    return 0; /* Anything else would cancel the job. */
}

int main(void) {
    make_data();

    /* The dataset borrows the features, and copies the labels. */
    rfms_matrix x = rfms_row_major(features, RFMS_F32, TRAINING_ROWS, COLUMNS);
    rfms_matrix y = rfms_row_major(labels, RFMS_I32, TRAINING_ROWS, 1);
    rfms_dataset *data;
    check(rfms_dataset_new(&x, &data, &error));
    check(rfms_dataset_set_labels(data, &y, &error));

    rfms_screen_options *options = rfms_screen_options_new();
    check(rfms_screen_options_set_reduced_size(options, KEPT, &error));
    rfms_monitor monitor = {.progress = show_progress, .user = stderr};
    rfms_ranking *ranking;
    check(rfms_screen(data, options, &monitor, &ranking, &error));
    for (size_t rank = 0; rank < ranking->count; rank++) {
        printf("column %zu scores %g\n", ranking->columns[rank], ranking->scores[rank]);
    }

    rfms_model *model;
    rfms_model_info *info;
    check(rfms_train_on_columns(data, ranking->columns, ranking->count, NULL, NULL, &model, &error));
    check(rfms_model_describe(model, &info, &error));

    /* From here on, a product has to compute only the columns that the model needs. */
    rfms_predictor *predictor;
    check(rfms_predictor_new(model, &predictor, &error));
    int right = 0;
    for (int row = TRAINING_ROWS; row < ROWS; row++) {
        float needed[KEPT];
        for (size_t place = 0; place < info->needed.count; place++) {
            needed[place] = features[row][info->needed.items[place]];
        }
        rfms_guess guess;
        check(rfms_predictor_needed_f32(predictor, needed, info->needed.count, &guess, 1, NULL, 0, &error));
        right += info->classes.integers[guess.index] == labels[row];
    }
    printf("%d of %d new rows are right\n", right, ROWS - TRAINING_ROWS);

    rfms_predictor_free(predictor);
    rfms_model_info_free(info);
    rfms_model_free(model);
    rfms_ranking_free(ranking);
    rfms_screen_options_free(options);
    rfms_dataset_free(data);
    return right > 0.9 * (ROWS - TRAINING_ROWS) ? EXIT_SUCCESS : EXIT_FAILURE;
}
