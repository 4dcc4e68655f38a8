/* fatia why - why a job waits, in the daemon's sentences; or how it ended. */
#include "client/why.h"
#include "base/error.h"
#include "client/client.h"
#include "cmd/fatia/commands.h"

#include <inttypes.h>
#include <stdio.h>

#define BULLET "  - "

static void print_list(const char *heading, const json_t *paragraphs)
{
    if (json_array_size(paragraphs) > 0)
        printf("\n%s\n", heading);
    why_print(BULLET, paragraphs);
}

static void print_priority(const json_t *priority)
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
    output_print("", "This job's priority is %s. Its fair-share factor is %.3f. %s",
                 sum->len ? sum->str : "0", json_number_at(factors, "fairshare"),
                 why_explain_factor(priority));
}

static void print_waiting(Output *out, const char *title, const json_t *job)
{
    const json_t *ahead = why_paragraphs(out->report, "ahead");
    const json_t *priority = json_object_get(out->report, "priority");
    output_print("", "%s has waited %s.", title,
                 output_duration(out, out->now - json_instant_at(job, "submit_time")));
    why_print_request(out);
    print_list("Why it waits:", why_paragraphs(out->report, "causes"));
    print_list("Ahead of it:", ahead);
    if (priority && json_array_size(ahead) > 0)
        print_priority(priority);
    putchar('\n');
    why_print("", why_paragraphs(out->report, "start"));
    why_print("", why_paragraphs(out->report, "plan"));
    print_list("What would help:", why_paragraphs(out->report, "advice"));
}

static void print_running(Output *out, const char *title, const json_t *job)
{
    Instant start = json_instant_at(job, "start_time");
    Duration limit = json_duration_at(job, "time_limit_seconds");
    const char *since =
        output_format(out, "%s has been running since %s.", title, output_time(out, start));
    if (json_is_at(job, "state", "COMPLETING"))
        output_print("", "%s It is being stopped.", since);
    else if (limit == UNLIMITED)
        output_print("", "%s It has no time limit.", since);
    else
        output_print("", "%s It ends by %s.", since, output_time(out, start + limit));
}

static void print_ended(Output *out, const char *title, const json_t *job, const json_t *outcome)
{
    const char *ended = output_format(out, "%s ended at %s as %s", title,
                                      output_time(out, json_instant_at(job, "end_time")),
                                      json_text_at(job, "state"));
    if (json_text_at(outcome, "failure"))
        output_print("", "%s: %s.", ended, json_text_at(outcome, "failure"));
    else if (json_is_at(job, "state", "OUT_OF_MEMORY"))
        output_print("", "%s; ask for more with --mem.", ended);
    else if (json_count_at(outcome, "signal"))
        output_print("", "%s, on signal %" PRId64 ".", ended, json_count_at(outcome, "signal"));
    else if (json_instant_at(job, "start_time"))
        output_print("", "%s, with exit code %" PRId64 ".", ended,
                     json_count_at(outcome, "exit_code"));
    else
        output_print("", "%s, before it started.", ended);
}

bool command_why(const Invocation *invocation, GError **error)
{
    if (!why_is_job_id(invocation->command.args[0]))
        return fail(error, ERROR_USAGE, "'%s' is not a job id; squeue lists them",
                    invocation->command.args[0]);
    g_autoptr(json_t) report = why_ask(invocation->command.args[0], error);
    if (report && invocation->json)
        print_json(report);
    if (!report || invocation->json)
        return report;

    g_auto(Output) out = output_open(report);
    const json_t *job = json_object_get(report, "job");
    const json_t *outcome = json_object_get(report, "outcome");
    const char *title =
        output_format(&out, "Job %s (%s)", why_label(report), json_text_at(job, "name"));
    if (json_is_at(job, "state", "PENDING"))
        print_waiting(&out, title, job);
    else if (outcome)
        print_ended(&out, title, job, outcome);
    else
        print_running(&out, title, job);
    if (json_text_at(job, "notice"))
        output_print("", "Note: %s.", json_text_at(job, "notice"));
    return true;
}
