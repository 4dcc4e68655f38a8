#include "daemon/tracker/tracker.h"

#include "daemon/tracker/gpu_health.h"
#include "daemon/tracker/gpu_inventory.h"
#include "daemon/tracker/gpus.h"
#include "daemon/tracker/job_failures.h"
#include "daemon/tracker/periodic.h"
#include "daemon/tracker/runs.h"
#include "os/clock.h"

/* A monitor may send no samples while its job nears its time limit. */
#define MAX_REVIEW_INTERVAL (10 * SECOND)

Tracker *tracker_create(Daemon *daemon)
{
    Tracker *tracker =
        NEW(Tracker, .daemon = daemon, .poller = gpu_poller_create(&daemon->machine),
            .runs = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, tracked_run_destroy),
            .job_ends = g_ptr_array_new_with_free_func(job_end_destroy));
    for (int i = 0; i < MAX_GPUS; i++)
        tracker->gpus[i] = TRACKED_GPU_INIT;
    return tracker;
}

void tracker_destroy(Tracker *tracker)
{
    runs_save_all(tracker);
    gpu_poller_destroy(tracker->poller);
    for (int i = 0; i < MAX_GPUS; i++)
        tracked_gpu_clear(&tracker->gpus[i]);
    g_ptr_array_unref(tracker->job_ends);
    inventory_clear(tracker);
    g_hash_table_unref(tracker->runs);
    g_free(tracker);
}

/* The engine reads the withholdings before they are committed, so that the pass of that commit
 * gives no withheld GPU to a job. If the commit fails, the engine reads them again. */
static void apply_withholdings(Tracker *tracker)
{
    if (tracker->has_changed_gpus && store_check(tracker->daemon->store, NULL))
        engine_reload_decisions(tracker->daemon->engine);
    tracker->has_changed_gpus = false;
}

void tracker_begin(Tracker *tracker)
{
    if (!tracker->daemon->local)
        return;
    inventory_restore(tracker);
    if (tracker->daemon->machine.size.gpus)
        runs_adopt(tracker);
    g_auto(AlertContext) alerts = daemon_alert_context(tracker->daemon);
    gpus_read_all(tracker, &alerts);
    health_review(tracker, &alerts);
    apply_withholdings(tracker);
}

static void review(Tracker *tracker, Duration now)
{
    Duration inventory_due = tracker->daemon->local ? inventory_review(tracker, now) : NEVER;
    g_auto(AlertContext) alerts = daemon_alert_context(tracker->daemon);
    tracker->needs_review = false;
    Duration gpus_due = gpus_review(tracker, &alerts, now);
    if (tracker->daemon->local)
        health_review(tracker, &alerts);
    runs_review(tracker, &alerts, now);
    apply_withholdings(tracker);
    tracker->due = MIN(MIN(gpus_due, inventory_due), now + MAX_REVIEW_INTERVAL);
}

void tracker_prepare(Tracker *tracker)
{
    tracker->is_periodic_due = tracker->periodic_due <= clock_uptime();
    if (tracker->is_periodic_due && periodic_needs_pass(tracker))
        engine_refresh(tracker->daemon->engine);
}

void tracker_turn(Tracker *tracker)
{
    Duration now = clock_uptime();
    /* This comes first, since a review may rebuild the scheduler, which then has no plans. */
    if (tracker->is_periodic_due)
        periodic_run(tracker, now);
    if (tracker->is_periodic_due || tracker->needs_review || tracker->due <= now ||
        gpu_poller_has_results(tracker->poller))
        review(tracker, now);
    daemon_wake_after(tracker->daemon, MIN(tracker->due, tracker->periodic_due) - now);
}

void tracker_invalidate(Tracker *tracker)
{
    tracker->due = tracker->periodic_due = tracker->underuse_due = 0;
}
