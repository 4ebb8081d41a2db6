/* Whether a process's seccomp filters allow the system calls that tracing it would make. */
#pragma once

#include <linux/filter.h>
#include <stddef.h>
#include <stdint.h>

/* In rising order, so that the verdict on several filters is the least of theirs. */
enum filter_verdict {
    FILTER_UNREAD,
    FILTER_FORBIDS_TRACING,
    FILTER_FORBIDS_COUNTERS, /* it allows all but the perf contexts */
    FILTER_ALLOWS_TRACING,
};

/* An argument that varies. As a value, it makes the call fail harmlessly. */
#define ANY_ARGUMENT (-1L)

struct needed_call {
    const char *name;
    long number;
    enum {
        CALL_MUST_WORK,
        CALL_MAY_FAIL, /* as long as that is all that happens */
        CALL_OF_COUNTERS,
    } need;
    long arguments[4];
};

extern const struct needed_call needed_calls[];
extern const size_t needed_call_count;

/* The verdict on a filter, as far as its action on one call goes. */
enum filter_verdict seccomp_judge_action(const struct needed_call *call, uint32_t action);
enum filter_verdict seccomp_judge_call(const struct sock_fprog *filter,
                                       const struct needed_call *call);
/* Sets `*obstacle` to the call behind a verdict of FILTER_FORBIDS_TRACING. */
enum filter_verdict seccomp_judge(const struct sock_fprog *filter, uint32_t *obstacle);

/* The filter that a system call installs, or NULL. Some such calls are meant to fail. */
const struct sock_fprog *seccomp_filter_in_call(long number, const long arguments[6]);

#define FILTER_COUNT_UNKNOWN UINT32_MAX

/* How many filters a `status` file of /proc shows. Makes only the loader's calls. */
uint32_t seccomp_count_filters(const char *status_path);
/* The calling thread's, or -1 where the kernel only tells that it has some. */
long seccomp_count_exactly(void);
