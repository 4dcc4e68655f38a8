/* forecasts.c - the forecasts that were made, and what their thread reads. */
#include "store/space.h"
#include "store/sql.h"

void store_add_forecast(Store *store, const Forecast *forecast)
{
    QUERY add = {"INSERT OR IGNORE INTO forecasts" VALUES, forecast_fields};
    sql_write(BIND(store, &add, RECORD(forecast)));
}

void store_purge_forecasts(Store *store)
{
    QUERY purge = {"DELETE FROM forecasts"
                   " WHERE subject_id < min(?, 1000 + (SELECT min(subject_id) FROM forecasts))"};
    sql_write(BIND(store, &purge, NUMBER(store->next_id - JOBS_WITH_FORECASTS)));
}

GPtrArray *store_forecasts(Store *store, int64_t first_id, bool with_later, GError **error)
{
    /* A task without a run of its own waits, or was cancelled, with its array. */
    QUERY list = {
        "SELECT COLUMNS FROM (SELECT forecasts.*, user, eligible_time, end_time,"
        " iif(subject_task < 0 OR array_tasks = CAST(subject_task AS TEXT), start_time, 0)"
        " AS start_time FROM forecasts JOIN runs ON key = coalesce("
        "(SELECT min(key) FROM runs WHERE +source = 'local' AND array_id > 0 AND"
        " array_id = subject_id AND array_tasks = CAST(subject_task AS TEXT)),"
        "(SELECT min(+key) FROM runs WHERE source = 'local' AND id = subject_id))"
        " WHERE subject_id >= ?1 AND (sighting = 0 OR ?2)) ORDER BY made",
        scored_forecast_fields};
    return sql_read_all(BIND(store, &list, NUMBER(first_id), NUMBER(with_later)), sizeof(Forecast),
                        (GDestroyNotify)forecast_destroy, error);
}

int64_t store_count_instant_starts(Store *store, int64_t first_id)
{
    QUERY count = {"SELECT count(*) FROM runs WHERE source = 'local' AND id >= ? AND"
                   " start_time BETWEEN 1 AND submit_time + 1e6 AND"
                   " NOT EXISTS (SELECT 1 FROM forecasts WHERE subject_id = id)"};
    return sql_read_number(BIND(store, &count, NUMBER(first_id)));
}

GPtrArray *store_latest_ended(Store *store, Instant after, int64_t limit, GError **error)
{
    QUERY list = {"SELECT COLUMNS FROM (SELECT * FROM runs WHERE end_time > ?"
                  " ORDER BY end_time DESC LIMIT ?) ORDER BY end_time",
                  job_fields};
    return sql_read_all(BIND(store, &list, NUMBER(after), NUMBER(limit)), sizeof(Job),
                        (GDestroyNotify)job_destroy, error);
}
