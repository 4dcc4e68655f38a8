#include "client/submission.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/log.h"
#include "client/resource_options.h"
#include "client/slurm_commands.h"
#include "model/limit.h"
#include "model/mail.h"
#include "os/signals.h"
#include "syntax/hostlist.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define OVER_A_LIMIT                                                                               \
    "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"

enum { EXIT_BAD_OPTION = 255 };

bool submission_print_help(const JobOptions *options, const char *usage)
{
    if (options->value[OPT_HELP])
        fputs(usage, stdout);
    else if (options->value[OPT_VERSION])
        print_version();
    return options->value[OPT_HELP] || options->value[OPT_VERSION];
}

char *submission_absolute_path(const char *folder, const char *path)
{
    return g_path_is_absolute(path)
               ? g_strdup(path)
               : g_build_filename(folder, g_str_has_prefix(path, "./") ? path + 2 : path, NULL);
}

bool submission_read_open_mode(const JobOptions *options, OpenMode *mode, GError **error)
{
    const char *text = options->value[OPT_OPEN_MODE];
    *mode = !text ? OPEN_DEFAULT : g_ascii_tolower(*text) == 'a' ? OPEN_APPEND : OPEN_TRUNCATE;
    return *mode != OPEN_TRUNCATE || g_ascii_tolower(*text) == 't' ||
           fail(error, ERROR_USAGE, "Invalid --open-mode specification: write append or truncate");
}

/* Reads "[R:][B:]SIGNAL[@SECONDS]", where R is for reservations that overlap. */
static bool read_early_signal(const char *text, EarlySignal *early, GError **error)
{
    if (!text)
        return true;
    const char *colon = strrchr(text, ':');
    size_t prefix_length = colon ? (size_t)(colon - text) : 0;
    g_auto(GStrv) parts = g_strsplit(colon ? colon + 1 : text, "@", 2);
    guint64 seconds = MINUTE / SECOND;
    early->signal = parts[0] ? signal_parse(parts[0]) : 0;
    if (!early->signal || strspn(text, "BRbr:") < prefix_length ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, UINT16_MAX, &seconds, NULL)))
        return fail(error, ERROR_USAGE,
                    "Invalid --signal specification: write it like USR1@90 or B:USR1@90");
    early->target = strcspn(text, "Bb") < prefix_length ? TARGET_SHELL : TARGET_STEPS;
    early->before = (Duration)seconds * SECOND;
    return true;
}

/* Reads a time by the daemon's clock, and in the site's zone. */
static bool read_instant(const JobOptions *options, JobOption option, Instant *instant,
                         GError **error)
{
    if (!options->value[option])
        return true;
    g_autoptr(JobList) site = client_site(error);
    return site && (calendar_parse(options->value[option], site->site.now, site->zone, TENSE_FUTURE,
                                   instant, error) ||
                    request_invalid(option, error));
}

/* Refuses to exclude the only node. Other names are allowed, since a script may come from another
 * cluster. */
static bool check_exclusions(const char *list, GError **error)
{
    if (!list)
        return true;
    g_autoptr(GPtrArray) names = hostlist_expand(list, error);
    g_autoptr(json_t) status = names ? client_report("status", NULL, error) : NULL;
    FOR_EACH_JSON(node, json_object_get(status, "nodes"))
        if (g_ptr_array_find_with_equal_func(names, json_text_at(node, "name"), g_str_equal, NULL))
            return fail(error, ERROR_FAILED,
                        "--exclude names %s, which is the only node; remove it",
                        json_text_at(node, "name"));
    return status;
}

static char *text_or_null(const char *text)
{
    return text && *text ? g_strdup(text) : NULL;
}

bool submission_describe(JobSpec *spec, Payload *payload, const JobOptions *options, char **argv,
                         GError **error)
{
    const char *const *value = options->value;
    const char *folder = payload->submit_dir = getcwd(NULL, 0);
    if (!folder)
        return fail_errno(error, "cannot find the current directory");
    g_autofree char *line = g_strjoinv(" ", argv);
    spec->submit_line = g_strndup(line, MIN(strlen(line), PATH_MAX - 1));
    spec->name = g_strdup(value[OPT_JOB_NAME]);
    spec->comment = g_strdup(value[OPT_COMMENT]);
    spec->account = text_or_null(value[OPT_ACCOUNT]);
    spec->partition = text_or_null(value[OPT_PARTITION]);
    spec->qos = text_or_null(value[OPT_QOS]);
    spec->reservation = text_or_null(value[OPT_RESERVATION]);
    spec->dependency = text_or_null(value[OPT_DEPENDENCY]);
    spec->work_dir =
        value[OPT_CHDIR] ? submission_absolute_path(folder, value[OPT_CHDIR]) : g_strdup(folder);
    spec->initial.hold = value[OPT_HOLD];
    spec->mail_user = text_or_null(value[OPT_MAIL_USER]);
    return mail_types_parse(value[OPT_MAIL_TYPE], &spec->mail_types, error) &&
           request_read(options, false, spec, error) &&
           read_early_signal(value[OPT_SIGNAL], &spec->early_signal, error) &&
           read_instant(options, OPT_BEGIN, &spec->begin_time, error) &&
           read_instant(options, OPT_DEADLINE, &spec->deadline, error) &&
           check_exclusions(value[OPT_EXCLUDE], error);
}

int submission_test(const JobSpec *spec)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) report = client_dry_run(spec, &error);
    if (!report)
        return report_refusal("allocation failure", error);
    const json_t *job = json_object_get(report, "job");
    g_autoptr(GTimeZone) zone = calendar_zone(json_text_at(report, "timezone"));
    /* As in Slurm, the estimate ignores --hold. */
    bool is_held = spec->initial.hold;
    Instant start = json_instant_at(is_held ? report : json_object_get(report, "forecast"),
                                    is_held ? "start" : "p50");
    g_autofree char *time = start ? calendar_format(start, zone, "%FT%T") : g_strdup("Unknown");
    log_line("Job %" PRId64 " to start at %s using %" PRId64
             " processors on nodes %s in partition %s",
             json_count_at(job, "id"), time, json_count_at(job, "cpus"),
             json_text_at(report, "node"), json_text_at(job, "partition"));
    return 0;
}

int report_refusal(const char *lead, const GError *error)
{
    static const struct {
        const char *limit, *message;
    } refusals[ERROR_CODE_COUNT] = {
        [ERROR_UNREACHABLE] = {NULL, "Unable to contact slurm controller (connect failure)"},
        [ERROR_DENIED] = {NULL, "Access/permission denied"},
        [ERROR_ACCOUNT] = {NULL, "Invalid account or account/partition combination specified"},
        [ERROR_QOS] = {NULL, "Invalid qos specification"},
        [ERROR_QOS_TIME] = {"QOSMaxWallDurationPerJobLimit", OVER_A_LIMIT},
        [ERROR_PARTITION] = {NULL, "Invalid partition name specified"},
        [ERROR_PARTITION_TIME] =
            {NULL, "Requested time limit is invalid (missing or exceeds some limit)"},
        [ERROR_NODE_COUNT] = {NULL, "Node count specification invalid"},
        [ERROR_NODE_NAME] = {NULL, "Invalid node name specified"},
        [ERROR_HARDWARE] = {NULL, "Requested node configuration is not available"},
        [ERROR_NICE] = {NULL, "Invalid --nice value"},
        [ERROR_ARRAY] = {NULL, "Invalid job array specification"},
        [ERROR_DEPENDENCY] = {NULL, "Job dependency problem"},
        [ERROR_QUOTA] = {"QOSGrpBillingMinutes", OVER_A_LIMIT},
        [ERROR_RESERVATION] = {NULL, "Requested reservation is invalid"},
        [ERROR_RESERVATION_ACCESS] = {NULL, "Access denied to requested reservation"},
    };
    const char *message = refusals[error->code].message;
    const char *limit = refusals[error->code].limit;
    LimitScope scope = 0;
    Resource resource = 0;
    if (limit_find_refusal(error->code, &scope, &resource)) {
        limit = limit_scopes[scope].reasons[resource];
        message = OVER_A_LIMIT;
    }
    if (limit)
        command_error("%s", limit);
    command_error("%s: %s", lead, message ? message : error->message);
    return message ? command_error("%s", error->message) : 1;
}

int report_mistake(const GError *error)
{
    command_error("%s", error->message);
    return error->code == ERROR_USAGE ? EXIT_BAD_OPTION : 1;
}
