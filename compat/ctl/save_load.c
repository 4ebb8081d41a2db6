/*
 * Session files. These functions run `sillage save` and `sillage load`, so that there is one code
 * for the rules of both, and so that no caller has to load an XML parser.
 */
#include "config/destination.h"
#include "ctl/accessors.h"
#include "daemon/client/child.h"

#include <dlfcn.h>
#include <libgen.h>

struct lttng_save_session_attr {
    char *session_name, *output_url;
    bool overwrite, no_triggers, omit_name, omit_output;
};

struct lttng_load_session_attr {
    char *session_name, *input_url;
    char *override_session_name, *override_url, *override_ctrl_url, *override_data_url;
    bool overwrite, no_triggers;
};

static int set_name(char **place, const char *name)
{
    if (name && strlen(name) >= LTTNG_NAME_MAX)
        return status_of(REFUSE(REFUSED_NAME, "The session's name is too long"));
    replace_string(place, name);
    return 0;
}

static int set_url(char **place, const char *url)
{
    AUTO_FREE char *destination = NULL;
    const int status = url ? status_of(destination_parse(url, &destination)) : 0;

    if (!status)
        replace_string(place, url);
    return status;
}

/* It is kept as an absolute path. */
static int set_path(char **place, const char *url)
{
    AUTO_FREE char *path = NULL;
    const int status = url ? status_of(destination_parse(url, &path)) : 0;

    if (status || destination_is_remote(path))
        return status ?: status_of(REFUSE(REFUSED_INVALID, "Session files cannot be at %s", url));
    replace_string(place, path);
    return 0;
}

/* It can be judged only beside the other half. */
static int set_half_url(char **place, const char *url)
{
    if (url && !strstr(url, "://"))
        return status_of(REFUSE(REFUSED_INVALID, "%s is no relay's URL", url));
    replace_string(place, url);
    return 0;
}

#define TEXT(verb, member, set)                                                                    \
    const char *lttng_##verb##_session_attr_get_##member(struct lttng_##verb##_session_attr *attr) \
    {                                                                                              \
        return attr ? attr->member : NULL;                                                         \
    }                                                                                              \
    int lttng_##verb##_session_attr_set_##member(struct lttng_##verb##_session_attr *attr,         \
                                                 const char *value)                                \
    {                                                                                              \
        return attr ? set(&attr->member, value) : status_of(BAD_ARGUMENT);                         \
    }
#define FLAG(verb, member)                                                                 \
    int lttng_##verb##_session_attr_get_##member(struct lttng_##verb##_session_attr *attr) \
    {                                                                                      \
        return attr ? attr->member : status_of(BAD_ARGUMENT);                              \
    }                                                                                      \
    int lttng_##verb##_session_attr_set_##member(struct lttng_##verb##_session_attr *attr, \
                                                 int value)                                \
    {                                                                                      \
        if (attr)                                                                          \
            attr->member = value;                                                          \
        return attr ? 0 : status_of(BAD_ARGUMENT);                                         \
    }

/* clang-format off */
TEXT(save, session_name, set_name)
TEXT(save, output_url, set_path)
FLAG(save, overwrite)
FLAG(save, no_triggers)
FLAG(save, omit_name)
FLAG(save, omit_output)
TEXT(load, session_name, set_name)
TEXT(load, input_url, set_path)
TEXT(load, override_session_name, set_name)
TEXT(load, override_url, set_url)
TEXT(load, override_ctrl_url, set_half_url)
TEXT(load, override_data_url, set_half_url)
FLAG(load, overwrite)
FLAG(load, no_triggers)
/* clang-format on */

struct lttng_save_session_attr *lttng_save_session_attr_create(void)
{
    return NEW(struct lttng_save_session_attr);
}

struct lttng_load_session_attr *lttng_load_session_attr_create(void)
{
    return NEW(struct lttng_load_session_attr);
}

void lttng_save_session_attr_destroy(struct lttng_save_session_attr *attr)
{
    if (!attr)
        return;
    free(attr->session_name);
    free(attr->output_url);
    free(attr);
}

void lttng_load_session_attr_destroy(struct lttng_load_session_attr *attr)
{
    if (!attr)
        return;
    free(attr->session_name);
    free(attr->input_url);
    free(attr->override_session_name);
    free(attr->override_url);
    free(attr->override_ctrl_url);
    free(attr->override_data_url);
    free(attr);
}

/* A value of "" makes it a flag, and NULL leaves it out. */
struct passed_option {
    const char *name, *value;
};

/* The phrases are LTTng's, which the commands keep for the sake of scripts. */
static struct error *with_code(struct error *error, enum lttng_error_code otherwise)
{
    static const struct {
        const char *phrase;
        enum lttng_error_code code;
    } failures[] = {
        {"Session file already exists", LTTNG_ERR_SAVE_FILE_EXIST},
        {"Session name already exists", LTTNG_ERR_EXIST_SESS},
        {"Session file not found", LTTNG_ERR_LOAD_SESSION_NOENT},
        {"Trigger already registered", LTTNG_ERR_TRIGGER_EXISTS},
    };

    for (size_t index = 0; error && index < COUNT_OF(failures); index++)
        if (strstr(error->cause, failures[index].phrase))
            return error_code(error, -(int)failures[index].code);
    return error_code(error, -(int)otherwise);
}

static struct error *run(const char *verb, const struct passed_option *options, const char *session,
                         enum lttng_error_code failure)
{
    AUTO_STRINGS string_vector words = {0};
    AUTO_BUFFER struct buffer output = {0};
    Dl_info library;
    AUTO_FREE char *path = dladdr((void *)run, &library) ? realpath(library.dli_fname, NULL) : NULL;

    if (!path)
        return error_new("Cannot find where Sillage is installed");
    /* The library is in PREFIX/COMPAT_DIRECTORY/lib. */
    *VECTOR_ADD(&words) = format_string("%s/../../../../bin/sillage", dirname(path));
    *VECTOR_ADD(&words) = copy_string("--no-sessiond");
    *VECTOR_ADD(&words) = copy_string(verb);
    for (; options->name; options++)
        if (options->value)
            *VECTOR_ADD(&words) = format_string("--%s%s%s", options->name,
                                                *options->value ? "=" : "", options->value);
    *VECTOR_ADD(&words) = copy_string(session ? "--" : "--all");
    *VECTOR_ADD(&words) = copy_string(session);
    *VECTOR_ADD(&words) = NULL;
    return with_code(spawn_and_gather(words.items, -1, &output), failure);
}

static struct error *save(const struct lttng_save_session_attr *attr)
{
    const struct passed_option options[] = {
        {"output-path", attr->output_url},
        {"force", attr->overwrite ? "" : NULL},
        {"no-triggers", attr->no_triggers ? "" : NULL},
        {0},
    };

    if (attr->omit_name || attr->omit_output)
        return CTL_ERROR(LTTNG_ERR_NOT_SUPPORTED,
                         "omit_name and omit_output are not supported: override them at the load");
    TRY(attr->session_name ? ask_about(REQUEST_GET, attr->session_name, NULL)
                           : ask(&(struct request){.kind = REQUEST_HELLO}, NULL));
    return run("save", options, attr->session_name, LTTNG_ERR_SAVE_IO_FAIL);
}

int lttng_save_session(struct lttng_save_session_attr *attr)
{
    return status_of(attr ? save(attr) : BAD_ARGUMENT);
}

static struct error *load(const struct lttng_load_session_attr *attr)
{
    AUTO_FREE char *relay = NULL;

    if (attr->override_ctrl_url || attr->override_data_url) {
        if (attr->override_url || !attr->override_ctrl_url || !attr->override_data_url)
            return REFUSE(REFUSED_INVALID, "Override one URL, or both of control and data");
        TRY(destination_join(attr->override_ctrl_url, attr->override_data_url, &relay));
    }
    if (attr->override_session_name && !attr->session_name)
        return REFUSE(REFUSED_INVALID, "A new name needs the name of the one session to load");
    TRY(ask(&(struct request){.kind = REQUEST_HELLO}, NULL));
    if (attr->input_url && access(attr->input_url, R_OK) != 0)
        return error_code(error_system(errno, "Cannot read %s", attr->input_url),
                          errno == ENOENT ? -LTTNG_ERR_LOAD_SESSION_NOENT : -LTTNG_ERR_EPERM);

    const struct passed_option options[] = {
        {"input-path", attr->input_url},
        {"override-name", attr->override_session_name},
        {"override-url", relay ?: attr->override_url},
        {"force", attr->overwrite ? "" : NULL},
        {"no-triggers", attr->no_triggers ? "" : NULL},
        {0},
    };
    return run("load", options, attr->session_name, LTTNG_ERR_LOAD_INVALID_CONFIG);
}

int lttng_load_session(struct lttng_load_session_attr *attr)
{
    return status_of(attr ? load(attr) : BAD_ARGUMENT);
}
