/*
 * The binary interface between code that was compiled with these headers and libsillage. Like
 * <sillage/event.h>, it is kept for good.
 *
 * LTTng's model has two halves, which may be in different libraries. A tracepoint is what the
 * callers test. Its provider describes the event and has the function that evaluates the fields.
 * With static linkage the linker joins the two; with dynamic linkage libsillage does, by name.
 */
#ifndef SILLAGE_LTTNG_ABI_H
#define SILLAGE_LTTNG_ABI_H

#include <sillage/event.h>
#include <stdarg.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Really takes the site, the caller's address or NULL, then the tracepoint's own arguments. */
typedef void (*sillage_tp_probe)(void);

struct sillage_tp_identity {
    const char *name;
    const char *signature; /* the text of TP_ARGS */
};

/* A provider's half. */
struct sillage_tp_event {
    struct sillage_tp_identity identity;
    sillage_tp_probe probe;
    struct sillage_site listing; /* has the event listed before its first use */
};

/* The callers' half. It holds pointers to functions, since they may not link with libsillage. */
struct sillage_tracepoint {
    struct sillage_site site;
    sillage_tp_probe probe;
    int (*refresh)(struct sillage_site *site);

    /* The rest serves dynamic linkage, where `probe` is a relay that calls `enter` and `leave`. */
    struct sillage_tp_identity identity;
    const struct sillage_tp_event *event; /* NULL without a provider */
    /* Gives the provider's probe, which stays loaded until `leave`, or NULL if the event is off. */
    sillage_tp_probe (*enter)(struct sillage_site *site);
    void (*leave)(void);
};

/* Leads a relay to the providers of its event beyond the first, which emit from their listings. */
struct sillage_tp_namesakes {
    uint32_t exist;
    /* Between `enter` and `leave`, with `*cursor` NULL at first. Gives NULL after the last. */
    struct sillage_tp_event *(*next)(const struct sillage_tracepoint *point,
                                     sillage_tp_probe served, void **cursor);
};
SILLAGE_API extern struct sillage_tp_namesakes sillage_tp_namesakes;

/* Room for libsillage's bookkeeping, so that adding cannot fail. It starts as zeros. */
struct sillage_tp_link {
    void *reserved[8];
};

/* `events` is reordered. Both arrays must last until they are removed. */
SILLAGE_API void sillage_tp_add_provider(struct sillage_tp_link *link,
                                         struct sillage_tp_event **events, size_t count);
SILLAGE_API void sillage_tp_remove_provider(struct sillage_tp_link *link);
SILLAGE_API void sillage_tp_add_tracepoints(struct sillage_tp_link *link,
                                            struct sillage_tracepoint *const *tracepoints,
                                            size_t count);
SILLAGE_API void sillage_tp_remove_tracepoints(struct sillage_tp_link *link);

/* The sites of tracelog(), by level, then that of tracef(). */
#define SILLAGE_TP_TRACEF 15
SILLAGE_API extern struct sillage_site sillage_tp_messages[SILLAGE_TP_TRACEF + 1];

SILLAGE_API void sillage_tp_register_messages(size_t first, size_t count);

/* `file` is NULL for tracef(), which records no place. `caller` is NULL for the direct one. */
SILLAGE_API void sillage_tp_printf(struct sillage_site *site, const char *file, int line,
                                   const char *function, const char *format, ...)
    __attribute__((format(printf, 5, 6)));
SILLAGE_API void sillage_tp_vprintf(struct sillage_site *site, const void *caller, const char *file,
                                    int line, const char *function, const char *format,
                                    va_list arguments) __attribute__((format(printf, 6, 0)));

#ifdef __cplusplus
}
#endif

#endif
