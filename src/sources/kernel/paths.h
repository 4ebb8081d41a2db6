/* The paths that system calls are given, on kernels whose events keep only their addresses. */
#pragma once

#include "sources/kernel/probes.h"

/*
 * If the event lacks a path and the kernel has a probe that can read it, defines one that stands in
 * for the call's entry, and changes `layout` to the probe's. An event probe `may_run_early`, before
 * a perf event that was opened first.
 */
bool paths_define_probe(const struct tracefs_instance *instance, const char *syscall_event,
                        bool may_run_early, struct kernel_layout *layout,
                        struct probe_event *event);
