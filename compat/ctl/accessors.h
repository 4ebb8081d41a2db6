/*
 * Most of LTTng's functions read one member of an opaque object, so each is a row that these macros
 * expand. A `family` is three words: the object's type, its type of status, and the prefix of that
 * type's constants. The expressions of a row see the object as `self`.
 */
#pragma once

#include "ctl/library.h"

/* Gives `value` through a pointer. An object that the row does not apply to is invalid. */
#define GETTER(family, name, type, applies, value) \
    GETTER_(family, name, type, applies, true, value, INVALID, INVALID)
/* The same for a member that may not have been set. */
#define OPTIONAL_GETTER(family, name, type, applies, is_set, value) \
    GETTER_(family, name, type, applies, is_set, value, INVALID, UNSET)
/* These two are for the families whose constant is INVALID_PARAMETER. */
#define PARAMETER_GETTER(family, name, type, applies, value) \
    GETTER_(family, name, type, applies, true, value, INVALID_PARAMETER, INVALID_PARAMETER)
#define OPTIONAL_PARAMETER_GETTER(family, name, type, is_set, value, unset) \
    GETTER_(family, name, type, true, is_set, value, INVALID_PARAMETER, unset)

#define GETTER_(object, status, prefix, name, type, applies, is_set, value, invalid, unset) \
    enum status lttng_##name(const struct object *self, __typeof__(type) *result)           \
    {                                                                                       \
        if (!self || !result || !(applies))                                                 \
            return prefix##invalid;                                                         \
        if (!(is_set))                                                                      \
            return prefix##unset;                                                           \
        *result = (value);                                                                  \
        return prefix##OK;                                                                  \
    }

/* Runs `assignment` if `applies`. Both see the argument as `value`. */
#define SETTER(family, name, type, applies, assignment) \
    SETTER_(family, name, type, applies, assignment, INVALID)
#define PARAMETER_SETTER(family, name, type, applies, assignment) \
    SETTER_(family, name, type, applies, assignment, INVALID_PARAMETER)

#define SETTER_(object, status, prefix, name, type, applies, assignment, invalid) \
    enum status lttng_##name(struct object *self, type value)                     \
    {                                                                             \
        if (!self || !(applies))                                                  \
            return prefix##invalid;                                               \
        assignment;                                                               \
        return prefix##OK;                                                        \
    }

/* STEM_get_WHAT and STEM_set_WHAT, for a string that cannot be empty. */
#define TEXT_ACCESSORS(family, stem, what, applies, member)                                   \
    GETTER_(family, stem##_get_##what, const char *, applies, member, member, INVALID, UNSET) \
    SETTER_(family, stem##_set_##what, const char *, (applies) && value && *value,            \
            replace_string(&(member), value), INVALID)

/* Returns `value` itself, or `otherwise` for an object that the row does not apply to. */
#define READER(object, name, type, applies, value, otherwise) \
    type lttng_##name(const struct object *self)              \
    {                                                         \
        return self && (applies) ? (value) : (otherwise);     \
    }

static inline void replace_string(char **place, const char *text)
{
    char *copy = copy_string(text);

    free(*place);
    *place = copy;
}

/* An object that others share has a member `sharers`, which counts its holders but the first. */
#define SHARE(object) (__atomic_fetch_add(&(object)->sharers, 1, __ATOMIC_RELAXED), (object))
#define IS_LAST_HOLDER(object) \
    ((object) && __atomic_fetch_sub(&(object)->sharers, 1, __ATOMIC_ACQ_REL) == 0)
