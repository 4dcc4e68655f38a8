#include "slurmctl/read_jobs.h"

#include "model/array.h"
#include "slurmctl/command.h"
#include "slurmctl/reasons.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SAYS_EXCLUSIVE_SINCE = 2605 }; /* in a column of its own */

#define MAX_TOTAL 1e12 /* seconds, of all a job's CPUs */

/* Both commands are asked for the same first columns. */
// clang-format off
enum {
    ID, USER, UID, GID, ACCOUNT, PARTITION, QOS, NAME, FOLDER, STATE, SUBMIT, ELIGIBLE, START, END, LIMIT,
    NODES, RESERVATION, TRES, EXIT, OWN_COLUMNS,
    HET_ID = OWN_COLUMNS, ARRAY, TASKS, REASON, PRIORITY, NICE, DEPENDENCY, SHARING, ASKED_NODES, NODE_GPUS, JOB_GPUS,
    TASK_GPUS, SOCKET_GPUS, TASK_COUNT, SOCKET_COUNT,
    LABEL = OWN_COLUMNS, ASKED_TRES, SUSPENDED, CPU_TIME, PEAK_MEMORY,
};
static const char *const queue_columns[] = {
    "JobID", "UserName", "UserID", "GroupID", "Account", "Partition", "QOS", "Name", "WorkDir", "State",
    "SubmitTime", "EligibleTime", "StartTime", "EndTime", "TimeLimit", "NodeList", "Reservation", "tres-alloc", "exit_code",
    "HetJobID", "ArrayJobID", "ArrayTaskID", "Reason", "PriorityLong", "Nice", "Dependency", "OverSubscribe", "ReqNodes",
    "tres-per-node", "tres-per-job", "tres-per-task", "tres-per-socket", "NumTasks", "Sockets", NULL,
};
static const char *const sacct_columns[] = {
    "JobIDRaw", "User", "UID", "GID", "Account", "Partition", "QOS", "JobName", "WorkDir", "State",
    "Submit", "Eligible", "Start", "End", "Timelimit", "NodeList", "Reservation", "AllocTRES", "ExitCode",
    "JobID", "ReqTRES", "Suspended", "TotalCPU", "MaxRSS", NULL,
};
// clang-format on

static void slurm_job_destroy(void *item)
{
    job_destroy(((SlurmJob *)item)->job);
    g_free(((SlurmJob *)item)->reason);
    g_free(item);
}

GPtrArray *slurm_jobs_create(void)
{
    return g_ptr_array_new_with_free_func(slurm_job_destroy);
}

static JobState state_named(const char *word)
{
    static const struct {
        const char *word;
        JobState state;
    } others[] = {
        {"BOOT_FAIL", JOB_NODE_FAIL},   {"RESIZING", JOB_REQUEUED},
        {"REVOKED", JOB_CANCELLED},     {"REQUEUE_", JOB_PENDING},
        {"RESV_DEL_HOLD", JOB_PENDING}, {"SPECIAL_EXIT", JOB_PENDING},
        {"STAGE_OUT", JOB_COMPLETING},  {"EXPEDITING", JOB_PENDING},
    };
    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        if (g_str_has_prefix(word, job_state_name(state)))
            return state;
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (g_str_has_prefix(word, others[i].word))
            return others[i].state;
    return JOB_RUNNING; /* suspended, or on its way: it holds its nodes */
}

/* A Shape is the same on each node. Where a job is not, it is rounded up while it may be planned
 * around, and counted as one node once it has ended, so that totals are exact. */
static void set_size(Job *job, Resources total, int64_t nodes)
{
    if (job_has_ended(job) && (total.cpus % nodes || total.memory % nodes || total.gpus % nodes))
        nodes = 1;
    job->shape.nodes = nodes;
    job->shape.each =
        (Resources){(total.cpus + nodes - 1) / nodes, (total.memory + nodes - 1) / nodes,
                    (total.gpus + nodes - 1) / nodes};
    job->spec.request = (ResourceRequest){.nodes = nodes,
                                          .memory = job->shape.each.memory,
                                          .gpus = total.gpus,
                                          .time_limit = job->shape.time_limit};
}

static void take_size(Job *job, const char *tres)
{
    Resources total = {MAX(slurm_tres(tres, "cpu"), 1), slurm_tres(tres, "mem"),
                       slurm_tres(tres, "gres/gpu")};
    set_size(job, total, MAX(slurm_tres(tres, "node"), 1));
    job->billing = (double)slurm_tres(tres, "billing");
}

void slurm_job_set_gpus(SlurmJob *slurm_job, int64_t gpus)
{
    Resources total = job_total(slurm_job->job);
    total.gpus = gpus;
    set_size(slurm_job->job, total, slurm_job->job->shape.nodes);
}

/* "CODE:SIGNAL"; but before 23.02, squeue prints a wait status. */
static void take_exit(Job *job, const char *text)
{
    const char *colon = strchr(text, ':');
    int first = (int)slurm_count(text);
    job->exit_code = colon ? first : WEXITSTATUS(first);
    job->exit_signal = colon ? slurm_count(colon + 1) : WTERMSIG(first);
}

static SlurmJob *add_slurm_job(GPtrArray *slurm_jobs, char **row, JobState state, const char *tres)
{
    bool has_started = state != JOB_PENDING && slurm_text(row[NODES]);
    Job *job = NEW(Job, .id = slurm_count(row[ID]), .uid = slurm_count(row[UID]),
                   .gid = slurm_count(row[GID]), .user = row[USER], .spec.account = row[ACCOUNT],
                   .spec.qos = row[QOS], .spec.partition = row[PARTITION],
                   .spec.reservation = (char *)slurm_text(row[RESERVATION]), .spec.name = row[NAME],
                   .spec.work_dir = row[FOLDER], .shape.time_limit = slurm_duration(row[LIMIT]),
                   .state = state, .submit_time = slurm_instant(row[SUBMIT]),
                   .eligible_time = slurm_instant(row[ELIGIBLE]),
                   .node_list = has_started ? row[NODES] : NULL);
    record_dup_strings(job_fields, job);
    job->cancelled_by = job->uid;
    job->start_time = has_started ? MAX(slurm_instant(row[START]), 1) : 0;
    job->end_time = job_has_ended(job)
                        ? MAX(slurm_instant(row[END]), MAX(job->start_time, job->submit_time))
                        : 0;
    if (g_str_equal(row[STATE], "SUSPENDED"))
        job->notice = g_strdup("Slurm has suspended it");
    else if (g_str_equal(row[STATE], "RESIZING") && job_has_ended(job))
        job->notice = g_strdup(RESIZED);
    take_size(job, tres);
    if (job_has_ended(job))
        take_exit(job, row[EXIT]);
    SlurmJob *slurm_job = NEW(SlurmJob, job);
    g_ptr_array_add(slurm_jobs, slurm_job);
    return slurm_job;
}

static void take_tasks(Job *job, int64_t array, const char *tasks)
{
    if (array_parse(tasks, &job->array, NULL))
        job->array.id = array;
}

/* Returns the type in "gres:gpu:l40s:1", or "gres/gpu:l40s=1". */
static char *gpu_type_in(const char *text)
{
    const char *type = strstr(text, "gpu:");
    size_t length = type ? strcspn(type += strlen("gpu:"), ":=,") : 0;
    return length && length > strspn(type, "0123456789") ? g_strndup(type, length) : NULL;
}

/* The GPUs in a list like "gres:gpu:2,gres:shard:1", "gres/gpu:l40s=2" or "gres/gpu", times
 * `units`. */
static int64_t count_gpus(const char *list, int64_t units)
{
    double count = 0;
    FOR_EACH_ITEM(entry, list) {
        g_auto(GStrv) parts = g_strsplit_set(entry, ":=/", -1);
        char **name = parts + (g_strcmp0(*parts, "gres") == 0);
        if (g_strcmp0(*name, "gpu") != 0)
            continue;
        const char *last = parts[g_strv_length(parts) - 1];
        bool has_count = *last && !last[strspn(last, G_CSET_DIGITS)];
        count += has_count ? (double)slurm_count(last) : 1;
    }
    return (int64_t)MIN(count * (double)MAX(units, 1), UINT32_MAX);
}

/* Slurm meets each of the options, so the largest decides. */
static int64_t count_asked_gpus(char **row, int64_t nodes)
{
    int64_t sockets = MIN(nodes, INT32_MAX) * MAX(slurm_count(row[SOCKET_COUNT]), 1);
    int64_t by_job = count_gpus(row[JOB_GPUS], 1);
    int64_t by_node = count_gpus(row[NODE_GPUS], nodes);
    int64_t by_socket = count_gpus(row[SOCKET_GPUS], sockets);
    int64_t by_task = count_gpus(row[TASK_GPUS], slurm_count(row[TASK_COUNT]));
    return MAX(MAX(by_job, by_node), MAX(by_socket, by_task));
}

static WaitReason wait_of(const Job *job, const char *reason)
{
    WaitReason wait = slurm_wait(reason);
    if (g_str_has_prefix(job->spec.qos, QUOTA_QOS_PREFIX) &&
        g_str_equal(reason, "QOSGrpBillingMinutes"))
        return WAIT_QUOTA;
    if (job->het_id && !wait_is_open_ended(wait))
        return WAIT_OTHER_RULE; /* it starts only together with the other parts */
    if (job->shape.exclusive && wait >= WAIT_CAP_CPUS && wait <= WAIT_CAP_GPUS)
        return WAIT_OTHER_RULE; /* Slurm counts the whole nodes that it would get */
    return wait == WAIT_OTHER_RULE && job->hold ? WAIT_HELD_BY_ADMIN : wait;
}

static void take_wait(SlurmJob *slurm_job, char **row, int version)
{
    Job *job = slurm_job->job;
    slurm_job->reason = g_strdup(row[REASON]);
    slurm_job->expected_start = slurm_instant(row[START]);
    if (g_str_equal(row[REASON], "JobHeldUser"))
        job->hold = HOLD_USER;
    else
        job->hold = slurm_job->priority == 0 ? HOLD_ADMIN : HOLD_NONE;
    job->spec.dependency = g_strdup(slurm_text(row[DEPENDENCY]));
    job->spec.begin_time = job->eligible_time > g_get_real_time() ? job->eligible_time : 0;
    if (g_str_equal(row[REASON], "DependencyNeverSatisfied"))
        job->eligibility = ELIGIBLE_NEVER;
    else if (job->spec.dependency)
        job->eligibility = ELIGIBLE_AFTER_DEPENDENCY;
    else
        job->eligibility = job->spec.begin_time ? ELIGIBLE_AT_BEGIN : ELIGIBLE_NOW;
    job->eligible_time = job_is_eligible(job) ? MAX(job->eligible_time, job->submit_time) : 0;
    job->shape.exclusive = g_strv_contains(
        version < SAYS_EXCLUSIVE_SINCE ? ARGV("NO") : ARGV("NODE", "TOPO"), row[SHARING]);
    job->shape.gpu_type = gpu_type_in(row[slurm_text(row[NODE_GPUS]) ? NODE_GPUS : JOB_GPUS]);
    if (job->shape.nodes == 1 && !strpbrk(row[ASKED_NODES], ",["))
        job->shape.only_node = g_strdup(slurm_text(row[ASKED_NODES]));
    slurm_job->wait = wait_of(job, row[REASON]);
    if (slurm_job->wait == WAIT_OTHER_RULE && !job->eligibility)
        job->eligibility = ELIGIBLE_AFTER_OTHER_RULE;
}

/* If sprio fails, the scheduler's own factors are used. */
static void read_factors(GHashTable *waiting)
{
    g_auto(SlurmTable) table = {0};
    if (g_hash_table_size(waiting) == 0 ||
        !slurm_print(ARGV("sprio", "--local"), ARGV("%i", "%f", "%a", "%q", "%j"), &table, NULL))
        return;
    for (char **row = table.cells; row < table.end; row += table.width) {
        SlurmJob *slurm_job = g_hash_table_lookup(waiting, GSIZE_TO_POINTER(slurm_count(*row)));
        if (!slurm_job)
            continue;
        slurm_job->has_factors = true;
        slurm_job->factors = (Factors){.fairshare = slurm_number(row[1], NULL),
                                       .age = slurm_number(row[2], NULL),
                                       .qos = slurm_number(row[3], NULL),
                                       .size = slurm_number(row[4], NULL)};
    }
}

bool slurm_read_queue(GPtrArray *slurm_jobs, int version, bool with_factors, GError **error)
{
    g_autofree const char **columns = g_memdup2(queue_columns, sizeof queue_columns);
    if (version >= SAYS_EXCLUSIVE_SINCE)
        columns[SHARING] = "Exclusive";
    g_auto(SlurmTable) table = {0};
    if (!slurm_print(ARGV("squeue", "--all", "--local", "--states=all", "--noconvert"), columns,
                     &table, error))
        return false;
    g_autoptr(GHashTable) waiting = g_hash_table_new(NULL, NULL);
    for (char **row = table.cells; row < table.end; row += table.width) {
        JobState state = state_named(row[STATE]);
        /* Here, unlike in the accounts, it is the live job that has been requeued or resized. */
        if (state == JOB_REQUEUED)
            state = slurm_text(row[NODES]) ? JOB_COMPLETING : JOB_PENDING;
        SlurmJob *slurm_job = add_slurm_job(slurm_jobs, row, state, row[TRES]);
        Job *job = slurm_job->job;
        int64_t nice = g_ascii_strtoll(row[NICE], NULL, 10);
        job->spec.nice = CLAMP(nice, INT32_MIN, INT32_MAX);
        job->het_id = slurm_count(row[HET_ID]);
        slurm_job->priority = (double)slurm_count(row[PRIORITY]);
        slurm_job->asked_gpus = count_asked_gpus(row, job->shape.nodes);
        if (slurm_text(row[TASKS]))
            take_tasks(job, slurm_count(row[ARRAY]), row[TASKS]);
        if (state == JOB_PENDING)
            take_wait(slurm_job, row, version);
        if (with_factors && state == JOB_PENDING && job->eligible_time)
            g_hash_table_insert(waiting, GSIZE_TO_POINTER(job->id), slurm_job);
    }
    read_factors(waiting);
    return true;
}

/* "[[D-]HH:]MM:SS[.mmm]", to the millisecond. */
static Duration exact_duration(const char *text)
{
    const char *dash = strchr(text, '-');
    double seconds = 0;
    for (char *at = (char *)(dash ? dash + 1 : text); g_ascii_isdigit(*at); at += *at == ':')
        seconds = 60 * seconds + slurm_number(at, &at);
    seconds += dash ? (double)slurm_count(text) * 86400 : 0;
    return (Duration)(MIN(seconds, MAX_TOTAL) * SECOND);
}

/* Slurm 22.05 keeps a stub record, with uid 0, of a job that ended without ever being eligible. */
static void take_stub(SlurmJob *slurm_job)
{
    enum { ENTRY_SIZE = 16384 };
    Job *job = slurm_job->job;
    slurm_job->is_stub = job->uid == 0 && !job->start_time && !g_str_equal(job->user, "root");
    if (!slurm_job->is_stub)
        return;
    char buffer[ENTRY_SIZE];
    struct passwd entry;
    struct passwd *found = NULL;
    getpwnam_r(job->user, &entry, buffer, sizeof buffer, &found);
    job->uid = found ? found->pw_uid : NOBODY_UID;
    job->gid = found ? found->pw_gid : NOBODY_UID;
}

static SlurmJob *add_ended(GPtrArray *slurm_jobs, char **row)
{
    SlurmJob *slurm_job = add_slurm_job(slurm_jobs, row, state_named(row[STATE]),
                                        row[*row[TRES] ? TRES : ASKED_TRES]);
    Job *job = slurm_job->job;
    const char *tasks = strchr(row[LABEL], '_');
    const char *by = strstr(row[STATE], " by ");
    if (tasks)
        take_tasks(job, slurm_count(row[LABEL]), tasks + 1);
    job->het_id = strchr(row[LABEL], '+') ? slurm_count(row[LABEL]) : 0;
    take_stub(slurm_job);
    job->cancelled_by = by ? slurm_count(by + strlen(" by ")) : job->uid;
    if (job->cancelled_by != job->uid && job->cancelled_by != geteuid())
        job->canceller = user_name(job->cancelled_by); /* here, since the loop must not wait */
    if (job->start_time) /* Slurm does not charge the time that it was suspended */
        job->end_time = MAX(job->end_time - exact_duration(row[SUSPENDED]), job->start_time);
    slurm_job->totals = (Sample){
        .cpu_time = exact_duration(row[CPU_TIME]), .read = UNCOUNTED, .written = UNCOUNTED};
    return slurm_job;
}

bool slurm_read_ended(GPtrArray *slurm_jobs, Instant from, Instant until, GError **error)
{
    g_autofree char *start = slurm_format_instant(from);
    g_autofree char *end = slurm_format_instant(until);
    g_auto(SlurmTable) table = {0};
    if (!slurm_print(ARGV("sacct", "--allusers", "--local", "--duplicates", "--noconvert",
                          "--state=BF,CA,CD,DL,F,NF,OOM,PR,RQ,RS,TO", "--starttime", start,
                          "--endtime", end),
                     sacct_columns, &table, error))
        return false;
    SlurmJob *last = NULL;
    for (char **row = table.cells; row < table.end; row += table.width) {
        g_autofree char *peak = g_strconcat("peak=", row[PEAK_MEMORY], NULL);
        if (!strchr(row[ID], '.')) {
            bool has_ended = slurm_instant(row[END]) && state_named(row[STATE]) >= JOB_COMPLETED;
            last = has_ended ? add_ended(slurm_jobs, row) : NULL;
        } else if (last && slurm_tres(peak, "peak") > last->totals.peak_memory) {
            last->totals.peak_memory = last->totals.memory = slurm_tres(peak, "peak");
            last->totals.elapsed = job_elapsed(last->job, last->job->end_time);
        }
    }
    return true;
}

/* It asks about one job alone, because a job's name can look like the line of another job. */
int64_t slurm_read_held_gpus(int64_t id)
{
    g_autofree char *number = g_strdup_printf("%" PRId64, id);
    g_autofree char *text = slurm_run(
        ARGV("scontrol", "--details", "--oneliner", "show", "job", number), SLURM_TIMEOUT, NULL);
    if (!text)
        return -1;
    g_autofree char *pattern = g_strdup_printf("^JobId=%s .*? JOB_GRES=(\\S*)", number);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *list =
        g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return list ? count_gpus(list, 1) : 0;
}

bool slurm_is_caught_up(void)
{
    g_autofree char *text = slurm_run(ARGV("sdiag"), SLURM_TIMEOUT, NULL);
    return text && g_regex_match_simple("^DBD Agent queue size: *0$", text, G_REGEX_MULTILINE, 0);
}

static void raw_usage_destroy(void *item)
{
    g_free(((RawUsage *)item)->account);
    g_free(((RawUsage *)item)->user);
    g_free(item);
}

GPtrArray *slurm_read_usage(GError **error)
{
    g_auto(SlurmTable) table = {0};
    if (!slurm_print(ARGV("sshare", "--all"), ARGV("Account", "User", "RawUsage"), &table, error))
        return NULL;
    GPtrArray *usage = g_ptr_array_new_with_free_func(raw_usage_destroy);
    for (char **row = table.cells; row < table.end; row += table.width) {
        RawUsage raw = {g_strdup(row[0]), *row[1] ? g_strdup(row[1]) : NULL,
                        slurm_number(row[2], NULL)};
        g_ptr_array_add(usage, g_memdup2(&raw, sizeof raw));
    }
    return usage;
}
