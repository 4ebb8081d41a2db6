/* Tells the compressor what a channel's records are made of. */
#pragma once

#include "ctf/compressed/layout.h"
#include "session/drain/stream.h"

struct layout_source stream_group_layouts(const struct stream_group *group);
