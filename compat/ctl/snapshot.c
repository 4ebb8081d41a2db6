/* Snapshots and their outputs. */
#include "ctl/snapshot.h"

#include "config/destination.h"
#include "session/locate.h"

struct lttng_snapshot_output {
    uint32_t id;
    uint64_t max_size; /* UINT64_MAX until it is set */
    char name[LTTNG_NAME_MAX];
    char control_url[LTTNG_PATH_MAX], data_url[LTTNG_PATH_MAX];
};

struct lttng_snapshot_output_list {
    size_t next, count;
    struct lttng_snapshot_output outputs[];
};

struct lttng_snapshot_output *lttng_snapshot_output_create(void)
{
    struct lttng_snapshot_output *output = NEW(struct lttng_snapshot_output);

    output->max_size = UINT64_MAX;
    return output;
}

void lttng_snapshot_output_destroy(struct lttng_snapshot_output *output)
{
    free(output);
}

uint32_t lttng_snapshot_output_get_id(const struct lttng_snapshot_output *output)
{
    return output ? output->id : 0;
}

uint64_t lttng_snapshot_output_get_maxsize(const struct lttng_snapshot_output *output)
{
    return output ? output->max_size : 0;
}

const char *lttng_snapshot_output_get_name(const struct lttng_snapshot_output *output)
{
    return output ? output->name : NULL;
}

const char *lttng_snapshot_output_get_ctrl_url(const struct lttng_snapshot_output *output)
{
    return output ? output->control_url : NULL;
}

const char *lttng_snapshot_output_get_data_url(const struct lttng_snapshot_output *output)
{
    return output ? output->data_url : NULL;
}

int lttng_snapshot_output_set_id(uint32_t id, struct lttng_snapshot_output *output)
{
    if (!output || !id)
        return status_of(BAD_ARGUMENT);
    output->id = id;
    return 0;
}

int lttng_snapshot_output_set_size(uint64_t size, struct lttng_snapshot_output *output)
{
    if (!output)
        return status_of(BAD_ARGUMENT);
    output->max_size = size;
    return 0;
}

#define SET_TEXT(member, text)                                            \
    status_of(output && (text) && strlen(text) < sizeof output->member && \
                      COPY_INTO(output->member, text)                     \
                  ? NULL                                                  \
                  : BAD_ARGUMENT)

int lttng_snapshot_output_set_name(const char *name, struct lttng_snapshot_output *output)
{
    return SET_TEXT(name, name);
}

int lttng_snapshot_output_set_ctrl_url(const char *url, struct lttng_snapshot_output *output)
{
    return SET_TEXT(control_url, url);
}

int lttng_snapshot_output_set_data_url(const char *url, struct lttng_snapshot_output *output)
{
    return SET_TEXT(data_url, url);
}

static int set_place(const char *url, const char *data_url, bool is_remote,
                     struct lttng_snapshot_output *output)
{
    AUTO_FREE char *destination = NULL;
    struct error *error = destination_of(url, data_url, &destination);

    if (error || !destination || destination_is_remote(destination) != is_remote)
        return status_of(error ?: BAD_ARGUMENT);
    return lttng_snapshot_output_set_ctrl_url(url, output)
               ?: lttng_snapshot_output_set_data_url(data_url, output);
}

int lttng_snapshot_output_set_local_path(const char *path, struct lttng_snapshot_output *output)
{
    return set_place(path, "", false, output);
}

int lttng_snapshot_output_set_network_url(const char *url, struct lttng_snapshot_output *output)
{
    return set_place(url, "", true, output);
}

int lttng_snapshot_output_set_network_urls(const char *control_url, const char *data_url,
                                           struct lttng_snapshot_output *output)
{
    return data_url ? set_place(control_url, data_url, true, output) : status_of(BAD_ARGUMENT);
}

struct error *snapshot_output_model(const struct lttng_snapshot_output *given,
                                    struct snapshot_output *output)
{
    if (!given)
        return BAD_ARGUMENT;
    output->id = given->id;
    output->name = *given->name ? copy_string(given->name) : NULL;
    output->max_size = given->max_size == UINT64_MAX ? 0 : given->max_size;
    return destination_of(given->control_url, given->data_url, &output->destination);
}
#define AUTO_OUTPUT __attribute__((cleanup(snapshot_output_clear)))

int lttng_snapshot_add_output(const char *session_name, struct lttng_snapshot_output *output)
{
    AUTO_OUTPUT struct snapshot_output wanted = {0};
    struct error *error = snapshot_output_model(output, &wanted);

    if (!error && !wanted.destination)
        error = REFUSE(REFUSED_INVALID, "The snapshot output has no path or URL");
    return status_of(error ?: edit(session_name, config_add_snapshot_output, &wanted))
               ?: lttng_snapshot_output_set_id(wanted.id, output);
}

static struct error *delete_from(struct session_config *config, void *data)
{
    const struct snapshot_output *output = data;

    return config_delete_snapshot_output(config, output->id ? NULL : output->name, output->id);
}

int lttng_snapshot_del_output(const char *session_name, struct lttng_snapshot_output *output)
{
    AUTO_OUTPUT struct snapshot_output wanted = {0};

    return status_of(snapshot_output_model(output, &wanted)
                         ?: edit(session_name, delete_from, &wanted));
}

void snapshot_output_describe(const struct snapshot_output *source,
                              struct lttng_snapshot_output *output)
{
    AUTO_FREE char *control_url = NULL, *data_url = NULL;

    if (source->destination)
        destination_split(source->destination, &control_url, &data_url);
    output->id = source->id;
    output->max_size = source->max_size;
    COPY_INTO(output->name, source->name);
    COPY_INTO(output->control_url, control_url);
    COPY_INTO(output->data_url, data_url);
}

static struct error *list_outputs(const char *session_name,
                                  struct lttng_snapshot_output_list **list)
{
    AUTO_REPLY struct reply reply = {0};

    if (!list)
        return BAD_ARGUMENT;
    TRY(ask_about(REQUEST_GET, session_name, &reply));

    const struct session_config *config = reply.session.config;
    TRY(config_require_snapshot_mode(config));
    *list = allocate(1, sizeof **list +
                            config->snapshot_outputs.count * sizeof(struct lttng_snapshot_output));
    VECTOR_FOR_EACH(source, &config->snapshot_outputs)
        snapshot_output_describe(source, &(*list)->outputs[(*list)->count++]);
    return NULL;
}

int lttng_snapshot_list_output(const char *session_name, struct lttng_snapshot_output_list **list)
{
    return status_of(list_outputs(session_name, list));
}

struct lttng_snapshot_output *
lttng_snapshot_output_list_get_next(struct lttng_snapshot_output_list *list)
{
    return list && list->next < list->count ? &list->outputs[list->next++] : NULL;
}

void lttng_snapshot_output_list_destroy(struct lttng_snapshot_output_list *list)
{
    free(list);
}

static struct error *record(const char *session_name, const struct lttng_snapshot_output *given)
{
    AUTO_OUTPUT struct snapshot_output output = {0};
    AUTO_REPLY struct reply reply = {0};

    if (!session_name)
        return BAD_ARGUMENT;
    if (given)
        TRY(snapshot_output_model(given, &output));
    TRY(ask(&(struct request){REQUEST_SNAPSHOT, session_name, .output = &output}, &reply));
    if (reply.path && !destination_is_remote(reply.path))
        remember_trace(session_name, reply.path);
    return NULL;
}

int lttng_snapshot_record(const char *session_name, struct lttng_snapshot_output *output,
                          int wait __attribute__((unused)))
{
    return status_of(record(session_name, output));
}
