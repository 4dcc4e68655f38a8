#include "model/forecast.h"

#include "base/idset.h"

#define F(member, name) NAMED_FIELD(Forecast, member, name)
#define STORED_FIELDS                                                                              \
    F(key.id, "subject_id"), F(key.task, "subject_task"), F(revision, "sighting"),                 \
        F(made, "made"), F(start_range.early, "prospect_early"),                                   \
        F(start_range.likely, "prospect_likely"), F(start_range.late, "prospect_late"),            \
        F(features, "traits"), F(guess, "guess"), F(weight, "weight")
const Field forecast_fields[] = {STORED_FIELDS, {0}};
const Field scored_forecast_fields[] = {
    STORED_FIELDS,
    F(user, "user"),
    F(eligible_time, "eligible_time"),
    F(start_time, "start_time"),
    F(end_time, "end_time"),
    {0},
};

ForecastKey forecast_key_of(const Job *job)
{
    return job->array.tasks ? (ForecastKey){job->array.id, idset_first(job->array.tasks)}
                            : (ForecastKey){job->id, NO_TASK};
}

Instant start_of_task(Instant first, Instant last, int64_t rank, int64_t count)
{
    if (rank == 0)
        return first;
    return last ? first + (last - first) / MAX(count - 1, 1) * rank : 0;
}

StartRange start_range_within(StartRange range, Instant min, Instant max)
{
    max = MAX(max, min);
    if (!range.likely)
        return range;
    return (StartRange){CLAMP(range.early, min, max), CLAMP(range.likely, min, max),
                        CLAMP(range.late, min, max)};
}
