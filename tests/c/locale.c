/* A host whose locale has decimal commas gets the same options, models and messages. */
#include <locale.h>

#include "support.h"

static rfms_model *with_fractions(const rfms_dataset *data) {
    rfms_train_options *options = train_options(SETTINGS("partial-sampling", "0.5"));
    OK(rfms_train_options_set_imbalance_threshold, options, 0.25);
    ENDS(RFMS_ERROR_OPTION, "not '0,5'", rfms_train_options_set, options, "partial-sampling", "0,5");
    ENDS(RFMS_ERROR_OPTION, "not 1.5", rfms_train_options_set_target_tnr, options, 1.5);
    rfms_model *model;
    OK(rfms_train, data, options, NULL, &model);
    rfms_train_options_free(options);
    return model;
}

#ifndef EMBEDDED
static void files_keep_their_points(const rfms_dataset *data) {
    char text[1000] = "";
    OK(rfms_dataset_write, data, "data.csv", "class", NULL);
    FILE *file = fopen("data.csv", "r");
    EXPECT(file && fread(text, 1, sizeof text - 1, file) && !fclose(file) && strstr(text, "\n0.5,"));
    double copy[ROWS * COLUMNS];
    rfms_dataset *read;
    OK(rfms_dataset_read, "data.csv", NULL, NULL, &read);
    OK(rfms_dataset_cells, read, NULL, copy, COUNT(copy));
    EXPECT(!memcmp(copy, cells, sizeof copy));
    rfms_dataset_free(read);
}
#endif

int main(void) {
    make_cells();
    cells[0][0] = 0.5;
    rfms_dataset *data = labelled(all_cells());
    rfms_model *plain = with_fractions(data);
    EXPECT(setlocale(LC_ALL, "commas") && !strcmp(localeconv()->decimal_point, ","));
    rfms_model *local = with_fractions(data);
    EXPECT(same_model(plain, local));
#ifndef EMBEDDED
    files_keep_their_points(data);
#endif
    rfms_model_free(plain);
    rfms_model_free(local);
    rfms_dataset_free(data);
}
