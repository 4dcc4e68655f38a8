/* allocate.c - a request is tried node by node. It takes GPUs and CPUs from the pools that its
 * group funded, and is then checked against each pool and each whole node. After a conflict, the
 * same check on smaller amounts and other dates finds the advice. */
#include "reservations/allocate.h"

#include "base/error.h"
#include "base/foreach.h"
#include "base/size.h"
#include "reservations/funding.h"
#include "reservations/rules.h"

#include <inttypes.h>

/* A reservation, as it was asked for or with other values that might pass. */
typedef struct {
    const Policy *policy;
    const Decisions *decisions;
    const Reservation *asked;
    const Partition *partition;
    Instant now;
    Period period;
    int64_t gpus, cpus;
    bool keeps_parts;            /* it has its parts already, and they are only checked */
    const Reservation *obstacle; /* the reservation that is in the way, after a conflict */
} Claim;

/* Returns how much of a pool the parts take. A pool without funders stands for the whole node. */
static int64_t amount_in(const GPtrArray *parts, const Node *node, const FundedPool *pool)
{
    int64_t amount = 0;
    FOR_EACH(const ReservedPart, part, parts)
        if (g_str_equal(part->node, node->name) &&
            (!pool->funders || (strv_equal(part->funders, pool->funders) &&
                                gpu_types_overlap(&node->machine, part->gpu_type, pool->gpu_type))))
            amount += resources_get(&part->size, pool->resource);
    return amount;
}

/* Returns when `other` holds its hardware, from `time` on. One that recurs counts as endless. */
static Period held_from(const Claim *claim, const Reservation *other, Instant time)
{
    Recurrence recurrence = other->slurm.recurrence;
    if (recurrence == RECURS_NEVER)
        return reservation_active_period(other);
    if (recurrence == RECURS_FLOATING) /* it never begins */
        return (Period){0};
    return (Period){reservation_next_active_period(other, time, claim->policy->zone).from, NEVER};
}

/* Returns the least that other reservations leave of a pool at any time of the period. */
static int64_t left_of(Claim *claim, const Node *node, const FundedPool *pool)
{
    Period period = {MAX(claim->period.from, claim->now), claim->period.until};
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    FOR_EACH(Reservation, other, claim->decisions->reservations)
        if (other != claim->asked && periods_meet(held_from(claim, other, period.from), period) &&
            !other->is_maintenance && amount_in(other->parts, node, pool) > 0)
            g_ptr_array_add(others, other);

    int64_t peak = 0;
    FOR_EACH(const Reservation, starting, others) {
        Instant time = MAX(held_from(claim, starting, period.from).from, period.from);
        int64_t sum = 0;
        FOR_EACH(const Reservation, other, others)
            if (period_has(held_from(claim, other, period.from), time))
                sum += amount_in(other->parts, node, pool);
        if (sum > peak)
            claim->obstacle = starting;
        peak = MAX(peak, sum);
    }
    return MAX(pool->size - peak, 0);
}

static bool refuse_conflict(const Claim *claim, const Node *node, Resource resource, int64_t left,
                            GError **error)
{
    g_autofree char *free = resource_format(resource, left);
    if (!claim->obstacle)
        return fail(error, ERROR_RESERVATION, "%s has only %s to reserve", node->name, free);
    GTimeZone *zone = claim->policy->zone;
    Instant from = MAX(claim->period.from, claim->now);
    Days days = period_days(reservation_next_active_period(claim->obstacle, from, zone), zone);
    g_autofree char *label = reservation_label(claim->obstacle);
    g_autofree char *first = date_format(days.first);
    g_autofree char *last = date_format(days.last);
    return fail(error, ERROR_RESERVATION,
                RESERVATION_CONFLICT "%s (%s to %s), which leaves %s %s to reserve on %s", label,
                first, last, claim->asked->group, free, node->name);
}

static int64_t funded_by_group(const Claim *claim, const GPtrArray *pools, Resource resource)
{
    int64_t funded = 0;
    FOR_EACH(const FundedPool, pool, pools)
        if (pool->resource == resource && strv_contains(pool->funders, claim->asked->group))
            funded += pool->size;
    return funded;
}

static bool refuse_unfunded(const Claim *claim, const Node *node, const GPtrArray *pools,
                            GError **error)
{
    int64_t gpus = funded_by_group(claim, pools, RESOURCE_GPUS);
    int64_t cpus = funded_by_group(claim, pools, RESOURCE_CPUS);
    const char *rule = "a group may reserve only what it funded";
    if (gpus + cpus == 0)
        return fail(
            error, ERROR_DENIED,
            "%s, and %s funded nothing of %s; 'fatia reservation funding' lists what it funded",
            rule, claim->asked->group, claim->partition ? claim->partition->name : node->name);
    g_autofree char *gpu_option = gpus ? g_strdup_printf(" --gpus %" PRId64, gpus) : g_strdup("");
    g_autofree char *gpu_text = resource_format(RESOURCE_GPUS, gpus);
    g_autofree char *cpu_text = resource_format(RESOURCE_CPUS, cpus);
    return fail(error, ERROR_DENIED,
                "%s, and on %s, %s funded %s and %s, alone or with others; ask for at most --node "
                "%s%s --cpus %" PRId64,
                rule, node->name, claim->asked->group, gpu_text, cpu_text, node->name, gpu_option,
                cpus);
}

static void add_part(GPtrArray *parts, const Node *node, const FundedPool *pool, Resources size)
{
    g_ptr_array_add(parts, NEW(ReservedPart, .node = g_strdup(node->name),
                               .funders = g_strdupv(pool->funders),
                               .gpu_type = g_strdup(pool->gpu_type), .size = size));
}

static bool take_resource(Claim *claim, const Node *node, const GPtrArray *pools, Resource resource,
                          int64_t wanted, GPtrArray *parts, GError **error)
{
    int64_t taken = 0;
    FOR_EACH(const FundedPool, pool, pools) {
        if (taken == wanted || pool->resource != resource ||
            !strv_contains(pool->funders, claim->asked->group))
            continue;
        int64_t left = left_of(claim, node, pool);
        int64_t amount = MIN(wanted - taken, left);
        if (amount > 0)
            add_part(parts, node, pool,
                     resource == RESOURCE_GPUS ? (Resources){.gpus = amount} : (Resources){amount});
        taken += amount;
    }
    return taken == wanted || refuse_conflict(claim, node, resource, taken, error);
}

static int64_t size_of_pools(const GPtrArray *pools, char *const *funders, Resource resource)
{
    int64_t size = 0;
    FOR_EACH(const FundedPool, pool, pools)
        size += pool->resource == resource && strv_equal(pool->funders, funders) ? pool->size : 0;
    return size;
}

/* Takes the CPUs that go with the GPUs from those that were funded with them, so that they cannot
 * be reserved a second time. Leaves in `*cpus` how many more are needed. */
static void take_cpus_beside(const Node *node, const GPtrArray *pools, GPtrArray *parts,
                             guint first, int64_t *cpus)
{
    for (guint i = first, end = parts->len; i < end; i++) {
        const ReservedPart *gpus = parts->pdata[i];
        int64_t funded = size_of_pools(pools, gpus->funders, RESOURCE_GPUS);
        int64_t part =
            size_of_pools(pools, gpus->funders, RESOURCE_CPUS) * gpus->size.gpus / MAX(funded, 1);
        part = MIN(part, *cpus);
        add_part(parts, node, &(FundedPool){gpus->funders}, (Resources){part});
        *cpus -= part;
    }
}

static int64_t memory_beside(const Claim *claim, const Node *node)
{
    const Resources *size = &node->machine.size;
    if (claim->gpus)
        return funding_beside_gpus(node, RESOURCE_MEMORY, claim->gpus);
    return claim->cpus ? size->memory / MIB * claim->cpus / size->cpus * MIB
                       : funding_whole_node(node, claim->partition).memory;
}

static bool take_from_node(Claim *claim, const Node *node, GPtrArray *parts, GError **error)
{
    g_autoptr(GPtrArray) pools = funding_pools_on(claim->policy, node, claim->partition);
    Resources wanted = claim->gpus || claim->cpus ? (Resources){claim->cpus, 0, claim->gpus}
                                                  : funding_whole_node(node, claim->partition);
    if (wanted.gpus > funded_by_group(claim, pools, RESOURCE_GPUS) ||
        wanted.cpus > funded_by_group(claim, pools, RESOURCE_CPUS))
        return refuse_unfunded(claim, node, pools, error);
    guint first = parts->len;
    if (!take_resource(claim, node, pools, RESOURCE_GPUS, wanted.gpus, parts, error) ||
        !take_resource(claim, node, pools, RESOURCE_CPUS, wanted.cpus, parts, error))
        return false;

    Resources unfunded = {claim->cpus ? 0 : funding_beside_gpus(node, RESOURCE_CPUS, claim->gpus),
                          memory_beside(claim, node)};
    if (unfunded.cpus)
        take_cpus_beside(node, pools, parts, first, &unfunded.cpus);
    add_part(parts, node, &(FundedPool){0}, unfunded);
    if (!claim->partition)
        return true;

    /* Other groups may have funded the partition's node. An empty part makes each an approver. */
    g_autoptr(GPtrArray) node_pools = funding_pools_on(claim->policy, node, NULL);
    FOR_EACH(const FundedPool, pool, node_pools)
        if (claim->partition->has_gpus || pool->resource == RESOURCE_CPUS)
            add_part(parts, node, &(FundedPool){pool->funders}, (Resources){0});
    return true;
}

static bool check_pool(Claim *claim, const Node *node, const FundedPool *pool,
                       const GPtrArray *parts, GError **error)
{
    int64_t amount = amount_in(parts, node, pool);
    claim->obstacle = NULL;
    int64_t left = amount ? left_of(claim, node, pool) : 0;
    return amount <= left || refuse_conflict(claim, node, pool->resource, left, error);
}

static bool check_pools(Claim *claim, const Node *node, const GPtrArray *parts, GError **error)
{
    int64_t unfunded = 0;
    FOR_EACH(const ReservedPart, part, parts)
        if (part->funders && g_str_equal(part->node, node->name))
            unfunded += part->size.gpus + part->size.cpus;
    g_autoptr(GPtrArray) pools = funding_pools_on(claim->policy, node, claim->partition);
    FOR_EACH(const FundedPool, pool, pools)
        unfunded -= MIN(amount_in(parts, node, pool), pool->size);
    if (unfunded > 0)
        return fail(error, ERROR_DENIED,
                    "the funding of %s has changed since this was asked for; request it again",
                    node->name);
    FOR_EACH(const FundedPool, pool, pools)
        if (!check_pool(claim, node, pool, parts, error))
            return false;
    return true;
}

static bool try_claim(Claim *claim, GPtrArray *parts, GError **error)
{
    for (char **name = claim->asked->nodes; *name; name++) {
        const Node *node = name_table_find(&claim->policy->nodes, *name);
        if (!node)
            return fail(error, ERROR_DENIED, "%s has left the policy; request another node", *name);
        if ((!claim->keeps_parts && !take_from_node(claim, node, parts, error)) ||
            !check_pools(claim, node, parts, error))
            return false;
        for (Resource resource = RESOURCE_JOBS; resource-- > 0;) {
            FundedPool whole = {.resource = resource,
                                .size = resources_get(&node->machine.size, resource)};
            if (!check_pool(claim, node, &whole, parts, error))
                return false;
        }
    }
    return true;
}

static bool would_pass(Claim claim)
{
    g_autoptr(GPtrArray) parts =
        g_ptr_array_new_with_free_func((GDestroyNotify)reserved_part_destroy);
    return try_claim(&claim, claim.keeps_parts ? claim.asked->parts : parts, NULL);
}

static bool would_pass_on(Claim claim, Days days)
{
    Days ends = reservation_allowed_ends(claim.policy, days.first);
    claim.period = days_period(days, claim.policy->zone);
    return ends.first <= days.last && days.last <= ends.last && would_pass(claim);
}

static void advise_less(GPtrArray *advice, Claim claim)
{
    Claim one_cpu = claim;
    one_cpu.cpus = 1;
    bool by_gpus = claim.gpus && !would_pass(one_cpu);
    if (!by_gpus && claim.gpus && !claim.cpus)
        claim.cpus = reservation_size(claim.asked, NULL).cpus + 1;
    int64_t *value = by_gpus ? &claim.gpus : &claim.cpus;
    int64_t passing = 0;
    for (int64_t too_many = *value; too_many - passing > 1;) {
        *value = (passing + too_many) / 2;
        *(would_pass(claim) ? &passing : &too_many) = *value;
    }
    if (passing)
        g_ptr_array_add(advice,
                        g_strdup_printf("--%s %" PRId64, by_gpus ? "gpus" : "cpus", passing));
}

/* Adds other dates that would pass. Only the edges of other reservations need to be tried. */
static void advise_dates(GPtrArray *advice, const Claim *claim, bool may_move)
{
    GTimeZone *zone = claim->policy->zone;
    Days asked = period_days(claim->period, zone);
    Days later = {G_MAXUINT};
    Date earlier_end = 0;
    FOR_EACH(const Reservation, other, claim->decisions->reservations) {
        Period period = reservation_active_period(other);
        if (period.until <= claim->period.from)
            continue;
        Days days = period_days(period, zone);
        if (days.first <= asked.last && days.first - 1 > earlier_end &&
            would_pass_on(*claim, (Days){asked.first, days.first - 1}))
            earlier_end = days.first - 1;
        Days moved = {days.last + 1, days.last + 1 + (asked.last - asked.first)};
        moved.last = MIN(moved.last, reservation_allowed_ends(claim->policy, moved.first).last);
        if (may_move && moved.first < later.first && would_pass_on(*claim, moved))
            later = moved;
    }
    g_autofree char *end = earlier_end ? date_format(earlier_end) : NULL;
    g_autofree char *first = later.last ? date_format(later.first) : NULL;
    g_autofree char *last = later.last ? date_format(later.last) : NULL;
    if (end)
        g_ptr_array_add(advice, g_strdup_printf("--end %s", end));
    if (first)
        g_ptr_array_add(advice, g_strdup_printf("--start %s --end %s", first, last));
}

/* A renewal can only be shortened. For anything else, a new request is needed. */
static char *advise(Claim claim)
{
    g_autoptr(GPtrArray) advice = g_ptr_array_new_with_free_func(g_free);
    if (claim.asked->approved_at)
        advise_dates(advice, &claim, false);
    const char *subject = claim.keeps_parts && advice->len == 0 ? "a new request" : "it";
    if (advice->len == 0) {
        claim.keeps_parts = false;
        if (would_pass(claim))
            return g_strdup("a new request would use other hardware that the group funded");
        advise_less(advice, claim);
        advise_dates(advice, &claim, true);
    }
    g_ptr_array_add(advice, NULL);
    g_autofree char *choices = g_strjoinv(", or with ", (char **)advice->pdata);
    if (*choices)
        return g_strconcat(subject, " would pass with ", choices, NULL);
    return g_strdup(claim.obstacle ? "ask for other dates, or for other hardware" : "ask for less");
}

static bool check_claim(const Policy *policy, const Decisions *decisions, Claim claim,
                        GError **error)
{
    claim.policy = policy;
    claim.decisions = decisions;
    claim.partition = name_table_find(&policy->partitions, claim.asked->partition);
    claim.gpus = claim.asked->gpus;
    claim.cpus = claim.asked->cpus;
    g_autoptr(GError) refusal = NULL;
    if (try_claim(&claim, claim.asked->parts, &refusal))
        return true;
    if (!error || refusal->code != ERROR_RESERVATION)
        return fail(error, refusal->code, "%s", refusal->message);
    g_autofree char *advice = advise(claim);
    return fail(error, refusal->code, "%s; %s", refusal->message, advice);
}

bool reservation_allocate(const Policy *policy, const Decisions *decisions, Reservation *request,
                          Instant now, GError **error)
{
    Claim claim = {.asked = request, .now = now, .period = request->period};
    return check_claim(policy, decisions, claim, error);
}

bool reservation_check_allocation(const Policy *policy, const Decisions *decisions,
                                  const Reservation *reservation, Period period, Instant now,
                                  GError **error)
{
    Claim claim = {.asked = reservation, .now = now, .period = period, .keeps_parts = true};
    return check_claim(policy, decisions, claim, error);
}
