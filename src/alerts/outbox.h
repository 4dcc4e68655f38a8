/* outbox.h - sending the stored alerts, one at a time on each channel, off the event loop.
 *
 * A delivery leaves the store only after its server has taken it. So none is lost, and only a crash
 * in that instant sends one twice. */
#pragma once

#include "policy/policy.h"
#include "store/alerts.h"

typedef struct Outbox Outbox;

Outbox *outbox_create(Store *store);

/* Cancels what is being sent, and writes the results to the store. */
void outbox_destroy(Outbox *outbox);

/* Writes the results of what was sent, and sends what is due. Call it between two commits, with no
 * alert that is not committed. Returns when it next has work if no alert is raised, or NEVER. */
Instant outbox_turn(Outbox *outbox, const Policy *policy, Instant now);

/* Returns why a delivery on the channel has to be tried again, or NULL if none has. */
const char *outbox_fault(const Outbox *outbox, AlertChannel channel);

/* Returns why a delivery was refused and dropped, or NULL if one has been sent since. */
char *outbox_refusal(const Outbox *outbox, AlertChannel channel);
