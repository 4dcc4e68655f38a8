/* client_limits.h - how much of the daemon each user may have at once: connections, memory and the
 * loop's time. Whoever takes too much is refused or waits, and nobody else does. */
#pragma once

#include "base/duration.h"

#include <sys/types.h>

typedef struct ClientLimits ClientLimits;
typedef struct UserLimits UserLimits;

/* What one connection has of its user's allowance. */
typedef struct {
    UserLimits *user_limits;
    bool is_from_dashboard, is_dry_run;
    size_t request_bytes, reply_bytes;
} ConnectionUse;

ClientLimits *client_limits_create(int most_connections);
void client_limits_destroy(ClientLimits *all);
void client_limits_begin_turn(ClientLimits *all);

/* How long until a user who was put off in this turn may go on; or NEVER. */
Duration client_limits_next_due(const ClientLimits *all);

/* Fills in a zeroed portion. Uids without a name share one allowance, since a person with
 * subordinate uids has thousands. Fails with ERROR_UNREACHABLE. */
bool connection_use_begin(ConnectionUse *use, ClientLimits *all, uid_t uid, bool has_name,
                          GError **error);
void connection_use_end(ConnectionUse *use);

/* From the dashboard's allowance to that of the user who has logged in. */
bool connection_use_pass_to(ConnectionUse *use, uid_t uid, GError **error);

/* Before a request is read, and as its reply is sent. Both count until it is given back. */
bool connection_use_add_request(ConnectionUse *use, size_t bytes, GError **error);
void connection_use_add_reply(ConnectionUse *use, size_t bytes);

/* Whether it may wait for a job, and still leave room for the scancel that would end the wait. */
bool connection_use_may_wait(const ConnectionUse *use);

/* False while enough of the user's trial jobs are being forecast. */
bool connection_use_begin_dry_run(ConnectionUse *use);

/* False if the user has had their slice of the loop, or has replies to read first. Otherwise
 * the time until the second call is theirs. */
bool user_limits_begin_work(UserLimits *user_limits);
void user_limits_end_work(UserLimits *user_limits);
