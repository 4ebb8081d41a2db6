/* The program's side of protocol.h. A function that fails gives an errno. */
#pragma once

#include "sources/patch/protocol.h"

struct patch_client {
    int socket;
    uint64_t secret;
};

/* An answer and its plan, which are mapped until patch_orders_unmap(). */
struct patch_orders {
    const struct patch_answer *answer;
    const struct patch_plan *plan; /* NULL if nothing is to be patched */
    const uint32_t *treatments;
};

/* Whether this thread has just the filters that the recorder has. */
bool patch_client_may_connect(const char *address);
int patch_client_connect(struct patch_client *client, const char *address);
void patch_client_close(struct patch_client *client);

/* `file` is -1 if there is none to send. */
int patch_client_tell(const struct patch_client *client, struct patch_request *request, int file);
int patch_client_await(const struct patch_client *client, struct patch_orders *orders);
void patch_orders_unmap(struct patch_orders *orders);
