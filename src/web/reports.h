/* reports.h - `fatia report`, whose rows come from the daemon as records. */
#pragma once

#include "web/daemon_client.h"

/* By job, with one page of them. */
GBytes *reports_as_json(const DaemonClient *client, const CommandRequest *command, GError **error);

/* With every row, fetched as the browser takes them. */
HttpResult reports_serve_csv(const HttpRequest *http, const DaemonClient *client,
                             const CommandRequest *command);
