/* Cases that other schedulers have got wrong, and the rules that settle them. */
#include "world.h"

#define SERVER "nodes: {gpu1: {cpus: 192, memory: 512G, gpus: 6}}\n"
#define CAP(gpus) "qos: {normal: {per_user: {gpus: " #gpus "}}}\n"

static double hours_used(World *world, const char *user)
{
    return world_association(world, user, user)->usage / 3600;
}

static void an_hour_of_four_gpus_costs_129_plus_memory(void **state)
{
    g_autoptr(World) world = world_create(SERVER "fairshare: {half_life: 3000d}");
    const Job *gpus = submit(world, "ana", .gpus = 4, .memory = 2 * GIB);
    submit(world, "bruno", .memory = 2 * GIB);
    world_run(world, HOUR);
    assert_near(gpus->billing, 129.5, 0);
    assert_near(hours_used(world, "ana"), 129.5, 1e-3);
    assert_near(hours_used(world, "bruno"), 1.5, 1e-3);

    submit(world, "ana", .gpus = 6);
    const Job *lighter = submit(world, "bruno", .gpus = 6);
    world_run(world, 0);
    assert_int_equal(lighter->state, JOB_RUNNING);
}

static void use_counts_while_a_long_job_runs(void **state)
{
    g_autoptr(World) world = world_create(SERVER "fairshare: {half_life: 2d}");
    submit(world, "ana", .gpus = 1, .memory = 4 * GIB, .limit = 7 * DAY);
    for (int day = 1; day <= 7; day++) {
        world_run(world, DAY);
        assert_near(hours_used(world, "ana"), 34 * 48 / G_LN2 * (1 - exp2(-day / 2.)), 1e-6);
    }
}

static void a_short_job_is_not_rounded_away(void **state)
{
    g_autoptr(World) world = world_create(SERVER "fairshare: {half_life: 365d}");
    submit(world, "ana", .memory = 4 * GIB, .runs_for = SECOND / 10);
    world_run(world, SECOND / 10);
    assert_near(hours_used(world, "ana") * 3600, 0.2, 1e-9);
    submit(world, "ana", .gpus = 6);
    const Job *unused = submit(world, "bruno", .gpus = 6);
    world_run(world, 0);
    assert_int_equal(unused->state, JOB_RUNNING);
}

static void usage_factor_scales_the_charge(void **state)
{
    g_autoptr(World) world = world_create(
        SERVER "qos: {normal: {default: true}, free: {usage_factor: 0}, dear: {usage_factor: 3}}");
    submit(world, "ana");
    submit(world, "bruno", .qos = "free");
    submit(world, "carla", .qos = "dear");
    world_run(world, DAY);
    assert_near(hours_used(world, "bruno"), 0, 0);
    assert_near(hours_used(world, "carla") / hours_used(world, "ana"), 3, 1e-12);
}

static void assert_action(const World *world, guint place, SchedActionKind kind, const Job *job,
                          const Job *array)
{
    assert_in_range(place, 0, world->last_pass.actions->len - 1);
    const SchedAction *action = &g_array_index(world->last_pass.actions, SchedAction, place);
    assert_int_equal(action->kind, kind);
    assert_ptr_equal(action->job, job);
    assert_ptr_equal(action->array, array);
}

static void a_pass_says_what_it_did(void **state)
{
    g_autoptr(World) world =
        world_create(SERVER "priority: {promise_after: 1h, weights: {size: 0}}");
    const Job *array = submit(world, "ana", .gpus = 3, .limit = DAY, .array = "1-2");
    const Job *waiting = submit(world, "ana", .gpus = 6);
    world_run(world, 0);
    assert_int_equal(world->last_pass.actions->len, 3);
    assert_action(world, 0, ACTION_START, world->jobs->pdata[2], array);
    assert_action(world, 1, ACTION_START, array, NULL);
    assert_action(world, 2, ACTION_CLAIM, waiting, NULL);
    world_run(world, HOUR);
    assert_int_equal(world->last_pass.actions->len, 1);
    assert_action(world, 0, ACTION_PROMISE, waiting, NULL);
}

static void a_cap_holds_within_one_pass(void **state)
{
    g_autoptr(World) world = world_create(SERVER CAP(2));
    for (int i = 0; i < 6; i++)
        submit(world, "ana", .gpus = 1);
    world_run(world, 0);
    assert_int_equal(world->started->len, 2);
}

/* How long ana's 4-GPU job waits while `jobs_ahead` keeps staggered 1-GPU jobs coming. */
static Duration wait_among_small_jobs(const char *policy, const char *jobs_ahead, const char *heavy)
{
    g_autoptr(World) world = world_create(policy);
    world_charge(world, heavy, heavy, 1e12);
    const Job *big = NULL;
    for (int tick = 0; tick < 1000 && !(big && big->start_time); tick++) {
        if (tick == 12)
            big = submit(world, "ana", .gpus = 4);
        for (int i = world_count(world, jobs_ahead, JOB_PENDING); i < (tick < 6 ? 1 : 4); i++)
            submit(world, jobs_ahead, .gpus = 1);
        world_run(world, 10 * MINUTE);
    }
    return big && big->start_time ? big->start_time - big->submit_time : NEVER;
}

static void a_heavier_user_does_not_starve_a_large_job(void **state)
{
    assert_between(wait_among_small_jobs(SERVER, "bruno", "bruno"), 1, HOUR);
}

static void a_lighter_user_does_not_starve_a_large_job(void **state)
{
    assert_between(wait_among_small_jobs(SERVER, "bruno", "ana"), 3 * DAY, 3 * DAY + HOUR);
    const char *without_promises = SERVER "priority: {promise_after: unlimited}";
    assert_true(wait_among_small_jobs(without_promises, "bruno", "ana") == NEVER);
}

static void its_owner_does_not_starve_a_large_job(void **state)
{
    assert_between(wait_among_small_jobs(SERVER CAP(4), "ana", "ana"), 1, 2 * HOUR);
    assert_between(wait_among_small_jobs(SERVER, "ana", "ana"), 1, 2 * HOUR);
}

static void a_job_that_waits_for_its_cap_holds_no_hardware(void **state)
{
    g_autoptr(World) world = world_create(SERVER CAP(4));
    world_charge(world, "bruno", "bruno", 1e9);
    submit(world, "ana", .gpus = 2);
    submit(world, "ana", .gpus = 4);
    const Job *other = submit(world, "bruno", .gpus = 4, .limit = DAY);
    world_run(world, 0);
    assert_int_equal(other->state, JOB_RUNNING);
}

static void a_deep_queue_does_not_turn_promises_into_fifo(void **state)
{
    g_autoptr(World) world = world_create(SERVER "priority: {promise_after: 1d}");
    for (int i = 0; i < 300; i++)
        submit(world, "ana", .gpus = 6);
    world_run(world, 5 * DAY + MINUTE);
    const Job *newcomer = submit(world, "bruno", .gpus = 6);
    world_run(world, HOUR);
    assert_int_equal(newcomer->state, JOB_RUNNING);
}

static void groups_of_one_and_of_ten_get_equal_halves(void **state)
{
    g_autoptr(GString) policy = g_string_new(SERVER "accounts: {one: {}, ten: {}}\nusers:\n");
    for (int i = 0; i <= 10; i++)
        g_string_append_printf(policy, "  u%d: {account: %s}\n", i, i ? "ten" : "one");
    g_autoptr(World) world = world_create(policy->str);
    g_autoptr(GRand) rng = g_rand_new_with_seed(1);
    for (int hour = 0; hour < 30 * 24; hour++) {
        FOR_EACH(const User, user, world->policy->users.all)
            for (int i = world_count(world, user->name, JOB_PENDING); i < 6; i++)
                submit(world, user->name, .gpus = 1, .limit = 4 * HOUR,
                       .runs_for = g_rand_int_range(rng, 60, 240) * MINUTE);
        world_run(world, HOUR);
    }
    assert_near(world_association(world, "one", NULL)->site_usage, 0.5, 0.03);
}

static void cpu_jobs_leave_enough_for_free_gpus(void **state)
{
    g_autoptr(World) world =
        world_create("nodes: {gpu1: {cpus: 16, memory: 64G, gpus: 2, keep_per_gpu: {cpus: 4}}}");
    for (int i = 0; i < 16; i++)
        submit(world, "ana");
    world_run(world, 0);
    assert_int_equal(world_count(world, "ana", JOB_RUNNING), 8);
    submit(world, "bruno", .gpus = 1);
    world_run(world, 0);
    assert_int_equal(world_count(world, "bruno", JOB_RUNNING), 1);
    assert_int_equal(world_count(world, "ana", JOB_RUNNING), 11);
}

static void gpu_jobs_leave_enough_for_the_other_gpus(void **state)
{
    g_autoptr(World) world = world_create(
        "nodes: {gpu1: {cpus: 192, memory: 512G, gpus: 6, keep_per_gpu: {cpus: 4, memory: 16G}}}");
    assert_null(submit(world, "ana", .gpus = 1, .cpus = 173));
    assert_null(submit(world, "ana", .gpus = 1, .memory = 433 * GIB));
    submit(world, "ana", .gpus = 1, .cpus = 96);
    const Job *second = submit(world, "bruno", .gpus = 1, .cpus = 96);
    world_run(world, 0);
    assert_int_equal(second->state, JOB_PENDING);
    for (int i = 0; i < 5; i++)
        submit(world, "carla", .gpus = 1, .cpus = 4, .limit = MINUTE);
    world_run(world, 0);
    assert_int_equal(world_count(world, "carla", JOB_RUNNING), 5);
    world_run(world, HOUR);
    assert_int_equal(second->state, JOB_RUNNING);
    assert_non_null(submit(world, "ana", .gpus = 6, .cpus = 192, .memory = 512 * GIB));
}

static void a_small_gpu_job_starts_where_less_than_is_kept_is_free(void **state)
{
    g_autoptr(World) world =
        world_create("nodes: {gpu1: {cpus: 16, memory: 64G, gpus: 3, keep_per_gpu: {cpus: 4}}}");
    submit(world, "ana", .gpus = 3, .runs_for = MINUTE);
    world_run(world, 0);
    submit(world, "bruno", .cpus = 4, .limit = DAY);
    submit(world, "bruno", .cpus = 4, .limit = DAY);
    submit(world, "bruno", .cpus = 4, .limit = DAY);
    world_run(world, HOUR);
    const Job *small = submit(world, "carla", .gpus = 1, .cpus = 2);
    world_run(world, 0);
    assert_int_equal(small->state, JOB_RUNNING);
}

static void a_start_without_a_date_holds_nothing(void **state)
{
    const char *const policies[] = {SERVER, SERVER CAP(6)};
    for (size_t i = 0; i < G_N_ELEMENTS(policies); i++) {
        g_autoptr(World) world = world_create(policies[i]);
        submit(world, "ana", .gpus = 1, .limit = UNLIMITED);
        const Job *large = submit(world, i ? "ana" : "bruno", .gpus = 6, .limit = UNLIMITED);
        world_run(world, 10 * DAY);
        assert_int_equal(large->promised_start, 0);
        assert_int_equal(sched_queue_status(world->sched, large).planned_start, 0);
        for (int job = 0; job < 5; job++)
            submit(world, "ana", .gpus = 1, .limit = UNLIMITED);
        world_run(world, 0);
        assert_int_equal(world_count(world, "ana", JOB_RUNNING), 6);
    }
}

#define GROUPS                                                                                     \
    "accounts: {big: {}, small: {}, idle: {}}\n"                                                   \
    "users: {ana: {account: big}, bruno: {account: big}, new: {account: big},\n"                   \
    "  carla: {account: small}, davi: {account: small}, elisa: {account: idle}}\n"

static double factor_of(World *world, const char *account, const char *user)
{
    return world_association(world, account, user)->factor;
}

static void a_new_member_has_the_place_of_their_group(void **state)
{
    g_autoptr(World) world = world_create(SERVER GROUPS);
    world_charge(world, "big", "ana", 1001e3);
    world_charge(world, "small", "carla", 1000e3);
    const double falling[] = {1,
                              factor_of(world, "small", "davi"),
                              factor_of(world, "small", "carla"),
                              factor_of(world, "big", "new"),
                              factor_of(world, "big", "ana"),
                              0};
    for (size_t i = 1; i < G_N_ELEMENTS(falling); i++)
        assert_true(falling[i] < falling[i - 1]);
    assert_true(factor_of(world, "small", "davi") < 0.5);
    assert_near(factor_of(world, "idle", "elisa"), 1, 0);
}

static void exactly_ones_share_is_a_half_in_a_group_of_any_size(void **state)
{
    g_autoptr(World) world = world_create(SERVER GROUPS);
    static const char *const uses[][2] = {{"big", "ana"},     {"big", "bruno"},  {"big", "new"},
                                          {"small", "carla"}, {"small", "davi"}, {"idle", "elisa"}};
    for (int i = 0; i < 6; i++)
        world_charge(world, uses[i][0], uses[i][1], 1e6 / (i < 3 ? 3 : i < 5 ? 2 : 1));
    world_run(world, DAY);
    for (int i = 0; i < 6; i++)
        assert_near(factor_of(world, uses[i][0], uses[i][1]), 0.5, 0);
}

static void heavy_users_of_a_large_site_keep_their_order(void **state)
{
    g_autoptr(GString) policy = g_string_new(SERVER "accounts:\n");
    for (int i = 0; i < 5000; i++)
        g_string_append_printf(policy, "  idle%d: {}\n", i);
    g_autoptr(World) world = world_create(policy->str);
    world_charge(world, "ana", "ana", 2e6);
    world_charge(world, "bruno", "bruno", 1e6);
    submit(world, "ana", .gpus = 6);
    const Job *lighter = submit(world, "bruno", .gpus = 6);
    world_run(world, 0);
    assert_int_equal(lighter->state, JOB_RUNNING);
}

static void an_empty_machine_is_divided_among_the_groups_at_once(void **state)
{
    g_autoptr(World) world = world_create(SERVER GROUPS);
    const char *const users[] = {"ana", "bruno", "new", "carla"};
    for (int i = 0; i < 24; i++)
        submit(world, users[i / 6], .gpus = 1, .limit = DAY);
    world_run(world, 0);
    for (int i = 0; i < 4; i++)
        assert_int_equal(world_count(world, users[i], JOB_RUNNING), i < 3 ? 1 : 3);
}

static void a_group_holds_one_promise_and_pays_for_it(void **state)
{
    g_autoptr(World) world =
        world_create(SERVER GROUPS "fairshare: {algorithm: fair_tree, half_life: 300d}");
    world_charge(world, "big", "ana", 1e12);
    for (int i = 0; i < 400; i++)
        submit(world, "carla", .gpus = 6);
    const Job *first = submit(world, "ana", .gpus = 6, .limit = DAY, .runs_for = 12 * HOUR);
    const Job *second = submit(world, "bruno", .gpus = 6, .limit = DAY);
    world_run(world, 10 * DAY);
    assert_between(first->start_time - first->submit_time, 3 * DAY, 3 * DAY + HOUR);
    /* Two groups have work, so half of a share is a quarter of the machine. */
    assert_between(second->start_time - first->start_time, 4 * (12 * HOUR), 4 * (12 * HOUR) + HOUR);
}

static void a_nice_job_gets_no_promise(void **state)
{
    g_autoptr(World) world = world_create(SERVER);
    for (int i = 0; i < 200; i++)
        submit(world, "bruno", .gpus = 6);
    const Job *nice = submit(world, "ana", .gpus = 6, .nice = 1000000);
    const Job *own = submit(world, "bruno", .gpus = 6, .nice = 1000);
    world_run(world, 8 * DAY);
    assert_int_equal(nice->state, JOB_PENDING);
    assert_int_equal(own->state, JOB_PENDING);
    world_run(world, DAY);
    assert_int_equal(nice->state, JOB_COMPLETED);
}

static void only_use_while_others_wait_makes_a_balance(void **state)
{
    g_autoptr(World) world = world_create(SERVER GROUPS);
    submit(world, "ana", .gpus = 6, .limit = 20 * DAY);
    world_run(world, 10 * DAY);
    assert_near(world_association(world, "big", NULL)->current_balance, 0, 0);
    const Job *waiting = submit(world, "carla", .gpus = 6);
    world_run(world, DAY);
    double half = (1 + 6 * 32 + 0.25) * 86400 / 2;
    assert_near(world_association(world, "big", NULL)->current_balance, half, 1);
    assert_near(world_association(world, "small", NULL)->current_balance, -half, 1);
    assert_near(world_association(world, "idle", NULL)->current_balance, 0, 0);
    assert_int_equal(waiting->state, JOB_PENDING);
}

static void wide_jobs_get_back_what_narrow_ones_have_taken(void **state)
{
    g_autoptr(World) world = world_create(SERVER GROUPS CAP(2));
    for (int i = 0; i < 4; i++) { /* the big group's jobs end at different times */
        submit(world, i < 2 ? "ana" : "bruno", .gpus = 1, .limit = 2 * DAY);
        world_run(world, 11 * HOUR);
    }
    submit(world, "ana", .gpus = 1, .limit = 2 * DAY, .array = "1-30");
    submit(world, "bruno", .gpus = 1, .limit = 2 * DAY, .array = "1-30");
    submit(world, "carla", .gpus = 2, .limit = 4 * HOUR, .array = "1-200");
    submit(world, "elisa", .gpus = 2, .limit = 4 * HOUR, .array = "1-200");
    world_run(world, 10 * DAY);
    assert_int_equal(world_count(world, "carla", JOB_RUNNING), 1);
    assert_int_equal(world_count(world, "elisa", JOB_RUNNING), 1);
}

static void fifo_ignores_use(void **state)
{
    g_autoptr(World) world = world_create(SERVER "priority: {order: fifo}");
    world_charge(world, "ana", "ana", 1e9);
    const Job *first = submit(world, "ana", .gpus = 6);
    submit(world, "bruno", .gpus = 6);
    world_run(world, 0);
    assert_int_equal(first->state, JOB_RUNNING);
}

static void depth_says_how_many_starts_are_protected(void **state)
{
    const int expected_starts[] = {0, 2, 1};
    for (int depth = 0; depth <= 2; depth++) {
        g_autofree char *policy = g_strdup_printf(SERVER "priority: {backfill_depth: %d}", depth);
        g_autoptr(World) world = world_create(policy);
        submit(world, "holder", .gpus = 3);
        submit(world, "first", .gpus = 4);
        submit(world, "second", .gpus = 6);
        submit(world, "brief", .gpus = 1);
        submit(world, "delays_second", .gpus = 1, .limit = DAY);
        world_run(world, 0);
        assert_int_equal(world->started->len - 1, expected_starts[depth]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_hour_of_four_gpus_costs_129_plus_memory),
        cmocka_unit_test(use_counts_while_a_long_job_runs),
        cmocka_unit_test(a_short_job_is_not_rounded_away),
        cmocka_unit_test(usage_factor_scales_the_charge),
        cmocka_unit_test(a_pass_says_what_it_did),
        cmocka_unit_test(a_cap_holds_within_one_pass),
        cmocka_unit_test(a_heavier_user_does_not_starve_a_large_job),
        cmocka_unit_test(a_lighter_user_does_not_starve_a_large_job),
        cmocka_unit_test(its_owner_does_not_starve_a_large_job),
        cmocka_unit_test(a_job_that_waits_for_its_cap_holds_no_hardware),
        cmocka_unit_test(a_deep_queue_does_not_turn_promises_into_fifo),
        cmocka_unit_test(groups_of_one_and_of_ten_get_equal_halves),
        cmocka_unit_test(cpu_jobs_leave_enough_for_free_gpus),
        cmocka_unit_test(gpu_jobs_leave_enough_for_the_other_gpus),
        cmocka_unit_test(a_small_gpu_job_starts_where_less_than_is_kept_is_free),
        cmocka_unit_test(a_start_without_a_date_holds_nothing),
        cmocka_unit_test(a_new_member_has_the_place_of_their_group),
        cmocka_unit_test(exactly_ones_share_is_a_half_in_a_group_of_any_size),
        cmocka_unit_test(heavy_users_of_a_large_site_keep_their_order),
        cmocka_unit_test(an_empty_machine_is_divided_among_the_groups_at_once),
        cmocka_unit_test(a_group_holds_one_promise_and_pays_for_it),
        cmocka_unit_test(a_nice_job_gets_no_promise),
        cmocka_unit_test(only_use_while_others_wait_makes_a_balance),
        cmocka_unit_test(wide_jobs_get_back_what_narrow_ones_have_taken),
        cmocka_unit_test(fifo_ignores_use),
        cmocka_unit_test(depth_says_how_many_starts_are_protected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
