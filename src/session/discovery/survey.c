#include "session/discovery/survey.h"

#include "session/discovery/filters.h"
#include "session/discovery/segment_table.h"
#include "shared/clearance.h"
#include "shared/recording.h"
#include "shared/registry.h"
#include "shared/ring/clock.h"

#define LONGEST_REST_NS UINT64_C(30000000000)
/* A descendant has no way to ask for a thorough round, and must be seen while it waits. */
#define LONGEST_REST_OF_DESCENDANT_NS (ARRIVAL_PATIENCE_NS / 8)

struct known_process {
    uint32_t namespace;
    uint64_t shape, program;
    uint64_t began, examined; /* when that program was first seen, and last */
    bool is_kernel_thread, is_unsettled;
};

enum survey_scope survey_scope_of_daemon(const struct home *home)
{
    return home_is_system(home) && home->ipc_namespace == procfs_ipc_namespace(1)
               ? SURVEY_MACHINE
               : SURVEY_RUN_DIRECTORY;
}

static bool leads_to_own_folder(const struct survey *survey, pid_t pid, const char *folder)
{
    AUTO_FREE char *path = format_string("%s/%s", *folder == '/' ? "root" : "cwd", folder);
    struct stat theirs, own;

    return procfs_stat(pid, path, &theirs) && stat(survey->home.run_directory, &own) == 0 &&
           theirs.st_dev == own.st_dev && theirs.st_ino == own.st_ino;
}

static bool has_own_daemon(const struct survey *survey, uint32_t container)
{
    AUTO_FREE char *folder =
        format_string("%s/" HOME_OF_NAMESPACE, survey->home.run_directory, container);

    return access(folder, F_OK) == 0;
}

/* As home_find() would choose in that process. */
static bool shares_run_directory(const struct survey *survey, const struct sighting *sighting)
{
    const char *own = survey->home.run_directory;
    struct stat process;

    if (home_is_system(&survey->home))
        return leads_to_own_folder(survey, sighting->pid, own);
    if (!procfs_stat(sighting->pid, "", &process) || process.st_uid != geteuid() ||
        (sighting->container &&
         (own[survey->home.shared_length] || has_own_daemon(survey, sighting->container))))
        return false;

    static const char *const variables[] = PROGRAM_HOME_VARIABLES;
    AUTO_FREE char *home = NULL;

    for (size_t at = 0; at < COUNT_OF(variables) && !home; at++)
        home = procfs_variable(sighting->pid, variables[at]);

    AUTO_FREE char *folder =
        home ? format_string("%s/.sillage%s", home, own + survey->home.shared_length)
             : copy_string(own);
    return (home || !strstr(own, "/.sillage")) &&
           leads_to_own_folder(survey, sighting->pid, folder);
}

/* A daemon in a container has told those that are under the container's filters, like itself. */
static bool has_verdict_file(const struct sighting *sighting)
{
    struct verdict_file file;
    struct stat theirs, own;

    if (!sighting->sees_run_directory || !procfs_stat(sighting->pid, "ns/pid", &theirs) ||
        stat("/proc/self/ns/pid", &own) != 0 || theirs.st_ino != own.st_ino ||
        !verdict_file_of_container(procfs_count_filters(sighting->pid), &file))
        return false;
    return file.filters && file.filters == seccomp_count_filters("/proc/thread-self/status");
}

/* False if it is none of the survey's business. */
static bool examine(const struct survey *survey, struct sighting *sighting)
{
    const bool is_of_daemon = survey->scope != SURVEY_DESCENDANTS;

    sighting->is_filtered = procfs_count_filters(sighting->pid) != 0;
    if (!sighting->container && !sighting->is_filtered &&
        procfs_stat(sighting->pid, "root/proc/version", &(struct stat){0}) &&
        (is_of_daemon || recording_of_token(procfs_lock_limit(sighting->pid)) == survey->recording))
        return false;
    sighting->sees_run_directory = is_of_daemon && shares_run_directory(survey, sighting);
    if (survey->scope == SURVEY_RUN_DIRECTORY && !sighting->sees_run_directory)
        return false;
    sighting->probe = procfs_find_probe(sighting->pid);
    if (sighting->probe.clearance_page && has_verdict_file(sighting))
        sighting->probe.clearance_page = 0;
    return true;
}

/* Brings what is known of the process up to date. */
static bool is_due(struct survey *survey, pid_t pid, struct known_process *known, bool is_thorough)
{
    const uint32_t namespace = procfs_ipc_namespace(pid);
    const uint64_t shape = namespace ? procfs_memory_shape(pid) : 0, now = monotonic_now();
    const uint64_t longest_rest =
        survey->scope == SURVEY_DESCENDANTS ? LONGEST_REST_OF_DESCENDANT_NS : LONGEST_REST_NS;

    if (!shape) {
        known->is_kernel_thread = namespace == FIRST_IPC_NAMESPACE && !known->began;
        known->namespace = 0;
        return false;
    }
    if (shape == known->shape && namespace == known->namespace)
        return known->is_unsettled;

    const uint64_t program = procfs_program_inode(pid);
    if (program != known->program || namespace != known->namespace) {
        *known = (struct known_process){namespace, .program = program, .began = now};
        survey->news_at = now;
    }

    const uint64_t rest = (now - known->began) / 4;
    if (!is_thorough && !known->is_unsettled &&
        now < known->examined + (rest < longest_rest ? rest : longest_rest))
        return false;
    known->shape = shape;
    known->examined = now;
    return true;
}

static void forget_processes(struct map *known)
{
    for (size_t at = 0; at < known->capacity; at++)
        free((void *)(uintptr_t)known->entries[at].value);
    map_free(known);
}

void survey_run(struct survey *survey, bool is_thorough,
                bool (*visit)(const struct sighting *, void *), void *data)
{
    const bool is_of_recorder = survey->scope == SURVEY_DESCENDANTS;
    struct map living = {0};
    pid_vector pids = {0};

    map_free(&survey->namespaces);
    if (survey->adopted)
        *VECTOR_ADD(&pids) = procfs_living_thread(survey->adopted);
    else
        (is_of_recorder ? procfs_list_descendants : procfs_list_all)(&pids);
    VECTOR_FOR_EACH(pid, &pids) {
        if (map_get(&living, *pid))
            continue;

        struct known_process *known =
            (void *)(uintptr_t)map_remove(&survey->known, *pid) ?: NEW(struct known_process);
        const bool must_look = !known->is_kernel_thread && is_due(survey, *pid, known, is_thorough);
        struct sighting sighting = {
            .pid = *pid, .probe.registry = -1, .is_repeated = known->is_unsettled};

        map_set_pointer(&living, *pid, known);
        if (known->namespace && known->namespace != survey->home.ipc_namespace)
            map_set(&survey->namespaces, sighting.container = known->namespace, 1);
        sighting.is_other_users =
            is_of_recorder && !known->namespace && procfs_effective_user(*pid) != geteuid();
        if (must_look || sighting.is_other_users)
            known->is_unsettled =
                (sighting.is_other_users || examine(survey, &sighting)) && !visit(&sighting, data);
        /* If it executes the same program again, it will wait in just the same shape. */
        if (sighting.probe.clearance_page)
            known->shape = 0;
    }
    VECTOR_FREE(&pids);
    forget_processes(&survey->known);
    survey->known = living;
}

void survey_forget(struct survey *survey)
{
    forget_processes(&survey->known);
    map_free(&survey->namespaces);
}

struct error *explain_closed_container(pid_t pid, int number)
{
    AUTO_FREE char *who = procfs_describe(pid);
    struct error *error = error_system(
        number, "%s is not traced, because its container's IPC namespace cannot be entered", who);

    return number != EPERM && number != EACCES
               ? error
               : error_remedy(error, "Trace it as root with CAP_SYS_ADMIN, or from inside its "
                                     "container.");
}

struct forecast {
    struct error *first;
    unsigned count;
};

static bool foresee(const struct sighting *sighting, void *data)
{
    struct forecast *forecast = data;
    struct segment_table table;
    AUTO(error_free) struct error *error = NULL;

    if (sighting->probe.clearance_page)
        error = filters_foresee(sighting->pid, sighting->probe.clearance_page);
    if (!error && sighting->container &&
        (sighting->probe.registry >= 0 || sighting->probe.clearance_page)) {
        error = explain_closed_container(sighting->pid, segment_table_open(sighting->pid, &table));
        segment_table_close(&table);
        if (!error->number)
            error_free(TAKE(error));
    }
    if (error && !forecast->count++)
        forecast->first = TAKE(error);
    return true;
}

struct error *survey_foresee(unsigned *unreachable)
{
    struct survey survey = {0};
    struct forecast forecast = {0};

    home_find(&survey.home);
    survey.scope = survey_scope_of_daemon(&survey.home);
    survey_run(&survey, true, foresee, &forecast);
    survey_forget(&survey);
    *unreachable = forecast.count;
    return forecast.first;
}
