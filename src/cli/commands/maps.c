/* add-map-channel, show-maps and export-maps. */
#include "base/list.h"
#include "base/units.h"
#include "cli/session/current.h"
#include "cli/session/map_views.h"
#include "config/refusal.h"

#include <pwd.h>
#include <stdio.h>

static struct error *find_word(const char *option, const char *typed, const char *const *words,
                               int *index)
{
    AUTO_BUFFER struct buffer all = {0};

    for (int i = 0; typed && words[i]; i++) {
        if (strcmp(words[i], typed) == 0) {
            *index = i;
            return NULL;
        }
        buffer_printf(&all, "%s%s", !i ? "" : words[i + 1] ? ", " : " or ", words[i]);
    }
    return typed ? error_remedy(error_new("--%s cannot be \"%s\"", option, typed), "Give %s.",
                                all.data)
                 : NULL;
}

static struct error *read_type(const char *typed, enum domain *domain)
{
    int is_kernel = 0;

    TRY(find_word("type", typed, OPTION_WORDS("user", "kernel"), &is_kernel));
    *domain = is_kernel ? DOMAIN_KERNEL : DOMAIN_USER;
    return NULL;
}

static struct error *read_map(const struct arguments *arguments, struct map_config *map)
{
    uint64_t most_keys = MAP_DEFAULT_KEYS;
    int value_type = 0, each_match = false, per_process = false, drops_dead = false;

    if (!option_given(arguments, "type"))
        return error_remedy(error_new("A map channel needs a type"), "Give --type=user.");
    TRY(read_type(option_value(arguments, "type"), &map->domain));
    TRY(option_count(arguments, "max-key-count", &most_keys));
    TRY(option_word(arguments, "value-type", map_value_type_names, &value_type));
    TRY(option_word(arguments, "update-policy", OPTION_WORDS("per-event", "per-rule-match"),
                    &each_match));
    TRY(option_word(arguments, "buffer-ownership", OPTION_WORDS("user", "process"), &per_process));
    TRY(option_word(arguments, "dead-process-policy", OPTION_WORDS("sum-into-shared", "drop"),
                    &drops_dead));
    if (map->domain == DOMAIN_KERNEL && option_given(arguments, "buffer-ownership"))
        return error_new("--buffer-ownership needs --type=user");
    if (!per_process && option_given(arguments, "dead-process-policy"))
        return error_new("--dead-process-policy needs --buffer-ownership=process");
    *map = (struct map_config){arguments->operands[0],
                               map->domain,
                               value_type,
                               most_keys > UINT32_MAX ? UINT32_MAX : most_keys,
                               each_match,
                               per_process,
                               drops_dead};
    return NULL;
}

struct new_map {
    struct map_config map;
    char *name; /* that it has got */
};

static struct error *add_map(struct session_config *config, void *data)
{
    struct new_map *new = data;

    TRY(config_add_map(config, &new->map));
    free(new->name);
    new->name = copy_string(config->maps.items[config->maps.count - 1].name);
    return NULL;
}

static struct error *run_add_map_channel(struct arguments *arguments)
{
    struct new_map new = {0};
    const char *session;

    TRY(read_map(arguments, &new.map));
    TRY(choose_session(option_value(arguments, "session"), &session));

    struct error *error = edit_session(session, add_map, &new);
    AUTO_FREE char *name = new.name;
    TRY(error);
    /* The daemon makes the map before it answers the next request. */
    TRY(ask_about(REQUEST_GET, session, NULL));
    say("Map channel %s added to session %s.", name, session);
    return NULL;
}

const struct command add_map_channel_command = {
    .name = "add-map-channel",
    .synopsis = "--type=user|kernel [OPTION]... [NAME]",
    .summary = "Add counters to a session, for triggers to keep",
    .description = "A map holds a count, a sum or a histogram for each key, and writes no trace. "
                   "`add-trigger --action=incr-map-value` says what goes into it, while the "
                   "session is started, and `show-maps` reads it.",
    .options =
        (const struct command_option[]){
            {"type", 't', "TYPE", .help = "Whose events it counts: user or kernel"},
            SESSION_OPTION,
            {"max-key-count", 0, "COUNT", .help = "The most keys that it holds, not 4096"},
            {"value-type", 0, "TYPE", .help = "signed-int-max, signed-int-64 or signed-int-32"},
            {"update-policy", 0, "POLICY",
             .help =
                 "per-event, or per-rule-match to count once for each trigger that gives a key"},
            {"buffer-ownership", 0, "MODEL", .help = "Counters for each user, or for each process"},
            {"dead-process-policy", 0, "POLICY",
             .help = "What becomes of a process's counters: sum-into-shared, or drop"},
            {0},
        },
    .most_operands = 1,
    .has_result = true,
    .run = run_add_map_channel,
};

static struct error *read_ids(const struct arguments *arguments, const char *option,
                              number_vector *ids)
{
    FOR_EACH_GIVEN(given, arguments, option) {
        const bool is_user = strcmp(option, "uid") == 0;
        uint64_t *id = VECTOR_ADD(ids);

        if (parse_count(given->value, id))
            continue;

        const struct passwd *user = is_user ? getpwnam(given->value) : NULL;
        if (!user)
            return error_new("--%s takes a number%s, not \"%s\"", option,
                             is_user ? " or a user's name" : "", given->value);
        *id = user->pw_uid;
    }
    return NULL;
}

static void read_texts(const struct arguments *arguments, const char *option, string_vector *texts)
{
    FOR_EACH_GIVEN(given, arguments, option)
        *VECTOR_ADD(texts) = copy_string(given->value);
}

static struct error *read_selection(const struct arguments *arguments,
                                    struct map_selection *selection)
{
    static const char *const all_of[] = {[MAP_GROUP_USER] = "all-uids",
                                         [MAP_GROUP_PROCESS] = "all-pids",
                                         [MAP_GROUP_SHARED] = "shared",
                                         [MAP_GROUP_KERNEL] = "system"};
    int level = 0, by_value = false, descends = false;

    TRY(options_exclusive(arguments, "uid", "all-uids", NULL));
    TRY(options_exclusive(arguments, "pid", "all-pids", NULL));
    read_texts(arguments, "channel", &selection->channels);
    read_texts(arguments, "key", &selection->keys);
    read_texts(arguments, "key-glob", &selection->key_globs);
    FOR_EACH_GIVEN(given, arguments, "type") {
        enum domain domain;

        TRY(read_type(given->value, &domain));
        selection->domains |= 1U << domain;
    }
    for (size_t kind = 0; kind < COUNT_OF(all_of); kind++)
        selection->all_of |= option_given(arguments, all_of[kind]) << kind;
    TRY(read_ids(arguments, "uid", &selection->users));
    TRY(read_ids(arguments, "pid", &selection->processes));
    TRY(read_ids(arguments, "part-id", &selection->parts));
    TRY(read_ids(arguments, "cpu-id", &selection->parts));
    TRY(option_word(arguments, "per", OPTION_WORDS("channel", "owner", "cpu", "part"), &level));
    TRY(option_word(arguments, "sort-by", OPTION_WORDS("key", "value"), &by_value));
    TRY(option_word(arguments, "sort-order", OPTION_WORDS("asc", "desc"), &descends));
    selection->level = level > MAP_PER_PART ? MAP_PER_PART : level;
    selection->sorts_by_value = by_value;
    selection->descends = descends;
    selection->leaves_out_zeros = option_given(arguments, "non-init-values");
    return option_count(arguments, "limit", &selection->most_rows);
}

static void warn_once(struct error *warning)
{
    warn(warning);
    error_free(warning);
}

static void warn_of_misses(const struct map_reading *map)
{
    const char *name = map->config.name;

    if (map->without_room)
        warn_once(error_remedy(
            error_new("Map channel %s is full, and has turned away %s events", name,
                      show_count(map->without_room).text),
            "It holds %s keys, and up to %d histograms. Add one with a larger --max-key-count, or "
            "make keys of a field with fewer values.",
            show_count(map->config.most_keys).text, MAP_MOST_HISTOGRAMS));
    if (map->without_field)
        warn_once(error_remedy(
            error_new("%s events are not in map channel %s, as they lack a field that it takes",
                      show_count(map->without_field).text, name),
            "A key takes integers and texts, and a sum or a histogram takes numbers. `sillage list "
            "--userspace --fields` shows the fields."));
    if (map->unpaired)
        warn_once(error_remedy(
            error_new("%s spans are not in map channel %s, as their beginnings are not known",
                      show_count(map->unpaired).text, name),
            "They began before a session or a trigger last changed, or need a field `id` in both "
            "halves."));
    VECTOR_FOR_EACH(problem, &map->problems)
        warn_once(error_new("Map channel %s: %s", name, *problem));
}

static struct error *view_maps(const char *session, const struct map_selection *selection,
                               struct reply *reply, map_views *views)
{
    AUTO_STRINGS string_vector names = {0};

    TRY(ask_about(REQUEST_READ_MAPS, session, reply));
    VECTOR_FOR_EACH(map, &reply->maps) {
        *VECTOR_ADD(&names) = copy_string(map->config.name);
        if (map_is_selected(selection, &map->config)) {
            warn_of_misses(map);
            map_views_add(views, map, selection);
        }
    }
    VECTOR_FOR_EACH(name, &selection->channels) {
        if (!strings_contain(&names, *name))
            return error_remedy(error_new("Session %s has no map channel %s", session, *name),
                                "`sillage list %s` shows its channels.", session);
    }
    return NULL;
}

static struct error *run_show_maps(struct arguments *arguments)
{
    __attribute__((cleanup(map_selection_free))) struct map_selection selection = {.most_rows =
                                                                                       UINT64_MAX};
    __attribute__((cleanup(map_views_free))) map_views views = {0};
    AUTO_REPLY struct reply reply = {0};
    AUTO_BUFFER struct buffer metrics = {0};
    const char *session;

    TRY(read_selection(arguments, &selection));
    TRY(choose_session(option_value(arguments, "session"), &session));
    TRY(view_maps(session, &selection, &reply, &views));
    if (option_given(arguments, "prometheus")) {
        if (general.format != FORMAT_TEXT)
            return error_new("--prometheus cannot be given with --mi or --json");
        map_views_as_prometheus(&views, session, &metrics);
        fputs(metrics.data, stdout);
        return NULL;
    }
    if (!reply.maps.count)
        say("Session %s has no map channel. `sillage add-map-channel` adds one.", session);
    map_views_say(&views, session);
    map_views_describe(&views, session, result());
    return NULL;
}

const struct command show_maps_command = {
    .name = "show-maps",
    .synopsis = "[OPTION]...",
    .summary = "Show the counters of a session's maps",
    .description = "Options that choose counters may be repeated. The values are read one by one "
                   "while programs go on; stop the session first for those of one moment.",
    .options =
        (const struct command_option[]){
            SESSION_OPTION,
            {"prometheus", .help = "Print Prometheus's text format"},
            {"per", 0, "LEVEL", .help = "A table for each channel, owner or cpu"},
            {"channel", 'c', "CHANNEL", .help = "Only this map channel"},
            {"type", 0, "TYPE", .help = "Only the map channels of this type: user or kernel"},
            {"key", 0, "KEY", .help = "Only this key"},
            {"key-glob", 0, "PATTERN", .help = "Only the keys that match"},
            {"non-init-values", .help = "Only the counters that are not zero"},
            {"uid", 0, "USER", .help = "This user's counters"},
            {"all-uids", .help = "The counters of all users"},
            {"pid", 0, "PID", .help = "This process's counters"},
            {"all-pids", .help = "The counters of all processes"},
            {"shared", .help = "The daemon's counters, with those of processes that have ended"},
            {"system", .help = "The kernel's counters"},
            {"cpu-id", 0, "CPU", .help = "Only what was counted on this CPU"},
            {"part-id", 0, "CPU", .help = "The same"},
            {"sort-by", 0, "COLUMN", .help = "Order by key, or by value"},
            {"sort-order", 0, "ORDER", .help = "asc or desc"},
            {"limit", 0, "COUNT", .help = "Only the first rows of each table"},
            {0},
        },
    .has_result = true,
    .run = run_show_maps,
};

static struct error *run_export_maps(struct arguments *arguments)
{
    const struct map_selection everything = {.level = MAP_PER_PART, .most_rows = UINT64_MAX};
    __attribute__((cleanup(map_views_free))) map_views views = {0};
    AUTO_REPLY struct reply reply = {0};
    AUTO_BUFFER struct buffer script = {0};
    const char *session;

    TRY(option_word(arguments, "format", OPTION_WORDS("sqlite"), &(int){0}));
    TRY(choose_session(option_value(arguments, "session"), &session));
    TRY(view_maps(session, &everything, &reply, &views));
    map_views_as_sql(&views, &reply.maps, &script);
    if (general.format != FORMAT_TEXT)
        add_text(add_object(result(), "export-maps"), "output", script.data);
    else
        fputs(script.data, stdout);
    return NULL;
}

const struct command export_maps_command = {
    .name = "export-maps",
    .synopsis = "[--session=SESSION]",
    .summary = "Print the counters of a session's maps as an SQL script",
    .description = "The script is for sqlite3. Its view `vmap` has a row for each key, owner and "
                   "CPU, and its table `buckets` has the histograms.",
    .options =
        (const struct command_option[]){
            SESSION_OPTION, {"format", 'f', "FORMAT", .help = "sqlite, the only one"}, {0}},
    .has_result = true,
    .run = run_export_maps,
};
