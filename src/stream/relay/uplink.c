#include "stream/relay/uplink.h"

#include "base/units.h"
#include "session/store/store.h"
#include "shared/ring/clock.h"
#include "stream/relay/call.h"

#include <inttypes.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

enum {
    DEFAULT_SPOOL_SIZE = 256 << 20,
    FIRST_RETRY_MS = 50,
    SLOWEST_RETRY_MS = 2000,
    CHECK_MS = 2000,
    SETTLE_MS = 8000,
};

struct uplink {
    struct spool *spool;
    struct url url;
    char *name; /* HOST:PORT */
    SSL_CTX *tls;
    pthread_t thread;
    int wake, cancel; /* they interrupt the thread while it waits on a link */

    pthread_mutex_t lock; /* of all that follows */
    pthread_cond_t changed;
    uint64_t head, tail;
    uint64_t settle_goal;
    bool is_catching_up;   /* to that goal */
    struct error *failure; /* why the relay is away; NULL once it takes data again */
    uint64_t missing;      /* bytes that a relay acknowledged and then did not have */
    unsigned attempts;     /* that have ended in a welcome or a failure */
    unsigned retry_ms;
    bool connected, wanted, hurried, no_clear;
    bool was_deleted; /* part of the trace, on the relay */
    bool stopping, finishing, delivered, abandoned;
};

static atomic_uint finishing_count;

static void unlock(struct uplink **uplink)
{
    pthread_mutex_unlock(&(*uplink)->lock);
}

/* Holds the lock to the end of the scope. */
#define LOCK(uplink)                                                  \
    __attribute__((cleanup(unlock))) struct uplink *locked_ = uplink; \
    pthread_mutex_lock(&locked_->lock)

static bool wait_for_change(struct uplink *uplink, uint64_t deadline_ms)
{
    struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};

    return pthread_cond_clockwait(&uplink->changed, &uplink->lock, CLOCK_MONOTONIC, &deadline) == 0;
}

static void rouse(struct uplink *uplink)
{
    if (uplink->connected)
        eventfd_write(uplink->wake, 1);
    else
        pthread_cond_broadcast(&uplink->changed);
}

static void uplink_free(struct uplink *uplink)
{
    if (uplink->spool)
        spool_close(uplink->spool);
    url_free(&uplink->url);
    free(uplink->name);
    SSL_CTX_free(uplink->tls);
    close_cleanup(&uplink->wake);
    close_cleanup(&uplink->cancel);
    error_free(uplink->failure);
    free(uplink);
}
DEFINE_CLEANUP(struct uplink *, uplink_free)

/* The thread's side. It alone moves the tail, so it reads that without the lock. */

static struct error *acknowledge(struct uplink *uplink, uint64_t position, uint64_t sent)
{
    if (position < uplink->tail || position > sent)
        return error_new("The relay acknowledged what it was not sent");
    if (position == uplink->tail)
        return NULL;
    spool_release(uplink->spool, uplink->tail, position);

    LOCK(uplink);
    uplink->tail = position;
    uplink->retry_ms = 0;
    error_free(TAKE(uplink->failure));
    pthread_cond_broadcast(&uplink->changed);
    return NULL;
}

static uint64_t read_head(struct uplink *uplink, bool *finishing)
{
    LOCK(uplink);
    *finishing = uplink->finishing;
    return uplink->head;
}

static struct error *greet(struct uplink *uplink, struct relay_call *call)
{
    const struct frame *label = &uplink->spool->label, *welcome = &call->reply;
    AUTO_FREE char *tail = format_string("%" PRIu64, uplink->tail);
    AUTO_BUFFER struct buffer hello = {0};
    bool finishing;

    frame_put(&hello, FRAME_HELLO, RELAY_VERSION, 0, frame_string(label, LABEL_ID), tail,
              frame_string(label, LABEL_HOST), frame_string(label, LABEL_SESSION),
              frame_string(label, LABEL_DATE), uplink->url.path,
              frame_string(label, LABEL_SNAPSHOT), frame_string(label, LABEL_LIVE_TIMER), NULL);
    TRY(call_open(call, &uplink->url, uplink->tls, &hello));

    uint64_t missing = uplink->tail - MIN(welcome->header.value, uplink->tail);

    TRY(acknowledge(uplink, welcome->header.value + missing, read_head(uplink, &finishing)));

    LOCK(uplink);
    uplink->missing += missing;
    uplink->no_clear = strcmp(frame_string(welcome, WELCOME_POLICY), POLICY_NO_CLEAR) == 0;
    uplink->connected = true;
    uplink->attempts++;
    /* A relay with a full disk welcomes a sender too, so only data that it takes clears it. */
    if (uplink->tail == uplink->head)
        error_free(TAKE(uplink->failure));
    pthread_cond_broadcast(&uplink->changed);
    return NULL;
}

static void note_deletion(struct uplink *uplink)
{
    LOCK(uplink);
    uplink->was_deleted = true;
}

static struct error *take_acknowledgements(struct uplink *uplink, struct relay_call *call,
                                           uint64_t sent, uint64_t *deadline)
{
    for (;;) {
        bool got;

        TRY(call_receive(call, &got));
        if (!got)
            return NULL;
        if (call->reply.header.kind != FRAME_ACK)
            return error_new("The relay sent a frame of kind %u", call->reply.header.kind);
        if (strcmp(frame_string(&call->reply, 0), ACK_DELETED) == 0)
            note_deletion(uplink);
        TRY(acknowledge(uplink, call->reply.header.value, sent));
        *deadline = 0;
    }
}

/* Ends without an error only when a finished session has been delivered whole. */
static struct error *converse(struct uplink *uplink, struct relay_call *call)
{
    AUTO_BUFFER struct buffer end = {0};

    TRY(greet(uplink, call));
    for (uint64_t sent = uplink->tail, deadline = 0;;) {
        eventfd_t wakes;
        bool finishing;

        TRY(take_acknowledgements(uplink, call, sent, &deadline));
        eventfd_read(uplink->wake, &wakes);

        uint64_t head = read_head(uplink, &finishing);

        if (finishing && uplink->tail == head)
            break;
        if (!deadline && uplink->tail < head)
            deadline = monotonic_ms() + RELAY_SILENCE_MS;
        if (sent < head)
            TRY(call_send_spool(call, uplink->spool, &sent, head));
        if (sent == head || call->link.needs_write)
            TRY(call_wait(call, uplink->wake, deadline));
    }
    frame_put(&end, FRAME_END, 0, 0, NULL);
    return call_ask(call, &end);
}

static bool should_quit(const struct uplink *uplink)
{
    /* The end of a session that sent nothing is not worth waiting for a relay. */
    return uplink->stopping || (uplink->finishing && !uplink->head && uplink->failure);
}

/* Sleeps until a connection is needed and due. An idle sender stays here without a timer. */
static bool await_turn(struct uplink *uplink)
{
    LOCK(uplink);
    uint64_t due = monotonic_ms() + uplink->retry_ms;

    while (!should_quit(uplink) && !uplink->wanted && !uplink->finishing &&
           uplink->tail == uplink->head)
        pthread_cond_wait(&uplink->changed, &uplink->lock);
    while (!should_quit(uplink) && !uplink->hurried && wait_for_change(uplink, due))
        continue;
    uplink->wanted = uplink->hurried = false;
    return !should_quit(uplink);
}

static void note_failure(struct uplink *uplink, struct error *error)
{
    LOCK(uplink);
    /* Losing an idle link, as when a relay restarts, is no failure until the link is needed. */
    if (uplink->connected && uplink->tail == uplink->head && !uplink->finishing) {
        error_free(error);
    } else {
        error_free(uplink->failure);
        uplink->failure = error;
    }
    uplink->attempts += !uplink->connected;
    uplink->connected = false;
    uplink->retry_ms = MIN(uplink->retry_ms * 2 ?: FIRST_RETRY_MS, SLOWEST_RETRY_MS);
    pthread_cond_broadcast(&uplink->changed);
}

static void *run(void *argument)
{
    struct uplink *uplink = argument;

    while (await_turn(uplink)) {
        struct relay_call call = {.link.socket = -1, .cancel = uplink->cancel};
        struct error *error = converse(uplink, &call);

        link_close(&call.link);
        if (!error)
            break;
        note_failure(uplink, error);
    }

    bool finishing;

    read_head(uplink, &finishing);
    if (!finishing)
        return NULL;
    spool_delete(uplink->spool->path);
    finishing_count--;

    pthread_mutex_lock(&uplink->lock);
    uplink->delivered = true;
    pthread_cond_broadcast(&uplink->changed);

    bool abandoned = uplink->abandoned;

    pthread_mutex_unlock(&uplink->lock);
    if (abandoned)
        uplink_free(uplink);
    return NULL;
}

/* The owner's side. */

static struct error *start_thread(struct uplink *uplink)
{
    sigset_t all, before;

    /* Signals are the owner's, and a broken link must not raise SIGPIPE. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int number = pthread_create(&uplink->thread, NULL, run, uplink);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (number)
        return error_system(number, "Cannot start a thread to send the trace");
    pthread_setname_np(uplink->thread, "uplink");
    return NULL;
}

struct error *uplink_start(struct spool *spool, struct uplink **uplink)
{
    AUTO(uplink_free) struct uplink *made = NEW(struct uplink);

    *made = (struct uplink){
        .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .cancel = eventfd(0, EFD_CLOEXEC),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .head = spool->found.head,
        .tail = spool->found.tail,
        .wanted = true,
    };
    if (made->wake < 0 || made->cancel < 0)
        return error_system(errno, "Cannot prepare to send the trace");
    TRY(url_parse(frame_string(&spool->label, LABEL_URL), RELAY_PORT, &made->url));
    if (made->url.tls_folder)
        TRY(tls_context_open(made->url.tls_folder, &made->tls));
    made->url.spool_size = made->url.spool_size ?: DEFAULT_SPOOL_SIZE;
    made->name = format_string(strchr(made->url.host, ':') ? "[%s]:%s" : "%s:%s", made->url.host,
                               made->url.port);
    made->spool = spool;

    struct error *error = start_thread(made);

    if (error)
        made->spool = NULL;
    else
        *uplink = TAKE(made);
    return error;
}

void uplink_stop(struct uplink *uplink)
{
    pthread_mutex_lock(&uplink->lock);
    uplink->stopping = true;
    pthread_cond_broadcast(&uplink->changed);
    pthread_mutex_unlock(&uplink->lock);
    eventfd_write(uplink->cancel, 1);
    pthread_join(uplink->thread, NULL);
    uplink_free(uplink);
}

/* If only the last word is left to say, this waits for it, so that nothing stays behind. */
static bool deliver_now(struct uplink *uplink)
{
    LOCK(uplink);
    uint64_t deadline = monotonic_ms() + CHECK_MS;

    uplink->finishing = uplink->hurried = true;
    rouse(uplink);
    while (!uplink->delivered && uplink->tail == uplink->head &&
           (!uplink->failure || !uplink->head) && wait_for_change(uplink, deadline))
        continue;
    uplink->abandoned = !uplink->delivered;
    return uplink->delivered;
}

void uplink_finish(struct uplink *uplink)
{
    pthread_t thread = uplink->thread;

    finishing_count++;
    if (deliver_now(uplink)) {
        pthread_join(thread, NULL);
        uplink_free(uplink);
    } else {
        pthread_detach(thread);
    }
}

unsigned uplinks_finishing(void)
{
    return finishing_count;
}

static struct error *describe_failure(const struct uplink *uplink, const char *consequence)
{
    const struct error *failure = uplink->failure;

    return error_remedy(
        error_new("Cannot send to the relay at %s: %s", uplink->name, failure->cause), "%s%s",
        consequence, failure->remedy ?: "Check that `sillage relay` runs there.");
}

struct error *uplink_check(struct uplink *uplink)
{
    LOCK(uplink);
    uint64_t deadline = monotonic_ms() + CHECK_MS;

    while (!uplink->attempts && wait_for_change(uplink, deadline))
        continue;
    if (!uplink->attempts)
        uplink->failure = error_new("No answer came for %d seconds", CHECK_MS / 1000);
    if (uplink->failure && uplink->failure->code == LINK_REJECTED)
        return describe_failure(uplink, "");
    return NULL;
}

struct error *uplink_make_room(struct uplink *uplink, uint64_t size, uint64_t extra)
{
    LOCK(uplink);
    /* An empty spool takes a packet of any size. */
    while (uplink->head > uplink->tail &&
           uplink->head - uplink->tail + size > uplink->url.spool_size + extra) {
        if (uplink->failure && !uplink->connected)
            return error_remedy(error_new("The spool for the relay at %s reached its limit of %s",
                                          uplink->name, show_size(uplink->url.spool_size).text),
                                "Bring the relay back sooner, or raise the limit with ?spool=SIZE "
                                "at the end of the URL.");
        pthread_cond_wait(&uplink->changed, &uplink->lock);
    }
    return NULL;
}

void uplink_advance(struct uplink *uplink, uint64_t head)
{
    LOCK(uplink);
    uplink->head = head;
    rouse(uplink);
}

bool uplink_is_connected(struct uplink *uplink)
{
    LOCK(uplink);
    if (!uplink->connected) {
        uplink->wanted = true;
        rouse(uplink);
    }
    return uplink->connected;
}

static struct error *describe_backlog(const struct uplink *uplink)
{
    AUTO_FREE char *backlog = format_string(
        "The trace waits in %s (%s of at most %s) and is sent while the daemon runs. ",
        uplink->spool->path, show_size(uplink->head - uplink->tail).text,
        show_size(uplink->url.spool_size).text);

    if (uplink->failure)
        return describe_failure(uplink, backlog);
    return error_remedy(
        error_new("The relay at %s does not have the whole trace yet", uplink->name),
        "%sLook for it there later.", backlog);
}

struct error *uplink_settle(struct uplink *uplink)
{
    LOCK(uplink);
    /* A session that goes on recording would otherwise keep the goal ahead for ever. */
    if (!uplink->is_catching_up)
        uplink->settle_goal = uplink->head;

    const uint64_t deadline = monotonic_ms() + SETTLE_MS, tail_before = uplink->tail;
    /* The relay may have come back since the last attempt, so it gets one more. */
    const unsigned enough = uplink->attempts + !uplink->connected;

    if (uplink->tail < uplink->settle_goal && !uplink->connected) {
        uplink->hurried = true;
        rouse(uplink);
    }
    while (uplink->tail < uplink->settle_goal && uplink->tail == tail_before &&
           (uplink->connected || uplink->attempts < enough) && wait_for_change(uplink, deadline))
        continue;
    uplink->is_catching_up = uplink->tail > tail_before && uplink->tail < uplink->settle_goal;
    if (uplink->tail >= uplink->settle_goal)
        return NULL;
    return error_code(describe_backlog(uplink),
                      uplink->is_catching_up ? STORE_CATCHING_UP : STORE_INCOMPLETE);
}

static struct error *describe_loss(const struct uplink *uplink)
{
    if (uplink->missing)
        return error_remedy(error_new("The relay at %s no longer has %s that it had acknowledged",
                                      uplink->name, show_size(uplink->missing).text),
                            "It was replaced or emptied, or lost power. What was sent after that "
                            "can be read once the session has stopped.");
    if (uplink->was_deleted)
        return error_remedy(
            error_new("Part of the trace was deleted on the relay at %s", uplink->name),
            "Leave a session's files there alone until it is rotated or destroyed. What was sent "
            "after that can be read once the session has stopped.");
    return NULL;
}

struct error *uplink_problem(struct uplink *uplink)
{
    LOCK(uplink);
    if (uplink->tail < uplink->settle_goal || (uplink->failure && uplink->tail < uplink->head))
        return error_code(describe_backlog(uplink), STORE_INCOMPLETE);
    return error_code(describe_loss(uplink), STORE_INCOMPLETE)
               ?: uplink->failure ? describe_backlog(uplink)
                                  : NULL;
}

bool uplink_may_clear(struct uplink *uplink)
{
    LOCK(uplink);
    return !uplink->no_clear;
}
