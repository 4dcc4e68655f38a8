/* reservation_access.h - whose jobs a reservation is for, and what it lets them ask for. */
#pragma once

#include "model/decisions.h"
#include "policy/policy.h"

/* Whether the user is among its holders through any of their accounts. For an external one, this is
 * whether Slurm shows it to them under PrivateData. */
bool reservation_is_for_user(const Policy *policy, const Reservation *reservation,
                             const char *user);

/* Whether it names the user, or a group that has their default account or `account` (or NULL). An
 * external one goes by Slurm's rule instead: the user and the account must both be allowed. */
bool reservation_is_held_by(const Policy *policy, const Reservation *reservation, const char *user,
                            const char *account);

/* A job that names one reservation uses no other. */
bool reservation_serves(const Policy *policy, const Reservation *reservation, const Job *job);

/* Whether the job, on its own, is within all of its limits. */
bool job_is_within_limits(const Policy *policy, const Job *job);

/* Whether the job is within its limits, apart from what reservations give it for all of `period`.
 */
bool reservations_lift_caps(const Policy *policy, const Decisions *decisions, const Job *job,
                            Period period);

/* A reservation, running or to come, at whose start (or now) the caps are lifted for `length`; or
 * NULL. */
const Reservation *reservation_find_covering(const Policy *policy, const Decisions *decisions,
                                             const Job *job, Instant now, Duration length);

/* Checks the reservation that a job names, if it names one. */
bool reservation_check_named(const Policy *policy, const Decisions *decisions, const Job *job,
                             Instant now, GError **error);
