/* The store's cache of decisions, its revision, and the kinds of its drains. */
#include "check.h"

#include "store/gpus.h"
#include "store/sql.h"

#include <glib/gstdio.h>

typedef struct {
    char *folder, *path;
    Store *store;
} Fixture;

static int open_store(void **state)
{
    Fixture *fixture = *state = g_new(Fixture, 1);
    fixture->folder = g_dir_make_tmp("fatia-store-XXXXXX", NULL);
    fixture->path = g_build_filename(fixture->folder, "fatia.db", NULL);
    fixture->store = store_open(fixture->path, NULL);
    return fixture->store == NULL;
}

static int remove_store(void **state)
{
    g_autofree Fixture *fixture = *state;
    store_close(fixture->store);
    g_autoptr(GDir) folder = g_dir_open(fixture->folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(fixture->folder, name, NULL);
        g_unlink(path);
    }
    int status = g_rmdir(fixture->folder);
    g_free(fixture->folder);
    g_free(fixture->path);
    return status;
}

static double top_up_of_ana(Store *store)
{
    g_autoptr(Decisions) decisions = store_decisions(store, NULL);
    return decisions_top_up(decisions, "ana");
}

static void decisions_are_read_again_only_after_one_is_written(void **state)
{
    const Fixture *fixture = *state;
    Store *store = fixture->store;
    store_add_top_up(store, &(UserHours){"ana", 1});
    assert_true(store_commit(store, NULL));
    assert_near(top_up_of_ana(store), 1, 0);

    /* The store cannot know of this change, so it would show only if the table were read. */
    sqlite3 *other = NULL;
    sqlite3_open(fixture->path, &other);
    assert_int_equal(sqlite3_exec(other, "UPDATE top_ups SET gpu_hours = 10", NULL, NULL, NULL), 0);
    sqlite3_close(other);
    store_set_drain(store, &(Drain){DRAIN_NODE, "gpu1", "fan"});
    assert_near(top_up_of_ana(store), 1, 0);

    store_add_top_up(store, &(UserHours){"ana", 2});
    assert_near(top_up_of_ana(store), 12, 0);
}

static void a_failed_commit_drops_the_cache_of_decisions(void **state)
{
    Store *store = ((const Fixture *)*state)->store;
    store_add_top_up(store, &(UserHours){"ana", 1});
    assert_true(store_commit(store, NULL));
    store_add_top_up(store, &(UserHours){"ana", 2});
    assert_near(top_up_of_ana(store), 3, 0);

    sqlite3_exec(store->db, "PRAGMA query_only = ON", NULL, NULL, NULL);
    store_set_drain(store, &(Drain){DRAIN_NODE, "gpu1", "fan"});
    assert_false(store_commit(store, NULL));
    assert_near(top_up_of_ana(store), 1, 0);
}

static void a_reader_sees_each_committed_decision(void **state)
{
    const Fixture *fixture = *state;
    g_autoptr(Store) reader = store_open_to_read(fixture->path, NULL);
    assert_near(top_up_of_ana(reader), 0, 0);
    store_add_top_up(fixture->store, &(UserHours){"ana", 1});
    assert_true(store_commit(fixture->store, NULL));
    assert_near(top_up_of_ana(reader), 1, 0);
}

static void only_writes_that_affect_the_scheduler_change_the_revision(void **state)
{
    Store *store = ((const Fixture *)*state)->store;
    int64_t revision = store_revision(store);
    store_set_balance(store, &(Balance){"physics", ""});
    assert_int_equal(store_revision(store), revision);
    store_set_drain(store, &(Drain){DRAIN_NODE, "gpu1", "fan"});
    assert_int_not_equal(store_revision(store), revision);
}

static void a_drain_keeps_its_kind(void **state)
{
    static const char *const names[] = {
        [DRAIN_NODE] = "gpu1", [DRAIN_PARTITION] = "gpu1", [DRAIN_GPU] = "GPU-0"};
    Store *store = ((const Fixture *)*state)->store;
    store_set_drain(store, &(Drain){DRAIN_NODE, "gpu1", "fan"});
    store_set_drain(store, &(Drain){DRAIN_PARTITION, "gpu1", "course"});
    store_set_withholding(store, &(Withholding){"GPU-0", "hot", .cause = CAUSE_ADMIN});

    for (DrainKind kind = DRAIN_NODE; kind <= DRAIN_GPU; kind++) {
        g_autoptr(GPtrArray) drains = store_drains(store, NULL);
        assert_int_equal(drains->len, G_N_ELEMENTS(names) - kind);
        for (guint i = 0; i < drains->len; i++) {
            const Drain *drain = drains->pdata[i];
            assert_between(drain->kind, kind, DRAIN_GPU);
            assert_string_equal(drain->name, names[drain->kind]);
        }
        store_set_drain(store, &(Drain){kind, (char *)names[kind]});
    }
    g_autoptr(GPtrArray) left = store_drains(store, NULL);
    assert_int_equal(left->len, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(decisions_are_read_again_only_after_one_is_written,
                                        open_store, remove_store),
        cmocka_unit_test_setup_teardown(a_failed_commit_drops_the_cache_of_decisions, open_store,
                                        remove_store),
        cmocka_unit_test_setup_teardown(a_reader_sees_each_committed_decision, open_store,
                                        remove_store),
        cmocka_unit_test_setup_teardown(only_writes_that_affect_the_scheduler_change_the_revision,
                                        open_store, remove_store),
        cmocka_unit_test_setup_teardown(a_drain_keeps_its_kind, open_store, remove_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
