/* outbox.h - emptying the outbox, one letter at a time for each outlet, off the event loop.
 *
 * A delivery leaves the store only after its server has taken it. So none is lost, and only a crash
 * in that instant sends one twice. */
#pragma once

#include "policy/policy.h"
#include "store/alerts.h"

#include <uv.h>

typedef struct Outbox Outbox;

Outbox *outbox_create(uv_loop_t *loop, Store *store);

/* Recalls what is under way, and records what came of it. */
void outbox_destroy(Outbox *outbox);

/* Records what has been sent, and sends what is due. It commits, so the store must have nothing
 * else to. Returns when it next has work if no alert is raised, or NEVER. */
Instant outbox_turn(Outbox *outbox, const Policy *policy, Instant now);

/* Why a delivery of the outlet has to be tried again; NULL if none has. */
const char *outbox_fault(const Outbox *outbox, AlertChannel channel);

/* Why a delivery was refused and dropped, if none has been sent since; or NULL. */
char *outbox_refusal(const Outbox *outbox, AlertChannel channel);
