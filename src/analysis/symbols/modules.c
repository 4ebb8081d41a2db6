#include "analysis/symbols/modules.h"

#include "analysis/providers.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "base/starts_with.h"
#include "ctf/folder_names.h"
#include "shared/sample_events.h"

#include <dirent.h>
#include <fnmatch.h>

#define FOREVER INT64_MAX

struct module_mapping {
    int64_t from, until;
    int64_t confirmed; /* when an event last told of it */
    struct module *module;
};

/* A range of addresses. Libraries that are loaded and unloaded take it in turn. */
struct region {
    uint64_t base, size;
    VECTOR(struct module_mapping) mappings; /* in order of time; never empty */
};

struct address_space {
    VECTOR(struct region) regions;
    VECTOR(int64_t) execs;
    int64_t dump_start;
    struct address_space *lender; /* that last explained an address which this one could not */
};

enum module_event_role {
    MODULE_NONE,
    MODULE_DUMP_START,
    MODULE_DUMP_END,
    MODULE_LOAD,
    MODULE_BUILD_ID,
    MODULE_UNLOAD,
    MODULE_FUNCTION,
};

static const struct {
    const char *name;
    enum module_event_role role;
} roles[] = {
    {STATE_DUMP_PROVIDER ":start", MODULE_DUMP_START},
    {STATE_DUMP_PROVIDER ":end", MODULE_DUMP_END},
    {STATE_DUMP_PROVIDER ":bin_info", MODULE_LOAD},
    {STATE_DUMP_PROVIDER ":build_id", MODULE_BUILD_ID},
    {STATE_DUMP_PROVIDER ":function", MODULE_FUNCTION},
    {LIBRARY_PROVIDER ":load", MODULE_LOAD},
    {LIBRARY_PROVIDER ":build_id", MODULE_BUILD_ID},
    {LIBRARY_PROVIDER ":unload", MODULE_UNLOAD},
};

struct module_event {
    enum module_event_role role;
    const struct field *pid, *base, *size, *path, *build_id;
    const struct field *address, *name, *source;
    struct task_origin origin;
};

static struct module *intern_module(struct modules *modules, const char *path, const char *build_id)
{
    uint64_t key = hash_bytes(path, strlen(path)) + 3 * hash_bytes(build_id, strlen(build_id));
    struct module *module = map_get_pointer(&modules->by_identity, key);

    if (!module) {
        module = NEW(struct module);
        module->path = copy_string(path);
        module->build_id = copy_string(build_id);
        module->index = modules->all.count;
        *VECTOR_ADD(&modules->all) = module;
        map_set_pointer(&modules->by_identity, key, module);
    }
    return module;
}

bool module_is_generated(const struct module *module)
{
    return fnmatch(GENERATED_CODE_PREFIX "+([0-9])" GENERATED_CODE_MARK "+([0-9a-f])", module->path,
                   FNM_EXTMATCH) == 0;
}

static struct address_space *space_of(struct modules *modules, uint32_t pid)
{
    struct address_space *space = map_get_pointer(&modules->spaces_by_pid, pid);

    if (!space) {
        *VECTOR_ADD(&modules->spaces) = space = NEW(struct address_space);
        map_set_pointer(&modules->spaces_by_pid, pid, space);
    }
    return space;
}

static struct module_mapping *latest(const struct region *region)
{
    return &region->mappings.items[region->mappings.count - 1];
}

static struct module_mapping *loaded_at(const struct address_space *space, uint64_t base)
{
    VECTOR_FOR_EACH(region, &space->regions)
        if (region->base == base && latest(region)->until == FOREVER)
            return latest(region);
    return NULL;
}

static void load(struct address_space *space, uint64_t base, uint64_t size, struct module *module,
                 int64_t time)
{
    struct region *same = NULL;

    VECTOR_FOR_EACH(region, &space->regions) {
        struct module_mapping *last = latest(region);
        bool overlaps = base - region->base < region->size || region->base - base < size;

        if (region->base == base && region->size == size)
            same = region;
        if (!overlaps || last->until != FOREVER)
            continue;
        if (same == region && strcmp(last->module->path, module->path) == 0) {
            last->confirmed = time;
            return;
        }
        last->until = time;
    }
    if (!same) {
        same = VECTOR_ADD(&space->regions);
        *same = (struct region){.base = base, .size = size};
    }
    *VECTOR_ADD(&same->mappings) = (struct module_mapping){time, FOREVER, time, module};
}

/* A dump is also written again on request. After an exec, most modules are gone or have moved. */
static void end_dump(struct address_space *space)
{
    size_t kept = 0, gone = 0, added = 0;

    VECTOR_FOR_EACH(region, &space->regions) {
        const struct module_mapping *last = latest(region);

        if (last->from >= space->dump_start)
            added++;
        else if (last->confirmed >= space->dump_start)
            kept++;
        else
            gone += last->until >= space->dump_start;
    }
    if (!added || gone <= kept)
        return;
    *VECTOR_ADD(&space->execs) = space->dump_start;
    VECTOR_FOR_EACH(region, &space->regions) {
        struct module_mapping *last = latest(region);

        if (last->confirmed < space->dump_start && last->until > space->dump_start)
            last->until = space->dump_start;
    }
}

static char *build_id_text(const struct field *field, const struct value *value)
{
    AUTO_BUFFER struct buffer text = {0};
    struct value scratch;

    buffer_append_string(&text, "");
    for (uint64_t i = 0; i < value->length && i < 64; i++)
        buffer_printf(&text, "%02x", (uint8_t)element_value(field, value, i, &scratch)->integer);
    return buffer_take(&text);
}

static void add_interpreted(struct modules *modules, const struct module_event *kind,
                            const struct ctf_event *event, uint32_t pid)
{
    const uint64_t address = event_value(event, kind->address)->integer;
    const struct value *name = event_value(event, kind->name);
    const struct value *source = event_value(event, kind->source);

    *VECTOR_ADD(&modules->interpreted) = (struct interpreted_function){
        copy_bytes(name->text, name->length), copy_bytes(source->text, source->length)};
    map_set(&modules->interpreted_by_address, hash_pair(pid, address), modules->interpreted.count);
    /* For a forked child's calls that began in its parent. */
    if (!map_get(&modules->interpreted_by_address, hash_pair(0, address)))
        map_set(&modules->interpreted_by_address, hash_pair(0, address),
                modules->interpreted.count);
}

const struct interpreted_function *modules_find_interpreted(const struct modules *modules,
                                                            uint32_t pid, uint64_t address)
{
    const uint64_t number = map_get(&modules->interpreted_by_address, hash_pair(pid, address))
                                ?: map_get(&modules->interpreted_by_address, hash_pair(0, address));

    return number ? &modules->interpreted.items[number - 1] : NULL;
}

static void apply(struct modules *modules, const struct module_event *kind,
                  const struct ctf_event *event)
{
    const uint32_t pid = kind->pid ? event_value(event, kind->pid)->integer : 0;
    const uint32_t task =
        task_number(&modules->task_ids, task_origin_key(&kind->origin, event), pid);
    struct address_space *space = space_of(modules, task);
    uint64_t base = kind->base ? event_value(event, kind->base)->integer : 0;
    struct module_mapping *mapping = loaded_at(space, base);

    if (kind->role == MODULE_DUMP_START) {
        space->dump_start = event->time;
    } else if (kind->role == MODULE_DUMP_END) {
        end_dump(space);
    } else if (kind->role == MODULE_FUNCTION) {
        add_interpreted(modules, kind, event, task);
    } else if (kind->role == MODULE_LOAD) {
        const struct value *text = event_value(event, kind->path);
        AUTO_FREE char *path = copy_bytes(text->text, text->length);

        modules->has_function_hooks |= strstr(path, "/liblttng-ust-cyg-profile") != NULL;
        load(space, base, event_value(event, kind->size)->integer, intern_module(modules, path, ""),
             event->time);
    } else if (kind->role == MODULE_BUILD_ID && mapping) {
        AUTO_FREE char *id = build_id_text(kind->build_id, event_value(event, kind->build_id));

        mapping->module = intern_module(modules, mapping->module->path, id);
    } else if (mapping) {
        mapping->until = event->time;
    }
}

static struct module_event classify(const struct event_class *class)
{
    struct module_event kind = {
        .pid = field_if(event_class_context(class, "vpid"), FIELD_INTEGER),
        .base = field_if(event_class_field(class, "baddr"), FIELD_INTEGER),
        .size = field_if(event_class_field(class, "memsz"), FIELD_INTEGER),
        .path = field_if(event_class_field(class, "path"), FIELD_TEXT),
        .build_id = field_if(event_class_field(class, "build_id"), FIELD_ARRAY),
        .address = field_if(event_class_field(class, "addr"), FIELD_INTEGER),
        .name = field_if(event_class_field(class, "name"), FIELD_TEXT),
        .source = field_if(event_class_field(class, "source"), FIELD_TEXT),
    };

    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (strcmp(class->name, roles[i].name) == 0)
            kind.role = roles[i].role;
    if ((kind.role == MODULE_LOAD && !(kind.size && kind.path)) ||
        (kind.role == MODULE_FUNCTION && !(kind.address && kind.name && kind.source)) ||
        (kind.role == MODULE_BUILD_ID && !kind.build_id))
        kind.role = MODULE_NONE;
    return kind;
}

/* Only the CPUs on which it had events have a file. */
static bool has_modules_channel(const char *path)
{
    DIR *folder = opendir(path);
    bool found = false;

    if (!folder)
        return false;
    for (const struct dirent *entry; !found && (entry = readdir(folder));)
        found = starts_with(entry->d_name, MODULES_CHANNEL "_");
    closedir(folder);
    return found;
}

struct modules_search {
    bool has_own_channel; /* in any folder */
    /* A folder's files come together, so it is listed only once. */
    char *folder;
    bool folder_has_channel;
};

/* Where the modules have a channel of their own, the others need not be read. Nor the kernel's. */
static bool may_describe_modules(void *context, const char *path)
{
    struct modules_search *search = context;
    const char *name = basename(path);
    AUTO_FREE char *parent = copy_bytes(path, name - path);
    const char *folder = memrchr(path, '/', name > path ? name - 1 - path : 0);

    search->has_own_channel |= starts_with(name, MODULES_CHANNEL "_");
    if (folder && starts_with(folder, "/" CTF_KERNEL_FOLDER "/"))
        return false;
    if (!search->folder || strcmp(search->folder, parent) != 0) {
        free(search->folder);
        search->folder = TAKE(parent);
        search->folder_has_channel = has_modules_channel(search->folder);
    }
    return starts_with(name, MODULES_CHANNEL "_") || !search->folder_has_channel;
}

/* Stacks name their own files, so they need no state dump. */
static struct error *add_files_of_stacks(struct modules *modules)
{
    __attribute__((cleanup(stack_listing_free))) struct stack_listing listing = {0};

    VECTOR_FOR_EACH(folder, &modules->trace_folders)
        TRY(stack_listing_read(&listing, *folder, true));
    VECTOR_FOR_EACH(file, &listing.files) {
        struct module *module = intern_module(modules, file->path, file->build_id);

        modules->has_call_sites = module->was_loaded = true;
        map_set_pointer(&modules->stacks.modules, file->number, module);
    }
    return NULL;
}

static uint64_t number_in(const struct opened_trace *trace, const char *name)
{
    const struct env_entry *entry = trace_env(trace, name);

    return entry && !entry->text ? entry->integer : 0;
}

static void note_call_limits(struct recorded_limits *limits, const struct opened_trace *trace)
{
    limits->least_duration = number_in(trace, CALL_LIMIT_DURATION) ?: limits->least_duration;
    limits->most_depth = number_in(trace, CALL_LIMIT_DEPTH) ?: limits->most_depth;
    limits->needs_root |= number_in(trace, CALL_LIMIT_BELOW) != 0;
    limits->is_by_name |= number_in(trace, CALL_LIMIT_NAMES) != 0;
}

struct error *modules_read(const string_vector *paths, struct modules *modules)
{
    struct reader_options options = reader_quiet_options();
    AUTO(reader_close) struct reader *reader = NULL;
    struct modules_search search = {0};
    bool is_described = false;

    options.context = &search;
    options.wants_file = may_describe_modules;
    struct error *error = reader_open(paths, &options, &reader);
    free(search.folder);
    TRY(error);
    for (size_t i = 0; i < reader_trace_count(reader); i++) {
        *VECTOR_ADD(&modules->trace_folders) = copy_string(reader_trace(reader, i)->path);
        note_call_limits(&modules->call_limits, reader_trace(reader, i));
    }

    task_ids_start(&modules->task_ids, reader);

    AUTO_FREE struct module_event *kinds = allocate(reader_class_count(reader), sizeof *kinds);
    for (size_t i = 0; i < reader_class_count(reader); i++) {
        const struct event_class *class = reader_class(reader, i);

        kinds[i] = classify(class);
        kinds[i].origin = task_origin_of(&modules->task_ids, class);
        is_described |= kinds[i].role == MODULE_LOAD;
        modules->has_functions |= class_matches(class, FUNCTION_PROVIDER);
        modules->has_call_sites |=
            class_matches(class, HEAP_PROVIDER ":*") || class_matches(class, LOCK_PROVIDER ":*");
    }
    TRY(add_files_of_stacks(modules));
    if (!is_described ||
        !(modules->has_functions || modules->has_call_sites || search.has_own_channel))
        return NULL;
    for (const struct ctf_event *event; (event = reader_next(reader));)
        if (kinds[event->class->index].role)
            apply(modules, &kinds[event->class->index], event);

    /* A module that got its build id leaves a nameless twin behind, which nothing refers to. */
    VECTOR_FOR_EACH(space, &modules->spaces)
        VECTOR_FOR_EACH(region, &(*space)->regions)
            VECTOR_FOR_EACH(mapping, &region->mappings)
                mapping->module->was_loaded = true;
    return reader_take_error(reader);
}

void modules_free(struct modules *modules)
{
    VECTOR_FOR_EACH(module, &modules->all) {
        free((*module)->path);
        free((*module)->build_id);
        symbol_table_free(&(*module)->table);
        free(*module);
    }
    VECTOR_FOR_EACH(space, &modules->spaces) {
        VECTOR_FOR_EACH(region, &(*space)->regions)
            VECTOR_FREE(&region->mappings);
        VECTOR_FREE(&(*space)->regions);
        VECTOR_FREE(&(*space)->execs);
        free(*space);
    }
    VECTOR_FOR_EACH(function, &modules->interpreted) {
        free(function->name);
        free(function->source);
    }
    VECTOR_FREE(&modules->interpreted);
    map_free(&modules->interpreted_by_address);
    VECTOR_FREE(&modules->all);
    VECTOR_FREE(&modules->spaces);
    map_free(&modules->by_identity);
    map_free(&modules->spaces_by_pid);
    stack_names_free(&modules->stacks);
    task_ids_free(&modules->task_ids);
    string_vector_free(&modules->trace_folders);
}

/* The first mapping that has not ended, since constructors run before their library's event. */
static const struct module_mapping *mapping_at(const struct region *region, int64_t time)
{
    const size_t low = BISECT(mapping, &region->mappings, mapping->until <= time);

    return low < region->mappings.count ? &region->mappings.items[low] : NULL;
}

static bool locate_in(const struct address_space *space, uint64_t address, int64_t time,
                      struct location *location)
{
    const struct module_mapping *best = NULL;

    VECTOR_FOR_EACH(region, &space->regions) {
        const struct module_mapping *mapping =
            address - region->base < region->size ? mapping_at(region, time) : NULL;

        if (mapping && (!best || mapping->from < best->from)) {
            best = mapping;
            *location = (struct location){mapping->module, address - region->base, mapping->until};
        }
    }
    return best;
}

struct location modules_locate(struct modules *modules, uint32_t pid, uint64_t address,
                               int64_t time)
{
    struct location location = {.offset = address, .valid_until = FOREVER};
    struct address_space *space = map_get_pointer(&modules->spaces_by_pid, pid);

    if (space && (locate_in(space, address, time, &location) ||
                  (space->lender && locate_in(space->lender, address, time, &location))))
        return location;

    /*
     * A forked child may write no dump, and no event names its parent. Addresses are random for
     * each exec, so the latest process that has this one is its kin.
     */
    struct address_space *lender = NULL;
    VECTOR_FOR_EACH(other, &modules->spaces)
        if ((!lender || (*other)->dump_start <= time) &&
            locate_in(*other, address, time, &location))
            lender = *other;
    if (lender)
        space_of(modules, pid)->lender = lender;
    return location;
}

bool modules_replaced_at(const struct modules *modules, uint32_t pid, int64_t time)
{
    const struct address_space *space = map_get_pointer(&modules->spaces_by_pid, pid);

    for (size_t i = 0; space && i < space->execs.count; i++)
        if (space->execs.items[i] == time)
            return true;
    return false;
}
