/* unsupported.h - what a cluster cannot enforce or measure of a policy. */
#pragma once

#include "model/health_check.h"
#include "slurmctl/config.h"

/* Adds a HealthCheck for each gap that this policy meets. */
void slurm_find_unsupported(const Policy *policy, const json_t *live, GPtrArray *checks);

/* Adds those that do not depend on the policy, and whether `user` is an administrator. */
void slurm_check_health(const json_t *live, const char *user, GPtrArray *checks);
