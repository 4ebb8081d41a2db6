#include "views/explanation.h"

#include "base/escape.h"
#include "base/shorten.h"
#include "base/units.h"
#include "views/json.h"
#include "views/path_words.h"
#include "views/text/brief.h"

#include <sys/param.h>

enum {
    EXPLANATION_VERSION = 1,
    LONGEST_FIELDS = 72,
    SHORTEST_SAMPLED_NS = 10000000,
    WIDEST_SUBJECT = 100,
};

static char *describe_briefly(const struct ctf_event *begin, const struct ctf_event *end)
{
    char *fields = brief_fields(begin, end);
    size_t length = LONGEST_FIELDS;

    if (!fields || strlen(fields) <= LONGEST_FIELDS)
        return fields;
    while (length && (fields[length] & 0xc0) == 0x80)
        length--;

    AUTO_FREE char *whole = fields;
    return format_string("%.*s...", (int)length, whole);
}

static void append_comparison(struct buffer *out, const struct explanation *explanation)
{
    const struct subject_choice *choice = &explanation->choice;
    const uint64_t duration = choice->subject.duration, typical = explanation->typical_duration;

    if (!choice->typical_count) {
        buffer_append_string(out, ". There is no other to compare it with.");
        return;
    }
    if (typical && duration / typical >= 10)
        buffer_printf(out, ", %s times", show_count(duration / typical).text);
    else if (typical && duration / typical >= 2)
        buffer_printf(out, ", %.1f times", (double)duration / (double)typical);
    else
        buffer_append_string(out, ", against");
    buffer_printf(out, " the typical %s (%s %s).", show_duration(typical).text,
                  show_count(choice->peer_count).text,
                  choice->peers_are_selected ? "selected" : "in the trace");
}

static char *summarize(const struct explanation *explanation)
{
    const struct subject_choice *choice = &explanation->choice;
    const struct piece *subject = &explanation->excerpts->subject;
    AUTO_FREE char *name = shorten_name(choice->name, WIDEST_SUBJECT);
    struct buffer out = {0};

    buffer_append_string(&out, name);
    if (subject->fields)
        buffer_printf(&out, " {%s}", subject->fields);
    buffer_printf(&out, " %s %s", choice->subject.is_unfinished ? "had not ended after" : "took",
                  show_duration(choice->subject.duration).text);
    append_comparison(&out, explanation);
    return buffer_take(&out);
}

static char *locate(const struct explanation *explanation)
{
    const struct piece *subject = &explanation->excerpts->subject;
    AUTO_FREE char *thread = thread_label(explanation->analysis, subject->thread);

    return format_string("It began at %s on %s%s.", show_time_of_day(subject->begin).text, thread,
                         explanation->choice.caused_save ? ", and caused this save" : "");
}

static void print_escaped(FILE *out, const char *text)
{
    AUTO_BUFFER struct buffer safe = {0};

    escape_for_terminal(&safe, text, strlen(text));
    fprintf(out, "%s\n", safe.data ?: "");
}

/* Samples miss most of what a brief instance does, so they would make its parts seem absent. */
static uint64_t typical_time_of(const struct explanation *explanation, const struct path_node *node)
{
    return explanation->choice.typical_count &&
                   (!node->is_sampled || explanation->typical_duration >= SHORTEST_SAMPLED_NS)
               ? node->typical_time
               : NO_NUMBER;
}

static void print_figures(FILE *out, const struct explanation *explanation, uint64_t time,
                          uint64_t typical_time)
{
    fprintf(out, "  %9s", show_duration(time).text);
    if (explanation->choice.typical_count)
        fprintf(out, "  %9s",
                typical_time == NO_NUMBER ? "?"
                : typical_time            ? show_duration(typical_time).text
                                          : "-");
    fputs("  ", out);
}

static void print_parts(FILE *out, const struct explanation *explanation)
{
    const struct path_node *root = explanation->tree.nodes.items[0];
    uint64_t rest = root->time, typical_rest = root->typical_time;

    if (!explanation->parts.count)
        return;
    fprintf(out, "\n  %9s%s  Where\n", "Time",
            explanation->choice.typical_count ? "    Typical" : "");
    VECTOR_FOR_EACH(part, &explanation->parts) {
        AUTO_FREE char *words = part_in_words(explanation, part);

        print_figures(out, explanation, part->last->time, typical_time_of(explanation, part->last));
        fprintf(out, "%*s", 2 * part->depth, "");
        print_escaped(out, words);
        if (!part->depth) {
            rest -= part->last->time;
            typical_rest -= MIN(part->last->typical_time, typical_rest);
        }
    }
    if (rest > root->time / 100) {
        print_figures(out, explanation, rest, typical_rest);
        fputs("elsewhere\n", out);
    }
}

struct error *explain_as_text(const struct explain_request *request, FILE *out)
{
    AUTO_EXPLANATION struct explanation explanation = {0};
    AUTO_STRINGS string_vector blind_spots = {0};

    TRY(explain_run(request, describe_briefly, &explanation));

    AUTO_FREE char *verdict = summarize(&explanation);
    AUTO_FREE char *place = locate(&explanation);
    print_escaped(out, verdict);
    print_escaped(out, place);
    print_parts(out, &explanation);
    list_blind_spots(&explanation, &blind_spots);
    if (blind_spots.count)
        fputc('\n', out);
    VECTOR_FOR_EACH(sentence, &blind_spots)
        print_escaped(out, *sentence);
    return NULL;
}

/* Takes the text, which may be NULL. */
static json_object *json_taking(char *text)
{
    AUTO_FREE char *taken = text;

    return taken ? json_verbatim(json_quote(taken, SIZE_MAX)) : NULL;
}

static json_object *json_of_part(const struct explanation *explanation,
                                 const struct explained_part *part)
{
    const struct path_node *node = part->last;
    const struct path_step *step = &node->step;

    return JSON_OBJECT({"depth", json_number(part->depth)}, {"time", json_number(node->time)},
                       {"typical", json_number(typical_time_of(explanation, node))},
                       {"kind", json_object_new_string(path_step_key(step->kind))},
                       {"name", json_taking(path_step_name(explanation->analysis, step))},
                       {"tid", json_number(step->thread ? step->thread->own_tid : NO_NUMBER)},
                       {"text", json_taking(part_in_words(explanation, part))});
}

struct error *explain_as_json(const struct explain_request *request, FILE *out)
{
    AUTO_EXPLANATION struct explanation explanation = {0};
    AUTO_STRINGS string_vector blind_spots = {0};

    TRY(explain_run(request, describe_briefly, &explanation));

    const struct subject_choice *choice = &explanation.choice;
    json_object *causes = json_object_new_array(), *unseen = json_object_new_array();
    VECTOR_FOR_EACH(part, &explanation.parts)
        json_object_array_add(causes, json_of_part(&explanation, part));
    list_blind_spots(&explanation, &blind_spots);
    VECTOR_FOR_EACH(sentence, &blind_spots)
        json_object_array_add(unseen, json_taking(TAKE(*sentence)));

    AUTO(json_object_put)
    json_object *answer = JSON_OBJECT(
        {"version", json_number(EXPLANATION_VERSION)},
        {"name", json_taking(copy_string(choice->name))},
        {"fields", json_taking(copy_string(explanation.excerpts->subject.fields))},
        {"tid", json_number(choice->subject.own_tid)},
        {"begin", json_object_new_int64(choice->subject.begin)},
        {"duration", json_number(choice->subject.duration)},
        {"has_ended", json_object_new_boolean(!choice->subject.is_unfinished)},
        {"typical", json_number(choice->typical_count ? explanation.typical_duration : NO_NUMBER)},
        {"summary", json_taking(summarize(&explanation))}, {"causes", causes}, {"unseen", unseen});
    fprintf(out, "%s\n", json_text_of(answer));
    return NULL;
}
