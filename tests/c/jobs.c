#include "jobs.h"

static rfms_synth_options *synth_options;
static rfms_screen_options *adaptive_options, *paper_options;
static rfms_train_options *forest_options, *screened_options, *matcher_options;
static rfms_dataset *data;
static rfms_model *forest;
static rfms_guess *guesses;
static size_t rows, threads;

static rfms_status generate(const rfms_monitor *monitor, rfms_error **error) {
    rfms_dataset *made = NULL;
    rfms_status status = rfms_synth(synth_options, monitor, &made, error);
    rfms_dataset_free(made);
    return status;
}

static rfms_status screen(const rfms_screen_options *options, const rfms_monitor *monitor,
                          rfms_error **error) {
    rfms_ranking *made = NULL;
    rfms_status status = rfms_screen(data, options, monitor, &made, error);
    rfms_ranking_free(made);
    return status;
}

static rfms_status train(const rfms_train_options *options, const rfms_monitor *monitor, rfms_error **error) {
    rfms_model *made = NULL;
    rfms_status status = rfms_train(data, options, monitor, &made, error);
    rfms_model_free(made);
    return status;
}

static rfms_status screen_adaptively(const rfms_monitor *monitor, rfms_error **error) {
    return screen(adaptive_options, monitor, error);
}

static rfms_status screen_as_published(const rfms_monitor *monitor, rfms_error **error) {
    return screen(paper_options, monitor, error);
}

static rfms_status train_screened(const rfms_monitor *monitor, rfms_error **error) {
    return train(screened_options, monitor, error);
}

static rfms_status train_matcher(const rfms_monitor *monitor, rfms_error **error) {
    return train(matcher_options, monitor, error);
}

static rfms_status evaluate(const rfms_monitor *monitor, rfms_error **error) {
    rfms_evaluation *made = NULL;
    rfms_status status = rfms_evaluate(data, 2, forest_options, monitor, &made, error);
    rfms_evaluation_free(made);
    return status;
}

static rfms_status predict(const rfms_monitor *monitor, rfms_error **error) {
    return rfms_predict_dataset(forest, data, 1, threads, monitor, guesses, rows, error);
}

static rfms_status explain(const rfms_monitor *monitor, rfms_error **error) {
    const rfms_rows given = {NULL, NULL, data};
    rfms_explanation *made = NULL;
    rfms_status status = rfms_explain(forest, &given, -1, false, threads, monitor, &made, error);
    rfms_explanation_free(made);
    return status;
}

const job jobs[] = {
    generate, screen_adaptively, screen_as_published, train_screened, train_matcher, evaluate, predict,
    explain};
const size_t job_count = COUNT(jobs);

static rfms_screen_options *screen_options(const char *method) {
    rfms_screen_options *options = rfms_screen_options_new();
    OK(rfms_screen_options_set, options, "method", method);
    OK(rfms_screen_options_set, options, "n-trees", "8");
    OK(rfms_screen_options_set, options, "step-size", "4");
    OK(rfms_screen_options_set_threads, options, threads);
    return options;
}

static rfms_train_options *threaded(const char *const *settings) {
    rfms_train_options *options = train_options(settings);
    OK(rfms_train_options_set_threads, options, threads);
    return options;
}

void prepare_jobs(size_t scale, size_t thread_count) {
    char rows_each[24], thread_text[24];
    snprintf(rows_each, sizeof rows_each, "%zu", 8 * scale);
    snprintf(thread_text, sizeof thread_text, "%zu", thread_count);
    rows = 12 * 8 * scale;
    threads = thread_count;
    synth_options = rfms_synth_options_new();
    OK(rfms_synth_options_set, synth_options, "n-classes", "12");
    OK(rfms_synth_options_set, synth_options, "n-samples-per-class", rows_each);
    OK(rfms_synth_options_set, synth_options, "n-features-out", "8");
    OK(rfms_synth_options_set, synth_options, "threads", thread_text);
    OK(rfms_synth, synth_options, NULL, &data);
    adaptive_options = screen_options("adaptive");
    paper_options = screen_options("paper");
    forest_options = threaded(SETTINGS("n-trees", "4", "balanced-accuracy", "true"));
    screened_options =
        threaded(SETTINGS("n-trees", "4", "screen", "5", "score", "splits", "calibrate", "true"));
    matcher_options = threaded(SETTINGS("classifier", "matcher", "estimate", "false"));
    OK(rfms_train, data, forest_options, NULL, &forest);
    guesses = malloc(rows * sizeof *guesses);
}

void free_jobs(void) {
    free(guesses);
    rfms_model_free(forest);
    rfms_dataset_free(data);
    rfms_synth_options_free(synth_options);
    rfms_screen_options_free(adaptive_options);
    rfms_screen_options_free(paper_options);
    rfms_train_options_free(forest_options);
    rfms_train_options_free(screened_options);
    rfms_train_options_free(matcher_options);
}
