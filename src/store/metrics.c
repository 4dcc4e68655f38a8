#include "store/metrics.h"

#include "base/foreach.h"
#include "store/rows.h"
#include "store/sql.h"

#define SERIES_WHOLE_FOR (14 * DAY)
#define SERIES_KEPT_FOR (90 * DAY)
#define HOURLY_MARKS_FOR (14 * DAY)
#define DAILY_MARKS_FOR (400 * DAY)

enum { DOWNSAMPLED_STEPS = 32 };

typedef struct {
    int64_t run;
    Measure measure;
    unsigned gpu;
    Duration step;
    char *samples;
    bool is_thin;
    Instant saved;
} TimeSeriesRow;

#define F(member, name) NAMED_FIELD(TimeSeriesRow, member, name)
const Field time_series_row_fields[] = {
    F(run, "run"),         F(measure, "measure"), F(gpu, "gpu"),     F(step, "step"),
    F(samples, "samples"), F(is_thin, "is_thin"), F(saved, "saved"), {0},
};
#undef F

#define F(member, name) NAMED_FIELD(ShareSample, member, name)
const Field share_sample_fields[] = {
    F(time, "time"),
    F(account, "account"),
    F(user, "user"),
    F(share, "share"),
    F(usage_hours, "usage_hours"),
    F(usage_fraction, "usage_fraction"),
    F(factor, "factor"),
    {0},
};

static void time_series_row_destroy(void *row)
{
    record_clear(time_series_row_fields, row);
    g_free(row);
}

void store_set_use(Store *store, const RunStats *stats)
{
    sql_with_number(store, SET_USE, stats->key);
    sql_write_record(store, SET_USE, 2, &stats->use);
    FOR_EACH(const GpuUse, gpu, stats->gpus) {
        sql_with_numbers(store, SET_GPU_USE, stats->key, gpu_index);
        sql_write_record(store, SET_GPU_USE, 3, gpu);
    }
}

static void set_time_series(Store *store, int64_t run, const TimeSeries *series, bool is_thin,
                            Instant saved)
{
    g_autofree char *samples = time_series_format(series);
    sql_write_record(
        store, SET_TIME_SERIES, 1,
        &(TimeSeriesRow){run, series->measure, series->gpu, series->step, samples, is_thin, saved});
}

void store_set_time_series(Store *store, const RunStats *stats, Instant now)
{
    FOR_EACH(const TimeSeries, series, stats->time_series)
        set_time_series(store, stats->key, series, false, now);
}

static bool read_use(Store *store, int64_t key, ResourceUse *use, GError **error)
{
    *use = USE_UNKNOWN;
    sqlite3_stmt *query = sql_with_number(store, USE_OF_RUN, key);
    if (sqlite3_step(query) == SQLITE_ROW)
        row_read(query, use_fields, use);
    return sql_finish(store, query, error);
}

bool store_read_use(Store *store, const Job *job, ResourceUse *use, GError **error)
{
    return read_use(store, job->key, use, error);
}

static bool read_gpus(Store *store, RunStats *stats, GError **error)
{
    sqlite3_stmt *query = sql_with_number(store, GPU_USES, stats->key);
    for (guint i = 0; i < stats->gpus->len && sqlite3_step(query) == SQLITE_ROW; i++) {
        gpu_use_destroy(stats->gpus->pdata[i]);
        row_read(query, gpu_use_fields, stats->gpus->pdata[i] = gpu_use_create(NULL, 0));
    }
    return sql_finish(store, query, error);
}

bool store_read_run_stats(Store *store, RunStats *stats, GError **error)
{
    sql_with_number(store, TIME_SERIES, stats->key);
    g_autoptr(GPtrArray) rows =
        sql_read_all(store, TIME_SERIES, sizeof(TimeSeriesRow), time_series_row_destroy, error);
    if (!rows)
        return false;
    FOR_EACH(const TimeSeriesRow, row, rows)
        g_ptr_array_add(stats->time_series,
                        time_series_create(row->measure, row->gpu, row->step, row->samples));
    return read_use(store, stats->key, &stats->use, error) && read_gpus(store, stats, error);
}

Instant store_last_share_time(Store *store)
{
    return sql_read_number(store, LAST_SHARE_TIME);
}

Instant store_first_share_time(Store *store)
{
    return sql_read_number(store, FIRST_SHARE_TIME);
}

void store_add_share_samples(Store *store, const GArray *marks)
{
    Instant last = store_last_share_time(store);
    for (guint i = 0; i < marks->len; i++) {
        const ShareSample *mark = &g_array_index(marks, ShareSample, i);
        Instant expires = mark->time / (7 * DAY) != last / (7 * DAY) ? NEVER
                          : mark->time / DAY != last / DAY           ? mark->time + DAILY_MARKS_FOR
                                                           : mark->time + HOURLY_MARKS_FOR;
        sql_with_number(store, ADD_SHARE_SAMPLE, expires);
        sql_write_record(store, ADD_SHARE_SAMPLE, 2, mark);
    }
}

static void share_mark_destroy(void *mark)
{
    record_clear(share_sample_fields, mark);
    g_free(mark);
}

GPtrArray *store_share_samples(Store *store, Instant time, GError **error)
{
    sql_with_number(store, SHARE_SAMPLES, time);
    return sql_read_all(store, SHARE_SAMPLES, sizeof(ShareSample), share_mark_destroy, error);
}

void store_downsample(Store *store, Instant now)
{
    sql_write(store, sql_with_number(store, PURGE_SHARE_SAMPLES, now));
    sql_with_number(store, AGED_TIME_SERIES, now - SERIES_WHOLE_FOR);
    g_autoptr(GPtrArray) rows =
        sql_read_all(store, AGED_TIME_SERIES, sizeof(TimeSeriesRow), time_series_row_destroy, NULL);
    for (guint i = 0; rows && i < rows->len; i++) {
        const TimeSeriesRow *row = rows->pdata[i];
        g_autoptr(TimeSeries) series =
            time_series_create(row->measure, row->gpu, row->step, row->samples);
        time_series_downsample(series, DOWNSAMPLED_STEPS);
        set_time_series(store, row->run, series, true, row->saved);
    }
    sql_write(store, sql_with_number(store, PURGE_TIME_SERIES, now - SERIES_KEPT_FOR));
}

static char *borrow_text(sqlite3_stmt *query, int column)
{
    return (char *)sqlite3_column_text(query, column);
}

static double read_figure(sqlite3_stmt *query, int column)
{
    sqlite3_value *value = sqlite3_column_value(query, column);
    return sqlite3_value_type(value) == SQLITE_NULL ? NAN : sqlite3_value_double(value);
}

static void read_identity(sqlite3_stmt *query, int column, Job *job)
{
    job->key = sqlite3_column_int64(query, column++);
    job->id = sqlite3_column_int64(query, column++);
    job->array.id = sqlite3_column_int64(query, column++);
    job->array.tasks = borrow_text(query, column++);
    job->spec.name = borrow_text(query, column++);
    job->state = sqlite3_column_int(query, column);
}

/* The columns are in the order of the lists here. */
static bool skim(Store *store, sqlite3_stmt *query, UseVisitor *visit, void *context,
                 GError **error)
{
    Job job = {0};
    ResourceUse use = USE_UNKNOWN;
    char **const texts[] = {&job.user, &job.spec.account, &job.spec.qos};
    int64_t *const counts[] = {&job.eligible_time,   &job.start_time,       &job.end_time,
                               &job.stuck_since,     &job.shape.nodes,      &job.shape.each.cpus,
                               &job.shape.each.gpus, &job.shape.each.memory};
    double *const figures[] = {&job.billing,          &job.usage_factor, &use.seconds,
                               &use.cpu_seconds,      &use.peak_memory,  &use.gpu_seconds,
                               &use.gpu_busy_seconds, &use.joules};
    while (sqlite3_step(query) == SQLITE_ROW) {
        int column = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
            *texts[i] = borrow_text(query, column++);
        for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
            *counts[i] = sqlite3_column_int64(query, column++);
        for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
            *figures[i] = read_figure(query, column++);
        if (column < sqlite3_column_count(query))
            read_identity(query, column, &job);
        visit(context, &job, &use);
    }
    return sql_finish(store, query, error);
}

bool store_scan_runs(Store *store, Period period, UseVisitor *visit, void *context, GError **error)
{
    return skim(store, sql_with_numbers(store, SCAN_RUNS, period.from, period.until), visit,
                context, error);
}

bool store_visit_runs(Store *store, Period period, int64_t after_key, int64_t most,
                      UseVisitor *visit, void *context, GError **error)
{
    sqlite3_stmt *query = sql_with_numbers(store, RUNS_IN_PERIOD, period.from, period.until);
    sqlite3_bind_int64(query, 3, after_key);
    sqlite3_bind_int64(query, 4, most);
    return skim(store, query, visit, context, error);
}
