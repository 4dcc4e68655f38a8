/* fatia why - the daemon's account of a wait, in words. */
#include "base/error.h"
#include "base/size.h"
#include "base/text.h"
#include "client/client.h"
#include "client/wait_text.h"
#include "cmd/fatia/commands.h"

#include <inttypes.h>
#include <stdio.h>

#define BULLET "  - "

enum { MAX_AHEAD = 8 };

static const char *describe_deciding_factor(WaitText *wait_text, const json_t *jobs_ahead)
{
    const json_t *first = json_object_get(jobs_ahead, "first");
    if (json_is_at(jobs_ahead, "because", "fairshare") &&
        json_number_at(first, "fairshare") < json_number_at(wait_text->job, "fairshare") + 0.001)
        return "less recent use"; /* the factors would look equal, or are Slurm's older ones */
    if (json_is_at(jobs_ahead, "because", "fairshare"))
        return output_format(&wait_text->out, "less recent use (factor %.3f, against %.3f)",
                             json_number_at(first, "fairshare"),
                             json_number_at(wait_text->job, "fairshare"));
    if (json_is_at(jobs_ahead, "because", "qos"))
        return output_format(&wait_text->out, "a QoS of higher priority (%s)",
                             json_text_at(first, "qos"));
    return json_is_at(jobs_ahead, "because", "promise") ? "a promised start, after a long wait"
           : json_is_at(jobs_ahead, "because", "size")  ? "a larger size"
           : json_is_at(jobs_ahead, "because", "nice")  ? "a lower --nice"
                                                        : "a longer wait";
}

static void print_jobs_ahead(WaitText *wait_text, const json_t *ahead)
{
    bool is_partial = output_hides(&wait_text->out, "jobs");
    if (json_array_size(ahead) == 0) {
        puts(is_partial ? "\nSlurm keeps other users' jobs private, and some may be ahead of it."
                        : "\nNo waiting job is ahead of it.");
        return;
    }
    puts(is_partial ? "\nAhead of it, of the jobs that you may see:" : "\nAhead of it:");
    int64_t untold = 0;
    FOR_EACH_JSON(jobs_ahead, ahead) {
        const json_t *first = json_object_get(jobs_ahead, "first");
        int64_t count = json_count_at(jobs_ahead, "jobs");
        int64_t more = count - MAX(json_count_at(first, "array_tasks"), 1);
        if (jobs_ahead_index >= MAX_AHEAD)
            untold += count;
        else
            output_print(
                BULLET, "%s job %s%s (%s), for %s.", wait_text_whose(wait_text, first),
                json_text_at(first, "label"),
                more > 0 ? output_format(&wait_text->out, " and %" PRId64 " more", more) : "",
                json_text_at(first, "account"), describe_deciding_factor(wait_text, jobs_ahead));
    }
    if (untold)
        output_print(BULLET, "%s of other users.",
                     output_keep(&wait_text->out, text_count(untold, "more job")));
}

static void print_priority(WaitText *wait_text, const json_t *priority)
{
    static const char *const terms[][2] = {
        {"fairshare", "fair-share"}, {"age", "age"}, {"qos", "QoS"}, {"size", "size"}};
    const json_t *factors = json_object_get(priority, "factors");
    g_autoptr(GString) sum = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(terms); i++) {
        double weight = json_number_at(json_object_get(priority, "weights"), terms[i][0]);
        if (weight > 0)
            g_string_append_printf(sum, "%s%.0f for %s", sum->len ? " + " : "",
                                   weight * json_number_at(factors, terms[i][0]), terms[i][1]);
    }
    if (json_count_at(priority, "nice"))
        g_string_append_printf(sum, " - %" PRId64 " for --nice", json_count_at(priority, "nice"));
    output_print("", "Its priority is %s. A fair-share factor %s; %s is %.3f.",
                 sum->len ? sum->str : "0", wait_text_factors(priority),
                 json_is_at(wait_text->job, "user", wait_text->out.reader) ? "yours"
                                                                           : wait_text->owners,
                 json_number_at(factors, "fairshare"));
}

static void print_forecast(Output *out)
{
    const json_t *forecast = json_object_get(out->report, "forecast");
    if (!json_is_object(forecast))
        return;
    putchar('\n');
    output_print("", "It will start %s.", wait_text_start(out, forecast));
}

/* Only a user's first job has a plan, so a plan says nothing of the wait behind their others. */
static bool is_each_job_ahead_planned(const json_t *report)
{
    FOR_EACH_JSON(jobs_ahead, json_object_get(report, "ahead"))
        if (json_count_at(jobs_ahead, "jobs") > 1)
            return false;
    return true;
}

static void print_forecast_details(WaitText *wait_text, const json_t *promise)
{
    Output *out = &wait_text->out;
    Instant planned = json_instant_at(wait_text->job, "planned_start");
    Instant promised = json_instant_at(promise, "start");
    print_forecast(out);
    if (promised)
        output_print("", "%s", wait_text_promise(wait_text));
    else if (wait_text_foresees(wait_text, planned) && is_each_job_ahead_planned(out->report) &&
             !output_hides(out, "jobs"))
        output_print(
            "",
            "If every job runs to its limit, and none of higher priority comes, it starts by %s.",
            output_time(out, planned));
    if (promised)
        return;
    Instant due = json_instant_at(promise, "due");
    const json_t *holder = json_object_get(promise, "held_by");
    g_autoptr(GPtrArray) unlimited = g_ptr_array_new();
    FOR_EACH_JSON(job, json_object_get(out->report, "unlimited_jobs"))
        g_ptr_array_add(unlimited,
                        (char *)output_format(out, "%s job %s", wait_text_whose(wait_text, job),
                                              json_text_at(job, "label")));
    if (unlimited->len > 0)
        output_print(
            "",
            "There is no time limit on %s. So nothing is kept free for it, and later jobs may "
            "start before it.",
            output_keep(out, text_list(unlimited)));
    else if (json_is_object(holder))
        output_print("",
                     "Its group holds one promised start at a time, and %s job %s has that now.",
                     wait_text_whose(wait_text, holder), json_text_at(holder, "label"));
    else if (due > out->now)
        output_print(
            "",
            "If it still waits at %s, it gets a start that cannot slip, unless another job of "
            "its group gets one first.",
            output_time(out, due));
}

static void print_would_fit(WaitText *wait_text, const json_t *would_fit, bool is_capped)
{
    Output *out = &wait_text->out;
    g_autoptr(GPtrArray) options = g_ptr_array_new();
    Duration time = json_duration_at(would_fit, "time_limit_seconds");
    if (time > 0)
        g_ptr_array_add(
            options,
            (char *)output_format(out, "--time=%s", output_keep(out, duration_format_clock(time))));
    if (json_count_at(would_fit, "gpus"))
        g_ptr_array_add(options, (char *)output_format(out, "--gpus=%" PRId64,
                                                       json_count_at(would_fit, "gpus")));
    if (json_count_at(would_fit, "cpus"))
        g_ptr_array_add(options,
                        (char *)output_keep(
                            out, resource_format(RESOURCE_CPUS, json_count_at(would_fit, "cpus"))));
    if (json_count_at(would_fit, "memory_bytes"))
        g_ptr_array_add(
            options, (char *)output_format(
                         out, "--mem=%s",
                         output_keep(out, size_format(json_count_at(would_fit, "memory_bytes")))));

    puts("\nWhat would help:");
    for (guint i = 0; i < options->len; i++)
        output_print(BULLET, "Submitted with at most %s, it would fit now.",
                     (const char *)options->pdata[i]);
    if (is_capped)
        output_print(
            BULLET, "Cancelling one of %s running jobs (scancel ID) would make room under the cap.",
            wait_text->owners);
    if (json_is_true(json_object_get(wait_text->job, "exclusive")))
        output_print(BULLET, "Without --exclusive it would not have to wait for an empty machine.");
    if (options->len == 0 && !is_capped)
        output_print(BULLET,
                     "Lowering one figure would not start it now. A shorter --time lets a job into "
                     "more gaps, and smaller requests keep the fair-share factor up.");
}

static void print_wait(WaitText *wait_text)
{
    static const char *const before_the_queue[] = {
        "held",    "policy",       "begin", "dependency", "throttle", "partition_down",
        "drained", "gpu_withheld", "quota", "owner",      NULL};
    Output *out = &wait_text->out;
    const json_t *report = out->report;
    output_print("", "Job %s (%s) has waited %s. It asks for %s, %s.", wait_text->label,
                 json_text_at(wait_text->job, "name"),
                 output_duration(out, out->now - json_instant_at(wait_text->job, "submit_time")),
                 output_resources(out, wait_text->job), wait_text_limit(out, wait_text->job));

    puts("\nIn its way:");
    bool is_eligible = !json_text_at(report, "het_job");
    bool is_capped = false;
    FOR_EACH_JSON(blocker, json_object_get(report, "blockers")) {
        output_print(BULLET, "%s", wait_text_blocker(wait_text, blocker));
        is_eligible &= !g_strv_contains(before_the_queue, json_text_at(blocker, "kind"));
        is_eligible &= !json_is_at(blocker, "kind", "slurm") ||
                       strv_contains((char *[]){"None", "Priority", "Resources", NULL},
                                     json_text_at(wait_text->job, "reason"));
        is_capped |= json_is_at(blocker, "kind", "cap");
    }
    if (json_array_size(json_object_get(report, "blockers")) == 0)
        output_print(
            BULLET,
            "Nothing in the queue. If it does not start, an admin should read fatiad's log.");
    if (!is_eligible || json_is_at(wait_text->job, "reason", "Reservation")) {
        print_forecast(out);
        return;
    }

    print_jobs_ahead(wait_text, json_object_get(report, "ahead"));
    if (json_object_get(report, "priority"))
        print_priority(wait_text, json_object_get(report, "priority"));
    print_forecast_details(wait_text, json_object_get(report, "promise"));
    print_would_fit(wait_text, json_object_get(report, "would_start_now"), is_capped);
}

static void print_past(WaitText *wait_text, const json_t *outcome)
{
    Output *out = &wait_text->out;
    Instant start = json_instant_at(wait_text->job, "start_time");
    Duration limit = json_duration_at(wait_text->job, "time_limit_seconds");
    const char *job = output_format(out, "Job %s (%s) is not waiting:", wait_text->label,
                                    json_text_at(wait_text->job, "name"));
    if (!outcome) {
        output_print("", "%s it has been running since %s, %s.", job, output_time(out, start),
                     json_is_at(wait_text->job, "state", "COMPLETING") ? "and is being stopped"
                     : limit == UNLIMITED                              ? "with no time limit"
                                          : output_format(out, "until %s at the latest",
                                                          output_time(out, start + limit)));
        return;
    }
    const char *how =
        json_text_at(outcome, "failure")
            ? output_format(out, ": %s", json_text_at(outcome, "failure"))
        : json_is_at(wait_text->job, "state", "OUT_OF_MEMORY") ? "; ask for more with --mem"
        : json_count_at(outcome, "signal")
            ? output_format(out, ", on signal %" PRId64, json_count_at(outcome, "signal"))
        : start
            ? output_format(out, ", with exit code %" PRId64, json_count_at(outcome, "exit_code"))
            : ", before it started";
    output_print("", "%s it ended at %s as %s%s.", job,
                 output_time(out, json_instant_at(wait_text->job, "end_time")),
                 json_text_at(wait_text->job, "state"), how);
}

bool command_why(const Invocation *invocation, GError **error)
{
    if (!wait_text_is_job_id(invocation->command.args[0]))
        return fail(error, ERROR_USAGE, "'%s' is not a job id; squeue lists them",
                    invocation->command.args[0]);
    g_autoptr(json_t) report = wait_text_ask(invocation->command.args[0], error);
    if (report && invocation->json)
        print_json(report);
    if (!report || invocation->json)
        return report;

    g_auto(WaitText) wait_text = wait_text_open(report);
    if (json_is_at(wait_text.job, "state", "PENDING"))
        print_wait(&wait_text);
    else
        print_past(&wait_text, json_object_get(report, "outcome"));
    if (json_text_at(wait_text.job, "notice"))
        output_print("", "Note: %s.", json_text_at(wait_text.job, "notice"));
    return true;
}
