/* An engine's registries: it finds them, gives them rules, and reads programs' troubles there. */
#pragma once

#include "session/engine/ipc_namespace.h"
#include "shared/registry.h"

struct engine;

struct known_registry {
    struct registry *registry;
    struct ipc_namespace *ipc;
    int segment;
    uid_t user;
    uint32_t troubles_read;
    uint32_t change; /* that the last publication made */
    /* In that of an adopted process, the engine has whichever place was free, while it has rules.
     */
    pid_t adopted; /* by its own number, or 0 */
    unsigned borrowed_place;
    uint64_t borrowed_word; /* that it has put there, or 0 */
};

/* Takes the engine's own registry. If that is NULL, errno says why. */
MUST_CHECK struct error *registries_open(struct engine *engine, struct registry *own, int segment);
/*
 * Finds new registries, hands programs' troubles to the sessions, and lets go of deserted ones: in
 * one namespace, or in all if that is NULL.
 */
void registries_refresh(struct engine *engine, const struct ipc_namespace *only);
/* Gives the registries of a namespace, or of all if that is NULL, the rules of their namespace. */
void registries_publish(struct engine *engine, const struct ipc_namespace *ipc);
/* Takes one that was not made for this engine, and gives it the rules. */
MUST_CHECK struct error *registries_adopt(struct engine *engine, struct ipc_namespace *ipc,
                                          int segment, pid_t pid);
const struct registry *registries_find(const struct engine *engine, const struct ipc_namespace *ipc,
                                       int segment);
bool registry_lacks_rules(const struct engine *engine, const struct ipc_namespace *ipc,
                          int segment);
bool registries_have_programs(struct engine *engine, struct ipc_namespace *ipc);
void registries_leave(struct engine *engine, const struct ipc_namespace *ipc);
void registries_close(struct engine *engine);
/* The engine's place among the tracers of a registry there. */
unsigned engine_place_in(const struct engine *engine, const struct ipc_namespace *ipc);
typedef VECTOR(struct sillage_description *) description_vector;
void description_vector_free(description_vector *events);
void registries_describe_events(const struct engine *engine, description_vector *events);
/* `wanted` has a bit for each id, or is NULL for all. */
void registry_describe_events(const struct registry *registry, const uint32_t *wanted,
                              description_vector *events, size_t *budget);
/* The budget of one command, in flat descriptions. Programs can forge any amount. */
#define MOST_DESCRIBED_BYTES (64 << 20)
