/* local_users.h - reading /etc/passwd and /etc/group directly. Unlike a lookup through the name
 * service, that never waits for a directory such as LDAP. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Returns the first name that /etc/passwd has for `uid`, or NULL. */
char *local_user_name(uid_t uid);

/* Returns false if /etc/passwd has no such user. */
bool local_user_find(const char *name, uid_t *uid, gid_t *gid);

/* Returns an array of gid_t with `own_gid` and the groups that list the user. */
GArray *local_user_groups(const char *name, gid_t own_gid);
