/* job_owners.h - checking now and then that the owners of waiting jobs are still valid users.
 *
 * The monitor checks the owner at each start, and that is what keeps a job from running. These
 * checks show the cause sooner, keep such jobs out of the plan, and let them go on afterwards. */
#pragma once

#include "daemon/daemon.h"

typedef struct Owners Owners;

Owners *owners_create(Daemon *daemon);
void owners_destroy(Owners *owners);

/* Does what is due, and may leave the engine to be settled. It needs no timer, because the watch
 * wakes the loop every few seconds. */
void owners_turn(Owners *owners);
