/* audit.h - what a new policy changes for people, as entries of the audit trail. */
#pragma once

#include "daemon/daemon.h"

/* Compares the policy in force with the last that was recorded, and commits the differences. If
 * the store fails, that is logged, and they are found again the next time. */
void policy_audit(const Daemon *daemon, const char *actor);
