/* show_job.c - one job as "scontrol show job" prints it. */
#include "cmd/slurm/show.h"

#include "base/idset.h"
#include "base/size.h"
#include "base/string_pool.h"
#include "base/text.h"
#include "cmd/slurm/job_fields.h"
#include "cmd/slurm/squeue_columns.h"
#include "model/array.h"
#include "model/mail.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A name in braces is one of show_job's cells, or else a field of "squeue --Format". An optional
 * line is left out if its first value is absent. */
static const struct {
    const char *pattern;
    bool is_optional, is_detail;
} lines[] = {
    {"JobId={jobid} {Array}JobName={name}"},
    {"UserId={username}({userid}) GroupId={groupname}({groupid}) MCS_label=N/A"},
    {"Priority={prioritylong} Nice={nice} Account={account} QOS={qos}"},
    {"JobState={state} Reason={reason} Dependency={dependency}"},
    {"Requeue={requeue} Restarts={restartcnt} BatchFlag={batchflag} Reboot=0 ExitCode={exit_code}"},
    {"DerivedExitCode={derivedec}", true, true},
    {"RunTime={RunTime} TimeLimit={Limit} TimeMin=N/A"},
    {"SubmitTime={Submit} EligibleTime={Eligible}"},
    {"AccrueTime={Eligible}"},
    {"StartTime={Start} EndTime={End} Deadline={deadline}"},
    {"SuspendTime=None SecsPreSuspend=0"},
    {"Partition={partition}"},
    {"ReqNodeList={reqnodes} ExcNodeList=(null)"},
    {"NodeList={nodelist}"},
    {"BatchHost={nodelist}", true},
    {"NumNodes={numnodes} NumCPUs={numcpus} NumTasks={numtasks} CPUs/Task={cpus-per-task} "
     "ReqB:S:C:T=0:0:*:*"},
    {"TRES={tres-alloc}"},
    {"Socks/Node=* NtasksPerN:B:S:C={ntpernode}:0:*:* CoreSpec=*"},
    {"JOB_GRES={Gres}", true, true},
    {"  Nodes={nodelist} CPU_IDs={CpuIds} Mem={Mem} GRES={GresIndices}", true, true},
    {"MinCPUsNode={mincpus} MinMemory{MemoryUnit}={minmemory} MinTmpDiskNode=0"},
    {"Features=(null) DelayBoot=00:00:00"},
    {"Reservation={reservation}", true},
    {"OverSubscribe={oversubscribe} Contiguous=0 Licenses=(null) Network=(null)"},
    {"Command={command}"},
    {"WorkDir={workdir}"},
    {"SystemComment={system_comment}", true},
    {"Comment={comment}", true},
    {"StdErr={stderr}", true},
    {"StdIn={stdin}", true},
    {"StdOut={stdout}", true},
    {"Power="},
    {"CpusPerTres={cpus-per-tres}", true},
    {"MemPerTres={mem-per-tres}", true},
    {"TresPerJob={tres-per-job}", true},
    {"TresPerNode={tres-per-node}", true},
    {"TresPerTask={tres-per-task}", true},
    {"MailUser={MailUser} MailType={MailType}", true},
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
    FOR_EACH_JSON(gpu, json_find(status, "nodes.0.gpus"))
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

/* Returns the value that is named at `brace`, or NULL. */
static char *read_value(const JobRow *row, const Cell *cells, const char *brace)
{
    g_autofree char *name = g_strndup(brace + 1, strcspn(brace + 1, "}"));
    for (; cells->key; cells++)
        if (g_str_equal(cells->key, name))
            return g_strdup(cells->value);
    const Layout squeue = {queue_columns, queue_read};
    return layout_read_cell(&squeue, layout_column_named(&squeue, name), row);
}

static const char *time_of(StringPool *pool, const JobRow *row, JobField field)
{
    char *time = job_field_read(row, field);
    return time ? pool_keep(pool, time) : "Unknown";
}

void show_job(const JobRow *row, const json_t *status, bool on_one_line)
{
    const Job *job = &row->job;
    g_autoptr(StringPool) pool = string_pool_create();
    const char *mail_user = job->spec.mail_user ? job->spec.mail_user : job->user;
    const Cell cells[] = {
        {"Array", pool_keep(pool, describe_array(job))},
        {"RunTime", pool_keep(pool, duration_format_clock(job_elapsed(job, row->list->site.now)))},
        {"Limit", pool_keep(pool, duration_format_clock(job->shape.time_limit))},
        {"Submit", time_of(pool, row, JOB_FIELD_SUBMIT)},
        {"Eligible", time_of(pool, row, JOB_FIELD_ELIGIBLE)},
        {"Start", time_of(pool, row, JOB_FIELD_START)},
        {"End", time_of(pool, row, JOB_FIELD_END)},
        {"Gres", pool_keep(pool, describe_gres(job, status, false))},
        {"GresIndices", pool_keep(pool, describe_gres(job, status, true))},
        {"CpuIds", job->cpu_list},
        {"Mem", pool_keep(pool, format_number(job->shape.each.memory / MIB))},
        {"MemoryUnit", job_memory_per_cpu(job) ? "CPU" : "Node"},
        {"MailUser", job->spec.mail_types ? mail_user : NULL},
        {"MailType", pool_keep(pool, mail_types_format(job->spec.mail_types))},
        {0},
    };
    g_autoptr(GString) out = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        const char *at = lines[i].pattern;
        g_autofree char *first =
            lines[i].is_optional ? read_value(row, cells, strchr(at, '{')) : g_strdup("");
        if ((lines[i].is_detail && !status) || !first || g_str_equal(first, "N/A") ||
            g_str_equal(first, "(null)"))
            continue;
        g_string_append(out, i == 0 ? "" : on_one_line ? " " : "\n   ");
        for (const char *brace; (brace = strchr(at, '{')); at = strchr(brace, '}') + 1) {
            g_autofree char *value = read_value(row, cells, brace);
            text_append_printable(g_string_append_len(out, at, brace - at), value ? value : "");
        }
        g_string_append(out, at);
    }
    printf("%s%s\n", out->str, on_one_line ? " " : "\n");
}
