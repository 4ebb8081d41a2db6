/* The contexts `$app.PROVIDER:NAME`, whose values come from the program, each with its own type. */
#pragma once

#include <sillage/event.h>

#define APP_CONTEXT_PREFIX "$app."

enum {
    APP_NUMBER_SIZE = 32 /* of a number as text */
};

struct app_value {
    enum sillage_type type; /* SIGNED, FLOAT or STRING, or 0 if the program has no value */
    union sillage_value value;
    char digits[APP_NUMBER_SIZE]; /* a number as traces have it */
};

/* `name` is PROVIDER:NAME. A string lasts while the thread emits its event. */
typedef void app_context_reader(const char *name, struct app_value *value);

SILLAGE_API void sillage_private_provide_contexts(app_context_reader *reader);
void app_context_read(const char *name, struct app_value *value);
