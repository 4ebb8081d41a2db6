/* The names and values in the sampler's events, which docs/sampling.md describes. */
#pragma once

#define SAMPLE_PROVIDER "sillage_sample"

/* The `call` of a wait that is in none. */
#define NO_SYSTEM_CALL "a page fault or a stop"

/* Of the field `state`. */
enum sampled_state {
    SAMPLED_UNKNOWN,
    SAMPLED_RUNNING,
    SAMPLED_PREEMPTED,
    SAMPLED_BLOCKED,
};

/*
 * The path of a stack's file that stands for 4 GiB of a process's generated code: the file in which
 * runtimes list its names, and the upper half of the addresses.
 */
#define GENERATED_CODE_PREFIX "/tmp/perf-"
#define GENERATED_CODE_MARK ".map@"
