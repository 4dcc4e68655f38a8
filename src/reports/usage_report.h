/* usage_report.h - the history summed up for audit and billing.
 *
 * A run's hours and charge are split at a period's edges, and its measured use in proportion. It is
 * counted, with its wait, in the period where it started. So periods add up. */
#pragma once

#include "base/json.h"
#include "policy/privacy.h"
#include "store/metrics.h"

typedef enum { BY_JOB, BY_USER, BY_ACCOUNT, BY_QOS, BY_MONTH, BY_COUNT } Grouping;

extern const char *const grouping_names[BY_COUNT];

typedef struct {
    const Policy *policy;
    Grouping by;
    Period period; /* not past `now` */
    Instant now;
    const char *user, *account; /* only theirs, if given; an account includes those below it */
    const Viewer *viewer;       /* only the runs that this reader may see */
} UsageQuery;

/* Writes the ReportRow of the total and, unless the report is by job, one for each group. Adds
 * "capacity" to `report`, unless jobs or usage are hidden from the viewer. */
bool usage_report_sum_up(Store *store, const UsageQuery *query, GByteArray *out, json_t *report,
                         GError **error);

/* Writes the ReportRows of one page of runs. If more may follow, it sets "after" in `report` to the
 * `after_key` of the next page. */
bool usage_report_list_jobs(Store *store, const UsageQuery *query, int64_t after_key,
                            GByteArray *out, json_t *report, GError **error);
