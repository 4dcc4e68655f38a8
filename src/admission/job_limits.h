/* job_limits.h - a job's size and time against its partition, its limits and the hardware. */
#pragma once

#include "model/decisions.h"
#include "policy/policy.h"

/* Checks the job's size, its time and the reservation that it names. Its partition and QoS must
 * exist. See admit.h for what a refusal says. */
bool limits_check(const Policy *policy, const Decisions *decisions, const Job *job, Instant now,
                  GError **error);
