#include "forecast/score.h"

#include "forecast/features.h"

void score_add(Score *score, const Range *told, double wait)
{
    double error = fabs(wait - told->at[P50]);
    bool is_long = told->at[P50] > LONG_WAIT;
    bool is_late = wait > told->at[P90];
    score->jobs++;
    score->error += error;
    score->log_error += fabs(log_of_wait(wait) - log_of_wait(told->at[P50]));
    score->within_10_minutes += error <= 600;
    score->within_an_hour += error <= 3600;
    score->early += wait < told->at[P10];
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
    json_t *report = json_pack("{sI}", "jobs", (json_int_t)jobs);
    json_object_set_new(report, "log_error", mean(score->log_error, jobs));
    json_object_set_new(report, "mae_s", mean(score->error, jobs));
    json_object_set_new(report, "within_10min", mean(score->within_10_minutes, jobs));
    json_object_set_new(report, "within_1h", mean(score->within_an_hour, jobs));
    json_object_set_new(report, "hit_rate", mean(jobs - score->early - score->late, jobs));
    json_object_set_new(report, "p90_coverage", mean(jobs - score->late, jobs));
    json_object_set_new(report, "long_jobs", json_integer((json_int_t)score->long_jobs));
    json_object_set_new(report, "p90_coverage_long",
                        mean(score->long_jobs - score->long_late, score->long_jobs));
    return report;
}
