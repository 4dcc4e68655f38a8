#include "client/refusal.h"

#include "base/error.h"
#include "client/slurm_commands.h"
#include "model/limit.h"

#define OVER_A_LIMIT                                                                               \
    "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"

enum { EXIT_BAD_OPTION = 255 };

int report_refusal(const char *lead, const GError *error)
{
    static const struct {
        const char *limit, *verdict;
    } words[ERROR_CODE_COUNT] = {
        [ERROR_UNREACHABLE] = {NULL, "Unable to contact slurm controller (connect failure)"},
        [ERROR_DENIED] = {NULL, "Access/permission denied"},
        [ERROR_ACCOUNT] = {NULL, "Invalid account or account/partition combination specified"},
        [ERROR_QOS] = {NULL, "Invalid qos specification"},
        [ERROR_QOS_TIME] = {"QOSMaxWallDurationPerJobLimit", OVER_A_LIMIT},
        [ERROR_PARTITION] = {NULL, "Invalid partition name specified"},
        [ERROR_PARTITION_TIME] =
            {NULL, "Requested time limit is invalid (missing or exceeds some limit)"},
        [ERROR_NODE_COUNT] = {NULL, "Node count specification invalid"},
        [ERROR_NODE_NAME] = {NULL, "Invalid node name specified"},
        [ERROR_HARDWARE] = {NULL, "Requested node configuration is not available"},
        [ERROR_NICE] = {NULL, "Invalid --nice value"},
        [ERROR_ARRAY] = {NULL, "Invalid job array specification"},
        [ERROR_DEPENDENCY] = {NULL, "Job dependency problem"},
        [ERROR_QUOTA] = {"QOSGrpBillingMinutes", OVER_A_LIMIT},
        [ERROR_RESERVATION] = {NULL, "Requested reservation is invalid"},
        [ERROR_RESERVATION_ACCESS] = {NULL, "Access denied to requested reservation"},
    };
    const char *verdict = words[error->code].verdict;
    const char *limit = words[error->code].limit;
    LimitScope scope = 0;
    Resource resource = 0;
    if (limit_find_refusal(error->code, &scope, &resource)) {
        limit = limit_scopes[scope].reasons[resource];
        verdict = OVER_A_LIMIT;
    }
    if (limit)
        command_error("%s", limit);
    command_error("%s: %s", lead, verdict ? verdict : error->message);
    return verdict ? command_error("%s", error->message) : 1;
}

int report_mistake(const GError *error)
{
    command_error("%s", error->message);
    return error->code == ERROR_USAGE ? EXIT_BAD_OPTION : 1;
}
