/* One of each kind of long job, for tests that disturb them all. A job frees what it makes. */
#ifndef JOBS_H
#define JOBS_H

#include "support.h"

typedef rfms_status (*job)(const rfms_monitor *monitor, rfms_error **error);

extern const job jobs[];
extern const size_t job_count;

/* Makes the jobs' inputs: `scale` times a small size, to run on `threads`. */
void prepare_jobs(size_t scale, size_t threads);
void free_jobs(void);

#endif
