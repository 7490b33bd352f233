/* Screening, training, every way of predicting, storing and evaluating. */
#include "support.h"

static rfms_dataset *data;

static void a_ranking_holds_its_evidence(void) {
    rfms_screen_options *options = rfms_screen_options_new();
    OK(rfms_screen_options_set, options, "method", "paper");
    OK(rfms_screen_options_set, options, "score", "gain");
    OK(rfms_screen_options_set, options, "n-subfeatures", "2");
    OK(rfms_screen_options_set, options, "step-size", "4");
    OK(rfms_screen_options_set, options, "n-trees", "100");
    OK(rfms_screen_options_set_reduced_size, options, 3);
    rfms_ranking *ranking;
    OK(rfms_screen, data, options, NULL, &ranking);
    EXPECT(ranking->count == 3 && ranking->columns[0] == SIGNAL && ranking->scores[0] > ranking->scores[2]);
    EXPECT(!ranking->stability && !ranking->curve && ranking->stands_for[2].count == 0);
    EXPECT(ranking->round_count == 3);
    const rfms_round *last = &ranking->rounds[2];
    EXPECT(last->trees == 100 && last->count == 7 && last->columns[0] == SIGNAL);
    EXPECT(last->scores[0] == ranking->scores[0]);
    rfms_ranking_free(ranking);
    rfms_screen_options_free(options);
}

static void a_model_reports_its_training(void) {
    rfms_model *model = trained(data, SETTINGS("target-tnr", "0.9", "permutation-importance", "true"));
    rfms_model_info *info;
    OK(rfms_model_describe, model, &info);
    rfms_model_free(model);
    EXPECT(info->full_width == COLUMNS && info->needed.count == COLUMNS && !info->schema.names);
    EXPECT(info->classes.count == 2 && info->classes.integers[info->positive] == 4);
    EXPECT(!strcmp(info->classes.names[0], "-3") && info->threshold > 0 && info->threshold < 1);
    EXPECT(info->rows == ROWS && info->trees == 15 && info->nodes > 15 && info->rank == 0);
    EXPECT(info->estimate->classes[1].recall > 0.9 && info->estimate_folds == 0);
    for (int column = 0; column < COLUMNS; column++) {
        EXPECT(info->importance_splits[column] <= info->nodes / 2);
        EXPECT(column == SIGNAL || info->importance_gain[column] < info->importance_gain[SIGNAL]);
        EXPECT(column == SIGNAL ||
               info->importance_permutation[column] < info->importance_permutation[SIGNAL]);
    }
    EXPECT(info->option_keys.count > 0 && info->option_keys.count == info->option_values.count);
    rfms_model_info_free(info);
}

static bool same_guesses(const rfms_guess *a, const rfms_guess *b, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (a[index].index != b[index].index || a[index].probability != b[index].probability) return false;
    }
    return true;
}

static void batches_agree(const rfms_model *model, rfms_guess guesses[ROWS][2],
                          double probabilities[ROWS][2]) {
    double needed_cells[ROWS][2], other[ROWS][2];
    rfms_guess others[ROWS][2];
    rfms_matrix full = all_cells(), needed = rfms_row_major(needed_cells, RFMS_F64, ROWS, 2);
    OK(rfms_model_needed_cells, model, data, (double *)needed_cells, 2 * ROWS);
    OK(rfms_predict_full, model, &full, 2, 0, NULL, (rfms_guess *)guesses, 2 * ROWS);
    OK(rfms_predict_needed, model, &needed, 2, 0, NULL, (rfms_guess *)others, 2 * ROWS);
    EXPECT(same_guesses((rfms_guess *)guesses, (rfms_guess *)others, 2 * ROWS));
    memset(others, 0, sizeof others);
    OK(rfms_predict_dataset, model, data, 2, 0, NULL, (rfms_guess *)others, 2 * ROWS);
    EXPECT(same_guesses((rfms_guess *)guesses, (rfms_guess *)others, 2 * ROWS));
    OK(rfms_probabilities_full, model, &full, 0, NULL, (double *)probabilities, 2 * ROWS);
    OK(rfms_probabilities_needed, model, &needed, 0, NULL, (double *)other, 2 * ROWS);
    EXPECT(!memcmp(probabilities, other, sizeof other));
    memset(other, 0, sizeof other);
    OK(rfms_probabilities_dataset, model, data, 0, NULL, (double *)other, 2 * ROWS);
    EXPECT(!memcmp(probabilities, other, sizeof other));
}

static void every_way_of_predicting_agrees(void) {
    rfms_model *model;
    OK(rfms_train_on_columns, data, ((const size_t[]){SIGNAL, 2}), 2, NULL, NULL, &model);
    rfms_guess guesses[ROWS][2];
    double probabilities[ROWS][2];
    batches_agree(model, guesses, probabilities);

    rfms_predictor *predictor;
    OK(rfms_predictor_new, model, &predictor);
    rfms_model_free(model);
    for (int row = 0; row < ROWS; row++) {
        float narrow[COLUMNS];
        for (int column = 0; column < COLUMNS; column++) narrow[column] = (float)cells[row][column];
        const double needed[] = {cells[row][SIGNAL], cells[row][2]};
        const float narrow_needed[] = {narrow[SIGNAL], narrow[2]};
        rfms_guess top[4][2];
        double each[4][2];
        OK(rfms_predictor_full_f64, predictor, cells[row], COLUMNS, top[0], 2, each[0], 2);
        OK(rfms_predictor_full_f32, predictor, narrow, COLUMNS, top[1], 2, each[1], 2);
        OK(rfms_predictor_needed_f64, predictor, needed, 2, top[2], 2, each[2], 2);
        OK(rfms_predictor_needed_f32, predictor, narrow_needed, 2, top[3], 2, NULL, 0);
        OK(rfms_predictor_needed_f32, predictor, narrow_needed, 2, NULL, 0, each[3], 2);
        for (int way = 0; way < 4; way++) {
            EXPECT(same_guesses(top[way], guesses[row], 2));
            EXPECT(!memcmp(each[way], probabilities[row], sizeof each[way]));
        }
        EXPECT(guesses[row][0].index == (labels[row] == 4));
    }
    rfms_predictor_free(predictor);
}

static void the_signal_explains_each_row(void) {
    rfms_model *model = trained(data, NULL);
    rfms_matrix full = all_cells();
    rfms_rows rows = {&full, NULL, NULL}, none = {NULL, NULL, NULL}, both = {&full, NULL, data};
    rfms_explanation *found;
    double probabilities[ROWS][2], missing[ROWS];
    OK(rfms_probabilities_full, model, &full, 0, NULL, (double *)probabilities, 2 * ROWS);
    OK(rfms_explain, model, &rows, -1, false, 0, NULL, &found);
    EXPECT(found->rows == ROWS && found->width == COLUMNS + 1 && found->classes[0] == 1 && !found->html);
    for (size_t row = 0; row < ROWS; row++) {
        const double *values = found->values + row * found->width;
        double rest = probabilities[row][1];
        for (size_t place = 0; place < found->width; place++) rest -= values[place];
        EXPECT(rest * rest < 1e-24 && (values[SIGNAL] > 0) == (labels[row] == 4));
    }
    rfms_explanation_free(found);
    ENDS(RFMS_ERROR_ARGUMENT, "no class 2", rfms_explain, model, &rows, 2, false, 0, NULL, &found);
    ENDS(RFMS_ERROR_ARGUMENT, "exactly one", rfms_explain, model, &none, -1, false, 0, NULL, &found);
    ENDS(RFMS_ERROR_ARGUMENT, "exactly one", rfms_model_missing_shares, model, &both, missing, ROWS);
    ENDS(RFMS_ERROR_ARGUMENT, "shares", rfms_model_missing_shares, model, &rows, missing, ROWS - 1);
    rfms_model_free(model);
}

static void a_stored_model_is_the_same(void) {
    rfms_model *model = trained(data, SETTINGS("screen", "3")), *loaded, *decoded;
    rfms_bytes *bytes;
    OK(rfms_model_save, model, "mod\xc3\xa8le.rfms");
    OK(rfms_model_load, "mod\xc3\xa8le.rfms", &loaded);
    OK(rfms_model_to_bytes, model, &bytes);
    OK(rfms_model_from_bytes, bytes->data, bytes->size, &decoded);
    ENDS(RFMS_ERROR_FORMAT, "", rfms_model_from_bytes, bytes->data, bytes->size - 1, &decoded);
    rfms_bytes_free(bytes);
    EXPECT(same_model(model, loaded) && same_model(model, decoded));
    rfms_model_free(model);
    rfms_model_free(loaded);
    rfms_model_free(decoded);
}

static void evaluation_tells_signal_from_noise(void) {
    rfms_train_options *options = train_options(NULL);
    rfms_evaluation *result;
    OK(rfms_evaluate, data, 3, options, NULL, &result);
    EXPECT(result->rows == ROWS && !strcmp(result->classes.items[result->positive], "4"));
    EXPECT(result->rates.accuracy > 0.9 && result->roc_auc > 0.95 && result->average_precision > 0.9);
    EXPECT(result->tpr == result->rates.classes[1].recall && result->tnr == result->rates.classes[0].recall);
    const rfms_roc_point *last = &result->roc[result->roc_count - 1];
    EXPECT(last->true_positive_rate == 1 && last->false_positive_rate == 1 && last->precision == 0.25);
    rfms_evaluation_free(result);

    size_t order[ROWS];
    for (size_t row = 0; row < ROWS; row++) order[row] = row;
    rfms_dataset *training, *test;
    OK(rfms_dataset_select_rows, data, order, ROWS / 2, &training);
    OK(rfms_dataset_select_rows, data, order + ROWS / 2, ROWS / 2, &test);
    OK(rfms_evaluate_on, training, NULL, 0, test, options, NULL, &result);
    EXPECT(result->rows == ROWS / 2 && result->roc_auc > 0.95);
    rfms_evaluation_free(result);
    OK(rfms_evaluate_on, training, order, SIGNAL, test, options, NULL, &result);
    EXPECT(result->roc_auc < 0.8);
    rfms_evaluation_free(result);
    rfms_dataset_free(training);
    rfms_dataset_free(test);
    rfms_train_options_free(options);
}

int main(void) {
    make_cells();
    data = labelled(all_cells());
    a_ranking_holds_its_evidence();
    a_model_reports_its_training();
    every_way_of_predicting_agrees();
    the_signal_explains_each_row();
    a_stored_model_is_the_same();
    evaluation_tells_signal_from_noise();
    rfms_dataset_free(data);
}
