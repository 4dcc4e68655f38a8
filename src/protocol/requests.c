#include "protocol/requests.h"

const Field site_fields[] = {
    FIELD(Site, now),
    FIELD(Site, cluster),
    FIELD(Site, timezone),
    FIELD(Site, weights.fairshare),
    FIELD(Site, weights.age),
    FIELD(Site, weights.qos),
    FIELD(Site, weights.size),
    FIELD(Site, billing.cpu),
    FIELD(Site, billing.gpu),
    FIELD(Site, billing.memory_gb),
    {0},
};

const Field job_result_fields[] = {
    FIELD(JobResult, id), FIELD(JobResult, code), FIELD(JobResult, error), {0}};

const Field step_count_fields[] = {FIELD(StepCount, count), {0}};

void job_result_clear(JobResult *result)
{
    record_clear(job_result_fields, result);
}
