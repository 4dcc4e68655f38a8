/* local_users.h - reading /etc/passwd and /etc/group themselves. Unlike a lookup through the name
 * service, that never waits for a directory such as LDAP. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* The first name that the file has for `uid`, or NULL. */
char *local_user_name(uid_t uid);

/* False if the file has no such user. */
bool local_user_find(const char *name, uid_t *uid, gid_t *gid);

/* An array of gid_t: `own_gid`, and the groups that list the user. */
GArray *local_user_groups(const char *name, gid_t own_gid);
