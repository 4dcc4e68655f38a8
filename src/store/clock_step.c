#include "store/clock_step.h"

#include "store/notes.h"
#include "store/sql.h"

#include <inttypes.h>

#define NOTE_BOOT "boot"

/* ?1 is the step and ?2 the present. What was dated just after the step must not move again. */
#define MOVED(column) column " = iif(" column " > 0, max(min(" column " + ?1, ?2), 1), 0)"
#define MOVED_IF_DUE(column) column " = " column " + ?1 WHERE " column " > ?2 - ?1"

// clang-format off
QUERY moves[] = {
    {"UPDATE runs SET " MOVED("submit_time") ", " MOVED("eligible_time") ", " MOVED("start_time") ", "
        MOVED("stuck_since") ", " MOVED("oldest_since") ","
        " promised_start = iif(promised_start > 0, promised_start + ?1, 0) WHERE end_time = 0"},
    {"UPDATE runs SET " MOVED_IF_DUE("begin_time") " AND end_time = 0 AND short_runs > 1"},
    {"UPDATE usage SET " MOVED("as_of") ", " MOVED("promise_start")},
    {"UPDATE balances SET " MOVED("as_of")},
    {"UPDATE pauses SET " MOVED("since") " WHERE user = 'fatiad'"}, /* some end with time or a boot */
    {"UPDATE told SET " MOVED("time")},
    {"UPDATE payload_info SET " MOVED_IF_DUE("expires")},
    {"UPDATE logins SET " MOVED_IF_DUE("expires") " AND expires < 0x7fffffffffffffff"}, /* NEVER */
    {"UPDATE alerts SET " MOVED_IF_DUE("closes_at")},
    {"UPDATE outbox SET due = due + ?1 WHERE due > min(?2, ?2 - ?1)"},
    {"DELETE FROM share_marks WHERE time > ?2"}, /* or none would be added until then */
};
// clang-format on

/* Makes every running job start before the boot, so that the engine counts it as lost. Returns
 * whether any job was changed. */
static bool keep_starts_before(Store *store, const Boot *boot)
{
    QUERY move = {"UPDATE runs SET start_time = ?1, submit_time = min(submit_time, ?1),"
                  " eligible_time = min(eligible_time, ?1) WHERE end_time = 0 AND start_time > ?1"};
    sql_write(BIND(store, &move, NUMBER(boot->time - MIN_CLOCK_STEP)));
    return sqlite3_changes(store->db) > 0;
}

/* Nothing says how long a machine was off. But if its clock is now behind the store, the clock is
 * wrong, and the best guess is that no time has passed. */
static Duration step_while_off(Store *store, const Boot *boot, Instant now)
{
    QUERY find = {
        "SELECT max(ifnull((SELECT max(as_of) FROM usage), 0),"
        " ifnull((SELECT max(max(submit_time, start_time)) FROM runs WHERE end_time = 0), 0))"};
    Instant latest = sql_read_number(BIND(store, &find));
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
        sql_write(BIND(store, &moves[i], NUMBER(*step), NUMBER(now)));
    bool has_late_starts = !is_same_boot && keep_starts_before(store, boot);
    store->revision++;
    store->outbox_revision++;
    return *step || has_late_starts;
}
