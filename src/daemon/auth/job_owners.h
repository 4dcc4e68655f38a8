/* job_owners.h - checking now and then that the owners of waiting jobs are still valid users.
 *
 * The monitor checks the owner at each start, and that is what keeps a job from running. These
 * checks show the cause sooner, keep such jobs out of the plan, and let them go on afterwards. */
#pragma once

#include "daemon/daemon.h"

/* It begins zeroed, except for `daemon`. */
typedef struct {
    Daemon *daemon;
    Duration round_began; /* by clock_uptime */
    GHashTable *awaited;  /* the names of the owners without an answer in this round, by uid */
    Duration answered_at; /* when the last answer came, in real time */
    bool has_new_answers; /* Some answers have not taken effect. */
} OwnerChecks;

/* Does what is due, and leaves the commit to the caller. It needs no timer, because the tracker
 * wakes the loop every few seconds. */
void owner_checks_turn(OwnerChecks *owners);
void owner_checks_clear(OwnerChecks *owners);
