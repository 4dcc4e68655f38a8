/* logins.h - the tokens that stand for people on the dashboard. */
#pragma once

#include "base/json.h"
#include "daemon/daemon.h"
#include "store/logins.h"

/* Makes one in the store's open transaction, and returns its "token" and "expiry_time". */
json_t *login_issue(const Daemon *daemon, LoginKind kind, const char *user, uid_t uid);

/* NULL unless the token is of that kind, has not expired, and its user is still there. */
Login *login_find(const Daemon *daemon, const char *token, LoginKind kind);

/* For a MESSAGE_AS: makes `caller` whoever its token stands for, and returns the request within. */
Message *login_unwrap(const Daemon *daemon, const Message *wrapped, Caller *caller, GError **error);
