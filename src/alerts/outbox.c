#include "alerts/outbox.h"

#include "alerts/format.h"
#include "alerts/send.h"
#include "base/log.h"
#include "os/clock.h"
#include "os/task.h"
#include "store/notes.h"

#include <curl/curl.h>
#include <inttypes.h>

#define GIVE_UP_AFTER (7 * DAY)
#define MAX_DELAY MINUTE         /* for a server that is down */
#define MAX_DEFERRAL HOUR        /* for an alert that it will not take yet */
#define STORE_RETRY (5 * SECOND) /* for a commit that failed */

typedef struct {
    Store *store;
    AlertChannel channel;
    Task *task;           /* NULL unless the attempt is under way */
    SendAttempt *attempt; /* kept until its result is committed */
    Delivery *delivery;
    Instant first_due;

    Instant down_since, paused_until;
    Instant due;
    char *fault;
    int64_t deferred_key; /* of the last delivery that was deferred, while it waits; or 0 */
} Sender;

struct Outbox {
    Store *store;
    int64_t revision;
    Sender senders[ALERT_CHANNEL_COUNT];
};

static const char *const channel_names[] = {"mail", "the webhook"};
static const char *const refusal_notes[] = {"mail_refusal", "webhook_refusal"};

Outbox *outbox_create(Store *store)
{
    Outbox *outbox = NEW(Outbox, .store = store);
    for (AlertChannel channel = 0; channel < ALERT_CHANNEL_COUNT; channel++)
        outbox->senders[channel] = (Sender){.store = store, .channel = channel};
    return outbox;
}

/* The longer a fault has lasted, the less often it is tried again. */
static Instant retry_time(Instant since, Instant now, Duration longest)
{
    return now + CLAMP((now - since) / 4, SECOND, longest);
}

/* Clears the fault when a delivery has left the outbox, unless another one is deferred. */
static void forget_fault(Sender *sender, const Delivery *delivery)
{
    if (sender->deferred_key && sender->deferred_key != delivery->key)
        return;
    sender->deferred_key = 0;
    g_clear_pointer(&sender->fault, g_free);
}

static void note_fault(Sender *sender, Instant now)
{
    const SendAttempt *attempt = sender->attempt;
    if (attempt->fault && (!sender->fault || attempt->result == SEND_REFUSED))
        log_line("warning: alert %" PRId64 " was not sent by %s%s%s: %s", sender->delivery->alert,
                 channel_names[sender->channel], attempt->address ? " to " : "",
                 attempt->address ? attempt->address : "", attempt->fault);
    if (attempt->result == SEND_DEFERRED)
        sender->deferred_key = sender->delivery->key;
    if (attempt->result == SEND_DEFERRED || attempt->result == SEND_UNREACHABLE)
        record_set_text(&sender->fault, attempt->fault);
    else
        forget_fault(sender, sender->delivery);

    if (attempt->result != SEND_UNREACHABLE)
        sender->down_since = 0;
    else if (!sender->down_since)
        sender->down_since = now;
    sender->paused_until = sender->down_since ? retry_time(sender->down_since, now, MAX_DELAY) : 0;
}

static void write_result(Sender *sender, Instant now)
{
    SendResult result = sender->attempt->result;
    sender->delivery->due = retry_time(sender->first_due, now, MAX_DEFERRAL);
    if (result == SEND_DEFERRED)
        store_set_delivery(sender->store, sender->delivery);
    else if (result != SEND_UNREACHABLE)
        store_drop_delivery(sender->store, sender->delivery);
    g_autofree char *refusal = store_note(sender->store, refusal_notes[sender->channel]);
    if (result == SEND_REFUSED || (result == SEND_OK && refusal))
        store_set_note(sender->store, refusal_notes[sender->channel], sender->attempt->fault);
}

static void forget_attempt(Sender *sender)
{
    g_clear_pointer(&sender->attempt, send_attempt_destroy);
    g_clear_pointer(&sender->delivery, delivery_destroy);
}

/* After a failure the attempt is kept, so that it is written again but not sent again. */
static void on_committed(void *context, const GError *failure)
{
    Sender *sender = context;
    if (failure) {
        sender->paused_until = clock_now() + STORE_RETRY;
    } else if (sender->attempt) {
        note_fault(sender, clock_now());
        forget_attempt(sender);
    }
}

void outbox_destroy(Outbox *outbox)
{
    Sender *end = outbox->senders + ALERT_CHANNEL_COUNT;
    for (Sender *sender = outbox->senders; sender < end; sender++)
        if (sender->task)
            task_cancel(sender->task);
    for (Sender *sender = outbox->senders; sender < end; sender++) {
        if (sender->task)
            task_wait(sender->task, NEVER);
        if (sender->attempt)
            write_result(sender, clock_now());
        forget_attempt(sender);
        g_free(sender->fault);
    }
    g_free(outbox);
}

static void run_attempt(void *sender, const atomic_bool *is_cancelled)
{
    send_attempt_run(((Sender *)sender)->attempt, is_cancelled);
}

static void on_attempt_done(void *data)
{
    Sender *sender = data;
    sender->task = NULL;
    sender->due = 0;
}

static const char *url_of(const Policy *policy, AlertChannel channel)
{
    return channel == ALERT_CHANNEL_MAIL ? policy->alerts.mail.url : policy->alerts.webhook.url;
}

/* Takes ownership of `delivery`. */
static void start_attempt(Sender *sender, const Policy *policy, Delivery *delivery,
                          const Alert *alert)
{
    /* Most sites send nothing, so TLS is loaded only when it is first needed. */
    static gsize is_ready;
    if (g_once_init_enter(&is_ready))
        g_once_init_leave(&is_ready, 1 + curl_global_init(CURL_GLOBAL_DEFAULT));

    SendAttempt *attempt = sender->attempt = g_new0(SendAttempt, 1);
    attempt->url = g_strdup(url_of(policy, delivery->channel));
    attempt->address = g_strdup(delivery->address);
    attempt->sender = delivery->address ? alert_mail_sender(policy) : NULL;
    attempt->body = delivery->address ? alert_format_mail(policy, alert, delivery->address)
                                      : alert_format_webhook(policy, alert);
    sender->delivery = delivery;
    sender->first_due = MAX(alert->time, alert->closes_at);
    sender->task = task_start(run_attempt, on_attempt_done, sender);
}

/* Takes one step, and returns when the next is due. */
static Instant advance(Sender *sender, const Policy *policy, Instant now)
{
    if (sender->task)
        return NEVER;
    if (now < sender->paused_until && sender->paused_until <= now + MAX_DELAY)
        return sender->paused_until;
    if (sender->attempt) {
        write_result(sender, now);
        store_after_commit(sender->store, on_committed, sender);
        return 0;
    }

    g_autoptr(Delivery) delivery = store_next_delivery(sender->store, sender->channel);
    if (!delivery || delivery->due > now)
        return delivery ? delivery->due : NEVER;
    g_autoptr(Alert) alert = store_find_alert(sender->store, delivery->alert);
    const char *url = url_of(policy, sender->channel);
    if (alert && url && now - alert->time < GIVE_UP_AFTER) {
        start_attempt(sender, policy, g_steal_pointer(&delivery), alert);
        return NEVER;
    }
    if (url)
        log_line("warning: gave up sending alert %" PRId64 " by %s", delivery->alert,
                 channel_names[sender->channel]);
    store_drop_delivery(sender->store, delivery);
    forget_fault(sender, delivery);
    store_after_commit(sender->store, on_committed, sender);
    return 0;
}

Instant outbox_turn(Outbox *outbox, const Policy *policy, Instant now)
{
    bool has_changed = outbox->revision != store_outbox_revision(outbox->store);
    outbox->revision = store_outbox_revision(outbox->store);
    Instant next = NEVER;
    for (AlertChannel channel = 0; channel < ALERT_CHANNEL_COUNT; channel++) {
        Sender *sender = &outbox->senders[channel];
        if (has_changed || sender->due <= now)
            sender->due = advance(sender, policy, now);
        next = MIN(next, sender->due);
    }
    return next;
}

const char *outbox_fault(const Outbox *outbox, AlertChannel channel)
{
    return outbox->senders[channel].fault;
}

char *outbox_refusal(const Outbox *outbox, AlertChannel channel)
{
    return store_note(outbox->store, refusal_notes[channel]);
}
