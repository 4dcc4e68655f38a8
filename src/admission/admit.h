/* admit.h - refusing at once what could never run.
 *
 * A refusal's code says which rule it broke; its message gives the limit, what was asked, and
 * what would work. */
#pragma once

#include "model/decisions.h"
#include "policy/policy.h"

/* Fills in a job's account, partition, QoS and shape where it leaves them open, and checks it.
 * `before` is the job of which this is an edited copy, or NULL for a new one. */
bool admit(const Policy *policy, const Decisions *decisions, Job *job, const Job *before,
           Instant now, GError **error);

/* Checks a job that was admitted earlier, perhaps under other rules. The job keeps its account even
 * if its user has moved to another. */
bool admit_again(const Policy *policy, const Decisions *decisions, const Job *job, Instant now,
                 GError **error);

/* Checks that the user has an account, and has not expired. */
bool admit_user(const Policy *policy, const char *user, Instant now, GError **error);

/* Checks the job's size, its time and the reservation that it names. Its partition and QoS must
 * exist. */
bool job_check_admissible(const Policy *policy, const Decisions *decisions, const Job *job,
                          Instant now, GError **error);
