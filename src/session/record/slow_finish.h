/*
 * `record` holds signals back, so that none cuts its trace short. If the disk is stuck when the
 * command has ended, that would leave its user with no way to get the terminal back.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

struct slow_finish {
    const char *folder;
    pthread_t thread;
    sem_t is_over;
    bool has_thread;
};

/* Unless it ends within a few seconds, says so, and lets SIGINT and SIGTERM end the process. */
void slow_finish_begin(struct slow_finish *finish, const char *folder);
void slow_finish_end(struct slow_finish *finish);
