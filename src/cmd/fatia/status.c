/* fatia status - the machine and the queue at a glance. */
#include "base/size.h"
#include "client/client.h"
#include "cmd/fatia/commands.h"
#include "cmd/fatia/json_table.h"
#include "cmd/fatia/reservations.h"

#include <stdio.h>

static const char *count(Output *out, const json_t *object, const char *key)
{
    return as_integer(out, json_object_get(object, key));
}

static const char *gigabytes(Output *out, const json_t *object)
{
    double size = json_number_at(object, "memory_bytes") / GIB;
    return output_format(out, "%.*fG", size > 0 && size < 10 ? 1 : 0, size);
}

static void print_node(Output *out, const json_t *node)
{
    const json_t *total = json_object_get(node, "total");
    const json_t *used = json_object_get(node, "allocated");
    const char *gpus = json_count_at(total, "gpus")
                           ? output_format(out, "%s of %s GPUs, ", count(out, used, "gpus"),
                                           count(out, total, "gpus"))
                           : "";
    output_print("", "%s: %s%s of %s CPUs and %s of %s of memory are allocated.",
                 json_text_at(node, "name"), gpus, count(out, used, "cpus"),
                 count(out, total, "cpus"), gigabytes(out, used), gigabytes(out, total));
    const json_t *drained = json_object_get(node, "drained");
    if (json_is_object(drained))
        output_print(
            "", "It starts no job: %s drained it at %s (%s).", json_text_at(drained, "user"),
            output_time(out, json_instant_at(drained, "since")), json_text_at(drained, "reason"));
    if (!*gpus)
        return;

    Table *table = TEXT_TABLE(">GPU", "TYPE", ">JOB", "USER", "NAME", "UNTIL");
    FOR_EACH_JSON(gpu, json_object_get(node, "gpus")) {
        const json_t *job = json_object_get(gpu, "job");
        bool is_private = json_object_get(job, "private");
        Duration limit = json_duration_at(job, "time_limit_seconds");
        const char *until = json_is_null(job) || is_private ? NULL
                            : limit == UNLIMITED
                                ? "no limit"
                                : output_time(out, json_instant_at(job, "start_time") + limit);
        TABLE_ADD(table, count(out, gpu, "index"), json_text_at(gpu, "type"),
                  until                                              ? json_text_at(job, "label")
                  : is_private                                       ? "taken"
                  : json_is_object(json_object_get(gpu, "withheld")) ? "withheld"
                                                                     : "free",
                  json_text_at(job, "user"), json_text_at(job, "name"), until);
    }
    putchar('\n');
    table_finish(table);
    FOR_EACH_JSON(gpu, json_object_get(node, "gpus")) {
        const json_t *drain = json_object_get(gpu, "withheld");
        if (json_is_at(drain, "cause", "admin"))
            output_print("", "GPU %s is withheld by %s: %s.", count(out, gpu, "index"),
                         json_text_at(drain, "user"), json_text_at(drain, "reason"));
        else if (json_is_object(drain))
            output_print("", "%s.", json_text_at(drain, "reason"));
    }
}

static void print_users(Output *out, const json_t *users)
{
    static const JsonColumn columns[] = {
        {"USER", "user"},
        {">RUNNING", "running", as_integer},
        {">WAITING", "waiting", as_integer},
        {">GPUS", "gpus", as_integer},
        {">CPUS", "cpus", as_integer},
        {">MEMORY", NULL, gigabytes},
        {0},
    };
    putchar('\n');
    json_table_print(out, columns, users, NULL);
}

static const char *time_since_submission(Output *out, const json_t *job)
{
    return output_duration(out, out->now - json_instant_at(job, "submit_time"));
}

static void print_next(Output *out, const json_t *jobs)
{
    static const JsonColumn columns[] = {
        {">JOB", "label"},
        {"USER", "user"},
        {"ASKS FOR", NULL, output_resources},
        {"WAITED", NULL, time_since_submission},
        {"REASON", "reason"},
        {0},
    };
    puts("\nFirst in line ('fatia why ID' says more):");
    json_table_print(out, columns, jobs, NULL);
}

bool command_status(const Invocation *invocation, GError **error)
{
    g_autoptr(json_t) report = client_report("status", NULL, error);
    if (report && invocation->json)
        print_json(report);
    if (!report || invocation->json)
        return report;

    g_auto(Output) out = output_open(report);
    FOR_EACH_JSON(node, json_object_get(report, "nodes")) {
        fputs(node_index ? "\n" : "", stdout);
        print_node(&out, node);
    }
    FOR_EACH_JSON(reservation, json_object_get(report, "reservations")) {
        fputs(reservation_index ? "" : "\n", stdout);
        output_print("", "%s.", reservation_in_brief(&out, reservation));
    }
    FOR_EACH_JSON(job, json_object_get(report, "stuck"))
        output_print("", "Job %s cannot be killed, so %s are withheld; see 'fatia doctor'.",
                     json_text_at(job, "label"), output_resources(&out, job));
    if (json_text_at(report, "hardware_fault"))
        output_print("", "%s; see 'fatia doctor'.", json_text_at(report, "hardware_fault"));
    if (json_is_true(json_object_get(report, "disk_full")))
        output_print("", "The state disk is full; see 'fatia doctor'.");
    else if (json_is_string(json_object_get(report, "store_fault")))
        output_print("", "The store cannot be written; see 'fatia doctor'.");
    printf("\nJobs: %s running, %s waiting%s.\n", count(&out, report, "running"),
           count(&out, report, "waiting"),
           json_count_at(report, "held")
               ? output_format(&out, " (%s held)", count(&out, report, "held"))
               : "");
    if (json_array_size(json_object_get(report, "users")) > 0)
        print_users(&out, json_object_get(report, "users"));
    if (json_array_size(json_object_get(report, "next")) > 0)
        print_next(&out, json_object_get(report, "next"));
    output_print_privacy(&out);
    if (json_count_at(report, "alerts"))
        printf("\nYou have %s; see 'fatia alerts'.\n",
               pool_count(out.strings, json_count_at(report, "alerts"), "alert"));
    return true;
}
