#include "daemon/tracker/periodic.h"

#include "daemon/tracker/reservation_refusals.h"
#include "daemon/tracker/reservation_use.h"
#include "os/clock.h"
#include "store/metrics.h"
#include "store/space.h"

/* Measuring the use of a reservation reads days of history. */
#define UNDERUSE_INTERVAL (15 * MINUTE)

static void check_quotas(const Tracker *tracker, const AlertContext *alerts)
{
    FOR_EACH(const User, user, alerts->policy->users.all) {
        if (user->quota.gpu_hours < 0 ||
            (user->expires && user->expires < date_of(alerts->now, alerts->policy->zone)))
            continue;
        Quota quota = engine_quota(tracker->daemon->engine, user->name);
        FOR_EACH_VALUE(const TrackedRun, run, tracker->runs) {
            const Job *job = quota.held > 0 ? tracked_run_job(tracker, run) : NULL;
            if (job && g_str_equal(job->user, user->name))
                quota.used += job_quota_used(job, alerts->now);
        }
        alert_on_quota(alerts, user->name, quota.used, quota.limit);
    }
}

static void check_reservations(const Tracker *tracker, const AlertContext *alerts)
{
    Period window = {alerts->now - alerts->policy->reservations.underuse.over, alerts->now};
    FOR_EACH(const Reservation, reservation,
             engine_decisions(tracker->daemon->engine)->reservations) {
        Period active_period = reservation_active_period(reservation);
        ReservationUse use;
        if (!reservation->closed_at && !reservation->slurm.is_external &&
            period_has(active_period, window.from) && period_has(active_period, window.until) &&
            reservation_use_in(tracker->daemon, reservation, window, &use))
            alert_on_underuse(alerts, reservation, use.allocated, use.busy + use.unmeasured);
    }
}

static void check_disk(const Tracker *tracker, const AlertContext *alerts)
{
    DiskSpace disk = store_disk_space(alerts->store);
    if (disk.size > 0 && store_has_space(alerts->store, 0)) /* A full disk has its own alert. */
        alert_on_disk(alerts, tracker->daemon->store_path, (double)disk.free, (double)disk.size);
}

static void check_engine(const Tracker *tracker, const AlertContext *alerts)
{
    g_autoptr(GPtrArray) checks = health_checks_create();
    mirror_check_health(tracker->daemon->mirror, checks);
    FOR_EACH(const HealthCheck, check, checks)
        if (check->health == HEALTH_FAULT)
            alert_on_health_check(alerts, check);
    reservation_alert_refusals(tracker->daemon->engine, alerts);
}

static bool has_own_queue(Engine *engine)
{
    return engine_local(engine) && engine_has_waiting(engine, 1);
}

static void check_waits(const Tracker *tracker, const AlertContext *alerts)
{
    Engine *engine = tracker->daemon->engine;
    if (!has_own_queue(engine))
        return;
    g_autoptr(GArray) undated = sched_waits_without_date(engine_sched(engine));
    FOR_EACH_ELEMENT(const Delay, delay, undated)
        alert_wait_without_date(alerts, delay->job, delay->obstacle);
    g_autoptr(GArray) late = sched_late_promises(engine_sched(engine));
    FOR_EACH_ELEMENT(const Delay, delay, late)
        alert_promise_moved(alerts, delay->job, delay->start, NULL);
}

static bool is_share_sample_due(const Daemon *daemon, Instant now)
{
    return store_last_share_time(daemon->store) / HOUR < now / HOUR &&
           !mirror_staleness(daemon->mirror)->cause;
}

bool periodic_needs_pass(const Tracker *tracker)
{
    return has_own_queue(tracker->daemon->engine) ||
           is_share_sample_due(tracker->daemon, clock_now());
}

void periodic_run(Tracker *tracker, Duration now)
{
    g_auto(AlertContext) context = daemon_alert_context(tracker->daemon);
    const AlertContext *alerts = &context;
    Duration quarter_window = alerts->policy->reservations.underuse.over / 4;
    tracker->periodic_due = now + CLAMP(quarter_window, SECOND, MINUTE);
    alert_on_dates(alerts, engine_decisions(tracker->daemon->engine));
    check_quotas(tracker, alerts);
    check_disk(tracker, alerts);
    check_engine(tracker, alerts);
    if (tracker->underuse_due <= now) {
        check_reservations(tracker, alerts);
        tracker->underuse_due = now + MIN(UNDERUSE_INTERVAL, quarter_window);
    }
    check_waits(tracker, alerts);
    if (is_share_sample_due(tracker->daemon, alerts->now)) {
        g_autoptr(GArray) samples = engine_share_samples(tracker->daemon->engine, alerts->now);
        store_add_share_samples(alerts->store, samples);
    }
    store_downsample(alerts->store, alerts->now);
    store_purge_alerts(alerts->store, alerts->now);
    store_purge_forecasts(alerts->store);
}
