#include "daemon/tracker/disk.h"

#include "alerts/rules.h"
#include "daemon/tracker/tracker.h"
#include "os/clock.h"
#include "store/mirror.h"
#include "store/space.h"

#define CHECK_INTERVAL (10 * SECOND)
#define SHRINK_DELAY (SECOND / 20) /* Requests are served between the steps. */

void disk_check_clear(DiskCheck *disk)
{
    g_clear_pointer(&disk->spare_outbox, outbox_destroy);
    g_clear_pointer(&disk->spare_store, store_close);
}

static bool open_spare_store(DiskCheck *disk)
{
    disk->spare_store = store_open_in_memory(NULL);
    if (!disk->spare_store)
        return false;
    /* Ids go on from this one, so that a webhook's receiver mistakes none for a repeat. */
    store_update_alert(disk->spare_store, &(Alert){.id = clock_now() / SECOND});
    disk->spare_outbox = outbox_create(disk->spare_store);
    return true;
}

static void report_write_fault(DiskCheck *disk)
{
    Daemon *daemon = disk->daemon;
    const char *fault = store_write_fault(daemon->store);
    if (!disk->spare_store && !(fault && open_spare_store(disk)))
        return;
    g_auto(AlertContext) alerts = daemon_alert_context(daemon);
    alerts.store = disk->spare_store;
    alert_on_write_fault(&alerts, daemon->store_path, fault);
}

/* The store can shrink only here, while no transaction is open. */
static void on_committed(void *context, const GError *failure)
{
    DiskCheck *disk = context;
    report_write_fault(disk);
    bool can_shrink_more = store_shrink(disk->daemon->store);
    disk->due = clock_uptime() + (can_shrink_more ? SHRINK_DELAY : CHECK_INTERVAL);
    daemon_wake_after(disk->daemon, 0); /* The next turn sends any alert. */
}

void disk_check_turn(DiskCheck *disk)
{
    Daemon *daemon = disk->daemon;
    Duration wait = disk->due - clock_uptime();
    if (wait > 0) {
        daemon_wake_after(daemon, wait);
    } else {
        g_auto(AlertContext) alerts = daemon_alert_context(daemon);
        store_refill_reserve(daemon->store);
        alert_on_full_disk(&alerts, daemon->store_path);
        if (store_write_fault(daemon->store)) /* Only a new write shows that it has passed. */
            store_set_note(daemon->store, "last_write_test",
                           alert_printf(&alerts, "%" G_GINT64_FORMAT, clock_now()));
        store_after_commit(daemon->store, on_committed, disk);
    }
    if (disk->spare_outbox) {
        Instant now = clock_now();
        daemon_wake_after(daemon, outbox_turn(disk->spare_outbox, daemon->policy, now) - now);
        store_commit_without_engine(disk->spare_store, NULL);
    }
}
