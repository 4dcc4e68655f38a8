/* user.h - the system's users. */
#pragma once

#include "base/duration.h"

#include <pwd.h>
#include <sys/types.h>

#define NOBODY_UID 65534U

/* Returns the name, or the number as text if the database has none. */
char *user_name(uid_t uid);
char *group_name(gid_t gid);

/* Returns the entry that has both the name and the uid, or NULL. The next lookup overwrites it. */
const struct passwd *user_find(const char *name, uid_t uid);

/* Whether a name and a uid are still a user who may work here. The values are stored. */
typedef enum {
    USER_VALID,
    USER_UNKNOWN,  /* deleted, or the directory is down; most systems cannot tell which */
    USER_REPLACED, /* the name has another uid now, or the uid another name */
    USER_EXPIRED,
} UserState;

/* Asks the system's databases, which may be slow. Only root can see an expiry. */
UserState user_state(const char *name, uid_t uid, Instant now);

/* Describes a state other than USER_VALID, as a sentence without its full stop. */
char *user_state_describe(UserState state, const char *name, uid_t uid);

/* Returns whether "usermod -L" has locked the password, which only root can see. A user who never
 * had a password is not locked. */
bool user_password_is_locked(const char *name);
