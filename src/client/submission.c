#include "client/submission.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/foreach.h"
#include "base/log.h"
#include "client/refusal.h"
#include "client/resource_options.h"
#include "client/slurm_commands.h"
#include "model/mail.h"
#include "os/signals.h"
#include "syntax/hostlist.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool submission_answer_about(const JobOptions *options, const char *usage)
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

/* "[R:][B:]SIGNAL[@SECONDS]", where R is for reservations that overlap. */
static bool read_warning(const char *text, EarlySignal *warning, GError **error)
{
    if (!text)
        return true;
    const char *colon = strrchr(text, ':');
    size_t marks = colon ? (size_t)(colon - text) : 0;
    g_auto(GStrv) parts = g_strsplit(colon ? colon + 1 : text, "@", 2);
    guint64 seconds = MINUTE / SECOND;
    warning->signal = parts[0] ? signal_parse(parts[0]) : 0;
    if (!warning->signal || strspn(text, "BRbr:") < marks ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, UINT16_MAX, &seconds, NULL)))
        return fail(error, ERROR_USAGE,
                    "Invalid --signal specification: write it like USR1@90 or B:USR1@90");
    warning->target = strcspn(text, "Bb") < marks ? TARGET_SHELL : TARGET_STEPS;
    warning->before = (Duration)seconds * SECOND;
    return true;
}

/* By the daemon's clock, and in the site's zone. */
static bool read_moment(const JobOptions *options, JobOption option, Instant *instant,
                        GError **error)
{
    if (!options->value[option])
        return true;
    g_autoptr(JobList) site = client_site(error);
    return site && (calendar_parse(options->value[option], site->site.now, site->zone, TENSE_FUTURE,
                                   instant, error) ||
                    request_invalid(option, error));
}

/* A script from another cluster may shun that cluster's nodes. */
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
           read_warning(value[OPT_SIGNAL], &spec->early_signal, error) &&
           read_moment(options, OPT_BEGIN, &spec->begin_time, error) &&
           read_moment(options, OPT_DEADLINE, &spec->deadline, error) &&
           check_exclusions(value[OPT_EXCLUDE], error);
}

int submission_test(const JobSpec *spec)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) report = client_dry_run(spec, &error);
    if (!report)
        return report_refusal("allocation failure", error);
    const json_t *tried = json_object_get(report, "job");
    g_autoptr(GTimeZone) zone = calendar_zone(json_text_at(report, "timezone"));
    /* As in Slurm, --hold is overlooked here. */
    bool is_held = spec->initial.hold;
    Instant start = json_instant_at(is_held ? report : json_object_get(report, "forecast"),
                                    is_held ? "start" : "p50");
    g_autofree char *time = start ? calendar_format(start, zone, "%FT%T") : g_strdup("Unknown");
    log_line("Job %" PRId64 " to start at %s using %" PRId64
             " processors on nodes %s in partition %s",
             json_count_at(tried, "id"), time, json_count_at(tried, "cpus"),
             json_text_at(report, "node"), json_text_at(tried, "partition"));
    return 0;
}
