/*
 * A life token tells other processes whether its maker still runs. It is a System V segment that
 * only the maker has attached and that is already marked for removal, so it vanishes at any kind
 * of exit or at exec. Unlike a process id, it means the same in every PID namespace.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Of a process that could not make a token. It is never taken for dead. */
#define LIFE_UNKNOWN UINT32_MAX

/* By which a daemon recognises one whose maker was killed before it could mark it. */
#define LIFE_TOKEN_SIZE 0x5b1

/* Never 0. A child made by fork does not share the token. These calls may change errno. */
uint32_t life_token_create(void);
/* The same, of a segment that the caller has made, attached (or NULL) and marked for removal. */
uint32_t life_token_of(int segment, void *mapping);
/* False if the caller cannot tell. */
bool life_has_ended(uint32_t token);

/*
 * A token means something only in its own IPC namespace, which a program may leave. It has not, as
 * long as it can find a segment that it attached there.
 */
void life_set_landmark(int segment);
bool life_can_be_seen(void);
