/* Has session/discovery/filter_watch.c loaded into a command that may install a seccomp filter. */
#pragma once

/* Changes the environment, just before the command is executed. */
void watch_filters_of(const char *program);
