/* The words of CTF 2's metadata that both its reader and its writer use. */
#pragma once

#include "ctf/schema.h"

#define LTTNG_NAMESPACE "lttng.org,2009"
#define SILLAGE_NAMESPACE "sillage"
/* The attribute, in Sillage's namespace, of the timestamp at which a wait for room began. */
#define WAIT_BEGAN_ATTRIBUTE "wait-began"

/* A timestamp has one role in CTF 2, whether it is a packet's or an event's. */
static const char *const ctf_2_roles[] = {
    [ROLE_MAGIC] = "packet-magic-number",
    [ROLE_STREAM_CLASS] = "data-stream-class-id",
    [ROLE_STREAM_INSTANCE] = "data-stream-id",
    [ROLE_PACKET_BITS] = "packet-total-length",
    [ROLE_CONTENT_BITS] = "packet-content-length",
    [ROLE_PACKET_BEGIN] = "default-clock-timestamp",
    [ROLE_PACKET_END] = "packet-end-default-clock-timestamp",
    [ROLE_DISCARDED] = "discarded-event-record-counter-snapshot",
    [ROLE_SEQUENCE] = "packet-sequence-number",
    [ROLE_EVENT_ID] = "event-record-class-id",
    [ROLE_TIMESTAMP] = "default-clock-timestamp",
};

static const char *const ctf_2_roots[ROOT_COUNT] = {
    [ROOT_PACKET_HEADER] = "packet-header",
    [ROOT_PACKET_CONTEXT] = "packet-context",
    [ROOT_EVENT_HEADER] = "event-record-header",
    [ROOT_STREAM_CONTEXT] = "event-record-common-context",
    [ROOT_EVENT_CONTEXT] = "event-record-specific-context",
    [ROOT_PAYLOAD] = "event-record-payload",
};

/* By LTTng's number. */
static const char *const ctf_2_levels[] = {
    "emergency",    "alert",      "critical",       "error",         "warning",
    "notice",       "info",       "debug:system",   "debug:program", "debug:process",
    "debug:module", "debug:unit", "debug:function", "debug:line",    "debug",
};
