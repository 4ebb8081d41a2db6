/* Compiles only if the stand-in's structures lie as the installed LTTng-UST's do. */
#include "standin/abi_v0.h"
#include "tracepoint/grace.h"

#define _LGPL_SOURCE
#include <lttng/tracepoint.h>
#include <lttng/ust-events.h>
#if LTTNG_UST_PROVIDER_MAJOR >= V1_PROVIDER_MAJOR
#include <lttng/ust-ringbuffer-context.h>
#else
#include <lttng/ringbuffer-config.h>
#endif

#define SIZE_OF(type, member) sizeof(((struct type *)0)->member)
#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)
#define SAME_SIZE(ours, theirs) SAME(sizeof(struct ours), sizeof(struct theirs))
#define AT(ours, our_member, theirs, member)                                  \
    SAME(offsetof(struct ours, our_member), offsetof(struct theirs, member)); \
    SAME(SIZE_OF(ours, our_member), SIZE_OF(theirs, member))

/* Bit-fields have no offset, so they are set in both and the bytes compared. */
#define BIT(ours, our_member, theirs, member)              \
    do {                                                   \
        static const struct ours left = {.our_member = 1}; \
        static const struct theirs right = {.member = 1};  \
        assert(memcmp(&left, &right, sizeof left) == 0);   \
    } while (0)

/* clang-format off */
int main(void)
{
#if LTTNG_UST_PROVIDER_MAJOR >= V1_PROVIDER_MAJOR
#define M(type, member) AT(v1_##type, member, lttng_ust_##type, member)
#define B(type, member) BIT(v1_##type, member, lttng_ust_##type, member)
    SAME_SIZE(v1_tracepoint, lttng_ust_tracepoint);
    SAME_SIZE(v1_tracepoint_probe, lttng_ust_tracepoint_probe);
    M(tracepoint_probe, func); M(tracepoint_probe, data);
    M(tracepoint, provider_name); M(tracepoint, event_name); M(tracepoint, state);
    M(tracepoint, probes); M(tracepoint, signature);
    SAME(v1_type_integer, lttng_ust_type_integer); SAME(v1_type_string, lttng_ust_type_string);
    SAME(v1_type_float, lttng_ust_type_float); SAME(v1_type_enum, lttng_ust_type_enum);
    SAME(v1_type_array, lttng_ust_type_array); SAME(v1_type_sequence, lttng_ust_type_sequence);
#if LTTNG_UST_PROVIDER_MAJOR >= V1_PROVIDER_MAJOR_WITH_BLOBS
    SAME(v1_type_fixed_length_blob, lttng_ust_type_fixed_length_blob);
    SAME(v1_type_variable_length_blob, lttng_ust_type_variable_length_blob);
    M(type_fixed_length_blob, length);
#endif
    M(type_common, type); M(type_integer, size); M(type_integer, base);
    B(type_integer, signedness); B(type_integer, reverse_byte_order);
    M(type_float, exp_dig); M(type_float, mant_dig);
    M(enum_value, value); M(enum_entry, start); M(enum_entry, end); M(enum_entry, string);
    M(enum_entry, options); M(enum_desc, entries); M(enum_desc, nr_entries);
    SAME(V1_ENUM_ENTRY_OPTION_IS_AUTO, LTTNG_UST_ENUM_ENTRY_OPTION_IS_AUTO);
    M(type_enum, desc); M(type_enum, container_type);
    M(type_array, elem_type); M(type_array, length); M(type_array, encoding);
    M(type_sequence, elem_type); M(type_sequence, encoding);
    M(event_field, name); M(event_field, type); B(event_field, nowrite); B(event_field, nofilter);
    M(tracepoint_class, fields); M(tracepoint_class, nr_fields);
    M(tracepoint_class, probe_callback); M(tracepoint_class, signature);
    M(event_desc, event_name); M(event_desc, probe_desc); M(event_desc, tp_class);
    M(event_desc, loglevel); M(event_desc, model_emf_uri);
    M(probe_desc, provider_name); M(probe_desc, event_desc); M(probe_desc, nr_events);
    M(probe_desc, major); M(probe_ctx, ip);
    M(ring_buffer_ctx, client_priv); M(ring_buffer_ctx, data_size); M(ring_buffer_ctx, probe_ctx);
    M(ring_buffer_ctx, priv);
    M(channel_buffer_ops, event_reserve); M(channel_buffer_ops, event_commit);
    M(channel_buffer_ops, event_write); M(channel_buffer_ops, event_strcpy);
    M(channel_buffer_ops, event_pstrcpy_pad);
    M(session, active); M(channel_common, enabled); M(channel_common, session);
    M(channel_buffer, parent); M(channel_buffer, ops);
    M(event_common, type); M(event_common, child); M(event_common, enabled);
    M(event_common, eval_filter); M(event_common, run_filter); M(event_recorder, chan);
    SAME(V1_EVENT_TYPE_RECORDER, LTTNG_UST_EVENT_TYPE_RECORDER);
    SAME(V1_EVENT_FILTER_ACCEPT, LTTNG_UST_EVENT_FILTER_ACCEPT);
    SAME(V1_EVENT_FILTER_REJECT, LTTNG_UST_EVENT_FILTER_REJECT);
    AT(grace_slot, depth, lttng_ust_urcu_reader, ctr);
    SAME(LTTNG_UST_URCU_GP_COUNT, 1);
    SAME(sizeof(struct lttng_ust_urcu_gp) <= 128, 1);
#else
#define M(type, member) AT(v0_##type, member, lttng_##type, member)
#define FIELD(ours, theirs) AT(v0_event_field, ours, lttng_event_field, type.theirs)
#define CONTEXT(member) AT(v0_ring_buffer_ctx, member, lttng_ust_lib_ring_buffer_ctx, member)
    SAME(V0_PROVIDER_MAJOR, LTTNG_UST_PROVIDER_MAJOR);
    AT(v0_tracepoint, name, lttng_ust_tracepoint, name);
    AT(v0_tracepoint, state, lttng_ust_tracepoint, state);
    AT(v0_tracepoint, probes, lttng_ust_tracepoint, probes);
    AT(v0_tracepoint, signature, lttng_ust_tracepoint, signature);
    SAME(v0_integer, atype_integer); SAME(v0_enum, atype_enum); SAME(v0_array, atype_array);
    SAME(v0_sequence, atype_sequence); SAME(v0_string, atype_string); SAME(v0_float, atype_float);
    M(integer_type, size); M(integer_type, base); M(integer_type, encoding);
    BIT(v0_integer_type, signedness, lttng_integer_type, signedness);
    BIT(v0_integer_type, reverse_byte_order, lttng_integer_type, reverse_byte_order);
    SAME_SIZE(v0_enum_entry, lttng_enum_entry);
    M(enum_entry, start); M(enum_entry, end); M(enum_entry, string);
    AT(v0_enum_entry, options, lttng_enum_entry, u.extra.options);
    M(enum_desc, entries); M(enum_desc, nr_entries);
    SAME_SIZE(v0_event_field, lttng_event_field);
    M(event_field, name); M(event_field, nowrite); FIELD(atype, atype);
    FIELD(basic.integer.size, u.basic.integer.size);
    FIELD(basic.real.mant_dig, u.basic._float.mant_dig);
    FIELD(basic.enumeration.desc, u.basic.enumeration.desc);
    FIELD(basic.enumeration.container_type.size, u.basic.enumeration.container_type.size);
    FIELD(array.elem_type.basic, u.array.elem_type.u.basic); FIELD(array.length, u.array.length);
    FIELD(sequence.length_type, u.sequence.length_type);
    FIELD(sequence.elem_type, u.sequence.elem_type);
    M(event_desc, name); M(event_desc, probe_callback); M(event_desc, fields);
    M(event_desc, nr_fields); M(event_desc, loglevel); M(event_desc, signature);
    AT(v0_event_desc, model_emf_uri, lttng_event_desc, u.ext.model_emf_uri);
    M(probe_desc, event_desc); M(probe_desc, nr_events); M(probe_desc, head); M(probe_desc, major);
    CONTEXT(priv); CONTEXT(data_size); CONTEXT(buf); CONTEXT(buf_offset); CONTEXT(ip);
    M(channel_ops, event_reserve); M(channel_ops, event_commit); M(channel_ops, event_write);
    M(channel_ops, event_strcpy);
    BIT(v0_channel_ops, has_strcpy, lttng_channel_ops, u.has_strcpy);
    M(session, active); M(channel, enabled); M(channel, ctx); M(channel, session); M(channel, ops);
    M(channel, handle); M(bytecode_runtime, filter); M(bytecode_runtime, node);
    M(event, id); M(event, chan); M(event, enabled); M(event, ctx);
    M(event, bytecode_runtime_head); M(event, has_enablers_without_bytecode);
#endif
    return 0;
}
