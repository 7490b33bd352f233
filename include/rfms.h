/* rfms: feature screening, forests for imbalanced classes, and biometric matching.
 * Generated from src/ffi by `RFMS_WRITE_HEADER=1 cargo test --test api header`.
 *
 * Failure    A call that can fail returns a status, and takes `rfms_error **error` last. On failure it
 *            stores an error there for you to free (pass NULL to go without), writes no other output
 *            and changes no handle. On success it leaves `*error` alone.
 * Handles    are opaque, and each says which threads may use it. No handle depends on another: free
 *            them in any order. Every `_free` takes NULL.
 * Records    are structs that the library allocates and you only read, from any thread. What they point
 *            to lasts until their `_free`. Later releases may add fields at their end, so never
 *            copy one or rely on its size.
 * Structs    that are not records are frozen: those that you allocate (rfms_matrix, rfms_rows, rfms_monitor,
 *            rfms_guess, rfms_decision, rfms_verdict, rfms_threshold) and those that lie in a record or
 *            its arrays. Their layout changes only with the library's SONAME.
 * Arrays     come with their length in items, and an output's length must be exact. An empty array is
 *            NULL in a record, and may be NULL in a call. A figure that is unknown is NaN.
 * Text       is UTF-8 and ends with a NUL, paths too. The library copies what it keeps. Labels,
 *            categories, names and ids lose their outer white space, and take Unicode form NFC.
 * Defaults   NULL options are the defaults, and a NULL monitor neither reports nor cancels.
 * Callbacks  must return: no exception or longjmp may leave one.
 * Threads    that a call starts have ended when it returns.
 */

#ifndef RFMS_H
#define RFMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RFMS_VERSION "0.3.0"
#define RFMS_VERSION_MAJOR 0
#define RFMS_VERSION_MINOR 3
#define RFMS_VERSION_PATCH 0
/* For #if: release 1.2.3 is 1002003. */
#define RFMS_VERSION_NUMBER (RFMS_VERSION_MAJOR * 1000000 + RFMS_VERSION_MINOR * 1000 + RFMS_VERSION_PATCH)

/* The embedded build has neither the file readers nor the command. Its CMake targets and rfms.pc define
 * RFMS_EMBEDDED; define it yourself if you use neither. */
#ifndef RFMS_EMBEDDED
#define RFMS_HAS_FILES 1
#define RFMS_HAS_COMMAND 1
#endif

/* Define RFMS_STATIC to link the static library on Windows. */
#if defined(_WIN32) && !defined(RFMS_STATIC)
#define RFMS_API __declspec(dllimport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define RFMS_API __attribute__((visibility("default")))
#else
#define RFMS_API
#endif

// How a call ended. Later releases may add statuses: take any but `RFMS_OK` for a failure.
typedef enum {
  // It succeeded.
  RFMS_OK = 0,
  // The call itself is wrong: a NULL, a length or an index.
  RFMS_ERROR_ARGUMENT = 1,
  // An option is unknown, malformed or out of range.
  RFMS_ERROR_OPTION = 2,
  // The data cannot serve for the job.
  RFMS_ERROR_DATA = 3,
  // A file or buffer is damaged, or in a format that this release does not read.
  RFMS_ERROR_FORMAT = 4,
  // The system refused to read or write a file.
  RFMS_ERROR_IO = 5,
  // The job needs more memory or threads than it may have.
  RFMS_ERROR_RESOURCES = 6,
  // Your column callback reported a failure.
  RFMS_ERROR_CALLBACK = 7,
  // You cancelled the job.
  RFMS_CANCELLED = 8,
  // A fault in the library.
  RFMS_ERROR_INTERNAL = 9,
  // Nobody is enrolled under that id.
  RFMS_ERROR_UNKNOWN_ID = 10,
  // Somebody is enrolled under that id already.
  RFMS_ERROR_ID_IN_USE = 11,
} rfms_status;

// Why a comparison ended as it did.
typedef enum {
  // It passed every check.
  RFMS_REASON_ACCEPTED = 0,
  // The score is below its threshold.
  RFMS_REASON_SCORE = 1,
  // The score passed, but the forgery score did not.
  RFMS_REASON_FORGERY = 2,
  // The probe is unlike the training rows: blank, constant, in other units or mostly missing.
  RFMS_REASON_UNUSUAL = 3,
  // The rows of the attempt are not of one person.
  RFMS_REASON_MIXED = 4,
  // The score passed, but too many other enrolled people score as well.
  RFMS_REASON_COHORT = 5,
} rfms_reason;

// The type of a matrix's cells, in the machine's byte order.
typedef enum {
  RFMS_F32 = 1,
  RFMS_F64 = 2,
  RFMS_I8 = 3,
  RFMS_U8 = 4,
  RFMS_I16 = 5,
  RFMS_U16 = 6,
  RFMS_I32 = 7,
  RFMS_U32 = 8,
  RFMS_I64 = 9,
  RFMS_U64 = 10,
} rfms_element;

// What `rfms_gallery_put` does with a person's rows.
typedef enum {
  // Enrols a new person.
  RFMS_PUT_NEW = 1,
  // Enrols them in the place of whoever has the id, in one step. If the rows are refused, that person stays.
  RFMS_PUT_REPLACE = 2,
  // Adds the rows to an enrolled person. Those that are more likely somebody else's are refused
  // (`RFMS_ERROR_DATA`), and so are any for a person with a forest.
  RFMS_PUT_ADD = 3,
} rfms_put;

// A flag that stops the jobs that watch it. Any thread, or a signal handler, may set it. It stays set.
typedef struct rfms_cancel rfms_cancel;

// Features, and optionally labels, groups, weights, names and categories.
// Any threads may share one through `const` pointers; a setter needs it to itself.
typedef struct rfms_dataset rfms_dataset;

// Why a call failed. Any threads may read it.
typedef struct rfms_error rfms_error;

// People enrolled with one matcher. It keeps templates, never rows.
//
// Its rows and probes have the columns that the model needs, in the model's order, or all those of the training
// data. A few may be missing. Rows unlike the training rows are refused for enrolment (`RFMS_ERROR_DATA`), and
// rejected as probes. Any threads may share it, and match while others enrol, remove or save.
typedef struct rfms_gallery rfms_gallery;

// How often a gallery may accept a stranger.
// Any threads may share it through `const` pointers; a setter needs it to itself.
typedef struct rfms_gallery_options rfms_gallery_options;

// A trained forest, linear classifier or matcher. It never changes, so any threads may share it.
typedef struct rfms_model rfms_model;

// The means to predict single rows: a call that succeeds allocates nothing, takes no lock and starts no
// thread. One thread at a time may use it, so make one for each thread.
typedef struct rfms_predictor rfms_predictor;

// How a biometric evaluation divides people and their rows, and the rates that it aims at.
// Any threads may share it through `const` pointers; a setter needs it to itself.
typedef struct rfms_protocol_options rfms_protocol_options;

#if defined(RFMS_HAS_FILES)
// How to read a dataset.
// Any threads may share it through `const` pointers; a setter needs it to itself.
typedef struct rfms_read_options rfms_read_options;
#endif

// How columns are screened.
// Any threads may share it through `const` pointers; a setter needs it to itself.
typedef struct rfms_screen_options rfms_screen_options;

// The results of one-to-many searches. A score equal to the threshold makes a candidate, and a mate ranks
// behind everyone it ties with.
// Any threads may share it through `const` pointers; adding to it needs it to itself.
typedef struct rfms_searches rfms_searches;

// The shape and the difficulty of generated data.
// Any threads may share it through `const` pointers; a setter needs it to itself.
typedef struct rfms_synth_options rfms_synth_options;

// How a model is trained, alone or in the folds of an evaluation.
// Any threads may share it through `const` pointers; a setter needs it to itself.
typedef struct rfms_train_options rfms_train_options;

// A view of your numbers, which are never changed. NaN is a missing value. Its layout is frozen.
//
// A cell is `row * row_stride + column * column_stride` bytes from `data`. Strides may be negative or 0,
// and cells need not be aligned.
typedef struct {
  // The cell at row 0 and column 0.
  const void *data;
  // An `rfms_element`.
  int element;
  size_t rows;
  size_t columns;
  ptrdiff_t row_stride;
  ptrdiff_t column_stride;
} rfms_matrix;

// Fills `values` with all `rows` cells of one column, the same every time. Return 0 on success. Anything
// else ends the job with `RFMS_ERROR_CALLBACK`, and a message that gives the column and your code.
//
// A job calls it on the thread that started the job, one column at a time, in any order. Jobs that share
// the dataset, or subsets of it, take turns. A screen asks for each column once, and again for those that
// go on to later rounds; folds and resamples each ask anew.
typedef int (*rfms_column_fn)(void *user, size_t column, double *values, size_t rows);

// Told, on the thread that started the job, when a stage starts and about every 20 ms after that.
// Return 0 to go on, or anything else to cancel.
//
// `stage` lasts until you return, and is "reading", "generating", "screening", "ordering", "training",
// "validating", "predicting" or "writing". A job may pass through a stage more than once.
// `total` is 0 if it is not known.
typedef int (*rfms_progress_fn)(void *user, const char *stage, uint64_t done, uint64_t total);

// Your hold on a job. Any field may be NULL. Its layout is frozen.
typedef struct {
  rfms_progress_fn progress;
  // Passed to `progress`.
  void *user;
  const rfms_cancel *cancel;
} rfms_monitor;

// A list of texts inside a record.
typedef struct {
  size_t count;
  const char *const *items;
} rfms_strings;

// A column whose cells are indexes into `categories`.
typedef struct {
  size_t column;
  rfms_strings categories;
} rfms_categorical;

// The names and kinds of columns.
typedef struct {
  size_t columns;
  // One a column, or NULL if they have none.
  const char *const *names;
  size_t categorical_count;
  // The columns that hold categories, in ascending order. The others hold numbers.
  const rfms_categorical *categorical;
} rfms_schema;

// The distinct labels, in ascending order: by value for integers, by bytes for text.
// A class's index here is its position in every list of probabilities or rates.
typedef struct {
  size_t count;
  // Each label as text.
  const char *const *names;
  // Each label as a number. NULL if the labels are text.
  const int64_t *integers;
} rfms_classes;

// The rows' labels or groups. Empty if there are none.
typedef struct {
  rfms_classes classes;
  // Each row's index into `classes`.
  const uint32_t *indexes;
} rfms_labels;

// A record: everything about a dataset but its cells.
typedef struct {
  size_t rows;
  rfms_schema schema;
  rfms_labels labels;
  rfms_labels groups;
  // One a row, or NULL.
  const double *weights;
  // For generated data, each column's true usefulness, from 0 to 1. Otherwise NULL.
  const double *usefulness;
  // The name of the file's column that held the labels, or NULL.
  const char *label_column;
  // What was read from the file, in one line, or NULL.
  const char *summary;
  // What the reader left out or assumed. Show these to your user.
  rfms_strings notes;
  // For each row, whether it is a forgery. NULL if the rows are not marked.
  const bool *forged;
} rfms_dataset_info;

// How one class fares.
typedef struct {
  // The weight of its rows.
  double support;
  // The share of its rows that were found.
  double recall;
  // The share of its predictions that were right.
  double precision;
} rfms_class_rates;

// The rates of a set of predictions.
typedef struct {
  double accuracy;
  // The mean recall of the classes that have rows.
  double balanced_accuracy;
  // One for each class.
  const rfms_class_rates *classes;
} rfms_rates;

// The result of calling a row positive when its probability is at least `threshold`.
typedef struct {
  double threshold;
  double false_positive_rate;
  double true_positive_rate;
  double precision;
} rfms_roc_point;

// A record: how a way of training does on rows that it did not see. Folds are pooled.
typedef struct {
  // The rows that were predicted.
  size_t rows;
  // The labels: those of the training data, then any that only the test rows have.
  rfms_strings classes;
  // The index of the class to detect.
  size_t positive;
  rfms_rates rates;
  // The share of the positive rows that were flagged. This, and the rest up to `roc`, need two classes.
  double tpr;
  // The share of the other rows that were not flagged.
  double tnr;
  double roc_auc;
  double average_precision;
  size_t roc_count;
  // One point for each distinct probability, highest first. The origin is left out.
  const rfms_roc_point *roc;
  // Things that your user should know.
  rfms_strings notes;
  // A page with the figures and their curves, which needs no other file. NULL in the embedded build.
  const char *html;
  // The rows of a test set that were left out, being copies of training rows.
  size_t repeated_rows;
} rfms_evaluation;

// Rows for a model, in one of three forms. Set that one, and leave the others NULL. Its layout is frozen.
typedef struct {
  // All the columns of the training data.
  const rfms_matrix *full;
  // Just the columns that the model needs, in its order.
  const rfms_matrix *needed;
  // Matched as in `rfms_predict_dataset`.
  const rfms_dataset *dataset;
} rfms_rows;

// A record: the SHAP values of some rows.
typedef struct {
  size_t rows;
  // The number of columns that the model needs, plus 1.
  size_t width;
  // Row after row: a value for each needed column, and then the base value. A row's sum is its
  // uncalibrated probability of its class.
  const double *values;
  // For each row, the index of the class that is explained.
  const uint32_t *classes;
  // A page that draws their summary, if one was asked for. NULL in the embedded build.
  const char *html;
} rfms_explanation;

// One option.
typedef struct {
  // Its name, such as "n-trees": the command's flag without the dashes in front.
  const char *key;
  // Its value, as `_set` takes it.
  const char *value;
  // The form of a value, such as "N|auto" or "gini|entropy".
  const char *syntax;
  // The range of a number, such as "at least 1". Empty if there is none.
  const char *range;
  // What it does.
  const char *help;
} rfms_option;

// A record: every option of a handle, with its value at the time.
typedef struct {
  size_t count;
  const rfms_option *items;
} rfms_option_list;

// A list of positions inside a record.
typedef struct {
  size_t count;
  const size_t *items;
} rfms_indexes;

// A record: some columns of a dataset.
typedef struct {
  rfms_indexes columns;
  // Show these to your user.
  rfms_strings notes;
} rfms_found_columns;

// A record: how well one person's rows agree.
typedef struct {
  // The share of the rows that look like the same person: 1 if none is odd.
  double share;
  // The variance of the rows, relative to a usual person's. NaN for one row.
  double spread;
  // The rows, counted from 0, that look like somebody else's or like nobody's. Record those again.
  rfms_indexes odd_rows;
} rfms_agreement;

// A record: who is in a gallery, and its target rates.
typedef struct {
  // Everyone's id, in ascending order.
  rfms_strings ids;
  // The number of values in a row or probe.
  size_t width;
  double target_fmr;
  double target_fpir;
  // NaN if the matcher learnt from no forgeries.
  double target_forgery_rate;
} rfms_gallery_info;

// A record: the bytes of a model, a gallery or a template.
typedef struct {
  size_t size;
  const uint8_t *data;
} rfms_bytes;

// A score to accept from, and the evidence behind it. Its layout is frozen.
typedef struct {
  double score;
  // The false match rate of one comparison that it aims at.
  double fmr;
  // The held-out people that it was estimated on.
  uint64_t people;
  // The fewest people who can show a rate so low. With fewer than that, the score is extrapolated.
  uint64_t people_needed;
} rfms_threshold;

// The verdict on one comparison. Its layout is frozen.
typedef struct {
  // Whether it passed every check.
  bool accepted;
  // Higher is more alike: the log likelihood ratio, plus the vote of the person's forest if they have one.
  double score;
  rfms_threshold threshold;
  // Which check it failed, if any.
  rfms_reason reason;
  // Higher is more genuine. NaN if the matcher learnt from no forgeries, as is the threshold's score.
  double forgery_score;
  rfms_threshold forgery_threshold;
} rfms_decision;

// A gallery's size, targets and thresholds, and whether they hold among its own people. Its layout is frozen.
typedef struct {
  size_t people;
  double target_fmr;
  double target_fpir;
  // NaN if the matcher learnt from no forgeries.
  double target_forgery_rate;
  rfms_threshold verify;
  // At the gallery's present size.
  rfms_threshold identify;
  // The false match rate of its people among each other, at the thresholds alone. NaN for fewer than two.
  double implied_fmr;
  // Whether that is over twice the target, beyond chance. The gallery then asks more of each claim, and the
  // matcher should be adapted.
  bool far_above_target;
} rfms_audit;

// The error rates of verification at one threshold, as ISO/IEC 19795-1 defines them.
typedef struct {
  // Scores from this one up match.
  double threshold;
  // The share of non-mated comparisons that match.
  double fmr;
  // The share of mated comparisons that do not.
  double fnmr;
} rfms_det_point;

// A record: the detection error trade-off.
typedef struct {
  // The numbers of comparisons.
  uint64_t mated;
  uint64_t non_mated;
  // The equal error rate. Where no threshold makes the two rates equal, it is the higher of them.
  double eer;
  size_t count;
  // One for each distinct mated score, lowest first.
  const rfms_det_point *points;
} rfms_det;

// A matcher's errors on people who were held out of its training. Its layout is frozen.
typedef struct {
  // The rows of an enrolment, all of one session.
  size_t enrol_rows;
  // The rows of an attempt, all of another.
  size_t probe_rows;
  double eer;
  // At the threshold for the default false match rate.
  double fnmr;
} rfms_matching_rates;

// A record: what a model needs, how it decides, and what training found out.
typedef struct {
  // The number of columns in the training data: the width of a full row.
  size_t full_width;
  // The places of the needed columns in a full row, in the order that a needed row has them.
  rfms_indexes needed;
  // The names and kinds of the needed columns, in that order.
  rfms_schema schema;
  // The name of the file's column that held the labels, or NULL.
  const char *label_column;
  // A matcher has none.
  rfms_classes classes;
  // The index of the class to detect.
  size_t positive;
  // The probability above which that class is the label. NaN if the label is the most probable class.
  double threshold;
  // Whether the probabilities were calibrated on held-out rows.
  bool calibrated;
  // 0 unless it is a forest.
  size_t trees;
  size_t nodes;
  // The splits that only the imbalance rule allowed.
  size_t extended_nodes;
  // The axes of a linear classifier or of a matcher, whose templates have as many values. 0 for a forest.
  size_t rank;
  // The shrinkage that those were found with.
  double shrinkage;
  // The rows trained on.
  size_t rows;
  // The options of training: their keys, and the value of each.
  rfms_strings option_keys;
  rfms_strings option_values;
  // The rates on rows that the model did not see, or NULL where they were not measured.
  const rfms_rates *estimate;
  // The folds behind the estimate, or 0 if it comes from out-of-bag rows.
  size_t estimate_folds;
  // The rows left out of the estimate because every tree saw them, or because it had enough.
  size_t unscored_rows;
  // For each needed column, the splits that use it. Favours many distinct values. NULL unless it is a forest.
  const uint64_t *importance_splits;
  // Its share of the fall in impurity. Favours many distinct values. NULL unless it is a forest.
  const double *importance_gain;
  // How much its values matter to out-of-bag rows. Unbiased. NULL without "permutation-importance".
  const double *importance_permutation;
  // Things that your user should know.
  rfms_strings notes;
  // In words, each kind of tree that a forest chose for a decision threshold or calibration.
  rfms_strings tree_kinds;
  // For each training row, the positive class's probability from trees or folds that did not see it, or NaN.
  // NULL and 0 without an estimate, and for a loaded model.
  const double *held_out_scores;
  size_t held_out_count;
  // The share of positive rows that a threshold for a precision or a cost assumes. Otherwise NaN.
  double prevalence;
  // The held-out rows' precision against their recall, highest threshold first. NULL and 0 unless the model
  // was trained with a target or with "calibrate".
  const rfms_roc_point *precision_recall;
  size_t precision_recall_count;
  // The share of a person's variance that a matcher takes a session's rows to have in common. Otherwise NaN.
  double session_share;
  // A matcher's errors on held-out people: for attempts of one row and, if they had enough, of several.
  const rfms_matching_rates *matching_rates;
  size_t matching_rates_count;
} rfms_model_info;

// A class and its probability. Its layout is frozen.
typedef struct {
  // The class's index in `rfms_model_info.classes`.
  uint32_t index;
  double probability;
} rfms_guess;

// The range that holds a rate with a confidence of 95%, from resampling the tested people.
typedef struct {
  double low;
  double high;
} rfms_interval;

// How skilled forgeries of the enrolled people fare.
typedef struct {
  // The forged attempts.
  size_t count;
  // Of true claims against forged ones: by the forgery score if the matcher has one.
  double eer;
  rfms_interval eer_interval;
  // The share that the model's own thresholds accept.
  double acceptance_rate;
  rfms_interval acceptance_interval;
} rfms_forgery_rates;

// The errors of a matcher of a screen's first `columns`.
typedef struct {
  size_t columns;
  double eer;
  // The lowest false non-match rate of any threshold that keeps the target false match rate.
  double fnmr;
} rfms_column_errors;

// The rates among the tested people of one subgroup. Each is NaN without trials.
typedef struct {
  const char *name;
  size_t people;
  // Of their claims to be each other.
  double fmr;
  double fnmr;
} rfms_subgroup_rates;

// A record: how a way of training a matcher does on new people.
typedef struct {
  // The people who trained the screen, the matcher and its thresholds.
  size_t training_people;
  // The people in the gallery, and the length of `cmc`.
  size_t enrolled_people;
  // The people who only probed.
  size_t strangers;
  // The errors of verification at every threshold.
  const rfms_det *det;
  // The share of completed false claims that a gallery accepts. One with a failure to enrol or to acquire is not
  // completed.
  double fmr;
  // The share of completed true claims that it rejects.
  double fnmr;
  // The share of strangers' searches that name somebody.
  double fpir;
  // The share of enrolled people's searches that do not name them first.
  double fnir;
  // The share of enrolled people's searches that find them within each rank, from 1.
  const double *cmc;
  // The thresholds for the median number of enrolment rows.
  rfms_threshold verify_threshold;
  rfms_threshold identify_threshold;
  // Things that your user should know.
  rfms_strings notes;
  // Of the enrolled people, those whose rows were refused.
  size_t failures_to_enrol;
  // The true claims whose attempts were unusual or mixed.
  size_t unusual_probes;
  rfms_interval eer_interval;
  rfms_interval fmr_interval;
  rfms_interval fnmr_interval;
  // The false match rate of each enrolled person's template, in ascending order.
  const double *template_fmrs;
  // NULL if no enrolled person was forged.
  const rfms_forgery_rates *forgeries;
  // With a screen, the errors against the number of columns kept, fewest first.
  size_t by_columns_count;
  const rfms_column_errors *by_columns;
  // A page with the figures and their curves, which needs no other file. NULL in the embedded build.
  const char *html;
  // The rates of failure to enrol and to acquire.
  double fte;
  double fta;
  // As `fmr` and `fnmr`, but of all claims, completed or not.
  double far;
  double frr;
  // With the option "by", the rates within each subgroup.
  size_t subgroups_count;
  const rfms_subgroup_rates *subgroups;
} rfms_biometric_evaluation;

// One round of the tournament.
typedef struct {
  // The trees that it grew.
  size_t trees;
  // The number of entrants.
  size_t count;
  // The entrants, best first. Numbers past the dataset's last column are noise probes.
  const size_t *columns;
  const double *scores;
} rfms_round;

// How well the first columns of a ranking classify rows that took no part in making it.
typedef struct {
  size_t columns;
  // The mean of the classes' recalls.
  double balanced_accuracy;
  double standard_error;
} rfms_curve_point;

// A record: the columns worth computing, and the evidence for them.
typedef struct {
  // The number of kept columns, and the length of the next four arrays. 0 if nothing was found.
  size_t count;
  // The kept columns, best first.
  const size_t *columns;
  // For the paper's method, a column's score in the last round. For the adaptive one, what it adds to
  // the columns before it.
  const double *scores;
  // The share of resamples that chose a column, or one that it stands for. NULL without "stability".
  const double *stability;
  // The dropped finalists that are near-copies of a column, closest first.
  const rfms_indexes *stands_for;
  // For each noise probe that ranks among the kept columns, how many of those rank above it.
  rfms_indexes probes;
  size_t round_count;
  const rfms_round *rounds;
  size_t curve_count;
  // The validation curve, if the number of columns was chosen by it.
  const rfms_curve_point *curve;
  // Things that your user should know.
  rfms_strings notes;
  // A page with the figures and their curves, which needs no other file. NULL in the embedded build.
  const char *html;
} rfms_ranking;

// A person that a search found.
typedef struct {
  const char *id;
  // The verdict, at the threshold for identification.
  rfms_decision decision;
} rfms_candidate;

// A record: the people that a search found, best first.
typedef struct {
  size_t count;
  const rfms_candidate *items;
  // Whether the probe is unlike the training rows, so that nobody is accepted.
  bool unusual;
  // Whether its rows are not of one person, so that nobody is accepted.
  bool mixed;
} rfms_candidates;

// A record: what was found for each row of a batch.
typedef struct {
  size_t count;
  // They belong to this record, and are not freed on their own.
  const rfms_candidates *items;
} rfms_identified;

// Two ids that look like one person.
typedef struct {
  // The lesser of the two.
  const char *first;
  const char *second;
  // The log likelihood ratio of their being one person.
  double score;
  // What it had to reach. Its rate is that of one pair.
  rfms_threshold threshold;
} rfms_duplicate;

// A record: pairs of ids, best first.
typedef struct {
  size_t count;
  const rfms_duplicate *items;
} rfms_duplicates;

#if defined(RFMS_HAS_FILES)
// A record: what the different texts of a column mean.
typedef struct {
  // The cell for each text: its number, its index into `categories`, or NaN for a missing value.
  const double *cells;
  // Whether the column holds categories, for `rfms_dataset_set_categories`, rather than numbers.
  bool is_categorical;
  rfms_strings categories;
  // Why the column is taken for IDs, which a model should not learn from. NULL if it is not.
  const char *id_reason;
  // What to tell your user, or NULL.
  const char *note;
} rfms_text_column;
#endif

// A record: what converting a gallery measured, and what it could not move.
typedef struct {
  // The held-out people who were tested.
  size_t people;
  // The equal error rates of the old templates, of the converted ones, and of enrolling again.
  double old_eer;
  double converted_eer;
  double enrolled_again_eer;
  // The people who moved without their forests, which fit only the old model. Enrol them again.
  rfms_strings lost_forests;
  // Things that your user should know.
  rfms_strings notes;
} rfms_conversion;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

#if defined(RFMS_HAS_COMMAND)
// Runs the `rfms` command with the arguments of `main`, and returns its exit status.
//
// Unlike every other call, it prints and takes over Ctrl-C, on which it may end the process.
// On Windows the arguments must be UTF-8.
RFMS_API int rfms_cli_main(int argc, const char *const *argv);
#endif

// Unnamed numeric features. The cells are not copied: keep them alive and unchanged for as long as you
// use this dataset or a subset of it. Models and records never refer to them.
RFMS_API
rfms_status rfms_dataset_new(const rfms_matrix *features,
                             rfms_dataset **dataset,
                             rfms_error **error);

// Unnamed features from compressed sparse columns, as SciPy and Eigen hold them. The three matrices have one
// column each. Column c has the entries from `starts[c]` up to `starts[c + 1]`. An entry is a row from
// `indexes`, ascending within its column, and a cell from `values`. All other cells are 0.
// Only `values` is not copied: keep it as you would the cells of `rfms_dataset_new`.
RFMS_API
rfms_status rfms_dataset_from_sparse(size_t rows,
                                     const rfms_matrix *starts,
                                     const rfms_matrix *indexes,
                                     const rfms_matrix *values,
                                     rfms_dataset **dataset,
                                     rfms_error **error);

// Features that `read` computes when a job needs them, so that the matrix never has to exist whole.
// `read` and `user` must stay valid for as long as you use this dataset or a subset of it.
RFMS_API
rfms_status rfms_dataset_from_callback(size_t rows,
                                       size_t columns,
                                       rfms_column_fn read,
                                       void *user,
                                       rfms_dataset **dataset,
                                       rfms_error **error);

// Frees a dataset.
RFMS_API void rfms_dataset_free(rfms_dataset *dataset);

// Gives each row its class, from one column of whole numbers of any element type. They are copied.
RFMS_API
rfms_status rfms_dataset_set_labels(rfms_dataset *dataset,
                                    const rfms_matrix *labels,
                                    rfms_error **error);

// Gives each row its class, as text.
RFMS_API
rfms_status rfms_dataset_set_text_labels(rfms_dataset *dataset,
                                         const char *const *labels,
                                         size_t count,
                                         rfms_error **error);

// Ties rows together, by one column of whole numbers, which are copied. The rows of one group (a day's
// recordings, a patient) share every bootstrap, fold and hold-out.
RFMS_API
rfms_status rfms_dataset_set_groups(rfms_dataset *dataset,
                                    const rfms_matrix *groups,
                                    rfms_error **error);

// Weights the rows, by one column of numbers, which are copied. A row of weight 0 counts as absent.
RFMS_API
rfms_status rfms_dataset_set_weights(rfms_dataset *dataset,
                                     const rfms_matrix *weights,
                                     rfms_error **error);

// Says when each row was recorded, by one column of numbers in any unit, which are copied. Every estimate and
// threshold then comes from rows that are later than those trained on.
RFMS_API
rfms_status rfms_dataset_set_times(rfms_dataset *dataset,
                                   const rfms_matrix *times,
                                   rfms_error **error);

// Marks forgeries, by one column of numbers, which are copied: 1 where the row is somebody's imitation of the
// person in its label, or else 0. No job counts such a row as that person, and a matcher learns to reject it.
RFMS_API
rfms_status rfms_dataset_set_forged(rfms_dataset *dataset,
                                    const rfms_matrix *forged,
                                    rfms_error **error);

// Names the columns. The names must differ.
RFMS_API
rfms_status rfms_dataset_set_names(rfms_dataset *dataset,
                                   const char *const *names,
                                   size_t count,
                                   rfms_error **error);

// Declares that a column's cells are indexes into `categories`, which have no order and must differ.
RFMS_API
rfms_status rfms_dataset_set_categories(rfms_dataset *dataset,
                                        size_t column,
                                        const char *const *categories,
                                        size_t count,
                                        rfms_error **error);

// These rows, in this order. No cell is copied.
RFMS_API
rfms_status rfms_dataset_select_rows(const rfms_dataset *dataset,
                                     const size_t *rows,
                                     size_t count,
                                     rfms_dataset **subset,
                                     rfms_error **error);

// These columns, in this order. No cell is copied. Named columns cannot repeat.
RFMS_API
rfms_status rfms_dataset_select_columns(const rfms_dataset *dataset,
                                        const size_t *columns,
                                        size_t count,
                                        rfms_dataset **subset,
                                        rfms_error **error);

// Copies the cells, row after row. `length` is rows * columns.
RFMS_API
rfms_status rfms_dataset_cells(const rfms_dataset *dataset,
                               const rfms_monitor *monitor,
                               double *cells,
                               size_t length,
                               rfms_error **error);

// Describes a dataset as it is now.
RFMS_API
rfms_status rfms_dataset_describe(const rfms_dataset *dataset,
                                  rfms_dataset_info **info,
                                  rfms_error **error);

// Frees the record.
RFMS_API void rfms_dataset_info_free(rfms_dataset_info *info);

// The cause and its place. The text lasts as long as the error, and is empty for NULL.
RFMS_API const char *rfms_error_message(const rfms_error *error);

// The `errno` (on Windows, `GetLastError`) behind an `RFMS_ERROR_IO`, or 0 if there is none.
RFMS_API int rfms_error_system_code(const rfms_error *error);

// Frees an error.
RFMS_API void rfms_error_free(rfms_error *error);

// Cross-validates over `folds` folds, which keep the classes' shares and never divide a group.
// Screening and every tuning step happen inside each fold.
RFMS_API
rfms_status rfms_evaluate(const rfms_dataset *dataset,
                          size_t folds,
                          const rfms_train_options *options,
                          const rfms_monitor *monitor,
                          rfms_evaluation **evaluation,
                          rfms_error **error);

// Trains on `training` and predicts `test`. Unless `columns` is NULL, it trains on just those.
RFMS_API
rfms_status rfms_evaluate_on(const rfms_dataset *training,
                             const size_t *columns,
                             size_t count,
                             const rfms_dataset *test,
                             const rfms_train_options *options,
                             const rfms_monitor *monitor,
                             rfms_evaluation **evaluation,
                             rfms_error **error);

// Frees the record.
RFMS_API void rfms_evaluation_free(rfms_evaluation *evaluation);

// A forest's exact SHAP values, for the class of this index. With -1 that is the positive class of two, or
// else each row's label. `threads` of 0 is one a core.
RFMS_API
rfms_status rfms_explain(const rfms_model *model,
                         const rfms_rows *rows,
                         ptrdiff_t class_index,
                         bool with_page,
                         size_t threads,
                         const rfms_monitor *monitor,
                         rfms_explanation **explanation,
                         rfms_error **error);

// Frees the record.
RFMS_API void rfms_explanation_free(rfms_explanation *explanation);

// A new model that shares the forest, and is explained against `rows` in place of its trees' own samples.
// A forest from a file of format version 1 or 2 needs that.
RFMS_API
rfms_status rfms_model_with_background(const rfms_model *model,
                                       const rfms_rows *rows,
                                       size_t threads,
                                       const rfms_monitor *monitor,
                                       rfms_model **counted,
                                       rfms_error **error);

// For each row, the share of the needed columns that are missing, or hold a category that the model does not
// know. `length` is the number of rows.
RFMS_API
rfms_status rfms_model_missing_shares(const rfms_model *model,
                                      const rfms_rows *rows,
                                      double *shares,
                                      size_t length,
                                      rfms_error **error);

#if defined(RFMS_HAS_FILES)
// The defaults.
RFMS_API rfms_read_options *rfms_read_options_new(void);
#endif

#if defined(RFMS_HAS_FILES)
// Frees the options.
RFMS_API void rfms_read_options_free(rfms_read_options *options);
#endif

#if defined(RFMS_HAS_FILES)
// Sets any option from text. An unknown key or a value out of range is an error.
RFMS_API
rfms_status rfms_read_options_set(rfms_read_options *options,
                                  const char *key,
                                  const char *value,
                                  rfms_error **error);
#endif

#if defined(RFMS_HAS_FILES)
// Lists the keys, with their values and help.
RFMS_API
rfms_status rfms_read_options_list(const rfms_read_options *options,
                                   rfms_option_list **list,
                                   rfms_error **error);
#endif

#if defined(RFMS_HAS_FILES)
// Reads a dataset to learn from: CSV, TSV, ARFF, KEEL, Parquet, Arrow, .npy, .npz or HDF5, gzipped or not.
// A folder is read as the parts of one Parquet table, and "-" is standard input.
// The cells of .npy and HDF5 files stay there until a job asks for them.
RFMS_API
rfms_status rfms_dataset_read(const char *path,
                              const rfms_read_options *options,
                              const rfms_monitor *monitor,
                              rfms_dataset **dataset,
                              rfms_error **error);
#endif

#if defined(RFMS_HAS_FILES)
// Reads rows for `model` to predict. Their columns get the kinds that it expects, and labels may be absent.
// A row of empty cells above the last row of data keeps its place, with every value missing.
RFMS_API
rfms_status rfms_dataset_read_for_model(const char *path,
                                        const rfms_model *model,
                                        const rfms_read_options *options,
                                        const rfms_monitor *monitor,
                                        rfms_dataset **dataset,
                                        rfms_error **error);
#endif

#if defined(RFMS_HAS_FILES)
// Reads test rows, whose columns get the kinds that they have in `training`.
RFMS_API
rfms_status rfms_dataset_read_like(const char *path,
                                   const rfms_dataset *training,
                                   const rfms_read_options *options,
                                   const rfms_monitor *monitor,
                                   rfms_dataset **dataset,
                                   rfms_error **error);
#endif

#if defined(RFMS_HAS_FILES)
// Writes the features and labels in the format that the extension names, replacing any older file
// atomically. `label_column` heads the labels in CSV and TSV.
RFMS_API
rfms_status rfms_dataset_write(const rfms_dataset *dataset,
                               const char *path,
                               const char *label_column,
                               const rfms_monitor *monitor,
                               rfms_error **error);
#endif

#if defined(RFMS_HAS_FILES)
// `rfms_dataset_write` with the rows' groups, weights and marks of forgery too, each unless its heading is
// NULL. An .npz has fixed names for them; .npy and HDF5 refuse them. `threads` of 0 is one a core.
RFMS_API
rfms_status rfms_dataset_write_with(const rfms_dataset *dataset,
                                    const char *path,
                                    const char *label_column,
                                    const char *group_column,
                                    const char *weight_column,
                                    const char *forged_column,
                                    size_t threads,
                                    const rfms_monitor *monitor,
                                    rfms_error **error);
#endif

// Finds the columns that the model needs, in its order, as `rfms_predict_dataset` does. There is a note for
// each with categories that training never saw. To match names alone, give a dataset of no rows.
RFMS_API
rfms_status rfms_model_find_columns(const rfms_model *model,
                                    const rfms_dataset *rows,
                                    rfms_found_columns **found,
                                    rfms_error **error);

#if defined(RFMS_HAS_FILES)
// Finds the columns that no model should learn from, in ascending order, with a note for each: the `count`
// that your table has as its `index`, row names, and ID numbers. `rfms_text_column_read` judges texts.
RFMS_API
rfms_status rfms_dataset_find_ids(const rfms_dataset *dataset,
                                  const size_t *index,
                                  size_t count,
                                  rfms_found_columns **found,
                                  rfms_error **error);
#endif

// Frees the record.
RFMS_API void rfms_found_columns_free(rfms_found_columns *found);

// An empty gallery, for a model that was trained with "classifier" set to "matcher".
RFMS_API
rfms_status rfms_gallery_new(const rfms_model *model,
                             const rfms_gallery_options *options,
                             rfms_gallery **gallery,
                             rfms_error **error);

// Frees a gallery.
RFMS_API void rfms_gallery_free(rfms_gallery *gallery);

// Changes the target rates. Nobody needs enrolling again.
RFMS_API
rfms_status rfms_gallery_set_options(const rfms_gallery *gallery,
                                     const rfms_gallery_options *options,
                                     rfms_error **error);

// Enrols a new person from one or more rows of one session. The id has 1 to 1,024 bytes and is not in use.
// Rows of several people are refused, and `rfms_gallery_agreement` names single odd ones.
RFMS_API
rfms_status rfms_gallery_enrol(const rfms_gallery *gallery,
                               const char *id,
                               const rfms_matrix *rows,
                               rfms_error **error);

// How well `rows` agree with the person `id` or, if that is NULL, with each other. Nothing changes, so ask
// before you enrol or add them. Unusual rows that enrolment would refuse give the same error here.
RFMS_API
rfms_status rfms_gallery_agreement(const rfms_gallery *gallery,
                                   const char *id,
                                   const rfms_matrix *rows,
                                   rfms_agreement **agreement,
                                   rfms_error **error);

// Frees the record.
RFMS_API void rfms_agreement_free(rfms_agreement *agreement);

// Enrols a new person with many rows, and grows extra trees that verify them better than a mean does.
//
// `background` holds labelled rows of at least four other people, and as like real impostors
// as can be. Of `options`, those of a forest, the seed and the threads apply, and others are refused. The trees reveal more about
// the rows than a mean does.
RFMS_API
rfms_status rfms_gallery_enrol_with_forest(const rfms_gallery *gallery,
                                           const char *id,
                                           const rfms_matrix *rows,
                                           const rfms_dataset *background,
                                           const rfms_train_options *options,
                                           const rfms_monitor *monitor,
                                           rfms_error **error);

// Enrols, replaces or updates a person: `how` is an `rfms_put`.
//
// `groups` is one column of whole numbers that are equal within a session, or NULL for one session. When rows are
// added, `half_life` new ones halve the weight of the old, so that the template follows a person whose habits
// change. Otherwise it must be INFINITY, with which nothing fades.
RFMS_API
rfms_status rfms_gallery_put(const rfms_gallery *gallery,
                             const char *id,
                             const rfms_matrix *rows,
                             const rfms_matrix *groups,
                             int how,
                             double half_life,
                             rfms_error **error);

// Removes a person, and overwrites their id and template in memory. Save to remove them from a file.
RFMS_API rfms_status rfms_gallery_remove(const rfms_gallery *gallery, const char *id, rfms_error **error);

// The number of rows that a person is enrolled from, or 0 if nobody has this id.
RFMS_API
rfms_status rfms_gallery_rows(const rfms_gallery *gallery,
                              const char *id,
                              uint64_t *rows,
                              rfms_error **error);

// Describes a gallery as it is now.
RFMS_API
rfms_status rfms_gallery_describe(const rfms_gallery *gallery,
                                  rfms_gallery_info **info,
                                  rfms_error **error);

// Frees the record.
RFMS_API void rfms_gallery_info_free(rfms_gallery_info *info);

// A template of `rows`, for a product that keeps its own database. Nobody is enrolled. `groups` are their
// sessions, as in `rfms_gallery_put`, or NULL.
RFMS_API
rfms_status rfms_gallery_make_template(const rfms_gallery *gallery,
                                       const rfms_matrix *rows,
                                       const rfms_matrix *groups,
                                       rfms_bytes **bytes,
                                       rfms_error **error);

// The template in `data` with `rows` added, as by `rfms_gallery_put`. Nobody is enrolled.
RFMS_API
rfms_status rfms_gallery_update_template(const rfms_gallery *gallery,
                                         const void *data,
                                         size_t size,
                                         const rfms_matrix *rows,
                                         const rfms_matrix *groups,
                                         double half_life,
                                         rfms_bytes **bytes,
                                         rfms_error **error);

// A person's template. It does not hold their id.
RFMS_API
rfms_status rfms_gallery_export_template(const rfms_gallery *gallery,
                                         const char *id,
                                         rfms_bytes **bytes,
                                         rfms_error **error);

// Enrols a new person from a template that was made with the same model.
RFMS_API
rfms_status rfms_gallery_import_template(const rfms_gallery *gallery,
                                         const char *id,
                                         const void *data,
                                         size_t size,
                                         rfms_error **error);

// Writes the target rates and the people, without the model. A crash leaves the old file whole.
RFMS_API rfms_status rfms_gallery_save(const rfms_gallery *gallery, const char *path, rfms_error **error);

// Reads a gallery file. One that was made with another model is refused.
RFMS_API
rfms_status rfms_gallery_load(const rfms_model *model,
                              const char *path,
                              rfms_gallery **gallery,
                              rfms_error **error);

// The bytes of a gallery file.
RFMS_API
rfms_status rfms_gallery_to_bytes(const rfms_gallery *gallery,
                                  rfms_bytes **bytes,
                                  rfms_error **error);

// The gallery in the bytes of a gallery file, which need not outlast the call.
RFMS_API
rfms_status rfms_gallery_from_bytes(const rfms_model *model,
                                    const void *data,
                                    size_t size,
                                    rfms_gallery **gallery,
                                    rfms_error **error);

// The defaults.
RFMS_API rfms_gallery_options *rfms_gallery_options_new(void);

// Frees the options.
RFMS_API void rfms_gallery_options_free(rfms_gallery_options *options);

// Sets any option from text. An unknown key or a value out of range is an error.
RFMS_API
rfms_status rfms_gallery_options_set(rfms_gallery_options *options,
                                     const char *key,
                                     const char *value,
                                     rfms_error **error);

// Lists the keys, with their values and help.
RFMS_API
rfms_status rfms_gallery_options_list(const rfms_gallery_options *options,
                                      rfms_option_list **list,
                                      rfms_error **error);

// The share of false claims that verification accepts.
RFMS_API
rfms_status rfms_gallery_options_set_target_fmr(rfms_gallery_options *options,
                                                double rate,
                                                rfms_error **error);

// The share of strangers for whom identification names somebody.
RFMS_API
rfms_status rfms_gallery_options_set_target_fpir(rfms_gallery_options *options,
                                                 double rate,
                                                 rfms_error **error);

// The release that is loaded, such as "1.2.3". `RFMS_VERSION` is that of the header.
RFMS_API const char *rfms_version(void);

// The same as a number, to compare with `RFMS_VERSION_NUMBER`.
RFMS_API uint32_t rfms_version_number(void);

// The kernels in use: "avx512", "avx2", "neon" or "portable". The environment variable `RFMS_SIMD`
// caps the choice, which is made once a process.
RFMS_API const char *rfms_simd_level(void);

// One verdict from the one or more `rows` of an attempt, at a threshold that holds for their number.
// A call that succeeds allocates nothing and starts no thread.
RFMS_API
rfms_status rfms_gallery_verify_rows(const rfms_gallery *gallery,
                                     const char *id,
                                     const rfms_matrix *rows,
                                     rfms_decision *decision,
                                     rfms_error **error);

// As `rfms_gallery_verify_rows`, against the template in `data`.
RFMS_API
rfms_status rfms_gallery_verify_template_rows(const rfms_gallery *gallery,
                                              const void *data,
                                              size_t size,
                                              const rfms_matrix *rows,
                                              rfms_decision *decision,
                                              rfms_error **error);

// Is `probe` this person? `RFMS_OK` says only that there is a decision: read `accepted`.
// A call that succeeds allocates nothing and starts no thread.
RFMS_API
rfms_status rfms_gallery_verify(const rfms_gallery *gallery,
                                const char *id,
                                const double *probe,
                                size_t width,
                                rfms_decision *decision,
                                rfms_error **error);

// Writes what each column of the training data says about the claim that `rows` are this person: its log likelihood
// ratio given the other columns. `count` is the model's `full_width`. The most negative speak most against the claim.
// A value that is impossible, or made a row unusual, gets -INFINITY, and a column that is missing or not needed gets 0.
//
// It is for operators. Never show it to a claimant, whom it would teach what to change.
RFMS_API
rfms_status rfms_gallery_explain(const rfms_gallery *gallery,
                                 const char *id,
                                 const rfms_matrix *rows,
                                 double *ratios,
                                 size_t count,
                                 rfms_error **error);

// For attempts of one row, and a person who was enrolled from one session of so many `rows`. Its time does not
// grow with the gallery.
RFMS_API
rfms_status rfms_gallery_audit(const rfms_gallery *gallery,
                               uint64_t rows,
                               rfms_audit *audit,
                               rfms_error **error);

// A view of cells that are packed row after row.
RFMS_API rfms_matrix rfms_row_major(const void *data, int element, size_t rows, size_t columns);

// A view of cells that are packed column after column.
RFMS_API rfms_matrix rfms_column_major(const void *data, int element, size_t rows, size_t columns);

// The trade-off of people's scores against their own templates (`mated`) and against others'.
// Higher scores are more alike.
RFMS_API
rfms_status rfms_det_new(const double *mated,
                         size_t mated_count,
                         const double *non_mated,
                         size_t non_mated_count,
                         rfms_det **det,
                         rfms_error **error);

// The lowest false non-match rate of any threshold whose false match rate is at most `fmr`.
RFMS_API rfms_status rfms_det_fnmr_at(const rfms_det *det, double fmr, double *fnmr, rfms_error **error);

// Frees a record that `rfms_det_new` made.
RFMS_API void rfms_det_free(rfms_det *det);

// No searches yet.
RFMS_API rfms_searches *rfms_searches_new(void);

// Frees the results.
RFMS_API void rfms_searches_free(rfms_searches *searches);

// Counts one probe's scores against a whole gallery. `mate` is its own person's place, or -1 for a stranger.
RFMS_API
rfms_status rfms_searches_add(rfms_searches *searches,
                              const double *scores,
                              size_t count,
                              ptrdiff_t mate,
                              rfms_error **error);

// The cumulative match characteristic: the share of mates within each rank from 1 to `ranks`.
RFMS_API
rfms_status rfms_searches_cmc(const rfms_searches *searches,
                              double *cmc,
                              size_t ranks,
                              rfms_error **error);

// The share of strangers' searches that return anybody at `threshold`.
RFMS_API
rfms_status rfms_searches_fpir(const rfms_searches *searches,
                               double threshold,
                               double *fpir,
                               rfms_error **error);

// The share of mated searches whose mate is below `threshold` or beyond `rank`.
RFMS_API
rfms_status rfms_searches_fnir(const rfms_searches *searches,
                               double threshold,
                               size_t rank,
                               double *fnir,
                               rfms_error **error);

// Trains a model. With the option "screen", this is the way from wide data to a model: its threshold,
// calibration and reported rates then come from folds that each screen anew.
RFMS_API
rfms_status rfms_train(const rfms_dataset *dataset,
                       const rfms_train_options *options,
                       const rfms_monitor *monitor,
                       rfms_model **model,
                       rfms_error **error);

// Trains a model on `columns`, such as a ranking's. They may have been chosen on these very rows, which
// would flatter any figure, so no rates are reported and a decision threshold or calibration is refused.
RFMS_API
rfms_status rfms_train_on_columns(const rfms_dataset *dataset,
                                  const size_t *columns,
                                  size_t count,
                                  const rfms_train_options *options,
                                  const rfms_monitor *monitor,
                                  rfms_model **model,
                                  rfms_error **error);

// A new model with the decision threshold moved, and its reported rates with it. It shares the classifier.
// Give one target, as in the options of these names, and 0 or false for the others. `model` must have been
// trained with a target or with "calibrate", and not come from a file of format version 1.
RFMS_API
rfms_status rfms_model_with_target(const rfms_model *model,
                                   double target_tnr,
                                   double target_tpr,
                                   bool balanced_accuracy,
                                   rfms_model **moved,
                                   rfms_error **error);

// As `rfms_model_with_target`, for any target. `target` sets one of "target-tnr", "target-tpr",
// "balanced-accuracy", "target-precision", "cost-ratio" and "threshold", perhaps "prevalence", and nothing else.
// Any classifier takes a "threshold".
RFMS_API
rfms_status rfms_model_retarget(const rfms_model *model,
                                const rfms_train_options *target,
                                rfms_model **moved,
                                rfms_error **error);

// Frees a model. Its predictors and galleries go on working.
RFMS_API void rfms_model_free(rfms_model *model);

// Writes a model file, replacing any other atomically.
RFMS_API rfms_status rfms_model_save(const rfms_model *model, const char *path, rfms_error **error);

#if defined(RFMS_HAS_FILES)
// Writes a forest as an ONNX model, replacing any older one atomically. Its `input` is full rows of floats,
// and its outputs are `label` and `probabilities`.
RFMS_API rfms_status rfms_model_save_onnx(const rfms_model *model, const char *path, rfms_error **error);
#endif

// Reads a model file, and checks it throughout.
RFMS_API rfms_status rfms_model_load(const char *path, rfms_model **model, rfms_error **error);

// The bytes of a model file.
RFMS_API rfms_status rfms_model_to_bytes(const rfms_model *model, rfms_bytes **bytes, rfms_error **error);

// The model in the bytes of a model file, which need not outlast the call.
RFMS_API
rfms_status rfms_model_from_bytes(const void *data,
                                  size_t size,
                                  rfms_model **model,
                                  rfms_error **error);

// Describes a model.
RFMS_API rfms_status rfms_model_describe(const rfms_model *model, rfms_model_info **info, rfms_error **error);

// Frees the record.
RFMS_API void rfms_model_info_free(rfms_model_info *info);

// A flag that is not set.
RFMS_API rfms_cancel *rfms_cancel_new(void);

// Makes every job that watches the flag return `RFMS_CANCELLED`. NULL is ignored.
RFMS_API void rfms_cancel_set(const rfms_cancel *cancel);

// Frees a flag that no running job watches.
RFMS_API void rfms_cancel_free(rfms_cancel *cancel);

// The value of the option `key`, or NULL if there is no such option. It lasts as long as the list.
RFMS_API const char *rfms_option_list_get(const rfms_option_list *list, const char *key);

// Frees the record.
RFMS_API void rfms_option_list_free(rfms_option_list *list);

// Predicts rows that have all the columns of the training data. Each gets `top` guesses: its label, then
// the most probable other classes. `length` is rows * `top`. `threads` of 0 is one a core.
//
// The label is the most probable class or, if the model has a decision threshold, the class that it gives.
RFMS_API
rfms_status rfms_predict_full(const rfms_model *model,
                              const rfms_matrix *rows,
                              size_t top,
                              size_t threads,
                              const rfms_monitor *monitor,
                              rfms_guess *guesses,
                              size_t length,
                              rfms_error **error);

// As `rfms_predict_full`, for rows of just the columns that the model needs, in its order.
RFMS_API
rfms_status rfms_predict_needed(const rfms_model *model,
                                const rfms_matrix *rows,
                                size_t top,
                                size_t threads,
                                const rfms_monitor *monitor,
                                rfms_guess *guesses,
                                size_t length,
                                rfms_error **error);

// As `rfms_predict_full`, for a dataset. Where it and the model both have names, columns are matched by
// name; otherwise it must have all the columns of the training data. Categories are matched by their text.
// Where the dataset has numbers in their place, those are the categories' values: 3 is the category "3".
// If all of the model's categories there are words, numbers are refused.
RFMS_API
rfms_status rfms_predict_dataset(const rfms_model *model,
                                 const rfms_dataset *rows,
                                 size_t top,
                                 size_t threads,
                                 const rfms_monitor *monitor,
                                 rfms_guess *guesses,
                                 size_t length,
                                 rfms_error **error);

// Each class's probability, row after row, for rows that have all the columns of the training data.
// `length` is rows * classes. `threads` of 0 is one a core.
RFMS_API
rfms_status rfms_probabilities_full(const rfms_model *model,
                                    const rfms_matrix *rows,
                                    size_t threads,
                                    const rfms_monitor *monitor,
                                    double *probabilities,
                                    size_t length,
                                    rfms_error **error);

// As `rfms_probabilities_full`, for rows of just the columns that the model needs, in its order.
RFMS_API
rfms_status rfms_probabilities_needed(const rfms_model *model,
                                      const rfms_matrix *rows,
                                      size_t threads,
                                      const rfms_monitor *monitor,
                                      double *probabilities,
                                      size_t length,
                                      rfms_error **error);

// As `rfms_probabilities_full`, for a dataset, whose columns are matched as in `rfms_predict_dataset`.
RFMS_API
rfms_status rfms_probabilities_dataset(const rfms_model *model,
                                       const rfms_dataset *rows,
                                       size_t threads,
                                       const rfms_monitor *monitor,
                                       double *probabilities,
                                       size_t length,
                                       rfms_error **error);

// Copies the columns that the model needs out of a dataset, row after row, as a gallery takes them.
// They are matched as in `rfms_predict_dataset`. `length` is rows * needed columns.
RFMS_API
rfms_status rfms_model_needed_cells(const rfms_model *model,
                                    const rfms_dataset *rows,
                                    double *cells,
                                    size_t length,
                                    rfms_error **error);

// Prepares a predictor. It shares the model, and keeps it alive.
RFMS_API
rfms_status rfms_predictor_new(const rfms_model *model,
                               rfms_predictor **predictor,
                               rfms_error **error);

// Frees a predictor.
RFMS_API void rfms_predictor_free(rfms_predictor *predictor);

// Predicts a row that has all the columns of the training data. `guesses` gets the label, then the
// `top` - 1 most probable other classes; `probabilities` gets one for each class. Pass NULL and 0 for
// an output that you do not want.
RFMS_API
rfms_status rfms_predictor_full_f64(rfms_predictor *predictor,
                                    const double *row,
                                    size_t width,
                                    rfms_guess *guesses,
                                    size_t top,
                                    double *probabilities,
                                    size_t classes,
                                    rfms_error **error);

// As `rfms_predictor_full_f64`, in single precision.
RFMS_API
rfms_status rfms_predictor_full_f32(rfms_predictor *predictor,
                                    const float *row,
                                    size_t width,
                                    rfms_guess *guesses,
                                    size_t top,
                                    double *probabilities,
                                    size_t classes,
                                    rfms_error **error);

// As `rfms_predictor_full_f64`, for a row of just the columns that the model needs, in its order.
RFMS_API
rfms_status rfms_predictor_needed_f64(rfms_predictor *predictor,
                                      const double *row,
                                      size_t width,
                                      rfms_guess *guesses,
                                      size_t top,
                                      double *probabilities,
                                      size_t classes,
                                      rfms_error **error);

// As `rfms_predictor_needed_f64`, in single precision.
RFMS_API
rfms_status rfms_predictor_needed_f32(rfms_predictor *predictor,
                                      const float *row,
                                      size_t width,
                                      rfms_guess *guesses,
                                      size_t top,
                                      double *probabilities,
                                      size_t classes,
                                      rfms_error **error);

// The defaults.
RFMS_API rfms_protocol_options *rfms_protocol_options_new(void);

// Frees the options.
RFMS_API void rfms_protocol_options_free(rfms_protocol_options *options);

// Sets any option from text. An unknown key or a value out of range is an error.
RFMS_API
rfms_status rfms_protocol_options_set(rfms_protocol_options *options,
                                      const char *key,
                                      const char *value,
                                      rfms_error **error);

// Lists the keys, with their values and help.
RFMS_API
rfms_status rfms_protocol_options_list(const rfms_protocol_options *options,
                                       rfms_option_list **list,
                                       rfms_error **error);

// Trains a matcher, whatever "classifier" says, on some of the people that the labels name. Then enrols
// and probes the others. Memory grows with the probes, not with the comparisons.
RFMS_API
rfms_status rfms_evaluate_biometric(const rfms_dataset *dataset,
                                    const rfms_protocol_options *protocol,
                                    const rfms_train_options *options,
                                    const rfms_monitor *monitor,
                                    rfms_biometric_evaluation **evaluation,
                                    rfms_error **error);

// Frees the record.
RFMS_API void rfms_biometric_evaluation_free(rfms_biometric_evaluation *evaluation);

// Picks the columns that tell the dataset's classes apart, best first.
RFMS_API
rfms_status rfms_screen(const rfms_dataset *dataset,
                        const rfms_screen_options *options,
                        const rfms_monitor *monitor,
                        rfms_ranking **ranking,
                        rfms_error **error);

// Frees the record.
RFMS_API void rfms_ranking_free(rfms_ranking *ranking);

// Overwrites the bytes, which may be about people, and frees them.
RFMS_API void rfms_bytes_free(rfms_bytes *bytes);

#if defined(RFMS_HAS_FILES)
// Writes the `html` of a ranking, an evaluation or an explanation, replacing any older page atomically.
RFMS_API rfms_status rfms_report_save(const char *html, const char *path, rfms_error **error);
#endif

// The defaults.
RFMS_API rfms_screen_options *rfms_screen_options_new(void);

// Frees the options.
RFMS_API void rfms_screen_options_free(rfms_screen_options *options);

// Sets any option from text. An unknown key or a value out of range is an error.
RFMS_API
rfms_status rfms_screen_options_set(rfms_screen_options *options,
                                    const char *key,
                                    const char *value,
                                    rfms_error **error);

// Lists the keys, with their values and help.
RFMS_API
rfms_status rfms_screen_options_list(const rfms_screen_options *options,
                                     rfms_option_list **list,
                                     rfms_error **error);

// Keeps this many columns. By default the screen chooses the number.
RFMS_API
rfms_status rfms_screen_options_set_reduced_size(rfms_screen_options *options,
                                                 size_t columns,
                                                 rfms_error **error);

// Seeds every random choice.
RFMS_API
rfms_status rfms_screen_options_set_random_seed(rfms_screen_options *options,
                                                uint64_t seed,
                                                rfms_error **error);

// The threads to use; 0, the default, is one a core. The result does not depend on it.
RFMS_API
rfms_status rfms_screen_options_set_threads(rfms_screen_options *options,
                                            size_t threads,
                                            rfms_error **error);

// Who is `probe`? Gives up to `top` accepted people; none means nobody.
//
// Scores are exact. Every search passes over at most 1 in 10,000 of the people whom scoring everyone would list.
// The first search of a gallery makes its index, and so takes longer.
RFMS_API
rfms_status rfms_gallery_identify(const rfms_gallery *gallery,
                                  const double *probe,
                                  size_t width,
                                  size_t top,
                                  rfms_candidates **candidates,
                                  rfms_error **error);

// As `rfms_gallery_identify`, from the one or more `rows` of an attempt. With `nearest`, it gives the `top` people
// who score highest, whether or not they are accepted.
RFMS_API
rfms_status rfms_gallery_search(const rfms_gallery *gallery,
                                const rfms_matrix *rows,
                                size_t top,
                                bool nearest,
                                rfms_candidates **candidates,
                                rfms_error **error);

// As `rfms_gallery_identify`, for each of `rows` on its own, on `threads` threads (0 is one a core).
RFMS_API
rfms_status rfms_gallery_identify_each(const rfms_gallery *gallery,
                                       const rfms_matrix *rows,
                                       size_t top,
                                       size_t threads,
                                       const rfms_monitor *monitor,
                                       rfms_identified **identified,
                                       rfms_error **error);

// Frees the record.
RFMS_API void rfms_candidates_free(rfms_candidates *candidates);

// Frees the record.
RFMS_API void rfms_identified_free(rfms_identified *identified);

// The pairs of ids that look like one person.
//
// `false_pairs`, such as 0.1, is how many pairs of different people to expect among them, over the whole gallery. It
// takes a search for each person, on `threads` threads (0 is one a core), so its time grows with the square of their
// number. Other threads may use the gallery meanwhile.
RFMS_API
rfms_status rfms_gallery_duplicates(const rfms_gallery *gallery,
                                    double false_pairs,
                                    size_t threads,
                                    const rfms_monitor *monitor,
                                    rfms_duplicates **duplicates,
                                    rfms_error **error);

// Frees the record.
RFMS_API void rfms_duplicates_free(rfms_duplicates *duplicates);

// The defaults.
RFMS_API rfms_synth_options *rfms_synth_options_new(void);

// Frees the options.
RFMS_API void rfms_synth_options_free(rfms_synth_options *options);

// Sets any option from text. An unknown key or a value out of range is an error.
RFMS_API
rfms_status rfms_synth_options_set(rfms_synth_options *options,
                                   const char *key,
                                   const char *value,
                                   rfms_error **error);

// Lists the keys, with their values and help.
RFMS_API
rfms_status rfms_synth_options_list(const rfms_synth_options *options,
                                    rfms_option_list **list,
                                    rfms_error **error);

// The regime of the RFMS paper's benchmark: 6,400 rows of 100 classes, and 10,000 columns.
RFMS_API rfms_synth_options *rfms_synth_options_new_paper(void);

// Generates many weak, overlapping features, with the rows of class 0 first, then those of class 1, and
// so on. `rfms_dataset_describe` gives each column's true usefulness.
RFMS_API
rfms_status rfms_synth(const rfms_synth_options *options,
                       const rfms_monitor *monitor,
                       rfms_dataset **dataset,
                       rfms_error **error);

#if defined(RFMS_HAS_FILES)
// Reads a column of your own table by the rules of CSV files, given its `count` different `texts` and the
// number of `rows` with each. Where `rows` is NULL, the texts are categories whatever they look like.
RFMS_API
rfms_status rfms_text_column_read(const char *name,
                                  const char *const *texts,
                                  size_t count,
                                  const size_t *rows,
                                  rfms_text_column **column,
                                  rfms_error **error);
#endif

#if defined(RFMS_HAS_FILES)
// Frees the record.
RFMS_API void rfms_text_column_free(rfms_text_column *column);
#endif

// The defaults.
RFMS_API rfms_train_options *rfms_train_options_new(void);

// Frees the options.
RFMS_API void rfms_train_options_free(rfms_train_options *options);

// Sets any option from text. An unknown key or a value out of range is an error.
RFMS_API
rfms_status rfms_train_options_set(rfms_train_options *options,
                                   const char *key,
                                   const char *value,
                                   rfms_error **error);

// Lists the keys, with their values and help.
RFMS_API
rfms_status rfms_train_options_list(const rfms_train_options *options,
                                    rfms_option_list **list,
                                    rfms_error **error);

// The number of trees in a forest.
RFMS_API
rfms_status rfms_train_options_set_n_trees(rfms_train_options *options,
                                           size_t trees,
                                           rfms_error **error);

// Screens first, and keeps this many columns. As text, "screen" also takes "auto" and "off".
RFMS_API
rfms_status rfms_train_options_set_screen(rfms_train_options *options,
                                          size_t columns,
                                          rfms_error **error);

// Lets a node grow past the limits where the rarest class's share of it is above `share`, from 0 to 1.
// As text, "imbalance-threshold" also takes "off", and the default "auto": for two classes, the square
// root of that class's share of all rows.
RFMS_API
rfms_status rfms_train_options_set_imbalance_threshold(rfms_train_options *options,
                                                       double share,
                                                       rfms_error **error);

// Sets the decision threshold so that this share of the other classes' rows is not flagged as positive.
RFMS_API
rfms_status rfms_train_options_set_target_tnr(rfms_train_options *options,
                                              double rate,
                                              rfms_error **error);

// Seeds every random choice.
RFMS_API
rfms_status rfms_train_options_set_random_seed(rfms_train_options *options,
                                               uint64_t seed,
                                               rfms_error **error);

// The threads to use; 0, the default, is one a core. The result does not depend on it.
RFMS_API
rfms_status rfms_train_options_set_threads(rfms_train_options *options,
                                           size_t threads,
                                           rfms_error **error);

// A matcher for the device or site that recorded the `field` rows, whose columns are matched as in prediction.
//
// Unlabelled rows refit the columns. Labelled ones, whose groups are sessions, also refit the covariances, the
// calibration and the thresholds. `threads` 0 is one a core. Galleries of `model` must be converted to serve it.
RFMS_API
rfms_status rfms_model_adapt(const rfms_model *model,
                             const rfms_dataset *field,
                             size_t threads,
                             const rfms_monitor *monitor,
                             rfms_model **adapted,
                             rfms_error **error);

// A new gallery with the same people and targets, for a retrained or adapted `model`.
//
// `rows` are labelled, and have the columns of both models as in their training data. They must come from the device
// that enrolled `gallery`, but need not be of its people. It fails (`RFMS_ERROR_DATA`) if, among held-out people,
// converted templates are worse than the old ones, or cannot keep the false match rate.
RFMS_API
rfms_status rfms_gallery_convert(const rfms_gallery *gallery,
                                 const rfms_model *model,
                                 const rfms_dataset *rows,
                                 size_t threads,
                                 const rfms_monitor *monitor,
                                 rfms_conversion **conversion,
                                 rfms_gallery **converted,
                                 rfms_error **error);

// Frees the record.
RFMS_API void rfms_conversion_free(rfms_conversion *conversion);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* RFMS_H */
