/*
 * The binary interface between instrumented code and libsillage. The macros of <sillage.h> and
 * <lttng/tracepoint.h> expand to what is declared here. Everything in this file is kept for good:
 * structures grow only at their end, and carry their size.
 */
#ifndef SILLAGE_EVENT_H
#define SILLAGE_EVENT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SILLAGE_API __attribute__((visibility("default")))

/* An event past these limits is not recorded, and `record` or `status` says so. */
#define SILLAGE_MAX_NAME 255
#define SILLAGE_MAX_FIELDS 128

/* The numbers are LTTng's, so that its rules and viewers apply. Lower is more severe. */
enum sillage_level {
    SILLAGE_EMERGENCY = 0,
    SILLAGE_ALERT = 1,
    SILLAGE_CRITICAL = 2,
    SILLAGE_ERROR = 3,
    SILLAGE_WARNING = 4,
    SILLAGE_NOTICE = 5,
    SILLAGE_INFO = 6,
    SILLAGE_TRACE = 13, /* of an event that names no level */
    SILLAGE_DEBUG = 14
};

/* Of a field, or of each element of an array or sequence. */
enum sillage_type {
    SILLAGE_TYPE_UNSIGNED = 1, /* 1, 2, 4 or 8 bytes */
    SILLAGE_TYPE_SIGNED = 2,   /* 1, 2, 4 or 8 bytes */
    SILLAGE_TYPE_FLOAT = 3,    /* 4 or 8 bytes */
    SILLAGE_TYPE_BOOL = 4,     /* 1 byte */
    SILLAGE_TYPE_STRING = 5    /* ends with a NUL; size 0; never an element */
};

enum sillage_shape {
    SILLAGE_SHAPE_SINGLE = 0,
    SILLAGE_SHAPE_ARRAY = 1,   /* `count` elements */
    SILLAGE_SHAPE_SEQUENCE = 2 /* the number of elements comes with each event */
};

enum sillage_field_flag {
    SILLAGE_FIELD_HEX = 1,        /* shown in hexadecimal */
    SILLAGE_FIELD_BIG_ENDIAN = 2, /* the value is passed, and kept, in network byte order */
    SILLAGE_FIELD_TEXT = 4,       /* an array or sequence of bytes that is shown as a string */
    SILLAGE_FIELD_FILTER_ONLY = 8 /* filters see it, traces do not */
};

/* Names the values from `first` to `last`, which are read as unsigned if the field is. */
struct sillage_enumerator {
    const char *label;
    int64_t first;
    int64_t last;
};

struct sillage_field {
    const char *name;
    uint8_t type;        /* enum sillage_type */
    uint8_t size;        /* in bytes, of the field or of one element */
    uint8_t shape;       /* enum sillage_shape */
    uint8_t length_size; /* in bytes, of a sequence's length in the trace: 1, 2, 4 or 8 */
    uint32_t flags;      /* enum sillage_field_flag */
    uint32_t count;      /* of an array's elements, or of a single integer's enumerators */
    uint32_t reserved;   /* zero */
    const struct sillage_enumerator *enumerators;
};

/* Values of `model_uri` that tell `sillage report` what an event means. */
#define SILLAGE_URI_SPAN_BEGIN "sillage:span-begin"   /* the event is called NAME_begin */
#define SILLAGE_URI_SPAN_END "sillage:span-end"       /* NAME_end */
#define SILLAGE_URI_ASYNC_BEGIN "sillage:async-begin" /* NAME_begin, with a field `id` */
#define SILLAGE_URI_ASYNC_END "sillage:async-end"     /* NAME_end, with the same `id` */
#define SILLAGE_URI_SCOPE_BEGIN "sillage:scope-begin" /* for sillage_scope_begin() alone */
#define SILLAGE_URI_SCOPE_END "sillage:scope-end"     /* for sillage_scope_end() alone */
#define SILLAGE_URI_FLOW "sillage:flow"               /* NAME_flow, with an open span's `id` */
#define SILLAGE_URI_COUNTER "sillage:counter"         /* its field `value` is plotted */
#define SILLAGE_URI_STATE "sillage:state"             /* kept, the latest for each first field */
#define SILLAGE_URI_STATE_GONE "sillage:state-gone"   /* NAME_gone, after which that is not */

struct sillage_description {
    uint32_t size; /* sizeof(struct sillage_description) */
    uint16_t level;
    uint16_t field_count;
    const char *name; /* "provider:event" */
    const struct sillage_field *fields;
    const char *model_uri; /* CTF's model.emf.uri, or NULL */
};

#define SILLAGE_BOUNDED_VALUES 4

struct sillage_range {
    uint64_t low, span; /* it holds a value unless value - low > span, in wrapping arithmetic */
};

/*
 * Starts as zeros, and is the library's own. While `version` is odd and stays the same, no filter
 * accepts an event that has one of its first values outside its range.
 */
struct sillage_bounds {
    uint32_t version;
    struct sillage_range of[SILLAGE_BOUNDED_VALUES] __attribute__((aligned(8)));
};

/* What the macros make. The size in `base` is that of the whole. */
struct sillage_long_description {
    struct sillage_description base;
    struct sillage_bounds *bounds; /* or NULL */
    uint32_t mark_kind;            /* see <sillage/mark.h>; or 0 */
};

/*
 * An event's values are passed in the order of its fields. A field takes one value, except a
 * sequence, which takes two: its number of elements in `u`, then their address. Integers are
 * extended to 64 bits according to their type, and a boolean is 0 or 1. A NULL string is recorded
 * as "(null)", a NULL sequence as empty and a NULL array as zeros.
 */
union sillage_value {
    uint64_t u;
    int64_t i;
    double f64;
    float f32;
    const char *string;
    const void *elements;
};

/* One place that emits an event. Start it as SILLAGE_SITE_INIT; the library owns it after that. */
struct sillage_site {
    const uint32_t *gate; /* points at zero while no rule could match */
    uint32_t token;       /* the gate's value when the event was last found to be on */
    uint32_t registry_id;
    uint64_t plan __attribute__((aligned(8)));
    const struct sillage_description *description;
};

/* The gate of a site that is not registered yet, so its first use registers it. */
static const uint32_t sillage_first_gate_ __attribute__((unused)) = UINT32_MAX;
#define SILLAGE_SITE_INIT(description)               \
    {                                                \
        &sillage_first_gate_, 0, 0, 0, (description) \
    }

/*
 * Makes sites known before their first use, so that they are listed and a mistyped rule can be
 * told from one that never fired. NULL entries and sites that are already registered are skipped.
 * The library keeps no pointer to a site or its description, so either may be unloaded at any
 * time; unregistering only takes the events off the program's list.
 */
SILLAGE_API void sillage_register(struct sillage_site *const *sites, size_t count);
SILLAGE_API void sillage_unregister(struct sillage_site *const *sites, size_t count);
/* Maps shared memory over the table of <sillage/mark.h>, unless that is done or not possible. */
SILLAGE_API void sillage_share_marks(uint32_t *table);

/* The rest is safe in signal handlers and leaves errno alone. */

/* The slow half of sillage_site_enabled(). */
SILLAGE_API int sillage_site_refresh(struct sillage_site *site);

static inline __attribute__((always_inline, no_instrument_function)) int
sillage_site_enabled(struct sillage_site *site)
{
    const uint32_t token =
        __atomic_load_n(__atomic_load_n(&site->gate, __ATOMIC_RELAXED), __ATOMIC_RELAXED);

    if (__builtin_expect(token == 0, 1))
        return 0;
    return __builtin_expect(token == __atomic_load_n(&site->token, __ATOMIC_RELAXED), 1) ||
           sillage_site_refresh(site);
}

/* Spares each event the jump through the procedure linkage table. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 6
#define SILLAGE_DIRECT_ __attribute__((noplt))
#else
#define SILLAGE_DIRECT_
#endif

/* Records one event. Call it after sillage_site_enabled() returned true. */
SILLAGE_API SILLAGE_DIRECT_ void sillage_site_emit(struct sillage_site *site,
                                                   const union sillage_value *values);
/* The same for a wrapper, which passes the address that the `ip` context should show. */
SILLAGE_API SILLAGE_DIRECT_ void sillage_site_emit_from(struct sillage_site *site,
                                                        const union sillage_value *values,
                                                        const void *caller);

/* The library's own, for as long as a span that follows a block is open. It must not move. */
struct sillage_scope {
    uint64_t private_[3];
};

/* Begins such a span. Call it after sillage_site_enabled(). `end` has no fields. */
SILLAGE_API SILLAGE_DIRECT_ void sillage_scope_begin(struct sillage_site *site,
                                                     const union sillage_value *values,
                                                     struct sillage_scope *scope,
                                                     const struct sillage_site *end);
/* Call it once for each of those, whether `end` is on or not, on any thread. */
SILLAGE_API SILLAGE_DIRECT_ void sillage_scope_end(struct sillage_site *end,
                                                   const struct sillage_scope *scope);
/* Ends one whose beginning was off. Call it after sillage_site_enabled(). */
SILLAGE_API void sillage_scope_end_alone(struct sillage_site *end);

#ifdef __cplusplus
}
#endif

#endif
