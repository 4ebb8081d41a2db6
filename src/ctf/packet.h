/* What every packet that Sillage writes starts with, in the machine's byte order. */
#pragma once

#include "ctf/folder_names.h"

#include <stdint.h>

#define CTF_PACKET_MAGIC 0xC1FC1FC1
/* Where a packet mixes CPUs, the metadata calls `cpu_id` this. It says nothing of the events. */
#define CTF_LANE_FIELD "sillage_lane"

struct __attribute__((packed)) ctf_packet {
    uint32_t magic;
    uint8_t uuid[16];
    uint32_t stream_id;
    uint64_t stream_instance_id;

    uint64_t timestamp_begin;
    uint64_t timestamp_end;
    uint64_t content_size; /* in bits, with this header */
    uint64_t packet_size;  /* the same, with any padding */
    uint64_t packet_seq_num;
    uint64_t events_discarded; /* since the stream began */
    uint32_t cpu_id;
};
