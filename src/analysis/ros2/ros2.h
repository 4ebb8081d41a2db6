/* ROS 2's callbacks as spans with names, and the time from publishing a message to its callback. */
#pragma once

#include "analysis/known_events.h"

#define ROS2_CALLBACK_START "ros2:callback_start"

extern const struct known_event ros2_events[];

/* Once the classes are known: makes the events of callbacks the halves of spans. */
void ros2_prepare(struct analysis *analysis);
void ros2_caveats(const struct analysis *analysis, string_vector *caveats);
void ros2_free(struct ros2_system *system);
