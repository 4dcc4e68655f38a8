#include "daemon/handlers/jobs.h"

#include "base/idset.h"
#include "base/record_delta.h"
#include "daemon/forecast/service.h"
#include "daemon/tracker/tracker.h"
#include "os/clock.h"

#include <string.h>

enum {
    MAX_LISTING_BYTES = 1 << 30,
    MAX_NAMES = 1000,          /* in one list of a filter, since each is compared with each job */
    MAX_NAMED_TASKS = 2000000, /* A dozen bytes can name a million. */
    MAX_SINGLE_JOB_FILTER_BYTES = 4096,
};

static int64_t count_named_tasks(char *const *ids)
{
    int64_t count = 0;
    for (; ids && *ids; ids++) {
        g_autofree char *tasks = g_strdup(strchr(*ids, '_'));
        count += tasks ? idset_count(g_strdelimit(tasks, "_[]%.", ' ')) : 0;
    }
    return count;
}

bool read_filter(Cursor *body, JobFilter *filter, GError **error)
{
    if (!record_read(body, job_filter_fields, filter, error))
        return false;
    for (const Field *field = job_filter_fields; field->name; field++) {
        char ***list = field_address(field, filter);
        if (field->type == FIELD_TEXTS && list != &filter->ids && *list &&
            g_strv_length(*list) > MAX_NAMES)
            return fail(error, ERROR_FAILED, "name at most %d %s at once", MAX_NAMES, field->name);
    }
    return count_named_tasks(filter->ids) <= MAX_NAMED_TASKS ||
           fail(error, ERROR_FAILED, "name at most %d tasks at once, or name whole arrays",
                MAX_NAMED_TASKS);
}

int64_t request_job_id(Cursor body)
{
    g_auto(JobFilter) filter = {0};
    bool names_one = body.left <= MAX_SINGLE_JOB_FILTER_BYTES &&
                     record_read(&body, job_filter_fields, &filter, NULL) && filter.ids &&
                     *filter.ids;
    return names_one ? g_ascii_strtoll(*filter.ids, NULL, 10) : 0;
}

int listed_job_compare(const void *first, const void *second)
{
    const ListedJob *a = first;
    const ListedJob *b = second;
    int order = COMPARE(job_is_running(b->job), job_is_running(a->job));
    if (order)
        return order;
    return job_is_running(a->job) ? COMPARE(a->job->id, b->job->id)
                                  : queue_status_compare(a->job, &a->status, b->job, &b->status);
}

typedef struct {
    Daemon *daemon;
    const Caller *caller;
    bool is_admin;
    Message *reply;
    bool with_steps;
    Instant now;
    GError *failure;

    /* Each record is written as its difference from the last one, which is kept here. */
    Job job;
    QueueStatus status;
    StepCount count;
} ListWriter;

/* Any word of a command line may be a secret: a value of --export, the text of --wrap, or an
 * argument. So a reader who is not the owner or an admin gets only the command's name. */
static void write_visible_fields(ListWriter *writer, const Job *job)
{
    const char *line = job->spec.submit_line;
    if (!line || writer->is_admin || caller_owns(writer->caller, job)) {
        record_write_delta(writer->reply, job_fields, job, &writer->job);
        return;
    }
    g_autofree char *command = g_strndup(line, strcspn(line, " "));
    Job visible = *job;
    visible.spec.submit_line = command;
    record_write_delta(writer->reply, job_fields, &visible, &writer->job);
}

static void write_job(void *context, const Job *job, const QueueStatus *status)
{
    ListWriter *writer = context;
    if (!writer->failure && writer->reply->len > MAX_LISTING_BYTES)
        fail(&writer->failure, ERROR_FAILED,
             "the list would be over %d GiB; ask for fewer users, jobs or days",
             MAX_LISTING_BYTES >> 30);
    if (writer->failure)
        return;
    g_autoptr(GPtrArray) steps =
        writer->with_steps ? engine_steps(writer->daemon->engine, job, &writer->failure) : NULL;
    ResourceUse use;
    bool has_use = steps && tracker_use(writer->daemon->tracker, job, &use, &writer->failure);
    QueueStatus with_forecast =
        forecast_service_add_starts(writer->daemon->forecast_service, job, status, writer->now);
    StepCount count = {steps ? steps->len : 0, has_use};
    write_visible_fields(writer, job);
    record_write_delta(writer->reply, queue_status_fields, &with_forecast, &writer->status);
    record_write_delta(writer->reply, step_count_fields, &count, &writer->count);
    if (steps)
        FOR_EACH(const Step, step, steps)
            record_write(writer->reply, step_fields, step);
    if (has_use)
        record_write(writer->reply, use_fields, &use);
}

Message *list_jobs(Daemon *daemon, const Caller *caller, const JobFilter *filter, GError **error)
{
    const Policy *policy = engine_policy(daemon->engine);
    ListHeader header = {.now = clock_now(),
                         .cluster = policy->cluster,
                         .timezone = policy->timezone,
                         .billing = policy->billing,
                         .next_page = filter->page.until,
                         .next_key = store_next_key(daemon->store)};
    if (policy->priority.order == ORDER_MULTIFACTOR)
        header.weights = policy_weights(policy);
    g_autoptr(Message) reply = message_of(MESSAGE_DONE, list_header_fields, &header);
    ListWriter writer = {.daemon = daemon,
                         .caller = caller,
                         .is_admin = caller_is_admin(daemon, caller),
                         .reply = reply,
                         .with_steps = filter->with_steps,
                         .now = header.now};
    bool is_listed = engine_list(daemon->engine, caller->viewer, filter, write_job, &writer, error);
    record_clear(job_fields, &writer.job);
    if (writer.failure)
        g_propagate_error(is_listed ? error : NULL, writer.failure);
    return is_listed && !writer.failure ? g_steal_pointer(&reply) : NULL;
}

ForecastRequest *prepare_list(Daemon *daemon, const Caller *caller, const Message *message)
{
    g_auto(JobFilter) filter = {0};
    return message_read(message, job_filter_fields, &filter, NULL) && filter.with_forecasts
               ? forecast_service_ask_queue(daemon->forecast_service)
               : NULL;
}

Message *handle_list(Daemon *daemon, const Caller *caller, Cursor body, GError **error)
{
    g_auto(JobFilter) filter = {0};
    if (!read_filter(&body, &filter, error))
        return NULL;
    filter.page.until = engine_page_end(daemon->engine, &filter);
    return list_jobs(daemon, caller, &filter, error);
}

typedef struct {
    bool prefers_waiting;
    Job *job; /* the best answer so far */
    QueueStatus status;
} JobChoice;

static void keep_best(void *context, const Job *job, const QueueStatus *status)
{
    JobChoice *choice = context;
    const Job *best = choice->job;
    int order = best ? 0 : 1;
    if (order == 0 && choice->prefers_waiting)
        order = COMPARE(job->state == JOB_PENDING, best->state == JOB_PENDING);
    if (order == 0)
        order = COMPARE(job_is_running(job), job_is_running(best));
    if (order == 0)
        order = COMPARE(job->start_time, best->start_time);
    if (order > 0 || (order == 0 && job->id < best->id)) {
        g_clear_pointer(&choice->job, job_destroy);
        choice->job = job_copy(job);
        choice->status = *status;
    }
}

Job *arg_job(const Context *ctx, bool prefers_waiting, QueueStatus *status, GError **error)
{
    const char *id = arg_word(ctx, 0);
    JobChoice choice = {prefers_waiting};
    JobFilter filter = {.ids = (char *[]){(char *)(id ? id : "0"), NULL},
                        .states = ALL_STATES,
                        .earlier_attempts = !prefers_waiting};
    bool is_read = engine_list(ctx->engine, ctx->viewer, &filter, keep_best, &choice, error);
    g_autoptr(Job) job = choice.job;
    if (is_read && !job)
        fail(error, ERROR_NO_SUCH_JOB, "there is no job %s; %s", *filter.ids,
             prefers_waiting ? "squeue lists those that wait" : "sacct lists yours");
    *status = choice.status;
    return is_read ? g_steal_pointer(&job) : NULL;
}

static void keep_first(void *context, const Job *job, const QueueStatus *status)
{
    Job **kept = context;
    if (!*kept)
        *kept = job_copy(job);
}

Message *handle_script(Daemon *daemon, const Caller *caller, Cursor body, GError **error)
{
    g_auto(JobFilter) filter = {0};
    g_autoptr(Job) job = NULL;
    g_auto(Payload) payload = {0};
    if (!read_filter(&body, &filter, error) ||
        !engine_list(daemon->engine, NULL, &filter, keep_first, &job, error))
        return NULL;
    if (!job || job->spec.kind != KIND_BATCH)
        return fail_null(error, ERROR_NO_SUCH_JOB, "there is no such batch job");
    if (!caller_owns(caller, job) && !caller_is_admin(daemon, caller))
        return fail_null(error, ERROR_DENIED,
                         "the job belongs to %s; only its owner or an admin may read it",
                         job->user);
    if (!store_read_payload(daemon->store, job, &payload, error))
        return NULL;
    return message_of(MESSAGE_DONE, payload_fields, &(Payload){.script = payload.script});
}
