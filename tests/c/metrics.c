/* Biometric error rates: of scores few enough to count, and of the people-apart protocol. */
#include "support.h"

static void verification(void) {
    const double mated[] = {9, 3, 7, 5}, non_mated[] = {1, 2, 4, 0};
    rfms_det *det;
    double fnmr;
    OK(rfms_det_new, mated, 4, non_mated, 4, &det);
    EXPECT(det->mated == 4 && det->non_mated == 4 && det->count == 4 && det->eer == 0.25);
    EXPECT(det->points[0].threshold == 3 && det->points[0].fmr == 0.25 && det->points[0].fnmr == 0);
    OK(rfms_det_fnmr_at, det, 0.1, &fnmr);
    EXPECT(fnmr == 0.25);
    ENDS(RFMS_ERROR_ARGUMENT, "fmr must lie", rfms_det_fnmr_at, det, NAN, &fnmr);
    ENDS(RFMS_ERROR_DATA, "at least one", rfms_det_new, NULL, 0, non_mated, 4, &det);
    ENDS(RFMS_ERROR_DATA, "not a number", rfms_det_new, mated, 4, &(double){NAN}, 1, &det);
    rfms_det_free(det);
}

static void identification(void) {
    const double scores[] = {5, 8, 1};
    rfms_searches *searches = rfms_searches_new();
    double cmc[3], fpir, fnir;
    ENDS(RFMS_ERROR_DATA, "at least one mated", rfms_searches_cmc, searches, cmc, 3);
    OK(rfms_searches_fpir, searches, 0, &fpir);
    EXPECT(isnan(fpir));
    OK(rfms_searches_add, searches, scores, 3, 1);
    OK(rfms_searches_add, searches, scores, 3, 2);
    OK(rfms_searches_add, searches, scores, 3, -1);
    OK(rfms_searches_add, searches, scores, 1, -1);
    ENDS(RFMS_ERROR_ARGUMENT, "no person 3", rfms_searches_add, searches, scores, 3, 3);
    ENDS(RFMS_ERROR_ARGUMENT, "not -2", rfms_searches_add, searches, scores, 3, -2);
    ENDS(RFMS_ERROR_ARGUMENT, "not a number", rfms_searches_fpir, searches, NAN, &fpir);
    OK(rfms_searches_cmc, searches, cmc, 3);
    OK(rfms_searches_fpir, searches, 8, &fpir);
    OK(rfms_searches_fnir, searches, 0, 2, &fnir);
    EXPECT(cmc[0] == 0.5 && cmc[1] == 0.5 && cmc[2] == 1 && fpir == 0.5 && fnir == 0.5);
    rfms_searches_free(searches);
}

static void people_apart(void) {
    rfms_dataset *data = people();
    rfms_protocol_options *protocol = rfms_protocol_options_new();
    rfms_option_list *list;
    OK(rfms_protocol_options_set, protocol, "stranger-share", "0.2");
    OK(rfms_protocol_options_set, protocol, "enrol-rows", "6");
    OK(rfms_protocol_options_list, protocol, &list);
    EXPECT(!strcmp(rfms_option_list_get(list, "training-share"), "0.5"));
    rfms_biometric_evaluation *result;
    OK(rfms_evaluate_biometric, data, protocol, NULL, NULL, &result);
    EXPECT(result->training_people == 85 && result->enrolled_people == 68 && result->strangers == 17);
    EXPECT(result->det->mated == 68 * (ROWS_EACH - 6) && result->det->eer < 0.02);
    EXPECT(result->cmc[0] > 0.9 && result->cmc[67] == 1 && result->fmr < 0.01 && result->fpir < 0.1);
    EXPECT(result->identify_threshold.score > result->verify_threshold.score);
    rfms_biometric_evaluation_free(result);
    rfms_option_list_free(list);
    rfms_protocol_options_free(protocol);
    rfms_dataset_free(data);
}

int main(void) {
    people_apart();
    verification();
    identification();
}
