#include "cli/session/listing_loggers.h"

#include "cli/result.h"
#include "saved/vocabulary.h"

void show_loggers(const struct reply *reply, const struct logging_domain *domain)
{
    bool has_any = false;

    say("%s events (Logger name):", domain->xml_name);
    say("-------------------------");
    VECTOR_FOR_EACH(program, &reply->programs) {
        if (program->rule_kind != domain->kind)
            continue;
        has_any = true;
        say("\nPID: %d - Name: %s", program->pid, program->name);
        VECTOR_FOR_EACH(logger, &program->events)
            say("      - %s", logger->name);
    }
    say("%s", has_any ? "" : "None\n");
}

void describe_loggers(struct element *domains, const struct reply *reply,
                      const struct logging_domain *domain)
{
    struct element *described = add_object(domains, "domain");

    add_text(described, "type", domain->xml_name);
    add_text(described, "buffer_type", buffer_type_word(DOMAIN_USER, true));

    struct element *programs = add_list(described, "pids");
    VECTOR_FOR_EACH(listed, &reply->programs) {
        if (listed->rule_kind != domain->kind)
            continue;

        struct element *program = add_object(programs, "pid");
        add_signed(program, "id", listed->pid);
        add_text(program, "name", listed->name);

        struct element *events = add_list(program, "events");
        VECTOR_FOR_EACH(logger, &listed->events)
            describe_rule(events,
                          &(struct rule_config){domain->kind, logger->name, .enabled = true});
    }
}
