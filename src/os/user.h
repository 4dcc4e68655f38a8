/* user.h - the system's users. */
#pragma once

#include "base/duration.h"

#include <glib.h>
#include <pwd.h>
#include <stdbool.h>
#include <sys/types.h>

#define NOBODY_UID 65534U

/* The name, or the number as text if the database has none. */
char *user_name(uid_t uid);
char *group_name(gid_t gid);

/* The entry that has both the name and the uid, until the next lookup; or NULL. */
const struct passwd *user_find(const char *name, uid_t uid);

/* Whether a name and a uid are still a user who may work here. The values are stored. */
typedef enum {
    USER_VALID,
    USER_UNKNOWN,  /* deleted, or else the directory is down; most systems cannot tell which */
    USER_REPLACED, /* the name has another uid now, or the uid another name */
    USER_EXPIRED,
} UserState;

/* Asks the system's databases, which may be slow. Only root can see an expiry. */
UserState user_state(const char *name, uid_t uid, Instant now);

/* A sentence without its full stop, for a state that is not USER_VALID. */
char *user_state_describe(UserState state, const char *name, uid_t uid);

/* Whether "usermod -L" has locked a password. A user who never had one is not locked. Only root can
 * tell. */
bool user_password_is_locked(const char *name);

/* Gives up root for good, and takes the user's groups. `wanted_gid` becomes the primary one if it
 * is among them. After a failure, exit. */
bool user_become(const char *name, uid_t uid, gid_t own_gid, gid_t wanted_gid, GError **error);
