/* job_limits.c - a job's size and time against its partition, its limits and the hardware. */
#include "admission/admit.h"
#include "admission/reservation_access.h"
#include "admission/shape.h"
#include "base/error.h"
#include "base/foreach.h"
#include "base/size.h"
#include "base/text.h"

#include <inttypes.h>

/* A job, with the rules that it is checked against. */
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

/* Returns the end of a refusal, which names a partition or a QoS that would admit the job. */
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

static int64_t max_on_a_node(const LimitCheck *check, Resource resource)
{
    int64_t max = 0;
    FOR_EACH(const Node, node, check->partition->nodes) {
        Resources available = shape_capacity(&check->job->shape, check->partition, node);
        max = MAX(max, resources_get(&available, resource));
    }
    return max;
}

static char *describe_would_fit(const LimitCheck *check, Resource resource)
{
    const Job *job = check->job;
    Resources available = limits_max_resources(check->limits);
    int64_t max =
        MIN(max_on_a_node(check, resource), resources_get(&available, resource) / job->shape.nodes);
    g_autofree char *amount =
        resource == RESOURCE_MEMORY ? size_format(max) : resource_format(resource, max);
    if (job->shape.exclusive && resource != RESOURCE_MEMORY)
        return g_strdup_printf(
            "drop --exclusive, which takes the whole node, and ask for at most %s", amount);
    if (max == 0)
        return g_strdup(resource == RESOURCE_GPUS ? "ask for no GPU" : "ask an admin");
    return g_strdup_printf("ask for at most %s%s", resource == RESOURCE_MEMORY ? "--mem=" : "",
                           amount);
}

static bool refuse_size(const LimitCheck *check, ErrorCode code, const char *limit,
                        Resource resource, int64_t amount, GError **error)
{
    const ResourceRequest *asked = &check->job->spec.request;
    bool by_default = resource == RESOURCE_MEMORY && !asked->memory && !asked->memory_per_cpu &&
                      !asked->memory_per_gpu;
    g_autofree char *wanted = resource_format(resource, amount);
    g_autofree char *advice = describe_would_fit(check, resource);
    g_autofree char *elsewhere = describe_elsewhere(check);
    return fail(error, code, "%s, and the job asks for %s%s; %s%s", limit, wanted,
                by_default ? " (the default for its CPUs)" : "", advice, elsewhere);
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
    if (shape->each.gpus == 0 || max_on_a_node(check, RESOURCE_GPUS) > 0)
        return true;
    const Partition *partition = check->partition;
    g_autoptr(GPtrArray) types = g_ptr_array_new();
    FOR_EACH(const Node, node, partition->nodes)
        for (int i = 0; partition->has_gpus && i < node->machine.size.gpus; i++)
            if (node->machine.gpus[i].type && !names_contain(types, node->machine.gpus[i].type))
                g_ptr_array_add(types, node->machine.gpus[i].type);

    Shape untyped = *shape;
    untyped.gpu_type = NULL;
    bool has_gpus =
        types->len || shape_capacity(&untyped, partition, partition->nodes->pdata[0]).gpus;
    if (shape->gpu_type && has_gpus) {
        g_autofree char *advice =
            types->len ? text_suggest(shape->gpu_type, types) : g_strdup("leave the type out");
        return fail(error, ERROR_HARDWARE, "partition %s has no GPU of type '%s'; %s",
                    partition->name, shape->gpu_type, advice);
    }
    g_autofree char *limit = g_strdup_printf("partition %s has no GPUs", partition->name);
    return refuse_size(check, ERROR_HARDWARE, limit, RESOURCE_GPUS, shape->each.gpus, error);
}

/* A job that is over a limit is refused, unless a reservation covers it for its whole time. */
static bool check_over_limit(const LimitCheck *check, const Limit *limit, Resource resource,
                             int64_t amount, GError **error)
{
    const Policy *policy = check->policy;
    const Job *job = check->job;
    if (reservation_find_covering(policy, check->decisions, job, check->now, job->shape.time_limit))
        return true;
    const ScopeNames *scope = &limit_scopes[limit->scope];
    g_autofree char *allowed = resource_format(resource, limit->amounts[resource]);
    g_autofree char *rule =
        g_strdup_printf("%s %s allows %s %s", scope->noun, limit->subject,
                        limit->user ? "each user" : "its users together", allowed);
    const Reservation *covering =
        reservation_find_covering(policy, check->decisions, job, check->now, MINUTE);
    if (!covering)
        return refuse_size(check, scope->refusals[resource], rule, resource, amount, error);

    Period period = reservation_active_period(covering);
    Duration left = period.until - MAX(period.from, check->now) - policy->kill_wait - MINUTE;
    g_autofree char *end = calendar_format(period.until, policy->zone, "%F %H:%M");
    g_autofree char *time = duration_format_clock(MAX(left / MINUTE, 1) * MINUTE);
    return fail(error, scope->refusals[resource],
                "%s outside a reservation, and the job would outlast reservation %" PRId64
                ", which ends at %s; ask for at most --time=%s",
                rule, covering->id, end, time);
}

static bool check_limits(const LimitCheck *check, GError **error)
{
    Resources total = job_total(check->job);
    FOR_EACH_ELEMENT(const Limit, limit, check->limits)
        for (Resource resource = 0; resource < RESOURCE_JOBS; resource++) {
            int64_t amount = resources_get(&total, resource);
            if (limit->amounts[resource] != NO_CAP && amount > limit->amounts[resource])
                return check_over_limit(check, limit, resource, amount, error);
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
        int64_t max = max_on_a_node(check, resource);
        if (resources_get(&shape->each, resource) <= max)
            continue;
        bool is_kept = shape_exceeds_keep(shape, first, resource) &&
                       first->machine.size.gpus > shape->each.gpus;
        g_autofree char *has = resource_format(resource, max);
        g_autofree char *gpus = resource_format(RESOURCE_GPUS, shape->each.gpus);
        g_autofree char *whom = shape->each.gpus ? g_strconcat(" for a job with ", gpus, NULL)
                                                 : g_strdup(" for jobs without a GPU");
        g_autofree char *limit = g_strdup_printf("%s has %s%s", where, has, is_kept ? whom : "");
        return refuse_size(check, ERROR_HARDWARE, limit, resource,
                           resources_get(&shape->each, resource), error);
    }
    return fail(error, ERROR_HARDWARE,
                "too few nodes of partition %s have all that the job asks for; ask for less, or "
                "for fewer nodes",
                check->partition->name);
}

bool job_check_admissible(const Policy *policy, const Decisions *decisions, const Job *job,
                          Instant now, GError **error)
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
    return reservation_check_named(policy, decisions, job, now, error) &&
           check_nodes(&check, error) && check_time(&check, error) &&
           check_gpu_kind(&check, error) && check_limits(&check, error) &&
           check_hardware(&check, error);
}
