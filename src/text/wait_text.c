/* wait_text.c - every template here has its translations in wait_translations.c.
 *
 * A template is a whole sentence, or a whole cell of a list. Only names, numbers and amounts are
 * put into one, so "you" and another user each have a template of their own. */
#include "text/wait_text.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

/* Longer lists end with one sentence for the rest. */
enum { MAX_USERS_AHEAD = 8, MAX_UNLIMITED_JOBS = 5 };

/* Fair-share factors are shown to this precision. */
#define FACTOR_STEP 0.001

typedef struct {
    const Locale *locale;
    const json_t *report, *job;
    const char *reader;
    json_t *list;      /* the paragraphs so far */
    json_t *paragraph; /* the last of them */
    json_t *values;    /* what its templates can name */
} WaitText;

/* Begins a paragraph, whose templates name the members of `subject`, and the job as "this". */
static void begin_paragraph(WaitText *text, const json_t *subject)
{
    text->paragraph = json_object();
    json_array_append_new(text->list, text->paragraph);
    json_object_clear(text->values);
    json_object_update(text->values, (json_t *)subject);
    json_object_set(text->values, "this", (json_t *)text->job);
}

/* Adds a sentence to the last paragraph. */
static void add(WaitText *text, const char *english)
{
    sentence_add(text->paragraph, text->locale, english, text->values);
}

static void add_paragraph(WaitText *text, const json_t *subject, const char *english)
{
    begin_paragraph(text, subject);
    add(text, english);
}

static void set(WaitText *text, const char *name, json_t *value)
{
    json_object_set_new(text->values, name, value);
}

static bool is_readers(const WaitText *text, const json_t *job)
{
    return json_is_at(job, "user", text->reader);
}

static bool hides_jobs(const WaitText *text)
{
    FOR_EACH_JSON(kind, json_object_get(text->report, "private"))
        if (g_strcmp0(json_string_value(kind), "jobs") == 0)
            return true;
    return false;
}

/* Returns false for a start that is planned centuries ahead, behind a job without a time limit. */
static bool is_foreseeable(const Locale *locale, Instant time)
{
    return time && time - locale->now < UNLIMITED / 2;
}

static void set_resources(WaitText *text, const char *name, const json_t *object)
{
    static const char *const keys[] = {
        [RESOURCE_CPUS] = "cpus", [RESOURCE_MEMORY] = "memory_bytes", [RESOURCE_GPUS] = "gpus"};
    json_t *amounts = json_array();
    for (Resource resource = 0; resource < G_N_ELEMENTS(keys); resource++) {
        int64_t amount = json_count_at(object, keys[resource]);
        if (amount > 0)
            json_array_append_new(amounts, json_of_amount(text->locale, resource, amount));
    }
    set(text, name, amounts);
}

/* Blockers */

static void explain_shortage(WaitText *text, const json_t *blocker)
{
    Resource resource = 0;
    while (resource + 1 < RESOURCE_COUNT &&
           !json_is_at(blocker, "resource", resource_key(resource)))
        resource++;
    int64_t limit = json_count_at(blocker, "limit");
    int64_t in_use = json_count_at(blocker, "in_use");
    set(text, "limit", json_of_amount(text->locale, resource, limit));
    set(text, "in_use", json_of_amount(text->locale, resource, in_use));
    set(text, "free", json_of_amount(text->locale, resource, limit - in_use));
    set(text, "kept", json_of_amount(text->locale, resource, json_count_at(blocker, "kept")));
    set(text, "needed", json_of_amount(text->locale, resource, json_count_at(blocker, "needed")));

    if (json_is_at(blocker, "kind", "hardware"))
        add(text, "The machine has {limit}, and running jobs hold {in_use}.");
    else if (json_is_at(blocker, "kind", "kept_for_gpus"))
        add(text, "The machine has {free} free, but keeps {kept} for the GPUs that stay free.");
    else if (is_readers(text, text->job))
        add(text, "QoS {this.qos} allows each user {limit}, and you already have {in_use}.");
    else
        add(text, "QoS {this.qos} allows each user {limit}, and {this.user} already has {in_use}.");
    if (resource != RESOURCE_JOBS)
        add(text, "This job needs {needed}.");

    if (!json_text_at(blocker, "label"))
        return;
    Instant end = json_instant_at(blocker, "time");
    if (json_true_at(blocker, "stuck"))
        add(text,
            "Job {label:job} cannot be killed, and frees enough only when an admin clears it.");
    else if (!end)
        add(text, "Job {label:job} frees enough when it ends, but has no time limit.");
    else if (end > text->locale->now)
        add(text, "Job {label:job} frees enough by {time:time}.");
    else
        add(text, "Job {label:job} frees enough in a moment.");
}

static const char *describe_condition(const json_t *blocker)
{
    if (!json_is_object(json_object_get(blocker, "parent")))
        return "It depends on an unknown job.";
    if (json_true_at(blocker, "failed"))
        return "It depends on job {parent.label:job} ({parent.name}) with {condition}, and that "
               "ended as {parent.state} at {parent.end_time:time}.";
    if (json_is_at(blocker, "condition", "singleton"))
        return "It is a singleton, and waits for job {parent.label:job} ({parent.name}) to end.";
    if (json_is_at(blocker, "condition", "afterany"))
        return "It waits for job {parent.label:job} ({parent.name}) to end.";
    if (json_is_at(blocker, "condition", "afternotok"))
        return "It waits for job {parent.label:job} ({parent.name}) to fail.";
    if (!json_is_at(blocker, "condition", "after"))
        return "It waits for job {parent.label:job} ({parent.name}) to complete.";
    if (json_count_at(blocker, "delay_seconds") == 0)
        return "It waits for job {parent.label:job} ({parent.name}) to start.";
    return "It waits until {delay_seconds:duration} after job {parent.label:job} ({parent.name}) "
           "starts.";
}

static void explain_dependency(WaitText *text, const json_t *blocker)
{
    add(text, describe_condition(blocker));
    if (json_is_object(json_object_get(blocker, "dead_end")))
        add(text, "But the dependency of job {dead_end.label:job} can never be met; see 'fatia why "
                  "{dead_end.label}'.");
    if (json_true_at(blocker, "never"))
        add(text, "So it will never start: cancel it, or remove the dependency with 'scontrol "
                  "update JobId={this.label} Dependency='.");
    else if (json_true_at(blocker, "failed") || json_true_at(blocker, "one_is_enough"))
        add(text, "Any one of its conditions is enough.");
}

static void explain_throttle(WaitText *text, const json_t *blocker)
{
    const char *label = json_text_at(text->job, "label");
    set(text, "array", json_stringn(label, strcspn(label, "_")));
    add(text, "Its array may run only {limit|task|tasks} at once; 'scontrol update JobId={array} "
              "ArrayTaskThrottle=N' changes that.");
}

static json_t *json_of_hours(double hours)
{
    return json_real(round(MAX(hours, 0) * 100) / 100);
}

static void explain_quota(WaitText *text, const json_t *blocker)
{
    double limit = json_number_at(blocker, "limit_gpu_hours");
    double held = json_number_at(blocker, "held_gpu_hours");
    set(text, "needed", json_of_hours(json_number_at(blocker, "needed_gpu_hours")));
    set(text, "left", json_of_hours(limit - held - json_number_at(blocker, "used_gpu_hours")));
    set(text, "limit", json_of_hours(limit));
    set(text, "held", json_of_hours(held));
    if (is_readers(text, text->job))
        add(text, "It could use {needed} GPU-hours, and your quota has {left} of {limit} left.");
    else
        add(text, "It could use {needed} GPU-hours, and the quota of {this.user} has {left} of "
                  "{limit} left.");
    if (json_true_at(blocker, "needs_top_up"))
        add(text, "It needs a shorter time limit, or a top-up from an admin.");
    else
        add(text, "Running jobs hold {held} GPU-hours, and give back what they do not use.");
}

static void explain_reservation(WaitText *text, const json_t *blocker)
{
    const json_t *reservation = json_object_get(blocker, "reservation");
    json_object_update(text->values, (json_t *)reservation);
    set_resources(text, "resources", reservation);
    bool has_begun = json_is_at(reservation, "state", "active");
    bool is_maintenance = json_true_at(reservation, "maintenance");
    bool is_others = json_is_at(blocker, "kind", "reserved");
    Duration time_left = json_instant_at(reservation, "end_time") - text->locale->now;

    if (is_maintenance && has_begun)
        add(text, "There is maintenance ({purpose}) until {end_time:time}.");
    else if (is_maintenance)
        add(text, "There is maintenance ({purpose}) from {start_time:time} to {end_time:time}.");
    else if (is_others && has_begun)
        add(text, "Reservation {id:reservation} holds {resources} until {end_time:time}.");
    else if (is_others)
        add(text, "Reservation {id:reservation} holds {resources} from {start_time:time} to "
                  "{end_time:time}.");
    else if (!has_begun)
        add(text, "It waits for reservation {id:reservation}, which begins at {start_time:time}.");
    else if (json_duration_at(text->job, "time_limit_seconds") + MINUTE > time_left)
        add(text, "It could still be running when reservation {id:reservation} ends at "
                  "{end_time:time}, and it does not fit the caps and the shared hardware.");
    else
        add(text, "Too little of reservation {id:reservation} ({resources}) is free.");

    if (is_others && !has_begun)
        add(text, "This job could still be running then.");
    if (is_others && !is_maintenance && json_text_at(reservation, "group"))
        add(text, "The reservation is for group {group}.");
    if (json_true_at(reservation, "external"))
        add(text, "The reservation was made in Slurm.");
}

static void explain_delayed_job(WaitText *text, const json_t *blocker)
{
    bool is_cap = json_is_at(blocker, "kind", "cap_held");
    if (is_cap && is_readers(text, blocker))
        add(text, "Your earlier job {label:job} needs what is left under your caps.");
    else if (is_cap)
        add(text,
            "The earlier job {label:job} of {user} needs what is left under that user's caps.");
    else if (is_readers(text, blocker))
        add(text, "What is free is kept for your job {label:job}, which is ahead.");
    else
        add(text, "What is free is kept for job {label:job} of {user}, which is ahead.");
    if (is_foreseeable(text->locale, json_instant_at(blocker, "time")))
        add(text,
            "That job should start by {time:time}, and this one could still be running then.");
}

static void explain_hold(WaitText *text, const json_t *blocker)
{
    add(text, json_is_at(text->job, "reason", "JobHeldAdmin")
                  ? "An admin has held it; ask an admin to release it."
                  : "It is held; 'scontrol release {this.label}' lets it start.");
}

static void explain_private(WaitText *text, const json_t *blocker)
{
    add(text, json_true_at(blocker, "maintenance")
                  ? "There is maintenance, and Slurm keeps its details private."
                  : "It waits for a job, a reservation or a node that Slurm keeps private.");
}

/* A kind of blocker has one template, or a function that chooses among several. */
typedef struct {
    const char *kind;
    const char *template;
    void (*explain)(WaitText *text, const json_t *blocker);
    bool keeps_out_of_queue; /* the job has no turn, so nothing is said of the jobs ahead */
} BlockerText;

// clang-format off
static const BlockerText blocker_texts[] = {
    {"cap", .explain = explain_shortage},
    {"hardware", .explain = explain_shortage},
    {"kept_for_gpus", .explain = explain_shortage},
    {"cap_held", .explain = explain_delayed_job},
    {"planned", .explain = explain_delayed_job},
    {"reserved", .explain = explain_reservation},
    {"own_reservation", .explain = explain_reservation},
    {"private", .explain = explain_private},
    {"scattered", "Enough is free in total, but not together on the nodes that it may use."},
    {"no_backfill", "Jobs start strictly in order here, and job {label:job} of {user} is first."},
    {"held", .explain = explain_hold, .keeps_out_of_queue = true},
    {"dependency", .explain = explain_dependency, .keeps_out_of_queue = true},
    {"throttle", .explain = explain_throttle, .keeps_out_of_queue = true},
    {"quota", .explain = explain_quota, .keeps_out_of_queue = true},
    {"begin", "It may not start before {time:time}.", .keeps_out_of_queue = true},
    {"owner", "It cannot start, because {message}; ask an admin.", .keeps_out_of_queue = true},
    {"policy", "The policy no longer allows it: {message}.", .keeps_out_of_queue = true},
    {"drained", "The node has been drained since {pause.since:time}, by {pause.user}: "
                "{pause.reason}.", .keeps_out_of_queue = true},
    {"gpu_withheld", "A GPU that it needs has been withheld since {pause.since:time}, by "
                     "{pause.user}: {pause.reason}.", .keeps_out_of_queue = true},
    {"partition_down", "Partition {this.partition} has been down since {pause.since:time}, by "
                       "{pause.user}: {pause.reason}.", .keeps_out_of_queue = true},
    {NULL, "{message}"}, /* Slurm's own reason, and any unknown kind */
};
// clang-format on

static const BlockerText *find_blocker_text(const json_t *blocker)
{
    const BlockerText *row = blocker_texts;
    while (row->kind && !json_is_at(blocker, "kind", row->kind))
        row++;
    return row;
}

static void explain_causes(WaitText *text)
{
    FOR_EACH_JSON(blocker, json_object_get(text->report, "blockers")) {
        const BlockerText *row = find_blocker_text(blocker);
        begin_paragraph(text, blocker);
        if (row->explain)
            row->explain(text, blocker);
        else
            add(text, row->template);
    }
    if (json_array_size(text->list) == 0)
        add_paragraph(
            text, NULL,
            "Nothing blocks it. If it does not start, an admin should read fatiad's log.");
}

static bool has_blocker(const WaitText *text, const char *kind)
{
    FOR_EACH_JSON(blocker, json_object_get(text->report, "blockers"))
        if (json_is_at(blocker, "kind", kind))
            return true;
    return false;
}

/* Returns whether the job waits only for its turn and for free resources. */
static bool is_in_queue(const WaitText *text)
{
    const char *reason = json_text_at(text->job, "reason");
    FOR_EACH_JSON(blocker, json_object_get(text->report, "blockers"))
        if (find_blocker_text(blocker)->keeps_out_of_queue)
            return false;
    if (has_blocker(text, "slurm") &&
        !g_strv_contains((const char *[]){"None", "Priority", "Resources", NULL}, reason))
        return false;
    return !json_text_at(text->report, "het_job") && !g_str_equal(reason, "Reservation");
}

/* The jobs ahead */

static void explain_jobs_of_one_user(WaitText *text, const json_t *ahead)
{
    // clang-format off
    static const struct {
        const char *because, *others, *own;
    } templates[] = {
        {"fairshare", "{jobs|job|jobs} of {first.user}, whose recent use is lower.",
                      "{jobs|job|jobs} of yours, in an account with lower recent use."},
        {"promise", "{jobs|job|jobs} of {first.user}, with a promised start after a long wait.",
                    "{jobs|job|jobs} of yours, with a promised start after a long wait."},
        {"age", "{jobs|job|jobs} of {first.user}, with a longer wait.",
                "{jobs|job|jobs} of yours, with a longer wait."},
        {"qos", "{jobs|job|jobs} of {first.user}, with a QoS of higher priority ({first.qos}).",
                "{jobs|job|jobs} of yours, with a QoS of higher priority ({first.qos})."},
        {"size", "{jobs|job|jobs} of {first.user}, with a larger size.",
                 "{jobs|job|jobs} of yours, with a larger size."},
        {"nice", "{jobs|job|jobs} of {first.user}, with a lower --nice.",
                 "{jobs|job|jobs} of yours, with a lower --nice."},
    };
    // clang-format on
    const json_t *first = json_object_get(ahead, "first");
    begin_paragraph(text, ahead);
    for (size_t i = 0; i < G_N_ELEMENTS(templates); i++)
        if (json_is_at(ahead, "because", templates[i].because))
            add(text, is_readers(text, first) ? templates[i].own : templates[i].others);
    if (json_count_at(ahead, "jobs") > MAX(json_count_at(first, "array_tasks"), 1))
        add(text, "The first is job {first.label:job}, in account {first.account}.");
    else
        add(text, "That is job {first.label:job}, in account {first.account}.");

    /* The factors may look equal, or be Slurm's older ones. Then they would explain nothing. */
    if (json_is_at(ahead, "because", "fairshare") &&
        json_number_at(first, "fairshare") >= json_number_at(text->job, "fairshare") + FACTOR_STEP)
        add(text, "Its fair-share factor is {first.fairshare:factor}, and this job's is "
                  "{this.fairshare:factor}.");
}

static void explain_jobs_ahead(WaitText *text)
{
    int64_t unlisted = 0;
    FOR_EACH_JSON(ahead, json_object_get(text->report, "ahead"))
        if (ahead_index < MAX_USERS_AHEAD)
            explain_jobs_of_one_user(text, ahead);
        else
            unlisted += json_count_at(ahead, "jobs");
    g_autoptr(json_t) others = JSON_OF({"jobs", json_integer(unlisted)});
    if (unlisted > 0)
        add_paragraph(text, others, "{jobs|more job|more jobs} of other users.");
    if (hides_jobs(text))
        add_paragraph(text, NULL,
                      "Slurm keeps other users' jobs private, and some may be ahead of it.");
    else if (json_array_size(text->list) == 0)
        add_paragraph(text, NULL, "No waiting job is ahead of it.");
}

/* The start */

typedef struct {
    const char *sentence, *cell;
} StartText;

static StartText describe_forecast(const Locale *locale, const json_t *forecast)
{
    Instant late = json_instant_at(forecast, "p90");
    if (late <= locale->now + SECOND)
        return (StartText){"Expected start: now.", "Starts now"};
    if (late <= locale->now + MINUTE)
        return (StartText){"Expected start: within a minute.", "Starts within a minute"};
    if (!is_foreseeable(locale, json_instant_at(forecast, "p50")))
        return (StartText){"Its start cannot be forecast.", "No forecast"};
    if (json_true_at(forecast, "from_slurm"))
        return (StartText){
            "Expected start: {p50:time} (Slurm's estimate, from the jobs' time limits).",
            "Starts about {p50:time}"};
    if (!is_foreseeable(locale, late))
        return (StartText){"Expected start: {p50:time} (perhaps as early as {p10:time}, or never).",
                           "Starts about {p50:time} ({p10:time} or later)"};
    if (json_instant_at(forecast, "p10") / MINUTE == late / MINUTE)
        return (StartText){"Expected start: {p50:time}.", "Starts about {p50:time}"};
    return (StartText){"Expected start: {p50:time} (80% chance between {p10:time} and {p90:time}).",
                       "Starts about {p50:time} ({p10:time} to {p90:time})"};
}

/* A dry run has no blockers, so its reason must say why it has no forecast. */
static const char *describe_dry_run_wait(const json_t *report)
{
    static const char *const templates[][2] = {
        {"JobHeldUser", "It would be held until you release it."},
        {"DependencyNeverSatisfied", "Its dependency can never be met."},
        {"Dependency", "It depends on a job whose own start or end is unknown."},
        {"BeginTime", "Its --begin is too far in the future."},
        {"PartitionDown", "An admin has stopped its partition."},
        {"ReqNodeNotAvail",
         "The machine is drained, or GPUs that it needs are withheld; see 'fatia status'."},
        {"QOSGrpBillingMinutes", "Your other jobs would leave too little of your quota."},
    };
    if (json_text_at(report, "obstacle"))
        return "It would wait, because {obstacle}.";
    for (size_t i = 0; i < G_N_ELEMENTS(templates); i++)
        if (json_is_at(json_object_get(report, "job"), "reason", templates[i][0]))
            return templates[i][1];
    return "What it needs is not expected to become free.";
}

static void explain_no_forecast(WaitText *text)
{
    begin_paragraph(text, text->report);
    if (json_true_at(text->report, "can_never_start"))
        add(text, "It can never start unless something is changed.");
    else if (has_blocker(text, "held"))
        add(text, "It has no start time while it is held.");
    else
        add(text, "Its start cannot be forecast.");
    if (!json_object_get(text->report, "blockers"))
        add(text, describe_dry_run_wait(text->report));
}

static void explain_promise(WaitText *text, const json_t *promise)
{
    Instant planned = json_instant_at(text->job, "planned_start");
    begin_paragraph(text, promise);
    if (!planned)
        add(text, "It was promised a start by {start:time}, but now has no date. It goes first as "
                  "soon as it fits.");
    else if (planned > json_instant_at(promise, "start") + MINUTE)
        add(text,
            "It was promised a start by {start:time}, but since then hardware was lost, reserved "
            "or held too long. It is now first in the queue, for {this.planned_start:time}.");
    else
        add(text, "It is promised a start by {start:time}, which can only move earlier.");
}

static void explain_start(WaitText *text)
{
    const json_t *forecast = json_object_get(text->report, "forecast");
    if (!json_is_object(forecast) || json_true_at(text->report, "can_never_start"))
        explain_no_forecast(text);
    else
        add_paragraph(text, forecast, describe_forecast(text->locale, forecast).sentence);
    Instant late = json_instant_at(forecast, "p90");
    if (json_true_at(forecast, "first_guess") && late > text->locale->now + MINUTE)
        add(text, "This is a first guess; ask again in a few seconds.");

    const json_t *promise = json_object_get(text->report, "promise");
    if (json_instant_at(promise, "start"))
        explain_promise(text, promise);

    Instant deadline = json_instant_at(text->job, "deadline");
    Instant last_start = deadline - json_duration_at(text->job, "time_limit_seconds");
    if (deadline && late > last_start) {
        begin_paragraph(text, NULL);
        set(text, "start", json_of_instant(last_start));
        add(text, "To end by its deadline it must start by {start:time}, or it is cancelled.");
    }
}

/* Only a user's first job has a plan, so a plan says nothing of the wait behind their others. */
static bool is_plan_a_bound(const WaitText *text)
{
    FOR_EACH_JSON(ahead, json_object_get(text->report, "ahead"))
        if (json_count_at(ahead, "jobs") > 1)
            return false;
    return !hides_jobs(text) &&
           is_foreseeable(text->locale, json_instant_at(text->job, "planned_start"));
}

static void explain_unlimited_jobs(WaitText *text, const json_t *jobs)
{
    begin_paragraph(text, NULL);
    for (size_t i = 0; i < MIN(json_array_size(jobs), MAX_UNLIMITED_JOBS); i++) {
        json_object_update(text->values, json_array_get(jobs, i));
        add(text, "Job {label:job} of {user} has no time limit.");
    }
    if (json_array_size(jobs) > MAX_UNLIMITED_JOBS)
        add(text, "Other jobs that it waits for have no time limit either.");
    add(text, "So nothing is kept free for this job, and later jobs may start before it.");
}

/* Explains what limits the wait of a job that has no promise yet. */
static void explain_plan(WaitText *text)
{
    const json_t *promise = json_object_get(text->report, "promise");
    const json_t *unlimited = json_object_get(text->report, "unlimited_jobs");
    if (json_instant_at(promise, "start"))
        return;
    if (is_plan_a_bound(text))
        add_paragraph(text, NULL,
                      "If every job runs to its limit, and none of higher priority comes, it "
                      "starts by {this.planned_start:time}.");
    if (json_array_size(unlimited) > 0)
        explain_unlimited_jobs(text, unlimited);
    else if (json_is_object(json_object_get(promise, "held_by")))
        add_paragraph(text, promise,
                      "Its group has one promised start at a time, and job {held_by.label:job} of "
                      "{held_by.user} has that now.");
    else if (json_instant_at(promise, "due") > text->locale->now)
        add_paragraph(text, promise,
                      "If it still waits at {due:time}, it is promised a start time, unless "
                      "another job of its group gets that promise first.");
}

/* What would help */

static void explain_advice(WaitText *text)
{
    static const char *const templates[][2] = {
        {"time_limit_seconds",
         "With --time={time_limit_seconds:clock} or less, it would start now."},
        {"gpus", "With at most {gpus|GPU|GPUs}, it would start now."},
        {"cpus", "With at most {cpus|CPU|CPUs}, it would start now."},
        {"memory_bytes", "With --mem={memory_bytes:size} or less, it would start now."},
    };
    const json_t *smaller = json_object_get(text->report, "would_start_now");
    for (size_t i = 0; i < G_N_ELEMENTS(templates); i++)
        if (json_number_at(smaller, templates[i][0]) > 0)
            add_paragraph(text, smaller, templates[i][1]);
    if (has_blocker(text, "cap"))
        add_paragraph(text, NULL,
                      is_readers(text, text->job)
                          ? "Cancelling one of your running jobs would free some of the cap."
                          : "Cancelling a running job of {this.user} would free some of the cap.");
    if (json_array_size(text->list) == 0)
        add_paragraph(text, NULL,
                      "A smaller request would not start now either. A shorter --time lets a job "
                      "fit into more gaps, and smaller requests keep the fair-share factor high.");
    if (json_true_at(text->job, "exclusive"))
        add_paragraph(text, NULL,
                      "Without --exclusive it would not have to wait for an empty machine.");
}

static json_t *write_list(WaitText text, void write(WaitText *))
{
    g_autoptr(json_t) values = json_object();
    text.values = values;
    text.list = json_array();
    write(&text);
    return text.list;
}

json_t *wait_text_explain(const Locale *locale, const json_t *report, const char *reader)
{
    g_autoptr(json_t) job = json_copy(json_object_get(report, "job"));
    if (json_text_at(report, "het_job"))
        json_object_set(job, "label", json_object_get(report, "het_job"));
    WaitText text = {.locale = locale, .report = report, .job = job, .reader = reader};
    bool is_queued = is_in_queue(&text);
    return JSON_OF({"causes", write_list(text, explain_causes)},
                   {"ahead", is_queued ? write_list(text, explain_jobs_ahead) : json_array()},
                   {"start", write_list(text, explain_start)},
                   {"plan", is_queued ? write_list(text, explain_plan) : json_array()},
                   {"advice", is_queued ? write_list(text, explain_advice) : json_array()});
}

json_t *wait_text_start(const Locale *locale, const json_t *report)
{
    WaitText text = {.locale = locale, .report = report, .job = json_object_get(report, "job")};
    return write_list(text, explain_start);
}

/* Lists of jobs */

/* The first pattern that matches Slurm's word for the reason decides. */
static const char *describe_reason(const char *reason)
{
    static const char *const templates[][2] = {
        {"None*", NULL},
        {"Resources*", "The hardware is busy"},
        {"*May*reserved*", "The hardware is reserved"},
        {"Priority*", "Others are ahead"},
        {"JobHeldUser*", "Held by its owner"},
        {"JobHeldAdmin*", "Held by an admin"},
        {"BeginTime*", "Waits for its begin time"},
        {"DependencyNever*", "Its dependency failed"},
        {"Dependency*", "Depends on another job"},
        {"JobArrayTaskLimit*", "Its array is at its limit"},
        {"PartitionDown*", "Its partition is down"},
        {"*maintenance*", "Waits for maintenance"},
        {"ReqNodeNotAvail*", "The hardware is unavailable"},
        {"QOSGrpBillingMinutes*", "Not enough quota"},
        {"Reservation*", "Waits for its reservation"},
        {"QOSMax*PerUser*", "Its owner is at a cap"},
        {"Invalid*", "The policy no longer allows it"},
        {"QOSMaxWall*", "The policy no longer allows it"},
        {"Partition*", "The policy no longer allows it"},
        {"Assoc*", "At a limit in Slurm"},
        {"QOS*", "At a limit in Slurm"},
        {"Max*", "At a limit in Slurm"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(templates); i++)
        if (fnmatch(templates[i][0], reason, 0) == 0)
            return templates[i][1];
    return "{reason}";
}

void wait_text_summarize(const Locale *locale, json_t *job)
{
    const json_t *forecast = json_object_get(job, "forecast");
    const char *reason = NULL;
    const char *start = NULL;
    if (json_is_at(job, "state", "PENDING")) {
        reason = describe_reason(json_text_at(job, "reason"));
        start = json_is_object(forecast) ? describe_forecast(locale, forecast).cell : "No forecast";
    }
    json_object_set_new(job, "reason_text", json_of_sentence(locale, reason, job));
    json_object_set_new(job, "start_text", json_of_sentence(locale, start, forecast));
}
