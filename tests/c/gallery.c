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
    rfms_audit audit;
    OK(rfms_gallery_audit, gallery, ROWS_EACH - 1, &audit);
    const rfms_threshold one = audit.verify, many = audit.identify;
    EXPECT(audit.implied_fmr < 0.01 && !audit.far_above_target && own.reason == RFMS_REASON_ACCEPTED);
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

static void a_batch_and_a_second_id_are_found(void) {
    /* The last row of everyone from 158 on, of whom two are enrolled. */
    rfms_matrix probes = {probe(158), RFMS_F64, 4, WIDTH, sizeof rows[0], sizeof(double)};
    rfms_identified *each;
    OK(rfms_gallery_identify_each, gallery, &probes, 1, 0, NULL, &each);
    EXPECT(each->count == 4 && each->items[2].count == 0 && each->items[3].count == 0);
    EXPECT(!strcmp(each->items[0].items[0].id, "p158") && !strcmp(each->items[1].items[0].id, "p159"));
    EXPECT(each->items[1].items[0].decision.score == verified(gallery, "p159", 159).score);
    rfms_identified_free(each);

    rfms_matrix again = rfms_row_major(probe(154), RFMS_F64, 1, WIDTH);
    rfms_duplicates *pairs;
    rfms_audit audit;
    OK(rfms_gallery_enrol, gallery, "again", &again);
    OK(rfms_gallery_audit, gallery, 1, &audit);
    EXPECT(audit.people == 11 && audit.target_fpir == 0.01);
    OK(rfms_gallery_duplicates, gallery, 0.01, 1, NULL, &pairs);
    EXPECT(pairs->count == 1 && !strcmp(pairs->items[0].first, "again"));
    EXPECT(!strcmp(pairs->items[0].second, "p154") && pairs->items[0].threshold.fmr == 0.01 / 55);
    rfms_duplicates_free(pairs);
    ENDS(RFMS_ERROR_ARGUMENT, "false pairs", rfms_gallery_duplicates, gallery, 0, 1, NULL, &pairs);
    OK(rfms_gallery_remove, gallery, "again");
}

static void templates_and_files_give_the_same_scores(void) {
    double score = verified(gallery, "p152", 152).score;
    rfms_matrix enrolment = rfms_row_major(rows[152], RFMS_F64, ROWS_EACH - 1, WIDTH);
    rfms_bytes *made, *exported, *whole;
    rfms_decision decision;
    OK(rfms_gallery_make_template, gallery, &enrolment, NULL, &made);
    OK(rfms_gallery_export_template, gallery, "p152", &exported);
    rfms_matrix row = rfms_row_major(probe(152), RFMS_F64, 1, WIDTH);
    OK(rfms_gallery_verify_template_rows, gallery, made->data, made->size, &row, &decision);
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
    ENDS(RFMS_ERROR_ARGUMENT, "rows is NULL", rfms_gallery_put, gallery, "p150", NULL, NULL, RFMS_PUT_ADD,
         INFINITY);
    ENDS(RFMS_ERROR_ARGUMENT, "not an rfms_put", rfms_gallery_put, gallery, "p150", &row, NULL, 0, INFINITY);
    ENDS(RFMS_ERROR_ARGUMENT, "half_life", rfms_gallery_put, gallery, "p150", &row, NULL, RFMS_PUT_REPLACE,
         9);
    EXPECT(!decision.accepted && rows_of("p150") == ROWS_EACH - 1);
}

static void verdicts_give_their_reasons(void) {
    double blank[WIDTH] = {0}, gappy[WIDTH];
    memcpy(gappy, probe(150), sizeof gappy);
    gappy[3] = NAN;
    const double *probes[] = {gappy, probe(151), blank};
    const rfms_reason reasons[] = {RFMS_REASON_ACCEPTED, RFMS_REASON_SCORE, RFMS_REASON_UNUSUAL};
    rfms_decision verdict;
    rfms_candidates *found;
    for (size_t index = 0; index < COUNT(probes); index++) {
        rfms_matrix row = rfms_row_major(probes[index], RFMS_F64, 1, WIDTH);
        OK(rfms_gallery_verify_rows, gallery, "p150", &row, &verdict);
        EXPECT(verdict.reason == reasons[index] && verdict.accepted == (index == 0));
        EXPECT(isnan(verdict.forgery_score));
        OK(rfms_gallery_search, gallery, &row, 1, false, &found);
        EXPECT(found->unusual == (index == 2) && found->count == (index < 2));
        rfms_candidates_free(found);
    }
    rfms_matrix nothing = rfms_row_major(blank, RFMS_F64, 1, WIDTH);
    ENDS(RFMS_ERROR_DATA, "unlike the training rows", rfms_gallery_enrol, gallery, "blank", &nothing);

    rfms_matrix several = rfms_row_major(rows[150], RFMS_F64, 2, WIDTH);
    rfms_bytes *before, *after;
    OK(rfms_gallery_export_template, gallery, "p150", &before);
    OK(rfms_gallery_update_template, gallery, before->data, before->size, &several, NULL, 0.1, &after);
    ENDS(RFMS_ERROR_DATA, "somebody else's", rfms_gallery_put, gallery, "p151", &several, NULL, RFMS_PUT_ADD,
         INFINITY);
    OK(rfms_gallery_verify_template_rows, gallery, after->data, after->size, &several, &verdict);
    OK(rfms_gallery_search, gallery, &several, 1, true, &found);
    EXPECT(verdict.accepted && found->items[0].decision.reason == RFMS_REASON_ACCEPTED);
    ENDS(RFMS_ERROR_ARGUMENT, "half-life", rfms_gallery_put, gallery, "p150", &several, NULL, RFMS_PUT_ADD,
         0);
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
    OK(rfms_gallery_put, gallery, "p150", &row, NULL, RFMS_PUT_ADD, INFINITY);
    EXPECT(rows_of("p150") == ROWS_EACH);
    const int32_t days[] = {1, 1, 2};
    rfms_matrix three = rfms_row_major(rows[165], RFMS_F64, 3, WIDTH),
                groups = rfms_row_major(days, RFMS_I32, 3, 1);
    ENDS(RFMS_ERROR_ARGUMENT, "3 groups", rfms_gallery_put, gallery, "p150", &row, &groups, RFMS_PUT_ADD,
         INFINITY);
    OK(rfms_gallery_put, gallery, "p150", &three, &groups, RFMS_PUT_REPLACE, INFINITY);
    EXPECT(rows_of("p150") == 3 && verified(gallery, "p150", 165).accepted);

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

static void a_gallery_moves_to_an_adapted_matcher(void) {
    rfms_dataset *field = people();
    rfms_model *adapted;
    rfms_gallery *moved;
    rfms_conversion *found;
    OK(rfms_model_adapt, model, field, 1, NULL, &adapted);
    ENDS(RFMS_ERROR_ARGUMENT, "conversion is NULL", rfms_gallery_convert, gallery, adapted, field, 1, NULL,
         NULL, &moved);
    OK(rfms_gallery_convert, gallery, adapted, field, 1, NULL, &found, &moved);
    EXPECT(found->people == PEOPLE && found->converted_eer < 0.1 && found->lost_forests.count == 0);
    EXPECT(verified(moved, "p152", 152).accepted && !verified(moved, "p152", 153).accepted);

    double wrong[WIDTH], ratios[WIDTH];
    memcpy(wrong, probe(152), sizeof wrong);
    wrong[4] = 1e9;
    rfms_matrix row = rfms_row_major(wrong, RFMS_F64, 1, WIDTH);
    ENDS(RFMS_ERROR_ARGUMENT, "room", rfms_gallery_explain, moved, "p152", &row, ratios, WIDTH - 1);
    OK(rfms_gallery_explain, moved, "p152", &row, ratios, WIDTH);
    EXPECT(ratios[4] == -INFINITY && isfinite(ratios[5]));
    rfms_conversion_free(found);
    rfms_gallery_free(moved);
    rfms_model_free(adapted);
    rfms_dataset_free(field);
}

int main(void) {
    model = matcher(rows);
    OK(rfms_gallery_new, model, NULL, &gallery);
    enrol(gallery, rows, 150, 160);
    templates_and_files_give_the_same_scores();
    a_gallery_moves_to_an_adapted_matcher();
    rfms_model_free(model);
    people_are_told_apart();
    a_batch_and_a_second_id_are_found();
    wrong_calls_accept_nobody();
    verdicts_give_their_reasons();
    a_gallery_can_change();
    rfms_gallery_free(gallery);
}
