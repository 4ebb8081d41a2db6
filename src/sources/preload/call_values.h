/*
 * The arguments and results of calls, as fields of their entries and exits. Each signature has its
 * own pair of events, with the names of the plain ones. All is safe in a signal handler.
 */
#pragma once

#include "sources/choice/format.h"
#include "sources/preload/call_registers.h"

#include <sillage/event.h>
#include <stdbool.h>

/* An entry's values, which outlast the registers and strings that they came from. */
struct entry_values {
    struct signature_events *events; /* or NULL if there are none */
    union sillage_value values[1 + MOST_CALL_ARGUMENTS + 1];
    char strings[MOST_STRING_ARGUMENTS][MOST_CALL_STRING + sizeof "..."];
};

#pragma GCC visibility push(hidden)
/* `signatures` need not be aligned. With `are_late`, entries end with CALL_FIELD_BEGAN. */
void call_values_declare(const void *signatures, size_t count, bool are_late);

void call_values_take(struct entry_values *taken, uint32_t treatment,
                      const struct call_registers *registers);
/* These give the filters' verdict. */
uint64_t emit_entry_with_values(const void *function, uint32_t treatment,
                                const struct call_registers *registers);
/* `taken` is NULL for a late entry with no signature. */
uint64_t emit_taken_entry(const void *function, struct entry_values *taken, uint64_t began);
bool has_result(uint32_t treatment);
/* False, with nothing emitted, if the function has no result to record. */
bool emit_exit_with_result(const void *function, uint32_t treatment, uint64_t verdict,
                           const struct call_registers *registers);

/*
 * For values that are all numbers in integer registers. These use no other register and no libc,
 * and give false, with nothing written, for any other call.
 */
bool write_arguments_quickly(const void *function, uint32_t treatment, const uint64_t *integers);
bool write_result_quickly(uint32_t treatment, uint64_t result);
#pragma GCC visibility pop
