/*
 * Follows CPython 3.9 or later as a profiler does. It uses no layout of the interpreter's, only
 * functions, which are weak here because most programs have none of them.
 */
#include "sources/preload/python.h"

#include "base/starts_with.h"
#include "shared/recording.h"
#include "sources/patch/patcher.h"
#include "sources/preload/call_choice.h"
#include "sources/preload/call_stack.h"
#include "sources/preload/function_hooks.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#pragma weak patcher_ask_treatment

struct python_object;

struct python_method {
    const char *name;
    struct python_object *(*call)(struct python_object *self, struct python_object *arguments);
    int flags;
    const char *help;
};

typedef int python_profiler(struct python_object *data, struct python_object *frame, int what,
                            struct python_object *argument);
typedef int python_auditor(const char *event, struct python_object *arguments, void *data);

#define FROM_PYTHON extern __attribute__((weak, visibility("default")))
FROM_PYTHON int Py_IsInitialized(void);
FROM_PYTHON int PySys_AddAuditHook(python_auditor *hook, void *data);
FROM_PYTHON void PyEval_SetProfile(python_profiler *profiler, struct python_object *data);
FROM_PYTHON struct python_object *PyFrame_GetCode(struct python_object *frame);
FROM_PYTHON struct python_object *PyEval_GetGlobals(void);
FROM_PYTHON struct python_object *PyImport_GetModuleDict(void);
FROM_PYTHON struct python_object *PyDict_GetItemString(struct python_object *, const char *key);
FROM_PYTHON struct python_object *PyObject_GetAttrString(struct python_object *, const char *name);
FROM_PYTHON int PyObject_SetAttrString(struct python_object *, const char *name,
                                       struct python_object *value);
FROM_PYTHON int PyObject_IsTrue(struct python_object *object);
FROM_PYTHON struct python_object *PyCFunction_NewEx(struct python_method *method,
                                                    struct python_object *self,
                                                    struct python_object *module);
FROM_PYTHON void *PyCFunction_GetFunction(struct python_object *builtin);
FROM_PYTHON const char *PyUnicode_AsUTF8(struct python_object *text);
FROM_PYTHON long PyLong_AsLong(struct python_object *number);
FROM_PYTHON struct python_object *Py_BuildValue(const char *format, ...);
FROM_PYTHON void Py_IncRef(struct python_object *object);
FROM_PYTHON void Py_DecRef(struct python_object *object);
FROM_PYTHON void PyErr_Clear(void);

enum {
    PYTHON_CALL = 0,
    PYTHON_RETURN = 3,
    PYTHON_BUILTIN_CALL = 4,
    PYTHON_TAKES_A_TUPLE = 1,

    FUNCTION_SLOT_BITS = 19,
    MOST_FUNCTIONS = 1 << (FUNCTION_SLOT_BITS - 1),
    NAME_SIZE = 256,
};

/* Its address is the function's in the trace. */
struct python_function {
    const void *key; /* a code object, which is kept alive, or the C function of a builtin */
    uint8_t treatment;
    bool starts_thread;
    uint32_t named_in; /* the `generation` whose part of the trace has its name */
};

BUILTIN_EVENT(function_named, "lttng_ust_statedump:function", SILLAGE_TRACE, BUILTIN_ADDRESS(addr),
              BUILTIN_STRING(name), BUILTIN_STRING(source));

static struct python_function *functions, other_functions;
static size_t function_count;
static uint32_t generation = 1;

/* A build of Python with no global lock has many threads here. */
static struct python_function *find_function(const void *key, struct python_object *owner)
{
    size_t at = (uintptr_t)key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - FUNCTION_SLOT_BITS);

    for (;; at = (at + 1) % (1 << FUNCTION_SLOT_BITS)) {
        const void *found = LOAD(&functions[at].key, RELAXED);

        if (!found && LOAD(&function_count, RELAXED) >= MOST_FUNCTIONS)
            return &other_functions;
        if (!found && __atomic_compare_exchange_n(&functions[at].key, &found, key, false,
                                                  __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            __atomic_add_fetch(&function_count, 1, __ATOMIC_RELAXED);
            Py_IncRef(owner);
            return &functions[at];
        }
        if (found == key)
            return &functions[at];
    }
}

/* It leaves `out` alone unless `text` is a string. */
static void copy_text(char out[NAME_SIZE], struct python_object *text)
{
    const char *bytes = text ? PyUnicode_AsUTF8(text) : NULL;

    if (bytes)
        snprintf(out, NAME_SIZE, "%s", bytes);
    PyErr_Clear();
}

static void copy_attribute(char out[NAME_SIZE], struct python_object *object, const char *name)
{
    struct python_object *text = PyObject_GetAttrString(object, name);

    copy_text(out, text);
    Py_DecRef(text);
}

struct python_names {
    char module[NAME_SIZE], function[NAME_SIZE], source[NAME_SIZE + 24];
};

static void name_code(struct python_object *code, struct python_names *names)
{
    struct python_object *globals = PyEval_GetGlobals();
    struct python_object *line = PyObject_GetAttrString(code, "co_firstlineno");
    char path[NAME_SIZE] = "";

    copy_text(names->module, globals ? PyDict_GetItemString(globals, "__name__") : NULL);
    copy_attribute(names->function, code, "co_name");
    copy_attribute(names->function, code, "co_qualname"); /* since 3.11 */
    copy_attribute(path, code, "co_filename");
    snprintf(names->source, sizeof names->source, "%s:%ld", basename(path),
             line ? PyLong_AsLong(line) : 0);
    Py_DecRef(line);
}

static void name_builtin(struct python_object *builtin, struct python_names *names)
{
    strcpy(names->module, "builtins");
    copy_attribute(names->module, builtin, "__module__");
    copy_attribute(names->function, builtin, "__qualname__");
    strcpy(names->source, "built-in");
}

static uint32_t treatment_by_name(const struct python_names *names)
{
    const struct call_limits *limits = &call_choice.limits;

    if (!patcher_ask_treatment ||
        !(limits->chooses_by_name || limits->excludes_by_name || limits->needs_root))
        return TREATMENT_PLAIN;
    return patcher_ask_treatment(names->module, names->function) &
           (TREATMENT_PLAIN | TREATMENT_ROOT);
}

static __attribute__((noinline)) void introduce(struct python_function *function,
                                                struct python_object *object, bool is_builtin)
{
    struct python_names names = {.function = "(other functions)"};
    char name[2 * NAME_SIZE];
    const int saved = errno;

    if (function != &other_functions)
        (is_builtin ? name_builtin : name_code)(object, &names);

    const bool is_bare =
        !*names.module || !strcmp(names.module, "__main__") || !strcmp(names.module, "builtins");
    snprintf(name, sizeof name, "%s%s%s", is_bare ? "" : names.module, is_bare ? "" : ".",
             names.function);
    function->starts_thread =
        !strcmp(names.module, "_thread") && starts_with(names.function, "start_");
    if (!function->named_in)
        function->treatment = treatment_by_name(&names);
    if (function->treatment)
        BUILTIN_EMIT(&function_named, NULL, {(uintptr_t)function}, {.string = name},
                     {.string = names.source});
    STORE(&function->named_in, generation, RELEASE);
    errno = saved;
}

static python_profiler follow;

/* A new thread has this as its profiler for one call, that of its run(). */
static struct python_object *follow_this_thread(struct python_object *self,
                                                struct python_object *arguments)
{
    (void)self, (void)arguments;
    PyEval_SetProfile(follow, NULL);
    return Py_BuildValue("");
}

/* Waiting until a thread starts spares importing a module that the program may not want. */
static void follow_new_threads(void)
{
    static struct python_method method = {"sillage", follow_this_thread, PYTHON_TAKES_A_TUPLE,
                                          NULL};
    struct python_object *threading = PyDict_GetItemString(PyImport_GetModuleDict(), "threading");
    struct python_object *hook =
        threading ? PyObject_GetAttrString(threading, "_profile_hook") : NULL;
    struct python_object *ours =
        hook && !PyObject_IsTrue(hook) ? PyCFunction_NewEx(&method, NULL, NULL) : NULL;

    if (ours)
        PyObject_SetAttrString(threading, "_profile_hook", ours);
    Py_DecRef(ours);
    Py_DecRef(hook);
    PyErr_Clear();
}

static int follow(struct python_object *data, struct python_object *frame, int what,
                  struct python_object *argument)
{
    const bool is_builtin = what >= PYTHON_BUILTIN_CALL;
    struct python_object *code = is_builtin ? NULL : PyFrame_GetCode(frame);
    const void *key = is_builtin ? PyCFunction_GetFunction(argument) : code;

    (void)data;
    if (!key) {
        PyErr_Clear();
        return 0;
    }

    struct python_function *function = find_function(key, code);
    if (what == PYTHON_CALL || what == PYTHON_BUILTIN_CALL) {
        if (LOAD(&function->named_in, ACQUIRE) != generation)
            introduce(function, code ?: argument, is_builtin);
        if (function->starts_thread)
            follow_new_threads();
        interpreted_call_enter(function, frame, function->treatment);
    } else if (function->treatment) {
        interpreted_call_leave(function, frame);
    }
    Py_DecRef(code);
    return 0;
}

static int audit(const char *event, struct python_object *arguments, void *data)
{
    static bool has_begun;

    (void)arguments, (void)data;
    if (!has_begun && starts_with(event, "cpython.run_")) {
        has_begun = true;
        PyEval_SetProfile(follow, NULL);
    }
    return 0;
}

bool python_is_followed(void)
{
    static bool is_known, is_followed;

    if (!is_known)
        is_followed = PySys_AddAuditHook && PyFrame_GetCode && PyCFunction_NewEx &&
                      starts_with(program_invocation_short_name, "python") &&
                      getenv(RECORDING_VARIABLE) && !Py_IsInitialized();
    is_known = true;
    return is_followed;
}

static void after_fork(void)
{
    generation++;
}

/* An audit hook may be added before the interpreter starts, and hears when the script does. */
__attribute__((constructor)) static void start(void)
{
    if (!python_is_followed() ||
        !(functions = call_memory_map(sizeof *functions << FUNCTION_SLOT_BITS)))
        return;
    pthread_atfork(NULL, NULL, after_fork);
    PySys_AddAuditHook(audit, NULL);
}
