/* Which executable or library lay at an address of a process, at each moment of a trace. */
#pragma once

#include "analysis/symbols/stacks.h"
#include "analysis/symbols/table.h"
#include "analysis/symbols/task_ids.h"
#include "base/map.h"
#include "ctf/reader/reader.h"

/* `record` gives this channel the events that describe modules, and nothing else. */
#define MODULES_CHANNEL "modules"

struct module {
    char *path;
    char *build_id; /* in hexadecimal, or "" */
    uint32_t index; /* dense, from 0 */
    bool was_loaded;
    bool was_looked_up;
    struct symbol_table table; /* empty until it is looked up, and if that fails */
};

/* It stands for code that a process generated, and its path for the list of that code's names. */
bool module_is_generated(const struct module *module);

struct location {
    struct module *module; /* NULL if the trace does not tell */
    uint64_t offset;       /* in the module, or else the address */
    int64_t valid_until;
};

/* Which calls the recording left out. */
struct recorded_limits {
    uint64_t least_duration, most_depth; /* or 0 */
    bool needs_root, is_by_name;
    bool has_late_entries; /* that were not moved to their times, as an analysis finds */
};

/* A function of an interpreter's, whose address is only a number that an event explains. */
struct interpreted_function {
    char *name, *source;
};

struct modules {
    struct recorded_limits call_limits;
    VECTOR(struct module *) all;
    struct map by_identity;
    VECTOR(struct address_space *) spaces;
    struct map spaces_by_pid; /* as `task_ids` numbers them */
    VECTOR(struct interpreted_function) interpreted;
    struct map interpreted_by_address; /* with a process or with 0, to an index plus 1 */
    struct task_ids task_ids;
    string_vector trace_folders;
    struct stack_names stacks;
    bool has_functions;      /* the trace declares function events */
    bool has_function_hooks; /* a program had loaded the library that records them */
    bool has_call_sites;     /* it declares allocation or lock events, or has stacks */
};

/*
 * Reads the state dumps and the loads of libraries ahead of the rest of the trace, because they
 * may come after the addresses that they explain.
 */
MUST_CHECK struct error *modules_read(const string_vector *paths, struct modules *modules);
void modules_free(struct modules *modules);

struct location modules_locate(struct modules *modules, uint32_t pid, uint64_t address,
                               int64_t time);
/* NULL if the address is an ordinary one. */
const struct interpreted_function *modules_find_interpreted(const struct modules *modules,
                                                            uint32_t pid, uint64_t address);
/* Whether the state dump that starts then is that of a new program in an old process. */
bool modules_replaced_at(const struct modules *modules, uint32_t pid, int64_t time);
