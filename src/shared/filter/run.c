/* Runs a linked filter on an event's values, in the traced program. */
#include "shared/context/application.h"
#include "shared/filter/program.h"
#include "shared/filter/runtime.h"
#include "shared/ring/plug_ins.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

static uint64_t load_bits(const void *address, size_t size)
{
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
    } bits;

    switch (size) {
    case 1:
        return *(const uint8_t *)address;
    case 2:
        memcpy(&bits.u16, address, 2);
        return bits.u16;
    case 4:
        memcpy(&bits.u32, address, 4);
        return bits.u32;
    default:
        memcpy(&bits.u64, address, 8);
        return bits.u64;
    }
}

/* Gives the register's form of a number whose own bytes are the low ones of `bits`. */
static struct filter_value widen(const struct filter_step *step, uint64_t bits)
{
    const unsigned spare = 64 - 8 * step->field.size;

    if (step->field.flags & SILLAGE_FIELD_BIG_ENDIAN && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
        bits = __builtin_bswap64(bits) >> spare;
    if (step->field.type == SILLAGE_TYPE_FLOAT && step->field.size == sizeof(float)) {
        const uint32_t narrow = bits;
        float single;

        memcpy(&single, &narrow, sizeof single);
        return (struct filter_value){.real = single};
    }
    if (step->field.type == SILLAGE_TYPE_SIGNED)
        return (struct filter_value){.integer = (int64_t)(bits << spare) >> spare};
    return (struct filter_value){.integer = bits << spare >> spare};
}

static uint64_t element_count(const struct filter_step *step, const union sillage_value *value)
{
    if (step->field.shape == SILLAGE_SHAPE_ARRAY)
        return step->field.count;
    return value->elements ? value[-1].u : 0;
}

static struct filter_value text_of(const struct filter_step *step, const union sillage_value *value)
{
    if (step->field.shape == SILLAGE_SHAPE_SINGLE)
        return (struct filter_value){.text = value->string ?: "(null)", .limit = SIZE_MAX};
    return (struct filter_value){.text = value->elements ?: "",
                                 .limit = element_count(step, value)};
}

/* False if the program has no value that could be of that type. */
static __attribute__((noinline)) bool read_app(const char *name, enum filter_type type,
                                               struct filter_value *result)
{
    struct app_value found;

    app_context_read(name, &found);
    if (found.type == SILLAGE_TYPE_STRING && type == FILTER_TYPE_TEXT)
        *result = (struct filter_value){.text = found.value.string, .limit = SIZE_MAX};
    else if (found.type == SILLAGE_TYPE_SIGNED && type == FILTER_TYPE_INTEGER)
        result->integer = found.value.i;
    else if (found.type == SILLAGE_TYPE_SIGNED && type == FILTER_TYPE_REAL)
        result->real = (double)found.value.i;
    else if (found.type == SILLAGE_TYPE_FLOAT && type == FILTER_TYPE_REAL)
        result->real = found.value.f64;
    else
        return false;
    return true;
}

/* False if the whole filter fails. */
static inline bool compute(const struct filter_step *step, struct filter_value *result,
                           const void *linked, const union sillage_value *values,
                           const struct context_cache *cache, const void *caller)
{
    const union sillage_value *value = &values[step->slot];

    switch ((enum filter_step_code)step->code) {
    case STEP_TEST:
    case STEP_INNER_TEST:
        result->integer = step_passes(step, values);
        break;
    case STEP_CONSTANT:
        result->integer = step->low;
        break;
    case STEP_LITERAL:
        *result =
            (struct filter_value){.text = (const char *)linked + step->low, .limit = SIZE_MAX};
        break;
    case STEP_INTEGER:
        result->integer = value->u & step->mask;
        break;
    case STEP_NUMBER:
        *result =
            widen(step, step->field.type == SILLAGE_TYPE_FLOAT ? load_bits(value, step->field.size)
                                                               : value->u);
        break;
    case STEP_ELEMENT:
        if (step->low >= element_count(step, value))
            return false;
        *result = widen(step, value->elements ? load_bits((const char *)value->elements +
                                                              step->low * step->field.size,
                                                          step->field.size)
                                              : 0);
        break;
    case STEP_TEXT:
        *result = text_of(step, value);
        break;
    case STEP_CACHED:
        *result = widen(step, load_bits((const char *)cache + step->low, step->field.size));
        break;
    case STEP_CACHED_TEXT:
        *result = (struct filter_value){.text = (const char *)cache + step->low,
                                        .limit = step->field.count};
        break;
    case STEP_CALLER:
        result->integer = (uintptr_t)caller;
        break;
    case STEP_CPU:
        result->integer = current_cpu();
        break;
    case STEP_APP:
        return read_app((const char *)linked + step->low, step->span, result);
    case STEP_TRUTH:
        result->integer = filter_truth(step->operation.left_type, *result);
        break;
    case STEP_OPERATOR:
        return filter_apply(step->operation.kind, step->operation.left_type, result,
                            step->operation.right_type,
                            result[!filter_is_unary(step->operation.kind)]);
    }
    return true;
}

/* Kept apart so that a filter of plain tests sets up no stack frame. */
static __attribute__((noinline)) bool
run_from(const void *linked, const union sillage_value *values, const struct context_cache *cache,
         const void *caller, const struct filter_step *step, bool last_test)
{
    struct filter_value registers[FILTER_MAX_DEPTH];

    registers[0].integer = last_test;
    for (;;) {
        struct filter_value *result = &registers[step->target];

        if (!compute(step, result, linked, values, cache, caller))
            return false;
        const bool truth = result->integer != 0;
        if (step->next[truth] == STEP_END)
            return truth;
        step = (const struct filter_step *)linked + step->next[truth];
    }
}

bool filter_accepts(const void *linked, const union sillage_value *values,
                    const struct context_cache *cache, const void *caller)
{
    bool truth;
    const struct filter_step *rest = step_run_tests(linked, values, &truth);

    return rest ? run_from(linked, values, cache, caller, rest, truth) : truth;
}
