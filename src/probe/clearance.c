#include "probe/clearance.h"

#include "probe/environment.h"
#include "probe/process.h"
#include "shared/home.h"
#include "shared/loader_calls.h"
#include "shared/recording.h"
#include "shared/ring/clock.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/auxv.h>

enum {
    /* A tracepoint may get here on a small stack, so this is less than PATH_MAX. */
    LONGEST_PATH = 512,
    GATE_OF_A_LOOKER = 1,
    LONGEST_STEP_NS = 100000000,
};

static struct clearance_page *page;
static uint32_t filters_cleared;
/* Set in a program that is under its container's filters. */
static struct verdict_file verdict_file;
static uint64_t next_look;

/* The vDSO answers this whatever the clock source is. */
static uint64_t coarse_now(void)
{
    return clock_read(CLOCK_MONOTONIC_COARSE);
}

bool recorder_wait_goes_on(struct recorder_wait *wait)
{
    const uint64_t now = coarse_now(), passed = now - (wait->checked_at ?: now);

    wait->checked_at = now;
    wait->waited_ns += passed < LONGEST_STEP_NS ? passed : LONGEST_STEP_NS;
    return wait->waited_ns < ARRIVAL_PATIENCE_NS;
}

/* Only root and the user are believed. In a user namespace, root may have no number. */
static int open_trusted(const char *folder, const char *name, int flags)
{
    char path[LONGEST_PATH];
    struct stat status;
    const int file = snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path
                         ? loader_open(path, flags)
                         : -1;

    if (file < 0 || (fstat(file, &status) == 0 && S_ISFIFO(status.st_mode) == !!flags &&
                     (!status.st_uid || status.st_uid == getauxval(AT_EUID) ||
                      (flags && status.st_uid == UNMAPPED_USER))))
        return file;
    loader_close(file);
    return -1;
}

void await_daemon(const char *folder, const char *name, bool may_sleep)
{
    const uint64_t deadline = coarse_now() + ARRIVAL_PATIENCE_NS;
    const int pipe = open_trusted(folder, name, O_NONBLOCK);

    if (pipe < 0)
        return;
    while (loader_read(pipe, &(char){0}, 1) < 0 && errno == EAGAIN && coarse_now() < deadline) {
        if (may_sleep)
            syscall(SYS_ppoll, &(struct pollfd){pipe, POLLIN, 0}, 1, (long[]){0, 100000000}, NULL,
                    0);
    }
    loader_close(pipe);
}

/* home_find() chooses among these with calls that are not the loader's. False past the last. */
static bool possible_run_directory(unsigned index, char folder[LONGEST_PATH])
{
    static const char *const variables[] = PROGRAM_HOME_VARIABLES;
    const char *parent = NULL;

    for (size_t at = 0; at < sizeof variables / sizeof *variables && !(parent && *parent); at++)
        parent = secure_getenv(variables[at]);
    if (index == 0)
        snprintf(folder, LONGEST_PATH, SYSTEM_RUN_DIRECTORY);
    else if (index == 1)
        snprintf(folder, LONGEST_PATH, "%s/.sillage", parent ?: "");
    else
        snprintf(folder, LONGEST_PATH, "/tmp/sillage-%lu", getauxval(AT_EUID));
    return index <= 2;
}

static enum filter_verdict read_verdict_file(void)
{
    char folder[LONGEST_PATH], digit = '0';

    for (unsigned index = 0; digit == '0' && possible_run_directory(index, folder); index++) {
        const int file = open_trusted(folder, verdict_file.name, 0);

        if (file >= 0) {
            loader_read(file, &digit, 1);
            loader_close(file);
        }
    }
    return (digit - '0') & 3;
}

static bool accept_verdict(enum filter_verdict verdict, uint32_t filters)
{
    if (verdict < FILTER_FORBIDS_COUNTERS)
        return false;
    if (verdict == FILTER_FORBIDS_COUNTERS)
        STORE(&counters_forbidden, true, RELAXED);
    STORE(&filters_cleared, filters, RELAXED);
    /* Tracers no longer find the page. Sites that have not fired still have their gate there. */
    if (page) {
        STORE(&page->gate, CLEARANCE_GATE_OPEN, RELAXED);
        mprotect(page, sizeof *page, PROT_READ | PROT_WRITE);
    }
    return true;
}

void clearance_accept(enum filter_verdict verdict, uint32_t filters)
{
    accept_verdict(verdict, filters);
}

/* The program may have added a filter since the tracer read them. */
static bool accept_answer(uint32_t filters)
{
    return LOAD(&page->gate, ACQUIRE) == CLEARANCE_GATE_OPEN &&
           (filters == FILTER_COUNT_UNKNOWN || filters <= page->answer.filters) &&
           accept_verdict(page->answer.verdict, page->answer.filters);
}

/* From glibc 2.32. */
extern char __libc_single_threaded __attribute__((weak));

static bool is_only_thread(void)
{
    return &__libc_single_threaded && __libc_single_threaded;
}

static uint32_t count_filters(void)
{
    /* The kernel has less to look up for this, which counts in every program's start. */
    return seccomp_count_filters(is_only_thread() ? "/proc/self/status"
                                                  : "/proc/thread-self/status");
}

static bool show_page(void)
{
    if (page) {
        page->answer = (struct clearance_answer){0};
        return mprotect(page, sizeof *page, PROT_WRITE) == 0;
    }

    struct clearance_page *fresh = process_map(sizeof *page);
    if (!fresh)
        return false;
    *fresh = (struct clearance_page){CLEARANCE_MAGIC, CONTROL_VERSION, .state = CLEARANCE_AWAITED};
    STORE(&page, fresh, RELEASE);
    return mprotect(page, sizeof *page, PROT_WRITE) == 0;
}

static bool is_answered(void)
{
    return LOAD(&page->answer.is_given, ACQUIRE);
}

/* No call of the loader's can sleep for a bounded time, so this spins. */
static bool ask_tracers(uint32_t filters, bool has_recorder)
{
    char folder[LONGEST_PATH];

    if (!show_page())
        return false;
    STORE(&page->state, CLEARANCE_AWAITED, SEQ_CST);
    for (struct recorder_wait wait = {0};
         has_recorder && !is_answered() && recorder_wait_goes_on(&wait);) {
    }
    for (unsigned index = 0; !accept_answer(filters); index++) {
        if (possible_run_directory(index, folder)) {
            await_daemon(folder, ARRIVALS_NAME, false);
            continue;
        }
        await_daemon("/dev", ARRIVALS_DEVICE_NAME, false);
        STORE(&page->state, CLEARANCE_MISSED, SEQ_CST);
        return accept_answer(filters);
    }
    return true;
}

bool clearance_obtain(void)
{
    const uint32_t filters = count_filters();

    if (filters <= filters_cleared)
        return true;
    if (is_switched_on("SILLAGE_TRUST_FILTER"))
        return accept_verdict(FILTER_FORBIDS_COUNTERS, filters);

    const uint64_t recording = recording_token_inherited(false);
    const struct recording_token token = recording_token_unpack(recording);
    if (recording && filters == token.filters && accept_verdict(token.verdict, filters))
        return true;
    if (verdict_file_of_container(filters, &verdict_file) &&
        accept_verdict(read_verdict_file(), filters))
        return true;
    if (ask_tracers(filters, recording))
        return true;
    /* A daemon in a container may have no right to write here, so the program looks for itself. */
    if (page && *verdict_file.name)
        CAS(&page->gate, &(uint32_t){0}, GATE_OF_A_LOOKER, RELAXED, RELAXED);
    return false;
}

/* Threads may look at the same time: one that left it to another would miss its event. */
static bool look_for_verdict_file(void)
{
    const uint64_t now = coarse_now();

    if (now < LOAD(&next_look, RELAXED))
        return false;

    const enum filter_verdict verdict = read_verdict_file();
    if (verdict >= FILTER_FORBIDS_COUNTERS && count_filters() == verdict_file.filters)
        return accept_verdict(verdict, verdict_file.filters);
    STORE(&next_look, now + CLEARANCE_LOOK_NS, RELAXED);
    return false;
}

bool clearance_has_come(void)
{
    uint32_t gate = page ? LOAD(&page->gate, ACQUIRE) : 0;

    if (gate != CLEARANCE_GATE_OPEN)
        return gate && look_for_verdict_file();

    const uint32_t filters = count_filters();
    if (filters <= LOAD(&filters_cleared, RELAXED) || accept_answer(filters))
        return true;
    CAS(&page->gate, &gate, 0, RELAXED, RELAXED);
    return false;
}

bool clearance_covers_filters(void)
{
    return count_filters() <= LOAD(&filters_cleared, RELAXED);
}

/* A program that has put /proc out of its reach keeps the clearance that it had. */
bool clearance_still_holds(void)
{
    const uint32_t filters = count_filters();

    return filters == FILTER_COUNT_UNKNOWN || filters <= LOAD(&filters_cleared, RELAXED) ||
           (page && accept_answer(filters)) || clearance_obtain();
}

const uint32_t *clearance_gate(void)
{
    return page ? &page->gate : NULL;
}

void clearance_give_up(void)
{
    if (page)
        STORE(&page->state, CLEARANCE_USELESS, RELAXED);
}

void clearance_add_filter(void)
{
    if (LOAD(&filters_cleared, RELAXED) != FILTER_COUNT_UNKNOWN)
        __atomic_add_fetch(&filters_cleared, 1, __ATOMIC_RELAXED);
}
