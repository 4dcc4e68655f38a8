/* explain.c - finds a job's blockers in steps. It compares the job with the running jobs alone,
 * then with the reservations, and then replays the bookings that the last pass made before it. */
#include "sched/explain.h"

#include "admission/admit.h"
#include "admission/reservation_access.h"
#include "admission/shape.h"
#include "base/foreach.h"
#include "base/size.h"
#include "fairshare/fairshare.h"
#include "sched/promise.h"
#include "sched/reserved.h"

enum { MAX_UNLIMITED_JOBS = 20 };

typedef struct {
    Sched *sched;
    Job *job;
    const Bucket *bucket;
    Explanation *out;
} ExplainContext;

static void add_blocker(const ExplainContext *ctx, Blocker blocker)
{
    g_array_append_val(ctx->out->blockers, blocker);
}

/* Returns how much `running` holds of the resource that the blocker lacks. */
static int64_t held_by(const ExplainContext *ctx, const Blocker *blocker, const Job *running)
{
    Sched *sched = ctx->sched;
    if (blocker->kind == BLOCKER_CAP) {
        const GPtrArray *limits = queue_limits_of(sched->queue, running);
        FOR_EACH(const LimitState, limit, limits)
            if (&limit->limit == blocker->cap)
                return load_on_limits(running).of[blocker->resource];
        return 0;
    }
    int64_t held = 0;
    FOR_EACH_ALLOCATION(allocation, running) {
        const Node *node = sched_node(sched, allocation->node);
        if (!bucket_may_use(ctx->bucket, node))
            continue;
        GpuSet gpus = node_working_gpus(sched, node, ctx->job->shape.gpu_type);
        held += blocker->resource == RESOURCE_GPUS
                    ? allocation_amount(allocation, gpus)
                    : load_on_node(sched, running, allocation).of[blocker->resource];
    }
    return held;
}

/* Adds the blocker, and returns true, if the running jobs leave too little of its limit. */
static bool check_shortage(const ExplainContext *ctx, Blocker blocker)
{
    FOR_EACH(const Job, running, ctx->sched->running)
        blocker.in_use += held_by(ctx, &blocker, running);
    int64_t missing = blocker.in_use + blocker.needed + blocker.kept - blocker.limit;
    if (blocker.needed == 0 || missing <= 0)
        return false;
    FOR_EACH(const Job, running, ctx->sched->running) {
        missing -= held_by(ctx, &blocker, running);
        if (missing <= 0) {
            blocker.job = running;
            blocker.time = running->start_time + running->shape.time_limit;
            break;
        }
    }
    add_blocker(ctx, blocker);
    return true;
}

static bool check_hardware(const ExplainContext *ctx, Resource resource)
{
    const Shape *shape = &ctx->job->shape;
    Blocker blocker = {BLOCKER_HARDWARE, resource, .needed = load_on_limits(ctx->job).of[resource]};
    int64_t kept = 0;
    FOR_EACH(const Node, node, ctx->bucket->partition->nodes) {
        if (!bucket_may_use(ctx->bucket, node))
            continue;
        Resources size = node->machine.size;
        int64_t other_gpus =
            gpu_set_count(node_free_gpus(ctx->sched, node, WHOLE_GPU)) - shape->each.gpus;
        if (shape_exceeds_keep(shape, node, resource) && other_gpus > 0)
            kept += other_gpus * resources_get(&node->keep_per_gpu, resource);
        size.gpus = gpu_set_count(node_working_gpus(ctx->sched, node, shape->gpu_type));
        blocker.limit += resources_get(&size, resource);
    }
    if (check_shortage(ctx, blocker))
        return true;
    blocker.kind = BLOCKER_KEEP;
    blocker.kept = kept;
    return check_shortage(ctx, blocker);
}

static void check_running_jobs(const ExplainContext *ctx)
{
    ResourceVector needed = load_on_limits(ctx->job);
    ResourceVector reserved = reserved_unused(ctx->sched, ctx->job);
    FOR_EACH(const LimitState, state, ctx->bucket->limits)
        for (Resource resource = 0; resource < RESOURCE_COUNT; resource++) {
            Blocker blocker = {.kind = BLOCKER_CAP,
                               .resource = resource,
                               .needed = MAX(needed.of[resource] - reserved.of[resource], 0),
                               .in_use = -state->exempt.of[resource],
                               .limit = state->limit.amounts[resource],
                               .cap = &state->limit};
            if (blocker.limit != NO_CAP)
                check_shortage(ctx, blocker);
        }

    bool is_short = false;
    for (Resource resource = 0; resource < RESOURCE_JOBS; resource++)
        is_short |= check_hardware(ctx, resource);
    Search search = search_now(ctx->sched, ctx->bucket, ctx->job);
    search.ignores_reservations = true;
    if (!is_short && !plan_fits_hardware(ctx->sched, &search))
        add_blocker(ctx, (Blocker){BLOCKER_SCATTERED, .needed = ctx->job->shape.nodes});
}

static bool can_start(const ExplainContext *ctx, Job *job)
{
    Search search = search_now(ctx->sched, ctx->bucket, job);
    g_autoptr(Booking) booking = plan_find(ctx->sched, &search);
    return booking;
}

/* Returns the reservation that the job names, or the earliest that it may use, or NULL. */
static const Reservation *own_reservation(const ExplainContext *ctx)
{
    const NodeReservation *first = NULL;
    g_autoptr(GPtrArray) reservations = reserved_near(ctx->sched, ctx->job, true);
    FOR_EACH(const NodeReservation, reserved, reservations)
        if (!first || reserved->period.from < first->period.from)
            first = reserved;
    return first ? first->reservation : NULL;
}

static void check_reservations(const ExplainContext *ctx)
{
    Sched *sched = ctx->sched;
    const Job *job = ctx->job;
    if (sched->reservations->len == 0 || can_start(ctx, ctx->job))
        return;
    const Reservation *own = own_reservation(ctx);
    const Reservation *obstacle = reserved_obstacle(sched, job);
    Search search = search_now(ctx->sched, ctx->bucket, ctx->job);
    bool stays_inside =
        job->spec.reservation && own &&
        sched->now + sched_occupancy(sched, job) <= reservation_active_period(own).until;
    if (obstacle && (!stays_inside || obstacle->is_maintenance) &&
        !plan_fits_hardware(sched, &search))
        add_blocker(ctx, (Blocker){BLOCKER_RESERVED, .reservation = obstacle});
    else if (own &&
             (reservation_active_period(own).from <= sched->now || ctx->out->blockers->len == 0))
        add_blocker(ctx, (Blocker){BLOCKER_OWN_RESERVATION, .reservation = own});
}

static void check_blocked(const ExplainContext *ctx, WaitReason blocked)
{
    static const BlockerKind kinds[] = {
        [WAIT_THROTTLE] = BLOCKER_THROTTLE,
        [WAIT_PARTITION_DOWN] = BLOCKER_PARTITION_DOWN,
        [WAIT_NODE_DRAINED] = BLOCKER_DRAINED,
        [WAIT_QUOTA] = BLOCKER_QUOTA,
        [WAIT_OWN_RESERVATION] = BLOCKER_OWN_RESERVATION,
    };
    Sched *sched = ctx->sched;
    const Job *job = ctx->job;
    Explanation *out = ctx->out;
    Blocker blocker = {kinds[blocked], .limit = job->array.throttle};
    if (blocked == WAIT_OWN_RESERVATION) {
        const Reservation *covering = reservation_find_covering(
            sched->policy, sched->decisions, job, sched->now, sched_occupancy(sched, job));
        blocker.reservation = covering ? covering : own_reservation(ctx);
    } else if (blocked == WAIT_QUOTA) {
        out->quota = ctx->bucket->owner->quota;
        out->quota_cost = ctx->bucket->quota_cost;
        out->may_fit_quota = quota_check(
            sched->policy, &out->quota, sched_quota_spent(sched, job->user, sched->now), job, NULL);
    }
    add_blocker(ctx, blocker);
}

/* Returns the first of the job's limits that it does not fit, or NULL. */
static const Limit *find_full_limit(const Sched *sched, const Search *search)
{
    FOR_EACH(const LimitState, limit, search->bucket->limits)
        if (!plan_fits_limit(sched, search, limit))
            return &limit->limit;
    return NULL;
}

/* Books again what was booked before the job's turn. The first booking that fills one of its limits
 * is a blocker, and so is the first that takes its hardware. */
static void check_bookings(const ExplainContext *ctx)
{
    Sched *sched = ctx->sched;
    Search search = search_now(ctx->sched, ctx->bucket, ctx->job);
    const Limit *full = find_full_limit(sched, &search);
    bool fits = plan_fits_hardware(sched, &search);
    FOR_EACH(const Booking, booking, sched->bookings) {
        if (!ahead_booked_before(sched, booking, ctx->job))
            continue;
        plan_book(sched, booking, 1);
        if (!full && (full = find_full_limit(sched, &search)))
            add_blocker(ctx, (Blocker){BLOCKER_CAP_HELD, .job = booking->job,
                                       .time = booking->start, .cap = full});
        if (!fits)
            continue;
        /* A holder's job may fit the nodes and fit its limits, but not both on one node. */
        bool is_unexplained = sched->reservations->len && ctx->out->blockers->len == 0;
        fits = is_unexplained ? can_start(ctx, ctx->job) : plan_fits_hardware(sched, &search);
        if (!fits)
            add_blocker(ctx,
                        (Blocker){BLOCKER_PLANNED, .job = booking->job, .time = booking->start});
    }
}

/* Returns the largest multiple of `unit` below `*value` with which `trial` starts now, or 0.
 * `value` points into `trial`. */
static int64_t shrink(const ExplainContext *ctx, Job *trial, int64_t *value, int64_t unit)
{
    int64_t asked = *value;
    int64_t fitting = 0;
    for (int64_t too_many = (asked + unit - 1) / unit; too_many - fitting > 1;) {
        int64_t middle = (fitting + too_many) / 2;
        *value = middle * unit;
        *(can_start(ctx, trial) ? &fitting : &too_many) = middle;
    }
    *value = asked;
    return fitting * unit;
}

static void find_would_fit(const ExplainContext *ctx)
{
    Job trial = *ctx->job;
    Resources *each = &trial.shape.each;
    WouldFit *would_fit = &ctx->out->would_fit;
    would_fit->time_limit = shrink(ctx, &trial, &trial.shape.time_limit, MINUTE);
    would_fit->each.memory = shrink(ctx, &trial, &each->memory, each->memory > 2 * GIB ? GIB : MIB);
    if (!trial.shape.exclusive) {
        would_fit->each.cpus = shrink(ctx, &trial, &each->cpus, 1);
        would_fit->each.gpus = shrink(ctx, &trial, &each->gpus, 1);
    }
}

static bool waits_for_unlimited(const Blocker *blocker)
{
    return blocker->job && job_is_running(blocker->job) && !blocker->job->stuck_since &&
           blocker->job->shape.time_limit == UNLIMITED;
}

/* Adds each running job with no time limit that holds some of what the blocker lacks. */
static void add_unlimited(const ExplainContext *ctx, const Blocker *blocker, GPtrArray *jobs)
{
    FOR_EACH(Job, running, ctx->sched->running)
        if (jobs->len < MAX_UNLIMITED_JOBS && running->shape.time_limit == UNLIMITED &&
            held_by(ctx, blocker, running) > 0 && !g_ptr_array_find(jobs, running, NULL))
            g_ptr_array_add(jobs, running);
}

GPtrArray *sched_unlimited_obstacles(Sched *sched, Job *job)
{
    g_autoptr(GArray) blockers = g_array_new(FALSE, FALSE, sizeof(Blocker));
    ExplainContext ctx = {sched, job, queue_bucket(sched->queue, job),
                          &(Explanation){.blockers = blockers}};
    for (Resource resource = 0; resource < RESOURCE_JOBS; resource++)
        check_hardware(&ctx, resource);
    GPtrArray *jobs = g_ptr_array_new();
    FOR_EACH_ELEMENT(const Blocker, blocker, blockers)
        if (waits_for_unlimited(blocker) && held_by(&ctx, blocker, blocker->job) < blocker->needed)
            add_unlimited(&ctx, blocker, jobs);
    return jobs;
}

static void check_promise(const ExplainContext *ctx)
{
    Explanation *out = ctx->out;
    FOR_EACH_ELEMENT(const Blocker, blocker, out->blockers)
        if (waits_for_unlimited(blocker))
            add_unlimited(ctx, blocker, out->unlimited);
    const UserQueue *owner = ctx->bucket->owner;
    if (!owner->oldest || owner->oldest->id != ctx->job->id || out->unlimited->len > 0)
        return;
    const Job *job = owner->oldest;
    Instant due =
        job->promised_start ? promise_waited_at(ctx->sched, job) : promise_due(ctx->sched, owner);
    out->promise_due = due == NEVER ? 0 : due;
    const Job *holder = job->promised_start ? NULL : promise_holder(ctx->sched, owner);
    out->promise_holder = holder && !job_is_running(holder) ? holder : NULL;
}

Explanation sched_explain(Sched *sched, Job *job)
{
    Explanation out = {.blockers = g_array_new(FALSE, FALSE, sizeof(Blocker)),
                       .ahead = g_array_new(FALSE, FALSE, sizeof(JobsAhead)),
                       .unlimited = g_ptr_array_new()};
    ExplainContext ctx = {sched, job, queue_bucket(sched->queue, job), &out};
    if (job->hold)
        add_blocker(&ctx, (Blocker){BLOCKER_HELD});
    if (job->spec.begin_time > sched->now)
        add_blocker(&ctx, (Blocker){BLOCKER_BEGIN, .time = job->spec.begin_time});
    if (!job_is_eligible(job) || ctx.bucket->refusal) {
        if (!admit_again(sched->policy, sched->decisions, job, sched->now, &out.refusal))
            add_blocker(&ctx, (Blocker){BLOCKER_POLICY});
        return out;
    }

    WaitReason blocked = sched_bucket_blocked(sched, ctx.bucket);
    if (blocked) {
        check_blocked(&ctx, blocked);
        return out;
    }

    plan_reset(sched);
    check_running_jobs(&ctx);
    check_promise(&ctx);
    check_reservations(&ctx);
    check_bookings(&ctx);
    ahead_find(sched, job, out.ahead);
    if (sched->policy->priority.backfill_depth == 0 && out.ahead->len > 0)
        add_blocker(&ctx, (Blocker){BLOCKER_NO_BACKFILL,
                                    .job = g_array_index(out.ahead, JobsAhead, 0).first});
    else
        find_would_fit(&ctx);
    return out;
}

Instant sched_estimate_start(Sched *sched, Job *job, QueueStatus *status, WouldFit *would_fit)
{
    queue_add(sched->queue, job, sched->now);
    const Bucket *bucket = queue_bucket(sched->queue, job);
    g_autoptr(Booking) plan = NULL;
    WaitReason blocked = bucket->refusal ? WAIT_NEVER : sched_bucket_blocked(sched, bucket);
    if (!blocked || blocked == WAIT_OWN_RESERVATION) {
        plan_reset(sched);
        FOR_EACH(const Booking, booking, sched->bookings)
            if (ahead_booked_before(sched, booking, job))
                plan_book(sched, booking, 1);
        Instant from = MAX(sched->now, job->spec.begin_time);
        plan = plan_find(sched, &(Search){job, bucket, from, NEVER});
    }
    g_auto(Explanation) explanation = sched_explain(sched, job);
    *would_fit = explanation.would_fit;
    *status = sched_queue_status(sched, job);
    queue_remove(sched->queue, job);
    return plan && plan->start <= sched_horizon(sched) ? plan->start : NEVER;
}

/* Returns the factor that the user would have with more use, and leaves the tree as it was. */
static double factor_with(Sched *sched, Association *user, double more_use, double more_upcoming)
{
    g_autoptr(GArray) real = g_array_new(FALSE, FALSE, sizeof(Association));
    for (Association *at = user; at; at = at->parent) {
        g_array_append_val(real, *at);
        at->running.upcoming += more_upcoming;
    }
    fairshare_charge(sched->shares, user, (Usage){more_use, sched->now});
    fairshare_advance(sched->shares, sched->now);
    double factor = fairshare_factor(sched->shares, user);

    const Association *kept = (Association *)real->data;
    for (Association *at = user; at; at = at->parent, kept++) {
        at->ended_usage = kept->ended_usage;
        at->running = kept->running;
    }
    fairshare_advance(sched->shares, sched->now);
    return factor;
}

double sched_factor_after(Sched *sched, const Job *job, double amount)
{
    return factor_with(sched, sched_association(sched, job), amount, 0);
}

double sched_factor_if_faded(Sched *sched, const char *account, const char *user, double left)
{
    Association *at = shares_association(sched->shares, account, user);
    return factor_with(sched, at, association_usage(sched->shares, at) * (left - 1),
                       at->running.upcoming * (left - 1));
}

void explanation_clear(Explanation *explanation)
{
    g_array_unref(explanation->blockers);
    g_array_unref(explanation->ahead);
    g_ptr_array_unref(explanation->unlimited);
    g_clear_error(&explanation->refusal);
}
