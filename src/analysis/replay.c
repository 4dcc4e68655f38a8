/* At each instant, jobs end, then jobs arrive, and then there is one pass. */
#include "analysis/replay.h"

#include "analysis/replay_policy.h"
#include "base/foreach.h"
#include "base/heap.h"

typedef struct {
    Replay *replay;
    const Log *log;
    const Policy *policy;
    Sched *sched;
    const ReplayObserver *observer;
    Instant now;
    Heap ends;
    GHashTable *waiting; /* a set of Jobs */
    GHashTable *queued;  /* how many jobs wait, for each account that has some */
    double contended;    /* seconds so far */
    bool counts_memory, has_groups;
} Simulation;

static const Run *run_of(const Simulation *simulation, const Job *job)
{
    return &g_array_index(simulation->log->runs, Run, job->id - 1);
}

static ReplayResult *result_of(const Simulation *simulation, const Job *job)
{
    return &simulation->replay->results[job->id - 1];
}

static Seconds log_time(const Simulation *simulation)
{
    return (simulation->now - log_instant(simulation->log, 0)) / SECOND;
}

static void show(const Simulation *simulation, const Job *job)
{
    if (simulation->observer)
        simulation->observer->on_job(simulation->observer->context, job);
}

/* Its strings are borrowed. */
static void discard(void *job)
{
    g_free(((Job *)job)->allocations);
    g_free(job);
}

static void count_queued(Simulation *simulation, char *account, int more)
{
    int count = GPOINTER_TO_INT(g_hash_table_lookup(simulation->queued, account)) + more;
    if (count)
        g_hash_table_insert(simulation->queued, account, GINT_TO_POINTER(count));
    else
        g_hash_table_remove(simulation->queued, account);
}

/* The log's, if the user has it; else their default. */
static char *choose_account(const Simulation *simulation, const Run *run, const User *user)
{
    const char *logged = replay_account_in_log(simulation->log, run, simulation->has_groups,
                                               simulation->replay->texts);
    logged = name_table_current_name(&simulation->policy->accounts, logged);
    FOR_EACH(char, account, user->also)
        if (g_str_equal(account, logged))
            return account;
    return user->account;
}

/* NULL, for any GPU, if no node has that type. */
static char *known_gpu_type(const Policy *policy, const char *type)
{
    FOR_EACH(const Node, node, policy->nodes.all)
        if (type && *type && machine_gpus_of_type(&node->machine, type))
            return (char *)type;
    return NULL;
}

static Job *job_for(const Simulation *simulation, const Run *run)
{
    const Log *log = simulation->log;
    const Policy *policy = simulation->policy;
    const User *user = name_table_find(&policy->users, log_name(log, run->user));
    const Partition *partition =
        name_table_find_renamed(&policy->partitions, log_name(log, run->partition));
    const Qos *qos = name_table_find_renamed(&policy->qos, log_name(log, run->qos));
    partition = partition ? partition : policy->default_partition;
    qos = qos ? qos : policy_default_qos(policy, user->name, user->account);
    /* Without a limit, it is not for a default to stop a job that the log shows running on. */
    Duration limit = run->limit > 0 ? MIN(run->limit * SECOND, UNLIMITED)
                                    : MIN(partition->max_time, qos->max_time);
    Job *job = g_new(Job, 1);
    *job = (Job){
        .id = run - (Run *)log->runs->data + 1,
        .user = user->name,
        .spec.account = choose_account(simulation, run, user),
        .spec.partition = partition->name,
        .spec.qos = qos->name,
        .spec.request = {.tasks = run->cpus, .gpus = run->gpus, .time_limit = limit},
        .shape.gpu_type = known_gpu_type(policy, log_name(log, run->gpu_type)),
    };
    if (simulation->counts_memory && run->memory >= run->cpus)
        job->spec.request.memory_per_cpu = run->memory / run->cpus;
    else
        job->spec.request.memory = 1; /* a byte, since none would mean the default */
    return job;
}

static void arrive(Simulation *simulation, const Run *run)
{
    Job *job = job_for(simulation, run);
    ReplayResult *result = result_of(simulation, job);
    result->is_replayed = true;
    result->account = job->spec.account;
    g_autoptr(GError) refusal = NULL;
    if (!sched_admit(simulation->sched, job, NULL, simulation->now, &refusal)) {
        result->refusal = g_string_chunk_insert_const(simulation->replay->texts, refusal->message);
        discard(job);
        return;
    }
    job_apply(job, &(JobEvent){EVENT_SUBMIT, simulation->now}, NULL);
    sched_add(simulation->sched, job, simulation->now);
    g_hash_table_add(simulation->waiting, job);
    count_queued(simulation, job->spec.account, 1);
    show(simulation, job);
}

/* A job that outran its limit is stopped at it. */
static void begin(Simulation *simulation, Job *job)
{
    Duration length = MIN(run_of(simulation, job)->length * SECOND, job->shape.time_limit);
    heap_push(&simulation->ends, simulation->now + length, job);
    count_queued(simulation, job->spec.account, -1);
    ReplayResult *result = result_of(simulation, job);
    result->start = log_time(simulation);
    result->billing = job->billing * job->usage_factor;
    result->contended = -simulation->contended;
    show(simulation, job);
}

static void end(Simulation *simulation, Job *job)
{
    Outcome outcome = {.elapsed = simulation->now - job->start_time};
    sched_apply(simulation->sched, job,
                &(JobEvent){EVENT_END, simulation->now, .outcome = &outcome}, NULL);
    result_of(simulation, job)->end = log_time(simulation);
    result_of(simulation, job)->contended += simulation->contended;
    show(simulation, job);
    discard(job);
}

static void simulate(Simulation *simulation, Progress *progress)
{
    const Log *log = simulation->log;
    const Run *runs = (Run *)log->runs->data;
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    Instant due = NEVER;
    for (guint next = 0, turns = 0;; turns++) {
        while (next < log->runs->len && !run_can_be_replayed(&runs[next]))
            next++;
        Instant arrival = next < log->runs->len ? log_instant(log, runs[next].submit) : NEVER;
        Instant now = MIN(MIN(arrival, due), heap_min(&simulation->ends));
        if (now == NEVER)
            return;
        if (g_hash_table_size(simulation->queued) > 1)
            simulation->contended += (double)(now - simulation->now) / SECOND;
        simulation->now = now;

        for (Job *job; (job = heap_pop_until(&simulation->ends, now));)
            end(simulation, job);
        for (; next < log->runs->len && log_instant(log, runs[next].submit) == now; next++)
            if (run_can_be_replayed(&runs[next]))
                arrive(simulation, &runs[next]);
        g_ptr_array_set_size(changed, 0);
        due = sched_pass(simulation->sched, now, changed);
        FOR_EACH(Job, job, changed)
            if (job_is_running(job) && g_hash_table_steal(simulation->waiting, job))
                begin(simulation, job);
        if (simulation->observer)
            simulation->observer->on_pass(simulation->observer->context, simulation->sched, now);
        if (progress && turns % 1024 == 0)
            progress("Replaying", next, log->runs->len);
    }
}

/* The log shows that the user ran under that QoS. */
static Decisions *assume_grants(const Log *log, const Policy *policy)
{
    Decisions *decisions = decisions_create();
    FOR_EACH_RUN(run, log) {
        const Qos *qos = name_table_find_renamed(&policy->qos, log_name(log, run->qos));
        const char *user = log_name(log, run->user);
        if (qos && qos->needs_grant &&
            !decisions_grant(decisions, user, qos->name, GRANT_GRANTED, 0))
            g_ptr_array_add(decisions->grants, g_memdup2(&(Grant){0, GRANT_GRANTED, g_strdup(user),
                                                                  g_strdup(qos->name)},
                                                         sizeof(Grant)));
    }
    return decisions;
}

Replay *replay_run(const Log *log, const Policy *policy, const ReplayObserver *observer,
                   Progress *progress)
{
    Replay *replay = g_new(Replay, 1);
    *replay = (Replay){log, policy, g_new(ReplayResult, log->runs->len), g_string_chunk_new(4096)};
    for (guint i = 0; i < log->runs->len; i++)
        replay->results[i] = (ReplayResult){.start = NOT_KNOWN, .end = NOT_KNOWN};

    g_autoptr(GHashTable) waiting = g_hash_table_new_full(NULL, NULL, discard, NULL);
    g_autoptr(GHashTable) queued = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(Decisions) decisions = assume_grants(log, policy);
    g_autoptr(Sched) sched = sched_create(policy, decisions, 0);
    sched_skip_explanations(sched);
    Simulation simulation = {replay,
                             log,
                             policy,
                             sched,
                             observer,
                             .waiting = waiting,
                             .queued = queued,
                             .counts_memory = replay_counts_memory(policy),
                             .has_groups = replay_log_has_groups(log)};
    simulate(&simulation, progress);
    heap_clear(&simulation.ends);
    return replay;
}

void replay_destroy(Replay *replay)
{
    g_free(replay->results);
    g_string_chunk_free(replay->texts);
    g_free(replay);
}
