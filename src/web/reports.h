/* reports.h - `fatia report`, whose rows come from the daemon as records. */
#pragma once

#include "web/ask.h"

/* By job, with one page of them. */
GBytes *reports_as_json(const Asker *asker, const Form *form, GError **error);

/* With every row, fetched as the browser takes them. */
Served reports_serve_csv(const Exchange *exchange, const Asker *asker, const Form *form);
