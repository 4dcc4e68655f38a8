/* job_list.c - the jobs, a page at a time: the running ones, and then the queue. */
#include "daemon/forecast/service.h"
#include "daemon/handlers/jobs.h"
#include "model/array.h"
#include "text/wait_text.h"

#define RECENT (7 * DAY)

enum { DEFAULT_LIMIT = 200, MAX_LIMIT = 10000 };

static void add_job(void *jobs, const Job *job, const QueueStatus *status)
{
    g_array_append_vals(jobs, &(ListedJob){job, *status}, 1);
}

/* Sets no states for "ended", because those jobs are read from the store. */
static bool read_states(const Context *ctx, unsigned *states, GError **error)
{
    const char *name = arg_option(ctx, "state");
    if (!name)
        *states = ACTIVE_STATES;
    else if (g_ascii_strcasecmp(name, "running") == 0)
        *states = RUNNING_STATES;
    else if (g_ascii_strcasecmp(name, "waiting") == 0)
        *states = STATE_BIT(JOB_PENDING);
    else if (g_ascii_strcasecmp(name, "ended") != 0)
        return fail(error, ERROR_USAGE, "--state is running, waiting or ended");
    return true;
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

    g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(ListedJob));
    int64_t running = 0;
    int64_t waiting = 0;
    g_autoptr(GPtrArray) ended = NULL;
    if (filter.states) {
        if (!engine_list(ctx->engine, ctx->viewer, &filter, add_job, jobs, error))
            return false;
        g_array_sort(jobs, listed_job_compare);
        FOR_EACH_ELEMENT(const ListedJob, listed, jobs)
            *(job_is_running(listed->job) ? &running : &waiting) += array_size(listed->job);
    } else {
        bool is_private = viewer_hidden(ctx->viewer) & PRIVATE_JOBS;
        g_autofree char *accounts = is_private ? viewer_coordinated_accounts(ctx->viewer) : NULL;
        JobScope scope = {ctx->caller_name, ctx->caller->uid, accounts};
        ended = store_recent_jobs(ctx->store, user, is_private ? &scope : NULL, ctx->now - RECENT,
                                  offset + limit + 1, error);
        if (!ended)
            return false;
        FOR_EACH(const Job, job, ended)
            g_array_append_vals(jobs, &(ListedJob){job}, 1);
    }

    json_t *list = json_array();
    for (int64_t i = offset; i < MIN(jobs->len, offset + limit); i++) {
        const ListedJob *listed = &g_array_index(jobs, ListedJob, i);
        StartRange range = {0};
        if (!job_has_ended(listed->job))
            forecast_service_start_range(ctx->daemon->forecast_service, listed->job,
                                         &listed->status, &range);
        json_t *report = job_to_json(listed->job, &listed->status);
        JSON_SET(report, {"forecast", start_range_to_json(range, false)});
        wait_text_summarize(&locale, report);
        json_array_append_new(list, report);
    }
    JSON_SET(ctx->report, {"running", json_integer(running)}, {"waiting", json_integer(waiting)},
             {"jobs", list}, {"has_more", json_boolean(jobs->len > offset + limit)});
    return true;
}
