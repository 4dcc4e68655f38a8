/* statements.c - every query. */
#include "model/alert.h"
#include "model/gpus.h"
#include "store/logins.h"
#include "store/mirror.h"
#include "store/sql.h"

const Field stored_usage_fields[] = {
    NAMED_FIELD(StoredUsage, account, "account"),
    NAMED_FIELD(StoredUsage, user, "user"),
    NAMED_FIELD(StoredUsage, usage.amount, "amount"),
    NAMED_FIELD(StoredUsage, usage.as_of, "as_of"),
    NAMED_FIELD(StoredUsage, promise.start, "promise_start"),
    NAMED_FIELD(StoredUsage, promise.site_time, "promise_site_time"),
    {0},
};

const Field balance_fields[] = {
    NAMED_FIELD(Balance, account, "account"),
    NAMED_FIELD(Balance, user, "user"),
    NAMED_FIELD(Balance, amount.amount, "amount"),
    NAMED_FIELD(Balance, amount.as_of, "as_of"),
    {0},
};

const Field key_value_fields[] = {
    NAMED_FIELD(KeyValue, subject, "subject"), NAMED_FIELD(KeyValue, text, "text"), {0}};

#define RUN_END "coalesce(nullif(stuck_since, 0), nullif(end_time, 0), ?2)"
#define QUOTA_HOURS                                                                                \
    "sum(quota_rate * min(" RUN_END                                                                \
    " - start_time, quota_time)) / 36e8 FROM runs WHERE quota_rate > 0 AND +end_time > 0"
#define LATEST_RUNS "SELECT COLUMNS FROM runs WHERE NOT superseded AND "
#define TASKS_OF_ARRAY LATEST_RUNS "+source = 'local' AND array_id > 0 AND array_id = ? AND "

#define SKIMMED                                                                                    \
    "SELECT user, account, qos, eligible_time, start_time, end_time, stuck_since, shape_nodes,"    \
    " shape_each_cpus, shape_each_gpus, shape_each_memory, billing, usage_factor, use_seconds,"    \
    " use_cpu_seconds, use_peak_memory, use_gpu_seconds, use_gpu_busy_seconds, use_joules"
#define RUNS_OF_PERIOD                                                                             \
    "start_time > 0 AND (start_time < ?2 OR eligible_time BETWEEN 1 AND ?2) AND"                   \
    " (+end_time = 0 OR +end_time >= ?1)"

const StatementText statements[STATEMENT_COUNT] = {
    [BEGIN] = {NULL, "BEGIN"},
    [COMMIT] = {NULL, "COMMIT"},
    [NEXT_KEY] = {NULL, "SELECT 1 + ifnull(max(key), 0) FROM runs"},
    [NEXT_ID] = {NULL, "SELECT 1 + ifnull((SELECT max(id) FROM runs WHERE source = 'local'), 0)"},
    [ADD_JOB] = {job_fields, "INSERT INTO runs (COLUMNS) VALUES (PLACEHOLDERS)"},
    [IMPORT_JOB] = {job_fields,
                    "INSERT OR IGNORE INTO runs (source, COLUMNS) VALUES (?, PLACEHOLDERS)"},
    [PAGE_OF_JOBS] = {job_fields, "SELECT COLUMNS FROM runs WHERE key > ? ORDER BY key LIMIT ?"},
    [UPDATE_JOB] = {job_fields, "UPDATE runs SET (COLUMNS) = (PLACEHOLDERS) WHERE key = ?1"},
    [ACTIVE_JOBS] = {job_fields, "SELECT COLUMNS FROM runs WHERE end_time = 0"},
    [ENDED_IN] = {job_fields,
                  "SELECT COLUMNS FROM runs WHERE end_time >= max(?, 1) AND end_time < ?"},
    [NTH_END] = {NULL,
                 "SELECT end_time FROM runs WHERE end_time > ? ORDER BY end_time LIMIT 1 OFFSET ?"},
    [ENDED_WITH_ID] = {job_fields, "SELECT COLUMNS FROM runs WHERE +end_time > 0 AND"
                                   " +source = 'local' AND ((source = 'local' AND id = ?1) OR "
                                   "(array_id > 0 AND array_id = ?1))"},
    [RUNS_WITH_SAME_ID] = {job_fields,
                           "SELECT COLUMNS FROM runs WHERE key IN ("
                           "SELECT key FROM runs WHERE source = 'local' AND id = ?1 UNION ALL "
                           "SELECT key FROM runs WHERE +source = 'local' AND array_id > 0 AND "
                           "array_id = ?1 AND array_tasks = ?2 UNION ALL "
                           "SELECT key FROM runs WHERE source BETWEEN ?3 AND ?4)"},
    [FIND_JOB] = {job_fields, LATEST_RUNS "source = 'local' AND id = ?"},
    [FIND_TASK] = {job_fields, TASKS_OF_ARRAY "array_tasks = CAST(? AS TEXT)"},
    [FIND_TASK_SETS] = {job_fields, TASKS_OF_ARRAY "array_tasks GLOB '*[,-]*'"},
    [FIND_FAILED_TASK] = {job_fields, TASKS_OF_ARRAY "+end_time > 0 AND state != ?"},
    [ADD_STEP] = {step_fields, "REPLACE INTO steps (run, COLUMNS) VALUES (?, PLACEHOLDERS)"},
    [STEPS] = {step_fields, "SELECT COLUMNS FROM steps WHERE run = ? ORDER BY number"},
    [ADD_PAYLOAD] = {payload_fields,
                     "INSERT INTO payloads (key, COLUMNS) VALUES (?, PLACEHOLDERS)"},
    [READ_PAYLOAD] = {payload_fields, "SELECT COLUMNS FROM payloads WHERE key = ?"},
    [EXPIRE_PAYLOAD] = {NULL, "UPDATE payload_info SET expires = nullif(?2, 0) WHERE key = ?1"},
    [PURGE_PAYLOADS] = {NULL, "DELETE FROM payload_info WHERE expires <= ?"},
    [ADD_PAYLOAD_INFO] = {NULL, "INSERT INTO payload_info (key, uid, bytes) VALUES (?, ?, ?)"},
    [EXPIRED_BYTES] = {NULL, "SELECT sum(bytes) FROM payload_info WHERE expires <= ?"},
    [BYTES_OF_USER] = {NULL, "SELECT sum(bytes) FROM payload_info WHERE uid = ?"},
    [NEXT_EXPIRY] = {NULL, "SELECT min(expires) FROM payload_info WHERE expires IS NOT NULL"},
    [PURGE_FORECASTS] = {NULL, "DELETE FROM forecasts WHERE subject_id <"
                               " min(?, 1000 + (SELECT min(subject_id) FROM forecasts))"},
    /* Of the DrainKinds, 1 is stored as `is_partition`, and 2 as a `cause`. */
    [SET_DRAIN] = {drain_fields, "REPLACE INTO pauses (is_partition, name, reason, user, since)"
                                 " VALUES (? = 1, ?, ?, ?, ?)"},
    [DROP_DRAIN] = {drain_fields, "DELETE FROM pauses WHERE (is_partition, name) = (? = 1, ?)"},
    [DRAINS] = {drain_fields, "SELECT COLUMNS FROM"
                              " (SELECT iif(cause > 0, 2, is_partition) AS kind, * FROM pauses)"},
    [SET_USAGE] = {stored_usage_fields, "REPLACE INTO usage (COLUMNS) VALUES (PLACEHOLDERS)"},
    [USAGE] = {stored_usage_fields, "SELECT COLUMNS FROM usage"},
    [SET_BALANCE] = {balance_fields, "REPLACE INTO balances (COLUMNS) VALUES (PLACEHOLDERS)"},
    [BALANCES] = {balance_fields, "SELECT COLUMNS FROM balances"},
    [QUOTA_USE] = {user_hours_fields, "SELECT user, " QUOTA_HOURS " GROUP BY user"},
    [USE_IN_PERIOD] = {NULL,
                       "SELECT account, billing * usage_factor *"
                       " max(min(" RUN_END ", ?2) - max(start_time, ?1), 0) / 36e8 FROM runs"
                       " WHERE +start_time BETWEEN 1 AND ?2 AND (+end_time = 0 OR +end_time > ?1)"},
    [SET_GRANT] = {grant_fields, "REPLACE INTO grants (COLUMNS) VALUES (PLACEHOLDERS)"},
    [GRANTS] = {grant_fields, "SELECT COLUMNS FROM grants ORDER BY id"},
    [ADD_TOP_UP] = {user_hours_fields, "INSERT INTO top_ups (COLUMNS) VALUES (PLACEHOLDERS)"},
    [TOP_UPS] = {user_hours_fields, "SELECT COLUMNS FROM top_ups ORDER BY key"},
    [ADD_YEARLY_SHARE] = {yearly_share_fields,
                          "INSERT INTO allotments (COLUMNS) VALUES (PLACEHOLDERS)"},
    [DROP_PROPOSAL] = {NULL, "DELETE FROM allotments WHERE year = ? AND approved_at = 0"},
    [YEARLY_SHARES] = {yearly_share_fields, "SELECT COLUMNS FROM allotments ORDER BY key"},
    [SET_RESERVATION] = {reservation_fields,
                         "REPLACE INTO reservations (COLUMNS) VALUES (PLACEHOLDERS)"},
    [RESERVATIONS] = {reservation_fields, "SELECT COLUMNS FROM reservations ORDER BY id"},
    [ADD_RESERVED_PART] = {reserved_part_fields,
                           "INSERT INTO pieces (COLUMNS) VALUES (PLACEHOLDERS)"},
    [RESERVED_PARTS] = {reserved_part_fields, "SELECT COLUMNS FROM pieces ORDER BY key"},
    [ADD_AUDIT] = {audit_fields, "INSERT INTO audit (COLUMNS) VALUES (PLACEHOLDERS)"},
    [AUDIT] = {audit_fields,
               "SELECT COLUMNS FROM audit WHERE time >= ? AND time < ? ORDER BY id DESC"},
    [SET_POLICY_SUMMARY] = {key_value_fields, "REPLACE INTO terms (COLUMNS) VALUES (PLACEHOLDERS)"},
    [DROP_POLICY_SUMMARY] = {key_value_fields,
                             "DELETE FROM terms WHERE subject = ?1 AND ?2 IS NULL"},
    [POLICY_SUMMARY] = {key_value_fields, "SELECT COLUMNS FROM terms ORDER BY subject"},
    [ADD_FORECAST] = {forecast_fields,
                      "INSERT OR IGNORE INTO forecasts (COLUMNS) VALUES (PLACEHOLDERS)"},
    /* A task without a run of its own waits, or was cancelled, with its array. */
    [FORECASTS] =
        {judged_forecast_fields,
         "SELECT COLUMNS FROM (SELECT forecasts.*, user, eligible_time, end_time,"
         " iif(subject_task < 0 OR array_tasks = CAST(subject_task AS TEXT), start_time, 0)"
         " AS start_time FROM forecasts JOIN runs ON key = coalesce("
         "(SELECT min(key) FROM runs WHERE +source = 'local' AND array_id > 0 AND"
         " array_id = subject_id AND array_tasks = CAST(subject_task AS TEXT)),"
         "(SELECT min(+key) FROM runs WHERE source = 'local' AND id = subject_id))"
         " WHERE subject_id >= ?1 AND (sighting = 0 OR ?2)) ORDER BY made"},
    [INSTANT_STARTS] = {NULL, "SELECT count(*) FROM runs WHERE source = 'local' AND id >= ? AND"
                              " start_time BETWEEN 1 AND submit_time + 1e6 AND NOT EXISTS"
                              " (SELECT 1 FROM forecasts WHERE subject_id = id)"},
    [LATEST_ENDED] = {job_fields, "SELECT COLUMNS FROM (SELECT * FROM runs WHERE end_time > ?"
                                  " ORDER BY end_time DESC LIMIT ?) ORDER BY end_time"},
    [RECENT_JOBS] = {job_fields, LATEST_RUNS "+source = 'local' AND (?1 IS NULL OR user = ?1) AND"
                                             " (?4 IS NULL OR (user = ?4 AND uid = ?5) OR"
                                             " instr(?6, ',' || account || ',')) AND"
                                             " end_time > ?2 ORDER BY end_time DESC LIMIT ?3"},
    [TASKS_BY_STATE] = {NULL, "SELECT state, array_tasks FROM runs WHERE NOT superseded AND"
                              " +source = 'local' AND array_id > 0 AND array_id = ?"},

    [SET_USE] =
        {use_fields,
         "WITH run (key) AS (SELECT ?) UPDATE runs SET (COLUMNS) = (PLACEHOLDERS) WHERE key = ?1"},
    [USE_OF_RUN] = {use_fields, "SELECT COLUMNS FROM runs WHERE key = ?"},
    [SET_GPU_USE] = {gpu_use_fields,
                     "REPLACE INTO gpu_uses (run, place, COLUMNS) VALUES (?, ?, PLACEHOLDERS)"},
    [GPU_USES] = {gpu_use_fields, "SELECT COLUMNS FROM gpu_uses WHERE run = ? ORDER BY place"},
    [KNOWN_GPUS] = {known_gpu_fields, "SELECT COLUMNS FROM known_gpus"},
    [DROP_KNOWN_GPUS] = {NULL, "DELETE FROM known_gpus"},
    [ADD_KNOWN_GPU] = {known_gpu_fields, "INSERT INTO known_gpus (COLUMNS) VALUES (PLACEHOLDERS)"},
    [SET_WITHHOLDING] = {withholding_fields,
                         "REPLACE INTO pauses (is_partition, COLUMNS) VALUES (0, PLACEHOLDERS)"},
    [WITHHOLDINGS] = {withholding_fields, "SELECT COLUMNS FROM pauses WHERE cause > 0"},
    [SET_TIME_SERIES] = {time_series_row_fields,
                         "REPLACE INTO traces (COLUMNS) VALUES (PLACEHOLDERS)"},
    [TIME_SERIES] = {time_series_row_fields, "SELECT COLUMNS FROM traces WHERE run = ?"},
    [AGED_TIME_SERIES] = {time_series_row_fields,
                          "SELECT COLUMNS FROM traces WHERE is_thin = 0 AND saved < ? LIMIT 500"},
    [PURGE_TIME_SERIES] = {NULL, "DELETE FROM traces WHERE rowid IN (SELECT rowid FROM traces"
                                 " WHERE is_thin = 1 AND saved < ? LIMIT 2000)"},
    [ADD_SHARE_SAMPLE] = {share_sample_fields,
                          "INSERT INTO share_marks (expires, COLUMNS) VALUES (?, PLACEHOLDERS)"},
    [SHARE_SAMPLES] = {share_sample_fields, "SELECT COLUMNS FROM share_marks WHERE time ="
                                            " (SELECT max(time) FROM share_marks WHERE time <= ?)"},
    [FIRST_SHARE_TIME] = {NULL, "SELECT min(time) FROM share_marks"},
    [LAST_SHARE_TIME] = {NULL, "SELECT max(time) FROM share_marks"},
    [PURGE_SHARE_SAMPLES] = {NULL, "DELETE FROM share_marks WHERE expires < ?"},
    [SCAN_RUNS] = {NULL, SKIMMED " FROM runs WHERE " RUNS_OF_PERIOD},
    [RUNS_IN_PERIOD] =
        {NULL,
         SKIMMED ", key, id, array_id, array_tasks, name, state FROM runs WHERE " RUNS_OF_PERIOD
                 " AND key > ?3 ORDER BY key LIMIT ?4"},

    [ALERTED_AT] = {NULL, "SELECT time FROM told WHERE cause = ?"},
    [SET_ALERTED] = {NULL, "REPLACE INTO told VALUES (?, ?)"},
    [DROP_ALERTED] = {NULL, "DELETE FROM told WHERE cause = ?"},
    [PURGE_ALERTED] = {NULL, "DELETE FROM told WHERE time < ?"},
    [NEXT_ALERT_ID] = {NULL, "SELECT 1 + ifnull(max(id), 0) FROM alerts"},
    [SET_ALERT] = {alert_fields, "REPLACE INTO alerts (COLUMNS) VALUES (PLACEHOLDERS)"},
    [FIND_ALERT] = {alert_fields, "SELECT COLUMNS FROM alerts WHERE id = ?"},
    [LAST_OF_SERIES] = {alert_fields, "SELECT COLUMNS FROM alerts WHERE series = ?"
                                      " ORDER BY time DESC, id DESC LIMIT 1"},
    [COUNT_ALERTS] = {NULL, "SELECT count(*) FROM alerts WHERE series = ? AND time >= ? AND"
                            " (closes_at > 0 OR NOT ?)"},
    [HURRY_DIGESTS] = {NULL, "UPDATE outbox SET due = ?2 WHERE alert IN (SELECT id FROM alerts"
                             " WHERE array > 0 AND array = ?1 AND closes_at > ?2)"},
    [CLOSE_DIGESTS] = {NULL, "UPDATE alerts SET closes_at = ?2"
                             " WHERE array > 0 AND array = ?1 AND closes_at > ?2"},
    /* The last stays, so that no id is given twice. */
    [PURGE_ALERTS] = {NULL, "DELETE FROM alerts WHERE time < ? AND id < min("
                            "(SELECT max(id) FROM alerts), 1000 + (SELECT min(id) FROM alerts))"},
    [SET_INBOX] = {NULL, "REPLACE INTO inbox VALUES (?, ?, 0)"},
    [INBOX] = {inbox_alert_fields,
               "SELECT COLUMNS FROM inbox JOIN alerts ON id = alert"
               " WHERE user = ? AND is_cleared <= ? ORDER BY alert DESC LIMIT ?"},
    [COUNT_UNCLEARED] = {NULL, "SELECT count(*) FROM inbox WHERE user = ? AND NOT is_cleared"},
    [CLEAR_INBOX] = {NULL, "UPDATE inbox SET is_cleared = 1 WHERE user = ? AND NOT is_cleared"},
    [SET_DELIVERY] = {delivery_fields, "REPLACE INTO outbox (COLUMNS) VALUES (PLACEHOLDERS)"},
    [DROP_DELIVERY] = {NULL, "DELETE FROM outbox WHERE key = ?"},
    [NEXT_DELIVERY] = {delivery_fields,
                       "SELECT COLUMNS FROM outbox WHERE outlet = ? ORDER BY due, key LIMIT 1"},
    [COUNT_DELIVERIES] = {NULL, "SELECT count(*) FROM outbox WHERE outlet = ?"},

    [ADD_LOGIN] = {login_fields, "INSERT INTO logins (COLUMNS) VALUES (PLACEHOLDERS)"},
    [FIND_LOGIN] = {login_fields, "SELECT COLUMNS FROM logins WHERE digest = ? AND expires > ?"},
    [DROP_LOGIN] = {NULL, "DELETE FROM logins WHERE digest = ?"},
    [DROP_LOGINS] = {NULL, "DELETE FROM logins WHERE user = ? AND kind != ?"},
    [TRIM_LOGINS] =
        {NULL, "DELETE FROM logins WHERE digest IN (SELECT digest FROM logins WHERE user = ? AND"
               " kind = ? ORDER BY expires DESC LIMIT -1 OFFSET ?)"},
    [PURGE_LOGINS] = {NULL, "DELETE FROM logins WHERE expires <= ?"},

    [NOTE] = {key_value_fields, "SELECT COLUMNS FROM notes WHERE subject = ?"},
    [SET_NOTE] = {key_value_fields, "REPLACE INTO notes (COLUMNS) VALUES (PLACEHOLDERS)"},
    [COUNT_ACTIVE] = {NULL, "SELECT count(*) FROM runs WHERE end_time = 0"},
    [DROP_ACTIVE] = {NULL, "DELETE FROM runs WHERE end_time = 0"},
    [RETIRE_RUNS] = {NULL, "UPDATE runs SET source = 'former ' || (SELECT max(key) FROM runs)"
                           " WHERE source = 'local'"},
    [DROP_FORECASTS] = {NULL, "DELETE FROM forecasts"},
    [DROP_DRAINS] = {NULL, "DELETE FROM pauses"},
    [DROP_NOTES] = {NULL, "DELETE FROM notes"},
    [LAST_END] = {NULL, "SELECT max(end_time) FROM runs"},
    [FIND_RUN] = {job_fields,
                  "SELECT COLUMNS FROM runs WHERE source = 'local' AND id = ? AND submit_time = ?"},
    [SUPERSEDE] =
        {NULL, "UPDATE runs SET superseded = 1 WHERE source = 'local' AND id = ?1 AND submit_time <"
               " (SELECT max(submit_time) FROM runs WHERE source = 'local' AND id = ?1)"},
    [DROP_USAGE] = {NULL, "DELETE FROM usage"},
    [DROP_BALANCES] = {NULL, "DELETE FROM balances"},
    [FORMER_QUOTA_USE] = {user_hours_fields,
                          "SELECT user, -" QUOTA_HOURS " AND (source != 'local' OR NOT EXISTS"
                          " (SELECT 1 FROM notes WHERE subject = '" NOTE_IS_MIRROR
                          "')) GROUP BY user"},
};
