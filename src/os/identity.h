/* identity.h - looking up a user's groups within a time limit, and becoming that user later without
 * another lookup. */
#pragma once

#include "os/user.h"

typedef struct {
    UserState state;
    gid_t gid;
    GArray *groups; /* of gid_t; NULL unless the state is USER_VALID */
} Identity;

/* Looks a user up in a child process, so that the caller never holds a password's hash. If a step
 * exceeds `timeout`, the user is USER_UNKNOWN. If `name` is NULL, the uid's name is used. */
Identity identity_look_up(const char *name, uid_t uid, Duration timeout);

/* Gives up root permanently. `wanted_gid` becomes the primary group if the user is a member of it.
 * After a failure, the caller must exit. */
bool identity_assume(const Identity *identity, uid_t uid, gid_t wanted_gid, GError **error);

/* Calls identity_look_up and identity_assume. If the lookup fails, it reads /etc/group instead. */
bool user_become(const char *name, uid_t uid, gid_t own_gid, gid_t wanted_gid, GError **error);

void identity_clear(Identity *identity);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Identity, identity_clear)
