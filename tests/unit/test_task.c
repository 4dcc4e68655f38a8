/* Tasks, and the hooks that run after a commit. */
#include "check.h"

#include "os/task.h"
#include "store/mirror.h"
#include "store/space.h"
#include "store/sql.h"

#include <poll.h>

typedef struct {
    atomic_bool may_return;
    atomic_int done, destroyed;
} Counts;

static void await_permission(void *data, const atomic_bool *is_cancelled)
{
    while (!((Counts *)data)->may_return)
        g_usleep(100);
}

static void await_cancel(void *data, const atomic_bool *is_cancelled)
{
    while (!*is_cancelled)
        g_usleep(100);
}

static void count_done(void *data)
{
    ((Counts *)data)->done++;
}

static void count_destroyed(void *data)
{
    ((Counts *)data)->destroyed++;
}

static bool wakes_within(int milliseconds)
{
    return poll(&(struct pollfd){task_wake_fd(), POLLIN}, 1, milliseconds) == 1;
}

static void a_task_ends_only_when_the_loop_collects_it(void **state)
{
    Counts counts = {0};
    task_start(await_permission, count_done, &counts);
    task_collect();
    assert_false(wakes_within(0));
    counts.may_return = true;
    assert_true(wakes_within(30000));
    assert_int_equal(counts.done, 0);
    task_collect();
    task_collect();
    assert_int_equal(counts.done, 1);
    assert_false(wakes_within(0));
}

static void a_task_that_outlasts_a_wait_can_be_cancelled(void **state)
{
    Counts counts = {0};
    Task *task = task_start(await_cancel, count_done, &counts);
    assert_false(task_wait(task, SECOND / 100));
    task_cancel(task);
    assert_true(task_wait(task, 30 * SECOND));
    task_collect();
    assert_int_equal(counts.done, 1);
}

static void an_abandoned_task_delays_nothing_and_frees_its_data(void **state)
{
    static Counts hung;
    static Counts other = {.may_return = true};
    task_abandon(task_start(await_permission, count_done, &hung), count_destroyed);
    task_start(await_permission, count_done, &other);
    task_wait_all();
    assert_int_equal(other.done, 1);
    assert_int_equal(hung.destroyed, 0);

    hung.may_return = true;
    for (int i = 0; i < 30000 && !hung.destroyed; i++)
        g_usleep(1000);
    task_collect();
    assert_int_equal(hung.destroyed, 1);
    assert_int_equal(hung.done, 0);
}

static void note_result(void *results, const GError *failure)
{
    g_string_append(results, failure ? "undone " : "saved ");
}

static void a_hook_hears_once_how_its_commit_ended(void **state)
{
    g_autoptr(Store) store = store_open_in_memory(NULL);
    g_autoptr(GString) results = g_string_new(NULL);
    store_set_note(store, "note", "first");
    store_after_commit(store, note_result, results);
    assert_string_equal(results->str, "");
    assert_true(store_commit_without_engine(store, NULL));

    sqlite3_exec(store->db, "PRAGMA query_only = ON", NULL, NULL, NULL);
    store_set_note(store, "note", "second");
    store_after_commit(store, note_result, results);
    assert_false(store_commit_without_engine(store, NULL));
    assert_true(store_commit_without_engine(store, NULL));
    assert_string_equal(results->str, "saved undone ");
    g_autofree char *note = store_note(store, "note");
    assert_string_equal(note, "first");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_ends_only_when_the_loop_collects_it),
        cmocka_unit_test(a_task_that_outlasts_a_wait_can_be_cancelled),
        cmocka_unit_test(an_abandoned_task_delays_nothing_and_frees_its_data),
        cmocka_unit_test(a_hook_hears_once_how_its_commit_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
