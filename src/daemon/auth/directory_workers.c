/* The times in this file are real, even when a test moves the clock. */
#include "daemon/auth/directory_workers.h"

#include "base/foreach.h"
#include "base/log.h"
#include "daemon/web_supervisor.h"

/* A query waits this long for a busy worker before another is started. */
#define GROW_AFTER (SECOND / 50)

/* When no more workers may be started, an urgent query replaces a lookup of this age. */
#define REPLACE_AFTER SECOND

#define LOOKUP_TIMEOUT (30 * SECOND)

/* A worker is replaced at this age, since modules for PAM and the name service may leak. */
#define MAX_AGE (10 * MINUTE)

enum { MAX_WORKERS = 32, MAX_BACKGROUND_WORKERS = 16 };

typedef struct {
    Message *query;
    void *context;
} Lookup;

typedef struct {
    Workers *all;
    Channel *channel;
    Lookup *lookup; /* NULL while it is idle */
    Duration started_at, asked_at;
} Worker;

struct Workers {
    const Daemon *daemon;
    AnswerHandler *handler;
    GPtrArray *workers;
    GQueue urgent; /* the newest first, so that a backlog of hung lookups delays no new client */
    GQueue background;
    uv_timer_t timer;
    bool has_warned;
};

static void lookup_destroy(void *item)
{
    Lookup *lookup = item;
    g_clear_pointer(&lookup->query, g_byte_array_unref);
    g_free(lookup);
}

/* The process exits when its socket closes, even in the middle of a lookup. */
static void worker_destroy(void *item)
{
    Worker *worker = item;
    channel_destroy(worker->channel);
    g_clear_pointer(&worker->lookup, lookup_destroy);
    g_free(worker);
}

Workers *workers_create(const Daemon *daemon, AnswerHandler *handler)
{
    Workers *all = g_new(Workers, 1);
    *all = (Workers){.daemon = daemon,
                     .handler = handler,
                     .workers = g_ptr_array_new_with_free_func(worker_destroy),
                     .timer.data = all};
    uv_timer_init(daemon->loop, &all->timer);
    return all;
}

static void on_closed(uv_handle_t *timer)
{
    g_free(timer->data);
}

void workers_destroy(Workers *all)
{
    g_ptr_array_unref(all->workers);
    g_queue_clear_full(&all->urgent, lookup_destroy);
    g_queue_clear_full(&all->background, lookup_destroy);
    uv_close((uv_handle_t *)&all->timer, on_closed);
}

static void finish(Workers *all, Lookup *lookup, const UserStatus *status)
{
    all->handler(lookup->context, status);
    lookup_destroy(lookup);
}

static void stop_worker(Worker *worker)
{
    if (worker->lookup)
        finish(worker->all, g_steal_pointer(&worker->lookup), NULL);
    g_ptr_array_remove(worker->all->workers, worker);
}

static Worker *find_idle(const Workers *all)
{
    FOR_EACH(Worker, worker, all->workers)
        if (!worker->lookup)
            return worker;
    return NULL;
}

/* Returns the worker whose lookup began first, or NULL. */
static Worker *find_slowest(const Workers *all)
{
    Worker *slowest = NULL;
    FOR_EACH(Worker, worker, all->workers)
        if (worker->lookup && (!slowest || worker->asked_at < slowest->asked_at))
            slowest = worker;
    return slowest;
}

/* Returns how long the newest lookup has run, or NEVER if there is none. */
static Duration shortest_run(const Workers *all, Duration now)
{
    Duration shortest = NEVER;
    FOR_EACH(const Worker, worker, all->workers)
        if (worker->lookup)
            shortest = MIN(shortest, now - worker->asked_at);
    return shortest;
}

static void dispatch(uv_timer_t *timer);

static void on_message(void *context, const Message *message)
{
    Worker *worker = context;
    Workers *all = worker->all;
    g_autoptr(GError) error = NULL;
    g_auto(UserStatus) status = {0};
    bool is_answer = worker->lookup && message && message_check_reply(message, &error) &&
                     message_read(message, user_status_fields, &status, &error);
    if (error && !all->has_warned)
        log_line("warning: cannot look up users: %s", error->message);
    all->has_warned = error != NULL;

    bool has_spare = find_idle(all) != NULL;
    if (is_answer)
        finish(all, g_steal_pointer(&worker->lookup), &status);
    if (!is_answer || has_spare || g_get_monotonic_time() - worker->started_at >= MAX_AGE)
        stop_worker(worker);
    dispatch(&all->timer);
}

/* Whether a worker may be added now. It may end the slowest lookup, so that one can be. */
static bool may_add_worker(Workers *all, bool is_urgent, Duration now)
{
    if (shortest_run(all, now) < GROW_AFTER)
        return false;
    if (all->workers->len < (is_urgent ? MAX_WORKERS : MAX_BACKGROUND_WORKERS))
        return true;
    Worker *slowest = find_slowest(all);
    if (!is_urgent || now - slowest->asked_at < REPLACE_AFTER)
        return false;
    stop_worker(slowest);
    return true;
}

static Worker *start_worker(Workers *all, Duration now)
{
    g_autofree Worker *worker = g_memdup2(&(Worker){.all = all, .started_at = now}, sizeof *worker);
    worker->channel = web_supervisor_start_helper(all->daemon->web_supervisor,
                                                  MESSAGE_CHECK_PASSWORD, on_message, worker);
    if (!worker->channel)
        return NULL;
    g_ptr_array_add(all->workers, worker);
    return g_steal_pointer(&worker);
}

static void set_timer(Workers *all, Duration now)
{
    Duration shortest = shortest_run(all, now);
    bool has_queue = all->urgent.length > 0 || all->background.length > 0;
    if (shortest == NEVER && !has_queue) {
        uv_timer_stop(&all->timer);
        return;
    }
    Duration wait = shortest < REPLACE_AFTER || all->urgent.length > 0 ? GROW_AFTER : SECOND;
    uv_update_time(all->timer.loop);
    uv_timer_start(&all->timer, dispatch, wait / 1000, 0);
}

/* Ends the lookups that have timed out, and gives the waiting ones to workers. */
static void dispatch(uv_timer_t *timer)
{
    Workers *all = timer->data;
    Duration now = g_get_monotonic_time();
    for (Worker *slowest;
         (slowest = find_slowest(all)) && now - slowest->asked_at >= LOOKUP_TIMEOUT;)
        stop_worker(slowest);
    while (all->urgent.length > 0 || all->background.length > 0) {
        bool is_urgent = all->urgent.length > 0;
        Worker *worker = find_idle(all);
        if (!worker && !may_add_worker(all, is_urgent, now))
            break;
        Lookup *lookup = g_queue_pop_head(is_urgent ? &all->urgent : &all->background);
        if (!worker && !(worker = start_worker(all, now))) {
            finish(all, lookup, NULL);
            continue;
        }
        worker->lookup = lookup;
        worker->asked_at = now;
        channel_send(worker->channel, g_steal_pointer(&lookup->query));
    }
    set_timer(all, now);
}

void workers_ask(Workers *all, const UserQuery *query, bool is_urgent, void *context)
{
    Lookup *lookup = NEW(Lookup, message_of(MESSAGE_CHECK_USER, user_query_fields, query), context);
    if (is_urgent)
        g_queue_push_head(&all->urgent, lookup);
    else
        g_queue_push_tail(&all->background, lookup);
    dispatch(&all->timer);
}
