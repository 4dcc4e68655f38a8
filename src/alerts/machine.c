/* machine.c - trouble with the machine, which is the admins' to mend. */
#include "alerts/rules.h"
#include "base/size.h"
#include "model/array.h"

#include <inttypes.h>

/* A disk is nearly full when it is short by both measures, and well again with half as much more.
 */
#define SHORT_PART 0.1
#define SHORT_BYTES ((double)(20 * GIB))

enum { SINGLE_FOREIGN_PROCESSES = 3 };

void alert_foreign_process(const AlertContext *alerts, const Gpu *gpu,
                           const ForeignProcess *process)
{
    alert_raise(
        alerts,
        &(AlertSpec){
            "outside_process",
            alert_printf(alerts, "process %d of %s, %s", process->pid, process->user,
                         process->name),
            alert_printf(alerts, "%s's process %d (%s) uses GPU %u outside the queue",
                         process->user, process->pid, alert_excerpt(alerts, process->name),
                         gpu->index),
            alert_printf(
                alerts,
                "Jobs that get that GPU may fail, and none gets it while it is over half "
                "full. End the process with 'kill %d', and run it through sbatch or srun. An "
                "admin can prevent this with 'fence_gpus: true' in the policy.",
                process->pid),
            process->user, .to_admins = true,
            .plural =
                alert_printf(alerts, "processes of %s used a GPU outside the queue", process->user),
            .singles = SINGLE_FOREIGN_PROCESSES});
}

void alert_on_disk(const AlertContext *alerts, const char *path, double free, double size)
{
    const char *cause = "the state disk is nearly full";
    double least = MIN(SHORT_PART * size, SHORT_BYTES);
    if (free > 1.5 * least && store_alerted_at(alerts->store, cause))
        store_set_alerted(alerts->store, cause, 0);
    if (free < least)
        alert_raise(
            alerts,
            &(AlertSpec){"disk_nearly_full", cause, "The state disk is nearly full",
                         alert_printf(alerts,
                                      "%s has %s free, of %s. Free some: once it is full, no "
                                      "job is accepted or started.",
                                      path, pool_size(alerts->strings, free),
                                      pool_size(alerts->strings, size)),
                         .to_admins = true});
}

void alert_on_health_check(const AlertContext *alerts, const HealthCheck *check)
{
    bool is_drift = g_str_equal(check->name, "drift");
    alert_raise(
        alerts,
        &(AlertSpec){is_drift ? "slurm_drift" : "slurm_fault",
                     alert_printf(alerts, "%d %s", (int)(alerts->now / (7 * DAY)), check->text),
                     is_drift ? "Slurm differs from the policy" : "Slurm needs an admin",
                     alert_printf(alerts, "%s %s", check->text, check->fix), .to_admins = true,
                     .plural =
                         is_drift ? "settings of Slurm differ from the policy" : "faults of Slurm",
                     .singles = 3});
}
