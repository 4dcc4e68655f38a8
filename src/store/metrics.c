#include "store/metrics.h"

#include "base/foreach.h"
#include "store/sql.h"

#define SERIES_WHOLE_FOR (14 * DAY)
#define SERIES_KEPT_FOR (90 * DAY)
#define HOURLY_SAMPLES_FOR (14 * DAY)
#define DAILY_SAMPLES_FOR (400 * DAY)

enum { DOWNSAMPLED_STEPS = 32 };

#define F(member, name) NAMED_FIELD(ShareSample, member, name)
static const Field share_sample_fields[] = {
    F(time, "time"),
    F(account, "account"),
    F(user, "user"),
    F(share, "share"),
    F(usage_hours, "usage_hours"),
    F(usage_fraction, "usage_fraction"),
    F(factor, "factor"),
    {0},
};
RECORD_DEFINE_DESTROY(ShareSample, share_sample_destroy, share_sample_fields)

void store_set_use(Store *store, const RunStats *stats)
{
    QUERY set = {
        "WITH run (key) AS (SELECT ?) UPDATE runs SET (COLUMNS) = (PLACEHOLDERS) WHERE key = ?1",
        use_fields};
    QUERY set_gpu = {"REPLACE INTO gpu_uses (run, place, COLUMNS) VALUES (?, ?, PLACEHOLDERS)",
                     gpu_use_fields};
    sql_write(BIND(store, &set, NUMBER(stats->key), RECORD(&stats->use)));
    FOR_EACH(const GpuUse, gpu, stats->gpus)
        sql_write(BIND(store, &set_gpu, NUMBER(stats->key), NUMBER(gpu_index), RECORD(gpu)));
}

static void set_time_series(Store *store, int64_t run, const TimeSeries *series, bool is_thin,
                            Instant saved)
{
    QUERY set = {"REPLACE INTO traces (run, measure, gpu, step, samples, is_thin, saved)"
                 " VALUES (?, ?, ?, ?, ?, ?, ?)"};
    g_autofree char *samples = time_series_format(series);
    sql_write(BIND(store, &set, NUMBER(run), NUMBER(series->measure), NUMBER(series->gpu),
                   NUMBER(series->step), TEXT(samples), NUMBER(is_thin), NUMBER(saved)));
}

void store_set_time_series(Store *store, const RunStats *stats, Instant now)
{
    FOR_EACH(const TimeSeries, series, stats->time_series)
        set_time_series(store, stats->key, series, false, now);
}

bool store_read_use(Store *store, int64_t key, ResourceUse *use, GError **error)
{
    QUERY find = {"SELECT COLUMNS FROM runs WHERE key = ?", use_fields};
    *use = USE_UNKNOWN;
    Statement row = BIND(store, &find, NUMBER(key));
    if (sql_next(row))
        sql_read_row(row, use);
    return sql_finish(row, error);
}

static bool read_gpus(Store *store, RunStats *stats, GError **error)
{
    QUERY list = {"SELECT COLUMNS FROM gpu_uses WHERE run = ? ORDER BY place", gpu_use_fields};
    Statement rows = BIND(store, &list, NUMBER(stats->key));
    for (guint i = 0; i < stats->gpus->len && sql_next(rows); i++) {
        gpu_use_destroy(stats->gpus->pdata[i]);
        sql_read_row(rows, stats->gpus->pdata[i] = gpu_use_create(NULL, 0));
    }
    return sql_finish(rows, error);
}

static char *borrow_text(sqlite3_stmt *row, int column)
{
    return (char *)sqlite3_column_text(row, column);
}

#define SELECT_SERIES "SELECT measure, gpu, step, samples, run, saved FROM traces"

static TimeSeries *read_time_series(sqlite3_stmt *row)
{
    return time_series_create(sqlite3_column_int(row, 0), sqlite3_column_int(row, 1),
                              sqlite3_column_int64(row, 2), borrow_text(row, 3));
}

bool store_read_run_stats(Store *store, RunStats *stats, GError **error)
{
    QUERY list = {SELECT_SERIES " WHERE run = ?"};
    Statement rows = BIND(store, &list, NUMBER(stats->key));
    while (sql_next(rows))
        g_ptr_array_add(stats->time_series, read_time_series(rows.handle));
    return sql_finish(rows, error) && store_read_use(store, stats->key, &stats->use, error) &&
           read_gpus(store, stats, error);
}

Instant store_last_share_time(Store *store)
{
    QUERY last = {"SELECT max(time) FROM share_marks"};
    return sql_read_number(BIND(store, &last));
}

Instant store_first_share_time(Store *store)
{
    QUERY first = {"SELECT min(time) FROM share_marks"};
    return sql_read_number(BIND(store, &first));
}

void store_add_share_samples(Store *store, const GArray *samples)
{
    QUERY add = {"INSERT INTO share_marks (expires, COLUMNS) VALUES (?, PLACEHOLDERS)",
                 share_sample_fields};
    Instant last = store_last_share_time(store);
    FOR_EACH_ELEMENT(const ShareSample, sample, samples) {
        Duration kept = sample->time / DAY != last / DAY ? DAILY_SAMPLES_FOR : HOURLY_SAMPLES_FOR;
        bool is_weekly = sample->time / (7 * DAY) != last / (7 * DAY);
        Instant expires = is_weekly ? NEVER : sample->time + kept;
        sql_write(BIND(store, &add, NUMBER(expires), RECORD(sample)));
    }
}

GPtrArray *store_share_samples(Store *store, Instant time, GError **error)
{
    QUERY list = {"SELECT COLUMNS FROM share_marks"
                  " WHERE time = (SELECT max(time) FROM share_marks WHERE time <= ?)",
                  share_sample_fields};
    return sql_read_all(BIND(store, &list, NUMBER(time)), sizeof(ShareSample),
                        (GDestroyNotify)share_sample_destroy, error);
}

void store_downsample(Store *store, Instant now)
{
    QUERY purge_shares = {"DELETE FROM share_marks WHERE expires < ?"};
    QUERY aged = {SELECT_SERIES " WHERE is_thin = 0 AND saved < ? LIMIT 500"};
    QUERY purge_series = {"DELETE FROM traces WHERE rowid IN"
                          " (SELECT rowid FROM traces WHERE is_thin = 1 AND saved < ? LIMIT 2000)"};
    sql_write(BIND(store, &purge_shares, NUMBER(now)));
    Statement rows = BIND(store, &aged, NUMBER(now - SERIES_WHOLE_FOR));
    while (sql_next(rows)) { /* SQLite allows the current row to be replaced */
        g_autoptr(TimeSeries) series = read_time_series(rows.handle);
        time_series_downsample(series, DOWNSAMPLED_STEPS);
        set_time_series(store, sqlite3_column_int64(rows.handle, 4), series, true,
                        sqlite3_column_int64(rows.handle, 5));
    }
    sql_finish(rows, NULL);
    sql_write(BIND(store, &purge_series, NUMBER(now - SERIES_KEPT_FOR)));
}

static double read_number_or_nan(sqlite3_stmt *query, int column)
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

#define SELECT_SCANNED                                                                             \
    "SELECT user, account, qos, eligible_time, start_time, end_time, stuck_since, shape_nodes,"    \
    " shape_each_cpus, shape_each_gpus, shape_each_memory, billing, usage_factor, use_seconds,"    \
    " use_cpu_seconds, use_peak_memory, use_gpu_seconds, use_gpu_busy_seconds, use_joules"
#define FROM_RUNS_IN_PERIOD                                                                        \
    " FROM runs WHERE start_time > 0 AND (start_time < ?2 OR eligible_time BETWEEN 1 AND ?2) AND"  \
    " (+end_time = 0 OR +end_time >= ?1)"

/* Reads the columns of SELECT_SCANNED, which are in the order of the lists here. */
static bool scan(Statement rows, UseVisitor *visit, void *context, GError **error)
{
    sqlite3_stmt *query = rows.handle;
    Job job = {0};
    ResourceUse use = USE_UNKNOWN;
    char **const texts[] = {&job.user, &job.spec.account, &job.spec.qos};
    int64_t *const counts[] = {&job.eligible_time,   &job.start_time,       &job.end_time,
                               &job.stuck_since,     &job.shape.nodes,      &job.shape.each.cpus,
                               &job.shape.each.gpus, &job.shape.each.memory};
    double *const amounts[] = {&job.billing,          &job.usage_factor, &use.seconds,
                               &use.cpu_seconds,      &use.peak_memory,  &use.gpu_seconds,
                               &use.gpu_busy_seconds, &use.joules};
    while (sql_next(rows)) {
        int column = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
            *texts[i] = borrow_text(query, column++);
        for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
            *counts[i] = sqlite3_column_int64(query, column++);
        for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++)
            *amounts[i] = read_number_or_nan(query, column++);
        if (column < sqlite3_column_count(query))
            read_identity(query, column, &job);
        visit(context, &job, &use);
    }
    return sql_finish(rows, error);
}

bool store_scan_runs(Store *store, Period period, UseVisitor *visit, void *context, GError **error)
{
    QUERY list = {SELECT_SCANNED FROM_RUNS_IN_PERIOD};
    Statement rows = BIND(store, &list, NUMBER(period.from), NUMBER(period.until));
    return scan(rows, visit, context, error);
}

bool store_visit_runs(Store *store, Period period, int64_t after_key, int64_t limit,
                      UseVisitor *visit, void *context, GError **error)
{
    QUERY list = {SELECT_SCANNED ", key, id, array_id, array_tasks, name, state" FROM_RUNS_IN_PERIOD
                                 " AND key > ?3 ORDER BY key LIMIT ?4"};
    Statement rows = BIND(store, &list, NUMBER(period.from), NUMBER(period.until),
                          NUMBER(after_key), NUMBER(limit));
    return scan(rows, visit, context, error);
}
