#include "cli/slurm/show_job.h"

#include "base/numbers.h"
#include "base/size.h"
#include "base/text.h"
#include "cli/slurm/facts.h"
#include "model/array.h"
#include "model/mail.h"

#include <inttypes.h>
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
    DEADLINE,
    ARRAY,
    JOB_GRES,
    SEAT,
    MAIL_USER,
    MAIL_TYPES,
};

/* Each "@" takes the next fact. An optional line is left out if its first fact is absent. */
static const struct {
    const char *pattern;
    int facts[4];
    bool is_optional, is_detail;
} lines[] = {
    {"JobId=@ @JobName=@", {FACT_ID, ARRAY, FACT_NAME}},
    {"UserId=@(@) GroupId=@(@) MCS_label=N/A", {FACT_USER, FACT_UID, FACT_GROUP, FACT_GID}},
    {"Priority=@ Nice=@ Account=@ QOS=@", {FACT_PRIORITY, FACT_NICE, FACT_ACCOUNT, FACT_QOS}},
    {"JobState=@ Reason=@ Dependency=@", {FACT_STATE, FACT_REASON, FACT_DEPENDENCY}},
    {"Requeue=@ Restarts=@ BatchFlag=@ Reboot=0 ExitCode=@",
     {FACT_REQUEUE, FACT_RESTARTS, FACT_IS_BATCH, FACT_EXIT_CODE}},
    {"DerivedExitCode=@", {FACT_DERIVED_EXIT_CODE}, true, true},
    {"RunTime=@ TimeLimit=@ TimeMin=N/A", {RUN_TIME, LIMIT}},
    {"SubmitTime=@ EligibleTime=@", {SUBMIT, ELIGIBLE}},
    {"AccrueTime=@", {ELIGIBLE}},
    {"StartTime=@ EndTime=@ Deadline=@", {START, END, DEADLINE}},
    {"SuspendTime=None SecsPreSuspend=0"},
    {"Partition=@", {FACT_PARTITION}},
    {"ReqNodeList=@ ExcNodeList=(null)", {FACT_ASKED_NODE}},
    {"NodeList=@", {FACT_NODE_LIST}},
    {"BatchHost=@", {FACT_NODE_LIST}, true},
    {"NumNodes=@ NumCPUs=@ NumTasks=@ CPUs/Task=@ ReqB:S:C:T=0:0:*:*",
     {FACT_NODES, FACT_CPUS, FACT_TASKS, FACT_CPUS_PER_TASK}},
    {"TRES=@", {FACT_TRES}},
    {"Socks/Node=* NtasksPerN:B:S:C=@:0:*:* CoreSpec=*", {FACT_TASKS_PER_NODE}},
    {"JOB_GRES=@", {JOB_GRES}, true, true},
    {"  Nodes=@ @", {FACT_NODE_LIST, SEAT}, true, true},
    {"MinCPUsNode=@ MinMemory@=@ MinTmpDiskNode=0",
     {FACT_CPUS_PER_NODE, MEMORY_UNIT, FACT_MIN_MEMORY}},
    {"Features=(null) DelayBoot=00:00:00"},
    {"Reservation=@", {FACT_RESERVATION}, true},
    {"OverSubscribe=@ Contiguous=0 Licenses=(null) Network=(null)", {FACT_OVERSUBSCRIBE}},
    {"Command=@", {FACT_COMMAND}},
    {"WorkDir=@", {FACT_WORK_DIR}},
    {"SystemComment=@", {FACT_SYSTEM_COMMENT}, true},
    {"Comment=@", {FACT_COMMENT}, true},
    {"StdErr=@", {FACT_STDERR}, true},
    {"StdIn=@", {FACT_STDIN}, true},
    {"StdOut=@", {FACT_STDOUT}, true},
    {"Power="},
    {"CpusPerTres=@", {FACT_CPUS_PER_GPU}, true},
    {"MemPerTres=@", {FACT_MEMORY_PER_GPU}, true},
    {"TresPerJob=@", {FACT_GPUS_PER_JOB}, true},
    {"TresPerNode=@", {FACT_GPUS_PER_NODE}, true},
    {"TresPerTask=@", {FACT_GPUS_PER_TASK}, true},
    {"MailUser=@ MailType=@", {MAIL_USER, MAIL_TYPES}, true},
};

static char *describe_array(const Job *job)
{
    if (!job->array.id)
        return NULL;
    g_autofree char *tasks = array_describe_tasks(job);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "ArrayJobId=%" PRId64 " ArrayTaskId=%s ", job->array.id, tasks);
    if (job->array.throttle)
        g_string_append_printf(text, "ArrayTaskThrottle=%" PRId64 " ", job->array.throttle);
    return g_string_free(text, FALSE);
}

/* "gpu:l40s:2", and with `indices` "(IDX:0-1)". */
static char *describe_gres(const Job *job, const json_t *status, bool with_indices)
{
    g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(unsigned));
    const char *type = NULL;
    FOR_EACH_JSON(gpu, json_object_get(json_array_get(json_object_get(status, "nodes"), 0), "gpus"))
        if (job->gpu_uuids &&
            g_strv_contains((const char *const *)job->gpu_uuids, json_text_at(gpu, "uuid"))) {
            g_array_append_vals(indices, &(unsigned){json_count_at(gpu, "index")}, 1);
            type = json_text_at(gpu, "type");
        }
    g_autofree char *list = numbers_format(numbers_sort(indices));
    return !list ? NULL
                 : g_strdup_printf(with_indices ? "gpu:%s%s%u(IDX:%s)" : "gpu:%s%s%u",
                                   type ? type : "", type ? ":" : "", indices->len, list);
}

static char *describe_seat(const Job *job, const json_t *status)
{
    g_autofree char *gres = describe_gres(job, status, true);
    return g_strdup_printf("CPU_IDs=%s Mem=%" PRId64 " GRES=%s", job->cpu_list ? job->cpu_list : "",
                           job->shape.each.memory / MIB, gres ? gres : "");
}

static char *read_fact(const Listed *listed, const json_t *status, int fact)
{
    const Job *job = &listed->job;
    const JobList *list = listed->list;
    // clang-format off
    switch (fact) {
    case RUN_TIME:       return duration_format_clock(job_elapsed(job, list->site.now));
    case LIMIT:          return duration_format_clock(job->shape.time_limit);
    case SUBMIT:         return fact_time(list, job->submit_time, "Unknown");
    case ELIGIBLE:       return fact_time(list, job->eligible_time, "Unknown");
    case START:          return fact_time(list, fact_start(listed), "Unknown");
    case END:            return fact_time(list, fact_end(listed), "Unknown");
    case MEMORY_UNIT:    return g_strdup(job_memory_per_cpu(job) ? "CPU" : "Node");
    case DEADLINE:       return fact_time(list, job->deadline, "N/A");
    case MAIL_USER:      return job->mail_types ? g_strdup(job->mail_user ? job->mail_user : job->user) : NULL;
    case MAIL_TYPES:     return mail_types_format(job->mail_types);
    case ARRAY:          return describe_array(job);
    case JOB_GRES:       return describe_gres(job, status, false);
    case SEAT:           return describe_seat(job, status);
    default:             return fact_read(listed, fact);
    }
    // clang-format on
}

static bool is_absent(const Listed *listed, const json_t *status, int fact)
{
    g_autofree char *value = read_fact(listed, status, fact);
    return !value || g_str_equal(value, "N/A") || g_str_equal(value, "(null)");
}

void show_job(const Listed *listed, const json_t *status, bool on_one_line)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        const int *fact = lines[i].facts;
        if ((lines[i].is_detail && !status) ||
            (lines[i].is_optional && is_absent(listed, status, *fact)))
            continue;
        g_string_append(out, i == 0 ? "" : on_one_line ? " " : "\n   ");
        for (const char *c = lines[i].pattern; *c; c++) {
            g_autofree char *value =
                *c == '@' ? read_fact(listed, status, *fact++) : g_strndup(c, 1);
            text_append_printable(out, value ? value : "");
        }
    }
    printf("%s%s\n", out->str, on_one_line ? " " : "\n");
}
