#include "protocol/spool.h"

#include "base/error.h"
#include "os/fd.h"
#include "protocol/socket.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define OUTCOME "outcome"
#define OUTCOME_DRAFT "outcome.draft"
#define STEP_LOG "steps"
#define FROM_START "counts_from_start" /* a monitor from before this key logs dates */

enum { RETRY_SECONDS = 1, OUTCOME_BYTES = 4096 };

/* The entries that a full disk has kept out of the step log. A monitor has only one run. */
static GString *unwritten_steps;

static const Field outcome_fields[] = {
    NAMED_FIELD(Outcome, elapsed, "elapsed"),
    NAMED_FIELD(Outcome, exit_code, "exit_code"),
    NAMED_FIELD(Outcome, exit_signal, "exit_signal"),
    NAMED_FIELD(Outcome, failure, "failure"),
    NAMED_FIELD(Outcome, lost, "lost"),
    NAMED_FIELD(Outcome, is_machines_fault, "is_machines_fault"),
    NAMED_FIELD(Outcome, totals.elapsed, "totals.elapsed"),
    NAMED_FIELD(Outcome, totals.cpu_time, "totals.cpu_time"),
    NAMED_FIELD(Outcome, totals.memory, "totals.memory"),
    NAMED_FIELD(Outcome, totals.peak_memory, "totals.peak_memory"),
    NAMED_FIELD(Outcome, totals.read, "totals.read"),
    NAMED_FIELD(Outcome, totals.written, "totals.written"),
    NAMED_FIELD(Outcome, totals.shm_left, "totals.shm_left"),
    NAMED_FIELD(Outcome, totals.shm_of_owner, "totals.shm_of_owner"),
    NAMED_FIELD(Outcome, owner_state, "owner_state"),
    NAMED_FIELD(Outcome, stop, "stop"),
    {0},
};

/* Returns "[group]" and a line for each integer, flag and UTF-8 text. In a file, a later group of
 * the same name overrides it. */
static char *record_to_keyfile(const char *group, const Field *fields, const void *record)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    for (const Field *field = fields; field->name; field++) {
        const void *value = field_address(field, record);
        if (field->type == FIELD_BOOL)
            g_key_file_set_boolean(file, group, field->name, *(const bool *)value);
        else if (field->type == FIELD_UNSIGNED)
            g_key_file_set_uint64(file, group, field->name, *(const unsigned *)value);
        else if (field->type == FIELD_INT64)
            g_key_file_set_int64(file, group, field->name, *(const int64_t *)value);
        else if (field->type == FIELD_TEXT && *(char *const *)value)
            g_key_file_set_string(file, group, field->name, *(char *const *)value);
    }
    return g_key_file_to_data(file, NULL, NULL);
}

static void record_from_keyfile(GKeyFile *file, const char *group, const Field *fields,
                                void *record)
{
    for (const Field *field = fields; field->name; field++) {
        void *value = field_address(field, record);
        if (field->type == FIELD_BOOL)
            *(bool *)value = g_key_file_get_boolean(file, group, field->name, NULL);
        else if (field->type == FIELD_UNSIGNED)
            *(unsigned *)value = g_key_file_get_uint64(file, group, field->name, NULL);
        else if (field->type == FIELD_INT64)
            *(int64_t *)value = g_key_file_get_int64(file, group, field->name, NULL);
        else if (field->type == FIELD_TEXT)
            *(char **)value = g_key_file_get_string(file, group, field->name, NULL);
    }
}

char *spool_folder_name(RunName run)
{
    return g_strdup_printf("%" PRId64 ".%" PRId64, run.id, run.attempt);
}

bool spool_parse_name(const char *name, RunName *run)
{
    g_auto(GStrv) parts = g_strsplit(name, ".", 2);
    return g_strv_length(parts) == 2 &&
           g_ascii_string_to_signed(parts[0], 10, 1, INT64_MAX, &run->id, NULL) &&
           g_ascii_string_to_signed(parts[1], 10, 0, INT64_MAX, &run->attempt, NULL);
}

int spool_open(int spool, RunName run)
{
    g_autofree char *name = spool_folder_name(run);
    return openat(spool, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int spool_connect(int folder)
{
    int control = socket_connect(folder, SPOOL_CONTROL, SOCK_STREAM);
    struct stat file;
    /* A launcher that died before it gave the socket to the daemon's user forked no monitor. */
    if (control < 0 && errno == EACCES && fstatat(folder, SPOOL_CONTROL, &file, 0) == 0 &&
        file.st_uid == 0)
        errno = ECONNREFUSED;
    return control;
}

static char *path_in(int folder, const char *name)
{
    return g_strdup_printf("/proc/self/fd/%d/%s", folder, name);
}

char *spool_read_link(int folder, const char *name)
{
    g_autofree char *path = path_in(folder, name);
    return g_file_read_link(path, NULL);
}

/* Returns an empty key file if the file is missing or damaged. */
static GKeyFile *load(int folder, const char *name)
{
    g_autofree char *path = path_in(folder, name);
    GKeyFile *file = g_key_file_new();
    g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL);
    return file;
}

static bool flush_steps(int folder)
{
    if (!unwritten_steps || unwritten_steps->len == 0)
        return true;
    auto_fd log = openat(folder, STEP_LOG, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
    if (log < 0)
        return false;
    ssize_t written = write(log, unwritten_steps->str, unwritten_steps->len);
    g_string_erase(unwritten_steps, 0, MAX(written, 0));
    return unwritten_steps->len == 0;
}

void spool_reserve_outcome(int folder)
{
    auto_fd draft = openat(folder, OUTCOME_DRAFT, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    posix_fallocate(draft, 0, OUTCOME_BYTES);
}

/* Overwrites the reserved draft in place, so that it needs no more disk space. */
static bool save_outcome(int folder, const char *text)
{
    ssize_t length = (ssize_t)strlen(text);
    auto_fd draft = openat(folder, OUTCOME_DRAFT, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    return draft >= 0 && write(draft, text, length) == length && ftruncate(draft, length) == 0 &&
           renameat(folder, OUTCOME_DRAFT, folder, OUTCOME) == 0;
}

/* Frees the script's disk space. The file stays, because it shows that the run began. */
static void truncate_script(int folder)
{
    if (fchmodat(folder, SPOOL_SCRIPT, 0700, 0) < 0)
        return;
    int script = openat(folder, SPOOL_SCRIPT, O_WRONLY | O_TRUNC | O_CLOEXEC);
    fd_close(&script);
}

bool spool_write_outcome(int folder, const Outcome *outcome, GError **error)
{
    g_autofree char *text = record_to_keyfile(OUTCOME, outcome_fields, outcome);
    bool is_saved = save_outcome(folder, text);
    if (flush_steps(folder) && is_saved)
        return true;
    truncate_script(folder);

    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    sigaddset(&term, SHUTDOWN_SIGNAL);
    for (bool is_last = false;;) {
        errno = 0;
        is_saved = is_saved || save_outcome(folder, text);
        if ((is_saved && flush_steps(folder)) || is_last || errno == ENOENT)
            return is_saved || fail_errno(error, "cannot write the outcome");
        is_last = sigtimedwait(&term, NULL, &(struct timespec){.tv_sec = RETRY_SECONDS}) > 0;
    }
}

static bool lacks(int folder, const char *name)
{
    return faccessat(folder, name, F_OK, 0) < 0 && errno == ENOENT;
}

/* Under a personal daemon, a script can remove itself. */
bool spool_shows_no_start(int spool, RunName run)
{
    auto_fd folder = spool_open(spool, run);
    return folder >= 0 && lacks(folder, SPOOL_SCRIPT) && lacks(folder, STEP_LOG);
}

bool spool_read_outcome(int folder, Outcome *outcome)
{
    g_autoptr(GKeyFile) file = load(folder, OUTCOME);
    if (!g_key_file_has_key(file, OUTCOME, "stop", NULL)) /* a power cut may lose this last key */
        return false;
    record_from_keyfile(file, OUTCOME, outcome_fields, outcome);
    return true;
}

void spool_log_step(int folder, const Step *step)
{
    g_autofree char *label = step_label(step->number);
    g_autofree char *text = record_to_keyfile(label, step_fields, step);
    if (!unwritten_steps)
        unwritten_steps = g_string_new(NULL);
    g_string_append_printf(unwritten_steps, "%s" FROM_START "=true\n", text);
    flush_steps(folder);
}

GPtrArray *spool_read_steps(int folder, Instant start)
{
    g_autoptr(GKeyFile) file = load(folder, STEP_LOG);
    g_auto(GStrv) labels = g_key_file_get_groups(file, NULL);
    GPtrArray *steps = g_ptr_array_new_with_free_func((GDestroyNotify)step_destroy);
    for (char **label = labels; *label; label++) {
        Step *step = g_new0(Step, 1);
        record_from_keyfile(file, *label, step_fields, step);
        step->number = step_parse(*label);
        if (step->state >= JOB_STATE_COUNT)
            step->state = JOB_FAILED;
        if (g_key_file_has_key(file, *label, FROM_START, NULL)) {
            step->start_time += start;
            step->end_time += step->end_time ? start : 0;
        }
        g_ptr_array_add(steps, step);
    }
    return steps;
}
