#include "cmd/slurm/squeue_columns.h"

#include "base/foreach.h"
#include "cmd/slurm/job_fields.h"
#include "model/array.h"

#include <string.h>

enum { NODE_OR_REASON = JOB_FIELD_OWN, BATCH_HOST, TIME_USED, TIME_LIMIT, TIME_LEFT, PENDING_TIME };

const Column queue_columns[] = {
    {"JOBID", JOB_FIELD_ID, 'A'},
    {"JOBID", JOB_FIELD_LABEL, 'i', "jobarrayid"},
    {"ARRAY_JOB_ID", JOB_FIELD_ARRAY_ID, 'F', "arrayjobid"},
    {"ARRAY_TASK_ID", JOB_FIELD_ARRAY_TASKS, 'K', "arraytaskid"},
    {"NAME", JOB_FIELD_NAME, 'j'},
    {"USER", JOB_FIELD_USER, 'u', "username"},
    {"UID", JOB_FIELD_UID, 'U', "userid"},
    {"GROUP", JOB_FIELD_GROUP, 'g', "groupname"},
    {"GROUP", JOB_FIELD_GID, 'G', "groupid"},
    {"ACCOUNT", JOB_FIELD_ACCOUNT, 'a'},
    {"PARTITION", JOB_FIELD_PARTITION, 'P'},
    {"QOS", JOB_FIELD_QOS, 'q'},
    {"CLUSTER", JOB_FIELD_CLUSTER},
    {"STATE", JOB_FIELD_STATE, 'T'},
    {"ST", JOB_FIELD_STATE_CODE, 't', "statecompact"},
    {"REASON", JOB_FIELD_REASON, 'r'},
    {"NODELIST(REASON)", NODE_OR_REASON, 'R', "reasonlist"},
    {"NODELIST", JOB_FIELD_NODE_LIST, 'N'},
    {"EXEC_HOST", BATCH_HOST, 'B', "batchhost"},
    {"REQ_NODES", JOB_FIELD_REQUESTED_NODE, 'n', "reqnodes"},
    {"EXC_NODES", JOB_FIELD_BLANK, 'x', "excnodes"},
    {"SCHEDNODES", JOB_FIELD_NULL, 'Y'},
    {"PRIORITY", JOB_FIELD_PRIORITY_FRACTION, 'p'},
    {"PRIORITY", JOB_FIELD_PRIORITY, 'Q', "prioritylong"},
    {"NICE", JOB_FIELD_NICE, 'y'},
    {"NODES", JOB_FIELD_NODES, 'D', "numnodes"},
    {"CPUS", JOB_FIELD_CPUS, 'C', "numcpus"},
    {"TASKS", JOB_FIELD_TASKS, 0, "numtasks"},
    {"MIN_CPUS", JOB_FIELD_CPUS_PER_NODE, 'c', "mincpus"},
    {"CPUS_PER_TASK", JOB_FIELD_CPUS_PER_TASK, 0, "cpus-per-task"},
    {"MIN_MEMORY", JOB_FIELD_MIN_MEMORY, 'm', "minmemory"},
    {"MIN_TMP_DISK", JOB_FIELD_ZERO, 'd', "mintmpdisk"},
    {"TRES_ALLOC", JOB_FIELD_TRES, 0, "tres-alloc"},
    {"TRES_PER_NODE", JOB_FIELD_GPUS_PER_NODE, 'b', "tres-per-node"},
    {"TRES_PER_NODE", JOB_FIELD_GPUS_PER_NODE, 0, "gres"},
    {"TRES_PER_JOB", JOB_FIELD_GPUS_PER_JOB, 0, "tres-per-job"},
    {"TRES_PER_TASK", JOB_FIELD_GPUS_PER_TASK, 0, "tres-per-task"},
    {"OVER_SUBSCRIBE", JOB_FIELD_OVERSUBSCRIBE, 'h', "oversubscribe"},
    {"TIME", TIME_USED, 'M', "timeused"},
    {"TIME_LIMIT", TIME_LIMIT, 'l', "timelimit"},
    {"TIME_LEFT", TIME_LEFT, 'L', "timeleft"},
    {"SUBMIT_TIME", JOB_FIELD_SUBMIT, 'V', "submittime"},
    {"ELIGIBLE_TIME", JOB_FIELD_ELIGIBLE, 0, "eligibletime"},
    {"ACCRUE_TIME", JOB_FIELD_ELIGIBLE, 0, "accruetime"},
    {"START_TIME", JOB_FIELD_START, 'S', "starttime"},
    {"END_TIME", JOB_FIELD_END, 'e', "endtime"},
    {"WORK_DIR", JOB_FIELD_WORK_DIR, 'Z', "workdir"},
    {"COMMAND", JOB_FIELD_COMMAND, 'o'},
    {"COMMENT", JOB_FIELD_COMMENT, 'k'},
    {"STDIN", JOB_FIELD_STDIN},
    {"STDOUT", JOB_FIELD_STDOUT},
    {"STDERR", JOB_FIELD_STDERR},
    {"DEPENDENCY", JOB_FIELD_DEPENDENCY, 'E'},
    {"FEATURES", JOB_FIELD_NULL, 'f'},
    {"RESERVATION", JOB_FIELD_RESERVATION, 'v'},
    {"LICENSES", JOB_FIELD_NULL, 'W'},
    {"WCKEY", JOB_FIELD_NULL, 'w'},
    {"DEADLINE", JOB_FIELD_DEADLINE},
    {"EXIT_CODE", JOB_FIELD_EXIT_CODE},
    {"DERIVED_EC", JOB_FIELD_DERIVED_EXIT_CODE, 0, "derivedec"},
    {"REQUEUE", JOB_FIELD_REQUEUE},
    {"RESTART_COUNT", JOB_FIELD_RESTARTS, 0, "restartcnt"},
    {"BATCH_FLAG", JOB_FIELD_IS_BATCH, 0, "batchflag"},
    {"NTASKS_PER_NODE", JOB_FIELD_TASKS_PER_NODE, 0, "ntpernode"},
    {"CPUS_PER_TRES", JOB_FIELD_CPUS_PER_GPU, 0, "cpus-per-tres"},
    {"MEM_PER_TRES", JOB_FIELD_MEMORY_PER_GPU, 0, "mem-per-tres"},
    {"MAX_CPUS", JOB_FIELD_CPUS, 0, "maxcpus"},
    {"MAX_NODES", JOB_FIELD_NODES, 0, "maxnodes"},
    {"NODELIST", JOB_FIELD_NODE_LIST, 0, "nodes"},
    {"PENDING_TIME", PENDING_TIME, 0, "pendingtime"},
    {"SYSTEM_COMMENT", JOB_FIELD_SYSTEM_COMMENT},
    {"ADMIN_COMMENT", JOB_FIELD_NULL},
    {"ALLOC_NODES", JOB_FIELD_NODE_LIST, 0, "allocnodes"},
    {"SOCKETS_PER_NODE", .text = "*", .letter = 'H', "sockets"},
    {"CORES_PER_SOCKET", .text = "*", .letter = 'I', "cores"},
    {"THREADS_PER_CORE", .text = "*", .letter = 'J', "threads"},
    {"S:C:T", .text = "*:*:*", .letter = 'z', "sct"},
    {"CONTIGUOUS", JOB_FIELD_ZERO, 'O'},
    {"CORE_SPEC", JOB_FIELD_NOT_AVAILABLE, 'X', "corespec"},
    {"TIME_MIN", JOB_FIELD_NOT_AVAILABLE, 0, "mintime"},
    {"PREEMPT_TIME", JOB_FIELD_NOT_AVAILABLE, 0, "preempttime"},
    {"RESIZE_TIME", JOB_FIELD_NOT_AVAILABLE, 0, "resizetime"},
    {"TRES_PER_SOCKET", JOB_FIELD_NOT_AVAILABLE, 0, "tres-per-socket"},
    {"TRES_BIND", JOB_FIELD_NOT_AVAILABLE, 0, "tres-bind"},
    {"TRES_FREQ", JOB_FIELD_NOT_AVAILABLE, 0, "tres-freq"},
    {"HET_JOB_ID", JOB_FIELD_NOT_AVAILABLE, 0, "hetjobid"},
    {"HET_JOB_OFFSET", JOB_FIELD_NOT_AVAILABLE, 0, "hetjoboffset"},
    {"NETWORK", JOB_FIELD_NULL},
    {"PREFER", JOB_FIELD_NULL},
    {"CONTAINER", JOB_FIELD_NULL},
    {"BURST_BUFFER", JOB_FIELD_NULL, 0, "burstbuffer"},
    {"MCSLABEL", JOB_FIELD_NULL},
    {"REBOOT", JOB_FIELD_ZERO},
    {"ALLOC_SID", JOB_FIELD_ZERO, 0, "allocsid"},
    {"ASSOC_ID", JOB_FIELD_ZERO, 0, "associd"},
    {"LAST_SCHED_EVAL", JOB_FIELD_NOT_AVAILABLE, 0, "lastschedeval"},
    {"TRES_PER_STEP", JOB_FIELD_NOT_AVAILABLE, 0, "tres-per-step"},
    {"NTASKS_PER_CORE", JOB_FIELD_NOT_AVAILABLE, 0, "ntpercore"},
    {"NTASKS_PER_SOCKET", JOB_FIELD_NOT_AVAILABLE, 0, "ntpersocket"},
    {"NTASKS_PER_BOARD", JOB_FIELD_ZERO, 0, "ntperboard"},
    {"SOCKETS_PER_BOARD", JOB_FIELD_ZERO, 0, "sperboard"},
    {"HET_JOB_ID_SET", JOB_FIELD_NOT_AVAILABLE, 0, "hetjobidset"},
    {"DELAY_BOOT", JOB_FIELD_NOT_AVAILABLE, 0, "delayboot"},
    {"PROFILE", JOB_FIELD_NOT_AVAILABLE, 0, "profile"},
    {"CPU_FREQ", JOB_FIELD_NOT_AVAILABLE, 0, "cpufreq"},
    {"CLUSTER_FEATURES", JOB_FIELD_NULL, 0, "clusterfeature"},
    {"BURST_BUFFER_STATE", JOB_FIELD_NULL, 0, "burstbufferstate"},
    {"ORIGIN", JOB_FIELD_NOT_AVAILABLE, 0, "origin"},
    {"ORIGIN_RAW", JOB_FIELD_NOT_AVAILABLE, 0, "originraw"},
    {"REQ_SWITCH", JOB_FIELD_ZERO, 0, "reqswitch"},
    {"WAIT4SWITCH", JOB_FIELD_ZERO, 0, "wait4switch"},
    {"ACTIVE_SIBLINGS", JOB_FIELD_NOT_AVAILABLE, 0, "siblingsactive"},
    {"ACTIVE_SIBLINGS_RAW", JOB_FIELD_NOT_AVAILABLE, 0, "siblingsactiveraw"},
    {"VIABLE_SIBLINGS", JOB_FIELD_NOT_AVAILABLE, 0, "siblingsviable"},
    {"VIABLE_SIBLINGS_RAW", JOB_FIELD_NOT_AVAILABLE, 0, "siblingsviableraw"},
    {0},
};

char *queue_read(const void *item, int field)
{
    if (field < JOB_FIELD_SUBMIT)
        return job_field_read(item, field);
    const JobRow *row = item;
    const Job *job = &row->job;
    Instant now = row->list->site.now;
    Duration used = job_elapsed(job, now) / SECOND * SECOND;
    Duration limit = job->shape.time_limit;
    const char *reason = queue_status_reason(&row->status, job);
    switch (field) {
    case NODE_OR_REASON:
        return job->state != JOB_PENDING && g_str_equal(reason, "None")
                   ? g_strdup(job->node_list)
                   : g_strconcat("(", reason, ")", NULL);
    case BATCH_HOST:
        return g_strdup(job->node_list ? job->node_list : "n/a");
    case TIME_USED:
        return duration_format_short_clock(used);
    case TIME_LIMIT:
        return duration_format_short_clock(limit);
    case TIME_LEFT:
        return duration_format_short_clock(limit == UNLIMITED ? limit : limit - used);
    case PENDING_TIME:
        return format_number(((job->start_time ? job->start_time : now) - job->submit_time) /
                             SECOND);
    default:
        return job_field_time(row, field, "N/A");
    }
}

int queue_compare(const void *first, const void *second, void *context)
{
    const SortKey *key = context;
    const JobRow *one = *(JobRow *const *)first;
    const JobRow *other = *(JobRow *const *)second;
    if (key->field == JOB_FIELD_MIN_MEMORY)
        return key->sign * COMPARE(one->job.shape.each.memory, other->job.shape.each.memory);
    g_autofree char *a = queue_read(one, key->field);
    g_autofree char *b = queue_read(other, key->field);
    bool is_duration = key->field >= TIME_USED && key->field <= TIME_LEFT;
    int order = is_duration ? COMPARE(strlen(a), strlen(b)) : 0;
    if (order == 0)
        order = COMPARE(strverscmp(a ? a : "", b ? b : ""), 0);
    bool is_priority =
        key->field == JOB_FIELD_PRIORITY || key->field == JOB_FIELD_PRIORITY_FRACTION;
    if (order == 0 && is_priority && !one->job.start_time && !other->job.start_time)
        order = queue_status_compare(&other->job, &other->status, &one->job, &one->status);
    return key->sign * order;
}

const Column queue_step_columns[] = {
    {"STEPID", JOB_FIELD_LABEL, 'i'},
    {"JOBID", JOB_FIELD_ID, 'A'},
    {"NAME", JOB_FIELD_NAME, 'j', "stepname"},
    {"PARTITION", JOB_FIELD_PARTITION, 'P'},
    {"USER", JOB_FIELD_USER, 'u', "username"},
    {"UID", JOB_FIELD_UID, 'U', "userid"},
    {"TIME", TIME_USED, 'M', "timeused"},
    {"TIME_LIMIT", TIME_LIMIT, 'l', "timelimit"},
    {"START_TIME", JOB_FIELD_START, 'S', "starttime"},
    {"NODELIST", JOB_FIELD_NODE_LIST, 'N', "nodes"},
    {"CPUS", JOB_FIELD_CPUS, 'C', "numcpus"},
    {"TASKS", JOB_FIELD_TASKS, 0, "numtasks"},
    {0},
};

char *queue_read_step(const void *row, int field)
{
    const JobRow *job_row = ((const QueueStep *)row)->job_row;
    const Step *step = ((const QueueStep *)row)->step;
    // clang-format off
    switch (field) {
    case JOB_FIELD_LABEL: return job_field_step_id(job_label(&job_row->job), step);
    case JOB_FIELD_NAME:  return g_strdup(step->name);
    case JOB_FIELD_CPUS:  return format_number(step->cpus);
    case JOB_FIELD_TASKS: return format_number(step->tasks);
    case TIME_USED:       return duration_format_short_clock(job_field_step_elapsed(job_row, step));
    case JOB_FIELD_START: return format_time(job_row->list, step->start_time, "N/A");
    default:         return queue_read(job_row, field);
    }
    // clang-format on
}
