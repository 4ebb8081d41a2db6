/*
 * A clock, and a source of CPU numbers, that a simulator has put in place of the machine's. A
 * writer that has either takes the general path, so the fast ones never look here.
 */
#pragma once

#include <stdint.h>

struct plug_ins {
    uint64_t (*read_clock)(void); /* or NULL */
    int (*read_cpu)(void);        /* or NULL */
};

extern struct plug_ins plug_ins __attribute__((visibility("hidden")));

/* These leave errno alone. */

/* 0 if there is no such clock, which a ring raises to the latest time that it knows. */
uint64_t plug_in_time(void);
/* The plug-in's answer, or else the kernel's. Negative if neither has one. */
int current_cpu(void);
