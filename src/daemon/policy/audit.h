/* audit.h - what a new policy changes for people, as entries of the audit trail. */
#pragma once

#include "daemon/daemon.h"

/* Writes how `policy` differs from the last one that was recorded. If the store fails, that is
 * logged, and the next call tries again. `text` is the policy file, or NULL. */
void policy_audit(Store *store, const Policy *policy, const GString *text, const char *actor);
