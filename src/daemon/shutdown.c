#include "daemon/shutdown.h"

#include "session/trigger/triggers.h"

#include <poll.h>
#include <sys/eventfd.h>

/* Longer than a sender waits for its relay, so a relay that is merely away is no failure here. */
#define PATIENCE_NS UINT64_C(10000000000)

enum {
    LOOK_PERIOD_MS = 100
};

/* NULL unless every call that is left is stuck. */
static struct error *find_dead_end(const struct service *service)
{
    struct error *obstacle = NULL;

    VECTOR_FOR_EACH(call, &service->calls) {
        error_free(obstacle);
        obstacle = (*call)->job.worker ? worker_obstacle((*call)->job.worker, PATIENCE_NS) : NULL;
        if (!obstacle)
            break;
    }
    return error_remedy(obstacle, "The daemon has ended without completing that trace. The next "
                                  "daemon adopts each stuck session, with all that its buffers "
                                  "hold: `sillage list` shows them.");
}

struct error *service_shut_down(struct service *service)
{
    struct error *error = NULL;

    for (size_t left; (left = triggers_count(service->triggers));)
        triggers_remove(service->triggers, left - 1);
    for (size_t index = engine_session_count(service->engine); index--;) {
        const char *name = session_config(service->engine->sessions.items[index])->name;

        call_start(call_new(service, (struct ucred){.uid = geteuid()},
                            (struct request){REQUEST_DESTROY, .session = copy_string(name)}));
    }
    for (calls_review(service); service->calls.count && !(error = find_dead_end(service));
         calls_review(service)) {
        engine_unlock();
        poll(&(struct pollfd){service->call_ended, POLLIN, 0}, 1, LOOK_PERIOD_MS);
        engine_lock();
        eventfd_read(service->call_ended, &(eventfd_t){0});
    }
    triggers_follow_maps(service->triggers);
    VECTOR_FOR_EACH(connection, &service->connections) {
        if (error && (*connection)->awaits_exit)
            connection_send(*connection, &(struct reply){.error = error});
    }
    return error;
}
