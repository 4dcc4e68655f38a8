#include "base/each.h"
#include "base/error.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/show_job.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char usage[] =
    "Usage: scontrol [-o] COMMAND\n"
    "\n"
    "  show job [ID]   everything about a job, or about all that wait or run\n"
    "  hold IDS        keep waiting jobs from starting\n"
    "  release IDS     let them start again\n"
    "\n"
    "  -o, --oneliner  one line for each job\n";

/* Slurm takes any beginning of a word, in any case. */
static bool means(const char *typed, const char *word, size_t shortest)
{
    return typed && strlen(typed) >= shortest &&
           g_ascii_strncasecmp(typed, word, strlen(typed)) == 0;
}

/* Ids come as words or lists, bare or after "job=" or "jobid=". */
static char **read_ids(char **words)
{
    char **ids = NULL;
    for (; *words; words++)
        list_add(&ids, g_ascii_strncasecmp(*words, "job", 3) == 0 && strchr(*words, '=')
                           ? strchr(*words, '=') + 1
                           : *words);
    return ids;
}

static int show_jobs(char **words, bool on_one_line)
{
    g_auto(JobFilter) filter = {.ids = read_ids(words)};
    filter.states = filter.ids ? ALL_STATES : ACTIVE_STATES;
    g_autoptr(GError) error = NULL;
    g_autoptr(JobList) list = client_list(MESSAGE_LIST, &filter, &error);
    if (!list)
        return command_failed("slurm_load_jobs", error);
    if (list->jobs->len == 0 && filter.ids) {
        fputs("slurm_load_jobs error: Invalid job id specified\n", stderr);
        return 1;
    }
    if (list->jobs->len == 0)
        puts("No jobs in the system");
    FOR_EACH(const Listed, listed, list->jobs)
        show_job(listed, on_one_line);
    return 0;
}

static int change_jobs(MessageKind kind, char **words)
{
    g_auto(JobFilter) filter = {.ids = read_ids(words), .states = ACTIVE_STATES};
    if (!filter.ids || !*filter.ids)
        return command_error("name the jobs by their ids");
    if (list_find_bad_id(filter.ids))
        return command_error("Invalid job id specified: %s", list_find_bad_id(filter.ids));
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) results = client_change(kind, &filter, &error);
    if (!results)
        return command_failed("slurm_suspend", error);
    for (guint i = 0; i < results->len; i++) {
        const JobResult *result = &g_array_index(results, JobResult, i);
        const char *slurms = result->code == ERROR_DENIED        ? "Access/permission denied"
                             : result->code == ERROR_NO_SUCH_JOB ? "Invalid job id specified"
                             : result->code == ERROR_JOB_ENDED
                                 ? "Job has already finished"
                                 : "Job is no longer pending execution";
        fprintf(stderr, "%s for job %" PRId64 "\n", slurms, result->id);
        command_error("%s", result->error);
    }
    return results->len > 0;
}

int scontrol(int argc, char **argv)
{
    static const struct option options[] = {
        {"all", no_argument, NULL, 'a'},
        {"clusters", required_argument, NULL, 'M'},
        {"details", no_argument, NULL, 'd'},
        {"oneliner", no_argument, NULL, 'o'},
        COMMON_OPTIONS,
        {0},
    };
    bool on_one_line = false;
    for (int option; (option = next_option(argc, argv, options, usage)) != -1;)
        on_one_line |= option == 'o';

    char **words = argv + optind;
    if (means(words[0], "show", 3) && words[1] && g_ascii_strncasecmp(words[1], "job", 3) == 0)
        return show_jobs(words + (strchr(words[1], '=') ? 1 : 2), on_one_line);
    if (means(words[0], "hold", 4))
        return change_jobs(MESSAGE_HOLD, words + 1);
    if (means(words[0], "release", 3))
        return change_jobs(MESSAGE_RELEASE, words + 1);
    return command_error(
        "this scontrol has 'show job', 'hold' and 'release'; for the machine, see 'fatia status'");
}
