/* accuracy.c - how the forecasts made at submission have turned out. */
#include "daemon/handlers/handler.h"
#include "forecast/score.h"

enum { JOBS_CONSIDERED = 10000 };

static const struct {
    const char *name;
    Duration from;
} bands[] = {{"under_10_minutes", 0}, {"under_2_hours", 10 * MINUTE}, {"longer", 2 * HOUR}};

typedef struct {
    Score all, by_band[G_N_ELEMENTS(bands)];
    int64_t unstarted, overdue, disturbed;
} Accuracy;

/* Returns whole seconds, as they are shown to people. */
static double seconds_until(Instant time, const Forecast *forecast)
{
    int64_t seconds = (time - forecast->made) / SECOND;
    return (double)MAX(seconds, 0);
}

/* A job that was held or enlarged afterwards joined the queue again, which nobody could foresee. */
static bool is_disturbed(const Forecast *forecast)
{
    return forecast->features &&
           (!forecast->eligible_time || forecast->eligible_time > forecast->made);
}

static void count_forecast(Accuracy *accuracy, const Forecast *forecast, Instant now)
{
    const StartRange *predicted = &forecast->start_range;
    if (is_disturbed(forecast)) {
        accuracy->disturbed++;
    } else if (!forecast->start_time) {
        accuracy->unstarted++;
        accuracy->overdue += (forecast->end_time ? forecast->end_time : now) > predicted->late;
    } else {
        /* Allow a second for one job to end and the next to start. */
        Range range = {{seconds_until(predicted->early, forecast) - 1,
                        seconds_until(predicted->likely, forecast),
                        seconds_until(predicted->late, forecast) + 1}};
        size_t band = G_N_ELEMENTS(bands) - 1;
        while (band > 0 && predicted->likely - forecast->made < bands[band].from)
            band--;
        double wait = seconds_until(forecast->start_time, forecast);
        score_add(&accuracy->all, &range, wait);
        score_add(&accuracy->by_band[band], &range, wait);
    }
}

bool handle_accuracy(Context *ctx, GError **error)
{
    int64_t first_id = store_next_id(ctx->store) - JOBS_CONSIDERED;
    g_autoptr(GPtrArray) forecasts = store_forecasts(ctx->store, first_id, false, error);
    if (!forecasts)
        return false;
    Accuracy accuracy = {0};
    FOR_EACH(const Forecast, forecast, forecasts)
        count_forecast(&accuracy, forecast, ctx->now);
    json_t *by_band = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(bands); i++)
        json_object_set_new(by_band, bands[i].name, score_to_json(&accuracy.by_band[i]));
    json_object_update_new(ctx->report, score_to_json(&accuracy.all));
    Instant since = forecasts->len ? ((Forecast *)forecasts->pdata[0])->made : 0;
    JSON_SET(ctx->report, {"since", json_of_instant(since)}, {"by_forecast_wait", by_band},
             {"started_at_once", json_integer(store_count_instant_starts(ctx->store, first_id))},
             {"not_started", json_integer(accuracy.unstarted)},
             {"not_started_and_late", json_integer(accuracy.overdue)},
             {"held_or_changed", json_integer(accuracy.disturbed)});
    return true;
}
