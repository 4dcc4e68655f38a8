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

/* As with Slurm, a job that is gone already is no failure, and is mentioned only with -v. */
static int report(const GArray *results, bool verbose)
{
    int status = 0;
    for (guint i = 0; i < results->len; i++) {
        const JobResult *result = &g_array_index(results, JobResult, i);
        bool is_gone = result->code == ERROR_NO_SUCH_JOB || result->code == ERROR_JOB_ENDED;
        const char *words = result->code == ERROR_DENIED        ? "Access/permission denied"
                            : result->code == ERROR_NO_SUCH_JOB ? "Invalid job id specified"
                            : result->code == ERROR_JOB_STATE   ? "Job is pending execution"
                            : is_gone ? "Job/step already completing or completed"
                                      : result->error;
        if (verbose || !is_gone)
            command_error("Kill job error on job id %" PRId64 ": %s", result->id, words);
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
static bool add_confirmed(char ***confirmed, const JobFilter *filter, const char *step,
                          const Change *change, GError **error)
{
    g_autoptr(JobList) list = client_list(filter, error);
    if (!list)
        return false;
    FOR_EACH(const JobRow, job_row, list->jobs) {
        g_autofree char *label = job_label(&job_row->job);
        g_autofree char *id = g_strconcat(label, step, NULL);
        if (confirm(&job_row->job, id, change))
            list_add(confirmed, id);
    }
    return true;
}

/* Narrows the filter to the jobs and steps that the user confirms. */
static bool ask_about_each(JobFilter *filter, const Change *change, GError **error)
{
    g_auto(GStrv) confirmed = g_new0(char *, 1);
    g_auto(GStrv) jobs = filter->ids ? g_new0(char *, 1) : NULL;
    JobFilter part = *filter;
    for (char **id = filter->ids; id && *id; id++) {
        const char *step = strchr(*id, '.');
        part.ids = (char *[]){*id, NULL};
        if (!step)
            list_add(&jobs, *id);
        else if (!add_confirmed(&confirmed, &part, step, change, error))
            return false;
    }
    part.ids = jobs;
    if (!add_confirmed(&confirmed, &part, "", change, error))
        return false;
    g_strfreev(filter->ids);
    filter->ids = g_steal_pointer(&confirmed);
    return true;
}

int scancel(int argc, char **argv)
{
    enum { ME = OPTION_OWN };
    static const struct option options[] = {
        {"account", required_argument, NULL, 'A'},
        {"batch", no_argument, NULL, 'b'},
        {"ctld", no_argument, NULL, OPTION_IGNORED},
        {"full", no_argument, NULL, 'f'},
        {"hurry", no_argument, NULL, 'H'},
        {"interactive", no_argument, NULL, 'i'},
        {"nodelist", required_argument, NULL, 'w'},
        {"signal", required_argument, NULL, 's'},
        {"clusters", required_argument, NULL, 'M'},
        {"jobname", required_argument, NULL, 'n'},
        {"me", no_argument, NULL, ME},
        {"name", required_argument, NULL, 'n'},
        {"partition", required_argument, NULL, 'p'},
        {"qos", required_argument, NULL, 'q'},
        {"quiet", no_argument, NULL, 'Q'},
        {"state", required_argument, NULL, 't'},
        {"user", required_argument, NULL, 'u'},
        {"verbose", no_argument, NULL, 'v'},
        COMMON_OPTIONS,
        {0},
    };
    g_auto(JobFilter) filter = {0};
    bool verbose = false;
    bool states_given = false;
    bool asks = false;
    Change change = {.step = NO_STEP};
    for (int option; (option = next_option(argc, argv, options, usage)) != -1;) {
        if (option == 't' && !states_add(&filter.states, optarg))
            return 1;
        if (option == ME)
            filter_add_self(&filter);
        filter_add(&filter, option == 'n' ? FILTER_NAME : option, optarg);
        states_given |= option == 't';
        verbose |= option == 'v';
        asks |= option == 'i';
        change.target = option == 'b' ? TARGET_SHELL : option == 'f' ? TARGET_ALL : change.target;
        if (option == 's' && !(change.signal = signal_parse(optarg)))
            return command_error("Unknown job signal: %s; name one like USR1 or 10", optarg);
    }
    for (int i = optind; i < argc; i++)
        list_add(&filter.ids, argv[i]);
    if (list_find_bad_id(filter.ids))
        return command_error("Invalid job id %s", list_find_bad_id(filter.ids));
    if (!(filter.ids || filter.users || filter.names || filter.accounts || filter.partitions ||
          filter.qos || filter.nodes || states_given))
        return command_error("No job identification provided");
    g_autoptr(GError) error = NULL;
    if (!filter.ids && !filter.users && !filter_keep_changeable(&filter, &error))
        return command_failed("slurm_load_jobs", error);
    filter.states = states_given ? filter.states : ACTIVE_STATES;

    /* As in Slurm, a plain KILL is a cancel. */
    bool cancels = !change.signal || (change.signal == SIGKILL && change.target == TARGET_STEPS);
    change.kind = cancels ? CHANGE_CANCEL : CHANGE_SIGNAL;
    if (asks && !ask_about_each(&filter, &change, &error))
        return command_failed("slurm_load_jobs", error);
    return change_all(filter, change, verbose);
}
