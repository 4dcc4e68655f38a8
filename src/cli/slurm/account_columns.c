#include "cli/slurm/account_columns.h"

#include "base/each.h"
#include "base/size.h"
#include "cli/slurm/facts.h"

#include <inttypes.h>
#include <string.h>

enum {
    STATE = FACT_OWN,
    EXIT_CODE,
    SUBMIT,
    ELIGIBLE,
    START,
    END,
    ELAPSED,
    ELAPSED_RAW,
    CPU_TIME,
    CPU_TIME_RAW,
    USER_CPU,
    SYSTEM_CPU,
    TOTAL_CPU,
    GIVEN_TRES,
    NODE_LIST,
    STEP_TASKS,
    SUSPENDED,
    /* A step has none of these. */
    WAITED,
    CPU_WAITED,
    CPU_WAITED_RAW,
    LIMIT,
    LIMIT_RAW,
    MEMORY,
    ASKED_TRES,
    COMMENT,
    FAILURE,
    SUBMIT_LINE,
    KEY,
    USE, /* and on, one for each Use */
};

/* What Fatia does not measure is blank. */
const Column account_columns[] = {
    {"Account", FACT_ACCOUNT, .width = 10},
    {"AdminComment", FACT_BLANK, .width = 14},
    {"AllocCPUS", FACT_CPUS, .width = 10},
    {"AllocNodes", FACT_NODES, .width = 10},
    {"AllocTRES", GIVEN_TRES, .width = 10},
    {"AssocID", FACT_BLANK, .width = 7},
    {"AveCPU", USE + USE_AVERAGE_CPU, .width = 10},
    {"AveCPUFreq", FACT_BLANK, .width = 10},
    {"AveDiskRead", USE + USE_AVERAGE_READ, .width = 14},
    {"AveDiskWrite", USE + USE_AVERAGE_WRITTEN, .width = 14},
    {"AvePages", FACT_BLANK, .width = 10},
    {"AveRSS", USE + USE_AVERAGE_RSS, .width = 10},
    {"AveVMSize", USE + USE_AVERAGE_SIZE, .width = 10},
    {"BlockID", FACT_BLANK, .width = 16},
    {"Cluster", FACT_CLUSTER, .width = 10},
    {"Comment", COMMENT, .width = 14},
    {"Constraints", FACT_BLANK, .width = 19},
    {"ConsumedEnergy", FACT_BLANK, .width = 14},
    {"ConsumedEnergyRaw", FACT_BLANK, .width = 17},
    {"Container", FACT_BLANK, .width = 19},
    {"CPUTime", CPU_TIME, .width = 10},
    {"CPUTimeRAW", CPU_TIME_RAW, .width = 10},
    {"DBIndex", KEY, .width = 7},
    {"DerivedExitCode", FACT_DERIVED_EXIT_CODE, .width = 15},
    {"Elapsed", ELAPSED, .width = 10},
    {"ElapsedRaw", ELAPSED_RAW, .width = 10},
    {"Eligible", ELIGIBLE, .width = 19},
    {"End", END, .width = 19},
    {"ExitCode", EXIT_CODE, .width = 8},
    {"Flags", FACT_BLANK, .width = 19},
    {"GID", FACT_GID, .width = 6},
    {"Group", FACT_GROUP, .width = 9},
    {"JobID", FACT_LABEL, .width = -12},
    {"JobIDRaw", FACT_ID, .width = -12},
    {"JobName", FACT_NAME, .width = 10},
    {"Layout", FACT_BLANK, .width = 9},
    {"MaxDiskRead", USE + USE_MOST_READ, .width = 12},
    {"MaxDiskReadNode", FACT_BLANK, .width = 15},
    {"MaxDiskReadTask", FACT_BLANK, .width = 15},
    {"MaxDiskWrite", USE + USE_MOST_WRITTEN, .width = 12},
    {"MaxDiskWriteNode", FACT_BLANK, .width = 16},
    {"MaxDiskWriteTask", FACT_BLANK, .width = 16},
    {"MaxPages", FACT_BLANK, .width = 8},
    {"MaxPagesNode", FACT_BLANK, .width = 12},
    {"MaxPagesTask", FACT_BLANK, .width = 14},
    {"MaxRSS", USE + USE_MOST_RSS, .width = 10},
    {"MaxRSSNode", FACT_BLANK, .width = 10},
    {"MaxRSSTask", FACT_BLANK, .width = 10},
    {"MaxVMSize", USE + USE_MOST_SIZE, .width = 10},
    {"MaxVMSizeNode", FACT_BLANK, .width = 14},
    {"MaxVMSizeTask", FACT_BLANK, .width = 14},
    {"McsLabel", FACT_BLANK, .width = 12},
    {"MinCPU", USE + USE_LEAST_CPU, .width = 10},
    {"MinCPUNode", FACT_BLANK, .width = 10},
    {"MinCPUTask", FACT_BLANK, .width = 10},
    {"NCPUS", FACT_CPUS, .width = 10},
    {"NNodes", FACT_NODES, .width = 8},
    {"NodeList", NODE_LIST, .width = 15},
    {"NTasks", STEP_TASKS, .width = 8},
    {"Partition", FACT_PARTITION, .width = 10},
    {"Priority", FACT_PRIORITY, .width = 10},
    {"QOS", FACT_QOS, .width = 10},
    {"QOSRAW", FACT_BLANK, .width = 6},
    {"Reason", FACT_REASON, .width = 22},
    {"ReqCPUFreq", FACT_BLANK, .width = 10},
    {"ReqCPUFreqGov", FACT_BLANK, .width = 13},
    {"ReqCPUFreqMax", FACT_BLANK, .width = 13},
    {"ReqCPUFreqMin", FACT_BLANK, .width = 13},
    {"ReqCPUS", FACT_CPUS, .width = 8},
    {"ReqMem", MEMORY, .width = 10},
    {"ReqNodes", FACT_NODES, .width = 8},
    {"ReqTRES", ASKED_TRES, .width = 10},
    {"Reservation", FACT_RESERVATION, .width = 20},
    {"ReservationId", FACT_RESERVATION, .width = 13},
    {"Reserved", WAITED, .width = 10},
    {"ResvCPU", CPU_WAITED, .width = 10},
    {"ResvCPURAW", CPU_WAITED_RAW, .width = 10},
    {"Start", START, .width = 19},
    {"State", STATE, .width = 10},
    {"Submit", SUBMIT, .width = 19},
    {"SubmitLine", SUBMIT_LINE, .width = 20},
    {"Suspended", SUSPENDED, .width = 10},
    {"SystemComment", FAILURE, .width = 14},
    {"SystemCPU", SYSTEM_CPU, .width = 10},
    {"Timelimit", LIMIT, .width = 10},
    {"TimelimitRaw", LIMIT_RAW, .width = 12},
    {"TotalCPU", TOTAL_CPU, .width = 10},
    {"TRESUsageInAve", FACT_BLANK, .width = 14},
    {"TRESUsageInMax", FACT_BLANK, .width = 14},
    {"TRESUsageInMaxNode", FACT_BLANK, .width = 18},
    {"TRESUsageInMaxTask", FACT_BLANK, .width = 18},
    {"TRESUsageInMin", FACT_BLANK, .width = 14},
    {"TRESUsageInMinNode", FACT_BLANK, .width = 18},
    {"TRESUsageInMinTask", FACT_BLANK, .width = 18},
    {"TRESUsageInTot", FACT_BLANK, .width = 14},
    {"TRESUsageOutAve", FACT_BLANK, .width = 15},
    {"TRESUsageOutMax", FACT_BLANK, .width = 15},
    {"TRESUsageOutMaxNode", FACT_BLANK, .width = 19},
    {"TRESUsageOutMaxTask", FACT_BLANK, .width = 19},
    {"TRESUsageOutMin", FACT_BLANK, .width = 15},
    {"TRESUsageOutMinNode", FACT_BLANK, .width = 19},
    {"TRESUsageOutMinTask", FACT_BLANK, .width = 19},
    {"TRESUsageOutTot", FACT_BLANK, .width = 15},
    {"UID", FACT_UID, .width = 6},
    {"User", FACT_USER, .width = 9},
    {"UserCPU", USER_CPU, .width = 10},
    {"WCKey", FACT_BLANK, .width = 10},
    {"WCKeyID", FACT_BLANK, .width = 10},
    {"WorkDir", FACT_WORK_DIR, .width = 20},
    {0},
};

bool account_needs_steps(const Layout *layout)
{
    return layout_shows(layout, FACT_DERIVED_EXIT_CODE) || layout_shows(layout, TOTAL_CPU) ||
           layout_shows(layout, USER_CPU) || layout_shows(layout, SYSTEM_CPU);
}

static char *describe_size(const AccountRow *row, int64_t bytes)
{
    int shift = 10 * (int)(strchr(ACCOUNT_UNITS, row->unit ? row->unit : 'K') - ACCOUNT_UNITS + 1);
    double size = (double)bytes / (double)(INT64_C(1) << shift);
    return g_strdup_printf("%.*f%c", shift > 10 && size != (double)(int64_t)size ? 2 : 0, size,
                           row->unit ? row->unit : 'K');
}

static char *describe_memory(const AccountRow *row)
{
    int64_t memory = job_total(&row->listed->job).memory;
    return row->unit ? describe_size(row, memory) : size_format(memory);
}

static char *describe_tres(const AccountRow *row)
{
    const Job *job = &row->listed->job;
    Resources total =
        row->step ? (Resources){row->step->cpus, .gpus = row->step->gpus} : job_total(job);
    g_autofree char *memory = describe_memory(row);
    GString *tres = g_string_new(NULL);
    if (!row->step)
        g_string_printf(tres, "billing=%" PRId64 ",", (int64_t)fact_billing(row->listed));
    g_string_append_printf(tres, "cpu=%" PRId64 ",", total.cpus);
    if (total.gpus)
        g_string_append_printf(tres, "gres/gpu=%" PRId64 ",", total.gpus);
    g_string_append_printf(tres, "mem=%s,node=%" PRId64, memory, job->shape.nodes);
    return g_string_free(tres, FALSE);
}

/* Under an hour, with milliseconds. */
static char *describe_cpu_time(Duration time)
{
    return time == 0 || time >= HOUR
               ? duration_format_clock(time)
               : g_strdup_printf("%02d:%02d.%03d", (int)(time / MINUTE), (int)(time / SECOND % 60),
                                 (int)(time / 1000 % 1000));
}

/* A job's is the sum of its steps'. */
static Duration cpu_time(const AccountRow *row, int fact)
{
    if (row->step)
        return (fact == SYSTEM_CPU ? 0 : row->step->user_time) +
               (fact == USER_CPU ? 0 : row->step->system_time);
    Duration sum = 0;
    FOR_EACH(const Step, step, row->listed->steps)
        sum += cpu_time(&(AccountRow){.step = step}, fact);
    return sum;
}

static char *describe_use(const AccountRow *row, Use use)
{
    const Step *step = row->step;
    bool is_time = use == USE_LEAST_CPU || use == USE_AVERAGE_CPU;
    if (row->live)
        return is_time ? describe_cpu_time(row->live[use]) : describe_size(row, row->live[use]);
    if (!step || !step->peak_memory)
        return NULL;
    return use == USE_MOST_RSS ? describe_size(row, step->peak_memory)
           : use == USE_AVERAGE_CPU
               ? duration_format_clock(cpu_time(row, TOTAL_CPU) / MAX(step->tasks, 1))
               : NULL;
}

/* A job that is being stopped already has the state that it will end in. */
static char *describe_state(const Job *job)
{
    if (job->state == JOB_CANCELLED || (job->state == JOB_COMPLETING && job->stop == STOP_CANCEL))
        return g_strdup_printf("CANCELLED by %u", job->cancelled_by);
    return g_strdup(job_state_name(job->state != JOB_COMPLETING ? job->state
                                   : job->stop                  ? JOB_REQUEUED
                                                                : JOB_RUNNING));
}

static bool was_stopped(const Job *job)
{
    return job->stop || job->state == JOB_CANCELLED || job->state == JOB_TIMEOUT;
}

static Duration time_waited(const Job *job, Instant now)
{
    Instant until = job->start_time ? job->start_time : job->end_time ? job->end_time : now;
    return job->eligible_time ? until - job->eligible_time : 0;
}

/* The row's run, within the period if that truncates. */
typedef struct {
    Instant start, end;
    int64_t seconds;
} Span;

static Span span_of(const AccountRow *row)
{
    const Job *job = &row->listed->job;
    Span span = row->step ? (Span){row->step->start_time, row->step->end_time}
                          : (Span){job->start_time, job->end_time};
    Duration length = row->step ? fact_step_elapsed(row->listed, row->step)
                                : job_elapsed(job, row->listed->list->site.now);
    if (row->period && span.start) {
        Instant until = MIN(span.start + length, row->period->until ? row->period->until : NEVER);
        span.start = MAX(span.start, row->period->since);
        span.end = span.end || row->period->until ? MAX(until, span.start) : 0;
        length = MAX(until - span.start, 0);
    }
    span.seconds = length / SECOND;
    return span;
}

static char *read_job(const AccountRow *row, int fact)
{
    const Job *job = &row->listed->job;
    const JobList *list = row->listed->list;
    Span span = span_of(row);
    int64_t cpus = row->step ? row->step->cpus : job_total(job).cpus;
    int64_t waited = time_waited(job, list->site.now) / SECOND;
    // clang-format off
    switch (fact) {
    case STATE:          return describe_state(job);
    case EXIT_CODE:      return was_stopped(job) ? g_strdup("0:0")
                                                 : fact_read(row->listed, FACT_EXIT_CODE);
    case SUBMIT:         return fact_time(list, job->submit_time, "Unknown");
    case ELIGIBLE:       return fact_time(list, job->eligible_time, "Unknown");
    case START:          return fact_time(list, span.start, span.end ? "None" : "Unknown");
    case END:            return fact_time(list, span.end, "Unknown");
    case WAITED:         return duration_format_clock(waited * SECOND);
    case CPU_WAITED:     return duration_format_clock(waited * cpus * SECOND);
    case CPU_WAITED_RAW: return fact_number(waited * cpus);
    case SUSPENDED:      return duration_format_clock(0);
    case ELAPSED:        return duration_format_clock(span.seconds * SECOND);
    case ELAPSED_RAW:    return fact_number(span.seconds);
    case CPU_TIME:       return duration_format_clock(span.seconds * cpus * SECOND);
    case CPU_TIME_RAW:   return fact_number(span.seconds * cpus);
    case USER_CPU:
    case SYSTEM_CPU:
    case TOTAL_CPU:      return describe_cpu_time(cpu_time(row, fact));
    case LIMIT:          return duration_format_clock(job->shape.time_limit);
    case LIMIT_RAW:      return job->shape.time_limit == UNLIMITED
                                ? g_strdup("UNLIMITED") : fact_number(job->shape.time_limit / MINUTE);
    case MEMORY:         return describe_memory(row);
    case ASKED_TRES:     return describe_tres(row);
    case GIVEN_TRES:     return job->start_time ? describe_tres(row) : NULL;
    case NODE_LIST:      return g_strdup(job->node_list ? job->node_list : "None assigned");
    case COMMENT:        return g_strdup(job->comment);
    case FAILURE:        return g_strdup(job->failure ? job->failure : job->notice);
    case FACT_RESERVATION: return g_strdup(job_reservation(job));
    case SUBMIT_LINE:    return g_strdup(job->submit_line);
    case KEY:            return fact_number(job->key);
    case STEP_TASKS:     return NULL;
    case FACT_CPUS:      return fact_number(cpus);
    default:             return fact >= USE ? describe_use(row, fact - USE)
                                            : fact_read(row->listed, fact);
    }
    // clang-format on
}

static char *read_step(const AccountRow *row, int fact)
{
    static const int of_job_alone[] = {
        FACT_PARTITION,  FACT_QOS,    FACT_USER,     FACT_UID,      FACT_GROUP,
        FACT_GID,        FACT_REASON, FACT_WORK_DIR, FACT_PRIORITY, FACT_DERIVED_EXIT_CODE,
        FACT_RESERVATION};
    for (size_t i = 0; i < G_N_ELEMENTS(of_job_alone); i++)
        if (fact == of_job_alone[i])
            return NULL;
    const Step *step = row->step;
    // clang-format off
    switch (fact) {
    case FACT_ID:
    case FACT_LABEL: return fact_step_id(fact_read(row->listed, fact), step);
    case FACT_NAME:  return g_strdup(step->name);
    case STATE:      return g_strdup(job_state_name(step->state));
    case EXIT_CODE:  return step->state == JOB_OUT_OF_MEMORY
                            ? g_strdup_printf("0:%d", OUT_OF_MEMORY_SIGNAL)
                            : g_strdup_printf("%u:%u", step->exit_code, step->exit_signal);
    case STEP_TASKS: return fact_number(step->tasks);
    case SUBMIT:
    case ELIGIBLE:   return read_job(row, START);
    default:         return fact >= WAITED && fact < USE ? NULL : read_job(row, fact);
    }
    // clang-format on
}

char *account_read(const void *row, int fact)
{
    return ((const AccountRow *)row)->step ? read_step(row, fact) : read_job(row, fact);
}
