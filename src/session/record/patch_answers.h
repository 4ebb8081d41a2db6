/* What each module of a recording's programs is told to patch, and the account of that. */
#pragma once

#include "session/record/plan_cache.h"
#include "sources/choice/choice.h"
#include "sources/patch/protocol.h"

#include "base/vector.h"

#include <sys/types.h>

struct answered_module {
    uint64_t identity;    /* of its file, and of what else the answer depends on */
    uint64_t fingerprint; /* 0 unless the answer has a plan */
    char *path, *real_path;
    struct buffer answer;  /* the file that protocol.h describes */
    struct plan_file plan; /* only the latest are open */
    bool was_asked_for, has_hooks;
    char *runtime;         /* for which it was left alone, or NULL */
    struct error *failure; /* for which it was, or NULL */
    uint32_t chosen, imports;
    uint32_t refused[REFUSAL_COUNT];
};

struct patch_answers {
    struct function_choice *choice;
    VECTOR(struct answered_module *) modules;
    VECTOR(struct answered_module *) with_open_plans;
};

/* `file` is -1 if the request has a failure. Any plan that the answer needs is open. */
struct answered_module *patch_answers_get(struct patch_answers *answers,
                                          const struct patch_request *request, int file,
                                          bool is_own_user);
void patch_answers_note_outcome(struct patch_answers *answers, const struct patch_request *outcome);

/* Adds the real paths of the modules that have patches or hooks. */
void patch_answers_list_traced(const struct patch_answers *answers, string_vector *paths);
/* Warns of the modules that could not be patched, and appends lines that count the functions. */
void patch_answers_summarize(const struct patch_answers *answers, struct buffer *text);
void patch_answers_free(struct patch_answers *answers);
