#include "alerts/outbox.h"

#include "alerts/format.h"
#include "alerts/send.h"
#include "base/log.h"
#include "os/clock.h"
#include "store/mirror.h"

#include <curl/curl.h>
#include <inttypes.h>

#define GIVE_UP_AFTER (7 * DAY)
#define MAX_DELAY MINUTE         /* for a server that is down */
#define MAX_DEFERRAL HOUR        /* for a letter that it will not take yet */
#define STORE_RETRY (5 * SECOND) /* for a commit that failed */

typedef struct {
    uv_work_t work;
    SendAttempt *attempt; /* under way, or not yet recorded */
    Delivery *delivery;
    Instant first_due;
    bool is_working;

    Instant down_since, rests_until;
    Instant due;
    char *fault;
    int64_t deferred_key; /* of the last delivery that was deferred, while it waits; or 0 */
} ChannelState;

struct Outbox {
    uv_loop_t *loop;
    Store *store;
    int64_t revision;
    ChannelState channels[ALERT_CHANNEL_COUNT];
};

static const char *const channel_names[] = {"mail", "the webhook"};
static const char *const refusal_notes[] = {"mail_refusal", "webhook_refusal"};

Outbox *outbox_create(uv_loop_t *loop, Store *store)
{
    Outbox *outbox = g_new(Outbox, 1);
    *outbox = (Outbox){loop, store};
    return outbox;
}

/* The longer it has gone on, the less often it is tried. */
static Instant retry_time(Instant since, Instant now, Duration longest)
{
    return now + CLAMP((now - since) / 4, SECOND, longest);
}

/* For a delivery that has left the outbox. The fault stays while another is deferred. */
static void forget_fault(ChannelState *channel_state, const Delivery *delivery)
{
    if (channel_state->deferred_key && channel_state->deferred_key != delivery->key)
        return;
    channel_state->deferred_key = 0;
    g_clear_pointer(&channel_state->fault, g_free);
}

static void note_fault(ChannelState *channel_state, AlertChannel channel, Instant now)
{
    const SendAttempt *attempt = channel_state->attempt;
    if (attempt->fault && (!channel_state->fault || attempt->result == SEND_REFUSED) &&
        !attempt->is_cancelled)
        log_line("warning: alert %" PRId64 " was not sent by %s%s%s: %s",
                 channel_state->delivery->alert, channel_names[channel],
                 attempt->address ? " to " : "", attempt->address ? attempt->address : "",
                 attempt->fault);
    if (attempt->result == SEND_DEFERRED)
        channel_state->deferred_key = channel_state->delivery->key;
    if (attempt->result == SEND_DEFERRED || attempt->result == SEND_UNREACHABLE)
        record_set_text(&channel_state->fault, attempt->fault);
    else
        forget_fault(channel_state, channel_state->delivery);
    channel_state->down_since = attempt->result != SEND_UNREACHABLE ? 0
                                : channel_state->down_since         ? channel_state->down_since
                                                                    : now;
    channel_state->rests_until =
        channel_state->down_since ? retry_time(channel_state->down_since, now, MAX_DELAY) : 0;
}

/* False if the store failed, which leaves it to be recorded later. */
static bool record_result(Outbox *outbox, AlertChannel channel, Instant now)
{
    ChannelState *channel_state = &outbox->channels[channel];
    SendResult result = channel_state->attempt->result;
    channel_state->delivery->due = retry_time(channel_state->first_due, now, MAX_DEFERRAL);
    if (result == SEND_DEFERRED)
        store_set_delivery(outbox->store, channel_state->delivery);
    else if (result != SEND_UNREACHABLE)
        store_drop_delivery(outbox->store, channel_state->delivery);
    g_autofree char *refusal = outbox_refusal(outbox, channel);
    if (result == SEND_REFUSED || (result == SEND_OK && refusal))
        store_set_note(outbox->store, refusal_notes[channel], channel_state->attempt->fault);
    if (!store_commit(outbox->store, NULL))
        return false;
    note_fault(channel_state, channel, now);
    g_clear_pointer(&channel_state->attempt, send_attempt_destroy);
    g_clear_pointer(&channel_state->delivery, delivery_destroy);
    return true;
}

void outbox_destroy(Outbox *outbox)
{
    for (AlertChannel channel = 0; channel < ALERT_CHANNEL_COUNT; channel++)
        if (outbox->channels[channel].attempt)
            outbox->channels[channel].attempt->is_cancelled = true;
    for (AlertChannel channel = 0; channel < ALERT_CHANNEL_COUNT; channel++) {
        ChannelState *channel_state = &outbox->channels[channel];
        while (channel_state->is_working)
            uv_run(outbox->loop, UV_RUN_ONCE);
        if (channel_state->attempt)
            record_result(outbox, channel, clock_now());
        g_clear_pointer(&channel_state->attempt, send_attempt_destroy);
        g_clear_pointer(&channel_state->delivery, delivery_destroy);
        g_free(channel_state->fault);
    }
    g_free(outbox);
}

static void on_work(uv_work_t *work)
{
    send_attempt_run(((ChannelState *)work->data)->attempt);
}

static void on_worked(uv_work_t *work, int status)
{
    ChannelState *channel_state = work->data;
    channel_state->is_working = false;
    channel_state->due = 0;
}

static const char *url_of(const Policy *policy, AlertChannel channel)
{
    return channel == ALERT_CHANNEL_MAIL ? policy->alerts.mail.url : policy->alerts.webhook.url;
}

static void send_off(Outbox *outbox, const Policy *policy, Delivery *delivery, const Alert *alert)
{
    static gsize
        is_ready; /* not at the start: most sites send nothing, and need no TLS in memory */
    if (g_once_init_enter(&is_ready))
        g_once_init_leave(&is_ready, 1 + curl_global_init(CURL_GLOBAL_DEFAULT));

    ChannelState *channel_state = &outbox->channels[delivery->channel];
    SendAttempt *attempt = channel_state->attempt = g_new0(SendAttempt, 1);
    attempt->url = g_strdup(url_of(policy, delivery->channel));
    attempt->address = g_strdup(delivery->address);
    attempt->sender = delivery->address ? alert_mail_sender(policy) : NULL;
    attempt->body = delivery->address ? alert_format_mail(policy, alert, delivery->address)
                                      : alert_format_webhook(policy, alert);
    channel_state->delivery = delivery;
    channel_state->first_due = MAX(alert->time, alert->closes_at);
    channel_state->is_working = true;
    channel_state->work.data = channel_state;
    uv_queue_work(outbox->loop, &channel_state->work, on_work, on_worked);
}

/* Returns when the lane next has work. */
static Instant serve(Outbox *outbox, const Policy *policy, AlertChannel channel, Instant now)
{
    ChannelState *channel_state = &outbox->channels[channel];
    if (channel_state->is_working)
        return NEVER;
    if (channel_state->attempt && !record_result(outbox, channel, now))
        return now + STORE_RETRY;
    if (now < channel_state->rests_until && channel_state->rests_until <= now + MAX_DELAY)
        return channel_state->rests_until;

    g_autoptr(Delivery) delivery = store_next_delivery(outbox->store, channel);
    if (!delivery || delivery->due > now)
        return delivery ? delivery->due : NEVER;
    g_autoptr(Alert) alert = store_find_alert(outbox->store, delivery->alert);
    if (alert && url_of(policy, channel) && now - alert->time < GIVE_UP_AFTER) {
        send_off(outbox, policy, g_steal_pointer(&delivery), alert);
        return NEVER;
    }
    if (url_of(policy, channel))
        log_line("warning: gave up sending alert %" PRId64 " by %s", delivery->alert,
                 channel_names[channel]);
    store_drop_delivery(outbox->store, delivery);
    forget_fault(channel_state, delivery);
    return store_commit(outbox->store, NULL) ? now : now + STORE_RETRY;
}

Instant outbox_turn(Outbox *outbox, const Policy *policy, Instant now)
{
    bool has_news = outbox->revision != store_outbox_revision(outbox->store);
    outbox->revision = store_outbox_revision(outbox->store);
    Instant next = NEVER;
    for (AlertChannel channel = 0; channel < ALERT_CHANNEL_COUNT; channel++) {
        ChannelState *channel_state = &outbox->channels[channel];
        if (has_news || channel_state->due <= now)
            channel_state->due = serve(outbox, policy, channel, now);
        next = MIN(next, channel_state->due);
    }
    return next;
}

const char *outbox_fault(const Outbox *outbox, AlertChannel channel)
{
    return outbox->channels[channel].fault;
}

char *outbox_refusal(const Outbox *outbox, AlertChannel channel)
{
    return store_note(outbox->store, refusal_notes[channel]);
}
