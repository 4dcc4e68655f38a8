/* scontrol.c - scontrol's verbs: it shows and changes jobs, the node and partitions. */
#include "base/foreach.h"
#include "base/text.h"
#include "client/slurm_commands.h"
#include "cmd/slurm/scontrol_change.h"
#include "cmd/slurm/show.h"
#include "os/file.h"
#include "syntax/hostlist.h"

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

typedef struct {
    bool on_one_line, in_detail;
} Style;

static int show_jobs(char **words, Style style)
{
    g_auto(JobFilter) filter = {
        .ids = control_read_ids(words), .with_steps = style.in_detail, .with_forecasts = true};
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
        return show_nodes(name, style.on_one_line);
    if (word_means(what, "partitions", 1) || word_means(what, "partitionname", 1))
        return show_partitions(name, style.on_one_line);
    if (word_means(what, "config", 1))
        return show_config();
    if (word_means(what, "hostnames", 5))
        return show_hostnames(name ? name : g_getenv("SLURM_JOB_NODELIST"));
    if (word_means(what, "reservations", 1) || word_means(what, "reservationname", 1))
        return show_reservations(name, style.on_one_line);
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
            return control_jobs(changes[i].change, words);
    if (word_means(verb, "show", 3))
        return show(words, style);
    if (word_means(verb, "update", 1))
        return control_update(words, force);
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
