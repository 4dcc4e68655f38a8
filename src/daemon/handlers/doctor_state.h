/* doctor_state.h - what `fatia doctor` says of the state disk, the alerts' delivery and test hooks.
 */
#pragma once

#include "daemon/daemon.h"

/* Each adds its HealthChecks. */
void doctor_check_disk(const Daemon *daemon, GPtrArray *checks);
void doctor_check_delivery(const Daemon *daemon, GPtrArray *checks);

/* Adds a check for each FATIA_TEST_ variable that is set and that changes what the daemon does. */
void doctor_check_test_hooks(GPtrArray *checks);
