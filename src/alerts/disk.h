/* disk.h - alerts about a state disk that is full, and a store that cannot be written. */
#pragma once

#include "alerts/alert.h"
#include "store/space.h"

/* What either fault does to the jobs, in whole sentences. */
const char *disk_fault_effect(const Policy *policy);

/* Looks at the disk of the herald's store, which is at `path`. */
void alert_on_full_disk(const AlertContext *alerts, const char *path);

/* `fault` is NULL while the store at `path` can be written. The herald has another store. */
void alert_on_write_fault(const AlertContext *alerts, const char *path, const char *fault);
