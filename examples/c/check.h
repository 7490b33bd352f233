/* The examples' error handling: say why, and stop. */
#ifndef CHECK_H
#define CHECK_H

#include <rfms.h>
#include <stdio.h>
#include <stdlib.h>

static rfms_error *error;

static void check(rfms_status status) {
    if (status != RFMS_OK) {
        fprintf(stderr, "rfms: %s\n", rfms_error_message(error));
        rfms_error_free(error);
        exit(EXIT_FAILURE);
    }
}

#endif
