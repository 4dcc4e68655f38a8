#include "analysis/replay.h"

#include "base/size.h"
#include "sched/simulation.h"

enum { PASSES_PER_PROGRESS_REPORT = 1024 };

#define AMPLE_MEMORY (GIB << 20)

/* Returns how many nodes like `node` make the log's machine. If the log gives no size, it takes the
 * peak use. A node has at most MAX_GPUS, so more are spread over several. */
static unsigned size_nodes(const Log *log, Machine *node)
{
    Resources size = log->machine.cpus ? log->machine : log_peak_use(log);
    FOR_EACH_RUN(run, log)
        if (!log->machine.cpus && run_can_be_replayed(run))
            size.cpus = MAX(size.cpus, run->cpus);
    int64_t count = CLAMP((size.gpus + MAX_GPUS - 1) / MAX_GPUS, 1, 10000);
    *node = (Machine){g_strdup("log"),
                      {MAX((size.cpus + count - 1) / count, 1), AMPLE_MEMORY,
                       MIN((size.gpus + count - 1) / count, MAX_GPUS)}};
    for (unsigned i = 0; i < node->size.gpus; i++)
        node->gpus[i] = (Gpu){g_strdup_printf("GPU-%u", i), g_strdup(""), .index = i, .minor = i};
    return count;
}

/* Returns a name that belongs to the log or to `texts`. Users and groups may both be numbers, so a
 * user's own account gets a prefix if the log has groups. */
static const char *account_in_log(const Log *log, const Run *run, bool has_groups,
                                  GStringChunk *texts)
{
    if (run->account || !has_groups)
        return log_name(log, run->account ? run->account : run->user);
    g_autofree char *own = g_strconcat("user-", log_name(log, run->user), NULL);
    return g_string_chunk_insert_const(texts, own);
}

static bool log_has_groups(const Log *log)
{
    FOR_EACH_RUN(run, log)
        if (run->account)
            return true;
    return false;
}

Policy *replay_read_policy(const Log *log, const char *path, const GString *text,
                           GPtrArray **problems)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(Membership));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    bool has_groups = log_has_groups(log);
    FOR_EACH_RUN(run, log) {
        size_t pair = (size_t)run->user * log->names->len + run->account;
        if (!g_hash_table_add(seen, GSIZE_TO_POINTER(pair)))
            continue;
        Membership member = {log_name(log, run->user), account_in_log(log, run, has_groups, texts)};
        g_array_append_val(members, member);
    }

    g_auto(Machine) node = {0};
    unsigned node_count = size_nodes(log, &node);
    return policy_read(
        &(PolicySource){path, text, &node, .log_nodes = node_count, .log_members = members},
        problems);
}

bool replay_counts_memory(const Policy *policy)
{
    FOR_EACH(const Node, node, policy->nodes.all)
        if (node->size.memory == 0)
            return false;
    return true;
}

typedef struct {
    Simulation simulation;
    Replay *replay;
    const Log *log;
    const Policy *policy;
    const ReplayObserver *observer;
    Progress *progress;
    guint next_run; /* the index in the log of the next run to arrive */
    guint passes;
    GHashTable *waiting; /* a set of Jobs */
    GHashTable *queued;  /* how many jobs wait, for each account that has some */
    double contended;    /* seconds so far */
    bool counts_memory, has_groups;
} ReplayState;

static ReplayResult *result_of(const ReplayState *state, const Job *job)
{
    return &state->replay->results[job->id - 1];
}

static Seconds log_time(const ReplayState *state)
{
    return (state->simulation.now - log_instant(state->log, 0)) / SECOND;
}

static void notify_observer(const ReplayState *state, const Job *job)
{
    if (state->observer)
        state->observer->on_job(state->observer->context, job);
}

/* A replayed job borrows its strings. */
static void free_job(void *job)
{
    g_free(((Job *)job)->allocations);
    g_free(job);
}

static void count_queued(ReplayState *state, char *account, int more)
{
    int count = GPOINTER_TO_INT(g_hash_table_lookup(state->queued, account)) + more;
    if (count)
        g_hash_table_insert(state->queued, account, GINT_TO_POINTER(count));
    else
        g_hash_table_remove(state->queued, account);
}

/* Returns the account in the log if the user belongs to it, and otherwise the user's default. */
static char *choose_account(const ReplayState *state, const Run *run, const User *user)
{
    const char *logged = account_in_log(state->log, run, state->has_groups, state->replay->texts);
    logged = name_table_current_name(&state->policy->accounts, logged);
    FOR_EACH(char, account, user->also)
        if (g_str_equal(account, logged))
            return account;
    return user->account;
}

/* Returns NULL, which asks for any GPU, if no node has that type. */
static char *known_gpu_type(const Policy *policy, const char *type)
{
    FOR_EACH(const Node, node, policy->nodes.all)
        if (type && *type && machine_gpus_of_type(&node->machine, type))
            return (char *)type;
    return NULL;
}

static Job *job_for(const ReplayState *state, const Run *run)
{
    const Log *log = state->log;
    const Policy *policy = state->policy;
    const User *user = name_table_find(&policy->users, log_name(log, run->user));
    const Partition *partition =
        name_table_find_renamed(&policy->partitions, log_name(log, run->partition));
    const Qos *qos = name_table_find_renamed(&policy->qos, log_name(log, run->qos));
    if (!partition)
        partition = policy->default_partition;
    if (!qos)
        qos = policy_default_qos(policy, user->name, user->account);
    /* A job without a limit gets the longest one, since the default might stop it early. */
    Duration limit = run->limit > 0 ? MIN(run->limit * SECOND, UNLIMITED)
                                    : MIN(partition->max_time, qos->max_time);
    Job *job = NEW(Job, .id = run - (Run *)log->runs->data + 1, .user = user->name,
                   .spec.account = choose_account(state, run, user),
                   .spec.partition = partition->name, .spec.qos = qos->name,
                   .spec.request = {.tasks = run->cpus, .gpus = run->gpus, .time_limit = limit},
                   .shape.gpu_type = known_gpu_type(policy, log_name(log, run->gpu_type)));
    if (state->counts_memory && run->memory >= run->cpus)
        job->spec.request.memory_per_cpu = run->memory / run->cpus;
    else
        job->spec.request.memory = 1; /* a byte, since none would mean the default */
    return job;
}

static void submit(ReplayState *state, const Run *run)
{
    Job *job = job_for(state, run);
    ReplayResult *result = result_of(state, job);
    result->is_replayed = true;
    result->account = job->spec.account;
    g_autoptr(GError) refusal = NULL;
    if (!sched_admit(state->simulation.sched, job, NULL, state->simulation.now, &refusal)) {
        result->refusal = g_string_chunk_insert_const(state->replay->texts, refusal->message);
        free_job(job);
        return;
    }
    job_apply(job, &(JobEvent){EVENT_SUBMIT, state->simulation.now}, NULL);
    sched_add(state->simulation.sched, job, state->simulation.now);
    g_hash_table_add(state->waiting, job);
    count_queued(state, job->spec.account, 1);
    notify_observer(state, job);
}

static Instant next_arrival(void *context)
{
    ReplayState *state = context;
    for (; state->next_run < state->log->runs->len; state->next_run++) {
        const Run *run = &g_array_index(state->log->runs, Run, state->next_run);
        if (run_can_be_replayed(run))
            return log_instant(state->log, run->submit);
    }
    return NEVER;
}

static void arrive(void *context)
{
    ReplayState *state = context;
    while (next_arrival(state) == state->simulation.now)
        submit(state, &g_array_index(state->log->runs, Run, state->next_run++));
}

/* A job that ran longer than its limit in the log is stopped at the limit. */
static Instant on_start(void *context, const SimRun *run)
{
    ReplayState *state = context;
    const Job *job = run->job;
    g_hash_table_steal(state->waiting, job);
    count_queued(state, job->spec.account, -1);
    ReplayResult *result = result_of(state, job);
    result->start = log_time(state);
    result->billing = job->billing * job->usage_factor;
    result->contended = -state->contended;
    notify_observer(state, job);
    Seconds length = g_array_index(state->log->runs, Run, job->id - 1).length;
    return job->start_time + MIN(length * SECOND, job->shape.time_limit);
}

static void on_end(void *context, const SimRun *run)
{
    const ReplayState *state = context;
    ReplayResult *result = result_of(state, run->job);
    result->end = log_time(state);
    result->contended += state->contended;
    notify_observer(state, run->job);
    free_job(run->job);
}

static void on_pass(void *context, Instant next)
{
    ReplayState *state = context;
    Instant now = state->simulation.now;
    if (state->observer)
        state->observer->on_pass(state->observer->context, state->simulation.sched, now);
    if (state->progress && state->passes++ % PASSES_PER_PROGRESS_REPORT == 0)
        state->progress("Replaying", state->next_run, state->log->runs->len);
    if (next != NEVER && g_hash_table_size(state->queued) > 1)
        state->contended += (double)(next - now) / SECOND;
}

static const SimulationHooks hooks = {
    .next_arrival = next_arrival,
    .arrive = arrive,
    .on_start = on_start,
    .on_end = on_end,
    .on_pass = on_pass,
};

/* Gives each user a grant for each QoS under which the log shows them running. */
static Decisions *assume_grants(const Log *log, const Policy *policy)
{
    Decisions *decisions = decisions_create();
    FOR_EACH_RUN(run, log) {
        const Qos *qos = name_table_find_renamed(&policy->qos, log_name(log, run->qos));
        const char *user = log_name(log, run->user);
        if (qos && qos->needs_grant &&
            !decisions_grant(decisions, user, qos->name, GRANT_GRANTED, 0))
            g_ptr_array_add(decisions->grants,
                            NEW(Grant, .decided = GRANT_GRANTED, .user = g_strdup(user),
                                .qos = g_strdup(qos->name)));
    }
    return decisions;
}

Replay *replay_run(const Log *log, const Policy *policy, const ReplayObserver *observer,
                   Progress *progress)
{
    Replay *replay =
        NEW(Replay, log, policy, g_new(ReplayResult, log->runs->len), g_string_chunk_new(4096));
    for (guint i = 0; i < log->runs->len; i++)
        replay->results[i] = (ReplayResult){.start = NOT_KNOWN, .end = NOT_KNOWN};

    g_autoptr(GHashTable) waiting = g_hash_table_new_full(NULL, NULL, free_job, NULL);
    g_autoptr(GHashTable) queued = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(Decisions) decisions = assume_grants(log, policy);
    g_autoptr(Sched) sched = sched_create(policy, decisions, 0);
    sched_skip_explanations(sched);
    ReplayState state = {
        .simulation = {.sched = sched, .hooks = &hooks, .context = &state},
        .replay = replay,
        .log = log,
        .policy = policy,
        .observer = observer,
        .progress = progress,
        .waiting = waiting,
        .queued = queued,
        .counts_memory = replay_counts_memory(policy),
        .has_groups = log_has_groups(log),
    };
    state.simulation.now = next_arrival(&state);
    simulation_run(&state.simulation);
    simulation_clear(&state.simulation);
    return replay;
}

void replay_destroy(Replay *replay)
{
    g_free(replay->results);
    g_string_chunk_free(replay->texts);
    g_free(replay);
}
