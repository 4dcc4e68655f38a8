/* machine.c - trouble with the machine, which the admins must fix. */
#include "alerts/rules.h"
#include "base/size.h"
#include "store/space.h"

/* A disk is nearly full when its free space is under both limits, until it has 50% more. */
#define SHORT_PART 0.1
#define SHORT_BYTES ((double)(20 * GIB))

enum { SINGLE_FOREIGN_PROCESSES = 3, SINGLE_FAULTS = 3 };

void alert_foreign_process(const AlertContext *alerts, const Gpu *gpu,
                           const ForeignProcess *process)
{
    AlertSpec spec = {.wording = "outside_process",
                      .values = {WITH_TEXT("user", process->user), WITH_NUMBER("pid", process->pid),
                                 WITH_TEXT("program", alert_excerpt(alerts, process->name)),
                                 WITH_NUMBER("gpu", gpu->index)},
                      .cause = alert_printf(alerts, "process %d of %s, %s", process->pid,
                                            process->user, process->name),
                      .user = process->user,
                      .to_admins = true,
                      .singles = SINGLE_FOREIGN_PROCESSES};
    alert_raise(alerts, &spec);
}

void alert_on_disk(const AlertContext *alerts, const char *path, double free, double size)
{
    AlertSpec spec = {
        .wording = "disk_nearly_full",
        .values = {WITH_TEXT("path", path), WITH_NUMBER("free", free), WITH_NUMBER("size", size)},
        .cause = "the state disk is nearly full",
        .to_admins = true};
    double threshold = MIN(SHORT_PART * size, SHORT_BYTES);
    if (free < threshold)
        alert_raise(alerts, &spec);
    else if (free > 1.5 * threshold && store_alerted_at(alerts->store, spec.cause))
        store_set_alerted(alerts->store, spec.cause, 0);
}

void alert_on_health_check(const AlertContext *alerts, const HealthCheck *check)
{
    AlertSpec spec = {
        .wording = g_str_equal(check->name, "drift") ? "slurm_drift" : "slurm_fault",
        .values = {WITH_TEXT("fault", check->text), WITH_TEXT("fix", check->fix)},
        .cause = alert_printf(alerts, "%d %s", (int)(alerts->now / (7 * DAY)), check->text),
        .to_admins = true,
        .singles = SINGLE_FAULTS};
    alert_raise(alerts, &spec);
}

/* Alerts the admins once each time that a fault appears. */
static void alert_while(const AlertContext *alerts, bool is_present, const char *wording,
                        const char *path, const char *fault)
{
    AlertSpec spec = {.wording = wording,
                      .values = {WITH_TEXT("path", path), WITH_TEXT("fault", fault),
                                 WITH_NONZERO("slurm", alerts->policy->engine == ENGINE_SLURM)},
                      .cause = wording,
                      .to_admins = true,
                      .singles = SINGLE_FAULTS};
    if (is_present)
        alert_raise(alerts, &spec);
    else if (store_alerted_at(alerts->store, spec.cause))
        store_set_alerted(alerts->store, spec.cause, 0);
}

void alert_on_full_disk(const AlertContext *alerts, const char *path)
{
    alert_while(alerts, !store_has_space(alerts->store, 0), "disk_full", path, NULL);
}

void alert_on_write_fault(const AlertContext *alerts, const char *path, const char *fault)
{
    alert_while(alerts, fault != NULL, "store_unwritable", path, fault);
}
