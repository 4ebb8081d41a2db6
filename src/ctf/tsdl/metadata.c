#include "ctf/metadata.h"

#include "base/vector.h"
#include "ctf/compressed/notice.h"
#include "ctf/packet.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>

#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? "be" : "le")
/* Events spell this out, as a live babeltrace 1 forgets the aliases of earlier metadata. */
#define UNSIGNED(bits) "integer { size = " bits "; align = 8; signed = false; }"

struct ctf_date ctf_date(int64_t seconds)
{
    struct ctf_date date = {""};
    struct tm parts;

    if (localtime_r(&(time_t){seconds}, &parts))
        strftime(date.text, sizeof date.text, "%Y%m%dT%H%M%S%z", &parts);
    return date;
}

struct boot_id boot_id(void)
{
    struct boot_id id = {""};
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");

    if (file) {
        if (fscanf(file, "%36[-0-9a-f]", id.text) != 1)
            id.text[0] = 0;
        fclose(file);
    }
    return id;
}

static void write_string(struct buffer *out, const char *text)
{
    buffer_append_string(out, "\"");
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            buffer_printf(out, "\\%c", *text);
        else if (iscntrl((unsigned char)*text))
            buffer_printf(out, "\\%03o", *text);
        else
            buffer_append(out, text, 1);
    }
    buffer_append_string(out, "\"");
}

void ctf_write_text(struct buffer *out, const char *name, const char *text)
{
    buffer_printf(out, "\t%s = ", name);
    write_string(out, text);
    buffer_append_string(out, ";\n");
}

void ctf_write_number(struct buffer *out, const char *name, uint64_t number)
{
    buffer_printf(out, "\t%s = %" PRIu64 ";\n", name, number);
}

static void write_trace(struct buffer *out, const struct ctf_trace *trace)
{
    buffer_append_string(out, CTF_TSDL_SIGNATURE);
    if (trace->is_compressed)
        buffer_append_string(out, COMPRESSION_NOTICE);
    for (int bits = 8; bits <= 64; bits *= 2)
        buffer_printf(out,
                      "typealias integer { size = %d; align = 8; signed = false; } := uint%d_t;\n",
                      bits, bits);
    buffer_append_string(out, "\ntrace {\n\tmajor = 1;\n\tminor = 8;\n\tuuid = \"");
    for (int at = 0; at < 16; at++)
        buffer_printf(out, at >= 4 && at <= 10 && at % 2 == 0 ? "-%02x" : "%02x", trace->uuid[at]);
    buffer_printf(out,
                  "\";\n"
                  "\tbyte_order = %s;\n"
                  "\tpacket.header := struct {\n"
                  "\t\tuint32_t magic;\n"
                  "\t\tuint8_t uuid[16];\n"
                  "\t\tuint32_t stream_id;\n"
                  "\t\tuint64_t stream_instance_id;\n"
                  "\t};\n"
                  "};\n\n",
                  NATIVE_ORDER);
}

/* Viewers choose their analyses by the tracer's name and version, so those name the layout. */
static void write_environment(struct buffer *out, const struct ctf_trace *trace)
{
    struct utsname system = {0};

    uname(&system);
    buffer_append_string(out, "env {\n");
    ctf_write_text(out, "domain", trace->is_kernel ? "kernel" : "ust");
    ctf_write_text(out, "tracer_name", trace->is_kernel ? "lttng-modules" : "lttng-ust");
    buffer_append_string(out,
                         "\ttracer_major = 2;\n\ttracer_minor = 13;\n\ttracer_patchlevel = 0;\n");
    if (trace->is_kernel) {
        ctf_write_text(out, "sysname", system.sysname);
        ctf_write_text(out, "kernel_release", system.release);
        ctf_write_text(out, "kernel_version", system.version);
        ctf_write_text(out, "trace_buffering_scheme", "global");
    } else {
        ctf_write_text(out, "tracer_buffering_scheme", trace->program ? "pid" : "uid");
        buffer_printf(out, "\ttracer_buffering_id = %u;\n\tarchitecture_bit_width = %zu;\n",
                      trace->program ? (uint32_t)trace->pid : trace->user, 8 * sizeof(long));
    }
    if (trace->program) {
        buffer_printf(out, "\tvpid = %d;\n", trace->pid);
        ctf_write_text(out, "procname", trace->program);
        ctf_write_text(out, "vpid_datetime", ctf_date(trace->joined).text);
    }
    if (trace->container) {
        ctf_write_text(out, "container", trace->container);
        buffer_printf(out, "\tipc_ns = %u;\n", trace->ipc_namespace);
    }
    ctf_write_text(out, "trace_name", trace->name);
    ctf_write_text(out, "trace_creation_datetime", ctf_date(trace->created).text);
    ctf_write_text(out, "hostname", system.nodename);
    buffer_append_string(out, trace->more_environment ?: "");
    buffer_append_string(out, trace->tracer_environment ?: "");
    ctf_write_text(out, "sillage_release", SILLAGE_RELEASE);
    buffer_printf(out, "\tsillage_trace_format = %d;\n};\n\n", CTF_TRACE_FORMAT);
}

static void write_plug_in_clock(struct buffer *out, const struct ctf_clock *clock, int64_t offset)
{
    const int64_t second = 1000000000, seconds = offset / second - (offset % second < 0);

    buffer_append_string(out, "clock {\n");
    ctf_write_text(out, "name", clock->name);
    if (clock->uuid && *clock->uuid)
        ctf_write_text(out, "uuid", clock->uuid);
    ctf_write_text(out, "description", clock->description ?: "");
    ctf_write_number(out, "freq", clock->frequency);
    buffer_printf(out, "\toffset_s = %" PRId64 ";\n", seconds);
    ctf_write_number(
        out, "offset",
        (uint64_t)((long double)(offset - seconds * second) * clock->frequency / second));
    buffer_append_string(out, "};\n\n");
}

static void write_monotonic_clock(struct buffer *out, int64_t offset)
{
    const struct boot_id boot = boot_id();

    buffer_append_string(out, "clock {\n\tname = \"monotonic\";\n");
    if (*boot.text)
        ctf_write_text(out, "uuid", boot.text);
    buffer_printf(out,
                  "\tdescription = \"Monotonic Clock\";\n"
                  "\tfreq = 1000000000;\n"
                  "\toffset = %" PRId64 ";\n"
                  "};\n\n",
                  offset);
}

static void write_clock(struct buffer *out, const struct ctf_trace *trace)
{
    const bool is_plug_ins = trace->clock && trace->clock->frequency;

    if (is_plug_ins)
        write_plug_in_clock(out, trace->clock, trace->clock_offset);
    else
        write_monotonic_clock(out, trace->clock_offset);
    for (int bits = 32; bits <= 64; bits *= 2)
        buffer_printf(out,
                      "typealias integer { size = %d; align = 8; signed = false; "
                      "map = clock.%s.value; } := uint%d_clock_monotonic_t;\n",
                      bits, is_plug_ins ? trace->clock->name : "monotonic", bits);
}

/* All but the last, which names a CPU only if all the packet's records come from one. */
#define PACKET_FIELDS                               \
    "\tuint64_clock_monotonic_t timestamp_begin;\n" \
    "\tuint64_clock_monotonic_t timestamp_end;\n"   \
    "\tuint64_t content_size;\n"                    \
    "\tuint64_t packet_size;\n"                     \
    "\tuint64_t packet_seq_num;\n"                  \
    "\tuint64_t events_discarded;\n"

void ctf_write_preamble(struct buffer *out, const struct ctf_trace *trace)
{
    write_trace(out, trace);
    write_environment(out, trace);
    write_clock(out, trace);
    buffer_append_string(
        out, "\nstruct packet_context {\n" PACKET_FIELDS "\tuint32_t cpu_id;\n"
             "};\n\n"
             "struct event_header_large {\n"
             "\tenum : uint16_t { compact = 0 ... 65534, extended = 65535 } id;\n"
             "\tvariant <id> {\n"
             "\t\tstruct { uint32_clock_monotonic_t timestamp; } compact;\n"
             "\t\tstruct { uint32_t id; uint64_clock_monotonic_t timestamp; } extended;\n"
             "\t} v;\n"
             "} align(8);\n\n");
}

static void write_integer(struct buffer *out, const struct sillage_field *field)
{
    const bool is_text = (field->flags & SILLAGE_FIELD_TEXT) && field->size == 1 &&
                         field->shape != SILLAGE_SHAPE_SINGLE;

    buffer_printf(out, "integer { size = %d; align = 8; signed = %d; encoding = %s; base = %d;%s }",
                  8 * field->size, field->type == SILLAGE_TYPE_SIGNED, is_text ? "UTF8" : "none",
                  field->flags & SILLAGE_FIELD_HEX ? 16 : 10,
                  field->flags & SILLAGE_FIELD_BIG_ENDIAN ? " byte_order = be;" : "");
}

static void write_number(struct buffer *out, int64_t number, bool is_signed)
{
    buffer_printf(out, is_signed ? "%" PRId64 : "%" PRIu64, number);
}

/* Readers refuse the whole trace over a range that runs backwards, or a list with no range. */
static void write_enumeration(struct buffer *out, const struct sillage_field *field)
{
    const bool is_signed = field->type == SILLAGE_TYPE_SIGNED;
    AUTO_BUFFER struct buffer ranges = {0};

    for (uint32_t index = 0; index < field->count; index++) {
        const struct sillage_enumerator *range = &field->enumerators[index];

        if (is_signed ? range->first > range->last : (uint64_t)range->first > (uint64_t)range->last)
            continue;
        buffer_append_string(&ranges, "\t\t\t");
        write_string(&ranges, range->label);
        buffer_append_string(&ranges, " = ");
        write_number(&ranges, range->first, is_signed);
        if (range->last != range->first) {
            buffer_append_string(&ranges, " ... ");
            write_number(&ranges, range->last, is_signed);
        }
        buffer_append_string(&ranges, ",\n");
    }
    if (ranges.size)
        buffer_append_string(out, "enum : ");
    write_integer(out, field);
    if (ranges.size)
        buffer_printf(out, " {\n%s\t\t}", ranges.data);
}

static void write_type(struct buffer *out, const struct sillage_field *field)
{
    if (field->type == SILLAGE_TYPE_STRING)
        buffer_append_string(out, "string");
    else if (field->type == SILLAGE_TYPE_FLOAT)
        buffer_printf(out, "floating_point { exp_dig = %d; mant_dig = %d; align = 8; }",
                      field->size == 4 ? 8 : 11, field->size == 4 ? 24 : 53);
    else if (field->type == SILLAGE_TYPE_BOOL)
        buffer_append_string(out, "enum : " UNSIGNED("8") " { \"false\" = 0, \"true\" = 1 }");
    else if (field->shape == SILLAGE_SHAPE_SINGLE)
        write_enumeration(out, field);
    else
        write_integer(out, field);
}

static bool is_taken(const string_vector *taken, const char *name)
{
    VECTOR_FOR_EACH(other, taken) {
        if (strcmp(*other, name) == 0)
            return true;
    }
    return !strcmp(name, "_Bool") || !strcmp(name, "_Complex") || !strcmp(name, "_Imaginary");
}

/* Makes any name an identifier of its own. Readers drop the first underscore. */
static const char *take_name(string_vector *taken, const char *prefix, const char *name,
                             const char *suffix)
{
    AUTO_BUFFER struct buffer identifier = {0};

    buffer_printf(&identifier, "_%s%s%s", prefix, name, suffix);
    for (char *at = identifier.data; *at; at++) {
        if (!isascii(*at) || !isalnum(*at))
            *at = '_';
    }
    while (is_taken(taken, identifier.data))
        buffer_append_string(&identifier, "_");
    return *VECTOR_ADD(taken) = buffer_take(&identifier);
}

static void write_structure(struct buffer *out, const char *role,
                            const struct sillage_field *fields, size_t count)
{
    AUTO_STRINGS string_vector taken = {0};

    buffer_printf(out, "\t%s := struct {\n", role);
    for (const struct sillage_field *field = fields; count--; field++) {
        const char *length = NULL;

        if (field->flags & SILLAGE_FIELD_FILTER_ONLY)
            continue;
        if (field->shape == SILLAGE_SHAPE_SEQUENCE) {
            length = take_name(&taken, "_", field->name, "_length");
            buffer_printf(out, "\t\t" UNSIGNED("%d") " %s;\n", 8 * field->length_size, length);
        }
        buffer_append_string(out, "\t\t");
        write_type(out, field);
        buffer_printf(out, " %s", take_name(&taken, "", field->name, ""));
        if (length)
            buffer_printf(out, "[%s]", length);
        else if (field->shape == SILLAGE_SHAPE_ARRAY)
            buffer_printf(out, "[%u]", field->count);
        buffer_append_string(out, ";\n");
    }
    buffer_append_string(out, "\t};\n");
}

/*
 * babeltrace2 warns of a field in a header that it has no use for, unless that reads the clock. So
 * a wait is given by when it began.
 */
static const char header_with_waits[] =
    "struct {\n"
    "\t\tenum : uint16_t { compact = 0 ... 65533, waited = 65534, extended = 65535 } id;\n"
    "\t\tvariant <id> {\n"
    "\t\t\tstruct { uint32_clock_monotonic_t timestamp; } compact;\n"
    "\t\t\tstruct {\n"
    "\t\t\t\tuint32_t id;\n"
    "\t\t\t\tuint64_clock_monotonic_t wait_began;\n"
    "\t\t\t\tuint64_clock_monotonic_t timestamp;\n"
    "\t\t\t} waited;\n"
    "\t\t\tstruct { uint32_t id; uint64_clock_monotonic_t timestamp; } extended;\n"
    "\t\t} v;\n"
    "\t} align(8)";

void ctf_write_stream(struct buffer *out, uint32_t stream_id, struct ctf_stream_traits traits,
                      const struct sillage_field *contexts, size_t context_count)
{
    buffer_printf(out,
                  "stream {\n"
                  "\tid = %u;\n"
                  "\tevent.header := %s;\n"
                  "\tpacket.context := %s;\n",
                  stream_id, traits.may_wait ? header_with_waits : "struct event_header_large",
                  traits.mixes_cpus ? "struct {\n" PACKET_FIELDS "\tuint32_t " CTF_LANE_FIELD
                                      ";\n\t}"
                                    : "struct packet_context");
    if (context_count)
        write_structure(out, "event.context", contexts, context_count);
    buffer_append_string(out, "};\n\n");
}

void ctf_write_event(struct buffer *out, uint32_t stream_id, uint32_t id,
                     const struct sillage_description *description,
                     const struct sillage_field *contexts, size_t context_count)
{
    buffer_append_string(out, "event {\n");
    ctf_write_text(out, "name", description->name);
    buffer_printf(out, "\tid = %u;\n\tstream_id = %u;\n\tloglevel = %u;\n", id, stream_id,
                  description->level);
    if (description->model_uri)
        ctf_write_text(out, "model.emf.uri", description->model_uri);
    if (context_count)
        write_structure(out, "context", contexts, context_count);
    write_structure(out, "fields", description->fields, description->field_count);
    buffer_append_string(out, "};\n\n");
}
