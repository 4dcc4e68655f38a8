/* rules.h - the dates that a reservation may have, and whose approval it needs. */
#pragma once

#include "model/reservation.h"
#include "policy/policy.h"

/* Whole days in the site's zone, both included. */
typedef struct {
    Date first, last;
} Days;

Period days_period(Days days, GTimeZone *zone);
Days period_days(Period period, GTimeZone *zone);

/* Returns the last days that a request or a renewal from `start` may have. */
Days reservation_allowed_ends(const Policy *policy, Date start);

/* A refusal names the rule, and the nearest date that would pass. */
bool reservation_check_dates(const Policy *policy, Days days, Date today, bool is_renewal,
                             GError **error);

/* Returns a warning if the notice is shorter than the policy expects, and otherwise NULL. */
char *reservation_notice_warning(const Policy *policy, Date start, Date asked_on);

/* Returns the roles that must approve: each account that funded its hardware, then ADMIN_ROLE. */
GPtrArray *reservation_approver_roles(const Reservation *reservation);

/* An admin stands in for a group without managers. */
bool reservation_may_approve(const Policy *policy, const char *role, const char *user,
                             bool is_admin);
