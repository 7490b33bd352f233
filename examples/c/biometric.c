/* The whole way from wide data to decisions about people: screen, train, enrol, verify, identify. */
#include "check.h"

/* Training never sees the people who are enrolled, nor the strangers. */
enum { TRAINED = 400, ENROLLED = 50, STRANGERS = 50, ROWS_EACH = 6, KEPT = 60 };

static double rows[ENROLLED + STRANGERS][ROWS_EACH][KEPT];

/* Stands in for your recordings: 500 people, each with their rows together. */
static rfms_dataset *make_data(void) {
    rfms_synth_options *options = rfms_synth_options_new();
    check(rfms_synth_options_set(options, "n-classes", "500", &error));
    check(rfms_synth_options_set(options, "n-samples-per-class", "6", &error));
    check(rfms_synth_options_set(options, "n-features-out", "300", &error));
    rfms_dataset *data;
    check(rfms_synth(options, NULL, &data, &error));
    rfms_synth_options_free(options);
    return data;
}

static rfms_dataset *select_people(const rfms_dataset *data, size_t first, size_t count) {
    size_t picked[TRAINED * ROWS_EACH];
    for (size_t row = 0; row < count * ROWS_EACH; row++) picked[row] = first * ROWS_EACH + row;
    rfms_dataset *subset;
    check(rfms_dataset_select_rows(data, picked, count * ROWS_EACH, &subset, &error));
    return subset;
}

/* Screening inside training keeps the people who set the thresholds out of the screen too. */
static rfms_model *train_matcher(const rfms_dataset *data) {
    rfms_train_options *options = rfms_train_options_new();
    check(rfms_train_options_set(options, "classifier", "matcher", &error));
    check(rfms_train_options_set_screen(options, KEPT, &error));
    check(rfms_train_options_set(options, "estimate", "false", &error));
    rfms_model *model;
    check(rfms_train(data, options, NULL, &model, &error));
    rfms_train_options_free(options);
    return model;
}

static const char *id_of(int person) {
    static char id[32];
    snprintf(id, sizeof id, "person-%d", person);
    return id;
}

int main(void) {
    rfms_dataset *everyone = make_data();
    rfms_dataset *training = select_people(everyone, 0, TRAINED);
    rfms_dataset *newcomers = select_people(everyone, TRAINED, ENROLLED + STRANGERS);
    rfms_model *model = train_matcher(training);

    /* A gallery takes just the columns that the model needs. */
    check(rfms_model_needed_cells(model, newcomers, &rows[0][0][0], sizeof rows / sizeof(double), &error));

    /* Enrol from all rows but the last, which serves as the probe. */
    rfms_gallery *gallery;
    check(rfms_gallery_new(model, NULL, &gallery, &error));
    for (int person = 0; person < ENROLLED; person++) {
        rfms_matrix enrolment = rfms_row_major(rows[person], RFMS_F64, ROWS_EACH - 1, KEPT);
        check(rfms_gallery_enrol(gallery, id_of(person), &enrolment, &error));
    }

    /* Each stranger claims to be somebody who is enrolled. */
    int verified[2] = {0, 0}, identified[2] = {0, 0};
    for (int person = 0; person < ENROLLED + STRANGERS; person++) {
        const double *probe = rows[person][ROWS_EACH - 1];
        int is_stranger = person >= ENROLLED;

        rfms_decision decision;
        check(rfms_gallery_verify(gallery, id_of(person % ENROLLED), probe, KEPT, &decision, &error));
        verified[is_stranger] += decision.accepted;

        rfms_candidates *found;
        check(rfms_gallery_identify(gallery, probe, KEPT, 1, &found, &error));
        identified[is_stranger] += found->count > 0;
        if (person == 0) printf("the first probe is %s\n", found->count ? found->items[0].id : "nobody");
        rfms_candidates_free(found);
    }
    printf("verify accepts %d of %d true claims, and %d of %d false ones\n", verified[0], ENROLLED,
           verified[1], STRANGERS);
    printf("identify names somebody for %d of %d enrolled people, and for %d of %d strangers\n",
           identified[0], ENROLLED, identified[1], STRANGERS);

    rfms_gallery_free(gallery);
    rfms_model_free(model);
    rfms_dataset_free(newcomers);
    rfms_dataset_free(training);
    rfms_dataset_free(everyone);
    return verified[0] > 0.8 * ENROLLED && verified[1] < 0.1 * STRANGERS ? EXIT_SUCCESS : EXIT_FAILURE;
}
