/* The functions with which LTTng's plug-ins, or programs themselves, replace the clock and CPU. */
#include "probe/binder.h"
#include "shared/ring/clock.h"
#include "shared/ring/plug_ins.h"

#include <errno.h>
#include <fcntl.h>
#include <lttng/ust-clock.h>
#include <lttng/ust-getcpu.h>
#include <unistd.h>

struct clock_callbacks {
    lttng_ust_clock_read64_function read64;
    lttng_ust_clock_freq_function freq;
    lttng_ust_clock_uuid_function uuid;
    lttng_ust_clock_name_function name;
    lttng_ust_clock_description_function description;
};

static struct clock_callbacks given;

static uint64_t usual_read64(void)
{
    return monotonic_now();
}

static uint64_t usual_freq(void)
{
    return 1000000000;
}

static int usual_uuid(char *uuid)
{
    const int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return -errno;

    const ssize_t size = read(file, uuid, LTTNG_UST_UUID_STR_LEN - 1);
    close(file);
    uuid[LTTNG_UST_UUID_STR_LEN - 1] = '\0';
    return size == LTTNG_UST_UUID_STR_LEN - 1 ? 0 : -EINVAL;
}

static const char *usual_name(void)
{
    return "monotonic";
}

static const char *usual_description(void)
{
    return "Monotonic Clock";
}

static bool is_enabled(void)
{
    return LOAD(&plug_ins.read_clock, ACQUIRE);
}

/*
 * Saying the same again is no error. A process that has LTTng's own library too starts the plug-in
 * twice, and plug-ins exit on any error.
 */
#define CALLBACK(part)                                                                     \
    int lttng_ust_trace_clock_set_##part##_cb(lttng_ust_clock_##part##_function callback)  \
    {                                                                                      \
        if (is_enabled())                                                                  \
            return callback == given.part ? 0 : -EBUSY;                                    \
        given.part = callback;                                                             \
        return 0;                                                                          \
    }                                                                                      \
    int lttng_ust_trace_clock_get_##part##_cb(lttng_ust_clock_##part##_function *callback) \
    {                                                                                      \
        *callback = is_enabled() && given.part ? given.part : usual_##part;                \
        return 0;                                                                          \
    }

CALLBACK(read64)
CALLBACK(freq)
CALLBACK(uuid)
CALLBACK(name)
CALLBACK(description)

int lttng_ust_enable_trace_clock_override(void)
{
    if (!given.read64 || !given.freq || !given.name || !given.description)
        return -EINVAL;
    /* A channel that wants this clock is on the general path already. */
    STORE(&plug_ins.read_clock, given.read64, RELEASE);
    return 0;
}

int lttng_ust_getcpu_override(int (*getcpu)(void))
{
    const int saved = errno;

    STORE(&plug_ins.read_cpu, getcpu, SEQ_CST);
    /* The plans that exist may lead to a fast path, which would not ask. */
    if (LOAD(&process.binding, SEQ_CST) != &no_binding && system_calls_begin()) {
        binding_reserve(0);
        system_calls_end();
    }
    errno = saved;
    return 0;
}
