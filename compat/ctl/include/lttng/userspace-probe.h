/* Where a probe goes, in the kernel or in a program. */
#ifndef LTTNG_USERSPACE_PROBE_H
#define LTTNG_USERSPACE_PROBE_H

#include <lttng/event.h>

#ifdef __cplusplus
extern "C" {
#endif

struct lttng_kernel_probe_location;
struct lttng_userspace_probe_location;
struct lttng_userspace_probe_location_lookup_method;

enum lttng_userspace_probe_location_lookup_method_type {
    LTTNG_USERSPACE_PROBE_LOCATION_LOOKUP_METHOD_TYPE_FUNCTION_DEFAULT = 0,
    LTTNG_USERSPACE_PROBE_LOCATION_LOOKUP_METHOD_TYPE_FUNCTION_ELF = 1,
    LTTNG_USERSPACE_PROBE_LOCATION_LOOKUP_METHOD_TYPE_TRACEPOINT_SDT = 2,
    LTTNG_USERSPACE_PROBE_LOCATION_LOOKUP_METHOD_TYPE_UNKNOWN = -1
};

enum lttng_userspace_probe_location_status {
    LTTNG_USERSPACE_PROBE_LOCATION_STATUS_OK = 0,
    LTTNG_USERSPACE_PROBE_LOCATION_STATUS_INVALID = -1
};

enum lttng_userspace_probe_location_type {
    LTTNG_USERSPACE_PROBE_LOCATION_TYPE_FUNCTION = 0,
    LTTNG_USERSPACE_PROBE_LOCATION_TYPE_TRACEPOINT = 1,
    LTTNG_USERSPACE_PROBE_LOCATION_TYPE_UNKNOWN = -1
};

enum lttng_userspace_probe_location_function_instrumentation_type {
    LTTNG_USERSPACE_PROBE_LOCATION_FUNCTION_INSTRUMENTATION_TYPE_UNKNOWN = -1,
    LTTNG_USERSPACE_PROBE_LOCATION_FUNCTION_INSTRUMENTATION_TYPE_ENTRY = 0
};

enum lttng_kernel_probe_location_status {
    LTTNG_KERNEL_PROBE_LOCATION_STATUS_OK = 0,
    LTTNG_KERNEL_PROBE_LOCATION_STATUS_INVALID = -1
};

enum lttng_kernel_probe_location_type {
    LTTNG_KERNEL_PROBE_LOCATION_TYPE_SYMBOL_OFFSET = 0,
    LTTNG_KERNEL_PROBE_LOCATION_TYPE_ADDRESS = 1,
    LTTNG_KERNEL_PROBE_LOCATION_TYPE_UNKNOWN = -1
};

const struct lttng_userspace_probe_location *
lttng_event_get_userspace_probe_location(const struct lttng_event *event);
/* Takes over the location. The event must come from lttng_event_create(). */
int lttng_event_set_userspace_probe_location(struct lttng_event *event,
                                             struct lttng_userspace_probe_location *location);

enum lttng_kernel_probe_location_type
lttng_kernel_probe_location_get_type(const struct lttng_kernel_probe_location *self);
void lttng_kernel_probe_location_destroy(struct lttng_kernel_probe_location *location);

struct lttng_kernel_probe_location *lttng_kernel_probe_location_address_create(uint64_t address);
enum lttng_kernel_probe_location_status
lttng_kernel_probe_location_address_get_address(const struct lttng_kernel_probe_location *self,
                                                uint64_t *result);

struct lttng_kernel_probe_location *lttng_kernel_probe_location_symbol_create(const char *symbol,
                                                                              uint64_t offset);
const char *
lttng_kernel_probe_location_symbol_get_name(const struct lttng_kernel_probe_location *self);
enum lttng_kernel_probe_location_status
lttng_kernel_probe_location_symbol_get_offset(const struct lttng_kernel_probe_location *self,
                                              uint64_t *result);

enum lttng_userspace_probe_location_type
lttng_userspace_probe_location_get_type(const struct lttng_userspace_probe_location *self);
const struct lttng_userspace_probe_location_lookup_method *
lttng_userspace_probe_location_get_lookup_method(const struct lttng_userspace_probe_location *self);
void lttng_userspace_probe_location_destroy(struct lttng_userspace_probe_location *location);

/* These two open the binary and take over the method, or give NULL and leave it to the caller. */
struct lttng_userspace_probe_location *lttng_userspace_probe_location_function_create(
    const char *binary, const char *function,
    struct lttng_userspace_probe_location_lookup_method *method);
const char *lttng_userspace_probe_location_function_get_binary_path(
    const struct lttng_userspace_probe_location *self);
const char *lttng_userspace_probe_location_function_get_function_name(
    const struct lttng_userspace_probe_location *self);
int lttng_userspace_probe_location_function_get_binary_fd(
    const struct lttng_userspace_probe_location *self);
enum lttng_userspace_probe_location_function_instrumentation_type
lttng_userspace_probe_location_function_get_instrumentation_type(
    const struct lttng_userspace_probe_location *self);
enum lttng_userspace_probe_location_status
lttng_userspace_probe_location_function_set_instrumentation_type(
    const struct lttng_userspace_probe_location *location,
    enum lttng_userspace_probe_location_function_instrumentation_type type);

struct lttng_userspace_probe_location_lookup_method *
lttng_userspace_probe_location_lookup_method_function_elf_create(void);
struct lttng_userspace_probe_location_lookup_method *
lttng_userspace_probe_location_lookup_method_tracepoint_sdt_create(void);
enum lttng_userspace_probe_location_lookup_method_type
lttng_userspace_probe_location_lookup_method_get_type(
    const struct lttng_userspace_probe_location_lookup_method *self);
void lttng_userspace_probe_location_lookup_method_destroy(
    struct lttng_userspace_probe_location_lookup_method *method);

struct lttng_userspace_probe_location *lttng_userspace_probe_location_tracepoint_create(
    const char *binary, const char *provider, const char *probe,
    struct lttng_userspace_probe_location_lookup_method *method);
const char *lttng_userspace_probe_location_tracepoint_get_binary_path(
    const struct lttng_userspace_probe_location *self);
const char *lttng_userspace_probe_location_tracepoint_get_probe_name(
    const struct lttng_userspace_probe_location *self);
const char *lttng_userspace_probe_location_tracepoint_get_provider_name(
    const struct lttng_userspace_probe_location *self);
int lttng_userspace_probe_location_tracepoint_get_binary_fd(
    const struct lttng_userspace_probe_location *self);

#ifdef __cplusplus
}
#endif

#endif
