#include "daemon/tracker/disk.h"

#include "alerts/rules.h"
#include "daemon/tracker/tracker.h"
#include "os/clock.h"
#include "store/mirror.h"
#include "store/space.h"

#define CHECK_INTERVAL (10 * SECOND)
#define SHRINK_DELAY (SECOND / 20) /* between the steps, so that requests are served */

struct DiskWatch {
    uv_timer_t timer;
    Daemon *daemon;
    Duration due; /* by clock_uptime */

    /* For the alert that the store itself cannot hold. Both are NULL until they are needed. */
    Store *spare_store;
    Outbox *spare_outbox;
};

DiskWatch *disk_watch_create(Daemon *daemon, uv_loop_t *loop)
{
    DiskWatch *watch = g_new0(DiskWatch, 1);
    watch->daemon = daemon;
    watch->timer.data = watch;
    uv_timer_init(loop, &watch->timer);
    return watch;
}

static void on_closed(uv_handle_t *timer)
{
    g_free(timer->data);
}

void disk_watch_destroy(DiskWatch *watch)
{
    g_clear_pointer(&watch->spare_outbox, outbox_destroy);
    g_clear_pointer(&watch->spare_store, store_close);
    uv_close((uv_handle_t *)&watch->timer, on_closed);
}

static bool open_spare_store(DiskWatch *watch)
{
    watch->spare_store = store_open_in_memory(NULL);
    if (!watch->spare_store)
        return false;
    /* Ids go on from this one, so that a webhook's receiver mistakes none for a repeat. */
    store_update_alert(watch->spare_store, &(Alert){.id = clock_now() / SECOND});
    watch->spare_outbox = outbox_create(watch->timer.loop, watch->spare_store);
    return true;
}

static void check_writes(DiskWatch *watch)
{
    Daemon *daemon = watch->daemon;
    if (store_write_fault(daemon->store)) { /* it may have passed, with nothing written since */
        g_autofree char *now = g_strdup_printf("%" G_GINT64_FORMAT, clock_now());
        store_set_note(daemon->store, "last_write_test", now);
        store_commit(daemon->store, NULL);
    }
    const char *fault = store_write_fault(daemon->store);
    if (!watch->spare_store && !(fault && open_spare_store(watch)))
        return;
    g_auto(AlertContext) alerts = daemon_alert_context(daemon);
    alerts.store = watch->spare_store;
    alert_on_write_fault(&alerts, daemon->store_path, fault);
    store_commit(alerts.store, NULL);
}

static void check_room(const Daemon *daemon)
{
    g_auto(AlertContext) alerts = daemon_alert_context(daemon);
    store_refill_reserve(daemon->store);
    alert_on_full_disk(&alerts, daemon->store_path);
    store_commit(daemon->store, NULL);
}

/* It only wakes the loop. */
static void on_timer(uv_timer_t *timer)
{
}

void disk_watch_turn(DiskWatch *watch)
{
    Duration now = clock_uptime();
    if (watch->due <= now) {
        check_room(watch->daemon);
        check_writes(watch);
        watch->due = now + (store_shrink(watch->daemon->store) ? SHRINK_DELAY : CHECK_INTERVAL);
    }
    Duration wait = watch->due - now;
    if (watch->spare_outbox) {
        Instant time = clock_now();
        Instant due = outbox_turn(watch->spare_outbox, watch->daemon->policy, time);
        wait = MIN(wait, due - time);
    }
    uv_timer_start(&watch->timer, on_timer, MAX(wait, 0) / 1000 + 1, 0);
}
