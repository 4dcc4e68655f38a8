/* password_login.h - logging in with a password, which a helper checks. Anyone who guesses
 * passwords is slowed, both by the name that they try and by their address. */
#pragma once

#include "daemon/daemon.h"

PasswordLogin *password_login_create(void);
void password_login_destroy(PasswordLogin *password_login);

/* Answers a MESSAGE_LOG_IN, which only the web process may send. */
AsyncHandler password_login_start;
