/*
 * What the recorder tells a program about one of its modules: which calls to record, and with what
 * arguments. It is data and not a variable of the environment, so that an attach can pass it too.
 */
#pragma once

#include <stdint.h>

/* A treatment says what becomes of one function's calls. Zero leaves them out. */
enum {
    TREATMENT_PLAIN = 1,   /* set in every other treatment */
    TREATMENT_ROOT = 2,    /* --below names it */
    TREATMENT_HOOKED = 4,  /* its hooks record it, and a patch gives them its arguments */
    TREATMENT_WAY_OUT = 8, /* alone: no function, but a place where one is about to return */
    /* The bits above are the number of its signature, from 1, which holds for every module. */
    TREATMENT_SIGNATURE_SHIFT = 8,
};

enum {
    MOST_SIGNATURES = 8192, /* each takes two of a channel's ids */
    MOST_CALL_ARGUMENTS = 12,
    MOST_STRING_ARGUMENTS = 4,
    CALL_VALUE_NAME_SIZE = 32,
    /* Of a string's bytes. A longer one is cut there, and gains three dots. */
    MOST_CALL_STRING = 124,
};

enum call_value_kind {
    CALL_VALUE_NONE,
    CALL_VALUE_SIGNED,
    CALL_VALUE_UNSIGNED,
    CALL_VALUE_BOOL,
    CALL_VALUE_FLOAT,
    CALL_VALUE_POINTER,
    CALL_VALUE_STRING,
};

enum call_value_place {
    CALL_VALUE_IN_INTEGER_REGISTER,
    CALL_VALUE_IN_FLOAT_REGISTER,
    CALL_VALUE_ON_STACK,
};

struct call_value {
    char name[CALL_VALUE_NAME_SIZE];
    uint8_t kind, size, place;
    uint8_t index; /* among the registers that pass arguments, or the words on the stack */
};

struct call_signature {
    uint32_t number;
    uint32_t argument_count;
    struct call_value arguments[MOST_CALL_ARGUMENTS];
    struct call_value result;
};

struct call_limits {
    uint64_t since; /* when the recording began, by its own clock; 0 for the usual choice */
    uint64_t least_duration_ns; /* or 0 */
    int64_t clock_offset_ns;    /* of the recorder's time namespace */
    uint32_t most_depth;        /* or 0 */
    uint8_t needs_root;
    uint8_t chooses_by_name, excludes_by_name;
    uint8_t has_signatures;
    uint8_t counter_is_clock; /* the cycle counter keeps time on this machine */
    uint8_t reserved[7];
};

struct hooked_function {
    uint64_t address; /* in the file */
    uint64_t treatment;
};

/* The hooked functions follow in order of address, and then the signatures. */
struct module_choice_header {
    struct call_limits limits;
    uint64_t start, end;      /* of the module, as the file has them; 0 unless it has hooks */
    uint32_t usual_treatment; /* of a hooked function that is not listed */
    uint32_t function_count, signature_count;
    uint32_t reserved;
};
