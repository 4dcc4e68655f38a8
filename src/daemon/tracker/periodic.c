/* periodic.c - what the watch looks at about once a minute. */
#include "daemon/handlers/reservation_confirm.h"
#include "daemon/handlers/reservation_use.h"
#include "daemon/tracker/internal.h"
#include "daemon/tracker/share_samples.h"
#include "store/space.h"

/* Judging a reservation reads days of history. */
#define UNDERUSE_INTERVAL (15 * MINUTE)

Duration periodic_interval(const Policy *policy)
{
    return CLAMP(policy->reservations.underuse.over / 4, SECOND, MINUTE);
}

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
    if (disk.size > 0 && store_has_room(alerts->store, 0)) /* a full one has its own alert */
        alert_on_disk(alerts, tracker->daemon->store_path, (double)disk.free, (double)disk.size);
}

static void check_engine(const Tracker *tracker, const AlertContext *alerts)
{
    g_autoptr(GPtrArray) checks = health_checks_create();
    engine_check_health(tracker->daemon->engine, checks);
    FOR_EACH(const HealthCheck, check, checks)
        if (check->health == HEALTH_FAULT)
            alert_on_health_check(alerts, check);
    reservation_alert_refusals(tracker->daemon->engine, alerts);
}

static void check_waits(const Tracker *tracker, const AlertContext *alerts)
{
    Engine *engine = tracker->daemon->engine;
    if (!engine_capabilities(engine).runs_jobs || !engine_has_waiting(engine, 1))
        return;
    engine_refresh(engine);
    if (!engine_commit(engine, NULL))
        return;
    g_autoptr(GArray) undated = engine_waits_without_date(engine);
    for (guint i = 0; i < undated->len; i++) {
        const Delay *delay = &g_array_index(undated, Delay, i);
        alert_wait_without_date(alerts, delay->job, delay->obstacle);
    }
    g_autoptr(GArray) late = engine_late_promises(engine);
    for (guint i = 0; i < late->len; i++) {
        const Delay *delay = &g_array_index(late, Delay, i);
        alert_promise_moved(alerts, delay->job, delay->start, NULL);
    }
}

static void mark_shares(const Tracker *tracker, const AlertContext *alerts)
{
    if (store_last_share_time(alerts->store) / HOUR >= alerts->now / HOUR ||
        engine_staleness(tracker->daemon->engine)->cause)
        return;
    engine_refresh(tracker->daemon->engine); /* its last pass may be an hour old */
    engine_commit(tracker->daemon->engine, NULL);
    g_autoptr(GArray) marks = share_samples_take(tracker->daemon->engine, alerts->now);
    store_add_share_samples(alerts->store, marks);
}

void periodic_run(Tracker *tracker, const AlertContext *alerts, Duration now)
{
    alert_on_dates(alerts, engine_decisions(tracker->daemon->engine));
    check_quotas(tracker, alerts);
    check_disk(tracker, alerts);
    check_engine(tracker, alerts);
    if (tracker->underuse_due <= now) {
        check_reservations(tracker, alerts);
        tracker->underuse_due =
            now + MIN(UNDERUSE_INTERVAL, alerts->policy->reservations.underuse.over / 4);
    }
    check_waits(tracker, alerts);
    mark_shares(tracker, alerts);
    store_downsample(alerts->store, alerts->now);
    store_purge_alerts(alerts->store, alerts->now);
    store_purge_forecasts(alerts->store);
}
