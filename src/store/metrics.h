/* metrics.h - the part of the store that holds what was measured. See store.h for its writes. */
#pragma once

#include "store/store.h"
#include "telemetry/run_stats.h"

/* The first writes the totals alone. */
void store_set_use(Store *store, const RunStats *stats);
void store_set_time_series(Store *store, const RunStats *stats, Instant now);

bool store_read_use(Store *store, const Job *job, ResourceUse *use, GError **error);

/* Fills a new vigil with its run's totals and traces. */
bool store_read_run_stats(Store *store, RunStats *stats, GError **error);

/* Where an account or a user stood at some time. */
typedef struct {
    Instant time;
    char *account, *user;
    double share, usage_hours, usage_fraction;
    double factor; /* negative for an account under Fair Tree, which ranks only users */
} ShareSample;

/* Marks are thinned to the first of each day, and then to the first of each week. */
void store_add_share_samples(Store *store, const GArray *marks);
Instant store_last_share_time(Store *store);

/* The ShareSamples of the last time that is not after `time`. */
GPtrArray *store_share_samples(Store *store, Instant time, GError **error);
Instant store_first_share_time(Store *store);

/* Thins or deletes some of the traces and marks that have aged. Call it often. */
void store_downsample(Store *store, Instant now);

/* Each lends `visit` the runs that waited or ran in a period, and have started. To
 * be quick, the first fills in only a job's owners, times, size and price. The second adds its key,
 * label, name and state, and gives a page at a time in the order of their keys. */
typedef void UseVisitor(void *context, const Job *job, const ResourceUse *use);
bool store_scan_runs(Store *store, Period period, UseVisitor *visit, void *context, GError **error);
bool store_visit_runs(Store *store, Period period, int64_t after_key, int64_t most,
                      UseVisitor *visit, void *context, GError **error);
