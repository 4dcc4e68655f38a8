/* The daemon's `reports` is a queue of ReportTasks, and only its head may be on a thread. The queue
 * and the call that waits for the reply each hold a reference to a task. */
#include "daemon/report_worker.h"

#include "os/task.h"

typedef struct {
    AsyncReply pending;
    Daemon *daemon; /* The thread reads only its `store_path`. */
    Task *thread;   /* NULL until the report begins */
    uid_t client;
    Handler *handler;
    bool needs_decisions;
    Context ctx;

    /* The task keeps these alive for `ctx`. */
    Policy *policy, *live_policy;
    Viewer *viewer;
    CommandRequest command;

} ReportTask;

static void report_task_clear(void *item)
{
    ReportTask *task = item;
    context_clear(&task->ctx);
    policy_destroy(task->policy);
    policy_destroy(task->live_policy);
    viewer_release(task->viewer);
    command_request_clear(&task->command);
    g_clear_pointer(&task->pending.reply, g_byte_array_unref);
}

static void report_task_release(ReportTask *task)
{
    g_rc_box_release_full(task, report_task_clear);
}

void report_worker_stop(Daemon *daemon)
{
    ReportTask *first = g_queue_peek_head(&daemon->reports);
    Task *thread = first ? first->thread : NULL;
    while (daemon->reports.length > (thread ? 1 : 0))
        report_task_release(g_queue_pop_tail(&daemon->reports));
    if (thread)
        task_wait(thread, NEVER);
}

static bool run_handler(ReportTask *task, GError **error)
{
    g_autoptr(Store) store = store_open_to_read(task->daemon->store_path, error);
    if (!store)
        return false;
    g_autoptr(Decisions) decisions = NULL;
    if (task->needs_decisions && !(decisions = store_decisions(store, error)))
        return false;
    task->ctx.store = store;
    task->ctx.decisions = decisions;
    return task->handler(&task->ctx, error);
}

static void make_report(void *data, const atomic_bool *is_cancelled)
{
    ReportTask *task = data;
    g_autoptr(GError) error = NULL;
    task->pending.reply =
        run_handler(task, &error) ? context_reply(&task->ctx) : message_create_error(error);
}

/* Moves a user's reports to the end, so that users take turns however many one has asked for. */
static void move_to_back(GQueue *waiting, uid_t client)
{
    GList *link = waiting->head;
    for (guint left = waiting->length; left > 0; left--) {
        GList *next = link->next;
        if (((ReportTask *)link->data)->client == client) {
            g_queue_unlink(waiting, link);
            g_queue_push_tail_link(waiting, link);
        }
        link = next;
    }
}

static void on_report_made(void *data)
{
    ReportTask *task = data;
    task->pending.is_done = true;
    g_queue_pop_head(&task->daemon->reports);
    move_to_back(&task->daemon->reports, task->client);
    report_worker_resume(task->daemon);
    report_task_release(task);
}

void report_worker_resume(Daemon *daemon)
{
    ReportTask *next = g_queue_peek_head(&daemon->reports);
    if (next && !next->thread && daemon->renaming != RENAMING_UNDER_WAY)
        next->thread = task_start(make_report, on_report_made, next);
}

static void release(AsyncReply *pending)
{
    ReportTask *task = (ReportTask *)pending;
    if (!task->thread && g_queue_remove(&task->daemon->reports, task))
        report_task_release(task);
    report_task_release(task);
}

AsyncReply *report_worker_start(const Context *ctx, Handler *handler, unsigned flags)
{
    Daemon *daemon = ctx->daemon;
    ReportTask *task = g_rc_box_new(ReportTask);
    *task = (ReportTask){.pending = {release},
                         .daemon = daemon,
                         .client = ctx->caller->uid,
                         .handler = handler,
                         .needs_decisions = flags & CMD_NEEDS_DECISIONS,
                         .policy = policy_share(daemon->policy),
                         .live_policy = policy_share(engine_policy(daemon->engine)),
                         .viewer = viewer_share(ctx->caller->viewer),
                         .command = *ctx->command};
    record_dup_strings(command_request_fields, &task->command);
    task->ctx = (Context){.command = &task->command,
                          .policy = task->policy,
                          .live_policy = task->live_policy,
                          .viewer = task->viewer,
                          .now = ctx->now,
                          .today = ctx->today,
                          .report = json_deep_copy(ctx->report)};
    if (flags & CMD_NEEDS_SHARES)
        task->ctx.current_shares = engine_share_samples(daemon->engine, ctx->now);
    if (task->viewer) /* redact_reply cannot add this to a reply that has records. */
        json_object_set_new(task->ctx.report, "private",
                            privacy_names(viewer_hidden(task->viewer)));
    g_queue_push_tail(&daemon->reports, g_rc_box_acquire(task));
    report_worker_resume(daemon);
    return &task->pending;
}
