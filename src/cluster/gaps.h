/* gaps.h - what a cluster cannot enforce or measure of a policy. */
#pragma once

#include "cluster/setup.h"
#include "model/finding.h"
#include "policy/policy.h"

/* Adds a Finding for each gap that this policy meets. */
void slurm_find_gaps(const Policy *policy, const json_t *live, GPtrArray *findings);

/* Adds those that do not depend on the policy, and whether `user` is an administrator. */
void slurm_examine(const json_t *live, const char *user, GPtrArray *findings);
