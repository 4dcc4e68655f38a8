/* What must hold after every pass, on random sites under random load. Each seed is one history;
 * FATIA_TEST_SEEDS asks for more of them, and an argument chooses the properties by pattern. */
#include "admission/reservation_access.h"
#include "model/array.h"
#include "sched/explain.h"
#include "world.h"

#include <stdlib.h>

enum { DEFAULT_SEEDS = 40, ARRIVALS = 150, USERS = 5 };
#define LONGEST (8 * HOUR)
/* Beside promise_after, each of three members may take a promise first, and pay for a job of the
 * whole site with half of the smallest share, which is a twelfth. */
#define MAX_WAIT (6 * HOUR + LONGEST * 3 * 24)

#define holds(condition)                                                                           \
    if (!(condition))                                                                              \
    fail_msg("seed %u: not true that %s", seed, #condition)

static const char *const users[USERS] = {"ana", "bruno", "carla", "davi", "elisa"};
static unsigned seed;
static GRand *rng;

static int roll(int least, int most)
{
    return g_rand_int_range(rng, least, most + 1);
}

/* What a property needs fixed; the rest of the site is random. */
typedef struct {
    bool one_node, fifo, no_keep, plain, arrays, reservations, quotas;
    void (*before_pass)(World *world), (*after_pass)(World *world);
} History;

static char *random_policy(const History *history)
{
    static const char *const algorithms[] = {"group_first", "group_first", "depth_oblivious",
                                             "fair_tree", "classic"};
    static const char *const gpus[] = {"{a: 6}", "{a: 2, b: 2}", "{b: 3}", "0"};
    static const int depths[] = {0, 1, 3, 20};
    GString *text = g_string_new("nodes:\n");
    g_autoptr(GString) funding = g_string_new("funding:\n");
    for (int i = history->one_node ? 1 : roll(1, 4); i > 0; i--) {
        g_string_append_printf(funding, "  - {node: n%d, by: [x, z]}\n", i);
        int cpus = 8 * roll(2, 4);
        int keep = history->no_keep ? 0 : roll(0, 2);
        g_string_append_printf(
            text, "  n%d: {cpus: %d, memory: %dG, gpus: %s, keep_per_gpu: {cpus: %d}}\n", i, cpus,
            4 * cpus, history->plain ? "6" : gpus[roll(0, i == 1 ? 2 : 3)], keep);
    }
    g_string_append(text, funding->str);
    const char *quota = history->quotas ? "300" : "unlimited";
    g_string_append_printf(text,
                           "partitions: {main: {default: true}, side: {gpus: false, nodes: [n1]}}\n"
                           "accounts: {x: {shares: 2}, y: {}, z: {parent: y}}\n"
                           "users: {ana: {account: x}, bruno: {account: x}, carla: {account: y},\n"
                           "  davi: {account: z}, elisa: {account: z, quota: {gpu_hours: %s}}}\n"
                           "qos:\n  urgent: {priority: 1",
                           quota);
    if (!history->plain)
        g_string_append_printf(text,
                               ", per_user: {running_jobs: 1}}\n  normal: {default: true, "
                               "per_user: {gpus: %d, cpus: 40, memory: 100G}",
                               roll(2, 6));
    else
        g_string_append(text, "}\n  normal: {default: true");
    g_string_append_printf(text, "}\nfairshare: {algorithm: %s, half_life: 1d}\n",
                           algorithms[roll(history->plain ? 2 : 0, 4)]);
    g_string_append_printf(text,
                           "priority: {order: %s, backfill_depth: %d, promise_after: %s, "
                           "max_age: 1d, weights: {age: 20000, size: 5000}}\n",
                           history->fifo ? "fifo" : "multifactor",
                           history->plain ? 0 : depths[roll(0, 3)],
                           history->plain ? "unlimited" : "6h");
    return g_string_free(text, FALSE);
}

static TestJob random_job(const History *history)
{
    TestJob options = {.user = users[roll(0, USERS - 1)]};
    options.qos = roll(0, 9) ? NULL : "urgent";
    options.nodes = roll(0, 5) ? 1 : 2;
    options.cpus = 1 << roll(0, 4);
    options.memory = GIB << 2 * roll(0, 2);
    options.gpus = roll(0, 2) ? roll(1, 4) : 0;
    options.partition = options.gpus || roll(0, 1) ? NULL : "side";
    options.gpu_type = options.gpus && !roll(0, 3) ? "b" : NULL;
    options.exclusive = !history->plain && !roll(0, 30);
    options.nice = roll(0, 9) ? 0 : 30000;
    options.limit = LONGEST >> roll(0, 3);
    options.runs_for = roll(0, 2) ? options.limit / 100 * roll(1, 100) : 0;
    if (history->arrays && !roll(0, 4))
        options.array = roll(0, 1) ? "1-4" : "1-5%2";
    if (history->reservations && !roll(0, 5))
        options.reservation = roll(0, 1) ? "1" : "2";
    return options;
}

static void meddle(World *world)
{
    Job *job = world->active->pdata[roll(0, (int)world->active->len - 1)];
    if (job->state == JOB_PENDING)
        world_apply(world, job, job->hold ? EVENT_RELEASE : roll(0, 1) ? EVENT_HOLD : EVENT_CANCEL);
}

/* The holders of any two are the same, or have nobody in common. */
static void reserve_at_random(World *world)
{
    for (int i = 0; i < 8; i++) {
        Claim claim = {.group = roll(0, 1) ? "x" : i < 7 ? "z" : NULL};
        claim.nodes = world->policy->nodes.all->len > 1 && roll(0, 1) ? "n1,n2" : "n1";
        claim.gpus = roll(0, 2);
        claim.cpus = roll(0, 1) ? roll(1, 12) : 0;
        claim.after = roll(0, 90) * HOUR;
        claim.length = roll(2, claim.group ? 40 : 4) * HOUR;
        world_reserve(world, claim, NULL);
    }
}

/* All that may be left waiting is what needs a reservation that is over, or a top-up. */
static void check_leftovers(World *world, const History *history)
{
    FOR_EACH(const Job, job, world->active) {
        holds((history->reservations &&
               (job->spec.reservation || !job_is_within_limits(world->policy, job))) ||
              (history->quotas && sched_queue_status(world->sched, job).wait == WAIT_QUOTA));
    }
    holds(world->jobs->len > ARRIVALS / 4);
}

static void live_through_a_history(const History *history)
{
    g_autofree char *policy = random_policy(history);
    g_autoptr(World) world = world_create(policy);
    g_autofree Instant *notes = g_new0(Instant, 3 * ARRIVALS + 1); /* for the property, by id */
    world->context = notes;
    world->before_pass = history->before_pass;
    world->after_pass = history->after_pass;
    if (history->reservations)
        reserve_at_random(world);
    for (int i = 0; i < ARRIVALS; i++) {
        TestJob options = random_job(history);
        for (int copies = roll(0, 4) ? 1 : 3; copies > 0; copies--)
            world_submit(world, options);
        if (!history->fifo && world->active->len > 0 && !roll(0, 9))
            meddle(world);
        world_run(world, roll(0, 90) * MINUTE);
    }
    FOR_EACH(Job, job, world->jobs)
        if (job->hold && !job_has_ended(job))
            world_apply(world, job, EVENT_RELEASE);
    world_run(world, LONGEST * 3 * ARRIVALS);
    check_leftovers(world, history);
}

static void try_seeds(History history)
{
    const char *asked = g_getenv("FATIA_TEST_SEEDS");
    unsigned usual =
        history.reservations ? DEFAULT_SEEDS / 4 : DEFAULT_SEEDS; /* as each takes longer */
    for (seed = 1; seed <= (asked ? strtoul(asked, NULL, 10) : usual); seed++) {
        rng = g_rand_new_with_seed(seed);
        live_through_a_history(&history);
        g_rand_free(rng);
    }
}

static Instant *note_on(const World *world, const Job *job)
{
    return (Instant *)world->context + job->id;
}

static void add(Resources *sum, Resources more)
{
    *sum = (Resources){sum->cpus + more.cpus, sum->memory + more.memory, sum->gpus + more.gpus};
}

static bool within(Resources sum, Resources most)
{
    return sum.cpus <= most.cpus && sum.memory <= most.memory && sum.gpus <= most.gpus;
}

static void check_node(const World *world, const Node *node)
{
    Resources sum = {0};
    GpuSet busy = 0;
    int jobs = 0;
    bool exclusive = false;
    FOR_EACH(const Job, job, world->active) {
        for (int i = 0; job_is_running(job) && i < job->shape.nodes; i++) {
            const NodeAllocation *allocation = &job->allocations[i];
            if (allocation->node != node->index)
                continue;
            const Partition *partition =
                name_table_find(&world->policy->partitions, job->spec.partition);
            holds(g_ptr_array_find(partition->nodes, node, NULL));
            holds(i == 0 || allocation[-1].node != allocation->node);
            GpuSet gpus = allocation_devices(allocation);
            holds(allocation_amount(allocation, gpus) == job->shape.each.gpus * WHOLE_GPU);
            holds(gpu_set_count(gpus) == job->shape.each.gpus && !(gpus & busy));
            holds(!(gpus & ~machine_gpus_of_type(&node->machine, job->shape.gpu_type)));
            busy |= gpus;
            add(&sum, job->shape.each);
            exclusive |= job->shape.exclusive;
            jobs++;
        }
    }
    holds(within(sum, node->machine.size));
    holds(!exclusive || jobs == 1);
}

static void check_nodes(World *world)
{
    FOR_EACH(const Node, node, world->policy->nodes.all)
        check_node(world, node);
}

static void nothing_is_over_allocated(void **state)
{
    try_seeds((History){.arrays = true, .after_pass = check_nodes});
}

static void check_caps(World *world)
{
    FOR_EACH(const Job, started, world->started) {
        Resources sum = {0};
        int jobs = 0;
        FOR_EACH(const Job, job, world->active) {
            if (!job_is_running(job) || !g_str_equal(job->user, started->user) ||
                !g_str_equal(job->spec.qos, started->spec.qos))
                continue;
            add(&sum, job_total(job));
            jobs++;
        }
        const int64_t *cap =
            ((Qos *)name_table_find(&world->policy->qos, started->spec.qos))->per_user;
        holds(
            within(sum, (Resources){cap[RESOURCE_CPUS], cap[RESOURCE_MEMORY], cap[RESOURCE_GPUS]}));
        holds(jobs <= cap[RESOURCE_JOBS]);
    }
}

static void no_cap_is_passed(void **state)
{
    try_seeds((History){.arrays = true, .after_pass = check_caps});
}

static void check_arrays(World *world)
{
    FOR_EACH(const Job, started, world->started) {
        int64_t running = 0;
        int64_t tasks = 0;
        FOR_EACH(const Job, job, world->jobs)
            if (job->array.id && job->array.id == started->array.id) {
                running += job_is_running(job);
                tasks += array_size(job);
            }
        holds(array_size(started) == 1 && tasks == started->array.count);
        holds(!started->array.throttle || running <= started->array.throttle);
    }
    FOR_EACH(const Job, job, world->active) {
        QueueStatus status = sched_queue_status(world->sched, job);
        holds(status.wait != WAIT_THROTTLE || !status.planned_start);
    }
}

static void arrays_lose_no_task_and_keep_to_their_throttles(void **state)
{
    try_seeds((History){.arrays = true, .after_pass = check_arrays});
}

static Instant booked_start(World *world, const Job *job)
{
    return job->start_time ? job->start_time : sched_queue_status(world->sched, job).planned_start;
}

/* Even if every job runs to its limit, each plan fits at its start. */
static void check_plans_fit(World *world)
{
    FOR_EACH(const Job, planned, world->active) {
        Instant time = planned->start_time ? 0 : booked_start(world, planned);
        Resources sum = {0};
        FOR_EACH(const Job, job, world->active) {
            Instant start = time ? booked_start(world, job) : 0;
            if (start && start <= time && time < start + job->shape.time_limit)
                add(&sum, job->shape.each);
        }
        holds(within(sum, ((Node *)world->policy->nodes.all->pdata[0])->machine.size));
    }
}

static void backfill_lets_every_plan_fit(void **state)
{
    try_seeds((History){.one_node = true, .arrays = true, .after_pass = check_plans_fit});
}

/* Under FIFO nothing can come before the first waiting job, so only backfill could delay it. */
static void check_first_plan(World *world)
{
    FOR_EACH(const Job, job, world->active) {
        Instant *earliest = note_on(world, job);
        Instant start = booked_start(world, job);
        holds(!*earliest || (start && start <= *earliest));
        *earliest = start;
        if (job->state == JOB_PENDING)
            break;
    }
}

static void backfill_never_delays_a_planned_start(void **state)
{
    try_seeds((History){.fifo = true, .no_keep = true, .after_pass = check_first_plan});
}

static void note_running_jobs(World *world)
{
    FOR_EACH(const Job, job, world->active)
        *note_on(world, job) = job->start_time;
}

static void check_running_jobs(World *world)
{
    FOR_EACH(const Job, job, world->active)
        holds(!*note_on(world, job) ||
              (job->state == JOB_RUNNING && job->start_time == *note_on(world, job)));
}

static void no_running_job_is_stopped(void **state)
{
    try_seeds((History){.before_pass = note_running_jobs, .after_pass = check_running_jobs});
}

/* Once promised, a job waits at most for what runs and for the promises of the other groups. */
static void check_waits(World *world)
{
    for (int user = 0; user < USERS; user++) {
        bool waits = false;
        bool clock_runs = false;
        FOR_EACH(const Job, job, world->active) {
            if (job->state != JOB_PENDING || job->hold || !g_str_equal(job->user, users[user]))
                continue;
            waits |= job->spec.nice <= 0;
            clock_runs |= job->oldest_since > 0;
            holds(job->spec.nice <= 0 || !job->oldest_since);
            holds(!job->oldest_since || world->now - job->oldest_since <= MAX_WAIT);
        }
        holds(waits == clock_runs);
    }
    int promises[2] = {0}; /* of x, and of y with z below it */
    FOR_EACH(const Job, job, world->active) {
        if (!job->promised_start)
            continue;
        holds(booked_start(world, job) <= job->promised_start);
        holds(job->start_time || job->promised_start <= world->now + 2 * LONGEST);
        holds(job->start_time || ++promises[g_str_equal(job->spec.account, "x")] == 1);
    }
}

static void waits_are_bounded_and_promises_kept(void **state)
{
    try_seeds((History){.after_pass = check_waits});
}

static int by_priority(const void *first, const void *second, void *sched)
{
    const Job *a = *(Job *const *)first;
    const Job *b = *(Job *const *)second;
    int order =
        COMPARE(sched_queue_status(sched, b).priority, sched_queue_status(sched, a).priority);
    order = order ? order : COMPARE(a->eligible_time, b->eligible_time);
    return order ? order : COMPARE(a->id, b->id);
}

/* Without backfill, what starts is the head of the sorted queue, for as long as it fits. */
static void check_against_a_sort(World *world)
{
    g_autoptr(GPtrArray) queue = g_ptr_array_new();
    Resources sum = {0};
    FOR_EACH(Job, job, world->active) {
        if (job->state == JOB_PENDING ? !job->hold : g_ptr_array_find(world->started, job, NULL))
            g_ptr_array_add(queue, job);
        else if (job_is_running(job))
            add(&sum, job->shape.each);
    }
    g_ptr_array_sort_with_data(queue, by_priority, world->sched);
    guint fitting = 0;
    FOR_EACH(const Job, job, queue) {
        add(&sum, job->shape.each);
        if (!within(sum, ((Node *)world->policy->nodes.all->pdata[0])->machine.size))
            break;
        holds(fitting < world->started->len && world->started->pdata[fitting] == job);
        fitting++;
    }
    holds(fitting == world->started->len);
}

static void buckets_give_the_order_of_a_naive_sort(void **state)
{
    try_seeds((History){
        .one_node = true, .no_keep = true, .plain = true, .after_pass = check_against_a_sort});
}

static const Job *shown_first(World *world)
{
    const Job *first = NULL;
    QueueStatus best = {0};
    FOR_EACH(const Job, job, world->active) {
        QueueStatus status = sched_queue_status(world->sched, job);
        if (job->state == JOB_PENDING &&
            (!first || queue_status_compare(job, &status, first, &best) < 0)) {
            first = job;
            best = status;
        }
    }
    return first;
}

/* Each job takes the whole machine, so that no start is a matter of fit. */
static void the_job_that_is_shown_first_starts_first(void **state)
{
    static const History history = {.one_node = true, .no_keep = true};
    for (seed = 1; seed <= DEFAULT_SEEDS; seed++) {
        g_autoptr(GRand) own_rng = g_rand_new_with_seed(seed);
        rng = own_rng;
        g_autofree char *policy = random_policy(&history);
        g_autoptr(World) world = world_create(policy);
        const Node *node = world->policy->nodes.all->pdata[0];
        for (int turn = 0; turn < ARRIVALS; turn++) {
            while (world->active->len < 12)
                submit(world, users[roll(0, USERS - 1)], .cpus = node->machine.size.cpus,
                       .nice = roll(0, 9) ? 0 : 30000, .limit = LONGEST);
            meddle(world);
            world_run(world, 0);
            Job *running = NULL;
            FOR_EACH(Job, job, world->active)
                running = job_is_running(job) ? job : running;
            if (!running)
                continue;
            world_run(world, roll(1, 400) * MINUTE);
            world_apply(world, running, EVENT_END);
            sched_plan(world->sched, world->now);
            const Job *first = shown_first(world);
            bool is_promised = first->promised_start;
            world_run(world, 0);
            const Job *started = world->started->len ? world->started->pdata[0] : NULL;
            /* A job's end may leave some group due a promise, which only the pass then makes. */
            holds(started ? started == first || (started->promised_start && !is_promised)
                          : first->hold);
        }
    }
}

static void check_explanation(World *world)
{
    if (world->active->len == 0)
        return;
    Job *job = world->active->pdata[roll(0, (int)world->active->len - 1)];
    if (job->state != JOB_PENDING)
        return;
    g_auto(Explanation) explanation = sched_explain(world->sched, job);
    holds(explanation.blockers->len > 0);
}

static void every_wait_has_a_cause(void **state)
{
    try_seeds((History){.arrays = true, .after_pass = check_explanation});
}

static Resources running_at(const World *world, const Node *node, const char *account, Instant time)
{
    Resources sum = {0};
    FOR_EACH(const Job, job, world->active)
        for (int i = 0; job_is_running(job) && i < job->shape.nodes; i++)
            if (job->allocations[i].node == node->index &&
                g_str_equal(job->spec.account, account) &&
                time < job->start_time + job->shape.time_limit)
                add(&sum, job->shape.each);
    return sum;
}

static Resources reserved_at(const World *world, const char *node, const char *account,
                             Instant time)
{
    Resources sum = {0};
    FOR_EACH(const Reservation, reservation, world->decisions->reservations)
        if (strv_contains(reservation->accounts, account) && period_has(reservation->period, time))
            add(&sum, reservation_size(reservation, node));
    return sum;
}

/* Even if every job runs to its limit, each group finds all that it reserved. */
static void check_fits_at(const World *world, const Node *node, Instant time)
{
    Resources needed = {0};
    int64_t busy = 0;
    for (const char *const *account = (const char *[]){"x", "y", "z", NULL}; *account; account++) {
        Resources runs = running_at(world, node, *account, time);
        Resources has = reserved_at(world, node->name, *account, time);
        add(&needed, (Resources){MAX(runs.cpus, has.cpus), MAX(runs.memory, has.memory),
                                 MAX(runs.gpus, has.gpus)});
        busy += runs.cpus;
    }
    holds(within(needed, node->machine.size));
    FOR_EACH(const Reservation, other, world->decisions->reservations)
        holds(!busy || !other->is_maintenance || !period_has(other->period, time) ||
              !strv_contains(other->nodes, node->name));
}

static void check_reservations(World *world)
{
    check_nodes(world);
    FOR_EACH(const Node, node, world->policy->nodes.all) {
        check_fits_at(world, node, world->now);
        FOR_EACH(const Reservation, reservation, world->decisions->reservations)
            if (reservation->period.from > world->now)
                check_fits_at(world, node, reservation->period.from);
    }
    for (int user = 0; user < USERS; user++) {
        int64_t gpus = 0;
        FOR_EACH(const Job, job, world->active)
            if (job_is_running(job) && g_str_equal(job->user, users[user]) &&
                g_str_equal(job->spec.qos, "normal"))
                gpus += job_total(job).gpus;
        const User *listed = name_table_find(&world->policy->users, users[user]);
        holds(gpus <= world->policy->default_qos->per_user[RESOURCE_GPUS] +
                          reserved_at(world, NULL, listed->account, world->now).gpus);
    }
    check_explanation(world);
}

static void nobody_runs_on_or_into_the_reservation_of_another(void **state)
{
    try_seeds((History){.arrays = true, .reservations = true, .after_pass = check_reservations});
}

static void check_quota(World *world)
{
    double committed = 0;
    FOR_EACH(const Job, job, world->jobs)
        if (job->start_time && g_str_equal(job->user, "elisa"))
            committed +=
                job->billing / 32 / HOUR *
                (double)(job->end_time ? job->end_time - job->start_time : job->shape.time_limit);
    const Quota *quota = sched_quota(world->sched, "elisa");
    holds(committed <= 300 + 1e-6 && fabs(quota->used + quota->held - committed) < 1e-6);
    check_explanation(world);
}

static void a_quota_covers_every_running_job_to_its_limit(void **state)
{
    try_seeds((History){.arrays = true, .quotas = true, .after_pass = check_quota});
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_over_allocated),
        cmocka_unit_test(no_cap_is_passed),
        cmocka_unit_test(arrays_lose_no_task_and_keep_to_their_throttles),
        cmocka_unit_test(backfill_lets_every_plan_fit),
        cmocka_unit_test(backfill_never_delays_a_planned_start),
        cmocka_unit_test(no_running_job_is_stopped),
        cmocka_unit_test(waits_are_bounded_and_promises_kept),
        cmocka_unit_test(buckets_give_the_order_of_a_naive_sort),
        cmocka_unit_test(the_job_that_is_shown_first_starts_first),
        cmocka_unit_test(every_wait_has_a_cause),
        cmocka_unit_test(nobody_runs_on_or_into_the_reservation_of_another),
        cmocka_unit_test(a_quota_covers_every_running_job_to_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
