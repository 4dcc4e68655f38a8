#include "alerts/disk.h"

enum { SINGLE_FAULTS = 3 }; /* a disk can fill and empty again and again */

/* Tells the admins once for each time that a fault is present. */
static void tell_while(const AlertContext *alerts, bool is_present, AlertSpec spec)
{
    spec.cause = spec.kind;
    spec.to_admins = true;
    spec.singles = SINGLE_FAULTS;
    if (is_present)
        alert_raise(alerts, &spec);
    else if (store_alerted_at(alerts->store, spec.cause))
        store_set_alerted(alerts->store, spec.cause, 0);
}

const char *disk_fault_effect(const Policy *policy)
{
    if (policy->engine == ENGINE_SLURM)
        return "Slurm's jobs go on, but Fatia may stop following them.";
    return "No job is accepted or started. Running jobs go on, and scancel still stops them.";
}

void alert_on_full_disk(const AlertContext *alerts, const char *path)
{
    const char *message = alert_printf(
        alerts, "The disk of %s is full. %s Free some room, and all goes on by itself.", path,
        disk_fault_effect(alerts->policy));
    tell_while(alerts, !store_has_room(alerts->store, 0),
               (AlertSpec){.kind = "disk_full",
                           .title = "The state disk is full",
                           .message = message,
                           .plural = "times, the state disk was full"});
}

void alert_on_write_fault(const AlertContext *alerts, const char *path, const char *fault)
{
    const char *message = alert_printf(
        alerts, "Nothing can be saved in %s (%s). %s See that its disk works and has room.", path,
        fault ? fault : "", disk_fault_effect(alerts->policy));
    tell_while(alerts, fault != NULL,
               (AlertSpec){.kind = "store_unwritable",
                           .title = "The store cannot be written",
                           .message = message,
                           .plural = "times, the store could not be written"});
}
