/* A wrong call gets a status and a message, and its outputs stay as they were. */
#include <errno.h>

#include "support.h"

#define WRONG(...) ENDS(RFMS_ERROR_ARGUMENT, __VA_ARGS__)

static rfms_dataset *data;
static rfms_model *model;

static void null_is_fine_to_free(void) {
    rfms_bytes_free(NULL);
    rfms_cancel_set(NULL);
    rfms_cancel_free(NULL);
    rfms_candidates_free(NULL);
    rfms_dataset_free(NULL);
    rfms_dataset_info_free(NULL);
    rfms_det_free(NULL);
    rfms_error_free(NULL);
    rfms_evaluation_free(NULL);
    rfms_gallery_free(NULL);
    rfms_gallery_info_free(NULL);
    rfms_model_free(NULL);
    rfms_model_info_free(NULL);
    rfms_option_list_free(NULL);
    rfms_predictor_free(NULL);
    rfms_ranking_free(NULL);
    rfms_screen_options_free(NULL);
    rfms_searches_free(NULL);
    EXPECT(!*rfms_error_message(NULL) && !rfms_error_system_code(NULL) &&
           !rfms_option_list_get(NULL, "rank"));
}

static void wrong_matrices(void) {
    const struct {
        rfms_matrix matrix;
        rfms_status status;
        const char *words;
    } cases[] = {
        {rfms_row_major(NULL, RFMS_F64, 2, 2), RFMS_ERROR_ARGUMENT, "features: its data is NULL"},
        {rfms_row_major(cells, 0, 2, 2), RFMS_ERROR_ARGUMENT, "0 is not an rfms_element"},
        {rfms_row_major(cells, -7, 2, 2), RFMS_ERROR_ARGUMENT, "-7 is not an rfms_element"},
        {rfms_row_major(cells, RFMS_U64 + 1, 2, 2), RFMS_ERROR_ARGUMENT, "11 is not an rfms_element"},
        {rfms_row_major(cells, RFMS_F64, 2, SIZE_MAX), RFMS_ERROR_ARGUMENT, "past all memory"},
        {{cells, RFMS_F64, 3, 1, PTRDIFF_MIN, 8}, RFMS_ERROR_ARGUMENT, "past all memory"},
        {{cells, RFMS_F64, SIZE_MAX, 1, 0, 0}, RFMS_ERROR_DATA, "more than the limit"},
    };
    rfms_dataset *made = data;
    for (size_t index = 0; index < COUNT(cases); index++) {
        ENDS(cases[index].status, cases[index].words, rfms_dataset_new, &cases[index].matrix, &made);
    }
    WRONG("features is NULL", rfms_dataset_new, NULL, &made);
    WRONG("read is NULL", rfms_dataset_from_callback, 2, 2, NULL, NULL, &made);
    EXPECT(rfms_dataset_new(NULL, &made, NULL) == RFMS_ERROR_ARGUMENT);
    EXPECT(made == data);
}

static void wrong_descriptions(void) {
    rfms_matrix wide = all_cells(), few = rfms_row_major(labels, RFMS_I64, 7, 1);
    rfms_matrix negative = rfms_row_major(labels, RFMS_I64, ROWS, 1);
    const char *texts[COLUMNS] = {"a", "\xc3("};
    rfms_dataset *subset;
    double copy[2];
    WRONG("dataset is NULL", rfms_dataset_set_labels, NULL, &few);
    WRONG("labels is NULL", rfms_dataset_set_labels, data, NULL);
    WRONG("labels must have one column, not 12", rfms_dataset_set_labels, data, &wide);
    WRONG("7 labels for 120 rows", rfms_dataset_set_labels, data, &few);
    WRONG("7 groups for 120 rows", rfms_dataset_set_groups, data, &few);
    ENDS(RFMS_ERROR_DATA, "row 1 has the weight -3", rfms_dataset_set_weights, data, &negative);
    WRONG("labels is NULL", rfms_dataset_set_text_labels, data, NULL, ROWS);
    WRONG("names cannot have", rfms_dataset_set_names, data, texts, SIZE_MAX);
    WRONG("1 names for 12 columns", rfms_dataset_set_names, data, texts, 1);
    WRONG("names[1]: text: invalid utf-8", rfms_dataset_set_names, data, texts, COLUMNS);
    texts[1] = "a";
    WRONG("names[2]: text is NULL", rfms_dataset_set_names, data, texts, COLUMNS);
    WRONG("no column 12", rfms_dataset_set_categories, data, COLUMNS, texts, 1);
    ENDS(RFMS_ERROR_DATA, "'a' twice", rfms_dataset_set_categories, data, 0, texts, 2);
    WRONG("no row 120", rfms_dataset_select_rows, data, &(size_t){ROWS}, 1, &subset);
    WRONG("no column 12", rfms_dataset_select_columns, data, &(size_t){COLUMNS}, 1, &subset);
    WRONG("columns is NULL", rfms_dataset_select_columns, data, NULL, 1, &subset);
    WRONG("room for 2 items, but the result has 1440", rfms_dataset_cells, data, NULL, copy, 2);
    WRONG("result is NULL", rfms_dataset_describe, data, NULL);

    rfms_model *again = trained(data, NULL);
    EXPECT(same_model(again, model));
    rfms_model_free(again);
}

static void wrong_jobs(void) {
    rfms_matrix x = all_cells(), none = rfms_row_major(NULL, RFMS_F64, 0, COLUMNS);
    rfms_dataset *unlabelled, *empty;
    OK(rfms_dataset_new, &x, &unlabelled);
    OK(rfms_dataset_new, &none, &empty);
    OK(rfms_dataset_set_text_labels, empty, NULL, 0);
    rfms_ranking *ranking = NULL;
    rfms_model *made = NULL;
    rfms_evaluation *evaluation = NULL;
    rfms_gallery *gallery = NULL;
    WRONG("dataset is NULL", rfms_screen, NULL, NULL, NULL, &ranking);
    WRONG("result is NULL", rfms_screen, data, NULL, NULL, NULL);
    WRONG("no labels", rfms_screen, unlabelled, NULL, NULL, &ranking);
    WRONG("no labels", rfms_train, unlabelled, NULL, NULL, &made);
    ENDS(RFMS_ERROR_DATA, "no rows", rfms_train, empty, NULL, NULL, &made);
    WRONG("empty", rfms_train_on_columns, data, NULL, 0, NULL, NULL, &made);
    WRONG("no column 99", rfms_train_on_columns, data, &(size_t){99}, 1, NULL, NULL, &made);
    WRONG("listed twice", rfms_train_on_columns, data, ((size_t[]){1, 1}), 2, NULL, NULL, &made);
    ENDS(RFMS_ERROR_OPTION, "folds must be at least 2", rfms_evaluate, data, 1, NULL, NULL, &evaluation);
    WRONG("test is NULL", rfms_evaluate_on, data, NULL, 0, NULL, NULL, NULL, &evaluation);
    WRONG("columns is NULL", rfms_evaluate_on, data, NULL, 2, data, NULL, NULL, &evaluation);
    WRONG("classifier set to matcher", rfms_gallery_new, model, NULL, &gallery);
    WRONG("path is NULL", rfms_model_save, model, NULL);
    WRONG("path: invalid utf-8", rfms_model_load, "\xff", &made);
    WRONG("data is NULL", rfms_model_from_bytes, NULL, 9, &made);
    ENDS(RFMS_ERROR_FORMAT, "", rfms_model_from_bytes, NULL, 0, &made);
    ENDS(RFMS_ERROR_FORMAT, "", rfms_model_from_bytes, cells, sizeof cells, &made);
    ENDS(RFMS_ERROR_IO, "absent", rfms_model_save, model, "absent/model.rfms");
    rfms_error *error;
    EXPECT(rfms_model_load("absent.rfms", &made, &error) == RFMS_ERROR_IO);
    EXPECT(rfms_error_system_code(error) == ENOENT);
    EXPECT(!ranking && !made && !evaluation && !gallery);
    OK(rfms_predict_dataset, model, empty, 1, 0, NULL, NULL, 0);
    rfms_error_free(error);
    rfms_dataset_free(unlabelled);
    rfms_dataset_free(empty);
}

static void wrong_predictions(void) {
    rfms_matrix row = rfms_row_major(cells, RFMS_F64, 1, COLUMNS),
                narrow = rfms_row_major(cells, RFMS_F64, 1, 3);
    rfms_guess guesses[3] = {{.index = 77}};
    double out[3] = {-1};
    WRONG("model is NULL", rfms_predict_full, NULL, &row, 1, 0, NULL, guesses, 1);
    WRONG("rows is NULL", rfms_predict_needed, model, NULL, 1, 0, NULL, guesses, 1);
    WRONG("rows is NULL", rfms_probabilities_dataset, model, NULL, 0, NULL, out, 2);
    WRONG("guesses is NULL", rfms_predict_full, model, &row, 1, 0, NULL, NULL, 1);
    WRONG("room for 3 items, but the result has 1", rfms_predict_full, model, &row, 1, 0, NULL, guesses, 3);
    WRONG("top 3 of 2", rfms_predict_full, model, &row, 3, 0, NULL, guesses, 3);
    WRONG("top 0 of 2", rfms_predict_full, model, &row, 0, 0, NULL, guesses, 0);
    WRONG("3 columns, but the model was trained on 12", rfms_predict_full, model, &narrow, 1, 0, NULL,
          guesses, 1);
    WRONG("3 columns, but the model needs 12", rfms_probabilities_needed, model, &narrow, 0, NULL, out, 2);
    WRONG("room for 1 items, but the result has 2", rfms_probabilities_full, model, &row, 0, NULL, out, 1);
    WRONG("not aligned", rfms_probabilities_full, model, &row, 0, NULL, (double *)((char *)out + 1), 2);
    ENDS(RFMS_ERROR_OPTION, "threads must be", rfms_probabilities_full, model, &row, SIZE_MAX, NULL, out, 2);

    rfms_predictor *predictor;
    WRONG("model is NULL", rfms_predictor_new, NULL, &predictor);
    OK(rfms_predictor_new, model, &predictor);
    WRONG("predictor is NULL", rfms_predictor_full_f64, NULL, cells[0], COLUMNS, guesses, 1, out, 2);
    WRONG("row is NULL", rfms_predictor_full_f32, predictor, NULL, COLUMNS, guesses, 1, out, 2);
    WRONG("3 columns", rfms_predictor_needed_f64, predictor, cells[0], 3, guesses, 1, out, 2);
    WRONG("top 3 of 2", rfms_predictor_full_f64, predictor, cells[0], COLUMNS, guesses, 3, out, 2);
    WRONG("room for 3", rfms_predictor_full_f64, predictor, cells[0], COLUMNS, guesses, 1, out, 3);
    WRONG("probabilities is NULL", rfms_predictor_full_f64, predictor, cells[0], COLUMNS, guesses, 1, NULL,
          2);
    EXPECT(guesses[0].index == 77 && out[0] == -1);
    rfms_predictor_free(predictor);
}

int main(void) {
    make_cells();
    data = labelled(all_cells());
    model = trained(data, NULL);
    null_is_fine_to_free();
    wrong_matrices();
    wrong_descriptions();
    wrong_jobs();
    wrong_predictions();
    rfms_model_free(model);
    rfms_dataset_free(data);
}
