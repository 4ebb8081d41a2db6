#include "sources/kernel/page_reader.h"

#include "sources/kernel/tracefs.h"

#include <fcntl.h>
#include <kbuffer.h>
#include <sys/mman.h>
#include <sys/param.h>

#define STATE_VERSION 2
/* A page starts with its time and its length. With both zero it is empty. */
#define PAGE_HEADER_SIZE (sizeof(uint64_t) + sizeof(long))

/* One CPU's part of the state file. */
struct kernel_progress {
    uint64_t version;
    uint64_t losses_reported;
    uint64_t records_done; /* of the page */
    /*
     * Before the sink is called, its tally is noted here with what the two counts will be after. If
     * a kill comes before they are, the tally tells whether the call took effect.
     */
    uint64_t tally_before, next_losses_reported, next_records_done;
    char page[];
};

struct page_cursor {
    unsigned cpu;
    int pipe;
    struct kernel_progress *progress;
    struct kbuffer *decoder;
    const char *record; /* the next one, or NULL */
    unsigned long long time_ns;
    bool has_read; /* since its losses were last looked at */
};

struct page_reader {
    int instance;
    struct transcoder *transcoder;
    size_t page_size, pages_read;
    char *state;
    size_t state_size;
    unsigned cpu_count;
    struct page_cursor *cursors;
    struct page_cursor **heap; /* those with a record that is due, the earliest first */
};

static void begin_call(const struct page_reader *reader, const struct page_cursor *cursor,
                       uint64_t *next, uint64_t value)
{
    const struct event_sink *sink = &reader->transcoder->sink;

    cursor->progress->tally_before = sink->tally(sink->data, cursor->cpu);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    *next = value;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static void settle_interrupted_call(const struct page_reader *reader,
                                    const struct page_cursor *cursor)
{
    const struct event_sink *sink = &reader->transcoder->sink;
    struct kernel_progress *progress = cursor->progress;

    if (sink->tally(sink->data, cursor->cpu) != progress->tally_before) {
        progress->losses_reported = MAX(progress->losses_reported, progress->next_losses_reported);
        progress->records_done = MAX(progress->records_done, progress->next_records_done);
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    progress->next_losses_reported = progress->next_records_done = 0;
}

static void load_page(struct page_cursor *cursor)
{
    cursor->record = kbuffer_load_subbuffer(cursor->decoder, cursor->progress->page) == 0
                         ? kbuffer_read_event(cursor->decoder, &cursor->time_ns)
                         : NULL;
}

/* The page is emptied before its count is, so no kill in between makes its records count again. */
static bool read_page(struct page_reader *reader, struct page_cursor *cursor)
{
    memset(cursor->progress->page, 0, PAGE_HEADER_SIZE);
    cursor->progress->next_records_done = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    cursor->progress->records_done = 0;
    if (read(cursor->pipe, cursor->progress->page, reader->page_size) <= 0)
        return false;
    reader->pages_read++;
    cursor->has_read = true;
    load_page(cursor);
    return true;
}

static bool is_due(struct page_reader *reader, struct page_cursor *cursor, uint64_t until_ns)
{
    while (!cursor->record)
        if (!read_page(reader, cursor))
            return false;
    return cursor->time_ns <= until_ns;
}

static void resume_cursor(const struct page_reader *reader, struct page_cursor *cursor)
{
    settle_interrupted_call(reader, cursor);
    cursor->has_read = true;
    load_page(cursor);
    for (uint64_t done = 0; cursor->record && done < cursor->progress->records_done; done++)
        cursor->record = kbuffer_next_event(cursor->decoder, &cursor->time_ns);
}

static struct error *open_cursor(struct page_reader *reader, struct page_cursor *cursor,
                                 bool resume)
{
    AUTO_FREE char *path = format_string("per_cpu/cpu%u/trace_pipe_raw", cursor->cpu);

    /* The numbers of possible CPUs may have gaps. */
    cursor->pipe = openat(reader->instance, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (cursor->pipe < 0 && errno != ENOENT && errno != ENODEV)
        return error_system(errno, "Cannot open the kernel's buffer for CPU %u", cursor->cpu);
    cursor->decoder = kbuffer_alloc(KBUFFER_LSIZE_SAME_AS_HOST, KBUFFER_ENDIAN_SAME_AS_HOST);
    if (!cursor->decoder)
        return error_system(ENOMEM, "Cannot read the kernel's buffers");
    if (!resume || cursor->progress->version != STATE_VERSION) {
        memset(cursor->progress, 0, sizeof *cursor->progress + PAGE_HEADER_SIZE);
        cursor->progress->version = STATE_VERSION;
        return NULL;
    }
    resume_cursor(reader, cursor);
    return NULL;
}

void page_reader_resume(struct page_reader *reader)
{
    for (unsigned cpu = 0; cpu < reader->cpu_count; cpu++)
        resume_cursor(reader, &reader->cursors[cpu]);
}

struct error *page_reader_open(int instance, int state, bool resume, unsigned cpu_count,
                               struct transcoder *transcoder, struct page_reader **opened)
{
    const size_t stride = sizeof(struct kernel_progress) + transcoder->record_limit + COPY_SLACK;
    const size_t size = stride * cpu_count;
    const int number = state < 0 ? 0 : posix_fallocate(state, 0, size);
    char *mapped = number ? MAP_FAILED
                          : mmap(NULL, size, PROT_READ | PROT_WRITE,
                                 MAP_SHARED | (state < 0 ? MAP_ANONYMOUS : 0), state, 0);

    if (mapped == MAP_FAILED)
        return error_system(number ?: errno, "Cannot keep the state of a kernel channel");

    struct page_reader *reader = *opened = NEW(struct page_reader);

    *reader = (struct page_reader){
        .instance = instance,
        .transcoder = transcoder,
        .page_size = transcoder->record_limit,
        .state = mapped,
        .state_size = size,
        .cursors = allocate(cpu_count, sizeof *reader->cursors),
        .heap = allocate(cpu_count, sizeof *reader->heap),
    };
    while (reader->cpu_count < cpu_count) {
        struct page_cursor *cursor = &reader->cursors[reader->cpu_count];

        cursor->cpu = reader->cpu_count++;
        cursor->progress = (struct kernel_progress *)(mapped + stride * cursor->cpu);
        TRY(open_cursor(reader, cursor, resume));
    }
    return NULL;
}

void page_reader_close(struct page_reader *reader)
{
    if (!reader)
        return;
    for (unsigned cpu = 0; cpu < reader->cpu_count; cpu++) {
        close_cleanup(&reader->cursors[cpu].pipe);
        kbuffer_free(reader->cursors[cpu].decoder);
    }
    munmap(reader->state, reader->state_size);
    free(reader->cursors);
    free(reader->heap);
    free(reader);
}

int page_reader_descriptor(const struct page_reader *reader, unsigned cpu)
{
    return reader->cursors[cpu].pipe;
}

static void report_losses(struct page_reader *reader, struct page_cursor *cursor)
{
    static const char *const counters[] = {"\noverrun:", "\ncommit overrun:", "\ndropped events:"};
    AUTO_FREE char *stats = tracefs_read(reader->instance, "per_cpu/cpu%u/stats", cursor->cpu);
    const struct event_sink *sink = &reader->transcoder->sink;
    uint64_t total = 0;

    for (size_t at = 0; stats && at < COUNT_OF(counters); at++) {
        const char *line = strstr(stats, counters[at]);

        total += line ? strtoull(line + strlen(counters[at]), NULL, 10) : 0;
    }
    if (total > cursor->progress->losses_reported) {
        begin_call(reader, cursor, &cursor->progress->next_losses_reported, total);
        sink->lose(sink->data, cursor->cpu, total - cursor->progress->losses_reported);
        cursor->progress->losses_reported = total;
    }
    cursor->has_read = false;
}

static void sift_down(struct page_cursor **heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        struct page_cursor *parent = heap[at];

        child += child + 1 < count && heap[child + 1]->time_ns < heap[child]->time_ns;
        if (parent->time_ns <= heap[child]->time_ns)
            return;
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

size_t page_reader_read_until(struct page_reader *reader, uint64_t until_ns)
{
    const bool in_order = contexts_follow_threads(reader->transcoder->contexts);
    size_t count = 0;

    reader->pages_read = 0;
    for (unsigned cpu = 0; cpu < reader->cpu_count; cpu++)
        if (is_due(reader, &reader->cursors[cpu], until_ns))
            reader->heap[count++] = &reader->cursors[cpu];
    for (size_t at = count / 2; at--;)
        sift_down(reader->heap, count, at);

    while (count) {
        struct page_cursor *cursor = reader->heap[0];

        begin_call(reader, cursor, &cursor->progress->next_records_done,
                   cursor->progress->records_done + 1);
        transcode(reader->transcoder, cursor->cpu, cursor->time_ns, cursor->record,
                  kbuffer_event_size(cursor->decoder));
        cursor->progress->records_done++;
        cursor->record = kbuffer_next_event(cursor->decoder, &cursor->time_ns);
        if (!is_due(reader, cursor, until_ns))
            reader->heap[0] = reader->heap[--count];
        if (in_order)
            sift_down(reader->heap, count, 0);
    }

    if (reader->transcoder->counters)
        cpu_counters_pass(reader->transcoder->counters, until_ns);
    if (reader->transcoder->stacks)
        user_stacks_pass(reader->transcoder->stacks, until_ns);

    /* The kernel drops events only from a buffer that has something to read. */
    for (unsigned cpu = 0; cpu < reader->cpu_count; cpu++)
        if (reader->cursors[cpu].has_read)
            report_losses(reader, &reader->cursors[cpu]);
    return reader->pages_read;
}
