/* sessions.h - the tokens that stand for people on the dashboard. */
#pragma once

#include "base/json.h"
#include "daemon/daemon.h"
#include "protocol/commands.h"
#include "store/logins.h"

/* Writes a new login to the store, and returns its "token" and "expiry_time". Unless it is for
 * metrics, login_check_user must have passed just before. */
json_t *login_issue(const Daemon *daemon, LoginKind kind, const char *user, uid_t uid);

/* Returns NULL unless the token is of that kind and has not expired. */
Login *login_find(const Daemon *daemon, const char *token, LoginKind kind);

/* Returns the request within a MESSAGE_WITH_TOKEN, and makes `caller` the user of its token. */
Message *login_unwrap(const Daemon *daemon, const Message *wrapped, Caller *caller, GError **error);

/* Whether a user may have a login. It returns false without an error while the user is being looked
 * up, and the answer wakes the loop. `asked_at` is when the request came, by clock_uptime. */
bool login_check_user(const Daemon *daemon, const char *user, uid_t uid, Duration asked_at,
                      GError **error);

/* Checks the login that a request comes with, makes or redeems, as login_check_user does. It ends
 * one whose user has been locked out. `command` is NULL for a request that is not a command. */
bool login_check_request(const Daemon *daemon, const Caller *caller, const Command *command,
                         const CommandRequest *request, Duration asked_at, GError **error);
