/* Every job stops at the start of each of its stages when asked to. Under valgrind, that shows any leak. */
#include "jobs.h"

typedef struct {
    /* The kinds of stage that may still start, and those that have. */
    int stages_left;
    char started[128];
    bool asked;
    /* If not NULL, it asks by this flag instead of by returning 1. */
    rfms_cancel *flag;
} countdown;

static int count_down(void *user, const char *stage, uint64_t done, uint64_t total) {
    countdown *state = user;
    EXPECT(strstr("reading generating screening ordering training validating predicting writing", stage));
    EXPECT(total == 0 || done <= total);
    EXPECT(state->flag || !state->asked);
    if (!strstr(state->started, stage)) {
        state->stages_left--;
        strcat(state->started, stage);
    }
    if (state->stages_left >= 0) return 0;
    state->asked = true;
    rfms_cancel_set(state->flag);
    return !state->flag;
}

static void cancel_at_each_stage(job run) {
    for (int stages = 0;; stages++) {
        countdown state = {.stages_left = stages, .flag = stages % 2 ? rfms_cancel_new() : NULL};
        rfms_monitor monitor = {count_down, &state, state.flag};
        rfms_error *error = NULL;
        rfms_status status = run(&monitor, &error);
        expect_ending(__FILE__, __LINE__, status, error, state.asked ? RFMS_CANCELLED : RFMS_OK, "");
        rfms_cancel_free(state.flag);
        EXPECT(state.asked || stages > 0);
        if (!state.asked) return;
    }
}

int main(void) {
    prepare_jobs(2, 2);
    rfms_cancel *flag = rfms_cancel_new();
    rfms_cancel_set(flag);
    for (size_t index = 0; index < job_count; index++) {
        ENDS(RFMS_CANCELLED, "cancelled", jobs[index], &(rfms_monitor){.cancel = flag});
        cancel_at_each_stage(jobs[index]);
    }
    rfms_cancel_free(flag);
    free_jobs();
}
