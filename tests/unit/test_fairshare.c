/* Factors and priorities against what Slurm computed from the same usage. */
#include "world.h"

#include <string.h>

#define PRINTED 1e-6 /* sshare's six decimals */
#define CLUSTER                                                                                    \
    "nodes: {gpu1: {cpus: 96, memory: 384G}, gpu2: {cpus: 64, memory: 256G},\n"                    \
    "        cpu1: {cpus: 32, memory: 64G}}\n"                                                     \
    "qos: {normal: {default: true, priority: 10}, quota: {priority: 10}, long: {priority: 5},\n"   \
    "      interactive: {priority: 20}}\n"                                                         \
    "priority: {max_age: 600s, weights: {age: 10000, fairshare: 100000, size: 1000, qos: "         \
    "10000}}\n"

static const char *const algorithms[] = {"classic", "depth-oblivious", "fair-tree"};

/* The lines of a recording, split at "|". */
static GPtrArray *read_rows(const char *tree, const char *kind, const char *algorithm)
{
    g_autofree char *name = g_strjoin(".", tree, kind, algorithm, NULL);
    g_autofree char *path = g_strdup_printf(RECORDINGS "/fairshare/%s.txt", name);
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (char **line = lines + 1; *line; line++)
        if (**line)
            g_ptr_array_add(rows, g_strsplit(g_strchug(*line), "|", -1));
    return rows;
}

static double number(const char *text)
{
    return g_ascii_strtod(text, NULL);
}

/* A policy gives a user shares in one account only, so each association is a user of its own. */
static char *member(const char *user, const char *account)
{
    return *user ? g_strconcat(user, g_str_equal(user, ROOT) ? NULL : "_", account, NULL) : NULL;
}

static World *build_tree(const char *tree, const char *algorithm)
{
    enum { ACCOUNT, PARENT, USER, SHARES };
    g_autoptr(GString) text = g_string_new(CLUSTER);
    g_autoptr(GString) users = g_string_new("users:\n");
    g_autofree char *word = g_strdelimit(g_strdup(algorithm), "-", '_');
    g_string_append_printf(text, "fairshare: {algorithm: %s}\naccounts:\n", word);
    g_autoptr(GPtrArray) rows = read_rows(tree, "assoc", NULL);
    FOR_EACH(char *, row, rows) {
        g_autofree char *user = member(row[USER], row[ACCOUNT]);
        if (!g_str_equal(row[ACCOUNT], ROOT))
            g_string_append_printf(user ? users : text, "  %s: {%s: %s, shares: %s}\n",
                                   user ? user : row[ACCOUNT], user ? "account" : "parent",
                                   user ? row[ACCOUNT] : row[PARENT], row[SHARES]);
    }
    return world_create(g_string_append(text, users->str)->str);
}

/* The jobs ran equally long, so their billing gives the usage with more digits than Slurm shows. */
static void charge_jobs(World *world)
{
    enum { USER = 1, ACCOUNT, SECONDS = 4, TRES };
    g_autoptr(GPtrArray) rows = read_rows("mixed", "jobs", NULL);
    FOR_EACH(char *, row, rows) {
        g_auto(GStrv) tres = g_strsplit(row[TRES], ",", -1);
        const char *gpus = g_environ_getenv(tres, "gres/gpu");
        Resources held = {(int64_t)number(g_environ_getenv(tres, "cpu")),
                          .gpus = gpus ? (int64_t)number(gpus) : 0};
        assert_true(size_parse_slurm(g_environ_getenv(tres, "mem"), &held.memory, NULL));
        g_autofree char *user = member(row[USER], row[ACCOUNT]);
        world_charge(world, row[ACCOUNT], user,
                     resources_cost(&held, &world->policy->billing) * number(row[SECONDS]));
    }
}

/* Everybody used exactly their share. */
static void charge_shares(World *world)
{
    FOR_EACH(const User, user, world->policy->users.all)
        world_charge(world, user->account, user->name,
                     1679.79 * world_association(world, user->account, user->name)->share);
}

static void compare_with_sshare(World *world, const char *tree, const char *algorithm)
{
    enum { ACCOUNT, USER, NORM_SHARES = 3, NORM_USAGE = 5, EFFECTIVE, FACTOR, LEVEL_FS };
    bool is_fair_tree = g_str_equal(algorithm, "fair-tree");
    g_autoptr(GPtrArray) rows = read_rows(tree, "sshare", algorithm);
    FOR_EACH(char *, row, rows) {
        g_autofree char *user = member(row[USER], row[ACCOUNT]);
        const Association *ours = world_association(world, row[ACCOUNT], user);
        assert_near(is_fair_tree ? ours->level_share : ours->share, number(row[NORM_SHARES]),
                    PRINTED);
        assert_near(ours->effective_usage, number(row[EFFECTIVE]), PRINTED);
        if (*row[NORM_USAGE])
            assert_near(ours->site_usage, number(row[NORM_USAGE]), PRINTED);
        if (is_fair_tree && *row[LEVEL_FS])
            assert_near(ours->level_fs, number(row[LEVEL_FS]), PRINTED);
        /* Rounding split Slurm's tie between ana and the others. */
        bool is_tie = is_fair_tree && g_str_equal(tree, "even") && g_str_equal(row[USER], "ana");
        if (*row[FACTOR])
            assert_near(ours->factor, is_tie ? 1 : number(row[FACTOR]), PRINTED);
    }
}

static void factors_of_even_groups(void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(algorithms); i++) {
        g_autoptr(World) world = build_tree("even", algorithms[i]);
        charge_shares(world);
        compare_with_sshare(world, "even", algorithms[i]);
    }
}

static void factors_of_a_mixed_tree(void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(algorithms); i++) {
        g_autoptr(World) world = build_tree("mixed", algorithms[i]);
        charge_jobs(world);
        compare_with_sshare(world, "mixed", algorithms[i]);
    }
}

static Instant time_of_pass(const char *algorithm)
{
    g_autofree char *path = g_strdup_printf(RECORDINGS "/fairshare/mixed.sprio.%s.txt", algorithm);
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return (Instant)number(strstr(text, "computed at ") + strlen("computed at ")) * SECOND;
}

static void priorities(void **state)
{
    enum { ID = 1, USER, ACCOUNT, QOS, NODES, CPUS, NICE, ACCRUE_TIME, PRIORITY, COLUMNS };
    int compared = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(algorithms); i++) {
        g_autoptr(World) world = build_tree("mixed", algorithms[i]);
        charge_jobs(world);
        Instant pass = time_of_pass(algorithms[i]);
        g_autoptr(GPtrArray) rows = read_rows("mixed", "sprio", algorithms[i]);
        FOR_EACH(char *, row, rows) {
            if (g_strv_length(row) != COLUMNS || !number(row[ID]))
                continue;
            g_autofree char *user = member(row[USER], row[ACCOUNT]);
            world->now = (Instant)number(row[ACCRUE_TIME]) * SECOND;
            const Job *job =
                submit(world, user, .qos = row[QOS], .nodes = (int64_t)number(row[NODES]),
                       .cpus = (int64_t)(number(row[CPUS]) / number(row[NODES])),
                       .nice = (int64_t)number(row[NICE]));
            sched_shares(world->sched, pass);
            QueueStatus status = sched_queue_status(world->sched, job);
            assert_int_equal(queue_status_whole_priority(&status, job), number(row[PRIORITY]));
            compared++;
        }
    }
    assert_int_equal(compared, 39);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(factors_of_even_groups),
        cmocka_unit_test(factors_of_a_mixed_tree),
        cmocka_unit_test(priorities),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
