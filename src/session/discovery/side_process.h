/*
 * Runs a function in a short-lived process that shares the caller's memory and descriptors. What
 * it does to its namespaces, its user or its tracees ends with it. The calling thread is suspended
 * meanwhile, so the function may use all that the thread could.
 */
#pragma once

/* First enters a user namespace and another, unless they are -1. Gives 0 or an errno. */
int side_process_run(int users, int namespace, int (*function)(void *), void *argument);
