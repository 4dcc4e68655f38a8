/* fatia why - why a job waits, in the daemon's sentences; or how it ended. */
#include "client/why.h"
#include "cmd/fatia/commands.h"

#include <inttypes.h>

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
    print_text("This job's priority is %s. Its fair-share factor is %.3f. %s",
               sum->len ? sum->str : "0", json_number_at(factors, "fairshare"),
               why_explain_factor(priority));
}

static void print_waiting(Output *out, const char *title, const json_t *job)
{
    const json_t *ahead = json_find(out->report, "sentences.ahead");
    const json_t *priority = json_object_get(out->report, "priority");
    print_text("%s has waited %s.", title,
               output_duration(out, out->now - json_instant_at(job, "submit_time")));
    why_print_request(out);
    print_list("Why it waits:", json_find(out->report, "sentences.causes"));
    print_list("Ahead of it:", ahead);
    if (priority && json_array_size(ahead) > 0)
        print_priority(priority);
    putchar('\n');
    why_print("", json_find(out->report, "sentences.start"));
    why_print("", json_find(out->report, "sentences.plan"));
    print_list("What would help:", json_find(out->report, "sentences.advice"));
}

static void print_running(Output *out, const char *title, const json_t *job)
{
    Instant start = json_instant_at(job, "start_time");
    Duration limit = json_duration_at(job, "time_limit_seconds");
    const char *since =
        output_format(out, "%s has been running since %s.", title, output_time(out, start));
    if (json_is_at(job, "state", "COMPLETING"))
        print_text("%s It is being stopped.", since);
    else if (limit == UNLIMITED)
        print_text("%s It has no time limit.", since);
    else
        print_text("%s It ends by %s.", since, output_time(out, start + limit));
}

static const char *describe_outcome(const json_t *job, const json_t *outcome)
{
    if (json_text_at(outcome, "failure"))
        return ": {failure}";
    if (json_is_at(job, "state", "OUT_OF_MEMORY"))
        return "; ask for more with --mem";
    if (json_count_at(outcome, "signal"))
        return ", on signal {signal}";
    return json_instant_at(job, "start_time") ? ", with exit code {exit_code}"
                                              : ", before it started";
}

static void print_why(Output *out, const CommandRequest *command)
{
    const json_t *job = json_object_get(out->report, "job");
    const json_t *outcome = json_object_get(out->report, "outcome");
    const char *title =
        output_format(out, "Job %s (%s)", why_label(out->report), json_text_at(job, "name"));
    if (json_is_at(job, "state", "PENDING"))
        print_waiting(out, title, job);
    else if (outcome)
        print_text("%s ended at %s%s.", title, output_fill(out, job, "{end_time:time} as {state}"),
                   output_fill(out, outcome, describe_outcome(job, outcome)));
    else
        print_running(out, title, job);
    if (json_text_at(job, "notice"))
        print_filled(out, job, "Note: {notice}.");
}

bool command_why(const Invocation *invocation, GError **error)
{
    const char *id = invocation->command.args[0];
    if (!why_is_job_id(id))
        return fail(error, ERROR_USAGE, "'%s' is not a job id; squeue lists them", id);
    return print_report(why_ask(id, error), invocation, print_why);
}
