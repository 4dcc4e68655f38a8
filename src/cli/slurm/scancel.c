#include "base/error.h"
#include "base/log.h"
#include "cli/slurm/commands.h"

#include <inttypes.h>
#include <unistd.h>

enum { EXIT_DENIED = 210 };

static const char usage[] =
    "Usage: scancel [OPTION]... [ID]...\n"
    "Cancel jobs. A running one gets TERM, then KILL.\n"
    "\n"
    "  -n, --name NAMES    -u, --user NAMES       --me\n"
    "  -t, --state STATE   -p, --partition NAMES  -v, --verbose\n"
    "  -q, --qos NAMES     -A, --account NAMES    -Q, --quiet\n"
    "\n"
    "Without ids or --user, only your own jobs are chosen, unless you are root.\n";

/* As with Slurm, a job that is gone already is no failure, and is mentioned only with -v. */
static int report(const GArray *results, bool verbose)
{
    int status = 0;
    for (guint i = 0; i < results->len; i++) {
        const JobResult *result = &g_array_index(results, JobResult, i);
        bool is_gone = result->code == ERROR_NO_SUCH_JOB || result->code == ERROR_JOB_ENDED;
        const char *words = result->code == ERROR_DENIED        ? "Access/permission denied"
                            : result->code == ERROR_NO_SUCH_JOB ? "Invalid job id specified"
                            : is_gone ? "Job/step already completing or completed"
                                      : result->error;
        if (verbose || !is_gone)
            command_error("Kill job error on job id %" PRId64 ": %s", result->id, words);
        if (!is_gone)
            status = result->code == ERROR_DENIED ? EXIT_DENIED : 1;
    }
    return status;
}

int scancel(int argc, char **argv)
{
    enum { ME = OPTION_OWN };
    static const struct option options[] = {
        {"account", required_argument, NULL, 'A'},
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
    for (int option; (option = next_option(argc, argv, options, usage)) != -1;) {
        if (option == 't' && !states_add(&filter.states, optarg))
            return 1;
        if (option == ME)
            list_add_self(&filter.users);
        filter_add(&filter, option == 'n' ? FILTER_NAME : option, optarg);
        states_given |= option == 't';
        verbose |= option == 'v';
    }
    for (int i = optind; i < argc; i++)
        list_add(&filter.ids, argv[i]);
    if (list_find_bad_id(filter.ids))
        return command_error("Invalid job id %s", list_find_bad_id(filter.ids));
    if (!(filter.ids || filter.users || filter.names || filter.accounts || filter.partitions ||
          filter.qos || states_given))
        return command_error("No job identification provided");
    if (!filter.ids && !filter.users && geteuid() != 0)
        list_add_self(&filter.users);
    filter.states = states_given ? filter.states : ACTIVE_STATES;

    for (char **id = filter.ids; verbose && id && *id; id++)
        log_line("Terminating job %s", *id);
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) results = client_change(MESSAGE_CANCEL, &filter, &error);
    return results ? report(results, verbose) : command_failed("slurm_load_jobs", error);
}
