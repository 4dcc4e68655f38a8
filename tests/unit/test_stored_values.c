/* The numbers and names that stores and spools hold. A constant may get a new name, but its value
 * never changes. tests/commands/test_formats.py pins the columns and the keys. */
#include "check.h"

#include "engine/slurm/notes.h"
#include "engine/snapshot.h"
#include "model/alert.h"
#include "model/decisions.h"
#include "model/gpus.h"
#include "model/job.h"
#include "model/mail.h"
#include "model/rename.h"
#include "model/reservation.h"
#include "model/step.h"
#include "os/user.h"
#include "protocol/message.h"
#include "protocol/spool.h"
#include "protocol/web.h"
#include "store/logins.h"
#include "store/mirror.h"
#include "syntax/dependency.h"
#include "telemetry/time_series.h"

#define STORED(constant, value)                                                                    \
    _Static_assert((constant) == (value), #constant " is stored, so it must stay " #value)

STORED(USER_VALID, 0);
STORED(USER_UNKNOWN, 1);
STORED(USER_REPLACED, 2);
STORED(USER_EXPIRED, 3);

STORED(ALERT_CHANNEL_MAIL, 0);
STORED(ALERT_CHANNEL_WEBHOOK, 1);

STORED(GRANT_REQUESTED, 0);
STORED(GRANT_GRANTED, 1);
STORED(GRANT_EXPIRED, 2);
STORED(GRANT_DENIED, 3);
STORED(GRANT_REVOKED, 4);
STORED(GRANT_REPLACED, 5);

STORED(DRAIN_NODE, 0);
STORED(DRAIN_PARTITION, 1);
STORED(DRAIN_GPU, 2);

STORED(CAUSE_NONE, 0);
STORED(CAUSE_NO_ANSWER, 1);
STORED(CAUSE_HANG, 2);
STORED(CAUSE_MISSING, 3);
STORED(CAUSE_NEEDS_RESET, 4);
STORED(CAUSE_MIG, 5);
STORED(CAUSE_FOREIGN_PROCESS, 6);
STORED(CAUSE_ON_TRIAL, 7);
STORED(CAUSE_XID_RESET, 8);
STORED(CAUSE_XID_INSPECT, 9);
STORED(CAUSE_FAILS_JOBS, 10);
STORED(CAUSE_ADMIN, 11);
STORED(CAUSE_CHECKING, 12);

STORED(JOB_PENDING, 0);
STORED(JOB_RUNNING, 1);
STORED(JOB_COMPLETING, 2);
STORED(JOB_COMPLETED, 3);
STORED(JOB_FAILED, 4);
STORED(JOB_CANCELLED, 5);
STORED(JOB_TIMEOUT, 6);
STORED(JOB_NODE_FAIL, 7);
STORED(JOB_OUT_OF_MEMORY, 8);
STORED(JOB_REQUEUED, 9);
STORED(JOB_DEADLINE, 10);
STORED(JOB_PREEMPTED, 11);

STORED(KIND_BATCH, 0);
STORED(KIND_INTERACTIVE, 1);
STORED(KIND_DETACHED, 2);

STORED(HOLD_NONE, 0);
STORED(HOLD_USER, 1);
STORED(HOLD_ADMIN, 2);

STORED(ELIGIBLE_NOW, 0);
STORED(ELIGIBLE_AT_BEGIN, 1);
STORED(ELIGIBLE_AFTER_DEPENDENCY, 2);
STORED(ELIGIBLE_NEVER, 3);
STORED(ELIGIBLE_AFTER_OTHER_RULE, 4);

STORED(REQUEUE_ON_REQUEST, 0);
STORED(REQUEUE_NEVER, 1);
STORED(REQUEUE_IF_LOST, 2);

STORED(STOP_NONE, 0);
STORED(STOP_CANCEL, 1);
STORED(STOP_REQUEUE, 2);
STORED(STOP_TIME_LIMIT, 3);
STORED(STOP_MEMORY, 4);

STORED(TARGET_STEPS, 0);
STORED(TARGET_SHELL, 1);
STORED(TARGET_ALL, 2);

STORED(OPEN_DEFAULT, 0);
STORED(OPEN_APPEND, 1);
STORED(OPEN_TRUNCATE, 2);

STORED(USER_ENV_NONE, 0);
STORED(USER_ENV_LOGIN_SHELL, 1);
STORED(USER_ENV_PLAIN_SHELL, 2);

STORED(MAIL_BEGIN, 1);
STORED(MAIL_END, 2);
STORED(MAIL_FAIL, 4);
STORED(MAIL_REQUEUE, 8);
STORED(MAIL_INVALID_DEPEND, 16);
STORED(MAIL_TIME_LIMIT, 32);
STORED(MAIL_TIME_LIMIT_90, 64);
STORED(MAIL_TIME_LIMIT_80, 128);
STORED(MAIL_TIME_LIMIT_50, 256);
STORED(MAIL_ARRAY_TASKS, 512);

STORED(RESERVATION_REQUESTED, 0);
STORED(RESERVATION_APPROVED, 1);
STORED(RESERVATION_ACTIVE, 2);
STORED(RESERVATION_ENDED, 3);
STORED(RESERVATION_RELEASED, 4);
STORED(RESERVATION_REVOKED, 5);
STORED(RESERVATION_REJECTED, 6);

STORED(RECURS_NEVER, 0);
STORED(RECURS_HOURLY, 1);
STORED(RECURS_DAILY, 2);
STORED(RECURS_WEEKDAY, 3);
STORED(RECURS_WEEKEND, 4);
STORED(RECURS_WEEKLY, 5);
STORED(RECURS_FLOATING, 6);

STORED(NO_STEP, -3);
STORED(STEP_BATCH, -2);
STORED(STEP_INTERACTIVE, -1);

STORED(MEASURE_CPUS, 0);
STORED(MEASURE_MEMORY, 1);
STORED(MEASURE_READ, 2);
STORED(MEASURE_WRITTEN, 3);
STORED(MEASURE_GPU_UTILISATION, 4);
STORED(MEASURE_GPU_MEMORY, 5);
STORED(MEASURE_GPU_WATTS, 6);

STORED(LOCK_PASSWORD, 1);
STORED(LOCK_PAM, 2);
STORED(LOCK_POLICY, 4);

STORED(LOGIN_LINK, 0);
STORED(LOGIN_SESSION, 1);
STORED(LOGIN_METRICS, 2);

/* A monitor outlives an upgrade, so the numbers of its messages are fixed too. */
STORED(MESSAGE_DONE, 0);
STORED(MESSAGE_ERROR, 1);
STORED(MESSAGE_MONITOR_COMMAND, 2);
STORED(MESSAGE_STUCK, 3);
STORED(MESSAGE_HELLO, 4);
STORED(MESSAGE_ATTACH, 5);
STORED(MESSAGE_RELEASE, 6);
STORED(MESSAGE_STOPPING, 7);
STORED(MESSAGE_ASK_STEP, 8);
STORED(MESSAGE_STEP_WAITS, 9);
STORED(MESSAGE_STEP_GRANTED, 10);
STORED(MESSAGE_RUN_STEP, 11);
STORED(MESSAGE_STEP_ENDED, 12);
STORED(MESSAGE_NOTICE, 13);
STORED(MESSAGE_SAMPLE, 14);
STORED(MESSAGE_FIRST_VERSIONED, 32);

/* A forecast of a job that is not in an array is stored under this task. */
STORED(NO_TASK, -1);

/* Only a daemon that governs Slurm writes these notes. */
static void the_notes_of_a_mirror_keep_their_names(void **state)
{
    assert_string_equal(NOTE_IS_MIRROR, "is_mirror");
    assert_string_equal(NOTE_RESERVATIONS, "reservations");
    assert_string_equal(NOTE_CONFIG, "setup");
    assert_string_equal(NOTE_BASELINE, "baseline");
    assert_string_equal(NOTE_PRIVACY, "privacy");
    assert_string_equal(NOTE_CURSOR, "cursor");
    assert_string_equal(NOTE_HISTORY_START, "floor");
    assert_string_equal(NOTE_BEGAN, "began");
    assert_string_equal(NOTE_READ_AT, "read_at");
}

static void the_files_of_the_spool_keep_their_names(void **state)
{
    assert_string_equal(SPOOL_CONTROL, "control");
    assert_string_equal(SPOOL_SRUN, "srun");
    assert_string_equal(SPOOL_SCRIPT, "script");
    assert_string_equal(SPOOL_CGROUP, "cgroup");
    assert_string_equal(SPOOL_TMP, "tmp");
}

static void the_kinds_of_a_rename_keep_their_words(void **state)
{
    assert_string_equal(name_kind_words[NAME_ACCOUNT], "account");
    assert_string_equal(name_kind_words[NAME_QOS], "QoS");
    assert_string_equal(name_kind_words[NAME_PARTITION], "partition");
    assert_string_equal(name_kind_words[NAME_NODE], "node");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_notes_of_a_mirror_keep_their_names),
        cmocka_unit_test(the_files_of_the_spool_keep_their_names),
        cmocka_unit_test(the_kinds_of_a_rename_keep_their_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
