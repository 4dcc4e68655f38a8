/* Slurm's rules for which a test with a real Slurm would need other dates or versions. */
#include "base/calendar.h"
#include "check.h"
#include "slurmctl/job_size.h"
#include "slurmctl/reservations.h"
#include "slurmctl/reserved_gpus.h"

#include <inttypes.h>

static GTimeZone *rome;

static Instant at(const char *text)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, rome);
    return g_date_time_to_unix(time) * SECOND;
}

static void assert_next(Recurrence recurrence, const char *after, const char *start)
{
    Instant first = at("2031-03-21T09:00:00"); /* a Friday, nine days before summer time */
    Reservation reservation = {
        .approved_at = 1, .period = {first, first + 30 * MINUTE}, .slurm.recurrence = recurrence};
    Period next = reservation_next_active_period(&reservation, at(after), rome);
    assert_int_equal(next.from, start ? at(start) : 0);
    assert_int_equal(next.until, start ? at(start) + 30 * MINUTE : 0);
}

static void a_reservation_recurs_at_its_time_of_day(void **state)
{
    assert_next(RECURS_NEVER, "2031-03-21T09:29:00", "2031-03-21T09:00:00");
    assert_next(RECURS_NEVER, "2031-03-21T09:30:00", NULL);
    assert_next(RECURS_HOURLY, "2031-03-21T09:30:00", "2031-03-21T10:00:00");
    assert_next(RECURS_HOURLY, "2031-03-22T12:10:00", "2031-03-22T12:00:00");
    assert_next(RECURS_DAILY, "2031-03-29T09:30:00", "2031-03-30T09:00:00");
    assert_next(RECURS_DAILY, "2031-11-03T09:15:00", "2031-11-03T09:00:00");
    assert_next(RECURS_WEEKDAY, "2031-03-21T09:30:00", "2031-03-24T09:00:00");
    assert_next(RECURS_WEEKEND, "2031-03-23T10:00:00", "2031-03-29T09:00:00");
    assert_next(RECURS_WEEKLY, "2031-03-28T09:30:00", "2031-04-04T09:00:00");
}

static bool is_own(Reservation *reservation, const char *flags, const char *nodes, Period period)
{
    g_autoptr(json_t) listed = json_pack("{s{}}", "1");
    json_t *item = json_object_get(listed, "1");
    item_set(item, "Flags", "%s", flags);
    item_set(item, "Nodes", "%s", nodes);
    item_set(item, "StartTime", "%" PRId64, period.from / SECOND);
    item_set(item, "EndTime", "%" PRId64, period.until / SECOND);
    return slurm_find_reservation(listed, reservation, rome) != NULL;
}

static void one_change_by_hand_leaves_a_reservation_fatias(void **state)
{
    const char *flags = "FLEX,IGNORE_JOBS,SPEC_NODES,NO_HOLD_JOBS_AFTER_END,MAGNETIC";
    Period period = {at("2031-06-01T00:00:00"), at("2031-07-01T00:00:00")};
    Period longer = {period.from, period.until + HOUR};
    Period shorter = {period.from + DAY, period.until - DAY};
    Reservation own = {.id = 1, .nodes = (char *[]){"n1", "n2", NULL}, .period = period};
    assert_false(is_own(&own, flags, "n[1-2]", period)); /* it is only requested */
    own.approved_at = period.from - DAY;
    assert_true(is_own(&own, flags, "n[1-2]", period));
    assert_true(is_own(&own, flags, "n[1-3]", period));
    assert_true(is_own(&own, flags, "n[1-2]", longer));
    assert_false(is_own(&own, flags, "n[1-3]", longer));
    assert_false(is_own(&own, "SPEC_NODES", "n[1-2]", period));
    assert_false(is_own(&own, flags, "n[1-2]", shorter));
    own.renewals = 1; /* so it may have reached Slurm late, and before its renewal */
    assert_true(is_own(&own, flags, "n[1-2]", shorter));

    own.is_maintenance = true;
    assert_true(is_own(&own, "MAINT,IGNORE_JOBS", "n[1-2]", period));
    assert_false(is_own(&own, "MAINT,IGNORE_JOBS", "n[1-2]", longer));
}

static bool can_reserve(const char *version, const char *gres, const char *tracked)
{
    g_autoptr(json_t) live = config_create();
    item_set(config_add(live, PART_FACTS, SLURM_CONF), "SLURM_VERSION", "%s", version);
    item_set(config_add(live, PART_NODE, "n1"), "Gres", "%s", gres);
    item_mark(config_add(live, PART_CONF, SLURM_CONF), "AccountingStorageTRES", tracked, true);
    return slurm_check_gpu_node(live, "n1", NULL, NULL);
}

static void some_gpus_are_reserved_only_where_slurm_holds_them(void **state)
{
    assert_false(can_reserve("23.11.10", "gpu:4", "gres/gpu"));
    assert_true(can_reserve("24.11.0", "gpu:4(S:0-1),shard:8", "gres/gpu"));
    assert_false(can_reserve("24.11.0", "gpu:4", "cpu"));
    assert_false(can_reserve("25.05.2", "gpu:a100:4(S:0,1)", "gres/gpu:a100"));
    assert_true(can_reserve("25.05.3", "gpu:a100:4(S:0,1)", "gres/gpu:a100"));
    assert_false(can_reserve("26.05.1", "gpu:a100:4", "gres/gpu"));
    assert_false(can_reserve("26.05.1", "shard:8", "gres/gpu"));
}

static void memory_is_billed_in_any_unit(void **state)
{
    g_autoptr(json_t) tres = json_pack("{sf sf}", "cpu", 4.0, "mem", 8192.0);
    g_autoptr(json_t) rates = json_array();
    assert_near(slurm_bill(tres, "", "", rates), 4, 0);
    assert_near(slurm_bill(tres, "Mem=2G", "", rates), 16, 0);
    assert_near(slurm_bill(tres, "mem=2", "", rates), 16384, 0);
    assert_near(slurm_bill(tres, "Mem=2M", "", rates), 16384, 0);
    assert_near(slurm_bill(tres, "CPU=1,Mem=256T", "", rates), 6, 0);
}

int main(void)
{
    rome = calendar_zone("Europe/Rome");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reservation_recurs_at_its_time_of_day),
        cmocka_unit_test(one_change_by_hand_leaves_a_reservation_fatias),
        cmocka_unit_test(some_gpus_are_reserved_only_where_slurm_holds_them),
        cmocka_unit_test(memory_is_billed_in_any_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
