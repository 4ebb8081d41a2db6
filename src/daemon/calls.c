#include "daemon/calls.h"

#include "daemon/agents/agents.h"
#include "daemon/requests.h"
#include "daemon/triggers.h"

#include <sys/eventfd.h>

enum {
    /* Clients that gave up, and triggers, would otherwise add to a stuck session's for ever. */
    MOST_STUCK_JOBS = 64,
};

struct client_call *call_new(struct service *service, struct ucred peer, struct request request)
{
    struct client_call *call = NEW(struct client_call);

    *call = (struct client_call){.service = service, .peer = peer, .request = request};
    return *VECTOR_ADD(&service->calls) = call;
}

static void answer(struct client_call *call, struct reply *reply)
{
    if (call->connection) {
        call->connection->call = NULL;
        connection_send(TAKE(call->connection), reply);
    }
    if (call->firing)
        conclude_action(call, reply);
    call->firing = 0;
}

static void call_end(struct client_call *call, struct error *error)
{
    struct service *service = call->service;
    size_t index = 0;

    call->reply.error = error;
    answer(call, &call->reply);
    while (service->calls.items[index] != call)
        index++;
    VECTOR_REMOVE(&service->calls, index);
    shape_clear(&request_shape, &call->request);
    reply_clear(&call->reply);
    error_free(call->obstacle);
    free(call);
}

static void end_after_agents(struct client_call *call)
{
    call->awaits_agents =
        call->connection && !call->service->quitting && agents_are_busy(call->service->agents);
    if (call->awaits_agents)
        return;
    if (call->request.kind == REQUEST_LIST_LOGGERS)
        agents_list_loggers(call->service->agents, &call->reply);
    call_end(call, NULL);
}

/* A rule is in force when its command returns, so that waits until the agents have heard of it. */
static void conclude(struct client_call *call, struct error *error)
{
    if (error || !request_concerns_agents(&call->request)) {
        call_end(call, error);
        return;
    }
    call->job = (struct session_job){0};
    call->session = NULL;
    agents_follow_rules(call->service->agents);
    end_after_agents(call);
}

static void run_job(struct session_job *job, struct session *session)
{
    struct client_call *call = (struct client_call *)job;
    const int call_ended = call->service->call_ended;

    call->session = session;
    conclude(call, session ? request_run(call) : request_missed_session(call));
    eventfd_write(call_ended, 1);
}

void call_start(struct client_call *call)
{
    struct error *error = request_prepare(call);

    if (error || !request_needs_worker(&call->request)) {
        if (error || !triggers_are_acting(call->service->triggers, call->awaited_firing))
            conclude(call, error ?: request_run(call));
        return;
    }

    AUTO(error_free)
    struct error *obstacle = worker_obstacle(call->session->worker, STUCK_AFTER_NS);
    if (obstacle && call->request.kind == REQUEST_REPORT) {
        request_report_at_once(call->session, &call->reply);
        call_end(call, NULL);
    } else if (obstacle && !call->service->quitting &&
               session_queued_jobs(call->session) >= MOST_STUCK_JOBS) {
        call_end(call, error_remedy(TAKE(obstacle),
                                    "%d commands wait for it already, so this one is refused.",
                                    MOST_STUCK_JOBS));
    } else {
        call->job.run = run_job;
        session_submit(call->session, &call->job);
    }
}

/* The job stays, so a `stop` takes effect even if nobody waits for it by then. */
static void tell_of_obstacle(struct client_call *call)
{
    const enum request_kind kind = call->request.kind;
    struct session *session = job_session(&call->job);
    AUTO_REPLY struct reply reply = {0};

    if (session && (kind == REQUEST_STOP || kind == REQUEST_DESTROY))
        session_release_writers(session);
    if (session && kind == REQUEST_REPORT) {
        request_report_at_once(session, &reply);
        answer(call, &reply);
    } else if (call->connection) {
        connection_send(call->connection, &(struct reply){.obstacle = call->obstacle});
    } else {
        answer(call, &(struct reply){.error = call->obstacle});
    }
}

bool calls_review(struct service *service)
{
    bool must_look_again = false;

    for (size_t index = service->calls.count; index--;) {
        struct client_call *call = service->calls.items[index];

        if (call->awaits_agents) {
            must_look_again = true;
            end_after_agents(call);
            continue;
        }
        if (call->job.worker && !call->obstacle &&
            (call->obstacle = worker_obstacle(call->job.worker, STUCK_AFTER_NS)))
            tell_of_obstacle(call);
        must_look_again |= !call->obstacle;
        if (!call->job.worker && !triggers_are_acting(service->triggers, call->awaited_firing))
            conclude(call, request_run(call));
    }
    return must_look_again;
}
