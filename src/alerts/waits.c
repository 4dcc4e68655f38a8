/* waits.c - waiting jobs whose start has no date, or has moved past a promise. */
#include "alerts/rules.h"
#include "model/array.h"

#include <inttypes.h>

#define WEEK (7 * DAY)

enum { SINGLE_WAITS = 3 };

void alert_wait_without_date(const AlertContext *alerts, const Job *waiting, const Job *running)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    g_ptr_array_add(others, running->user);
    const char *label = pool_keep(alerts->strings, job_label(running));
    alert_raise(
        alerts,
        &(AlertSpec){
            .kind = "wait_without_date",
            .cause = alert_printf(alerts, "%s waits for %s in week %" PRId64, waiting->user,
                                  running->user, alerts->now / WEEK),
            .title = alert_printf(alerts, "%s of %s waits for job %s, which has no time limit",
                                  alert_name_job(alerts, waiting), waiting->user, label),
            .message = alert_printf(
                alerts,
                "Its start has no date, so nothing is kept free for it, and smaller jobs may "
                "pass it again and again. %s can give job %s a limit with 'scontrol update "
                "JobId=%s TimeLimit=HH:MM:SS'. An admin can give every new job one with the "
                "partition's 'default_time' in the policy.",
                running->user, label, label),
            .user = waiting->user,
            .people = others,
            .to_admins = true,
            .job = waiting,
            .plural = "jobs wait for a job that has no time limit",
            .singles = SINGLE_WAITS});
}

void alert_promise_moved(const AlertContext *alerts, const Job *job, Instant start,
                         const char *cause)
{
    const char *promise = alert_printf(alerts, "promise of run %" PRId64 " for %" PRId64, job->key,
                                       job->promised_start);
    if (cause) /* an admin's act is told each time */
        store_set_alerted(alerts->store, promise, 0);
    const char *forecasts =
        start == NEVER
            ? "Its start now has no date, but it keeps its place before all others."
            : alert_printf(alerts, "It is still first in line, and should now start by %s.",
                           alert_time(alerts, start));
    alert_raise(alerts, &(AlertSpec){
                            .kind = "promise_moved",
                            .cause = promise,
                            .title = alert_printf(alerts, "%s will start later than promised",
                                                  alert_name_job(alerts, job)),
                            .message = alert_printf(
                                alerts, "It was promised a start by %s, but %s. %s",
                                alert_time(alerts, job->promised_start),
                                cause ? cause : "hardware has been lost, reserved or held too long",
                                forecasts),
                            .user = job->user,
                            .job = job});
}
