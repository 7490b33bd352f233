/* Running part of a test in a process of its own. */
#ifndef CHILD_H
#define CHILD_H

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

/* The child's wait status, which is 0 if `body` returned. */
static inline int in_child(void (*body)(void)) {
    pid_t child = fork();
    EXPECT(child >= 0);
    if (child == 0) {
        body();
        _exit(EXIT_SUCCESS);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child);
    return status;
}

static inline void set_limit(int resource, rlim_t most) {
    EXPECT(!setrlimit(resource, &(struct rlimit){most, most}));
}

#endif
