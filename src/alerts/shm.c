#include "alerts/shm.h"

#include <inttypes.h>

/* The admins are told when one user's files hold this part of the node's memory. */
#define LARGE_PART_OF_MEMORY 0.05

enum { SINGLE_ALERTS = 3 }; /* before a digest takes over */

static void tell_owner(const AlertContext *alerts, const Job *job, const char *left,
                       const char *all)
{
    alert_raise(alerts,
                &(AlertSpec){.kind = "shm_left",
                             .cause = alert_printf(alerts, "run %" PRId64 " left files in /dev/shm",
                                                   job->key),
                             .title = alert_printf(alerts, "%s left %s in /dev/shm",
                                                   alert_name_job(alerts, job), left),
                             .message = alert_printf(
                                 alerts,
                                 "Your files there hold %s of memory in all, which Fatia may give "
                                 "to other jobs. See them with 'ls -l /dev/shm', and remove those "
                                 "that no running program uses. Files in $TMPDIR are removed for "
                                 "you when a job ends.",
                                 all),
                             .user = job->user,
                             .job = job,
                             .plural = alert_name_jobs(alerts, job, "left files in /dev/shm"),
                             .singles = job->array.id ? 1 : SINGLE_ALERTS});
}

static void tell_admins(const AlertContext *alerts, const Job *job, const char *left,
                        const char *all)
{
    alert_raise(
        alerts,
        &(AlertSpec){
            .kind = "shm_large",
            .cause = alert_printf(alerts, "files of %s in /dev/shm on day %" PRId64, job->user,
                                  alerts->now / DAY),
            .title = alert_printf(alerts, "%s's files in /dev/shm hold %s", job->user, all),
            .message = alert_printf(alerts,
                                    "%s ended and left %s of them. Fatia counts that memory "
                                    "as free, so jobs may run out of it. The owner has been "
                                    "told. 'find /dev/shm -uid %u' lists the files.",
                                    alert_name_job(alerts, job), left, job->uid),
            .to_admins = true});
}

void alert_on_shm_files(const AlertContext *alerts, const Job *job, const Sample *totals)
{
    if (!totals || totals->shm_left <= 0)
        return;
    const Node *node = alerts->policy->nodes.all->pdata[0];
    const char *left = pool_size(alerts->strings, (double)totals->shm_left);
    const char *all = pool_size(alerts->strings, (double)totals->shm_of_owner);
    tell_owner(alerts, job, left, all);
    if ((double)totals->shm_of_owner >= LARGE_PART_OF_MEMORY * (double)node->machine.size.memory)
        tell_admins(alerts, job, left, all);
}
