#include "analysis/symbols/symbols.h"

#include "analysis/symbols/generated_code.h"
#include "analysis/symbols/pruning.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/prefix.h"
#include "base/starts_with.h"
#include "ctf/folder_names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    /* Of a CTF trace below its recording's folder, as in archives/CHUNK/ust/uid/0/64-bit. */
    MOST_LEVELS = 6,
    AT_ONCE = 8,
};

struct symbol_extraction {
    const struct module *module;
    int held;          /* the file, if it is no longer at its path, or else -1 */
    bool has_no_calls; /* as far as the recorder knows */
    pid_t pid;
    int output;
};

/* Not the vDSO, whose name is no path, nor a copy of Sillage's own library that `--pid` has made.
 */
static bool has_file(const struct module *module)
{
    return module->was_loaded && module->path[0] == '/' && !strstr(module->path, "/memfd:/lib");
}

static char *kept_path(const char *trace, const struct module *module)
{
    if (*module->build_id)
        return format_string("%s/" CTF_SYMBOLS_FOLDER "/%s", trace, module->build_id);
    return format_string("%s/" CTF_SYMBOLS_FOLDER "/path-%016" PRIx64, trace,
                         hash_bytes(module->path, strlen(module->path)));
}

static struct error *read_text(int file, char **text)
{
    struct stat status;

    if (fstat(file, &status) != 0)
        return error_system(errno, "It cannot be read");
    *text = allocate(status.st_size + 1, 1);
    if (pread(file, *text, status.st_size, 0) < 0) {
        free(TAKE(*text));
        return error_system(errno, "It cannot be read");
    }
    return NULL;
}

static struct error *start_extraction(const struct modules *modules,
                                      struct symbol_extraction *extraction)
{
    const struct module *module = extraction->module;
    const bool is_held = extraction->held >= 0;
    AUTO_FREE char *extractor = NULL;
    posix_spawn_file_actions_t actions;
    struct stat status;

    if ((is_held ? fstat(extraction->held, &status) : stat(module->path, &status)) != 0)
        return error_new("%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_new("It is not a regular file");
    TRY(prefix_path(PRIVATE_DIRECTORY "/sillage-symbols", &extractor));

    char *arguments[] = {extractor,
                         modules->has_call_sites    ? "all"
                         : extraction->has_no_calls ? "names"
                                                    : "entries",
                         is_held ? "/proc/self/fd/0" : module->path, module->build_id, NULL};
    AUTO_CLOSE int output = memfd_create("symbols", MFD_CLOEXEC);
    if (output < 0)
        return error_system(errno, "Cannot make a file in memory");
    posix_spawn_file_actions_init(&actions);
    if (is_held)
        posix_spawn_file_actions_adddup2(&actions, extraction->held, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    /* A recorder's own environment is the traced program's, with its preloads. */
    int number =
        posix_spawn(&extraction->pid, extractor, &actions, NULL, arguments, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    if (number)
        return error_system(number, "Cannot run %s", extractor);
    extraction->output = output;
    output = -1;
    return NULL;
}

static struct error *finish_extraction(const struct symbol_extraction *extraction, char **table)
{
    AUTO_CLOSE int output = extraction->output;
    AUTO_FREE char *text = NULL;
    int status = 0;

    while (waitpid(extraction->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(status))
        return error_new("Reading it ended with: %s", strsignal(WTERMSIG(status)));
    TRY(read_text(output, &text));
    if (status)
        return error_new("%.200s", text);
    *table = TAKE(text);
    return NULL;
}

static char *find_kept(const char *trace, const struct module *module)
{
    AUTO_BUFFER struct buffer folder = {0};

    buffer_append_string(&folder, trace);
    for (int level = 0; level <= MOST_LEVELS; level++) {
        AUTO_FREE char *path = kept_path(folder.data, module);

        if (access(path, F_OK) == 0)
            return TAKE(path);
        buffer_append_string(&folder, "/..");
    }
    return NULL;
}

static struct error *read_kept(const char *path, struct symbol_table *table)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char *text = NULL;

    if (file < 0)
        return error_system(errno, "It cannot be opened");
    TRY(read_text(file, &text));
    return symbol_table_parse(text, table);
}

static struct error *extract(const struct modules *modules, struct module *module)
{
    struct symbol_extraction extraction = {.module = module, .held = -1};
    char *text = NULL;

    TRY(start_extraction(modules, &extraction));
    TRY(finish_extraction(&extraction, &text));
    return symbol_table_parse(text, &module->table);
}

struct error *symbols_look_up(const struct modules *modules, struct module *module)
{
    if (module->was_looked_up || !has_file(module))
        return NULL;
    module->was_looked_up = true;

    VECTOR_FOR_EACH(trace, &modules->trace_folders) {
        AUTO_FREE char *kept = find_kept(*trace, module);
        struct symbol_table table = {0};

        if (!kept)
            continue;
        TRY(error_prefix(read_kept(kept, &table), "No symbols for %s in %s", module->path, kept));
        symbol_table_merge(&module->table, &table);
        if (!module->table.is_partial)
            break;
    }
    /* By now a list of generated code in /tmp may be another process's. */
    if (module->table.texts.count || module_is_generated(module))
        return NULL;
    return error_remedy(
        error_prefix(extract(modules, module), "No symbols for %s", module->path),
        "Put back the file that ran. `sillage record` keeps symbols with its traces.");
}

static struct error *write_kept(const char *trace, const struct module *module, const char *text)
{
    AUTO_FREE char *folder = format_string("%s/" CTF_SYMBOLS_FOLDER, trace);
    AUTO_FREE char *path = kept_path(trace, module);

    mkdir(folder, 0777);

    FILE *file = fopen(path, "we");
    if (!file)
        return error_system(errno, "Cannot create %s", path);

    bool written = fputs(text, file) >= 0;
    if (fclose(file) == 0 && written)
        return NULL;

    struct error *error = error_system(errno, "Cannot write %s", path);
    unlink(path);
    return error;
}

/* Without a state dump, no address but those of stacks can be given a name. */
static bool has_only_stacks(const struct modules *modules)
{
    return !modules->spaces.count;
}

static struct error *keep_extracted(const char *trace, const struct modules *modules,
                                    const struct stack_listing *stacks,
                                    const struct symbol_extraction *extraction)
{
    AUTO_FREE char *text = NULL;

    TRY(finish_extraction(extraction, &text));
    if (has_only_stacks(modules))
        TRY(pruning_apply(modules, stacks, extraction->module, &text));
    return write_kept(trace, extraction->module, text);
}

/* One module's failure is no reason to go without the symbols of the others. */
static void keep_first(struct error **first, struct error *error, const struct module *module)
{
    if (*first)
        error_free(error);
    else
        *first = error_prefix(error, "Cannot keep the symbols of %s", module->path);
}

/* The recorder may see a file below another root, or marked as deleted. */
static bool is_among(const string_vector *paths, const struct module *module)
{
    VECTOR_FOR_EACH(path, paths)
        if (strstr(*path, module->path))
            return true;
    return false;
}

/* A large program has scores of them, and the trace would have no address in any. */
static bool is_idle_system_library(const struct modules *modules,
                                   const struct symbol_extraction *extraction)
{
    const char *path = extraction->module->path;

    return !modules->has_call_sites && extraction->has_no_calls &&
           (starts_with(path, "/usr/lib/") || starts_with(path, "/lib") ||
            strstr(path, "/libsillage.") || strstr(path, "/liblttng-ust-"));
}

struct error *symbols_keep(const char *trace, const struct file_holder *holder,
                           const string_vector *with_calls)
{
    __attribute__((cleanup(modules_free))) struct modules modules = {0};
    __attribute__((cleanup(stack_listing_free))) struct stack_listing stacks = {0};
    struct error *first = NULL;

    TRY(modules_read(&(string_vector){.items = (char **)&trace, .count = 1}, &modules));
    if (!modules.has_functions && !modules.has_call_sites)
        return NULL;
    if (has_only_stacks(&modules))
        TRY(pruning_read_stacks(&modules, &stacks));
    for (size_t next = 0; next < modules.all.count;) {
        struct symbol_extraction running[AT_ONCE];
        size_t count = 0;

        for (; next < modules.all.count && count < AT_ONCE; next++) {
            const struct module *module = running[count].module = modules.all.items[next];
            AUTO_CLOSE int held = running[count].held =
                file_holder_open_file(holder, module->path, module->build_id);

            running[count].has_no_calls = with_calls && !is_among(with_calls, module);
            if (module_is_generated(module)) {
                AUTO_FREE char *table = generated_code_table(module);

                keep_first(&first, table ? write_kept(trace, module, table) : NULL, module);
            } else if (has_file(module) && !is_idle_system_library(&modules, &running[count])) {
                struct error *error = start_extraction(&modules, &running[count]);

                count += !error;
                keep_first(&first, error, module);
            }
        }
        for (size_t i = 0; i < count; i++)
            keep_first(&first, keep_extracted(trace, &modules, &stacks, &running[i]),
                       running[i].module);
    }
    return first;
}
