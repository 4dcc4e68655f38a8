/* reports.h - `fatia report`, whose rows come from the daemon as records. */
#pragma once

#include "web/daemon_client.h"

/* Returns the report. One by job has only one page of jobs. */
GBytes *reports_as_json(const DaemonClient *client, const CommandRequest *command, GError **error);

/* Responds with every row, and fetches each page when the browser is ready for it. */
HttpResult reports_serve_csv(const HttpRequest *http, const DaemonClient *client,
                             const CommandRequest *command);
