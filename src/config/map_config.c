#include "config/map_config.h"

#include "base/buffer.h"
#include "base/units.h"
#include "config/config.h"
#include "config/refusal.h"

#define INVALID(...) REFUSE(REFUSED_INVALID, __VA_ARGS__)

const char *const map_value_type_names[] = {"signed-int-max", "signed-int-32", "signed-int-64",
                                            NULL};
const char *const map_value_type_words[] = {"SIGNED_INT_MAX", "SIGNED_INT_32", "SIGNED_INT_64",
                                            NULL};

static void end_text(struct buffer *text, key_template *parts)
{
    if (text->size)
        VECTOR_ADD(parts)->text = buffer_take(text);
}

struct error *key_template_parse(const char *template, key_template *parts)
{
    AUTO_BUFFER struct buffer text = {0};

    for (const char *at = template; *at; at++) {
        const size_t length = *at == '{' ? strcspn(at + 1, "{}") : 0;

        if ((*at != '{' && *at != '}') || at[1] == *at) {
            buffer_append(&text, at, 1);
            at += *at == '{' || *at == '}';
        } else if (length && at[1 + length] == '}') {
            end_text(&text, parts);
            *VECTOR_ADD(parts) = (struct template_part){true, copy_bytes(at + 1, length)};
            at += length + 1;
        } else {
            return error_remedy(
                INVALID("The key `%s` has a stray `%c` at character %td", template, *at,
                        at - template + 1),
                "A placeholder is {event_name}, {provider_name}, {FIELD} or {$ctx.NAME}. For a "
                "brace itself, write two.");
        }
    }
    end_text(&text, parts);
    return NULL;
}

void key_template_free(key_template *parts)
{
    VECTOR_FOR_EACH(part, parts)
        free(part->text);
    VECTOR_FREE(parts);
}

char *key_of_event(const char *template, const char *event)
{
    AUTO_KEY_TEMPLATE key_template parts = {0};
    AUTO_BUFFER struct buffer key = {0};

    error_free(key_template_parse(template, &parts));
    VECTOR_FOR_EACH(part, &parts) {
        if (!part->is_placeholder)
            buffer_append_string(&key, part->text);
        else if (event && strcmp(part->text, PLACEHOLDER_EVENT) == 0)
            buffer_append_string(&key, event);
        else if (event && strcmp(part->text, PLACEHOLDER_PROVIDER) == 0)
            buffer_append(&key, event, strcspn(event, strchr(event, ':') ? ":" : "_"));
        else
            return NULL;
    }
    return buffer_take(&key);
}

struct error *map_config_check(const struct map_config *map)
{
    if (!map->name || !*map->name || strlen(map->name) > CONFIG_MAX_NAME)
        return REFUSE(REFUSED_NAME, "A map channel's name must have 1 to %d bytes",
                      CONFIG_MAX_NAME);
    if (map->domain != DOMAIN_USER && map->domain != DOMAIN_KERNEL)
        return INVALID("A map channel's type is user or kernel");
    if (!map->most_keys || map->most_keys > CONFIG_MAX_MAP_KEYS)
        return REFUSE(REFUSED_LIMIT, "A map channel holds 1 to %s keys",
                      show_count(CONFIG_MAX_MAP_KEYS).text);
    if (map->per_process && map->domain == DOMAIN_KERNEL)
        return REFUSE(REFUSED_BUFFER_TYPE, "A kernel map channel is for the whole system");
    return NULL;
}

struct error *map_update_check(const struct map_update *update)
{
    AUTO_KEY_TEMPLATE key_template parts = {0};
    const char *field = update->sum ?: update->histogram;

    if (!update->key || !*update->key || strlen(update->key) > CONFIG_MAX_NAME)
        return INVALID("A map's key must have 1 to %d bytes", CONFIG_MAX_NAME);
    if (update->sum && update->histogram)
        return INVALID(
            "An action keeps a sum or a histogram, not both. A histogram has its sum too");
    if (field && (!*field || strlen(field) > CONFIG_MAX_NAME))
        return INVALID("A field's name must have 1 to %d bytes", CONFIG_MAX_NAME);
    return key_template_parse(update->key, &parts);
}
