/* User-space contexts by the names that `add-context --type` takes. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "shared/context/runtime.h"

#define STACK_CONTEXT "callstack-user"
#define ACQUIRING_STACK_CONTEXT "callstack-acquire"

bool contexts_have_stack(const string_vector *names);
MUST_CHECK struct error *context_parse(const char *name, struct context_spec *spec);
/* As context_parse(), and also refuses a perf counter that this user can't open on this machine. */
MUST_CHECK struct error *context_check(const char *name);
/* The name as a trace's field has it, to be freed. */
char *context_identifier(const char *name);
/* Describes, as traces hold it, a context that parses. The caller frees the field's name. */
void context_field(const char *name, struct sillage_field *field);
/* Appends every name, except the open-ended perf:thread:raw:rN:NAME. */
void context_list(string_vector *names);
