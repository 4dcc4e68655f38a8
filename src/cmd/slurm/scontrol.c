/* scontrol.c - scontrol's verbs: it shows and changes jobs, the node and partitions. */
#include "base/error.h"
#include "base/foreach.h"
#include "base/text.h"
#include "client/slurm_commands.h"
#include "cmd/slurm/show.h"
#include "os/file.h"
#include "syntax/hostlist.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static const char usage[] =
    "Usage: scontrol [-o] [-d] COMMAND\n"
    "Show or change jobs, the node and partitions.\n"
    "\n"
    "  show job|node|partition [NAME]   also reservation [ID], config, hostnames [LIST]\n"
    "  hold IDS, release IDS            keep waiting jobs from starting, or let them\n"
    "  requeue IDS, requeuehold IDS     stop batch jobs, and queue them again\n"
    "  update JobId=7 TimeLimit=30      also JobName, Partition, QOS, Dependency, StartTime,\n"
    "                                   Nice, NumCPUs, MinMemoryNode, Gres, ArrayTaskThrottle\n"
    "  update NodeName=N State=DRAIN Reason=TEXT      and State=RESUME\n"
    "  update PartitionName=P State=DOWN              and State=UP\n"
    "  write batch_script ID [FILE|-]   ping          reconfigure\n"
    "\n"
    "  -o, --oneliner  one line for each     -d, --details  a job's cores and GPUs\n"
    "  -f, --force     give a running job more time, even if that delays a promised start\n";

/* Returns the value of "Name=Value" if the name abbreviates `key`, or NULL. */
static const char *value_of(const char *word, const char *key, size_t shortest)
{
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    return strchr(word, '=') && word_means(name, key, shortest) ? strchr(word, '=') + 1 : NULL;
}

/* Returns the ids in the words, or NULL if there are none. Each word is an id or a list of them,
 * perhaps after "job=" or "jobid=". */
static char **read_ids(char **words)
{
    char **ids = NULL;
    for (; *words; words++)
        list_add(&ids, value_of(*words, "jobid", 3) ? value_of(*words, "jobid", 3) : *words);
    return ids;
}

static const char *slurm_message(const JobResult *result, ChangeKind kind)
{
    // clang-format off
    switch (result->code) {
    case ERROR_DENIED:      return "Access/permission denied";
    case ERROR_NO_SUCH_JOB: return "Invalid job id specified";
    case ERROR_JOB_ENDED:   return "Job has already finished";
    case ERROR_DEPENDENCY:  return "Job dependency problem";
    case ERROR_JOB_STATE:   return kind == CHANGE_REQUEUE ? "Job is pending execution"
                                                          : "Job is no longer pending execution";
    default:                return "Requested operation is not possible";
    }
    // clang-format on
}

static int send_change(JobFilter *filter, const Change *change)
{
    const char *bad = filter_add_ids(filter, NULL);
    if (bad)
        return command_error("Invalid job id specified: %s", bad);
    for (char **id = filter->ids; id && *id; id++)
        if (strchr(*id, '.'))
            return command_error("Invalid job id specified: %s is a step; name its job, or use "
                                 "scancel to stop the step",
                                 *id);
    if (change->kind == CHANGE_REQUEUE) /* a job that requeues itself is stopped as we wait */
        signal(SIGTERM, SIG_IGN);
    filter->states = ALL_STATES;
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) results = client_change(filter, change, &error);
    if (!results)
        return command_failed("slurm_update", error);
    FOR_EACH_ELEMENT(const JobResult, result, results) {
        fprintf(stderr, "%s for job %" PRId64 "\n", slurm_message(result, change->kind),
                result->id);
        command_error("%s", result->error);
    }
    return results->len > 0;
}

/* Holds, releases or requeues jobs. */
static int change_jobs(Change change, char **words)
{
    g_auto(JobFilter) filter = {0};
    const char *name = *words ? value_of(*words, "name", 4) : NULL;
    if (*words && !name)
        name = value_of(*words, "jobname", 4);
    if (name) {
        list_add(&filter.names, name);
        g_autoptr(GError) error = NULL;
        if (!filter_keep_changeable(&filter, &error))
            return command_failed("slurm_update", error);
    } else if (!(filter.ids = read_ids(words)) || !*filter.ids) {
        return command_error("name the jobs by their ids");
    }
    return send_change(&filter, &change);
}

static int update_jobs(const char *ids, char **settings, bool force)
{
    g_auto(JobFilter) filter = {0};
    list_add(&filter.ids, ids);
    if (!*settings || !*filter.ids)
        return command_error("specify what to change, as in JobId=7 TimeLimit=30");
    return send_change(&filter, &(Change){CHANGE_UPDATE, .settings = settings, .force = force});
}

static int update_state(Drain drain, char **settings)
{
    const char *state = "";
    for (; *settings; settings++) {
        if (value_of(*settings, "state", 2))
            state = value_of(*settings, "state", 2);
        else if (value_of(*settings, "reason", 2))
            drain.reason = (char *)value_of(*settings, "reason", 2);
        else
            return command_error(
                "only State and Reason can be changed here; '%s' belongs in the policy file",
                *settings);
    }
    bool is_partition = drain.kind == DRAIN_PARTITION;
    bool stops = word_means(state, "drain", 3) || word_means(state, "down", 3);
    bool resumes = is_partition
                       ? word_means(state, "up", 2)
                       : word_means(state, "resume", 3) || word_means(state, "undrain", 3) ||
                             word_means(state, "idle", 3);
    if (!stops && !resumes)
        return command_error("Invalid input: State=%s; write %s", state,
                             is_partition ? "DOWN or UP" : "DRAIN or RESUME");
    if (stops && !is_partition && !(drain.reason && *drain.reason))
        return command_error(
            "You must specify a reason when DOWNING or DRAINING a node; add Reason=TEXT");
    if (resumes || !drain.reason)
        drain.reason = resumes ? NULL : "no reason given";
    g_auto(GStrv) names = NULL;
    hostlist_add(&names, drain.name);
    if (g_strv_length(names) == 1)
        drain.name = *names;

    g_autoptr(GError) error = NULL;
    g_autoptr(Message) reply = client_ask(message_of(MESSAGE_DRAIN, drain_fields, &drain), &error);
    if (!reply && error->code == ERROR_DENIED)
        fputs("slurm_update error: Access/permission denied\n", stderr);
    else if (!reply && error->code != ERROR_UNREACHABLE)
        fprintf(stderr, "slurm_update error: Invalid %s name specified\n",
                is_partition ? "partition" : "node");
    return reply ? 0 : command_failed("slurm_update", error);
}

/* Removes the first "Name=Value" whose name abbreviates `key`, and returns its value or NULL. */
static char *take_setting(char **settings, const char *key, size_t shortest)
{
    for (; *settings; settings++) {
        char *value = (char *)value_of(*settings, key, shortest);
        if (value) {
            memmove(settings, settings + 1, g_strv_length(settings) * sizeof *settings);
            return value;
        }
    }
    return NULL;
}

static int update(char **words, bool force)
{
    /* "job 7" means "job=7". What is to be changed may stand anywhere among its settings. */
    bool is_apart = words[0] && words[1] && !strchr(words[0], '=');
    g_autofree char *joined = is_apart ? g_strconcat(words[0], "=", words[1], NULL) : NULL;
    g_autofree char **settings =
        g_memdup2(words + is_apart, (g_strv_length(words + is_apart) + 1) * sizeof *words);
    if (is_apart)
        *settings = joined;

    char *name = take_setting(settings, "jobid", 3);
    if (name)
        return update_jobs(name, settings, force);
    if ((name = take_setting(settings, "nodename", 4)))
        return update_state((Drain){DRAIN_NODE, name}, settings);
    if ((name = take_setting(settings, "partitionname", 4)))
        return update_state((Drain){DRAIN_PARTITION, name}, settings);
    return command_error("specify what to update, with JobId=, NodeName= or PartitionName=");
}

typedef struct {
    bool on_one_line, in_detail;
} Style;

static int show_jobs(char **words, Style style)
{
    g_auto(JobFilter)
        filter = {.ids = read_ids(words), .with_steps = style.in_detail, .with_forecasts = true};
    filter.states = filter.ids ? ALL_STATES : ACTIVE_STATES;
    g_autoptr(JobList) list = list_or_exit(&filter);
    if (list->jobs->len == 0 && filter.ids) {
        fputs("slurm_load_jobs error: Invalid job id specified\n", stderr);
        return 1;
    }
    if (list->jobs->len == 0)
        puts("No jobs in the system");
    g_autoptr(json_t) status = style.in_detail ? client_report("status", NULL, NULL) : NULL;
    FOR_EACH(const JobRow, row, list->jobs)
        show_job(row, status, style.on_one_line);
    return 0;
}

static int show_hostnames(const char *list)
{
    if (!list)
        return command_error("host list is empty; give one, or run this in a job");
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) names = hostlist_expand(list, &error);
    if (!names)
        return command_error("%s", error->message);
    FOR_EACH(const char, name, names) {
        g_autofree char *printable = text_printable(name);
        puts(printable);
    }
    return 0;
}

static int show(char **words, Style style)
{
    if (!*words)
        return command_error(
            "specify what to show: job, node, partition, reservation, config or hostnames");
    g_autofree char *what = g_strndup(*words, strcspn(*words, "="));
    const char *name = strchr(*words, '=') ? strchr(*words, '=') + 1 : words[1];
    if (word_means(what, "jobs", 1) || word_means(what, "jobid", 1))
        return show_jobs(words + !strchr(*words, '='), style);
    if (word_means(what, "nodes", 1) || word_means(what, "nodename", 1))
        return show_entities(SHOW_NODES, name, style.on_one_line);
    if (word_means(what, "partitions", 1) || word_means(what, "partitionname", 1))
        return show_entities(SHOW_PARTITIONS, name, style.on_one_line);
    if (word_means(what, "config", 1))
        return show_config();
    if (word_means(what, "hostnames", 5))
        return show_hostnames(name ? name : g_getenv("SLURM_JOB_NODELIST"));
    if (word_means(what, "reservations", 1) || word_means(what, "reservationname", 1))
        return show_entities(SHOW_RESERVATIONS, name, style.on_one_line);
    return command_error("invalid entity:%s for keyword:show; there are job, node, partition, "
                         "reservation, config and hostnames",
                         what);
}

static int write_script(char **words)
{
    if (!word_means(words[0], "batch_script", 5) || !words[1])
        return command_error("usage: scontrol write batch_script ID [FILE|-]");
    g_autoptr(GError) error = NULL;
    JobFilter filter = {.ids = (char *[]){words[1], NULL}, .states = ALL_STATES};
    g_autoptr(Message) reply =
        client_ask(message_of(MESSAGE_SCRIPT, job_filter_fields, &filter), &error);
    g_auto(Payload) payload = {0};
    if (!reply || !message_read(reply, payload_fields, &payload, &error))
        return command_failed("slurm_job_batch_script", error);
    g_autofree char *path =
        words[2] ? g_strdup(words[2]) : g_strconcat("slurm-", words[1], ".sh", NULL);
    if (g_str_equal(path, "-"))
        return fputs(payload.script, stdout) < 0;
    if (!file_write(path, payload.script, &error))
        return command_error("%s", error->message);
    return printf("batch script for job %s written to %s\n", words[1], path) < 0;
}

static int ping(void)
{
    g_autoptr(JobList) site = client_site(NULL);
    printf("Slurmctld(primary) at %s is %s\n", g_get_host_name(), site ? "UP" : "DOWN");
    return !site;
}

static int reconfigure(void)
{
    g_autoptr(json_t) report = report_or_exit("policy reload", "slurm_reconfigure");
    const char *error = json_text_at(report, "error");
    return error ? command_error("%s; see 'fatia policy check'", error) : 0;
}

int scontrol(int argc, char **argv)
{
    /* The daemon turns an admin's hold into a user's if the job's owner asks for it. */
    static const struct {
        const char *verb;
        size_t shortest;
        Change change;
    } changes[] = {
        {"hold", 4, {CHANGE_HOLD, HOLD_ADMIN}},
        {"uhold", 5, {CHANGE_HOLD, HOLD_USER}},
        {"release", 3, {CHANGE_RELEASE}},
        {"requeue", 3, {CHANGE_REQUEUE}},
        {"requeuehold", 8, {CHANGE_REQUEUE, HOLD_ADMIN}},
    };
    Style style = {0};
    bool force = false;
    const SlurmOption options[] = {
        {"all", 'a', FLAG},
        {"clusters", 'M', VALUE},
        {"details", 'd', FLAG, .flag = &style.in_detail},
        {"force", 'f', FLAG, .flag = &force},
        {"oneliner", 'o', FLAG, .flag = &style.on_one_line},
        {"quiet", 'Q', FLAG},
        {"verbose", 'v', FLAG},
        {0},
    };
    char **words = command_read_options(argc, argv, usage, options);
    const char *verb = *words ? *words++ : NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
        if (word_means(verb, changes[i].verb, changes[i].shortest))
            return change_jobs(changes[i].change, words);
    if (word_means(verb, "show", 3))
        return show(words, style);
    if (word_means(verb, "update", 1))
        return update(words, force);
    if (word_means(verb, "write", 5))
        return write_script(words);
    if (word_means(verb, "ping", 3))
        return ping();
    if (word_means(verb, "reconfigure", 3))
        return reconfigure();
    if (word_means(verb, "create", 2) || word_means(verb, "delete", 3))
        return command_error(
            "reservations are created and ended with 'fatia reservation' and 'fatia "
            "admin maintenance', and partitions in the policy file");
    if (word_means(verb, "version", 4)) {
        print_version();
        return 0;
    }
    return command_error("invalid keyword: %s; 'scontrol --help' lists the keywords",
                         verb ? verb : "(none)");
}
