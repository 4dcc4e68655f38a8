#include "admission/job_limits.h"

#include "admission/reservation_access.h"
#include "admission/shape.h"
#include "base/error.h"
#include "base/foreach.h"
#include "base/size.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

/* A job, under the partition and QoS that it names or under others that might take it. */
typedef struct {
    const Policy *policy;
    const Job *job;
    const Partition *partition;
    const Qos *qos;
    const GArray *limits;
    const Decisions *decisions;
    Instant now;
} LimitCheck;

static bool would_pass(const LimitCheck *check, const Partition *partition, const Qos *qos)
{
    Job moved = *check->job;
    moved.spec.qos = qos->name;
    const Shape *shape = &moved.shape;
    return shape->time_limit <= MIN(partition->max_time, qos->max_time) &&
           shape_fits_partition(shape, partition) && job_is_within_limits(check->policy, &moved) &&
           policy_partition_admits(check->policy, partition, check->job->spec.account);
}

static bool is_open(const LimitCheck *check, const Qos *qos)
{
    return policy_opens_qos(check->policy, qos, check->job->user, check->job->spec.account);
}

/* Ends a refusal with a partition or a QoS that would take the job as it is. */
static char *describe_elsewhere(const LimitCheck *check)
{
    FOR_EACH(const Partition, partition, check->policy->partitions.all)
        if (would_pass(check, partition, check->qos))
            return g_strdup_printf(", or use --partition=%s", partition->name);
    const Qos *best = NULL;
    FOR_EACH(const Qos, qos, check->policy->qos.all)
        if (would_pass(check, check->partition, qos) && (qos->needs_grant || is_open(check, qos)) &&
            (!best || !is_open(check, best)))
            best = qos;
    if (!best)
        return g_strdup("");
    bool lacks_grant = !is_open(check, best) &&
                       !decisions_grant(check->decisions, check->job->user, best->name,
                                        GRANT_GRANTED, date_of(check->now, check->policy->zone));
    return g_strdup_printf(", or use --qos=%s%s", best->name,
                           lacks_grant ? ", which needs a grant" : "");
}

static int64_t most_on_a_node(const LimitCheck *check, Resource resource)
{
    int64_t most = 0;
    FOR_EACH(const Node, node, check->partition->nodes) {
        Resources room = shape_room(&check->job->shape, check->partition, node);
        most = MAX(most, resources_get(&room, resource));
    }
    return most;
}

static char *describe_would_fit(const LimitCheck *check, Resource resource)
{
    const Job *job = check->job;
    Resources room = limits_room(check->limits);
    int64_t most =
        MIN(most_on_a_node(check, resource), resources_get(&room, resource) / job->shape.nodes);
    if (job->shape.exclusive && resource != RESOURCE_MEMORY) {
        g_autofree char *amount = resource_format(resource, most);
        return g_strdup_printf(
            "drop --exclusive, which takes the whole node, and ask for at most %s", amount);
    }
    if (most == 0)
        return g_strdup(resource == RESOURCE_GPUS ? "ask for no GPU" : "ask an admin");
    if (resource == RESOURCE_MEMORY) {
        g_autofree char *size = size_format(most);
        return g_strdup_printf("ask for at most --mem=%s", size);
    }
    g_autofree char *amount = resource_format(resource, most);
    return g_strdup_printf("ask for at most %s", amount);
}

static bool refuse_size(const LimitCheck *check, ErrorCode code, const char *limit,
                        Resource resource, int64_t amount, GError **error)
{
    const ResourceRequest *asked = &check->job->spec.request;
    bool by_default = resource == RESOURCE_MEMORY && !asked->memory && !asked->memory_per_cpu &&
                      !asked->memory_per_gpu;
    g_autofree char *wanted = resource_format(resource, amount);
    g_autofree char *remedy = describe_would_fit(check, resource);
    g_autofree char *elsewhere = describe_elsewhere(check);
    return fail(error, code, "%s, and the job asks for %s%s; %s%s", limit, wanted,
                by_default ? " (the default for its CPUs)" : "", remedy, elsewhere);
}

static bool check_time(const LimitCheck *check, GError **error)
{
    Duration limit = check->job->shape.time_limit;
    Duration longest = MIN(check->partition->max_time, check->qos->max_time);
    if (limit <= longest)
        return true;
    bool by_partition = longest == check->partition->max_time;
    g_autofree char *allowed = duration_format(longest);
    g_autofree char *wanted =
        limit == UNLIMITED ? g_strdup("no time limit") : duration_format(limit);
    g_autofree char *option = duration_format_clock(longest / MINUTE * MINUTE);
    g_autofree char *elsewhere = describe_elsewhere(check);
    return fail(error, by_partition ? ERROR_PARTITION_TIME : ERROR_QOS_TIME,
                "%s %s allows %s, and the job asks for %s; ask for at most --time=%s%s",
                by_partition ? "partition" : "QoS",
                by_partition ? check->partition->name : check->qos->name, allowed, wanted, option,
                elsewhere);
}

static bool check_nodes(const LimitCheck *check, GError **error)
{
    const Shape *shape = &check->job->shape;
    const Partition *partition = check->partition;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH(const Node, node, partition->nodes)
        g_ptr_array_add(names, node->name);
    if (shape->only_node && !names_contain(names, shape->only_node)) {
        g_autofree char *advice = text_suggest(shape->only_node, names);
        return fail(error, ERROR_NODE_NAME, "partition %s has no node '%s'; %s", partition->name,
                    shape->only_node, advice);
    }
    if (shape->nodes <= names->len)
        return true;
    g_autofree char *has = text_count(names->len, "node");
    return fail(error, ERROR_NODE_COUNT,
                "partition %s has %s, and the job needs %" PRId64 "; ask for what fits on %s",
                partition->name, has, shape->nodes, has);
}

static bool check_gpu_kind(const LimitCheck *check, GError **error)
{
    const Shape *shape = &check->job->shape;
    if (shape->each.gpus == 0 || most_on_a_node(check, RESOURCE_GPUS) > 0)
        return true;
    g_autoptr(GPtrArray) types = g_ptr_array_new();
    FOR_EACH(const Node, node, check->partition->nodes)
        for (const Gpu *gpu = node->machine.gpus;
             gpu < node->machine.gpus + node->machine.size.gpus; gpu++)
            if (check->partition->has_gpus && gpu->type && !names_contain(types, gpu->type))
                g_ptr_array_add(types, gpu->type);

    Shape untyped = *shape;
    untyped.gpu_type = NULL;
    if (shape->gpu_type &&
        shape_room(&untyped, check->partition, check->partition->nodes->pdata[0]).gpus +
                types->len >
            0) {
        g_autofree char *advice =
            types->len ? text_suggest(shape->gpu_type, types) : g_strdup("leave the type out");
        return fail(error, ERROR_HARDWARE, "partition %s has no GPU of type '%s'; %s",
                    check->partition->name, shape->gpu_type, advice);
    }
    g_autofree char *limit = g_strdup_printf("partition %s has no GPUs", check->partition->name);
    return refuse_size(check, ERROR_HARDWARE, limit, RESOURCE_GPUS, shape->each.gpus, error);
}

/* For a job over a cap that a reservation would lift, were the job shorter. */
static bool refuse_overstay(const LimitCheck *check, const Reservation *cover, ErrorCode code,
                            const char *limit, GError **error)
{
    Period active_period = reservation_active_period(cover);
    Duration left = active_period.until - MAX(active_period.from, check->now) -
                    check->policy->kill_wait - MINUTE;
    g_autofree char *end = calendar_format(active_period.until, check->policy->zone, "%F %H:%M");
    g_autofree char *time = duration_format_clock(MAX(left / MINUTE, 1) * MINUTE);
    return fail(error, code,
                "%s outside a reservation, and the job would outlast reservation %" PRId64
                ", which ends at %s; ask for at most --time=%s",
                limit, cover->id, end, time);
}

static bool refuse_over_limit(const LimitCheck *check, const Limit *limit, Resource resource,
                              int64_t amount, GError **error)
{
    const ScopeNames *scope = &limit_scopes[limit->scope];
    g_autofree char *allowed = resource_format(resource, limit->amounts[resource]);
    g_autofree char *rule =
        g_strdup_printf("%s %s allows %s %s", scope->noun, limit->subject,
                        limit->user ? "each user" : "its users together", allowed);
    const Reservation *cover =
        reservation_find_covering(check->policy, check->decisions, check->job, check->now, MINUTE);
    if (cover)
        return refuse_overstay(check, cover, scope->refusals[resource], rule, error);
    return refuse_size(check, scope->refusals[resource], rule, resource, amount, error);
}

static bool check_limits(const LimitCheck *check, GError **error)
{
    const Job *job = check->job;
    Resources total = job_total(job);
    FOR_EACH_LIMIT(limit, check->limits)
        for (Resource resource = 0; resource < RESOURCE_JOBS; resource++) {
            int64_t amount = resources_get(&total, resource);
            if (limit->amounts[resource] != NO_CAP && amount > limit->amounts[resource])
                return reservation_find_covering(check->policy, check->decisions, job, check->now,
                                                 job->shape.time_limit) ||
                       refuse_over_limit(check, limit, resource, amount, error);
        }
    return true;
}

static bool check_hardware(const LimitCheck *check, GError **error)
{
    const Shape *shape = &check->job->shape;
    if (shape_fits_partition(shape, check->partition))
        return true;
    const Node *first = check->partition->nodes->pdata[0];
    const char *where = check->partition->nodes->len == 1 ? first->name : "the largest node";
    for (Resource resource = 0; resource < RESOURCE_JOBS; resource++) {
        int64_t most = most_on_a_node(check, resource);
        if (resources_get(&shape->each, resource) <= most)
            continue;
        bool is_kept = shape_exceeds_keep(shape, first, resource) &&
                       first->machine.size.gpus > shape->each.gpus;
        g_autofree char *has = resource_format(resource, most);
        g_autofree char *gpus = resource_format(RESOURCE_GPUS, shape->each.gpus);
        g_autofree char *limit =
            !is_kept           ? g_strdup_printf("%s has %s", where, has)
            : shape->each.gpus ? g_strdup_printf("%s has %s for a job with %s", where, has, gpus)
                               : g_strdup_printf("%s has %s for jobs without a GPU", where, has);
        return refuse_size(check, ERROR_HARDWARE, limit, resource,
                           resources_get(&shape->each, resource), error);
    }
    return fail(error, ERROR_HARDWARE,
                "too few nodes of partition %s have all that the job asks for; ask for less, or "
                "for fewer nodes",
                check->partition->name);
}

bool limits_check(const Policy *policy, const Decisions *decisions, const Job *job, Instant now,
                  GError **error)
{
    g_autoptr(GArray) limits =
        policy_limits_of(policy, job->user, job->spec.account, job->spec.qos);
    LimitCheck check = {
        .policy = policy,
        .job = job,
        .partition = name_table_find(&policy->partitions, job->spec.partition),
        .qos = name_table_find(&policy->qos, job->spec.qos),
        .limits = limits,
        .decisions = decisions,
        .now = now,
    };
    return check_nodes(&check, error) && check_time(&check, error) &&
           check_gpu_kind(&check, error) && check_limits(&check, error) &&
           check_hardware(&check, error);
}
