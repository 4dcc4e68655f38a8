/* doctor_state.h - what `fatia doctor` says of the state disk, and of the alerts' delivery. */
#pragma once

#include "daemon/daemon.h"

/* Each adds its HealthChecks. */
void doctor_check_disk(const Daemon *daemon, GPtrArray *checks);
void doctor_check_delivery(const Daemon *daemon, GPtrArray *checks);
