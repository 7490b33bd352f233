/* Option handles: setting, listing and refusing. */
#include "support.h"

static bool holds(const rfms_option_list *list, const char *key, const char *value) {
    const char *found = rfms_option_list_get(list, key);
    return found && !strcmp(found, value);
}

static void typed_setters_reach_their_keys(void) {
    rfms_option_list *list;
    rfms_train_options *train = rfms_train_options_new();
    OK(rfms_train_options_set_n_trees, train, 7);
    OK(rfms_train_options_set_screen, train, 50);
    OK(rfms_train_options_set_imbalance_threshold, train, 0.1 + 0.2);
    OK(rfms_train_options_set_target_tnr, train, 0.95);
    OK(rfms_train_options_set_random_seed, train, UINT64_MAX);
    OK(rfms_train_options_set_threads, train, 3);
    OK(rfms_train_options_list, train, &list);
    EXPECT(holds(list, "n-trees", "7") && holds(list, "screen", "50") && holds(list, "target-tnr", "0.95"));
    EXPECT(holds(list, "imbalance-threshold", "0.30000000000000004"));
    EXPECT(holds(list, "random-seed", "18446744073709551615") && holds(list, "threads", "3"));
    EXPECT(!rfms_option_list_get(list, "colour") && !rfms_option_list_get(list, NULL));
    rfms_option_list_free(list);
    rfms_train_options_free(train);

    rfms_screen_options *screen = rfms_screen_options_new();
    OK(rfms_screen_options_set_reduced_size, screen, 9);
    OK(rfms_screen_options_set_random_seed, screen, 8);
    OK(rfms_screen_options_set_threads, screen, 7);
    OK(rfms_screen_options_list, screen, &list);
    EXPECT(holds(list, "reduced-size", "9") && holds(list, "random-seed", "8") &&
           holds(list, "threads", "7"));
    rfms_option_list_free(list);
    rfms_screen_options_free(screen);

    rfms_gallery_options *gallery = rfms_gallery_options_new();
    OK(rfms_gallery_options_set_target_fmr, gallery, 1e-5);
    OK(rfms_gallery_options_set_target_fpir, gallery, 0.25);
    OK(rfms_gallery_options_list, gallery, &list);
    EXPECT(holds(list, "target-fmr", "0.00001") && holds(list, "target-fpir", "0.25"));
    rfms_option_list_free(list);
    rfms_gallery_options_free(gallery);
}

static void listed_values_can_be_set(void) {
    rfms_synth_options *paper = rfms_synth_options_new_paper(), *copy = rfms_synth_options_new();
    rfms_option_list *given, *copied;
    OK(rfms_synth_options_list, paper, &given);
    for (const rfms_option *option = given->items; option < given->items + given->count; option++) {
        EXPECT(*option->help && *option->syntax);
        OK(rfms_synth_options_set, copy, option->key, option->value);
    }
    OK(rfms_synth_options_list, copy, &copied);
    EXPECT(holds(copied, "n-samples-per-class", "64") && holds(copied, "blending-mode", "logarithmic"));
    rfms_option_list_free(given);
    rfms_option_list_free(copied);
    rfms_synth_options_free(paper);
    rfms_synth_options_free(copy);
}

static void a_refusal_changes_nothing(void) {
    rfms_train_options *options = rfms_train_options_new();
    ENDS(RFMS_ERROR_OPTION, "unknown option 'trees'", rfms_train_options_set, options, "trees", "5");
    ENDS(RFMS_ERROR_OPTION, "n-trees takes N", rfms_train_options_set, options, "n-trees", "many");
    ENDS(RFMS_ERROR_OPTION, "n-trees must be at least 1", rfms_train_options_set_n_trees, options, 0);
    ENDS(RFMS_ERROR_OPTION, "at most 1", rfms_train_options_set_imbalance_threshold, options, 1.5);
    ENDS(RFMS_ERROR_OPTION, "imbalance-threshold", rfms_train_options_set_imbalance_threshold, options, NAN);
    ENDS(RFMS_ERROR_OPTION, "threads", rfms_train_options_set_threads, options, SIZE_MAX);
    ENDS(RFMS_ERROR_ARGUMENT, "key is NULL", rfms_train_options_set, options, NULL, "5");
    ENDS(RFMS_ERROR_ARGUMENT, "value is NULL", rfms_train_options_set, options, "n-trees", NULL);
    ENDS(RFMS_ERROR_ARGUMENT, "value: invalid utf-8", rfms_train_options_set, options, "positive", "\xff!");
    ENDS(RFMS_ERROR_ARGUMENT, "options is NULL", rfms_train_options_set, NULL, "n-trees", "5");

    rfms_option_list *after, *defaults;
    OK(rfms_train_options_list, options, &after);
    OK(rfms_train_options_list, NULL, &defaults);
    for (size_t index = 0; index < defaults->count; index++) {
        EXPECT(holds(after, defaults->items[index].key, defaults->items[index].value));
    }
    rfms_option_list_free(after);
    rfms_option_list_free(defaults);
    rfms_train_options_free(options);
}

int main(void) {
    EXPECT(!strcmp(rfms_version(), RFMS_VERSION) && rfms_version_number() == RFMS_VERSION_NUMBER);
    EXPECT(strstr("avx512 avx2 neon portable", rfms_simd_level()));
    typed_setters_reach_their_keys();
    listed_values_can_be_set();
    a_refusal_changes_nothing();
}
