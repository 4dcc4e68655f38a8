/* shm.h - the alerts for files that an ended job has left in /dev/shm. */
#pragma once

#include "alerts/alert.h"

/* `totals` may be NULL. */
void alert_on_shm_files(const AlertContext *alerts, const Job *job, const Sample *totals);
