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
    g_autofree char *label = job_label(running);
    AlertSpec spec = {.wording = "wait_without_date",
                      .values = {WITH_TEXT("user", waiting->user),
                                 WITH_TEXT("other_user", running->user),
                                 WITH_TEXT("other_job", label)},
                      .cause = alert_printf(alerts, "%s waits for %s in week %" PRId64,
                                            waiting->user, running->user, alerts->now / WEEK),
                      .people = others,
                      .to_admins = true,
                      .job = waiting,
                      .singles = SINGLE_WAITS};
    alert_raise(alerts, &spec);
}

void alert_promise_moved(const AlertContext *alerts, const Job *job, Instant start,
                         const TimeExtension *extension)
{
    g_autofree char *label = extension ? job_label(extension->job) : NULL;
    AlertSpec spec = {.wording = "promise_moved",
                      .values = {WITH_TIME("promised", job->promised_start),
                                 WITH_TIME("start", start),
                                 WITH_TEXT("admin", extension ? extension->admin : NULL),
                                 WITH_TEXT("other_user", extension ? extension->job->user : NULL),
                                 WITH_TEXT("other_job", label)},
                      .cause = alert_printf(alerts, "promise of run %" PRId64 " for %" PRId64,
                                            job->key, job->promised_start),
                      .job = job};
    if (extension) /* the owner is told of every extension */
        store_set_alerted(alerts->store, spec.cause, 0);
    alert_raise(alerts, &spec);
}
