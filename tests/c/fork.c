/* A child that is forked after threaded jobs, or during one, can run them too. */
#include <pthread.h>

#include "child.h"
#include "jobs.h"

static void run_all(void) {
    for (size_t index = 0; index < job_count; index++) OK(jobs[index], NULL);
}

static void *keep_busy(void *flag) {
    for (size_t index = 0; jobs[index % job_count](&(rfms_monitor){.cancel = flag}, NULL) == RFMS_OK;)
        index++;
    return NULL;
}

int main(void) {
    prepare_jobs(10, 3);
    run_all();
    EXPECT(in_child(run_all) == 0);

    rfms_cancel *flag = rfms_cancel_new();
    pthread_t busy;
    EXPECT(!pthread_create(&busy, NULL, keep_busy, flag));
    for (int round = 0; round < 3; round++) EXPECT(in_child(run_all) == 0);
    rfms_cancel_set(flag);
    EXPECT(!pthread_join(busy, NULL));
    rfms_cancel_free(flag);
    free_jobs();
}
