#include "session/attach/rewrite.h"

#include "base/sorted.h"
#include "session/attach/tracee.h"
#include "shared/ring/clock.h"

enum {
    MOST_SITES = 1 << 24,
    /* The least size of a page. The kernel copies within one without looking for a kill. */
    WHOLE_WRITE = 4096,
};

struct rewrite_job {
    const struct image *image;
    struct rewrite *rewrite;
    bool undoes;
};

static int compare_sites(const void *left, const void *right)
{
    return COMPARE(((const struct patch_site *)left)->address,
                   ((const struct patch_site *)right)->address);
}

static bool read_sites(const struct image *image, uint64_t list, patch_site_vector *sites)
{
    uint64_t count = 0;

    if (list && (!image_read(image, list, &count, sizeof count) || count > MOST_SITES))
        return false;
    if (!count)
        return true;
    *sites = (patch_site_vector){reallocate(NULL, count, sizeof *sites->items), count, count};
    if (!image_read(image, list + offsetof(struct patch_site_list, sites), sites->items,
                    count * sizeof *sites->items))
        return false;
    VECTOR_FOR_EACH(site, sites) {
        if (site->size > PATCH_MOST_BYTES)
            return false;
    }
    qsort(sites->items, count, sizeof *sites->items, compare_sites);
    return true;
}

struct error *rewrite_read(const struct image *image, uint64_t code, uint64_t slots,
                           struct rewrite *rewrite)
{
    if (read_sites(image, code, &rewrite->code) && read_sites(image, slots, &rewrite->slots))
        return NULL;
    rewrite_clear(rewrite);
    return image_explain_loss(image);
}

void rewrite_clear(struct rewrite *rewrite)
{
    VECTOR_FREE(&rewrite->code);
    VECTOR_FREE(&rewrite->slots);
}

/* The site that holds the address, though not as its first byte; or NULL. */
static struct patch_site *site_around(const patch_site_vector *code, uint64_t address)
{
    const size_t before = BISECT(site, code, site->address < address);
    struct patch_site *site = before ? &code->items[before - 1] : NULL;

    return site && address - site->address < site->size ? site : NULL;
}

static bool holds(const struct image *image, const struct patch_site *site, const uint8_t *bytes)
{
    uint8_t found[PATCH_MOST_BYTES];

    return site->size && image_read(image, site->address, found, site->size) &&
           memcmp(found, bytes, site->size) == 0;
}

/* Such a site has nothing to write. One that a killed recorder has written must still be undone. */
static void leave_out(const struct rewrite_job *job, struct patch_site *site)
{
    if (site && site->size && !holds(job->image, site, site->new_bytes)) {
        site->size = 0;
        job->rewrite->left_out++;
    }
}

/*
 * No thread may go on in the middle of a new instruction. One that stands there is moved to the
 * copy of the old ones, which is right whether or not the site is then written. One that will come
 * there from a signal's handler, or to start a system call again, has the site left out.
 */
static void clear_the_way(const struct rewrite_job *job, pid_t thread, struct buffer *stack)
{
    const patch_site_vector *code = &job->rewrite->code;
    const uint64_t lowest = code->items->address, highest = code->items[code->count - 1].address;
    struct thread_registers registers;

    if (!processor_read(thread, &registers))
        return;
    if (registers_await_restart(&registers))
        leave_out(job, site_around(code, registers.pc - 1));

    struct patch_site *site = site_around(code, registers.pc);
    if (site &&
        !(holds(job->image, site, site->old_bytes) && image_vouches_for(job->image, thread) &&
          processor_move(thread, &registers,
                         site->moved + site->moved_offsets[registers.pc - site->address])))
        leave_out(job, site);

    tracee_read_stack(job->image, registers.sp, stack);
    for (size_t index = 0; index < stack->size / sizeof(uint64_t); index++) {
        const uint64_t word = ((const uint64_t *)stack->data)[index];

        if (word - lowest < highest - lowest + PATCH_MOST_BYTES)
            leave_out(job, site_around(code, word));
    }
}

/* The sites are within one page, and `bytes` is room for that. Gives how many held something else.
 */
static size_t write_run(const struct rewrite_job *job, const struct patch_site *sites, size_t count,
                        uint8_t *bytes)
{
    const uint64_t start = sites->address;
    size_t size = 0, changed = 0, strange = 0;

    for (const struct patch_site *site = sites; site < sites + count; site++)
        size = site->size ? site->address + site->size - start : size;
    if (!image_read(job->image, start, bytes, size))
        return count;
    for (const struct patch_site *site = sites; site < sites + count; site++) {
        const uint8_t *from = job->undoes ? site->new_bytes : site->old_bytes;
        const uint8_t *to = job->undoes ? site->old_bytes : site->new_bytes;
        uint8_t *place = bytes + (site->address - start);

        if (memcmp(place, to, site->size) == 0)
            continue;
        if (memcmp(place, from, site->size) != 0) {
            strange++;
            continue;
        }
        memcpy(place, to, site->size);
        changed++;
    }
    return strange + (changed && !image_write(job->image, start, bytes, size) ? changed : 0);
}

static void write_sites(const struct rewrite_job *job)
{
    struct rewrite *rewrite = job->rewrite;
    const patch_site_vector *code = &rewrite->code;
    uint8_t bytes[WHOLE_WRITE + PATCH_MOST_BYTES];

    for (size_t first = 0, end = 0; first < code->count; first = end) {
        while (end < code->count &&
               code->items[end].address / WHOLE_WRITE == code->items[first].address / WHOLE_WRITE)
            end++;

        const size_t failed = write_run(job, &code->items[first], end - first, bytes);
        rewrite->left_out += job->undoes ? 0 : failed;
    }
    /* One by one, since the kernel or another process may be writing to the data between them. */
    VECTOR_FOR_EACH(slot, &rewrite->slots)
        write_run(job, slot, 1, bytes);
}

static struct error *write_while_stopped(void *context)
{
    const struct rewrite_job *job = context;
    const uint64_t start = monotonic_now();
    AUTO_BUFFER struct buffer stack = {0};
    tracee_vector tracees = {0};
    struct error *error = tracees_stop_all(job->image, 0, &tracees);

    VECTOR_FOR_EACH(tracee, &tracees) {
        if (!error && !job->undoes && job->rewrite->code.count && tracee->stop != TRACEE_HAS_ENDED)
            clear_the_way(job, tracee->thread, &stack);
    }
    if (!error)
        write_sites(job);
    tracees_release(&tracees);
    job->rewrite->pause_ns = monotonic_now() - start;
    return error;
}

struct error *rewrite_apply(const struct image *image, struct rewrite *rewrite)
{
    struct rewrite_job job = {image, rewrite, false};

    VECTOR_FOR_EACH(site, &rewrite->code) {
        if (site->address % WHOLE_WRITE + site->size > WHOLE_WRITE)
            leave_out(&job, site);
    }
    return tracees_work_on(image->pid, write_while_stopped, &job);
}

struct error *rewrite_undo(const struct image *image, struct rewrite *rewrite)
{
    return tracees_work_on(image->pid, write_while_stopped,
                           &(struct rewrite_job){image, rewrite, true});
}

bool rewrite_is_in(const struct image *image, const struct rewrite *rewrite)
{
    VECTOR_FOR_EACH(slot, &rewrite->slots) {
        if (holds(image, slot, slot->new_bytes))
            return true;
    }
    VECTOR_FOR_EACH(site, &rewrite->code) {
        if (holds(image, site, site->new_bytes))
            return true;
    }
    return false;
}
