#include "store/migrations.h"

#include "base/error.h"
#include "store/integrity.h"

#define APPLICATION_ID 0x46415449 /* "FATI" */

/* The first format that was released. */
enum { OLDEST_FORMAT = 5 };

/* The schema of OLDEST_FORMAT. It never changes: add a step instead.
 * Columns are named after the fields in model/. Times are in microseconds, and dates are
 * days, from 1 January of the year 1. */
static const char schema[] =
    "CREATE TABLE runs ("
    "  key INTEGER PRIMARY KEY,"
    "  source TEXT NOT NULL DEFAULT 'local', id INTEGER NOT NULL,"
    "  submit_time INTEGER NOT NULL, attempt INTEGER NOT NULL DEFAULT 0,"
    "  superseded INTEGER, payload_key INTEGER, kind INTEGER, submit_line TEXT,"
    "  uid INTEGER, gid INTEGER, user TEXT, account TEXT, qos TEXT, partition TEXT,"
    "  name TEXT, comment TEXT, command TEXT, work_dir TEXT, input TEXT, output TEXT, errors TEXT,"
    "  asked_nodes INTEGER, asked_tasks INTEGER, asked_tasks_per_node INTEGER,"
    "  asked_cpus_per_task INTEGER, asked_cpus_per_gpu INTEGER, asked_min_cpus INTEGER,"
    "  asked_memory INTEGER, asked_memory_per_cpu INTEGER, asked_memory_per_gpu INTEGER,"
    "  asked_gpus INTEGER, asked_gpus_per_node INTEGER, asked_gpus_per_task INTEGER,"
    "  asked_time_limit INTEGER, asked_overcommit INTEGER,"
    "  shape_nodes INTEGER, shape_each_cpus INTEGER, shape_each_memory INTEGER,"
    "  shape_each_gpus INTEGER, shape_time_limit INTEGER, shape_exclusive INTEGER,"
    "  shape_gpu_type TEXT, shape_only_node TEXT, nice INTEGER,"
    "  array_id INTEGER, array_tasks TEXT, array_throttle INTEGER,"
    "  array_count INTEGER, array_min INTEGER, array_max INTEGER, array_step INTEGER,"
    "  warning_signal INTEGER, warning_reach INTEGER, warning_before INTEGER, requeue INTEGER,"
    "  dependency TEXT, cancel_if_never INTEGER, begin_time INTEGER, deadline INTEGER,"
    "  state INTEGER, hold INTEGER, gate INTEGER, stop INTEGER,"
    "  eligible_time INTEGER, start_time INTEGER, end_time INTEGER, stuck_since INTEGER,"
    "  oldest_since INTEGER, promised_start INTEGER, billing REAL, usage_factor REAL,"
    "  node_list TEXT, cpu_list TEXT, gpu_uuids BLOB,"
    "  exit_code INTEGER, exit_signal INTEGER, cancelled_by INTEGER, failure TEXT,"
    "  reservation TEXT, reserved_in TEXT, quota_rate REAL, quota_time INTEGER, notice TEXT,"
    "  mail_types INTEGER, mail_user TEXT, use_seconds REAL, use_cpu_seconds REAL,"
    "  use_peak_memory REAL, use_read REAL, use_written REAL, use_gpu_seconds REAL,"
    "  use_gpu_busy_seconds REAL, use_gpu_memory REAL, use_joules REAL,"
    "  UNIQUE (source, id, submit_time, attempt));"
    "CREATE INDEX runs_by_end ON runs (end_time);"
    "CREATE INDEX runs_by_array ON runs (array_id, array_tasks) WHERE array_id > 0;"
    "CREATE INDEX runs_on_quota ON runs (user) WHERE quota_rate > 0;"
    "CREATE TABLE steps ("
    "  run INTEGER REFERENCES runs, number INTEGER, name TEXT, state INTEGER,"
    "  start_time INTEGER, end_time INTEGER, tasks INTEGER, cpus INTEGER, gpus INTEGER,"
    "  exit_code INTEGER, exit_signal INTEGER, pid INTEGER,"
    "  user_time INTEGER, system_time INTEGER, peak_memory INTEGER,"
    "  has_traffic INTEGER, read INTEGER, written INTEGER, major_faults INTEGER,"
    "  PRIMARY KEY (run, number)) WITHOUT ROWID;"
    "CREATE TABLE payloads ("
    "  key INTEGER PRIMARY KEY, expires INTEGER,"
    "  script TEXT, arguments BLOB, environment BLOB, submit_dir TEXT,"
    "  umask INTEGER, open_mode INTEGER);"
    "CREATE INDEX payloads_by_expiry ON payloads (expires) WHERE expires IS NOT NULL;"
    "CREATE TABLE pauses ("
    "  is_partition INTEGER, name TEXT, reason TEXT, user TEXT, since INTEGER,"
    "  PRIMARY KEY (is_partition, name)) WITHOUT ROWID;"
    "CREATE TABLE usage ("
    "  account TEXT, user TEXT, amount REAL NOT NULL, as_of INTEGER NOT NULL,"
    "  PRIMARY KEY (account, user)) WITHOUT ROWID;"
    "CREATE TABLE grants ("
    "  id INTEGER PRIMARY KEY, decided INTEGER, user TEXT, qos TEXT, until INTEGER,"
    "  asked_at INTEGER, decided_at INTEGER, reason TEXT, decided_by TEXT, note TEXT);"
    "CREATE TABLE top_ups (key INTEGER PRIMARY KEY, user TEXT, gpu_hours REAL);"
    "CREATE TABLE allotments ("
    "  key INTEGER PRIMARY KEY, year INTEGER, approved_at INTEGER, approved_by TEXT,"
    "  starts INTEGER, account TEXT, parent TEXT, is_project INTEGER,"
    "  amount_staff REAL, amount_past_usage REAL, amount_funded_hardware REAL,"
    "  fraction_staff REAL, fraction_past_usage REAL, fraction_funded_hardware REAL,"
    "  weight_staff REAL, weight_past_usage REAL, weight_funded_hardware REAL,"
    "  [current] REAL, blend REAL, adjusted REAL, shares INTEGER);"
    "CREATE TABLE reservations ("
    "  id INTEGER PRIMARY KEY, decided INTEGER, is_maintenance INTEGER, requester TEXT,"
    "  [group] TEXT, purpose TEXT, notes TEXT, users BLOB, accounts BLOB,"
    "  nodes BLOB, partition TEXT, gpus INTEGER, cpus INTEGER,"
    "  period_from INTEGER, period_until INTEGER, renewals INTEGER, renewal_until INTEGER,"
    "  request_asked_at INTEGER, request_roles BLOB, request_approvers BLOB,"
    "  renewal_asked_at INTEGER, renewal_roles BLOB, renewal_approvers BLOB,"
    "  approved_at INTEGER, closed_at INTEGER, closed_by TEXT, reason TEXT);"
    "CREATE TABLE pieces ("
    "  key INTEGER PRIMARY KEY, reservation INTEGER REFERENCES reservations, node TEXT,"
    "  funders BLOB, gpu_type TEXT, size_cpus INTEGER, size_memory INTEGER, size_gpus INTEGER);"
    "CREATE TABLE audit ("
    "  id INTEGER PRIMARY KEY, time INTEGER, actor TEXT, [action] TEXT, subject TEXT,"
    "  detail TEXT, reason TEXT, concerns TEXT);"
    "CREATE TABLE terms (subject TEXT PRIMARY KEY, text TEXT) WITHOUT ROWID;"
    "CREATE TABLE forecasts ("
    "  subject_id INTEGER, subject_task INTEGER, sighting INTEGER, made INTEGER,"
    "  prospect_early INTEGER, prospect_likely INTEGER, prospect_late INTEGER,"
    "  traits TEXT, guess REAL, weight REAL,"
    "  PRIMARY KEY (subject_id, subject_task, sighting)) WITHOUT ROWID;"
    "CREATE TABLE gpu_uses ("
    "  run INTEGER REFERENCES runs, place INTEGER, uuid TEXT, [index] INTEGER,"
    "  seconds REAL, busy_seconds REAL, peak_memory REAL, joules REAL, metered_seconds REAL,"
    "  counter REAL, counted_at REAL, PRIMARY KEY (run, place)) WITHOUT ROWID;"
    "CREATE TABLE known_gpus (uuid TEXT, model TEXT, [index] INTEGER);"
    "CREATE TABLE traces ("
    "  run INTEGER REFERENCES runs, measure INTEGER, gpu INTEGER, step INTEGER, samples TEXT,"
    "  is_thin INTEGER, saved INTEGER, UNIQUE (run, measure, gpu));"
    "CREATE INDEX traces_by_age ON traces (is_thin, saved);"
    "CREATE TABLE share_marks ("
    "  time INTEGER, expires INTEGER, account TEXT, user TEXT,"
    "  share REAL, usage_hours REAL, usage_fraction REAL, factor REAL);"
    "CREATE INDEX share_marks_by_time ON share_marks (time);"
    "CREATE INDEX share_marks_by_expiry ON share_marks (expires);"
    "CREATE TABLE alerts ("
    "  id INTEGER PRIMARY KEY, time INTEGER, kind TEXT, recipients BLOB, job TEXT,"
    "  title TEXT, message TEXT, series TEXT, array INTEGER, closes_at INTEGER, count INTEGER,"
    "  plural TEXT, others BLOB);"
    "CREATE INDEX alerts_by_series ON alerts (series, time) WHERE series IS NOT NULL;"
    "CREATE INDEX alerts_by_array ON alerts (array) WHERE array > 0;"
    "CREATE TABLE inbox ("
    "  user TEXT, alert INTEGER, is_cleared INTEGER, PRIMARY KEY (user, alert)) WITHOUT ROWID;"
    "CREATE INDEX inbox_by_alert ON inbox (alert);"
    "CREATE TABLE outbox ("
    "  key INTEGER PRIMARY KEY, alert INTEGER, outlet INTEGER, address TEXT, due INTEGER);"
    "CREATE INDEX outbox_by_due ON outbox (outlet, due);"
    "CREATE TRIGGER forget_alert AFTER DELETE ON alerts BEGIN"
    "  DELETE FROM inbox WHERE alert = old.id; END;"
    "CREATE TABLE told (cause TEXT PRIMARY KEY, time INTEGER) WITHOUT ROWID;"
    "CREATE INDEX told_by_time ON told (time);"
    "CREATE TABLE logins ("
    "  digest TEXT PRIMARY KEY, kind INTEGER, user TEXT, uid INTEGER, expires INTEGER)"
    "  WITHOUT ROWID;"
    "CREATE TABLE notes (subject TEXT PRIMARY KEY, text TEXT);";

/* Each step makes the next format, from OLDEST_FORMAT on. A released step never changes. */
static const char *const steps[] = {
    /* The expiry moves out of payloads, since changing it there rewrites the whole script. */
    "CREATE TABLE payload_info ("
    "  key INTEGER PRIMARY KEY, uid INTEGER, bytes INTEGER, expires INTEGER);"
    "INSERT INTO payload_info SELECT key, uid, ifnull(length(script), 0) +"
    "  ifnull(length(arguments), 0) + ifnull(length(environment), 0), expires"
    "  FROM payloads LEFT JOIN runs USING (key);"
    "DROP INDEX payloads_by_expiry;"
    "CREATE INDEX payloads_by_expiry ON payload_info (expires) WHERE expires IS NOT NULL;"
    "CREATE TRIGGER forget_payload AFTER DELETE ON payload_info BEGIN"
    "  DELETE FROM payloads WHERE key = old.key; END;"
    "ALTER TABLE runs ADD COLUMN admin_settings BLOB;"
    "ALTER TABLE usage ADD COLUMN promise_start INTEGER;"
    "ALTER TABLE usage ADD COLUMN promise_site_time INTEGER;"
    "CREATE TABLE balances ("
    "  account TEXT, user TEXT, amount REAL NOT NULL, as_of INTEGER NOT NULL,"
    "  PRIMARY KEY (account, user)) WITHOUT ROWID;"
    /* A promise for over five years ahead had no date, and such a one is no longer made. */
    "UPDATE runs SET promised_start = 0"
    "  WHERE end_time = 0 AND promised_start - oldest_since > 5 * 365 * 864e8;"
    "ALTER TABLE payloads ADD COLUMN limits TEXT;"
    "ALTER TABLE payloads ADD COLUMN user_env INTEGER;"
    "ALTER TABLE payloads ADD COLUMN user_env_timeout INTEGER;"
    "ALTER TABLE runs ADD COLUMN short_runs INTEGER;"
    "ALTER TABLE runs ADD COLUMN owner_state INTEGER;"
    "ALTER TABLE runs ADD COLUMN canceller TEXT;"
    "ALTER TABLE known_gpus ADD COLUMN type TEXT;"
    "ALTER TABLE pauses ADD COLUMN cause INTEGER;"
    /* The only pauses that the daemon stored by itself were for CAUSE_NO_ANSWER. */
    "UPDATE pauses SET cause = 1 WHERE user = 'fatiad' AND NOT is_partition;"
    "ALTER TABLE runs ADD COLUMN het_id INTEGER;"
    /* An earlier login may have been made under LOCK_PAM or LOCK_POLICY. */
    "ALTER TABLE logins ADD COLUMN locks INTEGER DEFAULT 6;"
    /* The English of each alert becomes the values of the wording "format_5". In `others`, a NUL
     * ends each title. */
    "ALTER TABLE alerts ADD COLUMN items TEXT;"
    "UPDATE alerts SET title = NULL, message = NULL, plural = NULL, others = NULL, items = ("
    "  WITH RECURSIVE split (item, rest) AS ("
    "    SELECT json_object('wording', 'format_5', 'title', title, 'message', message,"
    "      'plural', plural), others"
    "    UNION ALL SELECT json_object('wording', 'format_5',"
    "      'title', CAST(substr(rest, 1, instr(rest, x'00') - 1) AS TEXT)),"
    "      substr(rest, instr(rest, x'00') + 1) FROM split WHERE instr(rest, x'00'))"
    "  SELECT json_group_array(json(item)) FROM split);",
};

#define LATEST_FORMAT (OLDEST_FORMAT + (int)G_N_ELEMENTS(steps))

static bool read_number(sqlite3 *db, const char *sql, int *number, GError **error)
{
    sqlite3_stmt *query = NULL;
    bool found = sqlite3_prepare_v2(db, sql, -1, &query, NULL) == SQLITE_OK &&
                 sqlite3_step(query) == SQLITE_ROW;
    if (found)
        *number = sqlite3_column_int(query, 0);
    else
        integrity_explain(db, error);
    sqlite3_finalize(query);
    return found;
}

bool migrations_read_format(sqlite3 *db, int *format, GError **error)
{
    int application = 0;
    if (!read_number(db, "PRAGMA user_version", format, error) ||
        !read_number(db, "PRAGMA application_id", &application, error))
        return false;
    if (application != APPLICATION_ID || *format < 1)
        return fail(error, ERROR_FAILED, "it is another program's database; use another --state");
    if (*format < OLDEST_FORMAT)
        return fail(error, ERROR_FAILED,
                    "its format is %d, which was never released, and this fatiad reads %d to %d; "
                    "use another --state",
                    *format, OLDEST_FORMAT, LATEST_FORMAT);
    return *format <= LATEST_FORMAT ||
           fail(error, ERROR_FAILED,
                "its format is %d, and this fatiad reads up to %d; install the newer Fatia",
                *format, LATEST_FORMAT);
}

bool migrations_apply(sqlite3 *db, int format, GError **error)
{
    g_autoptr(GString) sql = g_string_new("BEGIN;");
    if (format == 0)
        g_string_append(sql, schema);
    for (int from = MAX(format, OLDEST_FORMAT); from < LATEST_FORMAT; from++)
        g_string_append(sql, steps[from - OLDEST_FORMAT]);
    if (format < LATEST_FORMAT)
        g_string_append_printf(sql, "PRAGMA application_id = %d; PRAGMA user_version = %d;",
                               APPLICATION_ID, LATEST_FORMAT);
    g_string_append(sql, "COMMIT; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;");
    return sqlite3_exec(db, sql->str, NULL, NULL, NULL) == SQLITE_OK ||
           integrity_explain(db, error);
}
