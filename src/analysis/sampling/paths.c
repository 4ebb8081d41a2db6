#include "analysis/sampling/paths.h"

#include "analysis/symbols/stacks.h"
#include "base/hash.h"
#include "base/starts_with.h"
#include "shared/sample_events.h"

#include <sys/param.h>

#define CALLERS_UNKNOWN "(callers unknown)"

static struct activity *state_named(struct analysis *analysis, const char *name)
{
    return activity_named(&analysis->activities, ACTIVITY_SAMPLED, name);
}

/* Generated code has a file for each process, whose functions are one program's all the same. */
static uint64_t file_of(const struct named_frame *frame)
{
    return frame->module && !module_is_generated(frame->module) ? frame->module->index + 1 : 0;
}

static struct activity *function_of(struct analysis *analysis, const struct named_frame *frame)
{
    struct map *functions = &analysis->sampling->functions_by_frame;
    struct activity *function = map_get_pointer(functions, (uintptr_t)frame);

    if (!function) {
        function =
            activity_within(&analysis->activities, ACTIVITY_SAMPLED, frame->name, file_of(frame));
        if (!function->source)
            function->source = copy_string(frame->source);
        map_set_pointer(functions, (uintptr_t)frame, function);
    }
    return function;
}

static bool is_nameless_in_libc(const struct named_frame *frame)
{
    return !frame->has_symbol && frame->module &&
           starts_with(basename(frame->module->path), "libc.");
}

const struct named_stack *sampled_caller(const struct named_stack *stack)
{
    const struct named_stack *caller = stack->caller;

    if (!caller || caller->is_cut || caller->depth < 2 || caller->depth > 3)
        return caller;

    const char *name = caller->frame->name;
    const bool is_nameless = is_nameless_in_libc(caller->frame);
    const bool starts = caller->depth == 2
                            ? strcmp(name, "start_thread") == 0 ||
                                  starts_with(name, "__libc_start_main") || is_nameless
                            : starts_with(caller->caller->frame->name, "__libc_start_main") &&
                                  (starts_with(name, "__libc_start_") || is_nameless);
    return starts ? NULL : caller;
}

static uint32_t node_of(struct analysis *analysis, struct tree *tree, uint32_t program,
                        const struct named_stack *stack)
{
    const uint32_t caller = sampled_caller(stack) ? node_of(analysis, tree, program, stack->caller)
                            : stack->is_cut
                                ? tree_child(tree, program, state_named(analysis, CALLERS_UNKNOWN))
                                : program;
    struct activity *function = function_of(analysis, stack->frame);

    /* Without names, it is not known where one generated function ends and the next begins. */
    if (!file_of(stack->frame) && !stack->frame->has_symbol &&
        tree->nodes.items[caller].activity == function)
        return caller;
    return tree_child(tree, caller, function);
}

/* A new one has only its stack. It moves when the next is added. */
static struct sampled_path *path_of(struct analysis *analysis, const struct stack_time *spent,
                                    uint64_t variant)
{
    struct sample_profile *profile = analysis->sampling;
    const uint64_t key = hash_pair(hash_pair(spent->stack, spent->program->index), variant);

    if (!map_get(&profile->paths_by_key, key)) {
        VECTOR_ADD(&profile->paths)->stack =
            stack_named(&analysis->activities.modules, spent->stack);
        map_set(&profile->paths_by_key, key, profile->paths.count);
    }
    return &profile->paths.items[map_get(&profile->paths_by_key, key) - 1];
}

/* `beyond` goes below the stack's innermost function, unless it is NULL. */
static void place_path(struct analysis *analysis, struct tree *tree, struct activity *program,
                       struct sampled_path *path, struct activity *beyond)
{
    path->node = tree_child(tree, 0, program);
    if (path->stack)
        path->node = node_of(analysis, tree, path->node, path->stack);
    if (beyond)
        path->node = tree_child(tree, path->node, beyond);
    path->innermost = beyond ?: function_of(analysis, path->stack->frame);
}

static void add_time(struct analysis *analysis, struct tree *tree, struct sampled_path *path,
                     const struct stack_time *spent, const struct activity *function)
{
    const struct observer *observer = analysis->observer;

    path->time += spent->duration;
    path->count += spent->count;
    tree->nodes.items[path->node].self += spent->duration;
    tree->nodes.items[path->node].calls += spent->count;
    if (observer && observer->on_sample && spent->thread)
        observer->on_sample(observer->context,
                            &(struct stack_sample){spent->thread, spent->time, spent->duration,
                                                   path->site != 0, function, tree, path->node});
}

static struct activity *state_beyond(struct analysis *analysis, const struct named_stack *stack,
                                     enum cpu_use use)
{
    if (use == USE_OWN_CODE)
        return stack ? NULL : state_named(analysis, "(unknown code)");
    if (!stack)
        return state_named(analysis, use == USE_UNSAMPLED ? "(not sampled)" : "(kernel)");

    AUTO_FREE char *name = format_string("(kernel) %s", stack->frame->name);
    return activity_within(&analysis->activities, ACTIVITY_SAMPLED, name, file_of(stack->frame));
}

void paths_add_cpu_time(struct analysis *analysis, const struct stack_time *spent, enum cpu_use use)
{
    struct sample_profile *profile = analysis->sampling;
    struct sampled_path *path = path_of(analysis, spent, use);

    if (!path->innermost)
        place_path(analysis, &profile->on_cpu, spent->program, path,
                   state_beyond(analysis, path->stack, use));
    profile->cpu_time += spent->duration;
    profile->period_count += spent->count;
    profile->unsampled_time += use == USE_UNSAMPLED ? spent->duration : 0;
    profile->hidden_kernel_time += use == USE_HIDDEN_KERNEL ? spent->duration : 0;
    add_time(analysis, &profile->on_cpu, path, spent, path->innermost);
}

static bool starts_with_any(const char *text, const char *const *starts)
{
    while (*starts && !starts_with(text, *starts))
        starts++;
    return *starts;
}

/* In a static program, only names tell the C library from the rest. */
static bool is_in_runtime(const struct named_frame *frame)
{
    static const char *const files[] = {
        "libc.so",      "libc-",      "libpthread", "ld-",      "libstdc++", "libc++",
        "liblttng-ust", "libsillage", "libasan",    "libgcc_s", NULL};
    static const char *const families[] = {
        "__",       "_IO_",     "pthread_", "std::",     "<std::", "core::", "<core::",
        "syscall.", "runtime.", "runtime/", "internal/", "os.",    NULL};
    static const char calls[] =
        " clock_nanosleep epoll_wait fflush fgets fread fwrite getc getdelim nanosleep open pause "
        "pclose poll posix_spawn pread printf puts pwrite recv select sem_timedwait sem_wait send "
        "sigsuspend sigtimedwait sigwait sigwaitinfo sleep syscall system usleep wait waitpid ";
    AUTO_FREE char *word = format_string(" %s ", frame->name);

    return starts_with_any(frame->name, families) || strstr(calls, word) ||
           (frame->module && starts_with_any(basename(frame->module->path), files));
}

/* Of the frames that the program's own code called, the outermost; or NULL if there are none. */
static const struct named_stack *runtime_entry(const struct named_stack *stack, const char *call)
{
    const struct named_stack *entry = NULL;

    for (const struct named_stack *at = stack; at; entry = at, at = sampled_caller(at)) {
        if (!is_in_runtime(at->frame) && (at != stack || strcmp(at->frame->name, call) != 0))
            return entry;
    }
    return NULL;
}

static void place_wait(struct analysis *analysis, const struct stack_time *spent,
                       struct sampled_path *path, const struct activity *system_call)
{
    struct sample_profile *profile = analysis->sampling;
    struct blocking_site site = {.call = system_call ? system_call->name : NULL};

    place_path(analysis, &profile->off_cpu, spent->program, path,
               path->stack ? NULL : state_named(analysis, "(unseen waits)"));
    site.function = path->innermost;
    if (path->stack && site.call) {
        const struct named_stack *entry =
            strcmp(site.call, NO_SYSTEM_CALL) == 0 ? NULL : runtime_entry(path->stack, site.call);

        path->caller = entry ? entry->caller : path->stack;
        site.function = function_of(analysis, path->caller->frame);
        site.call = entry && entry->frame->has_symbol ? entry->frame->name : site.call;
    }

    const uint64_t key = hash_pair(site.function->index, (uintptr_t)site.call);
    if (!map_get(&profile->sites_by_key, key)) {
        *VECTOR_ADD(&profile->sites) = site;
        map_set(&profile->sites_by_key, key, profile->sites.count);
    }
    path->site = map_get(&profile->sites_by_key, key);
}

void paths_add_wait(struct analysis *analysis, const struct stack_time *spent,
                    const struct activity *call, uint64_t longest)
{
    struct sample_profile *profile = analysis->sampling;
    struct sampled_path *path = path_of(analysis, spent, UINT64_MAX - (call ? call->index + 1 : 0));

    if (!path->innermost)
        place_wait(analysis, spent, path, call);

    struct blocking_site *site = &profile->sites.items[path->site - 1];
    site->total += spent->duration;
    site->count += spent->count;
    if (longest > site->longest) {
        site->longest = longest;
        site->stack = path->caller;
    }
    add_time(analysis, &profile->off_cpu, path, spent, site->function);
}

/* `open` marks the functions that have this path's time already, as a recursion counts once. */
static void add_total(struct activity *function, const struct sampled_path *path)
{
    if (function->open == (uintptr_t)path)
        return;
    function->open = (uintptr_t)path;
    function->total += path->time;
    function->count++;
}

/* Adds to a sum under a key, and gives the sum. */
static uint64_t add_to(struct map *sums, uint64_t key, uint64_t amount)
{
    const uint64_t sum = map_get(sums, key) + amount;

    map_set(sums, key, sum);
    return sum;
}

struct path_sums {
    struct map by_line, best_lines, by_nameless_file;
    uint64_t most_nameless;
};

/* A function's source is the line on which it spent the most time of its own. */
static void weigh_source(const struct sampled_path *path, struct path_sums *sums)
{
    struct activity *function = path->innermost;
    const char *source = path->stack->frame->source;
    const uint64_t key = hash_pair(function->index, hash_bytes(source, strlen(source)));
    const uint64_t sum = add_to(&sums->by_line, key, path->time);

    if (sum <= map_get(&sums->best_lines, function->index))
        return;
    map_set(&sums->best_lines, function->index, sum);
    free(function->source);
    function->source = copy_string(source);
}

static void weigh_doubts(struct sample_profile *profile, const struct sampled_path *path,
                         struct path_sums *sums)
{
    const struct named_frame *frame = path->stack->frame;

    profile->cut_time += path->stack->is_cut ? path->time : 0;
    if (frame->has_symbol || (file_of(frame) && frame->module->path[0] != '/'))
        return;
    if (!file_of(frame)) {
        profile->generated_time += path->time;
        return;
    }
    profile->nameless_time += path->time;

    const uint64_t sum = add_to(&sums->by_nameless_file, file_of(frame), path->time);
    if (sum > sums->most_nameless) {
        sums->most_nameless = sum;
        profile->nameless_file = frame->module->path;
    }
}

/* A tree's count of a node is that of its own samples. Readers expect those below it too. */
static void finish_tree(struct tree *tree)
{
    for (size_t at = tree->nodes.count; at-- > ROOT_COUNT;)
        tree->nodes.items[tree->nodes.items[at].parent].calls += tree->nodes.items[at].calls;
    tree_finish(tree);
}

void paths_finish(struct analysis *analysis)
{
    struct sample_profile *profile = analysis->sampling;
    struct path_sums sums = {0};

    VECTOR_FOR_EACH(path, &profile->paths) {
        if (path->site || !path->time)
            continue;
        path->innermost->self += path->time;
        add_total(path->innermost, path);
        for (const struct named_stack *at = path->stack; at; at = sampled_caller(at))
            add_total(function_of(analysis, at->frame), path);
        if (path->stack && path->stack->frame->source)
            weigh_source(path, &sums);
        if (path->stack)
            weigh_doubts(profile, path, &sums);
    }
    map_free(&sums.by_line);
    map_free(&sums.best_lines);
    map_free(&sums.by_nameless_file);
    finish_tree(&profile->on_cpu);
    finish_tree(&profile->off_cpu);
}
