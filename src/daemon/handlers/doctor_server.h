/* doctor_server.h - what the kernel and the system do to the jobs that Fatia runs itself. */
#pragma once

#include "daemon/daemon.h"

/* Adds HealthChecks for the limits, the GPUs, logind, the container engines and stuck jobs. */
bool doctor_check_server(const Daemon *daemon, GPtrArray *checks, GError **error);
