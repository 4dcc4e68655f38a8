/* Jobs under several limits at once. No policy key sets a shared limit, so this program is linked
 * with --wrap=policy_limits_of, and adds one for the account "lab". */
#include "sched/explain.h"
#include "world.h"

#define SITE                                                                                       \
    "nodes: {n1: {cpus: 64, memory: 256G, gpus: 8}}\n"                                             \
    "funding: [{node: n1, by: [lab, other]}]\n"                                                    \
    "accounts: {lab: {}, other: {}}\n"                                                             \
    "users: {ana: {account: lab}, bruno: {account: lab}, carla: {account: lab},\n"                 \
    "  davi: {account: other}, elisa: {account: other}, fabio: {account: other}}\n"
#define EACH_USER(gpus) "qos: {normal: {per_user: {gpus: " #gpus "}}}\n"
#define FIFO(depth) "priority: {order: fifo, backfill_depth: " #depth "}\n"

enum { LAB_GPUS = 3, USER_GPUS = 2 };

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*, readability-identifier-naming)
typeof(policy_limits_of) __real_policy_limits_of, __wrap_policy_limits_of;

GArray *__wrap_policy_limits_of(const Policy *policy, const char *user, const char *account,
                                const char *qos)
{
    static const int64_t amounts[RESOURCE_COUNT] = {NO_CAP, NO_CAP, LAB_GPUS, NO_CAP};
    GArray *limits = __real_policy_limits_of(policy, user, account, qos);
    if (policy_account_is_in(policy, account, "lab"))
        limits_add(limits, (Limit){.subject = "lab", .amounts = amounts});
    return limits;
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl*, readability-identifier-naming)

/* The job has one blocker, of this kind, which names the limit and the other job. */
static void assert_blocked(World *world, Job *job, BlockerKind kind, const char *subject,
                           const Job *other)
{
    g_auto(Explanation) explanation = sched_explain(world->sched, job);
    assert_int_equal(explanation.blockers->len, 1);
    const Blocker *blocker = &g_array_index(explanation.blockers, Blocker, 0);
    assert_int_equal(blocker->kind, kind);
    assert_string_equal(blocker->cap->subject, subject);
    assert_ptr_equal(blocker->job, other);
}

static void a_job_over_either_limit_is_refused(void **state)
{
    g_autoptr(World) tight = world_create(SITE EACH_USER(2));
    assert_null(submit(tight, "ana", .gpus = 3));
    g_autoptr(World) loose = world_create(SITE EACH_USER(6));
    assert_null(submit(loose, "ana", .gpus = 4));
    assert_non_null(submit(loose, "ana", .gpus = 3));
    assert_non_null(submit(loose, "davi", .gpus = 4));
}

static void a_job_that_waits_for_the_shared_limit_blocks_no_other_group(void **state)
{
    const char *const policies[] = {SITE EACH_USER(2) FIFO(0), SITE EACH_USER(2) FIFO(20)};
    for (size_t i = 0; i < G_N_ELEMENTS(policies); i++) {
        g_autoptr(World) world = world_create(policies[i]);
        const Job *first = submit(world, "ana", .gpus = 2);
        Job *waiting = submit(world, "bruno", .gpus = 2);
        submit(world, "davi", .gpus = 2, .limit = DAY);
        submit(world, "elisa", .gpus = 2, .limit = DAY);
        submit(world, "fabio", .gpus = 2, .limit = DAY);
        world_run(world, 0);
        assert_int_equal(world->started->len, 4);
        assert_int_equal(sched_queue_status(world->sched, waiting).wait, WAIT_CAP_GPUS);
        assert_int_equal(sched_queue_status(world->sched, waiting).planned_start, 0);
        world_run(world, HOUR);
        assert_int_equal(waiting->start_time, first->end_time);
    }
}

static void a_job_that_waits_for_its_own_limit_blocks_no_colleague(void **state)
{
    const char *const policies[] = {SITE EACH_USER(2) FIFO(0), SITE EACH_USER(2) FIFO(20)};
    for (size_t i = 0; i < G_N_ELEMENTS(policies); i++) {
        g_autoptr(World) world = world_create(policies[i]);
        const Job *first = submit(world, "ana", .gpus = 1);
        Job *waiting = submit(world, "ana", .gpus = 2);
        world_run(world, 0);
        assert_blocked(world, waiting, BLOCKER_CAP, "normal", first);
        const Job *colleague = submit(world, "bruno", .gpus = 2, .limit = DAY);
        world_run(world, 0);
        assert_int_equal(colleague->state, JOB_RUNNING);
    }
}

static void a_job_keeps_its_place_under_the_shared_limit(void **state)
{
    g_autoptr(World) world = world_create(SITE EACH_USER(3) FIFO(20));
    const Job *first = submit(world, "ana", .gpus = 1);
    Job *wide = submit(world, "bruno", .gpus = 3);
    Job *slow = submit(world, "carla", .gpus = 1, .limit = DAY);
    const Job *quick = submit(world, "carla", .gpus = 1, .limit = MINUTE);
    world_run(world, 2 * MINUTE);
    assert_int_equal(quick->state, JOB_COMPLETED);
    assert_blocked(world, wide, BLOCKER_CAP, "lab", first);
    assert_blocked(world, slow, BLOCKER_CAP_HELD, "lab", wide);
    world_run(world, HOUR);
    assert_int_equal(wide->start_time, first->end_time);
}

static void a_reservation_lifts_both_limits(void **state)
{
    g_autoptr(World) world = world_create(SITE EACH_USER(2) FIFO(20));
    assert_non_null(reserve(world, "lab", .gpus = 2));
    assert_null(submit(world, "ana", .gpus = 5));
    submit(world, "ana", .gpus = 4);
    for (int i = 0; i < 2; i++)
        submit(world, "bruno", .gpus = 1);
    world_run(world, 0);
    assert_int_equal(world_count(world, "ana", JOB_RUNNING), 1);
    assert_int_equal(world_count(world, "bruno", JOB_RUNNING), 1);
}

/* What a random history has reached, to show that it tried the limits. */
typedef struct {
    int64_t most_of_lab, most_of_a_user;
    int promises;
} Reached;

static void check_limits(World *world)
{
    Reached *reached = world->context;
    FOR_EACH(const Job, started, world->started) {
        int64_t of_lab = 0;
        int64_t of_user = 0;
        FOR_EACH(const Job, job, world->active) {
            int64_t gpus = job_is_running(job) ? job_total(job).gpus : 0;
            of_lab += g_str_equal(job->spec.account, "lab") ? gpus : 0;
            of_user += g_str_equal(job->user, started->user) ? gpus : 0;
        }
        reached->most_of_lab = MAX(reached->most_of_lab, of_lab);
        reached->most_of_a_user = MAX(reached->most_of_a_user, of_user);
        assert_true(!started->promised_start || started->start_time <= started->promised_start);
    }
    FOR_EACH_ACTION(action, world->last_pass)
        reached->promises += action->kind == ACTION_PROMISE;
}

static void neither_limit_is_ever_passed(void **state)
{
    static const char *const users[] = {"ana", "bruno", "carla", "davi", "elisa", "fabio"};
    Reached reached = {0};
    for (unsigned seed = 0; seed < 30; seed++) {
        g_autoptr(GRand) rng = g_rand_new_with_seed(seed);
        g_autofree char *policy =
            g_strdup_printf(SITE EACH_USER(2) "priority: {backfill_depth: %d, promise_after: 4h}\n",
                            (int[]){0, 1, 20}[seed % 3]);
        g_autoptr(World) world = world_create(policy);
        world->context = &reached;
        world->after_pass = check_limits;
        for (int i = 0; i < 150; i++) {
            TestJob options = {users[g_rand_int_range(rng, 0, G_N_ELEMENTS(users))]};
            options.gpus = g_rand_int_range(rng, 0, USER_GPUS + 1);
            options.cpus = g_rand_int_range(rng, 1, 20);
            options.limit = HOUR << g_rand_int_range(rng, 0, 4);
            options.runs_for = options.limit / g_rand_int_range(rng, 1, 4);
            options.array = i % 10 ? NULL : "1-3";
            assert_non_null(world_submit(world, options));
            world_run(world, g_rand_int_range(rng, 0, 60) * MINUTE);
        }
        world_run(world, 100 * DAY);
        assert_int_equal(world->active->len, 0);
    }
    assert_int_equal(reached.most_of_lab, LAB_GPUS);
    assert_int_equal(reached.most_of_a_user, USER_GPUS);
    assert_true(reached.promises > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_over_either_limit_is_refused),
        cmocka_unit_test(a_job_that_waits_for_the_shared_limit_blocks_no_other_group),
        cmocka_unit_test(a_job_that_waits_for_its_own_limit_blocks_no_colleague),
        cmocka_unit_test(a_job_keeps_its_place_under_the_shared_limit),
        cmocka_unit_test(a_reservation_lifts_both_limits),
        cmocka_unit_test(neither_limit_is_ever_passed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
