/* Applies a choice to each function of a module, and packs the result for the program. */
#include "base/hash.h"
#include "base/units.h"
#include "sources/choice/listing.h"
#include "sources/choice/rules.h"

#include <inttypes.h>
#include <sys/stat.h>

struct module_choice {
    struct function_choice *choice; /* or NULL */
    char *path;
    struct stat identity;
    bool is_main, has_hooks;
    bool has_chosen; /* functions, as far as is known */
    struct function_listing listing;
    struct map treatments;   /* by address, each plus 1 */
    struct map declarations; /* the listing's signatures, by a hash of the name */
    struct map signatures;   /* the numbers of those that it uses */
    uint32_t usual_treatment;
};

void module_choice_destroy(struct module_choice *module)
{
    free(module->path);
    function_listing_clear(&module->listing);
    map_free(&module->treatments);
    map_free(&module->declarations);
    map_free(&module->signatures);
    free(module);
}

/* Frees the subject's names. */
static uint32_t judge(struct module_choice *module, struct choice_subject *subject)
{
    const uint32_t treatment = rules_judge(module->choice, subject);

    if (treatment >> TREATMENT_SIGNATURE_SHIFT)
        map_set(&module->signatures, treatment >> TREATMENT_SIGNATURE_SHIFT, true);
    module->has_chosen |= treatment != 0;
    string_vector_free(&subject->names);
    return treatment;
}

static struct choice_subject own_subject(const struct module_choice *module)
{
    return (struct choice_subject){module->path, module->is_main || module->has_hooks,
                                   .is_reached = !module_is_runtime(module->path)};
}

/* A function with no symbol has the name that reports give it. */
static uint32_t judge_nameless(struct module_choice *module, uint64_t address)
{
    struct choice_subject subject = own_subject(module);

    *VECTOR_ADD(&subject.names) = format_string("%s+0x%" PRIx64, basename(module->path),
                                                address - module->listing.header.start);
    return judge(module, &subject);
}

static void judge_listed(struct module_choice *module)
{
    const struct listed_function *function = module->listing.functions.items;

    for (size_t left = module->listing.functions.count; left;) {
        struct choice_subject subject = own_subject(module);
        const uint64_t address = function->address;

        for (; left && function->address == address; left--, function++) {
            if (!address)
                map_set_pointer(&module->declarations,
                                hash_bytes(function->name, strlen(function->name)),
                                (void *)function->signature);
            else if (function->signature)
                subject.signature = function->signature;
            else
                function_names_add(function->name, &subject.names);
        }
        if (address)
            map_set(&module->treatments, address, judge(module, &subject) + UINT64_C(1));
    }
}

/* Nothing lists the functions that have no symbol, but a pattern may name one, or match all. */
static void judge_unlisted(struct module_choice *module)
{
    const size_t length = strlen(basename(module->path));

    VECTOR_FOR_EACH(rule, &module->choice->rules) {
        const char *name = rule->pattern.name;
        uint64_t offset;

        if (strncmp(name, basename(module->path), length) == 0 && name[length] == '+' &&
            parse_count(name + length + 1, &offset)) {
            const uint64_t address = module->listing.header.start + offset;

            map_set(&module->treatments, address, judge_nameless(module, address) + UINT64_C(1));
        }
    }
    module->usual_treatment = judge_nameless(module, module->listing.header.start);
}

static void read_module(struct module_choice *module, int file)
{
    struct function_choice *choice = module->choice;
    struct error *error =
        function_listing_read(file, module->path, choice->limits.has_signatures, &module->listing);

    if (error)
        *VECTOR_ADD(&choice->problems) =
            error_prefix(error, "No function of %s can be chosen by its name", module->path);
    judge_listed(module);
    judge_unlisted(module);
}

static bool is_same_module(const struct module_choice *a, const struct module_choice *b)
{
    return strcmp(a->path, b->path) == 0 && a->is_main == b->is_main &&
           a->has_hooks == b->has_hooks && a->identity.st_dev == b->identity.st_dev &&
           a->identity.st_ino == b->identity.st_ino &&
           memcmp(&a->identity.st_ctim, &b->identity.st_ctim, sizeof(struct timespec)) == 0;
}

struct module_choice *module_choice_new(struct function_choice *choice,
                                        const struct module_description *description)
{
    struct module_choice *module = NEW(struct module_choice);

    *module = (struct module_choice){choice, copy_string(description->path),
                                     .is_main = description->is_main,
                                     .has_hooks = description->has_hooks};
    if (!choice)
        return module;
    fstat(description->file, &module->identity);
    VECTOR_FOR_EACH(known, &choice->modules) {
        if (is_same_module(*known, module)) {
            module_choice_destroy(module);
            return *known;
        }
    }
    *VECTOR_ADD(&choice->modules) = module;
    VECTOR_FOR_EACH(rule, &choice->rules)
        rule->has_met_module |=
            rule->pattern.module && module_is_named(rule->pattern.module, module->path);

    const struct choice_subject subject = own_subject(module);
    if (choice->rules.count && rules_reach(choice, &subject))
        read_module(module, description->file);
    return module;
}

void module_choice_free(struct module_choice *module)
{
    if (!module->choice)
        module_choice_destroy(module);
}

bool module_choice_may_patch(const struct module_choice *module)
{
    const struct call_limits *limits = module->choice ? &module->choice->limits : NULL;

    if (module->has_hooks)
        return limits && (limits->has_signatures || limits->chooses_by_name || limits->needs_root);
    return module->is_main || module->has_chosen;
}

uint32_t module_choice_of_function(struct module_choice *module, uint64_t address, bool calls_hooks)
{
    const uint64_t known = map_get(&module->treatments, address);

    if (!module->choice || !module->choice->rules.count)
        return module->is_main && !module->has_hooks && !calls_hooks ? TREATMENT_PLAIN : 0;

    const uint32_t treatment = known ? known - 1 : judge_nameless(module, address);
    if (calls_hooks)
        return treatment >> TREATMENT_SIGNATURE_SHIFT ? treatment | TREATMENT_HOOKED : 0;
    /* Among functions with hooks, one that was built without them is traced only by request. */
    return !module->has_hooks || module->choice->limits.chooses_by_name ||
                   treatment & TREATMENT_ROOT
               ? treatment
               : 0;
}

uint32_t module_choice_of_import(struct module_choice *module, const char *name,
                                 const char *library)
{
    struct choice_subject subject = {
        library, module->is_main && !module->has_hooks, module->is_main,
        .signature = map_get_pointer(&module->declarations, hash_bytes(name, strlen(name)))};

    if (strstr(name, "__cyg_profile_func_"))
        return 0;
    if (!module->choice || !module->choice->rules.count)
        return subject.is_usual ? TREATMENT_PLAIN : 0;
    function_names_add(name, &subject.names);
    return judge(module, &subject);
}

void module_choice_add_way_out(struct module_choice *module, uint64_t address)
{
    if (module->signatures.count)
        map_set(&module->treatments, address, TREATMENT_WAY_OUT + 1);
}

static int compare_hooked(const void *left, const void *right)
{
    const struct hooked_function *a = left, *b = right;

    return (a->address > b->address) - (a->address < b->address);
}

void module_choice_pack(const struct module_choice *module, struct buffer *out)
{
    AUTO_FREE struct hooked_function *hooked =
        allocate(module->treatments.count + 1, sizeof *hooked);
    struct module_choice_header header = {
        .start = module->listing.header.start,
        .end = module->has_hooks ? module->listing.header.end : 0,
        .usual_treatment = module->usual_treatment,
        .signature_count = module->signatures.count,
    };

    for (size_t index = 0; module->has_hooks && index < module->treatments.capacity; index++) {
        const struct map_entry *entry = &module->treatments.entries[index];

        if (entry->value && entry->value - 1 != module->usual_treatment)
            hooked[header.function_count++] =
                (struct hooked_function){entry->key, entry->value - 1};
    }
    qsort(hooked, header.function_count, sizeof *hooked, compare_hooked);
    if (module->choice)
        header.limits = module->choice->limits;
    buffer_append(out, &header, sizeof header);
    buffer_append(out, hooked, header.function_count * sizeof *hooked);
    for (size_t index = 0; index < module->signatures.capacity; index++) {
        const struct map_entry *entry = &module->signatures.entries[index];

        if (entry->value)
            buffer_append(out, &module->choice->signatures.items[entry->key - 1],
                          sizeof(struct call_signature));
    }
}
