/* The shapes of a configuration's parts, for messages that carry one. */
#pragma once

#include "config/config.h"
#include "config/shape.h"

extern const struct shape rule_config_shape, snapshot_output_shape, session_config_shape;
extern const struct shape map_config_shape, map_update_shape;
