#include "cli/session/saved_triggers.h"

#include "cli/session/requests.h"
#include "saved/trigger_xml.h"

struct error *fetch_own_triggers(trigger_vector *triggers)
{
    AUTO_REPLY struct reply reply = {0};

    TRY(ask_about(REQUEST_LIST_TRIGGERS, NULL, &reply));
    VECTOR_FOR_EACH(trigger, &reply.triggers)
        if (trigger->owner_uid == geteuid() && !trigger->is_anonymous)
            *VECTOR_ADD(triggers) = trigger_copy(trigger);
    return NULL;
}

void take_saved_triggers(saved_vector *sessions, const char *wanted, trigger_vector *triggers)
{
    struct saved_session *first_of_file = sessions->items;

    VECTOR_FOR_EACH(session, sessions) {
        if (!session->continues_file)
            first_of_file = session;
        if (wanted && strcmp(session->config->name, wanted) != 0)
            continue;
        VECTOR_FOR_EACH(trigger, &first_of_file->triggers)
            *VECTOR_ADD(triggers) = *trigger;
        VECTOR_FREE(&first_of_file->triggers);
    }
}

static void write_definition(const struct trigger *trigger, struct buffer *out)
{
    AUTO_ELEMENT struct element root = {.name = "triggers"};

    describe_trigger(&root, trigger, TRIGGER_TO_SAVE);
    render_xml(&root, false, out);
}

static struct error *check_same(const struct trigger *known, const struct trigger *loaded)
{
    AUTO_BUFFER struct buffer one = {0}, other = {0};

    write_definition(known, &one);
    write_definition(loaded, &other);
    if (strcmp(one.data, other.data) == 0)
        return NULL;
    return error_remedy(error_new("There is another trigger named %s", known->name),
                        "Remove it, or give --no-triggers.");
}

static const struct trigger *find_trigger(const trigger_vector *triggers, const char *name)
{
    VECTOR_FOR_EACH(trigger, triggers)
        if (strcmp(trigger->name, name) == 0)
            return trigger;
    return NULL;
}

struct error *add_saved_triggers(trigger_vector *triggers)
{
    AUTO_TRIGGERS trigger_vector loaded = *triggers, existing = {0};

    *triggers = (trigger_vector){0};
    if (loaded.count)
        TRY(fetch_own_triggers(&existing));
    VECTOR_FOR_EACH(trigger, &loaded) {
        const struct trigger *known =
            find_trigger(&existing, trigger->name) ?: find_trigger(triggers, trigger->name);

        if (known) {
            TRY(check_same(known, trigger));
            continue;
        }
        trigger->owner_uid = geteuid();
        TRY(error_prefix(
            ask_daemon(&(struct request){REQUEST_ADD_TRIGGER, .trigger = trigger}, NULL),
            "Trigger %s", trigger->name));
        *VECTOR_ADD(triggers) = trigger_copy(trigger);
    }
    return NULL;
}

void remove_triggers(const trigger_vector *triggers)
{
    VECTOR_FOR_EACH(trigger, triggers)
        error_warn(ask_daemon(&(struct request){REQUEST_REMOVE_TRIGGER, .trigger = trigger}, NULL));
}
