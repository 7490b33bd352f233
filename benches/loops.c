/* Calls that are too short to time from Python. Each loop returns the first status that is not RFMS_OK. */

#include <stdio.h>

#include "rfms.h"

rfms_status predict_each(const rfms_model *model, const float *rows, size_t count, size_t width) {
    rfms_predictor *predictor = NULL;
    rfms_status status = rfms_predictor_new(model, &predictor, NULL);
    for (size_t row = 0; row < count && status == RFMS_OK; row++) {
        rfms_guess label;
        status = rfms_predictor_full_f32(predictor, rows + row * width, width, &label, 1, NULL, 0, NULL);
    }
    rfms_predictor_free(predictor);
    return status;
}

/* Each person has seven rows, and their place as an id. */
rfms_status enrol_each(const rfms_gallery *gallery, const double *people, size_t count, size_t width) {
    enum { ROWS = 7 };
    rfms_status status = RFMS_OK;
    for (size_t person = 0; person < count && status == RFMS_OK; person++) {
        char id[24];
        snprintf(id, sizeof id, "%zu", person);
        rfms_matrix rows = rfms_row_major(people + person * ROWS * width, RFMS_F64, ROWS, width);
        status = rfms_gallery_enrol(gallery, id, &rows, NULL);
    }
    return status;
}
