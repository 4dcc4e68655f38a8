/* show_job.c - one job as "scontrol show job" prints it. */
#include "cmd/slurm/show.h"

#include "base/idset.h"
#include "base/size.h"
#include "base/text.h"
#include "cmd/slurm/job_fields.h"
#include "model/array.h"
#include "model/mail.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    RUN_TIME = JOB_FIELD_OWN,
    LIMIT,
    MEMORY_UNIT,
    ARRAY,
    JOB_GRES,
    ALLOCATION,
    MAIL_USER,
    MAIL_TYPES
};

/* Each "@" takes the next field. An optional line is left out if its first field is absent. */
static const struct {
    const char *pattern;
    int fields[4];
    bool is_optional, is_detail;
} lines[] = {
    {"JobId=@ @JobName=@", {JOB_FIELD_ID, ARRAY, JOB_FIELD_NAME}},
    {"UserId=@(@) GroupId=@(@) MCS_label=N/A",
     {JOB_FIELD_USER, JOB_FIELD_UID, JOB_FIELD_GROUP, JOB_FIELD_GID}},
    {"Priority=@ Nice=@ Account=@ QOS=@",
     {JOB_FIELD_PRIORITY, JOB_FIELD_NICE, JOB_FIELD_ACCOUNT, JOB_FIELD_QOS}},
    {"JobState=@ Reason=@ Dependency=@", {JOB_FIELD_STATE, JOB_FIELD_REASON, JOB_FIELD_DEPENDENCY}},
    {"Requeue=@ Restarts=@ BatchFlag=@ Reboot=0 ExitCode=@",
     {JOB_FIELD_REQUEUE, JOB_FIELD_RESTARTS, JOB_FIELD_IS_BATCH, JOB_FIELD_EXIT_CODE}},
    {"DerivedExitCode=@", {JOB_FIELD_DERIVED_EXIT_CODE}, true, true},
    {"RunTime=@ TimeLimit=@ TimeMin=N/A", {RUN_TIME, LIMIT}},
    {"SubmitTime=@ EligibleTime=@", {JOB_FIELD_SUBMIT, JOB_FIELD_ELIGIBLE}},
    {"AccrueTime=@", {JOB_FIELD_ELIGIBLE}},
    {"StartTime=@ EndTime=@ Deadline=@", {JOB_FIELD_START, JOB_FIELD_END, JOB_FIELD_DEADLINE}},
    {"SuspendTime=None SecsPreSuspend=0"},
    {"Partition=@", {JOB_FIELD_PARTITION}},
    {"ReqNodeList=@ ExcNodeList=(null)", {JOB_FIELD_REQUESTED_NODE}},
    {"NodeList=@", {JOB_FIELD_NODE_LIST}},
    {"BatchHost=@", {JOB_FIELD_NODE_LIST}, true},
    {"NumNodes=@ NumCPUs=@ NumTasks=@ CPUs/Task=@ ReqB:S:C:T=0:0:*:*",
     {JOB_FIELD_NODES, JOB_FIELD_CPUS, JOB_FIELD_TASKS, JOB_FIELD_CPUS_PER_TASK}},
    {"TRES=@", {JOB_FIELD_TRES}},
    {"Socks/Node=* NtasksPerN:B:S:C=@:0:*:* CoreSpec=*", {JOB_FIELD_TASKS_PER_NODE}},
    {"JOB_GRES=@", {JOB_GRES}, true, true},
    {"  Nodes=@ @", {JOB_FIELD_NODE_LIST, ALLOCATION}, true, true},
    {"MinCPUsNode=@ MinMemory@=@ MinTmpDiskNode=0",
     {JOB_FIELD_CPUS_PER_NODE, MEMORY_UNIT, JOB_FIELD_MIN_MEMORY}},
    {"Features=(null) DelayBoot=00:00:00"},
    {"Reservation=@", {JOB_FIELD_RESERVATION}, true},
    {"OverSubscribe=@ Contiguous=0 Licenses=(null) Network=(null)", {JOB_FIELD_OVERSUBSCRIBE}},
    {"Command=@", {JOB_FIELD_COMMAND}},
    {"WorkDir=@", {JOB_FIELD_WORK_DIR}},
    {"SystemComment=@", {JOB_FIELD_SYSTEM_COMMENT}, true},
    {"Comment=@", {JOB_FIELD_COMMENT}, true},
    {"StdErr=@", {JOB_FIELD_STDERR}, true},
    {"StdIn=@", {JOB_FIELD_STDIN}, true},
    {"StdOut=@", {JOB_FIELD_STDOUT}, true},
    {"Power="},
    {"CpusPerTres=@", {JOB_FIELD_CPUS_PER_GPU}, true},
    {"MemPerTres=@", {JOB_FIELD_MEMORY_PER_GPU}, true},
    {"TresPerJob=@", {JOB_FIELD_GPUS_PER_JOB}, true},
    {"TresPerNode=@", {JOB_FIELD_GPUS_PER_NODE}, true},
    {"TresPerTask=@", {JOB_FIELD_GPUS_PER_TASK}, true},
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

/* Returns the job's GPUs, as "gpu:l40s:2" or "gpu:l40s:2(IDX:0-1)". NULL if it has none. */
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
    g_autofree char *list = idset_format(idset_sort(indices));
    return !list ? NULL
                 : g_strdup_printf(with_indices ? "gpu:%s%s%u(IDX:%s)" : "gpu:%s%s%u",
                                   type ? type : "", type ? ":" : "", indices->len, list);
}

static char *describe_allocation(const Job *job, const json_t *status)
{
    g_autofree char *gres = describe_gres(job, status, true);
    return g_strdup_printf("CPU_IDs=%s Mem=%" PRId64 " GRES=%s", job->cpu_list ? job->cpu_list : "",
                           job->shape.each.memory / MIB, gres ? gres : "");
}

static char *read_field(const JobRow *row, const json_t *status, int field)
{
    const Job *job = &row->job;
    // clang-format off
    switch (field) {
    case RUN_TIME:       return duration_format_clock(job_elapsed(job, row->list->site.now));
    case LIMIT:          return duration_format_clock(job->shape.time_limit);
    case MEMORY_UNIT:    return g_strdup(job_memory_per_cpu(job) ? "CPU" : "Node");
    case MAIL_USER:      return job->spec.mail_types ? g_strdup(job->spec.mail_user ? job->spec.mail_user : job->user) : NULL;
    case MAIL_TYPES:     return mail_types_format(job->spec.mail_types);
    case ARRAY:          return describe_array(job);
    case JOB_GRES:       return describe_gres(job, status, false);
    case ALLOCATION:     return describe_allocation(job, status);
    default:             return job_field_read(row, field);
    }
    // clang-format on
}

static bool is_absent(const JobRow *row, const json_t *status, int field)
{
    g_autofree char *value = read_field(row, status, field);
    return !value || g_str_equal(value, "N/A") || g_str_equal(value, "(null)");
}

void show_job(const JobRow *row, const json_t *status, bool on_one_line)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        const int *field = lines[i].fields;
        if ((lines[i].is_detail && !status) ||
            (lines[i].is_optional && is_absent(row, status, *field)))
            continue;
        g_string_append(out, i == 0 ? "" : on_one_line ? " " : "\n   ");
        for (const char *c = lines[i].pattern; *c; c++) {
            g_autofree char *value =
                *c == '@' ? read_field(row, status, *field++) : g_strndup(c, 1);
            text_append_printable(out, value ? value : "");
        }
    }
    printf("%s%s\n", out->str, on_one_line ? " " : "\n");
}
