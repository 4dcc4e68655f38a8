#include "cli/slurm/show_job.h"

#include "base/size.h"
#include "base/text.h"
#include "cli/slurm/facts.h"

#include <stdio.h>
#include <string.h>

enum {
    RUN_TIME = FACT_OWN,
    LIMIT,
    SUBMIT,
    ELIGIBLE,
    START,
    END,
    MEMORY_UNIT,
    CPUS_PER_GPU,
    MEMORY_PER_GPU,
    FAILURE
};

/* Each "@" takes the next fact. An optional line is left out if its first fact is absent. */
static const struct {
    const char *pattern;
    int facts[4];
    bool is_optional;
} lines[] = {
    {"JobId=@ JobName=@", {FACT_ID, FACT_NAME}},
    {"UserId=@(@) GroupId=@(@) MCS_label=N/A", {FACT_USER, FACT_UID, FACT_GROUP, FACT_GID}},
    {"Priority=@ Nice=@ Account=@ QOS=@", {FACT_PRIORITY, FACT_NICE, FACT_ACCOUNT, FACT_QOS}},
    {"JobState=@ Reason=@ Dependency=(null)", {FACT_STATE, FACT_REASON}},
    {"Requeue=0 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=@", {FACT_EXIT_CODE}},
    {"RunTime=@ TimeLimit=@ TimeMin=N/A", {RUN_TIME, LIMIT}},
    {"SubmitTime=@ EligibleTime=@", {SUBMIT, ELIGIBLE}},
    {"AccrueTime=@", {ELIGIBLE}},
    {"StartTime=@ EndTime=@ Deadline=N/A", {START, END}},
    {"SuspendTime=None SecsPreSuspend=0"},
    {"Partition=@", {FACT_PARTITION}},
    {"ReqNodeList=@ ExcNodeList=(null)", {FACT_ASKED_NODE}},
    {"NodeList=@", {FACT_NODE_LIST}},
    {"BatchHost=@", {FACT_NODE_LIST}, true},
    {"NumNodes=@ NumCPUs=@ NumTasks=@ CPUs/Task=@ ReqB:S:C:T=0:0:*:*",
     {FACT_NODES, FACT_CPUS, FACT_TASKS, FACT_CPUS_PER_TASK}},
    {"TRES=@", {FACT_TRES}},
    {"MinCPUsNode=@ MinMemory@=@ MinTmpDiskNode=0",
     {FACT_CPUS_PER_NODE, MEMORY_UNIT, FACT_MIN_MEMORY}},
    {"Features=(null) DelayBoot=00:00:00"},
    {"OverSubscribe=@ Contiguous=0 Licenses=(null) Network=(null)", {FACT_OVERSUBSCRIBE}},
    {"Command=@", {FACT_COMMAND}},
    {"WorkDir=@", {FACT_WORK_DIR}},
    {"SystemComment=@", {FAILURE}, true},
    {"Comment=@", {FACT_COMMENT}, true},
    {"StdErr=@", {FACT_STDERR}},
    {"StdIn=@", {FACT_STDIN}},
    {"StdOut=@", {FACT_STDOUT}},
    {"CpusPerTres=gres:gpu:@", {CPUS_PER_GPU}, true},
    {"MemPerTres=gres:gpu:@", {MEMORY_PER_GPU}, true},
    {"TresPerJob=@", {FACT_GPUS_PER_JOB}, true},
    {"TresPerNode=@", {FACT_GPUS_PER_NODE}, true},
    {"TresPerTask=@", {FACT_GPUS_PER_TASK}, true},
};

static char *read_fact(const Listed *listed, int fact)
{
    const Job *job = &listed->job;
    const JobList *list = listed->list;
    const Request *asked = &job->asked;
    // clang-format off
    switch (fact) {
    case RUN_TIME:       return duration_format_clock(job_elapsed(job, list->site.now));
    case LIMIT:          return duration_format_clock(job->shape.time_limit);
    case SUBMIT:         return fact_time(list, job->submit_time, "Unknown");
    case ELIGIBLE:       return fact_time(list, job->eligible_time, "Unknown");
    case START:          return fact_time(list, fact_start(listed), "Unknown");
    case END:            return fact_time(list, fact_end(listed), "Unknown");
    case MEMORY_UNIT:    return g_strdup(job_memory_per_cpu(job) ? "CPU" : "Node");
    case CPUS_PER_GPU:   return asked->cpus_per_gpu ? fact_number(asked->cpus_per_gpu) : NULL;
    case MEMORY_PER_GPU: return asked->memory_per_gpu ? fact_number(asked->memory_per_gpu / MIB) : NULL;
    case FAILURE:        return g_strdup(job->failure);
    default:             return fact_read(listed, fact);
    }
    // clang-format on
}

static bool is_absent(const Listed *listed, int fact)
{
    g_autofree char *value = read_fact(listed, fact);
    return !value || g_str_equal(value, "N/A") || g_str_equal(value, "(null)");
}

void show_job(const Listed *listed, bool on_one_line)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        const int *fact = lines[i].facts;
        if (lines[i].is_optional && is_absent(listed, *fact))
            continue;
        g_string_append(out, i == 0 ? "" : on_one_line ? " " : "\n   ");
        for (const char *c = lines[i].pattern; *c; c++) {
            g_autofree char *value = *c == '@' ? read_fact(listed, *fact++) : g_strndup(c, 1);
            text_append_printable(out, value ? value : "");
        }
    }
    printf("%s%s\n", out->str, on_one_line ? " " : "\n");
}
