/* metrics.h - the part of the store that holds what was measured. See store.h for its writes. */
#pragma once

#include "store/store.h"
#include "telemetry/run_stats.h"

/* Writes a run's totals, without its time series. */
void store_set_use(Store *store, const RunStats *stats);
void store_set_time_series(Store *store, const RunStats *stats, Instant now);

bool store_read_use(Store *store, int64_t key, ResourceUse *use, GError **error);

/* Fills new `stats` with their run's totals and time series. */
bool store_read_run_stats(Store *store, RunStats *stats, GError **error);

/* Where an account or a user stood at some time. */
typedef struct {
    Instant time;
    char *account, *user;
    double share, usage_hours, usage_fraction;
    double factor; /* negative for an account under Fair Tree, which ranks only users */
} ShareSample;

/* Adds ShareSamples. As they age, only the first of each day is kept, and then of each week. */
void store_add_share_samples(Store *store, const GArray *samples);
Instant store_last_share_time(Store *store);

/* Returns the ShareSamples of the last time that is not after `time`. */
GPtrArray *store_share_samples(Store *store, Instant time, GError **error);
Instant store_first_share_time(Store *store);

/* Thins or deletes some of the time series and share samples that have aged. Call it often. */
void store_downsample(Store *store, Instant now);

typedef void UseVisitor(void *context, const Job *job, const ResourceUse *use);

/* Lends `visit` the started runs that waited or ran in a period. To be quick, it fills in only a
 * job's owners, times, size and price. */
bool store_scan_runs(Store *store, Period period, UseVisitor *visit, void *context, GError **error);

/* Gives one page of store_scan_runs in the order of keys, and adds key, label, name and state. */
bool store_visit_runs(Store *store, Period period, int64_t after_key, int64_t limit,
                      UseVisitor *visit, void *context, GError **error);
