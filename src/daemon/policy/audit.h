/* audit.h - what a new policy changes for people, as entries of the audit trail. */
#pragma once

#include "daemon/daemon.h"

/* Compares `policy` with the last one that was recorded, and writes the differences. If the store
 * fails, that is logged, and they are found again the next time. `checksum` may be NULL. */
void policy_audit(Store *store, const Policy *policy, const char *checksum, const char *actor);
