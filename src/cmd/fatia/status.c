/* fatia status - the machine and the queue in summary. */
#include "base/size.h"
#include "cmd/fatia/commands.h"

static const char *gigabytes(Output *out, const json_t *object)
{
    double size = json_number_at(object, "memory_bytes") / GIB;
    return output_format(out, "%.*fG", size > 0 && size < 10 ? 1 : 0, size);
}

static void add_gpu(Output *out, Table *table, const json_t *gpu)
{
    const json_t *job = json_object_get(gpu, "job");
    const char *holder = json_is_object(json_object_get(gpu, "withheld")) ? "withheld" : "free";
    const char *until = NULL;
    if (json_object_get(job, "private")) {
        holder = "taken";
    } else if (!json_is_null(job)) {
        Duration limit = json_duration_at(job, "time_limit_seconds");
        holder = json_text_at(job, "label");
        until = limit == UNLIMITED ? "no limit"
                                   : output_time(out, json_instant_at(job, "start_time") + limit);
    }
    TABLE_ADD(table, output_fill(out, gpu, "{index}"), json_text_at(gpu, "type"), holder,
              json_text_at(job, "user"), json_text_at(job, "name"), until);
}

static void print_node(Output *out, const json_t *node)
{
    const json_t *total = json_object_get(node, "total");
    const json_t *used = json_object_get(node, "allocated");
    const char *gpus =
        json_count_at(total, "gpus") ? "{allocated.gpus} of {total.gpus} GPUs, " : "";
    print_text("%s: %s%s and %s of %s of memory are allocated.", json_text_at(node, "name"),
               output_fill(out, node, gpus),
               output_fill(out, node, "{allocated.cpus} of {total.cpus} CPUs"),
               gigabytes(out, used), gigabytes(out, total));
    const json_t *drained = json_object_get(node, "drained");
    if (json_is_object(drained))
        print_filled(out, drained,
                     "It starts no job: {user} drained it at {since:time} ({reason}).");
    if (!*gpus)
        return;

    Table *table = TEXT_TABLE(">GPU", "TYPE", ">JOB", "USER", "NAME", "UNTIL");
    FOR_EACH_JSON(gpu, json_object_get(node, "gpus"))
        add_gpu(out, table, gpu);
    putchar('\n');
    table_finish(table);
    FOR_EACH_JSON(gpu, json_object_get(node, "gpus")) {
        const json_t *drain = json_object_get(gpu, "withheld");
        if (json_is_at(drain, "cause", "admin"))
            print_filled(out, gpu,
                         "GPU {index} is withheld by {withheld.user}: {withheld.reason}.");
        else if (json_is_object(drain))
            print_filled(out, drain, "{reason}.");
    }
}

static const char *time_since_submission(Output *out, const json_t *job)
{
    return output_duration(out, out->now - json_instant_at(job, "submit_time"));
}

static void print_queue_summary(Output *out, const json_t *users, const json_t *next)
{
    static const JsonColumn user_columns[] = {
        {"USER", "user"},
        {">RUNNING", "running"},
        {">WAITING", "waiting"},
        {">GPUS", "gpus"},
        {">CPUS", "cpus"},
        {">MEMORY", NULL, gigabytes},
        {0},
    };
    static const JsonColumn job_columns[] = {
        {">JOB", "label"},
        {"USER", "user"},
        {"ASKS FOR", NULL, output_resources},
        {"WAITED", NULL, time_since_submission},
        {"REASON", "reason"},
        {0},
    };
    printf("\nJobs: %s%s.\n", output_fill(out, out->report, "{running} running, {waiting} waiting"),
           json_count_at(out->report, "held") ? output_fill(out, out->report, " ({held} held)")
                                              : "");
    if (json_array_size(users) > 0)
        putchar('\n');
    json_table_print(out, user_columns, users, NULL);
    if (json_array_size(next) > 0)
        puts("\nFirst in line ('fatia why ID' says more):");
    json_table_print(out, job_columns, next, NULL);
}

void print_status(Output *out, const CommandRequest *command)
{
    const json_t *report = out->report;
    FOR_EACH_JSON(node, json_object_get(report, "nodes")) {
        fputs(node_index ? "\n" : "", stdout);
        print_node(out, node);
    }
    FOR_EACH_JSON(reservation, json_object_get(report, "reservations")) {
        fputs(reservation_index ? "" : "\n", stdout);
        reservation_print_summary(out, reservation);
    }
    FOR_EACH_JSON(job, json_object_get(report, "stuck"))
        print_text("Job %s cannot be killed, so %s are withheld; see 'fatia doctor'.",
                   json_text_at(job, "label"), output_resources(out, job));
    if (json_text_at(report, "hardware_fault"))
        print_filled(out, report, "{hardware_fault}; see 'fatia doctor'.");
    if (json_true_at(report, "disk_full"))
        print_text("The state disk is full; see 'fatia doctor'.");
    else if (json_text_at(report, "store_fault"))
        print_text("The store cannot be written; see 'fatia doctor'.");
    print_queue_summary(out, json_object_get(report, "users"), json_object_get(report, "next"));
    output_print_privacy(out);
    if (json_count_at(report, "alerts"))
        puts(output_fill(out, report, "\nYou have {alerts|alert|alerts}; see 'fatia alerts'."));
}
