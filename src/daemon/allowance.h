/* allowance.h - how much of the daemon each user may have at once: connections, memory and the
 * loop's time. Whoever takes too much is refused or waits, and nobody else does. */
#pragma once

#include "base/duration.h"

#include <sys/types.h>

typedef struct Allowances Allowances;
typedef struct Allowance Allowance;

/* What one connection has of its user's allowance. */
typedef struct {
    Allowance *allowance;
    bool is_from_dashboard, is_trial;
    size_t request_bytes, reply_bytes;
} Portion;

Allowances *allowances_create(int most_connections);
void allowances_destroy(Allowances *all);
void allowances_begin_turn(Allowances *all);

/* How long until a user who was put off in this turn may go on; or NEVER. */
Duration allowances_next_due(const Allowances *all);

/* Fills in a zeroed portion. Uids without a name share one allowance, since a person with
 * subordinate uids has thousands. Fails with ERROR_UNREACHABLE. */
bool portion_take(Portion *portion, Allowances *all, uid_t uid, bool has_name, GError **error);
void portion_give_back(Portion *portion);

/* From the dashboard's allowance to that of the user who has logged in. */
bool portion_pass_to(Portion *portion, uid_t uid, GError **error);

/* Before a request is read, and as its reply is sent. Both count until it is given back. */
bool portion_add_request(Portion *portion, size_t bytes, GError **error);
void portion_add_reply(Portion *portion, size_t bytes);

/* Whether it may wait for a job, and still leave room for the scancel that would end the wait. */
bool portion_may_wait(const Portion *portion);

/* False while enough of the user's trial jobs are being forecast. */
bool portion_begin_trial(Portion *portion);

/* False if the user has had their slice of the loop, or has replies to read first. Otherwise
 * the time until the second call is theirs. */
bool allowance_begin_work(Allowance *allowance);
void allowance_end_work(Allowance *allowance);
