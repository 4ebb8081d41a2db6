/* Shorthand for the events that Sillage itself emits, whose names and layouts are LTTng's. */
#pragma once

#include <sillage/event.h>

#define BUILTIN_FIELD(name_, type_, size_, ...)                                  \
    {                                                                            \
        .name = #name_, .type = SILLAGE_TYPE_##type_, .size = size_, __VA_ARGS__ \
    }
#define BUILTIN_ADDRESS(name) BUILTIN_FIELD(name, UNSIGNED, 8, .flags = SILLAGE_FIELD_HEX)
#define BUILTIN_SIZE(name) BUILTIN_FIELD(name, UNSIGNED, 8)
#define BUILTIN_STATUS(name) BUILTIN_FIELD(name, SIGNED, 4)
#define BUILTIN_FLAG(name) BUILTIN_FIELD(name, UNSIGNED, 1)
#define BUILTIN_STRING(name) BUILTIN_FIELD(name, STRING, 0)

/* Defines the site `variable`; the fields follow the level. */
#define BUILTIN_EVENT(variable, name_, level_, ...)                             \
    static const struct sillage_field variable##_fields[] = {__VA_ARGS__};      \
    static const struct sillage_description variable##_description = {          \
        .size = sizeof(struct sillage_description),                             \
        .level = level_,                                                        \
        .field_count = sizeof variable##_fields / sizeof(struct sillage_field), \
        .name = name_,                                                          \
        .fields = variable##_fields};                                           \
    static struct sillage_site variable = SILLAGE_SITE_INIT(&variable##_description)

#define BUILTIN_REGISTER(...)                                     \
    do {                                                          \
        struct sillage_site *const sites_[] = {__VA_ARGS__};      \
        sillage_register(sites_, sizeof sites_ / sizeof *sites_); \
    } while (0)

/* The values follow the caller, each as the initializer of a union sillage_value. */
#define BUILTIN_EMIT(site, caller, ...)                                                       \
    do {                                                                                      \
        if (sillage_site_enabled(site))                                                       \
            sillage_site_emit_from(site, (const union sillage_value[]){__VA_ARGS__}, caller); \
    } while (0)
