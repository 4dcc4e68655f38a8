#include "cmd/slurm/scontrol_change.h"

#include "base/error.h"
#include "client/slurm_commands.h"
#include "syntax/hostlist.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

/* Returns the value of "Name=Value" if the name abbreviates `key`, or NULL. */
static const char *value_of(const char *word, const char *key, size_t shortest)
{
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    return strchr(word, '=') && word_means(name, key, shortest) ? strchr(word, '=') + 1 : NULL;
}

char **control_read_ids(char **words)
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
    for (guint i = 0; i < results->len; i++) {
        const JobResult *result = &g_array_index(results, JobResult, i);
        fprintf(stderr, "%s for job %" PRId64 "\n", slurm_message(result, change->kind),
                result->id);
        command_error("%s", result->error);
    }
    return results->len > 0;
}

int control_jobs(Change change, char **words)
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
    } else if (!(filter.ids = control_read_ids(words)) || !*filter.ids) {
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

int control_update(char **words, bool force)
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
