/*
 * The kind of store that streams to a relay. It needs OpenSSL, which would slow the start of every
 * command, so it is a module that the daemon loads when it first has something to send.
 */
#pragma once

#include "session/store/store.h"

#define SENDER_MODULE "relay-sender.so"

struct sender_module {
    const char *release; /* always first: a daemon may outlive an upgrade */
    struct remote_kind kind;
};

/* The module's one symbol. */
extern __attribute__((visibility("default"))) const struct sender_module sillage_sender_module;

/* Gives a kind that loads the module at that path on first use. It keeps a copy of the path. */
const struct remote_kind *sender_on_demand(const char *module_path);
