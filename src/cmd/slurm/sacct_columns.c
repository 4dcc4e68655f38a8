#include "cmd/slurm/sacct_columns.h"

#include "base/foreach.h"
#include "base/size.h"
#include "cmd/slurm/job_fields.h"

#include <inttypes.h>

enum {
    STATE = JOB_FIELD_OWN,
    EXIT_CODE,
    START,
    END,
    ELAPSED,
    ELAPSED_RAW,
    CPU_TIME,
    CPU_TIME_RAW,
    USER_CPU,
    SYSTEM_CPU,
    TOTAL_CPU,
    ALLOCATED_TRES,
    STEP_TASKS,
    WAITED,
    CPU_WAITED,
    CPU_WAITED_RAW,
    LIMIT,
    LIMIT_RAW,
    MEMORY,
    REQUESTED_TRES,
    FAILURE,
    USE, /* the first of the measured columns; see USE_COLUMN */
};

#define MEASURED(subject, over, show) (USE + USE_COLUMN(subject, OVER_##over, SHOW_##show))

/* What Fatia does not measure is blank. */
const Column sacct_columns[] = {
    {"Account", JOB_MEMBER(spec.account), .width = 10},
    {"AdminComment", .width = 14},
    {"AllocCPUS", JOB_FIELD_CPUS, .width = 10},
    {"AllocNodes", JOB_MEMBER(shape.nodes), .width = 10},
    {"AllocTRES", ALLOCATED_TRES, .width = 10},
    {"AssocID", .width = 7},
    {"AveCPU", MEASURED(METRIC_CPU, AVE, VALUE), .width = 10},
    {"AveCPUFreq", .width = 10},
    {"AveDiskRead", MEASURED(METRIC_READ, AVE, VALUE), .width = 14},
    {"AveDiskWrite", MEASURED(METRIC_WRITTEN, AVE, VALUE), .width = 14},
    {"AvePages", MEASURED(METRIC_PAGES, AVE, VALUE), .width = 10},
    {"AveRSS", MEASURED(METRIC_RSS, AVE, VALUE), .width = 10},
    {"AveVMSize", MEASURED(METRIC_SIZE, AVE, VALUE), .width = 10},
    {"BlockID", .width = 16},
    {"Cluster", JOB_FIELD_CLUSTER, .width = 10},
    {"Comment", JOB_MEMBER(spec.comment), .width = 14, .is_job_only = true},
    {"Constraints", .width = 19},
    {"ConsumedEnergy", MEASURED(ENERGY, TOT, VALUE), .width = 14},
    {"ConsumedEnergyRaw", MEASURED(ENERGY_RAW, TOT, VALUE), .width = 17},
    {"Container", .width = 19},
    {"CPUTime", CPU_TIME, .width = 10},
    {"CPUTimeRAW", CPU_TIME_RAW, .width = 10},
    {"DBIndex", JOB_MEMBER(key), .width = 7, .is_job_only = true},
    {"DerivedExitCode", JOB_FIELD_DERIVED_EXIT_CODE, .width = 15, .is_job_only = true},
    {"Elapsed", ELAPSED, .width = 10},
    {"ElapsedRaw", ELAPSED_RAW, .width = 10},
    {"Eligible", JOB_FIELD_ELIGIBLE, .width = 19, .text = "Unknown"},
    {"End", END, .width = 19, .text = "Unknown"},
    {"ExitCode", EXIT_CODE, .width = 8},
    {"Flags", .width = 19},
    {"GID", JOB_MEMBER(gid), .width = 6, .is_job_only = true},
    {"Group", JOB_FIELD_GROUP, .width = 9, .is_job_only = true},
    {"JobID", JOB_FIELD_LABEL, .width = -12},
    {"JobIDRaw", JOB_MEMBER(id), .width = -12},
    {"JobName", JOB_MEMBER(spec.name), .width = 10},
    {"Layout", .width = 9},
    {"MaxDiskRead", MEASURED(METRIC_READ, MAX, VALUE), .width = 12},
    {"MaxDiskReadNode", MEASURED(METRIC_READ, MAX, NODE), .width = 15},
    {"MaxDiskReadTask", MEASURED(METRIC_READ, MAX, TASK), .width = 15},
    {"MaxDiskWrite", MEASURED(METRIC_WRITTEN, MAX, VALUE), .width = 12},
    {"MaxDiskWriteNode", MEASURED(METRIC_WRITTEN, MAX, NODE), .width = 16},
    {"MaxDiskWriteTask", MEASURED(METRIC_WRITTEN, MAX, TASK), .width = 16},
    {"MaxPages", MEASURED(METRIC_PAGES, MAX, VALUE), .width = 8},
    {"MaxPagesNode", MEASURED(METRIC_PAGES, MAX, NODE), .width = 12},
    {"MaxPagesTask", MEASURED(METRIC_PAGES, MAX, TASK), .width = 14},
    {"MaxRSS", MEASURED(METRIC_RSS, MAX, VALUE), .width = 10},
    {"MaxRSSNode", MEASURED(METRIC_RSS, MAX, NODE), .width = 10},
    {"MaxRSSTask", MEASURED(METRIC_RSS, MAX, TASK), .width = 10},
    {"MaxVMSize", MEASURED(METRIC_SIZE, MAX, VALUE), .width = 10},
    {"MaxVMSizeNode", MEASURED(METRIC_SIZE, MAX, NODE), .width = 14},
    {"MaxVMSizeTask", MEASURED(METRIC_SIZE, MAX, TASK), .width = 14},
    {"McsLabel", .width = 12},
    {"MinCPU", MEASURED(METRIC_CPU, MIN, VALUE), .width = 10},
    {"MinCPUNode", MEASURED(METRIC_CPU, MIN, NODE), .width = 10},
    {"MinCPUTask", MEASURED(METRIC_CPU, MIN, TASK), .width = 10},
    {"NCPUS", JOB_FIELD_CPUS, .width = 10},
    {"NNodes", JOB_MEMBER(shape.nodes), .width = 8},
    {"NodeList", JOB_MEMBER(node_list), .width = 15, .text = "None assigned"},
    {"NTasks", STEP_TASKS, .width = 8},
    {"Partition", JOB_MEMBER(spec.partition), .width = 10, .is_job_only = true},
    {"Priority", JOB_FIELD_PRIORITY, .width = 10, .is_job_only = true},
    {"QOS", JOB_MEMBER(spec.qos), .width = 10, .is_job_only = true},
    {"QOSRAW", .width = 6},
    {"Reason", JOB_FIELD_REASON, .width = 22, .is_job_only = true},
    {"ReqCPUFreq", .width = 10},
    {"ReqCPUFreqGov", .width = 13},
    {"ReqCPUFreqMax", .width = 13},
    {"ReqCPUFreqMin", .width = 13},
    {"ReqCPUS", JOB_FIELD_CPUS, .width = 8},
    {"ReqMem", MEMORY, .width = 10, .is_job_only = true},
    {"ReqNodes", JOB_MEMBER(shape.nodes), .width = 8},
    {"ReqTRES", REQUESTED_TRES, .width = 10, .is_job_only = true},
    {"Reservation", JOB_FIELD_RESERVATION, .width = 20, .is_job_only = true},
    {"ReservationId", JOB_FIELD_RESERVATION, .width = 13, .is_job_only = true},
    {"Reserved", WAITED, .width = 10, .is_job_only = true},
    {"ResvCPU", CPU_WAITED, .width = 10, .is_job_only = true},
    {"ResvCPURAW", CPU_WAITED_RAW, .width = 10, .is_job_only = true},
    {"Start", START, .width = 19},
    {"State", STATE, .width = 10},
    {"Submit", JOB_FIELD_SUBMIT, .width = 19, .text = "Unknown"},
    {"SubmitLine", JOB_MEMBER(spec.submit_line), .width = 20, .is_job_only = true},
    {"Suspended", .text = "00:00:00", .width = 10},
    {"SystemComment", FAILURE, .width = 14, .is_job_only = true},
    {"SystemCPU", SYSTEM_CPU, .width = 10},
    {"Timelimit", LIMIT, .width = 10, .is_job_only = true},
    {"TimelimitRaw", LIMIT_RAW, .width = 12, .is_job_only = true},
    {"TotalCPU", TOTAL_CPU, .width = 10},
    {"TRESUsageInAve", MEASURED(TRES_IN, AVE, VALUE), .width = 14},
    {"TRESUsageInMax", MEASURED(TRES_IN, MAX, VALUE), .width = 14},
    {"TRESUsageInMaxNode", MEASURED(TRES_IN, MAX, NODE), .width = 18},
    {"TRESUsageInMaxTask", MEASURED(TRES_IN, MAX, TASK), .width = 18},
    {"TRESUsageInMin", MEASURED(TRES_IN, MIN, VALUE), .width = 14},
    {"TRESUsageInMinNode", MEASURED(TRES_IN, MIN, NODE), .width = 18},
    {"TRESUsageInMinTask", MEASURED(TRES_IN, MIN, TASK), .width = 18},
    {"TRESUsageInTot", MEASURED(TRES_IN, TOT, VALUE), .width = 14},
    {"TRESUsageOutAve", MEASURED(TRES_OUT, AVE, VALUE), .width = 15},
    {"TRESUsageOutMax", MEASURED(TRES_OUT, MAX, VALUE), .width = 15},
    {"TRESUsageOutMaxNode", MEASURED(TRES_OUT, MAX, NODE), .width = 19},
    {"TRESUsageOutMaxTask", MEASURED(TRES_OUT, MAX, TASK), .width = 19},
    {"TRESUsageOutMin", MEASURED(TRES_OUT, MIN, VALUE), .width = 15},
    {"TRESUsageOutMinNode", MEASURED(TRES_OUT, MIN, NODE), .width = 19},
    {"TRESUsageOutMinTask", MEASURED(TRES_OUT, MIN, TASK), .width = 19},
    {"TRESUsageOutTot", MEASURED(TRES_OUT, TOT, VALUE), .width = 15},
    {"UID", JOB_MEMBER(uid), .width = 6, .is_job_only = true},
    {"User", JOB_MEMBER(user), .width = 9, .is_job_only = true},
    {"UserCPU", USER_CPU, .width = 10},
    {"WCKey", .width = 10},
    {"WCKeyID", .width = 10},
    {"WorkDir", JOB_MEMBER(spec.work_dir), .width = 20, .is_job_only = true},
    {0},
};

bool sacct_needs_steps(const Layout *layout)
{
    return layout_shows(layout, JOB_FIELD_DERIVED_EXIT_CODE) || layout_shows(layout, TOTAL_CPU) ||
           layout_shows(layout, USER_CPU) || layout_shows(layout, SYSTEM_CPU) ||
           layout_shows(layout, MEASURED(ENERGY, TOT, VALUE)) ||
           layout_shows(layout, MEASURED(ENERGY_RAW, TOT, VALUE));
}

static char *describe_memory(const SacctRow *row)
{
    int64_t memory = job_total(&row->job_row->job).memory;
    return row->unit ? use_format_size(memory, row->unit) : size_format(memory);
}

static char *describe_tres(const SacctRow *row)
{
    const Job *job = &row->job_row->job;
    Resources total =
        row->step ? (Resources){row->step->cpus, .gpus = row->step->gpus} : job_total(job);
    g_autofree char *memory = describe_memory(row);
    GString *tres = g_string_new(NULL);
    if (!row->step)
        g_string_printf(tres, "billing=%" PRId64 ",", (int64_t)job_field_billing(row->job_row));
    g_string_append_printf(tres, "cpu=%" PRId64 ",", total.cpus);
    if (total.gpus)
        g_string_append_printf(tres, "gres/gpu=%" PRId64 ",", total.gpus);
    g_string_append_printf(tres, "mem=%s,node=%" PRId64, memory, job->shape.nodes);
    return g_string_free(tres, FALSE);
}

/* Returns the CPU time of a step, or the sum over a job's steps. A step reports it only when it
 * ends, so the total of a running job may come from its monitor. */
static Duration cpu_time(const SacctRow *row, int field)
{
    if (row->step)
        return (field == SYSTEM_CPU ? 0 : row->step->user_time) +
               (field == USER_CPU ? 0 : row->step->system_time);
    Duration sum = 0;
    FOR_EACH(const Step, step, row->job_row->steps)
        sum += cpu_time(&(SacctRow){.step = step}, field);
    double measured = job_is_running(&row->job_row->job) && field == TOTAL_CPU
                          ? row->job_row->use.cpu_seconds
                          : NAN;
    return isnan(measured) ? sum : MAX(sum, llround(measured * SECOND));
}

/* A job that is being stopped already has the state that it will end in. */
static char *describe_state(const Job *job)
{
    if (job->state == JOB_CANCELLED || (job->state == JOB_COMPLETING && job->stop == STOP_CANCEL))
        return g_strdup_printf("CANCELLED by %u", job->cancelled_by);
    if (job->state == JOB_COMPLETING)
        return g_strdup(job_state_name(job->stop ? JOB_REQUEUED : JOB_RUNNING));
    return g_strdup(job_state_name(job->state));
}

static Duration time_waited(const Job *job, Instant now)
{
    Instant until = job->start_time ? job->start_time : job->end_time ? job->end_time : now;
    return job->eligible_time ? until - job->eligible_time : 0;
}

/* The start and end of a row, cut to the period with --truncate. */
typedef struct {
    Instant start, end;
    int64_t seconds;
} RunSpan;

static RunSpan span_of(const SacctRow *row)
{
    const Job *job = &row->job_row->job;
    RunSpan span = row->step ? (RunSpan){row->step->start_time, row->step->end_time}
                             : (RunSpan){job->start_time, job->end_time};
    Duration length = row->step ? job_field_step_elapsed(row->job_row, row->step)
                                : job_elapsed(job, row->job_row->list->site.now);
    if (row->period && span.start) {
        Instant until = MIN(span.start + length, row->period->until ? row->period->until : NEVER);
        span.start = MAX(span.start, row->period->since);
        span.end = span.end || row->period->until ? MAX(until, span.start) : 0;
        length = MAX(until - span.start, 0);
    }
    span.seconds = length / SECOND;
    return span;
}

static char *read_job(const SacctRow *row, int field)
{
    const Job *job = &row->job_row->job;
    const JobList *list = row->job_row->list;
    RunSpan span = span_of(row);
    int64_t cpus = row->step ? row->step->cpus : job_total(job).cpus;
    int64_t waited = time_waited(job, list->site.now) / SECOND;
    bool was_stopped = job->stop || job->state == JOB_CANCELLED || job->state == JOB_TIMEOUT;
    // clang-format off
    switch (field) {
    case STATE:          return describe_state(job);
    case EXIT_CODE:      return was_stopped ? g_strdup("0:0")
                                            : job_field_read(row->job_row, JOB_FIELD_EXIT_CODE);
    case START:          return format_time(list, span.start, span.end ? "None" : "Unknown");
    case END:            return format_time(list, span.end, NULL);
    case WAITED:         return duration_format_clock(waited * SECOND);
    case CPU_WAITED:     return duration_format_clock(waited * cpus * SECOND);
    case CPU_WAITED_RAW: return format_number(waited * cpus);
    case ELAPSED:        return duration_format_clock(span.seconds * SECOND);
    case ELAPSED_RAW:    return format_number(span.seconds);
    case CPU_TIME:       return duration_format_clock(span.seconds * cpus * SECOND);
    case CPU_TIME_RAW:   return format_number(span.seconds * cpus);
    case USER_CPU:
    case SYSTEM_CPU:
    case TOTAL_CPU:      return use_format_cpu_time(cpu_time(row, field));
    case LIMIT:          return duration_format_clock(job->shape.time_limit);
    case LIMIT_RAW:      return job->shape.time_limit == UNLIMITED
                                ? g_strdup("UNLIMITED") : format_number(job->shape.time_limit / MINUTE);
    case MEMORY:         return describe_memory(row);
    case REQUESTED_TRES: return describe_tres(row);
    case ALLOCATED_TRES: return job->start_time ? describe_tres(row) : NULL;
    case FAILURE:        return job->failure ? g_strdup(job->failure) : job_note(job);
    case STEP_TASKS:     return NULL;
    case JOB_FIELD_CPUS: return format_number(cpus);
    default:             return field >= USE ? use_column_read(field - USE, row->job_row, row->step, row->live, row->unit)
                                            : job_field_read(row->job_row, field);
    }
    // clang-format on
}

static char *read_step(const SacctRow *row, int field)
{
    const Step *step = row->step;
    // clang-format off
    switch (field) {
    case JOB_MEMBER(id):
    case JOB_FIELD_LABEL:       return job_field_step_id(job_field_read(row->job_row, field), step);
    case JOB_MEMBER(spec.name): return g_strdup(step->name);
    case STATE:                 return g_strdup(job_state_name(step->state));
    case EXIT_CODE:             return step->state == JOB_OUT_OF_MEMORY
                                    ? g_strdup_printf("0:%d", OUT_OF_MEMORY_SIGNAL)
                                    : g_strdup_printf("%u:%u", step->exit_code, step->exit_signal);
    case STEP_TASKS:            return format_number(step->tasks);
    case JOB_FIELD_SUBMIT:
    case JOB_FIELD_ELIGIBLE:    return read_job(row, START);
    default:                    return read_job(row, field);
    }
    // clang-format on
}

char *sacct_read(const void *row, const Column *column)
{
    if (!((const SacctRow *)row)->step)
        return read_job(row, column->field);
    return column->is_job_only ? NULL : read_step(row, column->field);
}
