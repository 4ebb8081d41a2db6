#include "sources/preload/call_values.h"

#include "probe/private.h"
#include "shared/span_role.h"
#include "sources/preload/call_stack.h"
#include "sources/preload/function_hooks.h"
#include "sources/preload/quick_events.h"

#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define BEGAN_FIELD                                                        \
    {                                                                      \
        .name = CALL_FIELD_BEGAN, .type = SILLAGE_TYPE_UNSIGNED, .size = 8 \
    }

enum {
    SMALLEST_PAGE = 4096,
    INTEGER_WORDS = sizeof((struct call_registers *)0)->integers / sizeof(uint64_t),
};

/* It is never freed, as any thread may be using it. */
struct signature_events {
    struct call_signature signature;
    bool is_late;
    struct sillage_site entry, exit;
    struct sillage_description entry_description, exit_description;
    struct sillage_field entry_fields[1 + MOST_CALL_ARGUMENTS + 1], exit_field;
};

static struct signature_events *by_number[MOST_SIGNATURES + 1];

BUILTIN_EVENT(entered_late, CALL_ENTRY_EVENT, LEVEL_FUNCTION, BUILTIN_ADDRESS(addr), BEGAN_FIELD);

static struct sillage_field field_of(struct call_value *value)
{
    static const uint8_t types[] = {
        [CALL_VALUE_SIGNED] = SILLAGE_TYPE_SIGNED,    [CALL_VALUE_UNSIGNED] = SILLAGE_TYPE_UNSIGNED,
        [CALL_VALUE_BOOL] = SILLAGE_TYPE_BOOL,        [CALL_VALUE_FLOAT] = SILLAGE_TYPE_FLOAT,
        [CALL_VALUE_POINTER] = SILLAGE_TYPE_UNSIGNED, [CALL_VALUE_STRING] = SILLAGE_TYPE_STRING,
    };

    return (struct sillage_field){
        value->name, types[value->kind], value->kind == CALL_VALUE_STRING ? 0 : value->size,
        .flags = value->kind == CALL_VALUE_POINTER ? SILLAGE_FIELD_HEX : 0};
}

static void describe(struct signature_events *events)
{
    struct call_signature *signature = &events->signature;
    struct sillage_field *field = events->entry_fields;

    *field++ = entered_late_fields[0];
    for (uint32_t index = 0; index < signature->argument_count; index++)
        *field++ = field_of(&signature->arguments[index]);
    if (events->is_late)
        *field++ = entered_late_fields[1];
    events->entry_description = events->exit_description = entered_late_description;
    events->entry_description.fields = events->entry_fields;
    events->entry_description.field_count = field - events->entry_fields;
    events->exit_field = field_of(&signature->result);
    events->exit_description.name = CALL_EXIT_EVENT;
    events->exit_description.fields = &events->exit_field;
    events->exit_description.field_count = 1;
    events->entry = (struct sillage_site)SILLAGE_SITE_INIT(&events->entry_description);
    events->exit = (struct sillage_site)SILLAGE_SITE_INIT(&events->exit_description);
}

static bool is_declared(const struct call_signature *signature, bool is_late)
{
    const struct signature_events *known =
        __atomic_load_n(&by_number[signature->number], __ATOMIC_ACQUIRE);

    return known && known->is_late == is_late &&
           memcmp(&known->signature, signature, sizeof *signature) == 0;
}

void call_values_declare(const void *signatures, size_t count, bool are_late)
{
    struct signature_events *room = NULL;

    for (size_t index = 0; index < count; index++) {
        struct call_signature signature;

        memcpy(&signature, (const char *)signatures + index * sizeof signature, sizeof signature);
        if (signature.number > MOST_SIGNATURES || is_declared(&signature, are_late))
            continue;
        if (!room && !(room = call_memory_map((count - index) * sizeof *room)))
            return;
        room->signature = signature;
        room->is_late = are_late;
        describe(room);
        __atomic_store_n(&by_number[signature.number], room++, __ATOMIC_RELEASE);
    }
}

static struct signature_events *events_of(uint32_t treatment)
{
    return __atomic_load_n(&by_number[treatment >> TREATMENT_SIGNATURE_SHIFT], __ATOMIC_ACQUIRE);
}

struct memory_read {
    struct iovec to, from[2];
    long copied;
};

static void ask_kernel_to_read(void *argument)
{
    struct memory_read *read = argument;

    read->copied = syscall(SYS_process_vm_readv, syscall(SYS_gettid), &read->to, 1L, read->from,
                           read->from[1].iov_len ? 2L : 1L, 0L);
}

/* From an address that may be bad. Gives how much could be read, of at most a page. */
static size_t read_memory(void *to, uintptr_t address, size_t size)
{
    /* The kernel promises all of a piece or none, so the second starts where a page may. */
    const size_t first = MIN(size, SMALLEST_PAGE - address % SMALLEST_PAGE);
    struct memory_read read = {
        {to, size}, {{(void *)address, first}, {(void *)(address + first), size - first}}, 0};

    sillage_private_make_system_calls(ask_kernel_to_read, &read);
    return MAX(read.copied, 0);
}

static const char *copy_string_at(uintptr_t address, char *copy)
{
    if (!address)
        return NULL;

    size_t size = read_memory(copy, address, MOST_CALL_STRING + 1);
    if (size && memchr(copy, 0, size))
        return copy;
    if (size) {
        strcpy(copy + MIN(size, MOST_CALL_STRING), "...");
        return copy;
    }

    char *end = stpcpy(copy, "(unreadable 0x");
    for (int shift = (63 - __builtin_clzll(address)) & ~3; shift >= 0; shift -= 4)
        *end++ = "0123456789abcdef"[(uint64_t)address >> shift & 15];
    strcpy(end, ")");
    return copy;
}

static uint64_t word_of(const struct call_value *value, const struct call_registers *registers)
{
    if (value->place == CALL_VALUE_IN_INTEGER_REGISTER)
        return registers->integers[value->index];
    if (value->place == CALL_VALUE_IN_FLOAT_REGISTER)
        return registers->floats[value->index];

    /* With a wrong signature, the word may be past the end of the stack. */
    const uintptr_t address = (uintptr_t)&registers->stack[value->index];
    uint64_t word = 0;
    if (address / SMALLEST_PAGE == ((uintptr_t)registers->stack - 1) / SMALLEST_PAGE)
        return registers->stack[value->index];
    read_memory(&word, address, sizeof word);
    return word;
}

static union sillage_value value_of(const struct call_value *value,
                                    const struct call_registers *registers, char *string)
{
    /* The rest of a register may hold anything, and filters compare all of it. */
    const int unused = 64 - 8 * value->size;
    const uint64_t word = word_of(value, registers) << unused;

    if (value->kind == CALL_VALUE_STRING)
        return (union sillage_value){.string = copy_string_at(word, string)};
    if (value->kind == CALL_VALUE_SIGNED)
        return (union sillage_value){.i = (int64_t)word >> unused};
    return (union sillage_value){value->kind == CALL_VALUE_BOOL ? word != 0 : word >> unused};
}

void call_values_take(struct entry_values *taken, uint32_t treatment,
                      const struct call_registers *registers)
{
    struct signature_events *events = events_of(treatment);

    taken->events = events;
    for (uint32_t index = 0, strings = 0; events && index < events->signature.argument_count;
         index++) {
        const struct call_value *argument = &events->signature.arguments[index];
        char *string = argument->kind == CALL_VALUE_STRING ? taken->strings[strings++] : NULL;

        taken->values[1 + index] = value_of(argument, registers, string);
    }
}

uint64_t emit_taken_entry(const void *function, struct entry_values *taken, uint64_t began)
{
    struct signature_events *events = taken ? taken->events : NULL;
    struct sillage_site *site = events ? &events->entry : &entered_late;
    union sillage_value few[2];
    union sillage_value *values = events ? taken->values : few;

    values[0].u = (uintptr_t)function;
    values[1 + (events ? events->signature.argument_count : 0)].u = began;
    return sillage_site_enabled(site) ? sillage_private_emit_entry(site, values, function) : 0;
}

uint64_t emit_entry_with_values(const void *function, uint32_t treatment,
                                const struct call_registers *registers)
{
    struct entry_values taken;

    call_values_take(&taken, treatment, registers);
    return emit_taken_entry(function, &taken, 0);
}

bool has_result(uint32_t treatment)
{
    return events_of(treatment) && events_of(treatment)->signature.result.kind;
}

bool emit_exit_with_result(const void *function, uint32_t treatment, uint64_t verdict,
                           const struct call_registers *registers)
{
    struct signature_events *events = events_of(treatment);
    char string[MOST_CALL_STRING + sizeof "..."];

    if (!has_result(treatment))
        return false;
    if (sillage_site_enabled(&events->exit)) {
        const union sillage_value value = value_of(&events->signature.result, registers, string);

        sillage_private_emit_result(&events->exit, &value, verdict, function);
    }
    return true;
}

/* Gives the end of the field, or NULL if it takes more than this. It stores a whole word. */
ALWAYS_INLINE char *store_quickly(char *field, const struct call_value *value, uint64_t word)
{
    if (value->place != CALL_VALUE_IN_INTEGER_REGISTER || value->kind == CALL_VALUE_STRING)
        return NULL;
    word = value->kind == CALL_VALUE_BOOL ? (uint8_t)word != 0 : word;
    __builtin_memcpy(field, &word, sizeof word);
    return field + value->size;
}

bool write_arguments_quickly(const void *function, uint32_t treatment, const uint64_t *integers)
{
    const struct signature_events *events = events_of(treatment);
    uint64_t fields[1 + MOST_CALL_ARGUMENTS];
    char *end = (char *)&fields[1];

    if (!events || events->is_late)
        return false;
    fields[0] = (uintptr_t)function;
    for (uint32_t index = 0; end && index < events->signature.argument_count; index++) {
        const struct call_value *argument = &events->signature.arguments[index];

        end = store_quickly(end, argument, integers[argument->index % INTEGER_WORDS]);
    }
    return end && write_fields_quickly(&events->entry, fields);
}

bool write_result_quickly(uint32_t treatment, uint64_t result)
{
    const struct signature_events *events = events_of(treatment);
    char field[sizeof result];

    return store_quickly(field, &events->signature.result, result) &&
           write_fields_quickly(&events->exit, field);
}
