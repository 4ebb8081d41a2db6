/*
 * The code that is never patched. Most of it walks its own stacks, and would not know what to make
 * of a return point. Each function gives the name to show for it, or NULL.
 */
#pragma once

#include "base/starts_with.h"

#include <stdbool.h>
#include <string.h>

struct runtime_sign {
    const char *start, *runtime;
};

static inline const char *runtime_with_sign(const struct runtime_sign *signs, const char *name)
{
    for (; signs->start; signs++)
        if (*name == *signs->start && starts_with(name, signs->start))
            return signs->runtime;
    return NULL;
}

static inline const char *runtime_with_section(const char *name)
{
    static const struct runtime_sign signs[] = {
        {".go.buildinfo", "Go"},
        {".gopclntab", "Go"},
        {".note.go.buildid", "Go"},
        {".svm_heap", "GraalVM"},
        {"__managedcode", ".NET"},
        {".bun", "JavaScriptCore"},
        {0},
    };

    return runtime_with_sign(signs, name);
}

static inline const char *runtime_with_symbol(const char *defined)
{
    static const struct runtime_sign signs[] = {
        {"_ZN2v87Isolate", "V8"},
        {"v8_Default_embedded_blob", "V8"},
        {"ChromeMain", "V8"},
        {"napi_create_function", "JavaScript"},
        {"JNI_CreateJavaVM", "Java"},
        {"JSGlobalContextCreate", "JavaScriptCore"},
        {"_Z13JS_NewContext", "SpiderMonkey"},
        {"coreclr_initialize", ".NET"},
        {"mono_jit_init", "Mono"},
        {"caml_start_program", "OCaml"},
        {"stg_returnToStackTop", "Haskell"},
        {"luaJIT_setmode", "LuaJIT"},
        {"Dart_Initialize", "Dart"},
        {"enif_make_atom", "Erlang"},
        {"call_into_lisp", "Lisp"},
        {"__morestack", "split stacks"},
        {"__asan_report_error", "a sanitizer"},
        {"__tsan_get_report_data", "a sanitizer"},
        {"__msan_set_origin", "a sanitizer"},
        {"__lsan_do_leak_check", "a sanitizer"},
        /* Recording a call runs on these. */
        {"gnu_get_libc_version", "the C library"},
        {"_dl_debug_state", "the C library"},
        {0},
    };

    return runtime_with_sign(signs, defined);
}

/* For a file that has been stripped of all else. */
static inline const char *runtime_with_text(const void *constants, size_t size)
{
    static const struct runtime_sign signs[] = {
        {"v8::HandleScope::CreateHandle()", "V8"},
        {"OCAMLRUNPARAM", "OCaml"},
        {"the GHCRTS environment variable", "Haskell"},
        {0},
    };

    for (const struct runtime_sign *sign = signs; sign->start; sign++)
        if (memmem(constants, size, sign->start, strlen(sign->start)))
            return sign->runtime;
    return NULL;
}

/*
 * For a process with clean-ups, by the library that its exceptions start in. libunwind would write
 * the address of a handler over a return point's true address. Other libraries that stand before
 * the true unwinder look like it, and are named by a symbol of theirs.
 */
static inline const char *runtime_with_unwinder(bool (*defines)(const void *, const char *),
                                                const void *library)
{
    return defines(library, "__asan_init") ? "AddressSanitizer" : "C++ with libunwind";
}

/* Such a library calls the code of other modules, so the whole process is left alone. */
static inline const char *runtime_with_library(const char *file_name)
{
    static const struct runtime_sign signs[] = {
        {"libjli.", "Java"},
        {"libjvm.", "Java"},
        {"libnode.", "V8"},
        {"libv8.", "V8"},
        {"libmozjs", "SpiderMonkey"},
        {"libjavascriptcore", "JavaScriptCore"},
        {"libcoreclr.", ".NET"},
        {"libmonosgen", "Mono"},
        {"libHSrts", "Haskell"},
        {"libasmrun", "OCaml"},
        {"libgo.", "Go"},
        {0},
    };

    return runtime_with_sign(signs, file_name);
}
