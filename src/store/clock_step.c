#include "store/clock_step.h"

#include "store/mirror.h"
#include "store/sql.h"

#include <inttypes.h>

#define NOTE_BOOT "boot"

/* ?1 is the step and ?2 the present. What was dated just after the step must not move again. */
#define MOVED(column) column " = iif(" column " > 0, max(min(" column " + ?1, ?2), 1), 0)"
#define MOVED_IF_DUE(column) column " = " column " + ?1 WHERE " column " > ?2 - ?1"

// clang-format off
static const char *const moves[] = {
    "UPDATE runs SET " MOVED("submit_time") ", " MOVED("eligible_time") ", " MOVED("start_time") ", "
        MOVED("stuck_since") ", " MOVED("oldest_since") ","
        " promised_start = iif(promised_start > 0, promised_start + ?1, 0) WHERE end_time = 0",
    "UPDATE runs SET " MOVED_IF_DUE("begin_time") " AND end_time = 0 AND short_runs > 1",
    "UPDATE usage SET " MOVED("as_of") ", " MOVED("promise_start"),
    "UPDATE balances SET " MOVED("as_of"),
    "UPDATE pauses SET " MOVED("since") " WHERE user = 'fatiad'", /* some end with time or a boot */
    "UPDATE told SET " MOVED("time"),
    "UPDATE payload_info SET " MOVED_IF_DUE("expires"),
    "UPDATE logins SET " MOVED_IF_DUE("expires") " AND expires < 0x7fffffffffffffff", /* NEVER */
    "UPDATE alerts SET " MOVED_IF_DUE("closes_at"),
    "UPDATE outbox SET due = due + ?1 WHERE due > min(?2, ?2 - ?1)",
    "DELETE FROM share_marks WHERE time > ?2", /* or none would be added until then */
};
// clang-format on

static const char latest_time[] =
    "SELECT max(ifnull((SELECT max(as_of) FROM usage), 0),"
    " ifnull((SELECT max(max(submit_time, start_time)) FROM runs WHERE end_time = 0), 0))";

/* The engine takes a job that started before the boot for lost. */
static const char keep_starts_before_boot[] =
    "UPDATE runs SET start_time = ?1, submit_time = min(submit_time, ?1),"
    " eligible_time = min(eligible_time, ?1) WHERE end_time = 0 AND start_time > ?1";

/* These are too rare to keep prepared. */
static sqlite3_stmt *prepare(Store *store, const char *sql, int64_t first, int64_t second)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL);
    sqlite3_bind_int64(statement, 1, first);
    sqlite3_bind_int64(statement, 2, second);
    return statement;
}

static bool change(Store *store, const char *sql, int64_t first, int64_t second)
{
    sqlite3_stmt *statement = prepare(store, sql, first, second);
    sql_write(store, statement);
    sqlite3_finalize(statement);
    return sqlite3_changes(store->db) > 0;
}

/* Nothing tells how long a machine was off. But if its clock is now behind the store, it is
 * wrong, and the least wrong guess is no time at all. */
static Duration step_while_off(Store *store, const Boot *boot, Instant now)
{
    sqlite3_stmt *query = prepare(store, latest_time, 0, 0);
    sqlite3_step(query);
    Instant latest = sqlite3_column_int64(query, 0);
    sql_finish_for_commit(store, query);
    sqlite3_finalize(query);
    return latest > now ? boot->time - MIN_CLOCK_STEP - latest : 0;
}

bool store_follow_clock(Store *store, const Boot *boot, Instant now, Duration *step)
{
    g_autofree char *note = store_note(store, NOTE_BOOT);
    char *id = NULL;
    Instant noted = note ? g_ascii_strtoll(note, &id, 10) : 0;
    bool is_same_boot = note && g_str_equal(g_strchug(id), boot->id);
    *step = 0;
    if (is_same_boot && ABS(boot->time - noted) < MIN_CLOCK_STEP)
        return false;

    g_autofree char *text = g_strdup_printf("%" PRId64 " %s", boot->time, boot->id);
    store_set_note(store, NOTE_BOOT, text);
    if (!note)
        return false;
    *step = is_same_boot ? boot->time - noted : step_while_off(store, boot, now);
    for (size_t i = 0; *step && i < G_N_ELEMENTS(moves); i++)
        change(store, moves[i], *step, now);
    bool has_late_starts =
        !is_same_boot && change(store, keep_starts_before_boot, boot->time - MIN_CLOCK_STEP, 0);
    store->revision++;
    store->outbox_revision++;
    return *step || has_late_starts;
}
