#include "session/record/patch_answers.h"

#include "base/units.h"

#include <sys/param.h>
#include <sys/stat.h>

enum {
    MOST_NAMED_MODULES = 3,
    MOST_OPEN_PLANS = 64,
};

static const char *const refusal_words[REFUSAL_COUNT] = {
    [REFUSAL_TOO_SHORT] = "too short",
    [REFUSAL_JUMPED_INTO] = "with a jump into the first bytes",
    [REFUSAL_IMMOVABLE] = "with a start that can't be moved",
    [REFUSAL_UNDECODABLE] = "with unknown instructions",
    [REFUSAL_KNOWS_CALLER] = "using the return address",
    [REFUSAL_NOT_CALLED] = "with no unwind rules",
    [REFUSAL_SCALABLE_VECTORS] = "using SVE",
    [REFUSAL_CHANGED] = "changed in memory",
    [REFUSAL_SHADOW_STACK] = "starting with a call under a shadow stack",
};

/* False if nothing is to be patched. */
static bool choose_functions(struct answered_module *module, const struct patch_plan *plan,
                             struct module_choice *choice, uint32_t *treatments)
{
    bool has_any = false;

    for (size_t index = 0; index < plan->function_count; index++) {
        const struct planned_function *function = &plan_functions(plan)[index];

        if (function->is_way_out) {
            module_choice_add_way_out(choice, plan->base + function->address);
            continue;
        }

        const char *library = plan_text(plan, function->library);
        const uint32_t treatment =
            function->name ? module_choice_of_import(choice, plan_text(plan, function->name),
                                                     *library ? library : NULL)
                           : module_choice_of_function(choice, plan->base + function->address,
                                                       function->calls_hooks);

        if (!treatment)
            continue;
        ++*(function->name ? &module->imports : &module->chosen);
        if (function->refusal)
            module->refused[function->refusal]++;
        else
            treatments[index] = treatment;
        has_any |= !function->refusal;
    }
    return has_any;
}

/* NULL if the module is to be left alone, and the module then says why. */
static const struct patch_plan *get_plan(struct answered_module *module,
                                         const struct patch_request *request, int file,
                                         bool is_own_user)
{
    if (*request->runtime) {
        module->runtime = request->is_main ? copy_string(request->runtime) : NULL;
        return NULL;
    }
    module->failure = file < 0 ? error_system(request->failure, "The program cannot open it")
                               : plan_cache_get(file, is_own_user, &module->plan);
    if (module->failure)
        return NULL;

    const struct patch_plan *plan = module->plan.plan;
    if (plan->runtime)
        module->runtime = copy_string(plan_text(plan, plan->runtime));
    return plan->runtime ? NULL : plan;
}

static void make_answer(struct answered_module *module, struct function_choice *function_choice,
                        const struct patch_request *request, int file, bool is_own_user)
{
    AUTO(module_choice_free)
    struct module_choice *choice = module_choice_new(
        function_choice,
        &(struct module_description){request->path, file, request->is_main, request->has_hooks});
    const struct patch_plan *plan =
        module_choice_may_patch(choice) ? get_plan(module, request, file, is_own_user) : NULL;
    AUTO_FREE uint32_t *treatments =
        plan ? allocate(plan->function_count + 1, sizeof *treatments) : NULL;
    const bool patches = plan && choose_functions(module, plan, choice, treatments);
    struct patch_answer header = {.wants_every_module = function_choice != NULL};

    buffer_append(&module->answer, &header, sizeof header);
    module_choice_pack(choice, &module->answer);
    header.choice_size = module->answer.size - sizeof header;
    if (patches) {
        module->fingerprint = plan->fingerprint;
        buffer_append(&module->answer, &(uint32_t){0}, -module->answer.size % sizeof *treatments);
        header.treatments_offset = module->answer.size;
        buffer_append(&module->answer, treatments, plan->function_count * sizeof *treatments);
    } else {
        plan_file_close(&module->plan);
    }
    header.size = module->answer.size;
    memcpy(module->answer.data, &header, sizeof header);
}

static uint64_t identity_of(const struct patch_request *request, int file)
{
    struct stat status = {0};

    if (file >= 0)
        fstat(file, &status);

    const uint64_t parts[] = {
        status.st_dev,         status.st_ino,
        status.st_ctim.tv_sec, status.st_ctim.tv_nsec,
        request->is_main,      request->has_hooks,
        *request->runtime,     hash_bytes(request->path, strlen(request->path))};
    return hash_bytes(parts, sizeof parts);
}

static char *real_path_of(int file)
{
    AUTO_FREE char *link = format_string("/proc/self/fd/%d", file);
    char path[PATH_MAX];
    const ssize_t length = readlink(link, path, sizeof path);

    return copy_bytes(path, MAX(length, 0));
}

static void note_open_plan(struct patch_answers *answers, struct answered_module *module)
{
    if (!module->plan.plan)
        return;
    if (answers->with_open_plans.count == MOST_OPEN_PLANS) {
        plan_file_close(&answers->with_open_plans.items[0]->plan);
        VECTOR_REMOVE(&answers->with_open_plans, 0);
    }
    *VECTOR_ADD(&answers->with_open_plans) = module;
}

static struct answered_module *find_or_make(struct patch_answers *answers,
                                            const struct patch_request *request, int file,
                                            bool is_own_user)
{
    const uint64_t identity = identity_of(request, file);

    VECTOR_FOR_EACH(known, &answers->modules) {
        if ((*known)->identity != identity)
            continue;
        if ((*known)->fingerprint && !(*known)->plan.plan) {
            error_free(plan_cache_get(file, is_own_user, &(*known)->plan));
            note_open_plan(answers, *known);
        }
        return *known;
    }

    struct answered_module *module = *VECTOR_ADD(&answers->modules) = NEW(struct answered_module);
    module->identity = identity;
    module->path = copy_string(request->path);
    module->real_path = real_path_of(file);
    module->has_hooks = request->has_hooks;
    make_answer(module, answers->choice, request, file, is_own_user);
    note_open_plan(answers, module);
    return module;
}

struct answered_module *patch_answers_get(struct patch_answers *answers,
                                          const struct patch_request *request, int file,
                                          bool is_own_user)
{
    struct answered_module *module = find_or_make(answers, request, file, is_own_user);

    if (!module->fingerprint || !request->fingerprint ||
        module->fingerprint == request->fingerprint)
        return module;

    /* The file at its path is no longer the one that was loaded. */
    struct patch_request stale = *request;
    stale.failure = ESTALE;
    return find_or_make(answers, &stale, -1, is_own_user);
}

static struct error *explain_failure(int number)
{
    if (number == EBUSY)
        return error_new("It has no start-up code, so it was running before it was noticed");
    if (number == EACCES || number == EPERM)
        return error_remedy(error_new("The program may not change its own code"),
                            "MemoryDenyWriteExecute and SELinux forbid that. Use --sample, or "
                            "build it with -finstrument-functions.");
    return error_system(number, "There is no room beside it");
}

void patch_answers_note_outcome(struct patch_answers *answers, const struct patch_request *outcome)
{
    VECTOR_FOR_EACH(known, &answers->modules) {
        struct answered_module *module = *known;

        if (module->fingerprint != outcome->fingerprint || strcmp(module->path, outcome->path) != 0)
            continue;
        if (outcome->failure && !module->failure)
            module->failure = explain_failure(outcome->failure);
        for (size_t reason = REFUSAL_CHANGED; reason < REFUSAL_COUNT; reason++)
            module->refused[reason] = MAX(module->refused[reason], outcome->refused[reason]);
    }
}

void patch_answers_list_traced(const struct patch_answers *answers, string_vector *paths)
{
    VECTOR_FOR_EACH(module, &answers->modules)
        if ((*module)->has_hooks || (*module)->fingerprint)
            *VECTOR_ADD(paths) = copy_string((*module)->real_path);
}

static void append_names(struct buffer *text, const string_vector *names)
{
    const size_t shown = names->count > MOST_NAMED_MODULES ? MOST_NAMED_MODULES - 1 : names->count;

    for (size_t index = 0; index < shown; index++)
        buffer_printf(text, "%s%s",
                      !index                      ? ""
                      : index + 1 == names->count ? " and "
                                                  : ", ",
                      names->items[index]);
    if (shown < names->count)
        buffer_printf(text, " and %s more files", show_count(names->count - shown).text);
}

static void append_counts(struct buffer *text, const struct answered_module *sum,
                          const string_vector *names)
{
    uint64_t refused = 0;

    for (size_t reason = 0; reason < REFUSAL_COUNT; reason++)
        refused += sum->refused[reason];
    buffer_printf(text, "Patched %s of %s function%s in ",
                  show_count(sum->chosen - MIN(refused, sum->chosen)).text,
                  show_count(sum->chosen).text, sum->chosen == 1 ? "" : "s");
    append_names(text, names);
    if (sum->imports)
        buffer_printf(text, ", and the calls of %s in libraries", show_count(sum->imports).text);
    buffer_append_string(text, ".\n");

    const char *separator = "Left alone: ";
    for (size_t reason = 0; reason < REFUSAL_COUNT; reason++) {
        if (!sum->refused[reason])
            continue;
        buffer_printf(text, "%s%s %s", separator, show_count(sum->refused[reason]).text,
                      refusal_words[reason]);
        separator = ", ";
    }
    buffer_append_string(text, refused ? ".\n" : "");
}

void patch_answers_summarize(const struct patch_answers *answers, struct buffer *text)
{
    struct answered_module sum = {0};
    string_vector names = {0};

    VECTOR_FOR_EACH(known, &answers->modules) {
        const struct answered_module *module = *known;

        if (!module->was_asked_for)
            continue;
        if (module->failure)
            error_warn(error_prefix(error_copy(module->failure), "Cannot patch %s", module->path));
        else if (module->runtime)
            buffer_printf(text, "Left alone: all of %s, since %s can't be patched safely.\n",
                          basename(module->path), module->runtime);
        if (module->failure || !(module->chosen + module->imports))
            continue;
        *VECTOR_ADD(&names) = basename(module->path);
        sum.chosen += module->chosen;
        sum.imports += module->imports;
        for (size_t reason = 0; reason < REFUSAL_COUNT; reason++)
            sum.refused[reason] += module->refused[reason];
    }
    if (names.count)
        append_counts(text, &sum, &names);
    VECTOR_FREE(&names);
}

void patch_answers_free(struct patch_answers *answers)
{
    VECTOR_FOR_EACH(module, &answers->modules) {
        free((*module)->path);
        free((*module)->real_path);
        plan_file_close(&(*module)->plan);
        free((*module)->runtime);
        error_free((*module)->failure);
        buffer_free(&(*module)->answer);
        free(*module);
    }
    VECTOR_FREE(&answers->modules);
    VECTOR_FREE(&answers->with_open_plans);
}
