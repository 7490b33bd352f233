/* Assertions and data that the tests share. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <math.h>
#include <rfms.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#define EXPECT(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

/* Calls `function` with the arguments and an error pointer, and expects `status` and `words` in the message.
 */
#define ENDS(status, words, function, ...)                                                                   \
    do {                                                                                                     \
        rfms_error *error_ = NULL;                                                                           \
        rfms_status status_ = function(__VA_ARGS__, &error_);                                                \
        expect_ending(__FILE__, __LINE__, status_, error_, status, words);                                   \
    } while (0)
#define OK(...) ENDS(RFMS_OK, "", __VA_ARGS__)

static inline void fail(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: %s\n", file, line, what);
    exit(EXIT_FAILURE);
}

void expect_ending(const char *file, int line, rfms_status status, rfms_error *error, rfms_status expected,
                   const char *words);

/* Two classes, labelled -3 and 4, that only column SIGNAL tells apart. Cells are whole numbers below 100. */
enum { ROWS = 120, COLUMNS = 12, SIGNAL = 5 };
extern double cells[ROWS][COLUMNS];
extern int64_t labels[ROWS];

/* Fills the arrays above. */
void make_cells(void);
rfms_matrix all_cells(void);
/* A dataset of `features` and `labels`. */
rfms_dataset *labelled(rfms_matrix features);
/* Trains with the options in `settings`: keys and values in turn, then NULL. */
rfms_model *trained(const rfms_dataset *data, const char *const *settings);
rfms_train_options *train_options(const char *const *settings);
#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Generated people, with their rows together. */
enum { PEOPLE = 170, TRAINED = 150, ROWS_EACH = 8, WIDTH = 16 };
rfms_dataset *people(void);
/* A matcher for the first TRAINED of them; `rows` gets everyone's cells. */
rfms_model *matcher(double rows[PEOPLE][ROWS_EACH][WIDTH]);
/* Enrols people `first` to `end` from all their rows but the last, as "p0", "p1" and so on. */
void enrol(const rfms_gallery *gallery, double rows[PEOPLE][ROWS_EACH][WIDTH], int first, int end);

bool same_model(const rfms_model *a, const rfms_model *b);

#endif
