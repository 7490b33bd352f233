/* Reading and writing datasets. */
#include "support.h"

static void write_text(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    EXPECT(file && fputs(text, file) >= 0 && !fclose(file));
}

static void every_format_round_trips(void) {
    const char *paths[] = {"data.csv", "data.tsv.gz", "data.npy", "data.npz", "data.h5"};
    rfms_dataset *data = labelled(all_cells()), *read;
    for (size_t index = 0; index < COUNT(paths); index++) {
        double copy[ROWS * COLUMNS];
        rfms_dataset_info *info;
        OK(rfms_dataset_write, data, paths[index], "class", NULL);
        OK(rfms_dataset_read, paths[index], NULL, NULL, &read);
        OK(rfms_dataset_cells, read, NULL, copy, COUNT(copy));
        OK(rfms_dataset_describe, read, &info);
        EXPECT(!memcmp(copy, cells, sizeof copy) && strstr(info->summary, "120 rows, 12 columns"));
        for (int row = 0; row < ROWS; row++)
            EXPECT(info->labels.classes.integers[info->labels.indexes[row]] == labels[row]);
        rfms_dataset_info_free(info);
        rfms_dataset_free(read);
    }
    ENDS(RFMS_ERROR_ARGUMENT, "must end in", rfms_dataset_write, data, "data.xlsx", "class", NULL);
    ENDS(RFMS_ERROR_ARGUMENT, "label_column is NULL", rfms_dataset_write, data, "data.csv", NULL, NULL);
    ENDS(RFMS_ERROR_IO, "absent.csv", rfms_dataset_read, "absent.csv", NULL, NULL, &read);
    rfms_dataset_free(data);
}

static void new_files_are_matched_by_name(void) {
    write_text("training.csv",
               "fruit,colour,size\nlime,green,1.5\ncherry,red,1.5\nlime,green,1.5\ncherry,red,1.5\n");
    write_text("new.csv", "size,fruit,colour\n1.5,lime,green\n1.5,lime,green\n");
    rfms_read_options *options = rfms_read_options_new();
    ENDS(RFMS_ERROR_OPTION, "separator takes", rfms_read_options_set, options, "separator", "dash");
    OK(rfms_read_options_set, options, "label", "fruit");
    rfms_option_list *list;
    OK(rfms_read_options_list, options, &list);
    EXPECT(!strcmp(rfms_option_list_get(list, "label"), "fruit"));

    rfms_dataset *training, *fresh, *test;
    OK(rfms_dataset_read, "training.csv", options, NULL, &training);
    rfms_model *model = trained(training, SETTINGS("sampling", "all"));
    rfms_model_info *info;
    rfms_guess guesses[2];
    OK(rfms_model_describe, model, &info);
    OK(rfms_dataset_read_for_model, "new.csv", model, NULL, NULL, &fresh);
    OK(rfms_predict_dataset, model, fresh, 1, 0, NULL, guesses, 2);
    EXPECT(!strcmp(info->label_column, "fruit") && !strcmp(info->classes.names[guesses[0].index], "lime"));

    rfms_evaluation *evaluation;
    OK(rfms_dataset_read_like, "new.csv", training, NULL, NULL, &test);
    OK(rfms_evaluate_on, training, NULL, 0, test, NULL, NULL, &evaluation);
    EXPECT(evaluation->rates.accuracy == 1 && isnan(evaluation->roc_auc) && evaluation->notes.count > 0);

    rfms_evaluation_free(evaluation);
    rfms_model_info_free(info);
    rfms_model_free(model);
    rfms_dataset_free(training);
    rfms_dataset_free(fresh);
    rfms_dataset_free(test);
    rfms_option_list_free(list);
    rfms_read_options_free(options);
}

static void a_column_of_texts_is_read_as_in_a_file(void) {
    const char *const texts[] = {"2.5", " n/a", "-1", "2.5 "};
    const size_t rows[] = {3, 1, 4, 1};
    rfms_text_column *column;
    OK(rfms_text_column_read, "x", texts, 4, rows, &column);
    EXPECT(!column->is_categorical && column->cells[0] == 2.5 && isnan(column->cells[1]));
    rfms_text_column_free(column);
    OK(rfms_text_column_read, "x", texts, 4, NULL, &column);
    EXPECT(column->categories.count == 3 && !strcmp(column->categories.items[2], "n/a"));
    EXPECT(column->is_categorical && column->cells[3] == 1 && !column->id_reason);
    rfms_text_column_free(column);
    ENDS(RFMS_ERROR_ARGUMENT, "texts is NULL", rfms_text_column_read, "x", NULL, 4, rows, &column);
}

int main(void) {
    make_cells();
    every_format_round_trips();
    new_files_are_matched_by_name();
    a_column_of_texts_is_read_as_in_a_file();
}
