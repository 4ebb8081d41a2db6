/* Any bytes, as a metadata file. Fed in two parts, they must mean what they mean in one. */
#include "fuzz.h"

#include "ctf/dialect.h"
#include "ctf/reader/plan.h"

struct outcome {
    bool is_whole;
    size_t event_count;
};

static struct outcome compile(const uint8_t *data, size_t size, size_t cut)
{
    __attribute__((cleanup(plan_free))) struct decode_plan plan = {0};
    __attribute__((cleanup(metadata_parser_free))) struct metadata_parser parser = {
        .schema = &plan.schema};
    AUTO(error_free)
    struct error *error =
        metadata_parse(&parser, data, cut) ?: metadata_parse(&parser, data + cut, size - cut) ?: plan_update(&plan);

    return (struct outcome){!error && !parser.is_cut_off, plan.events.count};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct outcome whole = compile(data, size, size);

    if (whole.is_whole) {
        struct outcome parts = compile(data, size, size * 2 / 3);

        if (!parts.is_whole || parts.event_count != whole.event_count)
            abort();
    }
    return 0;
}
