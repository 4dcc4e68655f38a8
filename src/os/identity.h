/* identity.h - looking up a user's groups within a time limit, and becoming that user later without
 * another lookup. */
#pragma once

#include "os/user.h"

typedef struct {
    UserState state;
    gid_t gid;
    GArray *groups; /* of gid_t; NULL unless the state is USER_VALID */
} Identity;

/* Looks in a child process, which is killed if one step takes longer than `timeout`. The user is
 * then USER_UNKNOWN. The caller never holds a password's hash. With no name, it takes the uid's. */
Identity identity_look_up(const char *name, uid_t uid, Duration timeout);

/* Gives up root for good. `wanted_gid` becomes the primary group if it is among the user's groups.
 * After a failure, exit. */
bool identity_assume(const Identity *identity, uid_t uid, gid_t wanted_gid, GError **error);

void identity_clear(Identity *identity);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Identity, identity_clear)
