/*
 * What the probe keeps for the whole process, and how it reports trouble to the tracers. The
 * functions of this folder may change errno unless they are public; those restore it.
 */
#pragma once

#include "probe/binding.h"
#include "probe/syscall_ban.h"

#include <sys/mman.h>

#if defined(__x86_64__) || defined(__i386__)
#define LARGEST_PAGE_SIZE 4096
#else
#define LARGEST_PAGE_SIZE 65536
#endif

/* The kernel zeroes this page in a child, however the child was made. */
struct fork_page {
    /* Of the latest generation. Sequences use no other, so an older binding may be freed. */
    _Alignas(LARGEST_PAGE_SIZE) uint64_t key;
    uint32_t epoch; /* differs from every ancestor's */
    uint32_t life;  /* the life token that this process leaves on lanes */
};

extern struct fork_page fork_page __attribute__((visibility("hidden")));

struct process {
    struct binding *binding; /* never NULL */
    struct registry *registry;
    uint64_t hinted_rules[TRACER_COUNT]; /* the words that it found at its start */
    bool is_loading;                     /* the library's constructor is running */
    uint64_t rules_read_at;              /* CLOCK_MONOTONIC when it last knew all the rules */
};

extern struct process process __attribute__((visibility("hidden")));
/* Matches no site, thread or epoch. */
extern struct binding no_binding __attribute__((visibility("hidden")));

/* From the linker: the library's first byte, and the start and the end of its zeroed data. */
#pragma GCC visibility push(hidden)
extern char __ehdr_start[], __bss_start[], _end[];
#pragma GCC visibility pop

/* Whether any tracer has published rules in the registry, which the process must have joined. */
bool process_has_rules(void);
uint32_t process_epoch(void);
/* For a generation that is or was the binding's. It does nothing if a later one has come. */
void process_raise_key(uint32_t generation);
/* Of its time namespace. The first call reads /proc, which a program with no rules is spared. */
int64_t process_time_offset(void);

/* Private zeroed memory that takes no lock of malloc's, or NULL. */
static inline void *process_map(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

/* Tells the tracers why this process is missing from a channel, or from all if that is 0. */
void process_report(enum trouble_kind kind, uint64_t channel, int number, const char *detail);
void process_report_to(struct registry *registry, enum trouble_kind kind, uint64_t channel,
                       int number, const char *detail);
