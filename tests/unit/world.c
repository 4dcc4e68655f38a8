#include "world.h"

#include "model/array.h"
#include "reservations/allocate.h"

#define BEGINNING (20000 * DAY)

World *world_create(const char *policy)
{
    g_autoptr(GString) text = g_string_new("version: 1\nengine: slurm\n");
    g_string_append(text, policy);
    g_autoptr(GPtrArray) problems = NULL;
    World *world = g_new(World, 1);
    *world = (World){
        .policy = policy_read(&(PolicySource){"policy", text, &(Machine){0}}, &problems),
        .now = BEGINNING,
        .jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_destroy),
        .active = g_ptr_array_new(),
        .run_times = g_array_new(FALSE, FALSE, sizeof(Duration)),
        .started = g_ptr_array_new(),
    };
    if (!world->policy)
        fail_msg("%s", policy_describe_problems("policy", problems));
    world->decisions = decisions_create();
    world->sched = sched_create(world->policy, world->decisions, 0);
    return world;
}

void world_destroy(World *world)
{
    sched_destroy(world->sched);
    policy_destroy(world->policy);
    decisions_destroy(world->decisions);
    g_ptr_array_unref(world->jobs);
    g_ptr_array_unref(world->active);
    g_ptr_array_unref(world->started);
    g_array_unref(world->run_times);
    g_free(world);
}

Job *world_submit(World *world, TestJob options)
{
    g_autoptr(Job) job = g_new(Job, 1);
    *job = (Job){
        .id = world->jobs->len + 1,
        .user = g_strdup(options.user),
        .spec.account = g_strdup(options.account),
        .spec.qos = g_strdup(options.qos),
        .spec.partition = g_strdup(options.partition),
        .spec.reservation = g_strdup(options.reservation),
        .spec.request = {.nodes = options.nodes,
                         .cpus_per_task = options.cpus,
                         .memory = options.memory,
                         .gpus_per_node = options.gpus,
                         .time_limit = options.limit ? options.limit : HOUR},
        .shape = {.exclusive = options.exclusive, .gpu_type = g_strdup(options.gpu_type)},
        .spec.nice = options.nice,
    };
    if (options.array && array_parse(options.array, &job->array, NULL))
        job->array.id = job->id;
    if (!sched_admit(world->sched, job, NULL, world->now, NULL))
        return NULL;
    Duration runs_for = options.runs_for ? options.runs_for : job->shape.time_limit;
    job_apply(job, &(JobEvent){EVENT_SUBMIT, world->now}, NULL);
    sched_add(world->sched, job, world->now);
    g_array_append_val(world->run_times, runs_for);
    g_ptr_array_add(world->jobs, job);
    g_ptr_array_add(world->active, job);
    return g_steal_pointer(&job);
}

void world_apply(World *world, Job *job, EventKind kind)
{
    Outcome outcome = {.elapsed = world->now - job->start_time};
    assert_true(sched_apply(world->sched, job,
                            &(JobEvent){kind, world->now, 0, &outcome, HOLD_USER}, NULL));
    if (job_has_ended(job))
        g_ptr_array_remove(world->active, job);
}

void world_reconsider(World *world)
{
    sched_destroy(world->sched);
    world->sched = sched_create(world->policy, world->decisions, 0);
    FOR_EACH(Job, job, world->active)
        sched_add(world->sched, job, world->now);
}

Reservation *world_reserve(World *world, Claim claim, GError **error)
{
    g_autoptr(Reservation) made = reservation_create();
    made->id = world->decisions->reservations->len + 1;
    made->is_maintenance = !claim.group;
    made->group = g_strdup(claim.group);
    made->nodes = g_strsplit(claim.nodes ? claim.nodes : "n1", ",", -1);
    made->partition = g_strdup(claim.partition);
    made->gpus = claim.gpus;
    made->cpus = claim.cpus;
    made->period.from = world->now + claim.after;
    made->period.until = made->period.from + (claim.length ? claim.length : 14 * DAY);
    if (claim.group)
        strv_add(claim.user ? &made->users : &made->accounts,
                 claim.user ? claim.user : claim.group);
    if (claim.group &&
        !reservation_allocate(world->policy, world->decisions, made, world->now, error))
        return NULL;
    made->decided = RESERVATION_APPROVED;
    made->approved_at = world->now;
    g_ptr_array_add(world->decisions->reservations, made);
    world_reconsider(world);
    return g_steal_pointer(&made);
}

static Instant end_of(const World *world, const Job *job)
{
    return job_is_running(job)
               ? job->start_time + g_array_index(world->run_times, Duration, job->id - 1)
               : NEVER;
}

static void adopt_task(World *world, Job *task)
{
    Duration runs_for = g_array_index(world->run_times, Duration, task->array.id - 1);
    task->id = world->jobs->len + 1;
    g_array_append_val(world->run_times, runs_for);
    g_ptr_array_add(world->jobs, task);
    g_ptr_array_add(world->active, task);
}

static void pass(World *world)
{
    for (guint i = world->active->len; i-- > 0;)
        if (end_of(world, world->active->pdata[i]) <= world->now)
            world_apply(world, world->active->pdata[i], EVENT_END);
    if (world->before_pass)
        world->before_pass(world);

    world->last_pass = sched_pass(world->sched, world->now);
    world->due = world->last_pass.next_due;
    assert_true(world->due > world->now);
    g_ptr_array_set_size(world->started, 0);
    FOR_EACH_ACTION(action, world->last_pass) {
        if (action->array)
            adopt_task(world, action->job);
        if (action->kind == ACTION_START)
            g_ptr_array_add(world->started, action->job);
    }
    if (world->after_pass)
        world->after_pass(world);
}

void world_run(World *world, Duration time)
{
    Instant until = world->now + time;
    for (Instant next = world->now; next <= until;) {
        world->now = next;
        pass(world);
        next = world->due;
        FOR_EACH(const Job, job, world->active)
            next = MIN(next, end_of(world, job));
    }
    world->now = until;
}

void world_charge(World *world, const char *account, const char *user, double amount)
{
    sched_add_usage(world->sched, account, user, (Usage){amount, world->now});
}

static const Association *search(const Association *at, const char *account, const char *user)
{
    const Association *found =
        g_str_equal(at->account, account) && g_strcmp0(at->user, user) == 0 ? at : NULL;
    FOR_EACH(const Association, child, at->children)
        found = found ? found : search(child, account, user);
    return found;
}

const Association *world_association(World *world, const char *account, const char *user)
{
    const Association *found = search(sched_shares(world->sched, world->now), account, user);
    assert_non_null(found);
    return found;
}

int world_count(const World *world, const char *user, JobState state)
{
    int count = 0;
    FOR_EACH(const Job, job, world->active)
        count += job->state == state && g_str_equal(job->user, user);
    return count;
}
