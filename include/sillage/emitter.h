/*
 * Events that are declared while the program runs: for interpreters, and for bindings to other
 * languages. These are plain functions; C and C++ code is better served by <sillage.h>.
 */
#ifndef SILLAGE_EMITTER_H
#define SILLAGE_EMITTER_H

#include <sillage/event.h>

#ifdef __cplusplus
extern "C" {
#endif

struct sillage_emitter;

/* What reports make of an event. */
enum sillage_role {
    SILLAGE_ROLE_EVENT = 0,
    SILLAGE_ROLE_SPAN_BEGIN = 1, /* its name ends in _begin */
    SILLAGE_ROLE_SPAN_END = 2,   /* its name ends in _end */
    SILLAGE_ROLE_COUNTER = 3,    /* it has a number called `value` */
    /* As the halves of a span, each with an integer or a string called `id`, which pairs them. */
    SILLAGE_ROLE_ASYNC_BEGIN = 4,
    SILLAGE_ROLE_ASYNC_END = 5,
    SILLAGE_ROLE_FLOW = 6 /* its name ends in _flow, and it has the `id` of such a span */
};

#ifndef SILLAGE_DISABLE

/*
 * Declares the event `name`, "provider:event". `fields` is a list such as
 *
 *     "id: u64, path: string, samples: f64[], state: u8 {idle = 0, busy = 1, failed = 100..199}"
 *
 * or NULL for none. The types are i8 to i64, u8 to u64, x8 to x64 (hexadecimal), f32, f64, bool,
 * string, text and bytes. A number followed by [] is a sequence, as text and bytes are.
 *
 * Keeps neither string. On failure returns NULL and, unless `problem` is NULL, points it at a
 * constant sentence that says why. The other functions take NULL as an event that is always off.
 */
SILLAGE_API struct sillage_emitter *sillage_emitter_create(const char *name, const char *fields,
                                                           enum sillage_level level,
                                                           enum sillage_role role,
                                                           const char **problem);

/* No other thread may be using the emitter. */
SILLAGE_API void sillage_emitter_destroy(struct sillage_emitter *emitter);

/* The next two may be called by many threads at once, and in signal handlers. */

/* Lets a caller skip the work of gathering values that nobody would record. */
SILLAGE_API int sillage_emitter_enabled(struct sillage_emitter *emitter);

/*
 * Records one event if it is on. union sillage_value says which values the fields take. Returns
 * 0, or -1 without recording if `count` is not the number of those values.
 */
SILLAGE_API int sillage_emitter_emit(struct sillage_emitter *emitter,
                                     const union sillage_value *values, size_t count);

#else

static inline struct sillage_emitter *sillage_emitter_create(const char *name, const char *fields,
                                                             enum sillage_level level,
                                                             enum sillage_role role,
                                                             const char **problem)
{
    (void)name, (void)fields, (void)level, (void)role;
    if (problem)
        *problem = "The program was built with SILLAGE_DISABLE.";
    return NULL;
}

static inline void sillage_emitter_destroy(struct sillage_emitter *emitter)
{
    (void)emitter;
}

static inline int sillage_emitter_enabled(struct sillage_emitter *emitter)
{
    (void)emitter;
    return 0;
}

static inline int sillage_emitter_emit(struct sillage_emitter *emitter,
                                       const union sillage_value *values, size_t count)
{
    (void)emitter, (void)values, (void)count;
    return 0;
}

#endif

#ifdef __cplusplus
}
#endif

#endif
