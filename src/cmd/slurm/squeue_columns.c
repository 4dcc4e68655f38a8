#include "cmd/slurm/squeue_columns.h"

#include "base/foreach.h"
#include "cmd/slurm/job_fields.h"
#include "model/array.h"

#include <string.h>

enum { NODE_OR_REASON = JOB_FIELD_OWN, TIME_USED, TIME_LIMIT, TIME_LEFT, PENDING_TIME };

const Column queue_columns[] = {
    {"JOBID", JOB_MEMBER(id), 'A'},
    {"JOBID", JOB_FIELD_LABEL, 'i', "jobarrayid"},
    {"ARRAY_JOB_ID", JOB_FIELD_ARRAY_ID, 'F', "arrayjobid"},
    {"ARRAY_TASK_ID", JOB_FIELD_ARRAY_TASKS, 'K', "arraytaskid", .text = "N/A"},
    {"NAME", JOB_MEMBER(spec.name), 'j'},
    {"USER", JOB_MEMBER(user), 'u', "username"},
    {"UID", JOB_MEMBER(uid), 'U', "userid"},
    {"GROUP", JOB_FIELD_GROUP, 'g', "groupname"},
    {"GROUP", JOB_MEMBER(gid), 'G', "groupid"},
    {"ACCOUNT", JOB_MEMBER(spec.account), 'a'},
    {"PARTITION", JOB_MEMBER(spec.partition), 'P'},
    {"QOS", JOB_MEMBER(spec.qos), 'q'},
    {"CLUSTER", JOB_FIELD_CLUSTER},
    {"STATE", JOB_FIELD_STATE, 'T'},
    {"ST", JOB_FIELD_STATE_CODE, 't', "statecompact"},
    {"REASON", JOB_FIELD_REASON, 'r'},
    {"NODELIST(REASON)", NODE_OR_REASON, 'R', "reasonlist"},
    {"NODELIST", JOB_MEMBER(node_list), 'N'},
    {"EXEC_HOST", JOB_MEMBER(node_list), 'B', "batchhost", .text = "n/a"},
    {"REQ_NODES", JOB_MEMBER(shape.only_node), 'n', "reqnodes", .text = "(null)"},
    {"EXC_NODES", .letter = 'x', "excnodes"},
    {"SCHEDNODES", .letter = 'Y', .text = "(null)"},
    {"PRIORITY", JOB_FIELD_PRIORITY_FRACTION, 'p'},
    {"PRIORITY", JOB_FIELD_PRIORITY, 'Q', "prioritylong"},
    {"NICE", JOB_MEMBER(spec.nice), 'y'},
    {"NODES", JOB_MEMBER(shape.nodes), 'D', "numnodes"},
    {"CPUS", JOB_FIELD_CPUS, 'C', "numcpus"},
    {"TASKS", JOB_FIELD_TASKS, 0, "numtasks"},
    {"MIN_CPUS", JOB_MEMBER(shape.each.cpus), 'c', "mincpus"},
    {"CPUS_PER_TASK", JOB_FIELD_CPUS_PER_TASK, 0, "cpus-per-task"},
    {"MIN_MEMORY", JOB_FIELD_MIN_MEMORY, 'm', "minmemory"},
    {"MIN_TMP_DISK", .letter = 'd', "mintmpdisk", .text = "0"},
    {"TRES_ALLOC", JOB_FIELD_TRES, 0, "tres-alloc"},
    {"TRES_PER_NODE", JOB_FIELD_GPUS_PER_NODE, 'b', "tres-per-node", .text = "N/A"},
    {"TRES_PER_NODE", JOB_FIELD_GPUS_PER_NODE, 0, "gres", .text = "N/A"},
    {"TRES_PER_JOB", JOB_FIELD_GPUS_PER_JOB, 0, "tres-per-job", .text = "N/A"},
    {"TRES_PER_TASK", JOB_FIELD_GPUS_PER_TASK, 0, "tres-per-task", .text = "N/A"},
    {"OVER_SUBSCRIBE", JOB_FIELD_OVERSUBSCRIBE, 'h', "oversubscribe"},
    {"TIME", TIME_USED, 'M', "timeused"},
    {"TIME_LIMIT", TIME_LIMIT, 'l', "timelimit"},
    {"TIME_LEFT", TIME_LEFT, 'L', "timeleft"},
    {"SUBMIT_TIME", JOB_FIELD_SUBMIT, 'V', "submittime", .text = "N/A"},
    {"ELIGIBLE_TIME", JOB_FIELD_ELIGIBLE, 0, "eligibletime", .text = "N/A"},
    {"ACCRUE_TIME", JOB_FIELD_ELIGIBLE, 0, "accruetime", .text = "N/A"},
    {"START_TIME", JOB_FIELD_START, 'S', "starttime", .text = "N/A"},
    {"END_TIME", JOB_FIELD_END, 'e', "endtime", .text = "N/A"},
    {"WORK_DIR", JOB_MEMBER(spec.work_dir), 'Z', "workdir"},
    {"COMMAND", JOB_MEMBER(spec.command), 'o', .text = "(null)"},
    {"COMMENT", JOB_MEMBER(spec.comment), 'k', .text = "(null)"},
    {"STDIN", JOB_FIELD_STDIN},
    {"STDOUT", JOB_FIELD_STDOUT},
    {"STDERR", JOB_FIELD_STDERR},
    {"DEPENDENCY", JOB_MEMBER(spec.dependency), 'E', .text = "(null)"},
    {"FEATURES", .letter = 'f', .text = "(null)"},
    {"RESERVATION", JOB_FIELD_RESERVATION, 'v', .text = "(null)"},
    {"LICENSES", .letter = 'W', .text = "(null)"},
    {"WCKEY", .letter = 'w', .text = "(null)"},
    {"DEADLINE", JOB_FIELD_DEADLINE, .text = "N/A"},
    {"EXIT_CODE", JOB_FIELD_EXIT_CODE},
    {"DERIVED_EC", JOB_FIELD_DERIVED_EXIT_CODE, 0, "derivedec"},
    {"REQUEUE", JOB_FIELD_REQUEUE},
    {"RESTART_COUNT", JOB_MEMBER(attempt), 0, "restartcnt"},
    {"BATCH_FLAG", JOB_FIELD_IS_BATCH, 0, "batchflag"},
    {"NTASKS_PER_NODE", JOB_MEMBER(spec.request.tasks_per_node), 0, "ntpernode"},
    {"CPUS_PER_TRES", JOB_FIELD_CPUS_PER_GPU, 0, "cpus-per-tres", .text = "N/A"},
    {"MEM_PER_TRES", JOB_FIELD_MEMORY_PER_GPU, 0, "mem-per-tres", .text = "N/A"},
    {"MAX_CPUS", JOB_FIELD_CPUS, 0, "maxcpus"},
    {"MAX_NODES", JOB_MEMBER(shape.nodes), 0, "maxnodes"},
    {"NODELIST", JOB_MEMBER(node_list), 0, "nodes"},
    {"PENDING_TIME", PENDING_TIME, 0, "pendingtime"},
    {"SYSTEM_COMMENT", JOB_FIELD_SYSTEM_COMMENT, .text = "(null)"},
    {"ADMIN_COMMENT", .text = "(null)"},
    {"ALLOC_NODES", JOB_MEMBER(node_list), 0, "allocnodes"},
    {"SOCKETS_PER_NODE", .text = "*", .letter = 'H', "sockets"},
    {"CORES_PER_SOCKET", .text = "*", .letter = 'I', "cores"},
    {"THREADS_PER_CORE", .text = "*", .letter = 'J', "threads"},
    {"S:C:T", .text = "*:*:*", .letter = 'z', "sct"},
    {"CONTIGUOUS", .letter = 'O', .text = "0"},
    {"CORE_SPEC", .letter = 'X', "corespec", .text = "N/A"},
    {"TIME_MIN", .name = "mintime", .text = "N/A"},
    {"PREEMPT_TIME", .name = "preempttime", .text = "N/A"},
    {"RESIZE_TIME", .name = "resizetime", .text = "N/A"},
    {"TRES_PER_SOCKET", .name = "tres-per-socket", .text = "N/A"},
    {"TRES_BIND", .name = "tres-bind", .text = "N/A"},
    {"TRES_FREQ", .name = "tres-freq", .text = "N/A"},
    {"HET_JOB_ID", .name = "hetjobid", .text = "N/A"},
    {"HET_JOB_OFFSET", .name = "hetjoboffset", .text = "N/A"},
    {"NETWORK", .text = "(null)"},
    {"PREFER", .text = "(null)"},
    {"CONTAINER", .text = "(null)"},
    {"BURST_BUFFER", .name = "burstbuffer", .text = "(null)"},
    {"MCSLABEL", .text = "(null)"},
    {"REBOOT", .text = "0"},
    {"ALLOC_SID", .name = "allocsid", .text = "0"},
    {"ASSOC_ID", .name = "associd", .text = "0"},
    {"LAST_SCHED_EVAL", .name = "lastschedeval", .text = "N/A"},
    {"TRES_PER_STEP", .name = "tres-per-step", .text = "N/A"},
    {"NTASKS_PER_CORE", .name = "ntpercore", .text = "N/A"},
    {"NTASKS_PER_SOCKET", .name = "ntpersocket", .text = "N/A"},
    {"NTASKS_PER_BOARD", .name = "ntperboard", .text = "0"},
    {"SOCKETS_PER_BOARD", .name = "sperboard", .text = "0"},
    {"HET_JOB_ID_SET", .name = "hetjobidset", .text = "N/A"},
    {"DELAY_BOOT", .name = "delayboot", .text = "N/A"},
    {"PROFILE", .name = "profile", .text = "N/A"},
    {"CPU_FREQ", .name = "cpufreq", .text = "N/A"},
    {"CLUSTER_FEATURES", .name = "clusterfeature", .text = "(null)"},
    {"BURST_BUFFER_STATE", .name = "burstbufferstate", .text = "(null)"},
    {"ORIGIN", .name = "origin", .text = "N/A"},
    {"ORIGIN_RAW", .name = "originraw", .text = "N/A"},
    {"REQ_SWITCH", .name = "reqswitch", .text = "0"},
    {"WAIT4SWITCH", .name = "wait4switch", .text = "0"},
    {"ACTIVE_SIBLINGS", .name = "siblingsactive", .text = "N/A"},
    {"ACTIVE_SIBLINGS_RAW", .name = "siblingsactiveraw", .text = "N/A"},
    {"VIABLE_SIBLINGS", .name = "siblingsviable", .text = "N/A"},
    {"VIABLE_SIBLINGS_RAW", .name = "siblingsviableraw", .text = "N/A"},
    {0},
};

static char *describe_node_or_reason(const JobRow *row)
{
    const char *reason = queue_status_reason(&row->status, &row->job);
    return row->job.state != JOB_PENDING && g_str_equal(reason, "None")
               ? g_strdup(row->job.node_list)
               : g_strconcat("(", reason, ")", NULL);
}

char *queue_read(const void *item, const Column *column)
{
    const JobRow *row = item;
    if (column->field < JOB_FIELD_OWN)
        return job_field_read(row, column->field);
    if (column->field == NODE_OR_REASON)
        return describe_node_or_reason(row);
    const Job *job = &row->job;
    Instant now = row->list->site.now;
    if (column->field == PENDING_TIME)
        return format_number(((job->start_time ? job->start_time : now) - job->submit_time) /
                             SECOND);
    Duration used = job_elapsed(job, now) / SECOND * SECOND;
    Duration limit = job->shape.time_limit;
    if (column->field == TIME_LEFT && limit != UNLIMITED)
        return duration_format_short_clock(limit - used);
    return duration_format_short_clock(column->field == TIME_USED ? used : limit);
}

int queue_compare(const void *first, const void *second, void *context)
{
    const SortKey *key = context;
    const JobRow *one = *(JobRow *const *)first;
    const JobRow *other = *(JobRow *const *)second;
    int field = key->column->field;
    if (field == JOB_FIELD_MIN_MEMORY)
        return key->sign * COMPARE(one->job.shape.each.memory, other->job.shape.each.memory);
    g_autofree char *a = layout_read_cell(&(Layout){.read = queue_read}, key->column, one);
    g_autofree char *b = layout_read_cell(&(Layout){.read = queue_read}, key->column, other);
    int order = field >= TIME_USED && field <= TIME_LEFT ? COMPARE(strlen(a), strlen(b)) : 0;
    if (order == 0)
        order = COMPARE(strverscmp(a ? a : "", b ? b : ""), 0);
    bool is_priority = field == JOB_FIELD_PRIORITY || field == JOB_FIELD_PRIORITY_FRACTION;
    if (order == 0 && is_priority && !one->job.start_time && !other->job.start_time)
        order = queue_status_compare(&other->job, &other->status, &one->job, &one->status);
    return key->sign * order;
}

const Column queue_step_columns[] = {
    {"STEPID", JOB_FIELD_LABEL, 'i'},
    {"JOBID", JOB_MEMBER(id), 'A'},
    {"NAME", JOB_MEMBER(spec.name), 'j', "stepname"},
    {"PARTITION", JOB_MEMBER(spec.partition), 'P'},
    {"USER", JOB_MEMBER(user), 'u', "username"},
    {"UID", JOB_MEMBER(uid), 'U', "userid"},
    {"TIME", TIME_USED, 'M', "timeused"},
    {"TIME_LIMIT", TIME_LIMIT, 'l', "timelimit"},
    {"START_TIME", JOB_FIELD_START, 'S', "starttime", .text = "N/A"},
    {"NODELIST", JOB_MEMBER(node_list), 'N', "nodes"},
    {"CPUS", JOB_FIELD_CPUS, 'C', "numcpus"},
    {"TASKS", JOB_FIELD_TASKS, 0, "numtasks"},
    {0},
};

char *queue_read_step(const void *row, const Column *column)
{
    const JobRow *job_row = ((const QueueStep *)row)->job_row;
    const Step *step = ((const QueueStep *)row)->step;
    // clang-format off
    switch (column->field) {
    case JOB_FIELD_LABEL:       return job_field_step_id(job_label(&job_row->job), step);
    case JOB_MEMBER(spec.name): return g_strdup(step->name);
    case JOB_FIELD_CPUS:        return format_number(step->cpus);
    case JOB_FIELD_TASKS:       return format_number(step->tasks);
    case TIME_USED:             return duration_format_short_clock(job_field_step_elapsed(job_row, step));
    case JOB_FIELD_START:       return format_time(job_row->list, step->start_time, NULL);
    default:                    return queue_read(job_row, column);
    }
    // clang-format on
}
