#include "daemon/report_worker.h"

#include "daemon/tracker/share_samples.h"
#include "os/task.h"

typedef struct {
    AsyncReply pending;
    ReportWorker *report_worker;
    uid_t client;
    const char *store_path;
    Handler *handler;
    bool needs_decisions;
    Context ctx;

    /* The task keeps these alive for `ctx`. */
    Policy *policy, *live_policy;
    Viewer *viewer;
    CommandRequest command;

    Message *reply;
    bool is_done;
} ReportTask;

struct ReportWorker {
    Daemon *daemon;
    Task *thread; /* of the current report */
    GQueue waiting;
    ReportTask *current;
};

static void report_task_clear(void *item)
{
    ReportTask *task = item;
    context_clear(&task->ctx);
    policy_destroy(task->policy);
    policy_destroy(task->live_policy);
    viewer_release(task->viewer);
    command_request_clear(&task->command);
    g_clear_pointer(&task->reply, g_byte_array_unref);
}

static void report_task_release(ReportTask *task)
{
    g_rc_box_release_full(task, report_task_clear);
}

ReportWorker *report_worker_create(Daemon *daemon)
{
    ReportWorker *report_worker = g_new(ReportWorker, 1);
    *report_worker = (ReportWorker){daemon};
    return report_worker;
}

void report_worker_destroy(ReportWorker *report_worker)
{
    g_queue_clear_full(&report_worker->waiting, (GDestroyNotify)report_task_release);
    if (report_worker->current)
        task_wait(report_worker->thread, NEVER);
    g_free(report_worker);
}

static bool run_handler(ReportTask *task, GError **error)
{
    g_autoptr(Store) store = store_open_to_read(task->store_path, error);
    if (!store)
        return false;
    g_autoptr(Decisions) decisions = NULL;
    if (task->needs_decisions && !(decisions = store_decisions(store, error)))
        return false;
    task->ctx.store = store;
    task->ctx.decisions = decisions;
    return task->handler(&task->ctx, error);
}

static void make_report(void *report_worker, const atomic_bool *is_cancelled)
{
    ReportTask *task = ((ReportWorker *)report_worker)->current;
    g_autoptr(GError) error = NULL;
    task->reply =
        run_handler(task, &error) ? context_reply(&task->ctx) : message_create_error(error);
}

static void begin_next(ReportWorker *report_worker);

/* So that users take turns, however many reports one has ordered. */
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
    ReportWorker *report_worker = data;
    report_worker->current->is_done = true;
    move_to_back(&report_worker->waiting, report_worker->current->client);
    g_clear_pointer(&report_worker->current, report_task_release);
    begin_next(report_worker);
}

static void begin_next(ReportWorker *report_worker)
{
    if (report_worker->daemon->renaming == RENAMING_UNDER_WAY)
        return;
    if (!report_worker->current &&
        (report_worker->current = g_queue_pop_head(&report_worker->waiting)))
        report_worker->thread = task_start(make_report, on_report_made, report_worker);
}

void report_worker_resume(ReportWorker *report_worker)
{
    begin_next(report_worker);
}

static Message *collect(AsyncReply *pending)
{
    ReportTask *task = (ReportTask *)pending;
    return task->is_done ? g_steal_pointer(&task->reply) : NULL;
}

static void release(AsyncReply *pending)
{
    ReportTask *task = (ReportTask *)pending;
    if (g_queue_remove(&task->report_worker->waiting, task))
        report_task_release(task);
    report_task_release(task);
}

static void share_sample_clear(void *item)
{
    ShareSample *sample = item;
    g_free(sample->account);
    g_free(sample->user);
}

/* With their own names, since the scheduler may be rebuilt while the thread reads them. */
static GArray *copy_share_samples(Engine *engine, Instant now)
{
    GArray *samples = share_samples_take(engine, now);
    for (guint i = 0; i < samples->len; i++) {
        ShareSample *sample = &g_array_index(samples, ShareSample, i);
        sample->account = g_strdup(sample->account);
        sample->user = g_strdup(sample->user);
    }
    g_array_set_clear_func(samples, share_sample_clear);
    return samples;
}

AsyncReply *report_worker_start(const Context *ctx, Handler *handler, unsigned flags)
{
    Daemon *daemon = ctx->daemon;
    ReportTask *task = g_rc_box_new(ReportTask);
    *task = (ReportTask){.pending = {collect, release},
                         .report_worker = daemon->report_worker,
                         .client = ctx->client->uid,
                         .store_path = daemon->store_path,
                         .handler = handler,
                         .needs_decisions = flags & CMD_NEEDS_DECISIONS,
                         .policy = policy_share(daemon->policy),
                         .live_policy = policy_share(engine_policy(daemon->engine)),
                         .viewer = viewer_share(ctx->client->viewer),
                         .command = {.name = g_strdup(ctx->command->name),
                                     .args = g_strdupv(ctx->command->args),
                                     .options = g_strdupv(ctx->command->options)}};
    task->ctx = (Context){.command = &task->command,
                          .policy = task->policy,
                          .live_policy = task->live_policy,
                          .viewer = task->viewer,
                          .now = ctx->now,
                          .today = ctx->today,
                          .report = json_deep_copy(ctx->report)};
    if (flags & CMD_NEEDS_SHARES)
        task->ctx.present = copy_share_samples(daemon->engine, ctx->now);
    if (task->viewer) /* redact_reply cannot add this to a reply that has records. */
        json_object_set_new(task->ctx.report, "private",
                            privacy_names(viewer_hidden(task->viewer)));
    g_queue_push_tail(&daemon->report_worker->waiting, g_rc_box_acquire(task));
    begin_next(daemon->report_worker);
    return &task->pending;
}
