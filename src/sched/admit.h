/* admit.h - refusing at once what could never run.
 *
 * A refusal's code says which rule it broke; its message gives the limit, what was asked, and
 * what would work. */
#pragma once

#include "policy/policy.h"

/* Fills in a new job's account, partition, QoS and shape where it leaves them open, and checks it.
 */
bool admit(const Policy *policy, Job *job, Instant now, GError **error);

/* Checks a job that was admitted, perhaps under another policy. */
bool admit_again(const Policy *policy, const Job *job, Instant now, GError **error);
