/* access.h - logging in and out, and finding whose a request is. The daemon checks permissions. */
#pragma once

#include "web/daemon_client.h"

/* Uses the request's bearer token or cookie. With neither, the token is empty, and is refused. */
DaemonClient access_daemon_client(const HttpRequest *http);

/* Returns false for a change that another site's page may have made the browser send. */
bool access_is_same_origin(const HttpRequest *http);

Responder access_log_in, access_follow_link, access_log_out;
