/*
 * What a shell should offer next, from the table of commands. The scripts of packaging/completion
 * read the answer. Its first line is one of these, and any further lines are words to offer:
 *
 *     words N     the words complete what follows the first N bytes of the current one
 *     paths N     so do the names of files
 *     program N   another program's command line starts at word N, where `sillage` is word 0
 */
#include "base/starts_with.h"
#include "cli/command.h"
#include "daemon/client/client.h"

#include <ctype.h>
#include <stdio.h>

struct position {
    const struct command *command;
    const struct command_option *awaiting; /* its value is the current word */
    const char *session;                   /* as --session gave it, or NULL */
    bool options_ended;
    int operand_count;
    int program_start; /* or 0 */
};

static void offer(const char *typed, const char *word)
{
    for (const char *letter = word; *letter; letter++)
        if (iscntrl((unsigned char)*letter))
            return;
    if (starts_with(word, typed))
        puts(word);
}

/* Whatever goes wrong, there is then just nothing to offer. */
static bool ask(struct client *client, struct request request, struct reply *reply)
{
    AUTO(error_free) struct error *error = client_request(client, &request, reply);

    return !error;
}

static void offer_from_session(struct client *client, const char *session, enum completion what,
                               const char *typed)
{
    AUTO_REPLY struct reply reply = {0};

    if (!ask(client, (struct request){REQUEST_GET, .session = session}, &reply))
        return;
    VECTOR_FOR_EACH(channel, &reply.session.config->channels) {
        if (what == COMPLETE_CHANNEL)
            offer(typed, channel->name);
        else
            VECTOR_FOR_EACH(rule, &channel->rules)
                offer(typed, rule->name);
    }
}

static void offer_from_daemon(const char *session, enum completion what, const char *typed)
{
    AUTO(client_close) struct client *client = NULL;
    AUTO_REPLY struct reply sessions = {0}, programs = {0};

    /* A frozen daemon must not freeze the prompt for long. */
    setenv("SILLAGE_TIMEOUT", "1s", true);

    AUTO(error_free) struct error *error = client_connect(NULL, &client);
    if (error || !ask(client, (struct request){.kind = REQUEST_LIST_SESSIONS}, &sessions))
        return;
    VECTOR_FOR_EACH(state, &sessions.sessions) {
        if (what != COMPLETE_CHANNEL && what != COMPLETE_EVENT)
            offer(typed, state->config->name);
        else if (!session || strcmp(session, state->config->name) == 0)
            offer_from_session(client, state->config->name, what, typed);
    }
    if (what == COMPLETE_EVENT &&
        ask(client, (struct request){.kind = REQUEST_LIST_PROGRAMS}, &programs))
        VECTOR_FOR_EACH(program, &programs.programs)
            VECTOR_FOR_EACH(event, &program->events)
                offer(typed, event->name);
}

static void complete_value(const struct position *position, enum completion what, const char *word,
                           const char *value)
{
    const char *comma = strrchr(value, ',');
    bool is_path = what == COMPLETE_PATH || what == COMPLETE_TRACE || what == COMPLETE_PROGRAM;

    if (comma && (what == COMPLETE_EVENT || what == COMPLETE_CHANNEL))
        value = comma + 1;
    printf("%s %td\n", is_path ? "paths" : "words", value - word);
    if (what == COMPLETE_TRACE || (!is_path && what != COMPLETE_NOTHING))
        offer_from_daemon(position->session, what, value);
}

/* The option of a word that takes a value. `*value` is NULL if that is in the next word. */
static const struct command_option *valued_option(const struct command *command, const char *word,
                                                  const char **value)
{
    size_t length = strcspn(word, "=");

    for (const char *letter = word + 1; *letter; letter++) {
        FOR_EACH_OPTION(row, command) {
            if (!row->value)
                continue;
            if (word[1] != '-' && row->letter == *letter) {
                *value = letter[1] ? letter + 1 : NULL;
                return row;
            }
            if (word[1] == '-' && strlen(row->name) == length - 2 &&
                strncmp(row->name, word + 2, length - 2) == 0) {
                *value = word[length] ? word + length + 1 : NULL;
                return row;
            }
        }
    }
    return NULL;
}

static void pass_word(struct position *position, const char *word, int number)
{
    const struct command_option *option = TAKE(position->awaiting);
    const char *value = word;

    if (option) {
        /* The word is its value. */
    } else if (position->options_ended || word[0] != '-' || !word[1]) {
        if (!position->operand_count++ && position->command->options_end_at_operand)
            position->program_start = number;
    } else if (strcmp(word, "--") == 0) {
        position->options_ended = true;
    } else if ((option = valued_option(position->command, word, &value)) && !value &&
               option->value[0] != '[') {
        position->awaiting = option;
    }
    if (option && option->completion == COMPLETE_SESSION)
        position->session = value;
}

static void offer_options(const struct command *command, const char *typed)
{
    puts("words 0");
    offer(typed, "--help");
    FOR_EACH_OPTION(row, command) {
        AUTO_FREE char *word = format_string("--%s", row->name);

        if (!row->refusal)
            offer(typed, word);
    }
}

/* The forms of a command with actions each start with one, or with several and bars between. */
static bool offer_actions(const struct command *command, const char *typed)
{
    AUTO_FREE char *forms = copy_string(command->synopsis ?: "");

    if (!islower(*forms))
        return false;
    puts("words 0");
    for (char *rest = forms, *form; (form = strsep(&rest, "\n"));)
        while (form && (islower(*form) || *form == '|')) {
            const char *word = strsep(&form, " ");

            if (*word != '|')
                offer(typed, word);
        }
    return true;
}

static void complete_argument(const struct position *position, const char *word, int number)
{
    const struct command *command = position->command;
    const char *value = NULL;

    if (position->program_start) {
        printf("program %d\n", position->program_start);
    } else if (position->awaiting) {
        complete_value(position, position->awaiting->completion, word, word);
    } else if (word[0] == '-' && !position->options_ended) {
        const struct command_option *option = valued_option(command, word, &value);

        if (value)
            complete_value(position, option->completion, word, value);
        else
            offer_options(command, word);
    } else if (command->options_end_at_operand) {
        printf("program %d\n", number);
    } else if (position->operand_count || !offer_actions(command, word)) {
        bool is_full = position->operand_count == command->most_operands;

        complete_value(position, is_full ? COMPLETE_NOTHING : command->operand_completion, word,
                       word);
    }
}

void print_completions(char *const *words, int count)
{
    const char *current = count ? words[count - 1] : "";
    struct position position = {0};

    for (int i = 0; i < count - 1 && !position.program_start; i++) {
        if (position.command)
            pass_word(&position, words[i], i + 1);
        else
            error_free(command_find(words[i], &position.command));
    }
    if (position.command && strcmp(position.command->name, "help") != 0) {
        complete_argument(&position, current, count);
        return;
    }
    puts("words 0");
    for (const struct command *const *row = commands; *row; row++)
        offer(current, (*row)->name);
}
