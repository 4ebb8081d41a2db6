#include "stream/relay/uploader.h"

#include "base/units.h"
#include "session/store/store.h"
#include "shared/ring/clock.h"
#include "stream/relay/client.h"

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

struct uploader {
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

static void unlock(struct uploader **uploader)
{
    pthread_mutex_unlock(&(*uploader)->lock);
}

/* Holds the lock to the end of the scope. */
#define LOCK(uploader)                                                    \
    __attribute__((cleanup(unlock))) struct uploader *locked_ = uploader; \
    pthread_mutex_lock(&locked_->lock)

static bool wait_for_change(struct uploader *uploader, uint64_t deadline_ms)
{
    struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};

    return pthread_cond_clockwait(&uploader->changed, &uploader->lock, CLOCK_MONOTONIC,
                                  &deadline) == 0;
}

static void wake_thread(struct uploader *uploader)
{
    if (uploader->connected)
        eventfd_write(uploader->wake, 1);
    else
        pthread_cond_broadcast(&uploader->changed);
}

static void uploader_free(struct uploader *uploader)
{
    if (uploader->spool)
        spool_close(uploader->spool);
    url_free(&uploader->url);
    free(uploader->name);
    SSL_CTX_free(uploader->tls);
    close_cleanup(&uploader->wake);
    close_cleanup(&uploader->cancel);
    error_free(uploader->failure);
    free(uploader);
}
DEFINE_CLEANUP(struct uploader *, uploader_free)

/* The thread's side. It alone moves the tail, so it reads that without the lock. */

static struct error *acknowledge(struct uploader *uploader, uint64_t position, uint64_t sent)
{
    if (position < uploader->tail || position > sent)
        return error_new("The relay acknowledged what it was not sent");
    if (position == uploader->tail)
        return NULL;
    spool_release(uploader->spool, uploader->tail, position);

    LOCK(uploader);
    uploader->tail = position;
    uploader->retry_ms = 0;
    error_free(TAKE(uploader->failure));
    pthread_cond_broadcast(&uploader->changed);
    return NULL;
}

static uint64_t read_head(struct uploader *uploader, bool *finishing)
{
    LOCK(uploader);
    *finishing = uploader->finishing;
    return uploader->head;
}

/* An older relay stores compressed packets as well as any, but its viewers would see none. */
static struct error *check_viewers_need(const struct frame *label, const struct frame *welcome)
{
    if (strstr(frame_string(welcome, WELCOME_COMPRESSION), frame_string(label, LABEL_VIEWERS_NEED)))
        return NULL;
    return error_code(
        error_remedy(error_new("It is too old to show a compressed session to live viewers"),
                     "Upgrade the relay, or create the session without --compress or --live."),
        LINK_REJECTED);
}

static struct error *greet(struct uploader *uploader, struct relay_client *client)
{
    const struct frame *label = &uploader->spool->label, *welcome = &client->reply;
    AUTO_FREE char *tail = format_string("%" PRIu64, uploader->tail);
    AUTO_BUFFER struct buffer hello = {0};
    bool finishing;

    frame_put(&hello, FRAME_HELLO, RELAY_VERSION, 0, frame_string(label, LABEL_ID), tail,
              frame_string(label, LABEL_HOST), frame_string(label, LABEL_SESSION),
              frame_string(label, LABEL_DATE), uploader->url.path,
              frame_string(label, LABEL_SNAPSHOT), frame_string(label, LABEL_LIVE_TIMER),
              frame_string(label, LABEL_FORMAT), NULL);
    TRY(relay_client_open(client, &uploader->url, uploader->tls, &hello));
    TRY(check_viewers_need(label, welcome));

    uint64_t missing = uploader->tail - MIN(welcome->header.value, uploader->tail);

    TRY(acknowledge(uploader, welcome->header.value + missing, read_head(uploader, &finishing)));

    LOCK(uploader);
    uploader->missing += missing;
    uploader->no_clear = strcmp(frame_string(welcome, WELCOME_POLICY), POLICY_NO_CLEAR) == 0;
    uploader->connected = true;
    uploader->attempts++;
    /* A relay with a full disk welcomes a sender too, so only data that it takes clears it. */
    if (uploader->tail == uploader->head)
        error_free(TAKE(uploader->failure));
    pthread_cond_broadcast(&uploader->changed);
    return NULL;
}

static void note_deletion(struct uploader *uploader)
{
    LOCK(uploader);
    uploader->was_deleted = true;
}

static struct error *take_acknowledgements(struct uploader *uploader, struct relay_client *client,
                                           uint64_t sent, uint64_t *deadline)
{
    for (;;) {
        bool got;

        TRY(relay_client_receive(client, &got));
        if (!got)
            return NULL;
        if (client->reply.header.kind != FRAME_ACK)
            return error_new("The relay sent a frame of kind %u", client->reply.header.kind);
        if (strcmp(frame_string(&client->reply, 0), ACK_DELETED) == 0)
            note_deletion(uploader);
        TRY(acknowledge(uploader, client->reply.header.value, sent));
        *deadline = 0;
    }
}

/* Ends without an error only when a finished session has been delivered whole. */
static struct error *converse(struct uploader *uploader, struct relay_client *client)
{
    AUTO_BUFFER struct buffer end = {0};

    TRY(greet(uploader, client));
    for (uint64_t sent = uploader->tail, deadline = 0;;) {
        eventfd_t wakes;
        bool finishing;

        TRY(take_acknowledgements(uploader, client, sent, &deadline));
        eventfd_read(uploader->wake, &wakes);

        uint64_t head = read_head(uploader, &finishing);

        if (finishing && uploader->tail == head)
            break;
        if (!deadline && uploader->tail < head)
            deadline = monotonic_ms() + RELAY_SILENCE_MS;
        if (sent < head)
            TRY(relay_client_send_spool(client, uploader->spool, &sent, head));
        if (sent == head || client->link.needs_write)
            TRY(relay_client_wait(client, uploader->wake, deadline));
    }
    frame_put(&end, FRAME_END, 0, 0, NULL);
    return relay_client_ask(client, &end);
}

static bool should_quit(const struct uploader *uploader)
{
    /* The end of a session that sent nothing is not worth waiting for a relay. */
    return uploader->stopping || (uploader->finishing && !uploader->head && uploader->failure);
}

/* Sleeps until a connection is needed and due. An idle sender stays here without a timer. */
static bool await_turn(struct uploader *uploader)
{
    LOCK(uploader);
    uint64_t due = monotonic_ms() + uploader->retry_ms;

    while (!should_quit(uploader) && !uploader->wanted && !uploader->finishing &&
           uploader->tail == uploader->head)
        pthread_cond_wait(&uploader->changed, &uploader->lock);
    while (!should_quit(uploader) && !uploader->hurried && wait_for_change(uploader, due))
        continue;
    uploader->wanted = uploader->hurried = false;
    return !should_quit(uploader);
}

static void note_failure(struct uploader *uploader, struct error *error)
{
    LOCK(uploader);
    /* Losing an idle link, as when a relay restarts, is no failure until the link is needed. */
    if (uploader->connected && uploader->tail == uploader->head && !uploader->finishing) {
        error_free(error);
    } else {
        error_free(uploader->failure);
        uploader->failure = error;
    }
    uploader->attempts += !uploader->connected;
    uploader->connected = false;
    uploader->retry_ms = MIN(uploader->retry_ms * 2 ?: FIRST_RETRY_MS, SLOWEST_RETRY_MS);
    pthread_cond_broadcast(&uploader->changed);
}

static void *run(void *argument)
{
    struct uploader *uploader = argument;

    while (await_turn(uploader)) {
        struct relay_client client = {.link.socket = -1, .cancel = uploader->cancel};
        struct error *error = converse(uploader, &client);

        link_close(&client.link);
        if (!error)
            break;
        note_failure(uploader, error);
    }

    bool finishing;

    read_head(uploader, &finishing);
    if (!finishing)
        return NULL;
    spool_delete(uploader->spool->path);
    finishing_count--;

    pthread_mutex_lock(&uploader->lock);
    uploader->delivered = true;
    pthread_cond_broadcast(&uploader->changed);

    bool abandoned = uploader->abandoned;

    pthread_mutex_unlock(&uploader->lock);
    if (abandoned)
        uploader_free(uploader);
    return NULL;
}

/* The sender's side. */

static struct error *start_thread(struct uploader *uploader)
{
    sigset_t all, before;

    /* Signals are for the daemon's main thread, and a broken link must not raise SIGPIPE. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int number = pthread_create(&uploader->thread, NULL, run, uploader);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (number)
        return error_system(number, "Cannot start a thread to send the trace");
    pthread_setname_np(uploader->thread, "uploader");
    return NULL;
}

struct error *uploader_start(struct spool *spool, struct uploader **uploader)
{
    AUTO(uploader_free) struct uploader *made = NEW(struct uploader);

    *made = (struct uploader){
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
        *uploader = TAKE(made);
    return error;
}

void uploader_stop(struct uploader *uploader)
{
    pthread_mutex_lock(&uploader->lock);
    uploader->stopping = true;
    pthread_cond_broadcast(&uploader->changed);
    pthread_mutex_unlock(&uploader->lock);
    eventfd_write(uploader->cancel, 1);
    pthread_join(uploader->thread, NULL);
    uploader_free(uploader);
}

/* If only the last word is left to say, this waits for it, so that nothing stays behind. */
static bool deliver_now(struct uploader *uploader)
{
    LOCK(uploader);
    uint64_t deadline = monotonic_ms() + CHECK_MS;

    uploader->finishing = uploader->hurried = true;
    wake_thread(uploader);
    while (!uploader->delivered && uploader->tail == uploader->head &&
           (!uploader->failure || !uploader->head) && wait_for_change(uploader, deadline))
        continue;
    uploader->abandoned = !uploader->delivered;
    return uploader->delivered;
}

void uploader_finish(struct uploader *uploader)
{
    pthread_t thread = uploader->thread;

    finishing_count++;
    if (deliver_now(uploader)) {
        pthread_join(thread, NULL);
        uploader_free(uploader);
    } else {
        pthread_detach(thread);
    }
}

unsigned uploaders_finishing(void)
{
    return finishing_count;
}

static struct error *describe_failure(const struct uploader *uploader, const char *consequence)
{
    const struct error *failure = uploader->failure;

    return error_remedy(
        error_new("Cannot send to the relay at %s: %s", uploader->name, failure->cause), "%s%s",
        consequence, failure->remedy ?: "Check that `sillage relay` runs there.");
}

struct error *uploader_check(struct uploader *uploader)
{
    LOCK(uploader);
    uint64_t deadline = monotonic_ms() + CHECK_MS;

    while (!uploader->attempts && wait_for_change(uploader, deadline))
        continue;
    if (!uploader->attempts)
        uploader->failure = error_new("No answer came for %d seconds", CHECK_MS / 1000);
    if (uploader->failure && uploader->failure->code == LINK_REJECTED)
        return describe_failure(uploader, "");
    return NULL;
}

struct error *uploader_make_room(struct uploader *uploader, uint64_t size, uint64_t extra)
{
    LOCK(uploader);
    /* An empty spool takes a packet of any size. */
    while (uploader->head > uploader->tail &&
           uploader->head - uploader->tail + size > uploader->url.spool_size + extra) {
        if (uploader->failure && !uploader->connected)
            return error_remedy(error_new("The spool for the relay at %s reached its limit of %s",
                                          uploader->name, show_size(uploader->url.spool_size).text),
                                "Bring the relay back sooner, or raise the limit with ?spool=SIZE "
                                "at the end of the URL.");
        pthread_cond_wait(&uploader->changed, &uploader->lock);
    }
    return NULL;
}

void uploader_advance(struct uploader *uploader, uint64_t head)
{
    LOCK(uploader);
    uploader->head = head;
    wake_thread(uploader);
}

bool uploader_is_connected(struct uploader *uploader)
{
    LOCK(uploader);
    if (!uploader->connected) {
        uploader->wanted = true;
        wake_thread(uploader);
    }
    return uploader->connected;
}

static struct error *describe_backlog(const struct uploader *uploader)
{
    AUTO_FREE char *backlog = format_string(
        "The trace waits in %s (%s of at most %s) and is sent while the daemon runs. ",
        uploader->spool->path, show_size(uploader->head - uploader->tail).text,
        show_size(uploader->url.spool_size).text);

    if (uploader->failure)
        return describe_failure(uploader, backlog);
    return error_remedy(
        error_new("The relay at %s does not have the whole trace yet", uploader->name),
        "%sLook for it there later.", backlog);
}

struct error *uploader_settle(struct uploader *uploader)
{
    LOCK(uploader);
    /* A session that goes on recording would otherwise keep the goal ahead for ever. */
    if (!uploader->is_catching_up)
        uploader->settle_goal = uploader->head;

    const uint64_t deadline = monotonic_ms() + SETTLE_MS, tail_before = uploader->tail;
    /* The relay may have come back since the last attempt, so it gets one more. */
    const unsigned enough = uploader->attempts + !uploader->connected;

    if (uploader->tail < uploader->settle_goal && !uploader->connected) {
        uploader->hurried = true;
        wake_thread(uploader);
    }
    while (uploader->tail < uploader->settle_goal && uploader->tail == tail_before &&
           (uploader->connected || uploader->attempts < enough) &&
           wait_for_change(uploader, deadline))
        continue;
    uploader->is_catching_up =
        uploader->tail > tail_before && uploader->tail < uploader->settle_goal;
    if (uploader->tail >= uploader->settle_goal)
        return NULL;
    return error_code(describe_backlog(uploader),
                      uploader->is_catching_up ? STORE_CATCHING_UP : STORE_INCOMPLETE);
}

static struct error *describe_loss(const struct uploader *uploader)
{
    if (uploader->missing)
        return error_remedy(error_new("The relay at %s no longer has %s that it had acknowledged",
                                      uploader->name, show_size(uploader->missing).text),
                            "It was replaced or emptied, or lost power. What was sent after that "
                            "can be read once the session has stopped.");
    if (uploader->was_deleted)
        return error_remedy(
            error_new("Part of the trace was deleted on the relay at %s", uploader->name),
            "Leave a session's files there alone until it is rotated or destroyed. What was sent "
            "after that can be read once the session has stopped.");
    return NULL;
}

struct error *uploader_problem(struct uploader *uploader)
{
    LOCK(uploader);
    if (uploader->tail < uploader->settle_goal ||
        (uploader->failure && uploader->tail < uploader->head))
        return error_code(describe_backlog(uploader), STORE_INCOMPLETE);
    return error_code(describe_loss(uploader), STORE_INCOMPLETE)
               ?: uploader->failure ? describe_backlog(uploader)
                                    : NULL;
}

bool uploader_may_clear(struct uploader *uploader)
{
    LOCK(uploader);
    return !uploader->no_clear;
}
