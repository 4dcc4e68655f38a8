/* doctor_system.h - what the system around the jobs does to them: its limits, logind, and the
 * container engines. */
#pragma once

#include "protocol/launch.h"

/* Adds a HealthCheck for each. */
void doctor_check_system(const KernelFeatures *features, GPtrArray *checks);
