/* reservation_access.h - whose jobs a reservation is for, and what it lets them ask for. */
#pragma once

#include "model/decisions.h"
#include "policy/policy.h"

/* Returns whether the user is a holder through any of their accounts. For an external reservation,
 * that is whether Slurm shows it to them under PrivateData. */
bool reservation_is_for_user(const Policy *policy, const Reservation *reservation,
                             const char *user);

/* Returns whether the reservation names the user, or a group with their default account or with
 * `account`, which may be NULL. An external one must allow both the user and the account. */
bool reservation_is_held_by(const Policy *policy, const Reservation *reservation, const char *user,
                            const char *account);

/* Returns whether the job may use the reservation. A job that names one uses no other. */
bool reservation_serves(const Policy *policy, const Reservation *reservation, const Job *job);

/* Returns whether the job, on its own, is within all of its limits. */
bool job_is_within_limits(const Policy *policy, const Job *job);

/* Returns whether the job is within its limits, apart from what it has reserved for `period`. */
bool reservations_lift_caps(const Policy *policy, const Decisions *decisions, const Job *job,
                            Period period);

/* Returns a reservation that lifts the job's caps for `length`, from its start or from now. NULL if
 * there is none. */
const Reservation *reservation_find_covering(const Policy *policy, const Decisions *decisions,
                                             const Job *job, Instant now, Duration length);

/* Checks the reservation that a job names, if it names one. */
bool reservation_check_named(const Policy *policy, const Decisions *decisions, const Job *job,
                             Instant now, GError **error);
