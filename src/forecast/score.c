#include "forecast/score.h"

#include "forecast/features.h"

void score_add(Score *score, const Range *predicted, double wait)
{
    double error = fabs(wait - predicted->at[P50]);
    bool is_long = predicted->at[P50] > LONG_WAIT;
    bool is_late = wait > predicted->at[P90];
    score->jobs++;
    score->error += error;
    score->log_error += fabs(log_of_wait(wait) - log_of_wait(predicted->at[P50]));
    score->within_10_minutes += error <= 600;
    score->within_an_hour += error <= 3600;
    score->early += wait < predicted->at[P10];
    score->late += is_late;
    score->long_jobs += is_long;
    score->long_late += is_long && is_late;
}

static json_t *mean(double sum, double count)
{
    return count > 0 ? json_real(sum / count) : json_null();
}

json_t *score_to_json(const Score *score)
{
    double jobs = score->jobs;
    return JSON_OF(
        {"jobs", json_integer((json_int_t)jobs)}, {"log_error", mean(score->log_error, jobs)},
        {"mae_s", mean(score->error, jobs)}, {"within_10min", mean(score->within_10_minutes, jobs)},
        {"within_1h", mean(score->within_an_hour, jobs)},
        {"hit_rate", mean(jobs - score->early - score->late, jobs)},
        {"p90_coverage", mean(jobs - score->late, jobs)},
        {"long_jobs", json_integer((json_int_t)score->long_jobs)},
        {"p90_coverage_long", mean(score->long_jobs - score->long_late, score->long_jobs)});
}
