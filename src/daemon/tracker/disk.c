#include "daemon/tracker/disk.h"

#include "alerts/rules.h"
#include "daemon/tracker/tracker.h"
#include "os/clock.h"
#include "store/mirror.h"
#include "store/space.h"

#define CHECK_INTERVAL (10 * SECOND)
#define SHRINK_DELAY (SECOND / 20) /* between the steps, so that requests are served */

struct DiskWatch {
    Daemon *daemon;
    Duration due; /* by clock_uptime */

    /* For the alert that the store itself cannot hold. Both are NULL until they are needed. */
    Store *spare_store;
    Outbox *spare_outbox;
};

DiskWatch *disk_watch_create(Daemon *daemon)
{
    DiskWatch *watch = g_new0(DiskWatch, 1);
    watch->daemon = daemon;
    return watch;
}

void disk_watch_destroy(DiskWatch *watch)
{
    g_clear_pointer(&watch->spare_outbox, outbox_destroy);
    g_clear_pointer(&watch->spare_store, store_close);
    g_free(watch);
}

static bool open_spare_store(DiskWatch *watch)
{
    watch->spare_store = store_open_in_memory(NULL);
    if (!watch->spare_store)
        return false;
    /* Ids go on from this one, so that a webhook's receiver mistakes none for a repeat. */
    store_update_alert(watch->spare_store, &(Alert){.id = clock_now() / SECOND});
    watch->spare_outbox = outbox_create(watch->spare_store);
    return true;
}

static void report_write_fault(DiskWatch *watch)
{
    Daemon *daemon = watch->daemon;
    const char *fault = store_write_fault(daemon->store);
    if (!watch->spare_store && !(fault && open_spare_store(watch)))
        return;
    g_auto(AlertContext) alerts = daemon_alert_context(daemon);
    alerts.store = watch->spare_store;
    alert_on_write_fault(&alerts, daemon->store_path, fault);
}

static void check_room(const Daemon *daemon)
{
    g_auto(AlertContext) alerts = daemon_alert_context(daemon);
    store_refill_reserve(daemon->store);
    alert_on_full_disk(&alerts, daemon->store_path);
}

/* A fault may have passed with nothing written since, so this writes something. */
static void test_writing(Store *store)
{
    g_autofree char *now = g_strdup_printf("%" G_GINT64_FORMAT, clock_now());
    store_set_note(store, "last_write_test", now);
}

/* The store can shrink only here, while no transaction is open. */
static void on_committed(void *context, const GError *failure)
{
    DiskWatch *watch = context;
    report_write_fault(watch);
    bool can_shrink_more = store_shrink(watch->daemon->store);
    watch->due = clock_uptime() + (can_shrink_more ? SHRINK_DELAY : CHECK_INTERVAL);
    daemon_wake_after(watch->daemon, 0); /* to send any alert */
}

void disk_watch_turn(DiskWatch *watch)
{
    Daemon *daemon = watch->daemon;
    Duration wait = watch->due - clock_uptime();
    if (wait > 0) {
        daemon_wake_after(daemon, wait);
    } else {
        check_room(daemon);
        if (store_write_fault(daemon->store))
            test_writing(daemon->store);
        store_after_commit(daemon->store, on_committed, watch);
    }
    if (watch->spare_outbox) {
        Instant now = clock_now();
        daemon_wake_after(daemon, outbox_turn(watch->spare_outbox, daemon->policy, now) - now);
        store_commit_without_engine(watch->spare_store, NULL);
    }
}
