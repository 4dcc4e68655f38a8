/* The arithmetic of a proposal, and what its approval does to the share tree. */
#include "fairshare/yearly_shares.h"
#include "world.h"

#define NODE "nodes: {n1: {cpus: 8, memory: 8G, gpus: 4}}\n"

/* `used` is what account a used, of 100 in all with b; negative for a year with no use. */
static GPtrArray *propose(World *world, double used)
{
    g_autoptr(GHashTable) usage = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    double rest = 100 - used;
    if (used >= 0) {
        g_hash_table_insert(usage, "a", &used);
        g_hash_table_insert(usage, "b", &rest);
    }
    return yearly_shares_propose(world->policy, 2025, usage, none);
}

static void expect(const GPtrArray *lines, const char *expected)
{
    g_autoptr(GString) shares = g_string_new(NULL);
    FOR_EACH(const YearlyShare, line, lines)
        g_string_append_printf(shares, "%s%s=%d", line_index ? " " : "", line->account,
                               (int)line->shares);
    assert_string_equal(shares->str, expected);
}

static void approve(World *world, GPtrArray *lines)
{
    FOR_EACH(YearlyShare, line, lines) {
        line->approved_at = world->now;
        line->starts = date_of(world->now, world->policy->zone) + 1;
    }
    g_ptr_array_extend_and_steal(world->decisions->yearly_shares, lines);
    world_reconsider(world);
}

static void the_three_fractions_are_blended_by_their_weights(void **state)
{
    g_autoptr(World) world = world_create(
        NODE "accounts: {a: {staff: 1, shares: 5}, b: {staff: 3, shares: 5}}\n"
             "funding: [{node: n1, gpus: 2, by: [a]}, {node: n1, gpus: 2, by: [a, b]}]\n"
             "yearly_shares: {staff: 2, past_usage: 1, funded_hardware: 1}");
    g_autoptr(GPtrArray) lines = propose(world, 80);
    expect(lines, "a=5125 b=4875"); /* 0.5 x 25% + 0.25 x 80% + 0.25 x 75% */
}

static void thirds_add_up(void **state)
{
    g_autoptr(World) world =
        world_create(NODE "accounts: {a: {staff: 1, shares: 8}, b: {staff: 1}, c: {staff: 1}}");
    g_autoptr(GPtrArray) lines = propose(world, -1);
    expect(lines, "a=3334 b=3333 c=3333");
}

static void with_nothing_to_go_by_the_shares_stay(void **state)
{
    g_autoptr(World) world = world_create(NODE "accounts: {a: {shares: 3}, b: {shares: 7}}");
    g_autoptr(GPtrArray) lines = propose(world, -1);
    expect(lines, "a=3000 b=7000");
}

static void a_new_sector_gets_its_staffs_part_and_never_nothing(void **state)
{
    g_autoptr(World) world = world_create(
        NODE "accounts: {a: {staff: 2, shares: 7}, b: {staff: 2}, new: {staff: 1}, unstaffed: {}}");
    g_autoptr(GPtrArray) lines = propose(world, 60);
    expect(lines, "a=4999 b=4000 new=1000 unstaffed=1");
}

static void a_project_keeps_its_exact_fraction_from_the_approved_date(void **state)
{
    g_autoptr(World) world =
        world_create(NODE "accounts: {a: {staff: 3}, b: {staff: 1}, p: {project: true}}");
    approve(world, propose(world, 75));
    assert_near(world_association(world, "a", NULL)->share, 1. / 3, 1e-12);
    world_run(world, DAY);
    assert_near(world_association(world, "a", NULL)->share, 0.5, 1e-12);
    assert_near(world_association(world, "p", NULL)->share, 1. / 3, 1e-12);

    submit(world, "stranger"); /* whose own account is as the file would have it: one of four */
    assert_near(world_association(world, "stranger", NULL)->share, 0.25, 1e-12);
}

static void nested_sectors_count_for_their_parent_and_divide_its_part(void **state)
{
    g_autoptr(World) world =
        world_create(NODE "accounts: {top: {shares: 9}, a: {parent: top, staff: 1, shares: 9}, b: "
                          "{parent: top, staff: 1}, c: {staff: 2}}");
    g_autoptr(GPtrArray) lines = propose(world, 90);
    expect(lines, "c=2500 top=7500 a=7000 b=3000");
}

static void the_others_give_way_to_an_adjusted_value(void **state)
{
    g_autoptr(World) world = world_create(NODE "accounts: {a: {staff: 1, shares: 6}, b: {staff: "
                                               "3}, c: {staff: 4}, p: {project: true, shares: 2}}");
    g_autoptr(GPtrArray) lines = propose(world, -1);
    ((YearlyShare *)lines->pdata[2])->adjusted = 0.2;
    assert_true(yearly_shares_divide(world->policy, lines, NULL));
    expect(lines, "a=1500 b=4500 c=2000 p=2000");
    ((YearlyShare *)lines->pdata[0])->adjusted = 0.61;
    assert_false(yearly_shares_divide(world->policy, lines, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_three_fractions_are_blended_by_their_weights),
        cmocka_unit_test(thirds_add_up),
        cmocka_unit_test(with_nothing_to_go_by_the_shares_stay),
        cmocka_unit_test(a_new_sector_gets_its_staffs_part_and_never_nothing),
        cmocka_unit_test(a_project_keeps_its_exact_fraction_from_the_approved_date),
        cmocka_unit_test(nested_sectors_count_for_their_parent_and_divide_its_part),
        cmocka_unit_test(the_others_give_way_to_an_adjusted_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
