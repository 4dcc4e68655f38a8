#include "daemon/report_worker.h"

#include "base/text.h"
#include "daemon/handlers/handler.h"
#include "daemon/tracker/share_samples.h"
#include "engine/thread.h"
#include "os/clock.h"
#include "protocol/report.h"
#include "reports/usage_report.h"

typedef struct {
    AsyncReply pending;
    ReportWorker *report_worker;
    uid_t client;
    Policy *policy;
    const char *store_path;
    CommandRequest command;
    UsageQuery terms;
    int64_t after_key; /* negative for the sums */
    json_t *report;
    GByteArray *rows;
    Handler *reader; /* of a form, which has these in place of terms and rows */
    Context ctx;
    Message *reply;
    GError *failure;
    bool is_done;
    Viewer *viewer;
} ReportTask;

struct ReportWorker {
    Daemon *daemon;
    uv_loop_t *loop;
    uv_work_t work;
    GQueue waiting;
    ReportTask *current;
};

static void commission_clear(void *item)
{
    ReportTask *task = item;
    policy_destroy(task->policy);
    viewer_release(task->viewer);
    command_request_clear(&task->command);
    json_decref(task->report);
    g_byte_array_unref(task->rows);
    g_clear_pointer(&task->ctx.present, g_array_unref);
    g_clear_pointer(&task->reply, g_byte_array_unref);
    g_clear_error(&task->failure);
}

static void commission_release(ReportTask *task)
{
    g_rc_box_release_full(task, commission_clear);
}

ReportWorker *report_worker_create(Daemon *daemon, uv_loop_t *loop)
{
    ReportWorker *report_worker = g_new(ReportWorker, 1);
    *report_worker = (ReportWorker){daemon, loop, .work.data = report_worker};
    return report_worker;
}

void report_worker_destroy(ReportWorker *report_worker)
{
    g_queue_clear_full(&report_worker->waiting, (GDestroyNotify)commission_release);
    while (report_worker->current)
        uv_run(report_worker->loop, UV_RUN_ONCE);
    g_free(report_worker);
}

static void read_command(ReportTask *task, Store *store, GError **error)
{
    g_autoptr(Decisions) decisions = store_decisions(store, error);
    task->ctx.store = store;
    task->ctx.decisions = decisions;
    if (decisions && task->reader(&task->ctx, error))
        task->reply = json_reply(json_incref(task->report));
}

static void on_work(uv_work_t *work)
{
    ReportTask *task = ((ReportWorker *)work->data)->current;
    GError **error = &task->failure;
    g_autoptr(Store) store = store_open_to_read(task->store_path, error);
    if (store && task->reader)
        read_command(task, store, error);
    else if (store && task->after_key < 0)
        usage_report_sum_up(store, &task->terms, task->rows, task->report, error);
    else if (store)
        usage_report_list_jobs(store, &task->terms, task->after_key, task->rows, task->report,
                               error);
    /* The demand of a few users' jobs would pass for that of the site. */
    if (viewer_hidden(task->viewer) & (PRIVATE_JOBS | PRIVATE_USAGE))
        json_object_del(task->report, "capacity");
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

static void on_worked(uv_work_t *work, int status)
{
    ReportWorker *report_worker = work->data;
    report_worker->current->is_done = true;
    move_to_back(&report_worker->waiting, report_worker->current->client);
    g_clear_pointer(&report_worker->current, commission_release);
    begin_next(report_worker);
}

static void begin_next(ReportWorker *report_worker)
{
    if (report_worker->daemon->renaming == RENAMING_UNDER_WAY)
        return;
    if (!report_worker->current &&
        (report_worker->current = g_queue_pop_head(&report_worker->waiting)))
        thread_start_work(report_worker->loop, &report_worker->work, on_work, on_worked);
}

void report_worker_resume(ReportWorker *report_worker)
{
    begin_next(report_worker);
}

static bool read_grouping(const Context *ctx, Grouping *by, GError **error)
{
    const char *word = arg_option(ctx, "by") ? arg_option(ctx, "by") : "account";
    g_autoptr(GPtrArray) choices = g_ptr_array_new();
    for (*by = 0; *by < BY_COUNT; ++*by) {
        if (g_ascii_strcasecmp(word, grouping_names[*by]) == 0)
            return true;
        g_ptr_array_add(choices, (char *)grouping_names[*by]);
    }
    g_autofree char *advice = text_suggest(word, choices);
    return fail(error, ERROR_USAGE, "there is no report by '%s'; %s", word, advice);
}

/* Each page of a list names the moment of the first, so that all agree. */
static bool read_terms(ReportTask *task, GError **error)
{
    UsageQuery *terms = &task->terms;
    const Policy *policy = task->policy;
    Context ctx = {.policy = policy, .command = &task->command, .now = clock_now()};
    ctx.today = date_of(ctx.now, policy->zone);
    *terms = (UsageQuery){policy, .now = ctx.now, .user = arg_option(&ctx, "user"),
                          .account = arg_option(&ctx, "account"), .viewer = task->viewer};
    if (!read_grouping(&ctx, &terms->by, error) || !arg_period(&ctx, &terms->period, error) ||
        !arg_count(&ctx, "after", 0, INT64_MAX, &task->after_key, error) ||
        !arg_count(&ctx, "as-of", 1, ctx.now + SECOND, &terms->now, error))
        return false;
    if (task->after_key >= 0 && terms->by != BY_JOB)
        return fail(error, ERROR_USAGE, "only a report by job has pages; leave 'after' out");
    json_object_update_new(
        task->report,
        json_pack("{so ss so so}", "now", json_of_instant(terms->now), "by",
                  grouping_names[terms->by], "from",
                  date_to_json(terms->period.from ? date_of(terms->period.from, policy->zone) : 0),
                  "to",
                  date_to_json(terms->period.until == NEVER
                                   ? 0
                                   : date_of(terms->period.until - 1, policy->zone))));
    terms->period.until = CLAMP(terms->period.until, 0, terms->now);
    terms->period.from = CLAMP(terms->period.from, 0, terms->period.until);
    return true;
}

static Message *collect(AsyncReply *pending)
{
    ReportTask *task = (ReportTask *)pending;
    return !task->is_done  ? NULL
           : task->failure ? message_create_error(task->failure)
           : task->reader  ? g_steal_pointer(&task->reply)
                           : report_reply_write(task->report, task->rows);
}

static void release(AsyncReply *pending)
{
    ReportTask *task = (ReportTask *)pending;
    if (g_queue_remove(&task->report_worker->waiting, task))
        commission_release(task);
    commission_release(task);
}

static ReportTask *commission_create(const Daemon *daemon, const Caller *caller, Policy *policy)
{
    ReportTask *task = g_rc_box_new(ReportTask);
    *task = (ReportTask){{collect, release},
                         daemon->report_worker,
                         caller->uid,
                         policy_share(policy),
                         daemon->store_path,
                         .after_key = -1,
                         .report = json_reply_create(daemon),
                         g_byte_array_new(),
                         .viewer = viewer_share(caller->viewer)};
    if (caller->viewer)
        json_object_set_new(task->report, "private", privacy_names(viewer_hidden(caller->viewer)));
    return task;
}

static AsyncReply *enqueue(ReportWorker *report_worker, ReportTask *task)
{
    if (!task->is_done)
        g_queue_push_tail(&report_worker->waiting, g_rc_box_acquire(task));
    begin_next(report_worker);
    return &task->pending;
}

AsyncReply *report_worker_start(Daemon *daemon, const Caller *caller, Cursor body)
{
    ReportTask *task = commission_create(daemon, caller, engine_policy(daemon->engine));
    task->is_done = !record_read(&body, command_request_fields, &task->command, &task->failure) ||
                    !read_terms(task, &task->failure);
    return enqueue(daemon->report_worker, task);
}

static void share_mark_clear(void *item)
{
    ShareSample *mark = item;
    g_free(mark->account);
    g_free(mark->user);
}

/* With their own names, since the scheduler may be rebuilt while the thread reads them. */
static GArray *copy_share_marks(Engine *engine, Instant now)
{
    GArray *marks = share_samples_take(engine, now);
    for (guint i = 0; i < marks->len; i++) {
        ShareSample *mark = &g_array_index(marks, ShareSample, i);
        mark->account = g_strdup(mark->account);
        mark->user = g_strdup(mark->user);
    }
    g_array_set_clear_func(marks, share_mark_clear);
    return marks;
}

AsyncReply *report_worker_start_command(Daemon *daemon, const Caller *caller, Cursor body)
{
    g_auto(CommandRequest) command = {0};
    Handler *reader = record_read(&body, command_request_fields, &command, NULL)
                          ? find_read_only_handler(&command, caller)
                          : NULL;
    if (!reader)
        return NULL;
    engine_refresh(daemon->engine);
    engine_commit(daemon->engine, NULL);
    ReportTask *task = commission_create(daemon, caller, daemon->policy);
    const Policy *policy = task->policy;
    Instant now = clock_now();
    task->command = command;
    command = (CommandRequest){0};
    task->reader = reader;
    task->ctx = (Context){.policy = policy,
                          .command = &task->command,
                          .now = now,
                          .today = date_of(now, policy->zone),
                          .report = task->report,
                          .viewer = task->viewer,
                          .present = copy_share_marks(daemon->engine, now)};
    return enqueue(daemon->report_worker, task);
}
