#include "cmd/fatia/log_source.h"

#include "analysis/replay.h"
#include "joblog/read.h"
#include "model/array.h"
#include "os/clock.h"
#include "os/file.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

void show_progress(const char *task, int64_t done, int64_t total)
{
    static Duration next;
    static bool is_shown;
    Duration now = clock_uptime();
    if (!next)
        next = now + SECOND / 2;
    if ((task ? now < next : !is_shown) || !isatty(STDERR_FILENO))
        return;
    next = now + SECOND / 10;
    is_shown = task;
    fputs("\r\033[K", stderr);
    if (task)
        fprintf(stderr, total ? "%s: %" PRId64 "%%" : "%s %" PRId64, task,
                total ? 100 * done / total : done);
}

/* Reads only the zone of a policy, because the rest needs the machine that the log describes. */
static GTimeZone *zone_of_policy(const char *path, GError **error)
{
    g_autoptr(GString) text = file_read(path, MAX_POLICY_BYTES, error);
    if (!text)
        return NULL;
    GTimeZone *zone = policy_peek_zone(text);
    if (!zone)
        fail(error, ERROR_FAILED, "%s has errors; see 'fatia policy check %s'", path, path);
    return zone;
}

static GTimeZone *choose_zone(const CommandRequest *command, GError **error)
{
    const char *name = command_request_option(command, "timezone");
    g_auto(GStrv) policies = command_request_values(command, "policy");
    if (name) {
        GTimeZone *zone = g_time_zone_new_identifier(name);
        if (!zone)
            fail(error, ERROR_USAGE, "unknown time zone '%s'; use a name like Europe/Rome", name);
        return zone;
    }
    if (policies)
        return zone_of_policy(*policies, error);
    g_autoptr(JobList) site = client_site(NULL);
    g_autofree char *path = policy_path_without_daemon();
    GTimeZone *zone = site ? g_time_zone_ref(site->zone) : zone_of_policy(path, NULL);
    return zone ? zone : calendar_zone(NULL);
}

static Seconds log_seconds(Instant instant)
{
    return instant ? instant / SECOND : NOT_KNOWN;
}

static void add_job(Log *log, const Job *job, Instant now)
{
    g_autofree char *label = job_label(job);
    Resources total = job_total(job);
    Run run = {
        .id = g_string_chunk_insert(log->texts, label),
        .submit = log_seconds(job->submit_time),
        .start = log_seconds(job->start_time),
        .length = job->start_time ? log_seconds(job->start_time + job_elapsed(job, now)) -
                                        log_seconds(job->start_time)
                                  : NOT_KNOWN,
        .end = log_seconds(job->end_time),
        .limit = job->shape.time_limit == UNLIMITED ? NOT_KNOWN : job->shape.time_limit / SECOND,
        .cpus = total.cpus,
        .gpus = total.gpus,
        .memory = total.memory,
        .count = array_size(job),
        .user = log_intern(log, job->user),
        .account = log_intern(log, job->spec.account),
        .partition = log_intern(log, job->spec.partition),
        .qos = log_intern(log, job->spec.qos),
        .gpu_type = log_intern(log, job->shape.gpu_type),
        .state = job_is_running(job) ? JOB_RUNNING : job->state,
    };
    g_array_append_val(log->runs, run);
    log->rows++;
}

/* Reads a page at a time, so that the daemon can serve others in between. */
static bool read_history(Log *log, Instant now, GError **error)
{
    for (HistoryCursor cursor = {0};;) {
        show_progress("Reading job", log->rows, 0);
        g_autoptr(Message) reply =
            client_ask(message_of(MESSAGE_HISTORY, history_cursor_fields, &cursor), error);
        if (!reply || message_body(reply).left == 0)
            return reply;
        for (Cursor body = message_body(reply); body.left > 0;) {
            g_autoptr(Job) job = g_new0(Job, 1);
            if (!record_read(&body, job_fields, job, error))
                return false;
            add_job(log, job, now);
            cursor.after_key = job->key;
        }
    }
}

static Log *load_history(GError **error)
{
    g_autoptr(json_t) status = client_report("status", NULL, error);
    if (!status) {
        g_prefix_error(error, "name a log, since the daemon's history is out of reach: ");
        return NULL;
    }
    g_autoptr(GTimeZone) zone = calendar_zone(json_text_at(status, "timezone"));
    g_autoptr(Log) log = log_create(json_text_at(status, "cluster"), zone);
    log->format = "the daemon's history";
    FOR_EACH_JSON(node, json_object_get(status, "nodes")) {
        const json_t *size = json_object_get(node, "total");
        log->machine = resources_add(
            log->machine, (Resources){json_count_at(size, "cpus"), 0, json_count_at(size, "gpus")});
    }
    if (!read_history(log, json_instant_at(status, "now"), error))
        return NULL;
    if (log->runs->len == 0)
        return fail_null(error, ERROR_FAILED, "the daemon has had no job yet; name a log");
    log_finish(log);
    return g_steal_pointer(&log);
}

static Log *load_file(const CommandRequest *command, GError **error)
{
    const char *order = command_request_option(command, "date-order");
    const char *columns = command_request_option(command, "columns");
    const char *delimiter = command_request_option(command, "delimiter");
    if ((order && !g_str_equal(order, "dmy") && !g_str_equal(order, "mdy")) ||
        (delimiter && !*delimiter) || (columns && !*columns))
        return fail_null(
            error, ERROR_USAGE,
            "--date-order is dmy or mdy, and --columns and --delimiter cannot be empty");
    g_autoptr(GTimeZone) zone = choose_zone(command, error);
    g_auto(GStrv) names = columns ? g_strsplit(columns, ",", -1) : NULL;
    LogSource source = {.path = *command->args,
                        .zone = zone,
                        .columns = names,
                        .delimiter = g_strcmp0(delimiter, "\\t") == 0 ? "\t" : delimiter,
                        .progress = show_progress};
    if (order)
        source.order = *order == 'd' ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;
    return zone ? log_read(&source, error) : NULL;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat x;
    struct stat y;
    if (!a || !b)
        return false;
    bool has_first = (g_str_equal(a, "-") ? fstat(STDIN_FILENO, &x) : stat(a, &x)) == 0;
    return has_first && stat(b, &y) == 0
               ? S_ISREG(x.st_mode) && x.st_dev == y.st_dev && x.st_ino == y.st_ino
               : g_str_equal(a, b);
}

/* Fails if an output file is also an input, so that a typing mistake cannot destroy a log. */
static bool check_output(const CommandRequest *command, const char *option, const char *other,
                         GError **error)
{
    const char *path = command_request_option(command, option);
    g_auto(GStrv) policies = command_request_values(command, "policy");
    if (g_strcmp0(path, "-") == 0)
        return fail(error, ERROR_USAGE, "--%s takes the name of a file", option);
    bool is_taken = is_same_file(*command->args, path) ||
                    is_same_file(command_request_option(command, other), path);
    for (char **policy = policies; policy && *policy; policy++)
        is_taken |= is_same_file(*policy, path);
    return !is_taken ||
           fail(error, ERROR_USAGE,
                "--%s would overwrite %s, which this command also uses; give another name", option,
                path);
}

Log *source_load(const CommandRequest *command, GError **error)
{
    if (!check_output(command, "html", "jobs", error) ||
        !check_output(command, "jobs", "html", error))
        return NULL;
    Log *log = *command->args ? load_file(command, error) : load_history(error);
    if (!log)
        show_progress(NULL, 0, 0);
    return log;
}

Policy *source_load_policy(const Log *log, const char *path, GError **error)
{
    g_autoptr(GString) text = path ? file_read(path, MAX_POLICY_BYTES, error) : NULL;
    if (path && !text)
        return NULL;
    g_autoptr(GPtrArray) problems = NULL;
    const char *name = path ? path : "the default policy";
    Policy *policy = replay_read_policy(log, name, text, &problems);
    g_autofree char *description = policy_describe_problems(name, problems);
    show_progress(NULL, 0, 0);
    if (*description)
        fprintf(stderr, "%s\n", description);
    if (!policy)
        fail(error, ERROR_FAILED, "%s has errors", name);
    return policy;
}

bool source_check_jobs(const Log *log, bool for_replay, GError **error)
{
    FOR_EACH_RUN(run, log)
        if (for_replay ? run_can_be_replayed(run) : run->submit != NOT_KNOWN)
            return true;
    show_progress(NULL, 0, 0);
    return fail(error, ERROR_FAILED,
                "%s: no job has a submit time%s; dump it with the columns Submit, Start%s",
                log->path, for_replay ? ", a run time and CPUs" : "",
                for_replay ? ", End and AllocTRES" : " and End");
}
