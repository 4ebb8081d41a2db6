/* The rows of the report's tables of samples and of where threads were blocked. */
#include "analysis/sampling/sampling.h"
#include "views/tables.h"

void add_samples(struct analysis *analysis, struct table *table)
{
    const double percent = 100.0 / (double)(analysis->sampling->cpu_time ?: 1);

    VECTOR_FOR_EACH(each, &analysis->activities.all) {
        const struct activity *function = *each;

        if (function->kind == ACTIVITY_SAMPLED && function->total)
            ADD_ROW(table, NUMBER(function->self),
                    NUMBER((uint64_t)(function->self * percent + 0.5)), NUMBER(function->total),
                    TEXT(function->name), TEXT(function->source))
                ->activity = function;
    }
}

static char *site_stack_text(const struct named_stack *stack)
{
    const struct named_stack *outermost = stack;
    char *text = stack_text(stack, STACK_SEPARATOR);

    while (sampled_caller(outermost))
        outermost = outermost->caller;
    if (outermost->caller) {
        AUTO_FREE char *start_up = stack_text(outermost->caller, STACK_SEPARATOR);

        text[strlen(text) - strlen(start_up) - strlen(STACK_SEPARATOR)] = '\0';
    }
    return text;
}

void add_blocked(struct analysis *analysis, struct table *table)
{
    VECTOR_FOR_EACH(site, &analysis->sampling->sites)
        ADD_ROW(table, NUMBER(site->total), NUMBER(site->count), NUMBER(site->longest),
                TEXT(site->call), TEXT(site->function->name),
                TEXT(site->stack ? site->stack->frame->source : NULL),
                TEXT(site->stack ? table_keep(table, site_stack_text(site->stack)) : NULL));
}
