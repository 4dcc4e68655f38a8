/* porter.h - logging in with a password, which a helper checks. */
#pragma once

#include "daemon/daemon.h"

Porter *porter_create(void);
void porter_destroy(Porter *porter);

/* For a MESSAGE_LOG_IN, which only the web process may send. */
Starter porter_admit;
