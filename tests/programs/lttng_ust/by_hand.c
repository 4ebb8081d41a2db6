/* Builds its provider at run time, and writes one payload in pieces of every size. */
#include <lttng/tracepoint.h>
#include <lttng/ust-events.h>
#include <lttng/ust-ringbuffer-context.h>

int lttng_ust_tracepoint_module_register(struct lttng_ust_tracepoint *const *, int);

#define INTEGER(type) lttng_ust_type_integer_define(type, LTTNG_UST_BYTE_ORDER, 10)
#define FIELD(name, type)                                      \
    &(struct lttng_ust_event_field)                            \
    {                                                          \
        sizeof(struct lttng_ust_event_field), name, type, 0, 0 \
    }

static const struct lttng_ust_type_string text = {
    {lttng_ust_type_string}, sizeof text, lttng_ust_string_encoding_UTF8};
static const struct lttng_ust_type_sequence some = {
    {lttng_ust_type_sequence}, sizeof some, "_some_length", INTEGER(int16_t), 0, 0};
static const struct lttng_ust_type_sequence none = {
    {lttng_ust_type_sequence}, sizeof none, "_none_length", INTEGER(int16_t), 0, 0};
static const struct lttng_ust_event_field *const fields[] = {
    FIELD("small", INTEGER(int8_t)),  FIELD("large", INTEGER(int64_t)),
    FIELD("name", &text.parent),      FIELD("_some_length", INTEGER(uint16_t)),
    FIELD("some", &some.parent),      FIELD("_none_length", INTEGER(uint8_t)),
    FIELD("none", &none.parent),      FIELD("ratio", lttng_ust_type_float_define(float)),
    FIELD("last", INTEGER(uint32_t)),
};

static const struct __attribute__((packed)) {
    int8_t small;
    int64_t large;
    char name[6];
    uint16_t some_length;
    int16_t some[3];
    uint8_t none_length;
    float ratio;
    uint32_t last;
} payload = {-2, -5000000000, "piece", 3, {1, -2, 3}, 0, 0.5f, 7};

static void probe(struct lttng_ust_event_common *event, size_t piece)
{
    struct lttng_ust_event_recorder *recorder = event->child;
    struct lttng_ust_probe_ctx caller = {sizeof caller, NULL};
    struct lttng_ust_ring_buffer_ctx context;

    lttng_ust_ring_buffer_ctx_init(&context, recorder, sizeof payload, 1, &caller);
    if (recorder->chan->ops->event_reserve(&context) < 0)
        return;
    for (size_t at = 0; at < sizeof payload; at += piece)
        recorder->chan->ops->event_write(&context, (const char *)&payload + at,
                                         piece < sizeof payload - at ? piece : sizeof payload - at,
                                         1);
    recorder->chan->ops->event_commit(&context);
}

int main(void)
{
    static struct lttng_ust_probe_desc provider;
    static const struct lttng_ust_tracepoint_class class = {
        sizeof class, fields, sizeof fields / sizeof *fields, (void (*)(void))probe, "", &provider};
    static const struct lttng_ust_event_desc event = {sizeof event, "made", &provider,
                                                      &class,       NULL,   NULL};
    static const struct lttng_ust_event_desc *const events[] = {&event};
    static struct lttng_ust_tracepoint point = {sizeof point, "hand", "made", 0, NULL, NULL, ""};
    static struct lttng_ust_tracepoint *const points[] = {&point};

    provider = (struct lttng_ust_probe_desc){sizeof provider, "hand", events, 1, 3, 0};
    lttng_ust_tracepoint_module_register(points, 1);

    struct lttng_ust_registered_probe *registered = lttng_ust_probe_register(&provider);
    for (size_t piece = 1; piece <= sizeof payload && point.state; piece++)
        probe(point.probes->data, piece);
    lttng_ust_probe_unregister(registered);
    return 0;
}
