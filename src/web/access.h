/* access.h - logging in and out, and telling whose a request is. The daemon decides what they may
 * do. */
#pragma once

#include "web/daemon_client.h"

/* With the bearer token or the cookie; or else with an empty token, which the daemon refuses. */
DaemonClient access_daemon_client(const HttpRequest *http);

/* False for a change that another site's page may have made the browser send. */
bool access_is_from_here(const HttpRequest *http);

Responder access_log_in, access_follow_link, access_log_out;
