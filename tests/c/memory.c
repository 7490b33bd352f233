/* A job that is too large for the process, or for max-memory, is an error and not an abort. */
#include "child.h"

static rlim_t address_space_in_use(void) {
    unsigned long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    EXPECT(file && fscanf(file, "%lu", &pages) == 1 && !fclose(file));
    return pages * (rlim_t)sysconf(_SC_PAGESIZE);
}

/* Strides of 0 make a huge matrix out of one row or column. */
static rfms_dataset *huge(size_t columns) {
    return labelled((rfms_matrix){&cells[0][SIGNAL], RFMS_F64, ROWS, columns, sizeof cells[0], 0});
}

static void too_large_for_the_process(void) {
    rfms_dataset *small = labelled(all_cells()), *wide = huge(2000000), *made;
    rfms_model *model = trained(small, NULL);
    rfms_synth_options *synth = rfms_synth_options_new_paper();
    rfms_train_options *train = train_options(SETTINGS("threads", "1"));
    rfms_screen_options *screen = rfms_screen_options_new();
    OK(rfms_screen_options_set, screen, "step-size", "2000000");
    OK(rfms_screen_options_set, screen, "max-memory", "1TB");
    rfms_matrix tall = {cells, RFMS_F64, 900000000, COLUMNS, 0, 8};
    rfms_ranking *ranking;
    rfms_model *unfinished;

    set_limit(RLIMIT_AS, address_space_in_use() + 60000000);
    ENDS(RFMS_ERROR_RESOURCES, "out of memory", rfms_dataset_new, &tall, &made);
    ENDS(RFMS_ERROR_RESOURCES, "out of memory", rfms_synth, synth, NULL, &made);
    ENDS(RFMS_ERROR_RESOURCES, "out of memory", rfms_train, wide, train, NULL, &unfinished);
    ENDS(RFMS_ERROR_RESOURCES, "out of memory", rfms_screen, wide, screen, NULL, &ranking);
    EXPECT(same_model(trained(small, NULL), model));
}

static rlim_t headroom;

static void train_a_wide_matcher(void) {
    enum { WIDE = 300 };
    static float noise[ROWS][WIDE];
    for (int cell = 0; cell < ROWS * WIDE; cell++) noise[cell / WIDE][cell % WIDE] = (float)rand();
    rfms_dataset *data = labelled(rfms_row_major(noise, RFMS_F32, ROWS, WIDE));
    rfms_train_options *options = train_options(SETTINGS("classifier", "matcher", "threads", "1"));
    rfms_model *model;
    set_limit(RLIMIT_AS, address_space_in_use() + headroom);
    rfms_status status = rfms_train(data, options, NULL, &model, NULL);
    EXPECT(status == RFMS_ERROR_RESOURCES || (status == RFMS_OK && headroom > 2000000));
}

static void save_a_large_gallery(void) {
    static double rows[PEOPLE][ROWS_EACH][WIDTH];
    rfms_model *model = matcher(rows);
    rfms_gallery *gallery;
    OK(rfms_gallery_new, model, NULL, &gallery);
    for (int person = 0; person < 50000; person++) {
        char id[16];
        snprintf(id, sizeof id, "%d", person);
        rfms_matrix own = rfms_row_major(rows[person % PEOPLE], RFMS_F64, 1, WIDTH);
        OK(rfms_gallery_enrol, gallery, id, &own);
    }
    OK(rfms_model_save, model, "matcher.rfms");
    OK(rfms_gallery_save, gallery, "large.gallery");
}

/* Each step has room for a little more of the gallery, and then of its index. */
static void load_and_search_it(void) {
    static const double probe[WIDTH] = {1, 2};
    rfms_matrix row = rfms_row_major(probe, RFMS_F64, 1, WIDTH);
    rfms_model *model;
    rfms_gallery *loaded;
    rfms_candidates *found;
    OK(rfms_model_load, "matcher.rfms", &model);
    struct rlimit limit;
    EXPECT(!getrlimit(RLIMIT_AS, &limit));
    rfms_status status = RFMS_ERROR_RESOURCES;
    int refusals = -1;
    for (limit.rlim_cur = address_space_in_use(); status == RFMS_ERROR_RESOURCES; refusals++) {
        limit.rlim_cur += 1000000;
        EXPECT(!setrlimit(RLIMIT_AS, &limit));
        status = rfms_gallery_load(model, "large.gallery", &loaded, NULL);
        if (status != RFMS_OK) continue;
        status = rfms_gallery_search(loaded, &row, 1, true, &found, NULL);
        rfms_gallery_free(loaded);
    }
    EXPECT(status == RFMS_OK && refusals > 3);
}

static void too_many_threads_for_the_process(void) {
    rfms_dataset *data = labelled(all_cells());
    rfms_train_options *options = train_options(SETTINGS("threads", "200", "n-trees", "100000"));
    rfms_model *model;
    set_limit(RLIMIT_AS, address_space_in_use() + 1500000);
    ENDS(RFMS_ERROR_RESOURCES, "cannot start 200 threads", rfms_train, data, options, NULL, &model);
}

static void too_large_for_max_memory(void) {
    rfms_dataset *wide = huge(100000);
    rfms_screen_options *options = rfms_screen_options_new();
    OK(rfms_screen_options_set, options, "max-memory", "1MB");
    rfms_ranking *ranking;
    ENDS(RFMS_ERROR_RESOURCES, "max-memory is 1 MB", rfms_screen, wide, options, NULL, &ranking);
    rfms_screen_options_free(options);
    rfms_dataset_free(wide);
}

int main(void) {
    make_cells();
    EXPECT(in_child(too_large_for_the_process) == 0);
    EXPECT(in_child(too_many_threads_for_the_process) == 0);
    for (headroom = 1000000; headroom < 14000000; headroom += 700000)
        EXPECT(in_child(train_a_wide_matcher) == 0);
    EXPECT(in_child(save_a_large_gallery) == 0 && in_child(load_and_search_it) == 0);
    too_large_for_max_memory();
}
