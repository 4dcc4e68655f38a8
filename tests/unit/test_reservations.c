/* What a reservation draws on, and how jobs fare beside it and in it. */
#include "reservations/rules.h"
#include "world.h"

#include <string.h>

#define PEOPLE                                                                                     \
    "timezone: UTC\naccounts: {x: {}, y: {}, z: {}}\n"                                             \
    "users: {ana: {account: x}, bruno: {account: y}, carla: {account: z}, davi: {account: x}}\n"
#define SERVER                                                                                     \
    PEOPLE "nodes: {n1: {cpus: 60, memory: 120G, gpus: 6}}\n"                                      \
           "funding: [{node: n1, gpus: 2, cpus: 8, by: [y, x]}, {node: n1, gpus: 2, cpus: 8, by: " \
           "[x]}]\n"
#define CLUSTER                                                                                    \
    PEOPLE "nodes: {n1: {cpus: 8, memory: 8G, gpus: 2}, n2: {cpus: 8, memory: 8G, gpus: 2},\n"     \
           "  n3: {cpus: 8, memory: 8G, gpus: 2}}\n"                                               \
           "partitions: {all: {default: true}, bought: {nodes: [n2, n3]}}\n"                       \
           "funding: [{partition: bought, by: [x]}]\n"
#define CAP(gpus) "qos: {normal: {per_user: {gpus: " #gpus "}}}\n"

static char *roles_of(const Reservation *reservation)
{
    g_autoptr(GPtrArray) roles = reservation_approver_roles(reservation);
    g_ptr_array_add(roles, NULL);
    return g_strjoinv(" ", (char **)roles->pdata);
}

static void expect_roles(const Reservation *reservation, const char *expected)
{
    g_autofree char *roles = roles_of(reservation);
    assert_string_equal(roles, expected);
}

static void expect_refusal(World *world, Claim claim, const char *words)
{
    g_autoptr(GError) error = NULL;
    assert_null(world_reserve(world, claim, &error));
    if (!strstr(error->message, words))
        fail_msg("%s", error->message);
}

static void submit_many(World *world, const char *user, int count, Duration limit)
{
    while (count-- > 0)
        assert_non_null(submit(world, user, .gpus = 1, .limit = limit));
}

static void a_request_draws_on_its_own_funding_before_the_shared(void **state)
{
    g_autoptr(World) world = world_create(SERVER);
    expect_roles(reserve(world, "x", .gpus = 1), "x root");
    expect_roles(reserve(world, "x", .gpus = 2), "x y root");
    expect_roles(reserve(world, "x", .gpus = 2, .cpus = 9, .after = 14 * DAY), "x y root");
    expect_refusal(world, (Claim){"y", .gpus = 2, .length = 14 * DAY}, "--gpus 1");
    expect_refusal(world, (Claim){"y", .gpus = 3, .after = 99 * DAY}, "--gpus 2 --cpus 8");
    expect_refusal(world, (Claim){"z", .gpus = 1}, "funded nothing");
    expect_refusal(world, (Claim){"x", .after = 99 * DAY}, "--gpus 4 --cpus 16");
}

static void gpus_come_with_their_part_of_the_node(void **state)
{
    g_autoptr(World) world = world_create(SERVER);
    Resources usual = reservation_size(reserve(world, "x", .gpus = 2), NULL);
    Resources chosen = reservation_size(reserve(world, "x", .gpus = 1, .cpus = 3), NULL);
    Resources bare = reservation_size(reserve(world, "x", .cpus = 5), NULL);
    assert_memory_equal(&usual, (&(Resources){20, 40 * GIB, 2}), sizeof usual);
    assert_memory_equal(&chosen, (&(Resources){3, 20 * GIB, 1}), sizeof usual);
    assert_memory_equal(&bare, (&(Resources){5, 10 * GIB, 0}), sizeof usual);

    submit(world, "carla", .cpus = 32, .memory = 50 * GIB);
    const Job *beyond = submit(world, "carla");
    const Job *holder = submit(world, "ana", .gpus = 3, .cpus = 28, .memory = 70 * GIB);
    world_run(world, 0);
    assert_int_equal(beyond->state, JOB_PENDING);
    assert_string_equal(holder->reserved_in, "1-3");
}

static void reservations_that_never_meet_share_one_gpu(void **state)
{
    g_autoptr(World) world = world_create(SERVER);
    reserve(world, "y", .gpus = 1);
    reserve(world, "y", .gpus = 1, .after = 14 * DAY);
    assert_non_null(reserve(world, "y", .gpus = 1, .length = 28 * DAY));
    expect_refusal(world, (Claim){"y", .gpus = 1, .after = DAY},
                   "--start 2024-11-01 --end 2024-11-14");
}

static void others_backfill_up_to_its_start_and_return_at_its_end(void **state)
{
    g_autoptr(World) world = world_create(SERVER);
    const Reservation *reservation = reserve(world, "x", .gpus = 2, .after = DAY);
    const Job *whole = submit(world, "carla", .gpus = 6, .limit = DAY + MINUTE);
    const Job *exact = submit(world, "bruno", .gpus = 6, .limit = DAY);
    world_run(world, 0);
    assert_int_equal(exact->state, JOB_RUNNING);
    world_run(world, 2 * DAY);
    assert_int_equal(sched_queue_status(world->sched, whole).wait, WAIT_OTHERS_RESERVATION);
    world_run(world, 20 * DAY);
    assert_int_equal(whole->start_time, reservation->period.until);
}

static void a_holder_has_its_caps_on_top_of_the_reservation(void **state)
{
    g_autoptr(World) world = world_create(SERVER CAP(1));
    reserve(world, "x", .gpus = 3);
    submit_many(world, "ana", 6, HOUR);
    submit_many(world, "carla", 2, HOUR);
    world_run(world, 0);
    assert_int_equal(world_count(world, "ana", JOB_RUNNING), 4);
    assert_int_equal(world_count(world, "carla", JOB_RUNNING), 1);
    assert_non_null(submit(world, "ana", .gpus = 4));
    assert_null(submit(world, "ana", .gpus = 5));
    assert_null(submit(world, "ana", .gpus = 4, .limit = 15 * DAY));
    assert_null(submit(world, "carla", .gpus = 2));
}

static void a_job_that_names_it_waits_for_it_and_keeps_to_it(void **state)
{
    g_autoptr(World) world = world_create(SERVER);
    reserve(world, "x", .gpus = 2, .after = DAY);
    for (int i = 0; i < 3; i++)
        submit(world, "ana", .gpus = 1, .reservation = "1");
    world_run(world, DAY - SECOND);
    assert_int_equal(world_count(world, "ana", JOB_RUNNING), 0);
    world_run(world, SECOND);
    assert_int_equal(world_count(world, "ana", JOB_RUNNING), 2);
    assert_null(submit(world, "ana", .gpus = 3, .reservation = "1"));
    assert_null(submit(world, "carla", .reservation = "1"));
}

static void jobs_from_before_the_approval_finish(void **state)
{
    g_autoptr(World) world = world_create(SERVER);
    submit_many(world, "carla", 4, DAY);
    world_run(world, 0);
    reserve(world, "x", .gpus = 2);
    reserve(world, "y", .gpus = 2);
    submit_many(world, "carla", 4, DAY);
    submit_many(world, "ana", 2, 2 * DAY);
    submit_many(world, "bruno", 2, 2 * DAY);
    world_run(world, 0);
    assert_int_equal(world_count(world, "carla", JOB_RUNNING), 4);
    assert_int_equal(world_count(world, "ana", JOB_RUNNING), 1);
    assert_int_equal(world_count(world, "bruno", JOB_RUNNING), 1);
    world_run(world, DAY);
    assert_int_equal(world_count(world, "carla", JOB_RUNNING), 2);
    assert_int_equal(world_count(world, "ana", JOB_RUNNING), 2);
    assert_int_equal(world_count(world, "bruno", JOB_RUNNING), 2);
}

static void a_job_that_would_outlast_it_cannot_block_the_next(void **state)
{
    g_autoptr(World) world = world_create(SERVER);
    reserve(world, "y", .gpus = 2, .length = DAY);
    reserve(world, "x", .gpus = 4, .after = DAY);
    submit(world, "carla", .gpus = 2, .limit = 9 * DAY);
    world_run(world, 0);
    const Job *overstays = submit(world, "bruno", .gpus = 1, .limit = 2 * DAY);
    const Job *fits = submit(world, "bruno", .gpus = 1, .limit = DAY);
    const Job *next = submit(world, "ana", .gpus = 4, .reservation = "2");
    world_run(world, DAY);
    assert_int_equal(overstays->state, JOB_PENDING);
    assert_int_equal(fits->state, JOB_COMPLETED);
    assert_int_equal(next->start_time, world->now);
}

static void plans_for_after_its_end_do_not_keep_holders_out(void **state)
{
    g_autoptr(World) world = world_create(SERVER "priority: {order: fifo}");
    reserve(world, "x", .gpus = 2);
    submit_many(world, "carla", 6, UNLIMITED);
    submit(world, "bruno", .gpus = 1, .limit = UNLIMITED);
    submit_many(world, "ana", 2, UNLIMITED);
    world_run(world, 0);
    assert_int_equal(world_count(world, "carla", JOB_RUNNING), 4);
    assert_int_equal(world_count(world, "ana", JOB_RUNNING), 2);
}

static void without_backfill_nobody_waits_behind_a_job_that_is_shut_out(void **state)
{
    g_autoptr(World) world = world_create(SERVER "priority: {order: fifo, backfill_depth: 0}");
    reserve(world, "x", .gpus = 2);
    submit(world, "carla", .gpus = 6);
    const Job *small = submit(world, "bruno", .gpus = 3);
    world_run(world, 0);
    submit(world, "bruno", .gpus = 4);
    const Job *holder = submit(world, "ana", .gpus = 2);
    world_run(world, 0);
    assert_int_equal(small->state, JOB_RUNNING);
    assert_int_equal(holder->state, JOB_RUNNING);
}

static void nor_while_its_holders_use_the_reservation(void **state)
{
    g_autoptr(World) world = world_create(SERVER "priority: {order: fifo, backfill_depth: 0}");
    reserve(world, "x", .gpus = 2);
    submit(world, "ana", .gpus = 2);
    submit(world, "carla", .gpus = 5);
    const Job *small = submit(world, "bruno", .gpus = 1);
    world_run(world, 0);
    assert_int_equal(small->state, JOB_RUNNING);
}

static void funded_cpus_are_reserved_once_with_or_without_gpus(void **state)
{
    g_autoptr(World) world = world_create(SERVER);
    reserve(world, "y", .gpus = 2);
    expect_refusal(world, (Claim){"y", .cpus = 1}, "reservation 1");
    reserve(world, "y", .cpus = 5, .after = 14 * DAY);
    expect_refusal(world, (Claim){"y", .gpus = 2, .after = 14 * DAY}, "would pass with --cpus 3");
}

static void a_partition_on_a_node_that_others_funded_needs_them_too(void **state)
{
    g_autoptr(World) world =
        world_create(PEOPLE "nodes: {n1: {cpus: 8, memory: 8G, gpus: 2}}\n"
                            "funding: [{node: n1, gpus: 1, by: [y]}, {partition: main, by: [x]}]");
    expect_roles(reserve(world, "x", .partition = "main"), "x y root");
}

static void a_holders_large_job_is_not_starved_by_small_ones(void **state)
{
    g_autoptr(World) world = world_create(SERVER CAP(0) "priority: {order: fifo}");
    reserve(world, "x", .gpus = 2);
    submit(world, "davi", .gpus = 1, .limit = HOUR / 2);
    const Job *large = submit(world, "ana", .gpus = 2);
    submit_many(world, "davi", 9, HOUR);
    world_run(world, HOUR / 2);
    assert_int_equal(large->state, JOB_RUNNING);
}

static void a_partition_is_its_nodes_and_holders_fill_those_first(void **state)
{
    g_autoptr(World) world = world_create(CLUSTER CAP(2));
    expect_refusal(world, (Claim){"x", .nodes = "n1"}, "funded nothing");
    reserve(world, "x", .nodes = "n2,n3", .partition = "bought");
    expect_refusal(world, (Claim){"x", .nodes = "n3", .gpus = 1}, "reservation 1");
    const Job *wide = submit(world, "ana", .nodes = 2, .gpus = 2);
    world_run(world, 0);
    const Job *other = submit(world, "carla", .gpus = 2);
    const Job *reservation_reason = submit(world, "bruno", .partition = "bought");
    world_run(world, 2 * HOUR);
    assert_string_equal(wide->reserved_in, "1");
    assert_int_equal(other->start_time, wide->start_time);
    assert_int_equal(reservation_reason->state, JOB_PENDING);
}

static void the_funded_type_of_gpu_is_the_one_reserved(void **state)
{
    g_autoptr(World) world =
        world_create(PEOPLE CAP(1) "nodes: {n1: {cpus: 8, memory: 8G, gpus: {old: 2, new: 2}}}\n"
                                   "funding: [{node: n1, gpus: 2, gpu_type: new, by: [x]}]");
    reserve(world, "x", .gpus = 2);
    const Job *typed = submit(world, "carla", .gpus = 1, .gpu_type = "new");
    const Job *holder = submit(world, "ana", .gpus = 2);
    assert_null(submit(world, "ana", .gpus = 2, .gpu_type = "old"));
    world_run(world, 0);
    assert_int_equal(typed->state, JOB_PENDING);
    assert_int_equal(allocation_devices(holder->allocations), 0xc);
}

static void maintenance_keeps_holders_off_too(void **state)
{
    g_autoptr(World) world = world_create(SERVER);
    reserve(world, "x", .gpus = 2);
    const Reservation *maintenance = reserve(world, .after = HOUR / 2, .length = HOUR);
    const Job *holder = submit(world, "ana", .gpus = 1);
    world_run(world, 0);
    assert_int_equal(sched_queue_status(world->sched, holder).wait, WAIT_MAINTENANCE);
    world_run(world, DAY);
    assert_int_equal(holder->start_time, maintenance->period.until);
}

static void a_promise_gives_way_to_a_reservation_and_is_kept_after_it(void **state)
{
    g_autoptr(World) world = world_create(SERVER);
    submit(world, "bruno", .gpus = 1, .limit = 5 * DAY);
    const Job *whole = submit(world, "carla", .gpus = 6, .limit = DAY);
    world_run(world, 4 * DAY);
    assert_int_equal(whole->promised_start, world->now + DAY);
    const Reservation *reservation = reserve(world, "x", .gpus = 2, .after = DAY);
    submit_many(world, "bruno", 60, 2 * DAY);
    world_run(world, 20 * DAY);
    assert_int_equal(whole->start_time, reservation->period.until);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_draws_on_its_own_funding_before_the_shared),
        cmocka_unit_test(gpus_come_with_their_part_of_the_node),
        cmocka_unit_test(reservations_that_never_meet_share_one_gpu),
        cmocka_unit_test(others_backfill_up_to_its_start_and_return_at_its_end),
        cmocka_unit_test(a_holder_has_its_caps_on_top_of_the_reservation),
        cmocka_unit_test(a_job_that_names_it_waits_for_it_and_keeps_to_it),
        cmocka_unit_test(jobs_from_before_the_approval_finish),
        cmocka_unit_test(a_job_that_would_outlast_it_cannot_block_the_next),
        cmocka_unit_test(plans_for_after_its_end_do_not_keep_holders_out),
        cmocka_unit_test(without_backfill_nobody_waits_behind_a_job_that_is_shut_out),
        cmocka_unit_test(nor_while_its_holders_use_the_reservation),
        cmocka_unit_test(funded_cpus_are_reserved_once_with_or_without_gpus),
        cmocka_unit_test(a_partition_on_a_node_that_others_funded_needs_them_too),
        cmocka_unit_test(a_holders_large_job_is_not_starved_by_small_ones),
        cmocka_unit_test(a_partition_is_its_nodes_and_holders_fill_those_first),
        cmocka_unit_test(the_funded_type_of_gpu_is_the_one_reserved),
        cmocka_unit_test(maintenance_keeps_holders_off_too),
        cmocka_unit_test(a_promise_gives_way_to_a_reservation_and_is_kept_after_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
