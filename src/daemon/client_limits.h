/* client_limits.h - how much of the daemon each user may have at once: connections, memory and the
 * loop's time. A user who takes too much is refused or must wait, and nobody else is affected. */
#pragma once

#include "base/duration.h"

#include <sys/types.h>

typedef struct {
    GHashTable *by_uid; /* UserLimits are never removed, so that hanging up cancels no delay. */
    int connections, max_connections;
    uint64_t turn; /* The owner adds one for each turn of the loop. */
} ClientLimits;

typedef struct UserLimits UserLimits;

/* What one connection counts against the limits of its user. */
typedef struct {
    UserLimits *user;
    bool is_from_dashboard, is_dry_run;
    size_t request_bytes, reply_bytes;
} ConnectionUse;

/* Counts a new connection in a zeroed `use`, or fails with ERROR_UNREACHABLE. Uids without a name
 * count as one user, since a person with subordinate uids has thousands. */
bool connection_use_begin(ConnectionUse *use, ClientLimits *all, uid_t uid, bool has_name,
                          GError **error);
void connection_use_end(ConnectionUse *use);

/* Counts a connection of the dashboard against the user who has logged in. */
bool connection_use_pass_to(ConnectionUse *use, uid_t uid, GError **error);

/* Counts a request before it is read. Its bytes count until connection_use_end. */
bool connection_use_add_request(ConnectionUse *use, size_t bytes, GError **error);
void connection_use_add_reply(ConnectionUse *use, size_t bytes);

/* Whether it may wait for a job, and still leave a connection free for scancel. */
bool connection_use_may_wait(const ConnectionUse *use);

/* Counts a dry run. Returns false while too many of the user's are being forecast. */
bool connection_use_begin_dry_run(ConnectionUse *use);

/* Starts charging the loop's time to the user. Returns false if they have replies to read first, or
 * if they have had their slice. In that case it sets `*delay` to the time until they may go on. */
bool user_limits_begin_work(UserLimits *user, Duration *delay);
void user_limits_end_work(UserLimits *user);
