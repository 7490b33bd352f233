/* Enrolling, verifying, identifying and storing people. */
#include "support.h"

static double rows[PEOPLE][ROWS_EACH][WIDTH];
static rfms_model *model;
static rfms_gallery *gallery;

static const double *probe(int person) { return rows[person][ROWS_EACH - 1]; }

static rfms_decision verified(const rfms_gallery *among, const char *id, int person) {
    rfms_decision decision;
    OK(rfms_gallery_verify, among, id, probe(person), WIDTH, &decision);
    return decision;
}

static uint64_t rows_of(const char *id) {
    uint64_t count;
    OK(rfms_gallery_rows, gallery, id, &count);
    return count;
}

static void people_are_told_apart(void) {
    rfms_decision own = verified(gallery, "p150", 150);
    EXPECT(own.accepted && own.score >= own.threshold.score && !verified(gallery, "p150", 151).accepted);
    rfms_threshold one, many;
    OK(rfms_gallery_verify_threshold, gallery, ROWS_EACH - 1, &one);
    OK(rfms_gallery_identify_threshold, gallery, ROWS_EACH - 1, &many);
    EXPECT(one.score == own.threshold.score && one.fmr == 0.001 && one.people == 100 &&
           one.people_needed > 56);
    EXPECT(fabs(1 - pow(1 - many.fmr, 10) - 0.01) < 1e-12);

    rfms_candidates *found;
    OK(rfms_gallery_identify, gallery, probe(153), WIDTH, 5, &found);
    EXPECT(found->count == 1 && !strcmp(found->items[0].id, "p153"));
    rfms_candidates_free(found);
    OK(rfms_gallery_identify, gallery, probe(165), WIDTH, 5, &found);
    EXPECT(found->count == 0);
    rfms_candidates_free(found);
    rfms_matrix stranger = rfms_row_major(probe(165), RFMS_F64, 1, WIDTH);
    OK(rfms_gallery_search, gallery, &stranger, SIZE_MAX, true, &found);
    EXPECT(found->count == 10 && found->items[0].decision.score > found->items[9].decision.score);
    rfms_candidates_free(found);
}

static void templates_and_files_give_the_same_scores(void) {
    double score = verified(gallery, "p152", 152).score;
    rfms_matrix enrolment = rfms_row_major(rows[152], RFMS_F64, ROWS_EACH - 1, WIDTH);
    rfms_bytes *made, *exported, *whole;
    rfms_decision decision;
    OK(rfms_gallery_make_template, gallery, &enrolment, &made);
    OK(rfms_gallery_export_template, gallery, "p152", &exported);
    OK(rfms_gallery_verify_template, gallery, made->data, made->size, probe(152), WIDTH, &decision);
    OK(rfms_gallery_import_template, gallery, "twin", exported->data, exported->size);
    EXPECT(decision.score == score && verified(gallery, "twin", 152).score == score);
    OK(rfms_gallery_remove, gallery, "twin");
    EXPECT(rows_of("twin") == 0);

    rfms_gallery *loaded, *decoded;
    OK(rfms_gallery_save, gallery, "people.rfms");
    OK(rfms_gallery_load, model, "people.rfms", &loaded);
    OK(rfms_gallery_to_bytes, gallery, &whole);
    OK(rfms_gallery_from_bytes, model, whole->data, whole->size, &decoded);
    EXPECT(verified(loaded, "p152", 152).score == score && verified(decoded, "p152", 152).score == score);
    ENDS(RFMS_ERROR_FORMAT, "", rfms_gallery_import_template, gallery, "all", whole->data, whole->size);

    rfms_dataset *everyone = people();
    rfms_model *other = trained(everyone, SETTINGS("classifier", "matcher", "estimate", "false"));
    ENDS(RFMS_ERROR_FORMAT, "another matcher", rfms_gallery_load, other, "people.rfms", &loaded);
    rfms_model_free(other);
    rfms_dataset_free(everyone);
    rfms_gallery_free(loaded);
    rfms_gallery_free(decoded);
    rfms_bytes_free(made);
    rfms_bytes_free(exported);
    rfms_bytes_free(whole);
}

static void wrong_calls_accept_nobody(void) {
    rfms_matrix row = rfms_row_major(probe(150), RFMS_F64, 1, WIDTH);
    rfms_decision decision = {.accepted = false};
    rfms_candidates *found;
    ENDS(RFMS_ERROR_UNKNOWN_ID, "nobody", rfms_gallery_verify, gallery, "nobody", probe(150), WIDTH,
         &decision);
    ENDS(RFMS_ERROR_ARGUMENT, "15", rfms_gallery_verify, gallery, "p150", probe(150), WIDTH - 1, &decision);
    ENDS(RFMS_ERROR_ARGUMENT, "gallery is NULL", rfms_gallery_verify, NULL, "p150", probe(150), WIDTH,
         &decision);
    ENDS(RFMS_ERROR_ARGUMENT, "id is NULL", rfms_gallery_verify, gallery, NULL, probe(150), WIDTH, &decision);
    ENDS(RFMS_ERROR_ARGUMENT, "probe is NULL", rfms_gallery_verify, gallery, "p150", NULL, WIDTH, &decision);
    ENDS(RFMS_ERROR_ARGUMENT, "at least one", rfms_gallery_identify, gallery, probe(150), WIDTH, 0, &found);
    ENDS(RFMS_ERROR_ID_IN_USE, "p150", rfms_gallery_enrol, gallery, "p150", &row);
    ENDS(RFMS_ERROR_ARGUMENT, "id: invalid utf-8", rfms_gallery_enrol, gallery, "\xe9!", &row);
    ENDS(RFMS_ERROR_ARGUMENT, "rows is NULL", rfms_gallery_add_rows, gallery, "p150", NULL);
    EXPECT(!decision.accepted && rows_of("p150") == ROWS_EACH - 1);
}

static void verdicts_give_their_reasons(void) {
    double blank[WIDTH] = {0}, gappy[WIDTH];
    memcpy(gappy, probe(150), sizeof gappy);
    gappy[3] = NAN;
    const double *probes[] = {gappy, probe(151), blank};
    const rfms_reason reasons[] = {RFMS_REASON_ACCEPTED, RFMS_REASON_SCORE, RFMS_REASON_UNUSUAL};
    rfms_verdict verdict;
    rfms_candidates *found;
    for (size_t index = 0; index < COUNT(probes); index++) {
        rfms_matrix row = rfms_row_major(probes[index], RFMS_F64, 1, WIDTH);
        OK(rfms_gallery_verify_rows, gallery, "p150", &row, &verdict);
        EXPECT(verdict.reason == reasons[index] && verdict.decision.accepted == (index == 0));
        EXPECT(isnan(verdict.forgery_score));
        OK(rfms_gallery_search, gallery, &row, 1, false, &found);
        EXPECT(found->unusual == (index == 2) && found->count == (index < 2));
        rfms_candidates_free(found);
    }
    rfms_matrix nothing = rfms_row_major(blank, RFMS_F64, 1, WIDTH);
    ENDS(RFMS_ERROR_DATA, "unlike the training rows", rfms_gallery_enrol, gallery, "blank", &nothing);

    rfms_matrix several = rfms_row_major(rows[150], RFMS_F64, 2, WIDTH);
    rfms_bytes *before, *after;
    OK(rfms_gallery_export_template, gallery, "p151", &before);
    OK(rfms_gallery_update_template, gallery, before->data, before->size, &several, 0.1, &after);
    OK(rfms_gallery_verify_template_rows, gallery, after->data, after->size, &several, &verdict);
    OK(rfms_gallery_search, gallery, &several, 1, true, &found);
    EXPECT(verdict.decision.accepted && found->verdicts[0].reason == RFMS_REASON_ACCEPTED);
    ENDS(RFMS_ERROR_ARGUMENT, "half-life", rfms_gallery_update, gallery, "p150", &several, 0);
    rfms_candidates_free(found);
    rfms_bytes_free(before);
    rfms_bytes_free(after);

    /* All of one person's rows, and the first of the next one's. */
    rfms_matrix mixed = rfms_row_major(rows, RFMS_F64, ROWS_EACH + 1, WIDTH);
    rfms_agreement *agreement;
    OK(rfms_gallery_agreement, gallery, NULL, &mixed, &agreement);
    EXPECT(agreement->odd_rows.count == 1 && agreement->odd_rows.items[0] == ROWS_EACH);
    rfms_agreement_free(agreement);
}

static void a_gallery_can_change(void) {
    rfms_matrix row = rfms_row_major(probe(150), RFMS_F64, 1, WIDTH);
    OK(rfms_gallery_add_rows, gallery, "p150", &row);
    EXPECT(rows_of("p150") == ROWS_EACH);

    size_t others[20 * ROWS_EACH];
    for (size_t index = 0; index < COUNT(others); index++) others[index] = index;
    rfms_dataset *everyone = people(), *background;
    OK(rfms_dataset_select_rows, everyone, others, COUNT(others), &background);
    rfms_matrix enrolment = rfms_row_major(rows[160], RFMS_F64, ROWS_EACH - 1, WIDTH);
    rfms_train_options *trees = train_options(NULL);
    OK(rfms_gallery_enrol_with_forest, gallery, "a forest", &enrolment, background, trees, NULL);
    EXPECT(verified(gallery, "a forest", 160).accepted && !verified(gallery, "a forest", 161).accepted);
    rfms_train_options_free(trees);
    rfms_dataset_free(background);
    rfms_dataset_free(everyone);

    rfms_gallery_options *options = rfms_gallery_options_new();
    rfms_gallery_info *info;
    OK(rfms_gallery_options_set, options, "target-fmr", "0.1");
    OK(rfms_gallery_set_options, gallery, options);
    OK(rfms_gallery_describe, gallery, &info);
    EXPECT(info->ids.count == 11 && !strcmp(info->ids.items[0], "a forest") && info->width == WIDTH);
    EXPECT(info->target_fmr == 0.1 && info->target_fpir == 0.01);
    rfms_gallery_info_free(info);
    rfms_gallery_options_free(options);
}

int main(void) {
    model = matcher(rows);
    OK(rfms_gallery_new, model, NULL, &gallery);
    enrol(gallery, rows, 150, 160);
    templates_and_files_give_the_same_scores();
    rfms_model_free(model);
    people_are_told_apart();
    wrong_calls_accept_nobody();
    verdicts_give_their_reasons();
    a_gallery_can_change();
    rfms_gallery_free(gallery);
}
