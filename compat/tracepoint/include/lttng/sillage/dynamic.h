/*
 * Private: defines tracepoints with dynamic linkage. Their program is not linked with libsillage,
 * and runs untraced where that is not installed.
 */
#ifndef SILLAGE_LTTNG_DYNAMIC_H
#define SILLAGE_LTTNG_DYNAMIC_H

static const uint32_t sillage_tp_closed_gate_ __attribute__((unused)) = 0;

SILLAGE_TP_INLINE_ void sillage_tp_leave_(struct sillage_tracepoint *const *point)
{
    (*point)->leave();
}

#define SILLAGE_TP_PER_LIBRARY_ __attribute__((weak, visibility("hidden")))

#ifdef __cplusplus
extern "C" {
#endif
SILLAGE_TP_PER_LIBRARY_ const struct sillage_tp_namesakes *sillage_tp_namesakes_;
#ifdef __cplusplus
}
#endif

SILLAGE_TP_INLINE_ struct sillage_tp_event *sillage_tp_next_(const struct sillage_tracepoint *point,
                                                             sillage_tp_probe served, void **cursor)
{
    const struct sillage_tp_namesakes *namesakes = sillage_tp_namesakes_;

    return namesakes && __atomic_load_n(&namesakes->exist, __ATOMIC_RELAXED)
               ? namesakes->next(point, served, cursor)
               : NULL;
}

#if __has_attribute(retain)
#define SILLAGE_TP_KEPT_ used, retain
#else
#define SILLAGE_TP_KEPT_ used
#endif

/* clang-format off */
#define SILLAGE_TP_DEFINE_(provider, name, point, arguments) \
    static lttng_ust_notrace void \
    SILLAGE_TP_NAME_(relay, provider, name) SILLAGE_TP_PROBE_PARAMETERS_(arguments) \
    { \
        const sillage_tp_probe sillage_probe_ = point.enter(sillage_site_); \
        struct sillage_tracepoint *const sillage_entered_ \
            __attribute__((cleanup(sillage_tp_leave_), unused)) = &point; \
        struct sillage_tp_event *sillage_other_; \
        void *sillage_cursor_ = NULL; \
        sillage_caller_ = __builtin_return_address(0); \
        if (sillage_probe_) \
            ((SILLAGE_TP_NAME_(probe, provider, name) *)sillage_probe_)( \
                sillage_site_, sillage_caller_ SILLAGE_TP_ARGUMENTS_(arguments)); \
        while ((sillage_other_ = sillage_tp_next_(&point, sillage_probe_, &sillage_cursor_))) \
            ((SILLAGE_TP_NAME_(probe, provider, name) *)sillage_other_->probe)( \
                &sillage_other_->listing, sillage_caller_ SILLAGE_TP_ARGUMENTS_(arguments)); \
    } \
    struct sillage_tracepoint point = { \
        {&sillage_tp_closed_gate_, 0, 0, 0, NULL}, \
        (sillage_tp_probe)SILLAGE_TP_NAME_(relay, provider, name), NULL, \
        {SILLAGE_TP_EVENT_NAME_(provider, name), SILLAGE_TP_SIGNATURE_(arguments)}, \
        NULL, NULL, NULL}; \
    static struct sillage_tracepoint *SILLAGE_TP_NAME_(listed, provider, name) \
        __attribute__((section("sillage_tracepoints"), SILLAGE_TP_KEPT_)) = &point;
/* clang-format on */

#ifdef __cplusplus
extern "C" {
#endif

extern struct sillage_tracepoint *__start_sillage_tracepoints[] SILLAGE_TP_PER_LIBRARY_;
extern struct sillage_tracepoint *__stop_sillage_tracepoints[] SILLAGE_TP_PER_LIBRARY_;

/* Every file has the two functions below; the first to load and the last to unload do the work. */
struct sillage_tp_library_ {
    unsigned files_loaded;
    struct sillage_tp_link link;
    __typeof__(sillage_tp_remove_tracepoints) *remove;
};
SILLAGE_TP_PER_LIBRARY_ struct sillage_tp_library_ sillage_tp_this_library_;

static __attribute__((constructor)) lttng_ust_notrace void sillage_tp_load_(void)
{
    struct sillage_tp_library_ *self = &sillage_tp_this_library_;
    const int saved_errno = errno;
    __typeof__(sillage_tp_add_tracepoints) *add;
    __typeof__(sillage_share_marks) *share __attribute__((unused));
    void *library;

    if (self->files_loaded++)
        return;
    library = dlopen("libsillage.so.1", RTLD_NOW);
    if (library) {
        add = (__typeof__(add))dlsym(library, "sillage_tp_add_tracepoints");
        self->remove = (__typeof__(self->remove))dlsym(library, "sillage_tp_remove_tracepoints");
        sillage_tp_namesakes_ =
            (const struct sillage_tp_namesakes *)dlsym(library, "sillage_tp_namesakes");
        add(&self->link, __start_sillage_tracepoints,
            __stop_sillage_tracepoints - __start_sillage_tracepoints);
#if SILLAGE_HAS_SHORTCUTS_
        share = (__typeof__(share))dlsym(library, "sillage_share_marks");
        if (share)
            share(sillage_marks_);
#endif
    }
    if (!sillage_tp_namesakes_)
        dlerror(); /* the failure is ours, so the program must not find it */
    errno = saved_errno;
}

static __attribute__((destructor)) lttng_ust_notrace void sillage_tp_unload_(void)
{
    struct sillage_tp_library_ *self = &sillage_tp_this_library_;

    if (--self->files_loaded == 0 && self->remove)
        self->remove(&self->link);
}

#ifdef __cplusplus
}
#endif

#endif
