/* scancel.c - cancels or signals jobs and steps. */
#include "base/error.h"
#include "base/foreach.h"
#include "base/log.h"
#include "base/text.h"
#include "client/slurm_commands.h"
#include "model/array.h"
#include "os/signals.h"
#include "syntax/job_ref.h"

#include <inttypes.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { EXIT_DENIED = 210 };

static const char usage[] =
    "Usage: scancel [OPTION]... [ID]...\n"
    "Cancel jobs. A running one gets TERM, then KILL. An ID is like 7, 7_2, 7_[1-3] or 7.0.\n"
    "\n"
    "  -n, --name NAMES    -u, --user NAMES       --me\n"
    "  -t, --state STATE   -p, --partition NAMES  -v, --verbose\n"
    "  -q, --qos NAMES     -A, --account NAMES    -Q, --quiet\n"
    "  -s, --signal USR1   send the steps a signal instead\n"
    "  -b, --batch         to the script's shell alone   -f, --full   to every process\n"
    "  -i, --interactive   ask about each job or step\n"
    "\n"
    "Without ids or --user, only your own jobs are chosen, unless you are an admin.\n";

static const char *slurm_message(const JobResult *result)
{
    static const char *const messages[ERROR_CODE_COUNT] = {
        [ERROR_DENIED] = "Access/permission denied",
        [ERROR_NO_SUCH_JOB] = "Invalid job id specified",
        [ERROR_JOB_STATE] = "Job is pending execution",
        [ERROR_JOB_ENDED] = "Job/step already completing or completed",
    };
    return result->code < ERROR_CODE_COUNT && messages[result->code] ? messages[result->code]
                                                                     : result->error;
}

/* As in Slurm, a job that has already gone is not a failure, and is mentioned only with -v. */
static int report(const GArray *results, bool verbose)
{
    int status = 0;
    FOR_EACH_ELEMENT(const JobResult, result, results) {
        bool is_gone = result->code == ERROR_NO_SUCH_JOB || result->code == ERROR_JOB_ENDED;
        if (verbose || !is_gone)
            command_error("Kill job error on job id %" PRId64 ": %s", result->id,
                          slurm_message(result));
        if (!is_gone)
            status = result->code == ERROR_DENIED ? EXIT_DENIED : 1;
    }
    if (status == EXIT_DENIED && !getpwuid(getuid()))
        log_line("the system does not know your name now; the user directory may be down");
    return status;
}

static int send_change(const JobFilter *filter, Change change, bool verbose)
{
    for (char **id = filter->ids; verbose && id && *id; id++)
        log_line(change.kind == CHANGE_CANCEL ? "Terminating job %s" : "Signalling job %s", *id);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) results = client_change(filter, &change, &error);
    return results ? report(results, verbose) : command_failed("slurm_load_jobs", error);
}

/* Each step that is named takes a request of its own; the jobs go together. */
static int change_all(JobFilter filter, Change change, bool verbose)
{
    if (!filter.ids)
        return send_change(&filter, change, verbose);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    int status = 0;
    for (char **id = filter.ids; *id; id++) {
        g_auto(JobRef) ref = {0};
        job_ref_parse(*id, &ref);
        JobFilter one = filter;
        one.ids = (char *[]){*id, NULL};
        if (ref.step == NO_STEP)
            g_ptr_array_add(jobs, *id);
        else
            status |= send_change(&one,
                                  (Change){CHANGE_SIGNAL,
                                           .signal = change.signal ? change.signal : SIGKILL,
                                           .step = ref.step},
                                  verbose);
    }
    g_ptr_array_add(jobs, NULL);
    filter.ids = (char **)jobs->pdata;
    return status | (*filter.ids ? send_change(&filter, change, verbose) : 0);
}

static bool confirm(const Job *job, const char *id, const Change *change)
{
    g_autofree char *name = text_printable(job->spec.name);
    printf("%s %s_id=%s name=%s partition=%s [y/n]? ",
           change->kind == CHANGE_CANCEL ? "Cancel" : "Signal", strchr(id, '.') ? "step" : "job",
           id, name, job->spec.partition);
    fflush(stdout);
    g_autofree char *answer = NULL;
    return getline(&answer, &(size_t){0}, stdin) > 0 && g_ascii_tolower(*answer) == 'y';
}

/* Asks about each job of the filter, or about that `step` of each, such as ".0". */
static void add_confirmed(char ***confirmed, const JobFilter *filter, const char *step,
                          const Change *change)
{
    g_autoptr(JobList) list = list_or_exit(filter);
    FOR_EACH(const JobRow, row, list->jobs) {
        g_autofree char *label = job_label(&row->job);
        g_autofree char *id = g_strconcat(label, step, NULL);
        if (confirm(&row->job, id, change))
            list_add(confirmed, id);
    }
}

/* Narrows the filter to the jobs and steps that the user confirms. */
static void ask_about_each(JobFilter *filter, const Change *change)
{
    char **confirmed = g_new0(char *, 1);
    g_auto(GStrv) jobs = filter->ids ? g_new0(char *, 1) : NULL;
    JobFilter part = *filter;
    for (char **id = filter->ids; id && *id; id++) {
        const char *step = strchr(*id, '.');
        part.ids = (char *[]){*id, NULL};
        if (step)
            add_confirmed(&confirmed, &part, step, change);
        else
            list_add(&jobs, *id);
    }
    part.ids = jobs;
    add_confirmed(&confirmed, &part, "", change);
    g_strfreev(filter->ids);
    filter->ids = confirmed;
}

static void read_signal(void *change, const char *name)
{
    if (!(((Change *)change)->signal = signal_parse(name)))
        exit(command_error("Unknown job signal: %s; name one like USR1 or 10", name));
}

int scancel(int argc, char **argv)
{
    g_auto(JobFilter) filter = {0};
    Change change = {.step = NO_STEP};
    const char *target = NULL;
    bool verbose = false;
    bool states_given = false;
    bool asks = false;
    const SlurmOption options[] = {
        {"account", 'A', VALUE, .list = &filter.accounts},
        {"batch", 'b', FLAG, .text = &target},
        {"ctld", 0, FLAG},
        {"full", 'f', FLAG, .text = &target},
        {"hurry", 'H', FLAG},
        {"interactive", 'i', FLAG, .flag = &asks},
        {"nodelist", 'w', VALUE, option_add_nodes, &filter.nodes},
        {"signal", 's', VALUE, read_signal, &change},
        {"clusters", 'M', VALUE},
        {"jobname", 'n', VALUE, .list = &filter.names},
        {"me", 0, FLAG, option_add_self, &filter},
        {"name", 'n', VALUE, .list = &filter.names},
        {"partition", 'p', VALUE, .list = &filter.partitions},
        {"qos", 'q', VALUE, .list = &filter.qos},
        {"quiet", 'Q', FLAG},
        {"state", 't', VALUE, option_add_states, &filter.states, .flag = &states_given},
        {"user", 'u', VALUE, option_add_users, &filter.users},
        {"verbose", 'v', FLAG, .flag = &verbose},
        {0},
    };
    const char *bad = filter_add_ids(&filter, command_read_options(argc, argv, usage, options));
    if (bad)
        return command_error("Invalid job id %s", bad);
    if (!(filter.ids || filter.users || filter.names || filter.accounts || filter.partitions ||
          filter.qos || filter.nodes || states_given))
        return command_error("No job identification provided");
    g_autoptr(GError) error = NULL;
    if (!filter.ids && !filter.users && !filter_keep_changeable(&filter, &error))
        return command_failed("slurm_load_jobs", error);
    if (!states_given)
        filter.states = ACTIVE_STATES;
    if (target)
        change.target = g_str_equal(target, "batch") ? TARGET_SHELL : TARGET_ALL;

    /* As in Slurm, a plain KILL is a cancel. */
    bool cancels = !change.signal || (change.signal == SIGKILL && change.target == TARGET_STEPS);
    change.kind = cancels ? CHANGE_CANCEL : CHANGE_SIGNAL;
    if (asks)
        ask_about_each(&filter, &change);
    return change_all(filter, change, verbose);
}
