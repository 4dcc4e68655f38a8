#include "model/limit.h"

#include "base/error.h"

const ScopeNames limit_scopes[SCOPE_COUNT] = {
    [SCOPE_USER_IN_QOS] = {.key = "user_in_qos",
                           .noun = "QoS",
                           .reasons = {"QOSMaxCpuPerUserLimit", "QOSMaxMemoryPerUser",
                                       "QOSMaxGRESPerUser", "QOSMaxJobsPerUserLimit"},
                           .refusals = {ERROR_QOS_CPUS, ERROR_QOS_MEMORY, ERROR_QOS_GPUS}},
};

bool limit_find_refusal(int code, LimitScope *scope, Resource *resource)
{
    for (LimitScope row = 0; row < SCOPE_COUNT; row++)
        for (Resource column = 0; column < RESOURCE_JOBS; column++)
            if (limit_scopes[row].refusals[column] == code) {
                *scope = row;
                *resource = column;
                return true;
            }
    return false;
}

void limits_add(GArray *limits, Limit limit)
{
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (limit.amounts[resource] != NO_CAP) {
            g_array_append_val(limits, limit);
            return;
        }
}

Resources limits_max_resources(const GArray *limits)
{
    Resources max = {NO_CAP, NO_CAP, NO_CAP};
    FOR_EACH_ELEMENT(const Limit, limit, limits) {
        max.cpus = MIN(max.cpus, limit->amounts[RESOURCE_CPUS]);
        max.memory = MIN(max.memory, limit->amounts[RESOURCE_MEMORY]);
        max.gpus = MIN(max.gpus, limit->amounts[RESOURCE_GPUS]);
    }
    return max;
}
