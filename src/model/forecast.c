#include "model/forecast.h"

#include "base/numbers.h"
#include "model/dependency.h"

#define F(member, name) NAMED_FIELD(Forecast, member, name)
#define STORED_FIELDS                                                                              \
    F(subject.id, "subject_id"), F(subject.task, "subject_task"), F(sighting, "sighting"),         \
        F(made, "made"), F(prospect.early, "prospect_early"),                                      \
        F(prospect.likely, "prospect_likely"), F(prospect.late, "prospect_late"),                  \
        F(traits, "traits"), F(guess, "guess"), F(weight, "weight")
const Field forecast_fields[] = {STORED_FIELDS, {0}};
const Field judged_forecast_fields[] = {
    STORED_FIELDS,
    F(user, "user"),
    F(eligible_time, "eligible_time"),
    F(start_time, "start_time"),
    F(end_time, "end_time"),
    {0},
};

Subject subject_of(const Job *job)
{
    return job->array.tasks ? (Subject){job->array.id, numbers_first(job->array.tasks)}
                            : (Subject){job->id, NO_TASK};
}

Instant start_of_task(Instant first, Instant last, int64_t rank, int64_t count)
{
    if (rank == 0)
        return first;
    return last ? first + (last - first) / MAX(count - 1, 1) * rank : 0;
}

Prospect prospect_within(Prospect prospect, Instant least, Instant most)
{
    most = MAX(most, least);
    if (!prospect.likely)
        return prospect;
    return (Prospect){CLAMP(prospect.early, least, most), CLAMP(prospect.likely, least, most),
                      CLAMP(prospect.late, least, most)};
}

void forecast_destroy(Forecast *forecast)
{
    record_clear(judged_forecast_fields, forecast);
    g_free(forecast);
}
