/* Threads share models, datasets and galleries, and callbacks stay on the thread that called. */
#include <pthread.h>
#include <time.h>

#include "support.h"

static rfms_dataset *data;
static rfms_model *model;
static rfms_gallery *gallery;
static double expected[ROWS][2], rows[PEOPLE][ROWS_EACH][WIDTH];
static pthread_barrier_t start;
#define TWO_THREADS SETTINGS("n-trees", "60", "threads", "2")

static void *predict(void *unused) {
    rfms_predictor *predictor;
    pthread_barrier_wait(&start);
    OK(rfms_predictor_new, model, &predictor);
    for (int round = 0; round < 10; round++) {
        double found[ROWS][2];
        for (int row = 0; row < ROWS; row++) {
            OK(rfms_predictor_full_f64, predictor, cells[row], COLUMNS, NULL, 0, found[row], 2);
        }
        EXPECT(!memcmp(found, expected, sizeof found));
        OK(rfms_probabilities_dataset, model, data, 2, NULL, (double *)found, 2 * ROWS);
        EXPECT(!memcmp(found, expected, sizeof found));
    }
    rfms_predictor_free(predictor);
    return unused;
}

static void *train(void *unused) {
    pthread_barrier_wait(&start);
    for (int round = 0; round < 5; round++) {
        rfms_model *again = trained(data, TWO_THREADS);
        EXPECT(same_model(again, model));
        rfms_model_free(again);
    }
    return unused;
}

static void *match(void *unused) {
    pthread_barrier_wait(&start);
    for (int round = 0; round < 500; round++) {
        rfms_decision decision;
        rfms_candidates *found;
        OK(rfms_gallery_verify, gallery, "p0", rows[0][ROWS_EACH - 1], WIDTH, &decision);
        rfms_matrix probe = rfms_row_major(rows[0][ROWS_EACH - 1], RFMS_F64, 1, WIDTH);
        OK(rfms_gallery_search, gallery, &probe, 1, true, &found);
        EXPECT(decision.accepted && !strcmp(found->items[0].id, "p0"));
        rfms_candidates_free(found);
    }
    return unused;
}

static void *enrol_and_remove(void *unused) {
    pthread_barrier_wait(&start);
    enrol(gallery, rows, 2, PEOPLE);
    for (int round = 0; round < 200; round++) {
        enrol(gallery, rows, 1, 2);
        OK(rfms_gallery_remove, gallery, "p1");
    }
    return unused;
}

static void many_threads_at_once(void) {
    void *(*const work[])(void *) = {predict, predict, predict, predict, predict, predict,         predict,
                                     predict, train,   train,   match,   match,   enrol_and_remove};
    pthread_t threads[COUNT(work)];
    EXPECT(!pthread_barrier_init(&start, NULL, COUNT(work)));
    for (size_t index = 0; index < COUNT(work); index++)
        EXPECT(!pthread_create(&threads[index], NULL, work[index], NULL));
    for (size_t index = 0; index < COUNT(work); index++) EXPECT(!pthread_join(threads[index], NULL));
    pthread_barrier_destroy(&start);
}

static pthread_t caller;

static int read_on_caller(void *unused, size_t column, double *values, size_t count) {
    (void)unused;
    EXPECT(pthread_equal(pthread_self(), caller));
    for (size_t row = 0; row < count; row++) values[row] = cells[row][column];
    return 0;
}

static void *set_flag(void *flag) {
    rfms_cancel_set(flag);
    return NULL;
}

static int cancel_from_elsewhere(void *flag, const char *stage, uint64_t done, uint64_t total) {
    EXPECT(pthread_equal(pthread_self(), caller));
    pthread_t other;
    if (!strcmp(stage, "training") && done > 0 && done < total) {
        EXPECT(!pthread_create(&other, NULL, set_flag, flag) && !pthread_join(other, NULL));
    }
    return 0;
}

static void another_thread_cancels_midway(void) {
    caller = pthread_self();
    rfms_matrix y = rfms_row_major(labels, RFMS_I64, ROWS, 1);
    rfms_dataset *computed;
    OK(rfms_dataset_from_callback, ROWS, COLUMNS, read_on_caller, NULL, &computed);
    OK(rfms_dataset_set_labels, computed, &y);
    rfms_train_options *options = train_options(SETTINGS("n-trees", "1000000", "threads", "3"));
    rfms_cancel *flag = rfms_cancel_new();
    rfms_monitor monitor = {cancel_from_elsewhere, flag, flag};
    rfms_model *unfinished;
    ENDS(RFMS_CANCELLED, "cancelled", rfms_train, computed, options, &monitor, &unfinished);
    rfms_cancel_free(flag);
    rfms_train_options_free(options);
    rfms_dataset_free(computed);
}

static int read_alone(void *in_use, size_t column, double *values, size_t count) {
    EXPECT(!pthread_mutex_trylock(in_use));
    nanosleep(&(struct timespec){0, 200000}, NULL);
    for (size_t row = 0; row < count; row++) values[row] = cells[row][column];
    return pthread_mutex_unlock(in_use);
}

static void *copy_cells(void *computed) {
    double copy[ROWS][COLUMNS];
    pthread_barrier_wait(&start);
    OK(rfms_dataset_cells, computed, NULL, (double *)copy, ROWS * COLUMNS);
    EXPECT(!memcmp(copy, cells, sizeof copy));
    return NULL;
}

static void jobs_take_turns_at_a_column_callback(void) {
    static pthread_mutex_t in_use = PTHREAD_MUTEX_INITIALIZER;
    rfms_dataset *computed;
    pthread_t other;
    OK(rfms_dataset_from_callback, ROWS, COLUMNS, read_alone, &in_use, &computed);
    EXPECT(!pthread_barrier_init(&start, NULL, 2) && !pthread_create(&other, NULL, copy_cells, computed));
    copy_cells(computed);
    EXPECT(!pthread_join(other, NULL));
    pthread_barrier_destroy(&start);
    rfms_dataset_free(computed);
}

int main(void) {
    make_cells();
    data = labelled(all_cells());
    model = trained(data, TWO_THREADS);
    OK(rfms_probabilities_dataset, model, data, 1, NULL, (double *)expected, 2 * ROWS);
    rfms_model *people_model = matcher(rows);
    OK(rfms_gallery_new, people_model, NULL, &gallery);
    enrol(gallery, rows, 0, 1);
    many_threads_at_once();
    another_thread_cancels_midway();
    jobs_take_turns_at_a_column_callback();
    rfms_gallery_free(gallery);
    rfms_model_free(people_model);
    rfms_model_free(model);
    rfms_dataset_free(data);
}
