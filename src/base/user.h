/* user.h - names from the system's user database. */
#pragma once

#include <sys/types.h>

/* The name, or the number as text if the database has none. */
char *user_name(uid_t uid);
char *group_name(gid_t gid);
