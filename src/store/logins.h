/* logins.h - the part of the store that holds who is logged in. See store.h for its writes.
 *
 * The values of the enum here are stored: add to its end only. */
#pragma once

#include "store/store.h"

typedef enum { LOGIN_LINK, LOGIN_SESSION, LOGIN_METRICS } LoginKind;

typedef struct {
    char *digest; /* of its token, so that a copy of the store logs nobody in */
    LoginKind kind;
    char *user;
    uid_t uid; /* a name that is given to someone else does not inherit it */
    Instant expires;
    unsigned locks; /* that its user had when it was made; see protocol/web.h */
} Login;

/* Adds a login. It deletes expired ones, and keeps only the latest `limit` of its user and kind. */
void store_add_login(Store *store, const Login *login, int64_t limit, Instant now);

/* Returns NULL if there is no such login, or if it has expired. */
Login *store_find_login(Store *store, const char *digest, Instant now);

void store_drop_login(Store *store, const char *digest);

/* Deletes a user's links and sessions, and returns how many there were. */
int64_t store_drop_logins(Store *store, const char *user);

void login_destroy(Login *login);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Login, login_destroy)
