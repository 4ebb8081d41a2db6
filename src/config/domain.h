/* The tracing domains, which say where a channel's events come from, and how they differ. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum domain {
    DOMAIN_USER,
    DOMAIN_KERNEL,
    DOMAIN_SAMPLES,
    DOMAIN_COUNT,
};

/* Those that a daemon's sessions may have come first. The rest are for `record` alone. */
#define SESSION_DOMAIN_COUNT DOMAIN_SAMPLES

/* Who writes a domain's buffers. sources/source.h has the code for all but the first. */
enum domain_writer {
    WRITER_PROGRAMS, /* the traced programs, into buffers of each user or process */
    WRITER_KERNEL,
    WRITER_SAMPLER,
};

struct domain_row {
    enum domain_writer writer;
    unsigned rule_kinds; /* a bit for each `enum rule_kind` that it takes */
    bool has_log_levels;
    bool tracks_host_ids;               /* pid, uid and gid, besides vpid, vuid and vgid */
    uint64_t block_size, read_timer_us; /* of a default channel */

    /* LTTng has a different name for a domain in each place, and scripts read all of them. */
    const char *folder;       /* of its traces, in a session's output */
    const char *xml_name;     /* in session files and the machine interface */
    const char *trigger_name; /* after `add-trigger --domain` */
    const char *label;        /* in messages */
    const char *title;        /* in `list SESSION` */
    const char *list_name;    /* in `list SESSION --domain` */
    int ctl_type;             /* liblttng-ctl's `enum lttng_domain_type` */
};

extern const struct domain_row domain_table[DOMAIN_COUNT];
/* As options and stored configurations spell them. It ends with NULL. */
extern const char *const domain_names[];

/* Those of sessions, in the order of LTTng's listings, which is the kernel first. */
#define FOR_EACH_DOMAIN(each) for (enum domain each = SESSION_DOMAIN_COUNT; each--;)

/* If not, each channel has one global buffer, which a source in the tracer fills. */
static inline bool domain_is_in_programs(enum domain domain)
{
    return domain_table[domain].writer == WRITER_PROGRAMS;
}
