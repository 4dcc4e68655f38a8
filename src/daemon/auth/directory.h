/* directory.h - what the daemon knows of the system's users. Nothing here blocks.
 *
 * Names in /etc/passwd are read at once. Any other query goes to a worker, once for all who ask
 * it meanwhile. The loop wakes when the answer has come, and the caller then asks again.
 * Times are by clock_uptime. */
#pragma once

#include "daemon/daemon.h"
#include "protocol/web.h"

/* An outage often looks like "no such user". For this long, an unknown user is taken for one. */
#define OUTAGE_GRACE (10 * MINUTE)

/* The domain of an error that only means that a lookup is under way. The request is then handled
 * again later, so its handler must not have changed anything yet. */
#define DIRECTORY_PENDING g_quark_from_static_string("fatia-directory-pending")

typedef struct {
    UserState state; /* USER_UNKNOWN also if the lookup hung */
    unsigned locks;
    Duration time;          /* of the answer */
    Duration unknown_since; /* the first of the answers in a row that were USER_UNKNOWN; or 0 */
} UserCheck;

/* The check of a login is urgent, and also asks for the user's locks. */
typedef enum { CHECK_OWNER, CHECK_LOGIN } CheckKind;

Directory *directory_create(const Daemon *daemon);
void directory_destroy(Directory *directory);

/* Finds the name of a client who connected at `since`. While the directory is slow or down, it is
 * the name that the uid had recently, if any. `*name` is NULL for a uid that has none.
 * Fails with DIRECTORY_PENDING, or with ERROR_UNREACHABLE after a lookup that hung. */
bool directory_name_client(Directory *directory, uid_t uid, Duration since, char **name,
                           GError **error);

/* Returns the name, or the number if the uid has none. NULL if the first lookup has not ended. */
char *directory_label_uid(Directory *directory, uid_t uid);

typedef struct {
    bool exists;
    uid_t uid;
    gid_t gid;
} UserIds;

/* Looks up a name, unless there is an answer from `since` or later. Fails as directory_name_client
 * does. */
bool directory_find_user(Directory *directory, Duration since, const char *name, UserIds *ids,
                         GError **error);

/* Fails with DIRECTORY_PENDING while any name is being looked up. A request with many names calls
 * it first, or it would go through them all again after each answer. */
bool directory_await_names(const Directory *directory, GError **error);

/* Returns the last answer on whether a user is valid, if it came at `since` or later. Otherwise it
 * asks, and returns NULL. The answer is borrowed until the next call. */
const UserCheck *directory_check(Directory *directory, CheckKind kind, const char *user, uid_t uid,
                                 Duration since);

/* Returns the last answer to a CHECK_LOGIN, or NULL if there has been none. */
const UserCheck *directory_last_login_check(const Directory *directory, const char *user,
                                            uid_t uid);

/* Adds a HealthCheck while lookups hang, or if a user has just gone missing. */
void directory_check_health(const Directory *directory, GPtrArray *checks);

/* Whether the user is unknown, but has not been so for longer than OUTAGE_GRACE. */
static inline bool user_check_suggests_outage(const UserCheck *check)
{
    return check->unknown_since && check->time - check->unknown_since < OUTAGE_GRACE;
}
