/* sessions.h - the tokens that stand for people on the dashboard. */
#pragma once

#include "base/json.h"
#include "daemon/daemon.h"
#include "protocol/commands.h"
#include "store/logins.h"

/* Makes one in the store's open transaction, and returns its "token" and "expiry_time". Unless it
 * is for metrics, login_check_user must have passed just before. `copy`, if not NULL, gets a copy
 * of the token. */
json_t *login_issue(const Daemon *daemon, LoginKind kind, const char *user, uid_t uid, char **copy);

/* NULL unless the token is of that kind and has not expired. */
Login *login_find(const Daemon *daemon, const char *token, LoginKind kind);

/* For a MESSAGE_WITH_TOKEN: makes `caller` whoever its token stands for, and returns the request
 * within. */
Message *login_unwrap(const Daemon *daemon, const Message *wrapped, Caller *caller, GError **error);

/* Tells whether a user may have a login. It is false without an error while the system is being
 * asked, and the loop wakes when that has answered. `asked_at` is when the request came, by
 * clock_uptime. */
bool login_check_user(const Daemon *daemon, const char *user, uid_t uid, Duration asked_at,
                      GError **error);

/* Checks the login that a request comes with, makes or redeems, as login_check_user does. It ends
 * one whose user has been locked out. `command` is NULL for a request that is not a command. */
bool login_check_request(const Daemon *daemon, const Caller *caller, const Command *command,
                         const CommandRequest *request, Duration asked_at, GError **error);
