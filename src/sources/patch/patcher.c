#include "sources/patch/patcher.h"

#include "probe/environment.h"
#include "probe/libc/definitions.h"
#include "probe/object.h"
#include "probe/own_stack.h"
#include "probe/private.h"
#include "shared/loader_calls.h"
#include "shared/static_program.h"
#include "sources/patch/module.h"
#include "sources/patch/runtimes.h"
#include "sources/preload/call_choice.h"
#include "sources/preload/python.h"

#include <errno.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define FUNCTION_HOOK "__cyg_profile_func_enter"

static struct {
    pid_t holder;     /* the process in which a thread is using the rest; nobody waits for it */
    char address[64]; /* of the recorder that started the program, or "" */
    bool has_looked, has_started, wants_every_module;
    int unreported; /* a failure from before libsillage could be told */
    unsigned long long loads;
    const char *runtime;
    struct patch_request request; /* too large for some stacks */
    struct patch_site_list *list;
    size_t list_size;
    size_t count;
    struct patched_module modules[OBJECT_MAX_COUNT]; /* in the order of the loader's search */
} patcher;

#define FOR_EACH_MODULE(module)                           \
    for (struct patched_module *module = patcher.modules; \
         module < patcher.modules + patcher.count; module++)

static const ElfW(Sym) * definition_in(const struct patched_module *module, const char *name)
{
    return find_definition(&(struct link_map){.l_addr = module->bias, .l_ld = module->dynamic},
                           name);
}

static bool imports(const struct patched_module *module, const char *name)
{
    const char *names = dynamic_table(
        &(struct link_map){.l_addr = module->bias, .l_ld = module->dynamic}, DT_STRTAB);

    for (const ElfW(Dyn) *entry = module->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRSZ)
            return memmem(names, entry->d_un.d_val, name, strlen(name) + 1) &&
                   !definition_in(module, name);
    return false;
}

static struct patched_module describe(const struct dl_phdr_info *info)
{
    struct patched_module module = {.bias = info->dlpi_addr,
                                    .segments = info->dlpi_phdr,
                                    .segment_count = info->dlpi_phnum,
                                    .path = info->dlpi_name,
                                    .is_main = !*info->dlpi_name};

    for (size_t index = 0; index < module.segment_count; index++) {
        const ElfW(Phdr) *segment = &module.segments[index];
        const uintptr_t address = module.bias + segment->p_vaddr;

        module.fingerprint = fingerprint_segment(module.fingerprint, segment, (void *)address);
        if (segment->p_type == PT_DYNAMIC)
            module.dynamic = (void *)address;
        if (segment->p_type == PT_LOAD) {
            module.start = module.start ?: address;
            module.end = address + segment->p_memsz;
        }
    }
    return module;
}

/* A library that was unloaded and loaded again has its old code back. */
static bool is_same(const struct patched_module *known, const struct patched_module *found)
{
    const struct patch_site *site = &known->first_site;

    return known->start == found->start && known->fingerprint == found->fingerprint &&
           (!site->size || known->is_main ||
            memcmp((const void *)site->address, site->old_bytes, site->size) != 0);
}

static int note_module(struct dl_phdr_info *info, size_t size, void *unused)
{
    struct patched_module found = describe(info);
    const char *file_name = strrchr(found.path, '/');

    (void)size, (void)unused;
    patcher.loads = info->dlpi_adds;
    if (!found.dynamic || (!found.is_main && (!file_name || starts_with(file_name, "/libsillage") ||
                                              starts_with(file_name, "/liblttng-ust"))))
        return 0;
    FOR_EACH_MODULE(known)
    {
        if (is_same(known, &found)) {
            known->is_listed = true;
            known->path = found.path;
            return 0;
        }
    }
    if (file_name)
        patcher.runtime = patcher.runtime ?: runtime_with_library(file_name + 1);
    found.has_hooks = imports(&found, FUNCTION_HOOK);
    found.announces_itself = imports(&found, "__gmon_start__");
    found.has_clean_ups = imports(&found, "_Unwind_Resume");
    found.can_throw = definition_in(&found, "_Unwind_RaiseException");
    /* libgcc and LLVM's unwinder both have this. */
    found.is_libunwind = found.can_throw && !definition_in(&found, "_Unwind_Find_FDE");
    found.is_listed = found.is_due = true;
    if (patcher.count < OBJECT_MAX_COUNT)
        patcher.modules[patcher.count++] = found;
    return 0;
}

/* The module in which exceptions start, if that is libunwind or passes for it; else NULL. */
static const struct patched_module *foreign_unwinder(void)
{
    FOR_EACH_MODULE(module)
    if (module->is_listed && module->can_throw)
        return module->is_libunwind ? module : NULL;
    return NULL;
}

static bool defines(const void *module, const char *name)
{
    return definition_in(module, name);
}

static void spare_foreign_exceptions(void)
{
    const struct patched_module *unwinder = foreign_unwinder();

    FOR_EACH_MODULE(module)
    if (unwinder && module->has_clean_ups)
        patcher.runtime = patcher.runtime ?: runtime_with_unwinder(defines, unwinder);
}

static void list_modules(void)
{
    size_t kept = 0;

    FOR_EACH_MODULE(module)
    module->is_listed = false;
    dl_iterate_phdr(note_module, NULL);
    FOR_EACH_MODULE(module)
    {
        if (module->is_listed) {
            patcher.modules[kept++] = *module;
            continue;
        }
        patch_orders_unmap(&module->orders);
        if (module->stubs)
            munmap(module->stubs, module->stubs_size);
    }
    patcher.count = kept;
    spare_foreign_exceptions();
}

/* With no interpreter of its own, the process is `ld.so PROGRAM`, whose link is ld.so. */
static const char *file_of(const struct patched_module *module)
{
    if (!module->is_main)
        return module->path;
    return getauxval(AT_BASE) ? "/proc/thread-self/exe" : (const char *)getauxval(AT_EXECFN);
}

static struct patch_request *begin_request(const struct patched_module *module,
                                           enum patch_request_kind kind)
{
    struct patch_request *request = &patcher.request;
    const char *file = file_of(module);
    const ssize_t length =
        module->is_main ? readlink(file, request->path, sizeof request->path - 1) : 0;

    memset(request, 0, offsetof(struct patch_request, path));
    request->kind = kind;
    request->fingerprint = module->fingerprint;
    /* An interpreter is then patched as a library is: only where a pattern says so. */
    request->is_main = module->is_main && !python_is_followed();
    request->has_hooks = module->has_hooks;
    strncpy(request->runtime, patcher.runtime ?: "", sizeof request->runtime - 1);
    if (length > 0)
        request->path[length] = 0;
    else
        *(char *)mempcpy(request->path, file, strnlen(file, sizeof request->path - 1)) = 0;
    return request;
}

static int ask(const struct patch_client *client, struct patched_module *module)
{
    struct patch_request *request = begin_request(module, PATCH_QUESTION);
    const int file = loader_open(file_of(module), 0);

    request->failure = file < 0 ? errno : 0;

    int failure = patch_client_tell(client, request, file);
    if (file >= 0)
        loader_close(file);
    patch_orders_unmap(&module->orders);
    failure = failure ?: patch_client_await(client, &module->orders);
    if (failure)
        return failure;

    const struct patch_answer *answer = module->orders.answer;
    patcher.wants_every_module = answer->wants_every_module;
    call_choice_load(answer + 1, answer->choice_size, module->bias);
    if (!module->orders.plan)
        patch_orders_unmap(&module->orders);
    return 0;
}

static bool is_wanted(const struct patched_module *module)
{
    return module->is_due && (module->is_main || module->has_hooks || patcher.wants_every_module);
}

static bool is_recorded_there(const char *name)
{
    bool is_in_question = false;

    FOR_EACH_MODULE(module)
    is_in_question |= !module->is_main && (module->has_hooks || module->orders.plan);
    FOR_EACH_MODULE(module)
    {
        const ElfW(Sym) *symbol =
            is_in_question && module->is_listed ? definition_in(module, name) : NULL;

        if (symbol)
            return module->has_hooks || module_patches(module, module->bias + symbol->st_value);
    }
    return false;
}

static int make_list(void)
{
    size_t size = sizeof *patcher.list;

    FOR_EACH_MODULE(module)
    if (module->is_due && module->orders.plan)
        size += module->orders.plan->site_count * sizeof *patcher.list->sites;
    if (patcher.list)
        munmap(patcher.list, patcher.list_size);
    patcher.list = mmap(NULL, patcher.list_size = size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (patcher.list != MAP_FAILED)
        return 0;
    patcher.list = NULL;
    return errno;
}

static void carry_out(const struct patch_client *client, struct patched_module *module, bool writes)
{
    struct patch_request *outcome = begin_request(module, PATCH_OUTCOME);

    wrapper_start(foreign_unwinder() != NULL);
    sillage_private_note_return_points((uintptr_t)patch_return_points, RETURN_POINT_COUNT,
                                       RETURN_POINT_SIZE, patch_true_addresses);
    /* Such a library is only noticed with the next one, when threads may be running its code. */
    if (writes && patcher.has_started && !module->announces_itself)
        outcome->failure = EBUSY;
    else
        outcome->failure =
            module_patch(module, is_recorded_there, writes ? NULL : patcher.list, outcome->refused);
    patch_client_tell(client, outcome, -1);
}

/* All are asked about first, since what one imports may be recorded in another. */
static int patch_due_modules(const char *address, bool writes)
{
    struct patch_client client;
    int failure = patch_client_connect(&client, address);

    FOR_EACH_MODULE(module)
    if (!failure && is_wanted(module))
        failure = ask(&client, module);
    if (!failure && !writes)
        failure = make_list();
    FOR_EACH_MODULE(module)
    if (!failure && module->is_due && module->orders.plan)
        carry_out(&client, module, writes);
    patch_client_close(&client);
    return failure;
}

static void end_round(void)
{
    FOR_EACH_MODULE(module)
    {
        module->is_due = false;
        if (module->is_main)
            patch_orders_unmap(&module->orders);
    }
    __atomic_store_n(&patcher.holder, 0, __ATOMIC_RELEASE);
}

/* A holder in another process is a thread that a fork left behind. */
static bool begin_round(bool may_ask_kernel)
{
    const pid_t own = may_ask_kernel ? getpid() : -1;

    return __atomic_exchange_n(&patcher.holder, own, __ATOMIC_ACQUIRE) != own;
}

static int count_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = info->dlpi_adds;
    return 1;
}

static void patch_what_is_new(void *unused)
{
    unsigned long long loads = 0;
    bool has_work = false;

    (void)unused;
    dl_iterate_phdr(count_loads, &loads);
    if (loads == patcher.loads)
        return;

    const bool may_connect = patch_client_may_connect(patcher.address);
    if (!begin_round(may_connect))
        return;
    list_modules();
    FOR_EACH_MODULE(module)
    has_work |= is_wanted(module);
    if (has_work) {
        const int failure = may_connect ? patch_due_modules(patcher.address, true) : EPERM;

        /* Hooks need no answer. */
        if (!patcher.modules->has_hooks)
            patcher.unreported = patcher.unreported ?: failure;
    }
    end_round();
}

static void report_failure(void)
{
    if (patcher.unreported)
        sillage_private_report_unpatched(patcher.unreported);
    patcher.unreported = 0;
}

/* The first call comes before any library's constructor, so the program has no other thread. */
static void patch_at_start(void)
{
    const char *address = secure_getenv(PATCH_SERVER_VARIABLE);
    const int saved = errno;

    /* A library that does not need libc may start before it. */
    if (patcher.has_looked || !environ)
        return;
    patcher.has_looked = true;
    if (address && !is_switched_on("SILLAGE_OFF")) {
        strncpy(patcher.address, address, sizeof patcher.address - 1);
        patch_what_is_new(NULL);
    }
    errno = saved;
}

__attribute__((constructor)) static void start(void)
{
    patch_at_start();
    patcher.has_started = true;
    report_failure();
}

/* AddressSanitizer's own library makes the first call, before it can check anything. */
__attribute__((no_sanitize_address)) void patch_new_modules(void)
{
#ifdef __SANITIZE_ADDRESS__
    if (!patcher.has_started)
        return;
#endif
    if (!patcher.has_looked) {
        patch_at_start();
    } else if (*patcher.address && patcher.has_started) {
        sillage_private_make_system_calls(patch_what_is_new, NULL);
        report_failure();
    } else if (*patcher.address) {
        patch_what_is_new(NULL);
    }
}

struct next_program {
    const char *name;
    bool is_in_path;
};

static void report_if_static(void *argument)
{
    const struct next_program *next = argument;

    if (patch_client_may_connect(patcher.address) &&
        (next->is_in_path ? command_is_static_program : file_is_static_program)(next->name))
        sillage_private_report_static(basename(next->name));
}

void patcher_foresee(const char *program, bool is_in_path)
{
    if (*patcher.address && program)
        sillage_private_make_system_calls(report_if_static,
                                          &(struct next_program){program, is_in_path});
}

struct function_question {
    const char *module, *function;
    uint32_t treatment;
};

static void ask_about_function(void *argument)
{
    struct function_question *question = argument;
    struct patch_request request = {.kind = PATCH_FUNCTION_QUESTION};
    struct patch_orders orders = {0};
    struct patch_client client;

    if (!*patcher.address || !patch_client_may_connect(patcher.address))
        return;
    snprintf(request.path, sizeof request.path, "%s:%s", question->module, question->function);
    if (!patch_client_connect(&client, patcher.address) &&
        !patch_client_tell(&client, &request, -1) && !patch_client_await(&client, &orders))
        question->treatment = orders.answer->treatment;
    patch_orders_unmap(&orders);
    patch_client_close(&client);
}

uint32_t patcher_ask_treatment(const char *module, const char *function)
{
    struct function_question question = {module, function, TREATMENT_PLAIN};

    sillage_private_make_system_calls(ask_about_function, &question);
    return question.treatment;
}

static int copy_path(struct dl_phdr_info *info, size_t size, void *argument)
{
    const struct patched_module *module = argument;

    (void)size;
    if (info->dlpi_phdr != module->segments || describe(info).fingerprint != module->fingerprint)
        return 0;
    strncpy(patcher.request.path, info->dlpi_name, sizeof patcher.request.path - 1);
    return 1;
}

/* Another thread may unload a library at any time, unless this one holds it too. */
static void pin(struct patched_module *module)
{
    struct link_map *entry = NULL;

    if (dl_iterate_phdr(copy_path, module))
        module->pin = dlopen(patcher.request.path, RTLD_LAZY | RTLD_NOLOAD);
    if (module->pin)
        dlinfo(module->pin, RTLD_DI_LINKMAP, &entry);
    module->is_due = module->is_listed = entry && entry->l_ld == module->dynamic;
    if (module->is_due)
        module->path = entry->l_name;
}

const struct patch_site_list *sillage_private_prepare_patches(const char *address)
{
    const int saved = errno;

    if (!begin_round(true))
        return NULL;
    list_modules();
    FOR_EACH_MODULE(module)
    {
        module->is_due = true;
        if (!module->is_main)
            pin(module);
    }

    const int failure = patch_due_modules(address, false);
    FOR_EACH_MODULE(module)
    {
        if (module->pin)
            NEXT(dlclose)(module->pin);
        module->pin = NULL;
    }
    end_round();
    errno = saved;
    return failure ? NULL : patcher.list;
}
