/* The lttng-live viewer protocol, as its viewers know it. The wire is packed and big-endian. */
#pragma once

#include <stdint.h>

enum {
    LIVE_PORT = 5344,
    LIVE_MAJOR = 2,
    LIVE_MINOR = 15,
    /* From this one on, a viewer reads CTF 2, and a list of sessions has their formats. */
    LIVE_MINOR_WITH_FORMATS = 15,
    LIVE_COMMAND_CONNECTION = 1,
    LIVE_SEEK_BEGINNING = 1,
    LIVE_SEEK_LAST = 2,
};

enum live_command {
    LIVE_CONNECT = 1,
    LIVE_LIST_SESSIONS,
    LIVE_ATTACH_SESSION,
    LIVE_GET_NEXT_INDEX,
    LIVE_GET_PACKET,
    LIVE_GET_METADATA,
    LIVE_GET_NEW_STREAMS,
    LIVE_CREATE_SESSION,
    LIVE_DETACH_SESSION,
};

/* Every command has its own statuses, apart from this one. */
enum {
    LIVE_OK = 1,

    LIVE_ATTACH_ALREADY = 2,
    LIVE_ATTACH_UNKNOWN = 3,
    LIVE_ATTACH_BAD_SEEK = 5,

    LIVE_INDEX_RETRY = 2,
    LIVE_INDEX_ENDED = 3,
    LIVE_INDEX_FAILED = 4,
    LIVE_INDEX_INACTIVE = 5,

    LIVE_PACKET_FAILED = 3,

    LIVE_METADATA_NOTHING_NEW = 2,
    LIVE_METADATA_FAILED = 3,

    LIVE_STREAMS_NOTHING_NEW = 2,
    LIVE_STREAMS_FAILED = 3,
    LIVE_STREAMS_ENDED = 4,

    LIVE_DETACH_UNKNOWN = 2,
};

enum {
    LIVE_FLAG_NEW_METADATA = 1,
    LIVE_FLAG_NEW_STREAM = 2,
};

#pragma pack(push, 1)

struct live_request {
    uint64_t size; /* of what follows */
    uint32_t command;
    uint32_t command_version;
};

/* Both the request and the reply. */
struct live_connect {
    uint64_t viewer_id;
    uint32_t major, minor;
    uint32_t type;
};

/* The reply to LIVE_LIST_SESSIONS is a 32-bit count and then these. */
struct live_session {
    uint64_t id;
    uint32_t timer_us;
    uint32_t viewers, streams;
};

/* One of these two follows each session. */
struct live_fixed_names {
    char host[64];
    char name[255];
};

struct live_session_format {
    uint32_t host_size, name_size; /* of the texts after this, which have no NUL */
    uint32_t is_ctf_2;
};

struct live_attach {
    uint64_t session_id;
    uint64_t unused;
    uint32_t seek;
};

/* The reply to LIVE_ATTACH_SESSION and LIVE_GET_NEW_STREAMS. The streams follow. */
struct live_stream_list {
    uint32_t status;
    uint32_t count;
};

struct live_stream {
    uint64_t id;
    uint64_t trace_id;
    uint32_t is_metadata;
    char folder[4096];
    char name[255];
};

struct live_index {
    uint64_t offset;
    uint64_t packet_size, content_size; /* in bits */
    uint64_t timestamp_begin, timestamp_end;
    uint64_t events_discarded;
    uint64_t stream_class_id;
    uint32_t status;
    uint32_t flags;
};

struct live_packet_request {
    uint64_t stream_id;
    uint64_t offset;
    uint32_t size;
};

/* These two are followed by their bytes. */
struct live_packet_reply {
    uint32_t status;
    uint32_t size;
    uint32_t flags;
};

struct live_metadata_reply {
    uint64_t size;
    uint32_t status;
};

/* Metadata travels in CTF's packets, in the trace's own byte order. */
struct live_metadata_packet {
    uint32_t magic;
    uint8_t uuid[16];
    uint32_t checksum;
    uint32_t content_size, packet_size; /* in bits, with this header */
    uint8_t compression, encryption, checksum_scheme;
    uint8_t major, minor;
};

#pragma pack(pop)

#define LIVE_METADATA_MAGIC 0x75d11d57
