/* Takes the place of glibc's allocator, to count allocations and to refuse them. */
#include <errno.h>

#include "jobs.h"

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

/* A buffer of this size has grown with the input. */
enum { LARGE = 36000 };
static volatile long allocations, large_until_refusal = -1;

static bool grants(size_t size) {
    allocations++;
    return size < LARGE || large_until_refusal-- != 0;
}

void *malloc(size_t size) { return grants(size) ? __libc_malloc(size) : NULL; }
void *calloc(size_t count, size_t size) { return grants(count * size) ? __libc_calloc(count, size) : NULL; }
void *realloc(void *old, size_t size) { return grants(size) ? __libc_realloc(old, size) : NULL; }

int posix_memalign(void **block, size_t alignment, size_t size) {
    *block = grants(size) ? __libc_memalign(alignment, size) : NULL;
    return *block ? 0 : ENOMEM;
}

static void one_row_allocates_nothing(rfms_model *model, const double *row, size_t width, size_t classes) {
    float narrow[WIDTH] = {0};
    double probabilities[PEOPLE];
    rfms_guess top[2];
    rfms_predictor *predictor;
    long before = allocations;
    OK(rfms_predictor_new, model, &predictor);
    EXPECT(allocations > before);
    before = allocations;
    OK(rfms_predictor_full_f64, predictor, row, width, top, 2, probabilities, classes);
    OK(rfms_predictor_needed_f64, predictor, row, width, top, 1, NULL, 0);
    OK(rfms_predictor_full_f32, predictor, narrow, width, NULL, 0, probabilities, classes);
    OK(rfms_predictor_needed_f32, predictor, narrow, width, top, 2, probabilities, classes);
    EXPECT(allocations == before);
    rfms_predictor_free(predictor);
    rfms_model_free(model);
}

static void verify_allocates_nothing(const rfms_model *model, double rows[PEOPLE][ROWS_EACH][WIDTH]) {
    rfms_gallery *gallery;
    rfms_dataset *background = people();
    rfms_matrix enrolment = rfms_row_major(rows[0], RFMS_F64, ROWS_EACH, WIDTH);
    OK(rfms_gallery_new, model, NULL, &gallery);
    enrol(gallery, rows, 0, PEOPLE);
    OK(rfms_gallery_enrol_with_forest, gallery, "forest", &enrolment, background, NULL, NULL);
    long before = allocations;
    rfms_decision decision;
    OK(rfms_gallery_verify, gallery, "p7", rows[7][0], WIDTH, &decision);
    OK(rfms_gallery_verify, gallery, "forest", rows[7][0], WIDTH, &decision);
    EXPECT(allocations == before);
    rfms_dataset_free(background);
    rfms_gallery_free(gallery);
}

/* Refuses a job's first large buffer, then its second, and later ones ever more sparsely. */
static void a_refused_buffer_is_an_error(job run) {
    for (long granted = 0;; granted += 1 + granted / 4) {
        rfms_error *error = NULL;
        large_until_refusal = granted;
        rfms_status status = run(NULL, &error);
        bool refused = large_until_refusal < 0;
        large_until_refusal = -1;
        expect_ending(__FILE__, __LINE__, status, error, refused ? RFMS_ERROR_RESOURCES : RFMS_OK, "");
        if (!refused) return;
    }
}

int main(void) {
    static double rows[PEOPLE][ROWS_EACH][WIDTH];
    make_cells();
    rfms_dataset *data = labelled(all_cells());
    one_row_allocates_nothing(trained(data, SETTINGS("calibrate", "true")), cells[0], COLUMNS, 2);
    rfms_dataset_free(data);
    rfms_model *model = matcher(rows);
    verify_allocates_nothing(model, rows);
    rfms_model_free(model);
    data = people();
    one_row_allocates_nothing(trained(data, SETTINGS("classifier", "lda", "estimate", "false")), rows[0][0],
                              WIDTH, PEOPLE);
    rfms_dataset_free(data);

    prepare_jobs(48, 1);
    for (size_t index = 0; index < job_count; index++) a_refused_buffer_is_an_error(jobs[index]);
    free_jobs();
}
