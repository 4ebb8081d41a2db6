#include "ctl/probe.h"

#include "config/destination.h"
#include "config/probe_location.h"

#include <fcntl.h>

#define KERNEL_PROBE                                                 \
    lttng_kernel_probe_location, lttng_kernel_probe_location_status, \
        LTTNG_KERNEL_PROBE_LOCATION_STATUS_
#define METHOD(name) LTTNG_USERSPACE_PROBE_LOCATION_LOOKUP_METHOD_TYPE_##name
#define INSTRUMENTATION(name) LTTNG_USERSPACE_PROBE_LOCATION_FUNCTION_INSTRUMENTATION_TYPE_##name

struct lttng_kernel_probe_location *lttng_kernel_probe_location_symbol_create(const char *symbol,
                                                                              uint64_t offset)
{
    AUTO_FREE struct lttng_kernel_probe_location *location =
        lttng_kernel_probe_location_address_create(offset);

    return COPY_INTO(location->symbol, symbol) && *location->symbol ? TAKE(location) : NULL;
}

struct lttng_kernel_probe_location *lttng_kernel_probe_location_address_create(uint64_t address)
{
    struct lttng_kernel_probe_location *location = NEW(struct lttng_kernel_probe_location);

    location->offset = address;
    return location;
}

void lttng_kernel_probe_location_destroy(struct lttng_kernel_probe_location *location)
{
    free(location);
}

READER(lttng_kernel_probe_location, kernel_probe_location_get_type,
       enum lttng_kernel_probe_location_type, true,
       *self->symbol ? LTTNG_KERNEL_PROBE_LOCATION_TYPE_SYMBOL_OFFSET
                     : LTTNG_KERNEL_PROBE_LOCATION_TYPE_ADDRESS,
       LTTNG_KERNEL_PROBE_LOCATION_TYPE_UNKNOWN)
READER(lttng_kernel_probe_location, kernel_probe_location_symbol_get_name, const char *,
       *self->symbol, self->symbol, NULL)
GETTER(KERNEL_PROBE, kernel_probe_location_symbol_get_offset, uint64_t, *self->symbol, self->offset)
GETTER(KERNEL_PROBE, kernel_probe_location_address_get_address, uint64_t, !*self->symbol,
       self->offset)

char *kernel_probe_text(const struct lttng_kernel_probe_location *location)
{
    return probe_location_format(&(struct probe_location){
        .symbol = *location->symbol ? (char *)location->symbol : NULL, .offset = location->offset});
}

void kernel_probe_read(const char *text, struct lttng_kernel_probe_location *location)
{
    AUTO_LOCATION struct probe_location parts = {0};

    error_free(probe_location_parse(RULE_PROBE, text ?: "", &parts));
    COPY_INTO(location->symbol, parts.symbol);
    location->offset = parts.offset;
}

#define METHOD_MAKER(name, constant)                                                     \
    struct lttng_userspace_probe_location_lookup_method                                  \
        *lttng_userspace_probe_location_lookup_method_##name##_create(void)              \
    {                                                                                    \
        struct lttng_userspace_probe_location_lookup_method method = {METHOD(constant)}; \
                                                                                         \
        return copy_bytes(&method, sizeof method);                                       \
    }

METHOD_MAKER(function_elf, FUNCTION_ELF)
METHOD_MAKER(tracepoint_sdt, TRACEPOINT_SDT)
READER(lttng_userspace_probe_location_lookup_method,
       userspace_probe_location_lookup_method_get_type,
       enum lttng_userspace_probe_location_lookup_method_type, true, self->type, METHOD(UNKNOWN))

void lttng_userspace_probe_location_lookup_method_destroy(
    struct lttng_userspace_probe_location_lookup_method *method)
{
    free(method);
}

static struct lttng_userspace_probe_location *
open_location(const char *binary, const char *provider, const char *name,
              struct lttng_userspace_probe_location_lookup_method *method)
{
    AUTO_FREE struct lttng_userspace_probe_location *location =
        NEW(struct lttng_userspace_probe_location);

    if (!binary || !name || !method ||
        method->type != (provider ? METHOD(TRACEPOINT_SDT) : METHOD(FUNCTION_ELF)) ||
        !COPY_INTO(location->binary, binary) || !COPY_INTO(location->name, name) ||
        !COPY_INTO(location->provider, provider)) {
        status_of(BAD_ARGUMENT);
        return NULL;
    }
    location->descriptor = open(binary, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (location->descriptor < 0) {
        status_of(error_system(errno, "Cannot open %s", binary));
        return NULL;
    }
    location->method = *method;
    location->given_method = method;
    return TAKE(location);
}

struct lttng_userspace_probe_location *lttng_userspace_probe_location_function_create(
    const char *binary, const char *function,
    struct lttng_userspace_probe_location_lookup_method *method)
{
    return open_location(binary, NULL, function, method);
}

/* LTTng's header calls the second argument the probe, but its library takes the provider there. */
struct lttng_userspace_probe_location *lttng_userspace_probe_location_tracepoint_create(
    const char *binary, const char *provider, const char *probe,
    struct lttng_userspace_probe_location_lookup_method *method)
{
    return provider && *provider ? open_location(binary, provider, probe, method) : NULL;
}

void lttng_userspace_probe_location_destroy(struct lttng_userspace_probe_location *location)
{
    if (!location)
        return;
    close_cleanup(&location->descriptor);
    free(location->given_method);
    free(location);
}

struct lttng_userspace_probe_location *
userspace_probe_copy(const struct lttng_userspace_probe_location *location)
{
    struct lttng_userspace_probe_location *copy = copy_bytes(location, sizeof *location);

    copy->descriptor = fcntl(location->descriptor, F_DUPFD_CLOEXEC, 0);
    copy->given_method = NULL;
    return copy;
}

#define LOCATION_READER(name, ...) \
    READER(lttng_userspace_probe_location, userspace_probe_location_##name, __VA_ARGS__)

LOCATION_READER(get_type, enum lttng_userspace_probe_location_type, true,
                *self->provider ? LTTNG_USERSPACE_PROBE_LOCATION_TYPE_TRACEPOINT
                                : LTTNG_USERSPACE_PROBE_LOCATION_TYPE_FUNCTION,
                LTTNG_USERSPACE_PROBE_LOCATION_TYPE_UNKNOWN)
LOCATION_READER(get_lookup_method, const struct lttng_userspace_probe_location_lookup_method *,
                true, &self->method, NULL)
LOCATION_READER(function_get_binary_path, const char *, !*self->provider, self->binary, NULL)
LOCATION_READER(function_get_function_name, const char *, !*self->provider, self->name, NULL)
LOCATION_READER(function_get_binary_fd, int, !*self->provider, self->descriptor, -1)
LOCATION_READER(function_get_instrumentation_type,
                enum lttng_userspace_probe_location_function_instrumentation_type, !*self->provider,
                INSTRUMENTATION(ENTRY), INSTRUMENTATION(UNKNOWN))
LOCATION_READER(tracepoint_get_binary_path, const char *, *self->provider, self->binary, NULL)
LOCATION_READER(tracepoint_get_probe_name, const char *, *self->provider, self->name, NULL)
LOCATION_READER(tracepoint_get_provider_name, const char *, *self->provider, self->provider, NULL)
LOCATION_READER(tracepoint_get_binary_fd, int, *self->provider, self->descriptor, -1)

enum lttng_userspace_probe_location_status
lttng_userspace_probe_location_function_set_instrumentation_type(
    const struct lttng_userspace_probe_location *location,
    enum lttng_userspace_probe_location_function_instrumentation_type type)
{
    return location && !*location->provider && type == INSTRUMENTATION(ENTRY)
               ? LTTNG_USERSPACE_PROBE_LOCATION_STATUS_OK
               : LTTNG_USERSPACE_PROBE_LOCATION_STATUS_INVALID;
}

struct error *userspace_probe_text(const struct lttng_userspace_probe_location *location,
                                   char **text)
{
    AUTO_FREE char *binary = NULL;

    if (!location)
        return CTL_ERROR(LTTNG_ERR_PROBE_LOCATION_INVAL, "The user-space probe has no location");
    TRY(absolute_path(location->binary, &binary));
    *text = probe_location_format(
        &(struct probe_location){binary, *location->provider ? (char *)location->provider : NULL,
                                 .symbol = (char *)location->name});
    return NULL;
}

void userspace_probe_read(const char *text, struct lttng_userspace_probe_location *location)
{
    AUTO_LOCATION struct probe_location parts = {0};

    error_free(probe_location_parse(RULE_USERSPACE_PROBE, text ?: "", &parts));
    COPY_INTO(location->binary, parts.binary);
    COPY_INTO(location->name, parts.symbol);
    COPY_INTO(location->provider, parts.provider);
    location->method.type = parts.provider ? METHOD(TRACEPOINT_SDT) : METHOD(FUNCTION_ELF);
    location->descriptor = -1;
}
