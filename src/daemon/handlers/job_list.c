/* job_list.c - the jobs, a page at a time: those that run, then those that wait in their turn. */
#include "daemon/forecast/service.h"
#include "daemon/handlers/handler.h"
#include "daemon/handlers/jobs.h"
#include "daemon/handlers/when.h"
#include "model/array.h"
#include "text/wait_text.h"

#define RECENT (7 * DAY)

enum { DEFAULT_LIMIT = 200, MAX_LIMIT = 10000 };

typedef struct {
    const Job *job;
    QueueStatus status;
} ListedJob;

typedef struct {
    GArray *places;
    int64_t running, waiting; /* each task counts */
} JobPage;

static void enrol(void *context, const Job *job, const QueueStatus *status)
{
    JobPage *page = context;
    *(job_is_running(job) ? &page->running : &page->waiting) += array_size(job);
    g_array_append_vals(page->places, &(ListedJob){job, *status}, 1);
}

static int by_turn(const void *first, const void *second)
{
    const ListedJob *a = first;
    const ListedJob *b = second;
    int order = COMPARE(job_is_running(b->job), job_is_running(a->job));
    if (order)
        return order;
    return job_is_running(a->job) ? COMPARE(a->job->id, b->job->id)
                                  : queue_status_compare(a->job, &a->status, b->job, &b->status);
}

static json_t *report_place(const Context *ctx, const Locale *locale, const ListedJob *place)
{
    StartRange start_range = {0};
    if (!job_has_ended(place->job))
        forecast_service_start_range(ctx->daemon->forecast_service, place->job, &place->status,
                                     &start_range);
    json_t *report = job_to_json(place->job, &place->status);
    json_object_set_new(report, "forecast", start_range_to_json(start_range, false));
    wait_text_summarize(locale, report);
    return report;
}

static bool read_states(const Context *ctx, unsigned *states, GError **error)
{
    const char *word = arg_option(ctx, "state");
    *states = !word                                  ? ACTIVE_STATES
              : !g_ascii_strcasecmp(word, "running") ? ACTIVE_STATES & ~STATE_BIT(JOB_PENDING)
              : !g_ascii_strcasecmp(word, "waiting") ? STATE_BIT(JOB_PENDING)
                                                     : 0;
    return *states || !g_ascii_strcasecmp(word, "ended") ||
           fail(error, ERROR_USAGE, "--state is running, waiting or ended");
}

static GPtrArray *read_ended(const Context *ctx, const char *user, int64_t most, GError **error)
{
    bool is_private = viewer_hidden(ctx->viewer) & PRIVATE_JOBS;
    g_autofree char *accounts = is_private ? viewer_coordinated_accounts(ctx->viewer) : NULL;
    JobScope scope = {ctx->caller, ctx->client->uid, accounts};
    return store_recent_jobs(ctx->store, user, is_private ? &scope : NULL, ctx->now - RECENT, most,
                             error);
}

bool handle_jobs(Context *ctx, GError **error)
{
    const char *user = arg_option(ctx, "user");
    int64_t limit = DEFAULT_LIMIT;
    int64_t offset = 0;
    JobFilter filter = {.users = user ? (char *[]){(char *)user, NULL} : NULL};
    Locale locale = {.now = ctx->now, .zone = ctx->policy->zone};
    if (!language_parse(arg_option(ctx, "language"), &locale.language, error) ||
        !read_states(ctx, &filter.states, error) ||
        !arg_count(ctx, "limit", 1, MAX_LIMIT, &limit, error) ||
        !arg_count(ctx, "offset", 0, filter.states ? INT32_MAX : MAX_LIMIT, &offset, error))
        return false;

    g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(ListedJob));
    JobPage page = {places};
    g_autoptr(GPtrArray) ended =
        filter.states ? NULL : read_ended(ctx, user, offset + limit + 1, error);
    if (filter.states ? !visit_visible_jobs(ctx->daemon, ctx->client, &filter, enrol, &page, error)
                      : !ended)
        return false;
    g_array_sort(places, by_turn);
    for (guint i = 0; ended && i < ended->len; i++)
        g_array_append_vals(places, &(ListedJob){ended->pdata[i]}, 1);

    json_t *jobs = json_array();
    for (int64_t i = offset; i < MIN(places->len, offset + limit); i++)
        json_array_append_new(jobs,
                              report_place(ctx, &locale, &g_array_index(places, ListedJob, i)));
    json_object_update_new(ctx->report,
                           json_pack("{sI sI so sb}", "running", (json_int_t)page.running,
                                     "waiting", (json_int_t)page.waiting, "jobs", jobs, "has_more",
                                     places->len > offset + limit));
    return true;
}
