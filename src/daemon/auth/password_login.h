/* password_login.h - logging in with a password, which a helper checks. */
#pragma once

#include "daemon/daemon.h"

PasswordLogin *password_login_create(void);
void password_login_destroy(PasswordLogin *password_login);

/* For a MESSAGE_LOG_IN, which only the web process may send. */
AsyncHandler password_login_start;
