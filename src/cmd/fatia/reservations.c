/* fatia reservation, fatia admin maintenance - reservations, their approvals and their use. */
#include "cmd/fatia/commands.h"

static const char *state(Output *out, const json_t *reservation)
{
    const char *template = "{state}";
    if (json_true_at(reservation, "external"))
        template =
            json_text_at(reservation, "recurs") ? "made in Slurm, {recurs}" : "made in Slurm";
    else if (json_is_false(json_object_get(reservation, "in_slurm")))
        template = json_text_at(reservation, "slurm_name") ? "{state}, differs in Slurm"
                                                           : "{state}, not in Slurm";
    return output_fill(out, reservation, template);
}

static const char *holders(Output *out, const json_t *reservation)
{
    g_autoptr(json_t) names = json_copy(json_object_get(reservation, "accounts"));
    json_array_extend(names, json_object_get(reservation, "users"));
    return json_array_size(names) ? output_list(out, names, ", ") : "others";
}

static const char *hardware(Output *out, const json_t *reservation)
{
    g_autoptr(json_t) names = json_array();
    FOR_EACH_JSON(node, json_object_get(reservation, "nodes"))
        json_array_append(names, json_object_get(node, "name"));
    const char *size =
        json_count_at(reservation, "gpus") ? "{gpus|GPU|GPUs} on" : "{cpus|CPU|CPUs} on";
    if (json_true_at(reservation, "maintenance"))
        size = "all of";
    const char *partition =
        json_text_at(reservation, "partition") ? " (partition {partition})" : "";
    return output_format(out, "%s %s%s", output_fill(out, reservation, size),
                         output_list(out, names, ", "), output_fill(out, reservation, partition));
}

/* Returns the "start" or the "end" as a day, or with its time if it may fall within a day. */
static const char *edge(Output *out, const json_t *reservation, const char *which)
{
    Instant time = json_instant_at(reservation, output_format(out, "%s_time", which));
    bool is_cut = g_str_equal(which, "end") &&
                  time == json_instant_at(json_object_get(reservation, "closed"), "time");
    bool is_exact =
        json_true_at(reservation, "maintenance") || json_true_at(reservation, "external");
    return is_exact || is_cut ? output_clock(out, time, "%F %H:%M")
                              : json_text_at(reservation, which);
}

void reservation_print_summary(Output *out, const json_t *reservation)
{
    bool is_maintenance = json_true_at(reservation, "maintenance");
    print_text(
        "%s (%s): %s, %s, %s to %s.",
        output_fill(out, reservation, is_maintenance ? "Maintenance {id}" : "Reservation {id}"),
        state(out, reservation), hardware(out, reservation),
        is_maintenance ? output_fill(out, reservation, "\"{purpose}\"")
                       : output_format(out, "for %s", holders(out, reservation)),
        edge(out, reservation, "start"), edge(out, reservation, "end"));
}

static void print_field(Output *out, const char *heading, const char *text)
{
    if (text)
        output_print(output_format(out, "  %-11s", heading), "%s", text);
}

static const char *describe_node(Output *out, const json_t *node)
{
    g_autoptr(GString) types = g_string_new(NULL);
    FOR_EACH_MEMBER(type, count, json_object_get(node, "gpu_types"))
        g_string_append_printf(types, "%s%.0f %s", types->len ? ", " : " (",
                               json_number_value(count), type);
    return output_format(out, "%s%s%s on %s", output_resources(out, node), types->str,
                         types->len ? ")" : "", json_text_at(node, "name"));
}

static void print_use(Output *out, const json_t *use)
{
    const char *hours = json_number_at(use, "reserved_gpu_hours") > 0
                            ? "{fraction:percent}: jobs had {gpu_hours:number} of its "
                              "{reserved_gpu_hours:number} GPU-hours so far"
                            : "{fraction:percent}: jobs had {cpu_hours:number} of its "
                              "{reserved_cpu_hours:number} CPU-hours so far";
    const char *busy = "{measured_fraction:percent} of it, as measured";
    if (json_is_null(json_object_get(use, "measured_fraction")))
        busy = "not measured";
    else if (json_number_at(use, "unmeasured_fraction") >= 0.005)
        busy = "{measured_fraction:percent} of it, as measured; {unmeasured_fraction:percent} "
               "could not be measured";
    print_field(out, "Use", output_fill(out, use, hours));
    print_field(out, "Busy", output_fill(out, use, busy));
}

static void print_approvals(Output *out, const json_t *reservation)
{
    bool is_open = json_array_size(json_object_get(reservation, "missing_approvals")) > 0;
    const char *heading = "Approvals";
    FOR_EACH_JSON(approval, json_object_get(reservation, "approvals")) {
        const char *group = json_text_at(approval, "group");
        const char *by = json_text_at(approval, "by");
        const json_t *managers = json_object_get(approval, "managers");
        const char *wanted = group ? "an admin, as it has no manager" : "any admin";
        if (json_array_size(managers) > 0)
            wanted = output_list(out, managers, " or ");
        if (!by && !is_open)
            continue;
        print_field(out, heading,
                    output_format(out, "%s: %s %s", group ? group : "admin",
                                  by ? "given by" : "missing, from", by ? by : wanted));
        heading = "";
    }
}

/* Returns a template that says what can be done next, or NULL. */
static const char *next_step(const json_t *reservation)
{
    bool is_live =
        json_is_at(reservation, "state", "approved") || json_is_at(reservation, "state", "active");
    if (json_array_size(json_object_get(reservation, "missing_approvals")) > 0)
        return "An approver answers with 'fatia reservation approve {id}' or 'reject {id}'.";
    if (json_true_at(reservation, "external"))
        return "An admin changes it with scontrol.";
    if (!is_live || json_is_false(json_object_get(reservation, "in_slurm")))
        return NULL;
    if (json_true_at(reservation, "maintenance"))
        return "No job starts that could run into it. 'fatia reservation release {id}' ends it.";
    if (json_text_at(reservation, "slurm_name"))
        return "Its holders' jobs use it automatically, or with --reservation={slurm_name}.";
    return "Its holders' jobs use it automatically; with --reservation={id}, a job runs only in "
           "it.";
}

void print_reservation(Output *out, const CommandRequest *command)
{
    const json_t *reservation = out->report;
    const json_t *renewal = json_object_get(reservation, "renewal");
    const json_t *closed = json_object_get(reservation, "closed");
    const char *closer = json_text_at(closed, "reason") ? "{by}: {reason}" : "{by}";
    reservation_print_summary(out, reservation);
    if (!json_true_at(reservation, "maintenance"))
        FOR_EACH_JSON(node, json_object_get(reservation, "nodes"))
            print_field(out, node_index ? "" : "Holds", describe_node(out, node));
    if (!json_true_at(reservation, "maintenance") && !json_true_at(reservation, "external")) {
        print_field(out, "Asked by", output_fill(out, reservation, "{requester}, of {group}"));
        print_field(out, "Purpose", json_text_at(reservation, "purpose"));
    }
    print_field(out, "Notes", json_text_at(reservation, "notes"));
    if (json_is_object(json_object_get(reservation, "use")))
        print_use(out, json_object_get(reservation, "use"));
    if (json_is_object(renewal))
        print_field(out, "Renewal", output_fill(out, renewal, "asked for {start} to {end}"));
    print_approvals(out, reservation);
    if (json_is_object(closed) && json_array_size(json_object_get(reservation, "warnings")) == 0)
        print_field(out, "Closed by", output_fill(out, closed, closer));
    FOR_EACH_JSON(warning, json_object_get(reservation, "warnings"))
        print_field(out, "Warning", json_string_value(warning));
    if (command_request_option(command, "dry-run"))
        print_text("This passes the rules. Nothing has been asked for yet.");
    else if (next_step(reservation))
        print_filled(out, reservation, next_step(reservation));
}

void print_reservations(Output *out, const CommandRequest *command)
{
    Table *table =
        TEXT_TABLE(">ID", "STATE", "HARDWARE", "FOR", "START", "END", ">USE", ">BUSY", "AWAITS");
    FOR_EACH_JSON(reservation, json_object_get(out->report, "reservations")) {
        const json_t *use = json_object_get(reservation, "use");
        double busy = json_number_or_nan_at(use, "measured_fraction");
        const char *missing =
            output_list(out, json_object_get(reservation, "missing_approvals"), ", ");
        const char *renewal = json_text_at(json_object_get(reservation, "renewal"), "end");
        TABLE_ADD(table, output_fill(out, reservation, "{id}"), state(out, reservation),
                  hardware(out, reservation),
                  json_true_at(reservation, "maintenance") ? "(maintenance)"
                                                           : holders(out, reservation),
                  edge(out, reservation, "start"), edge(out, reservation, "end"),
                  json_is_object(use) ? output_fill(out, use, "{fraction:percent}") : NULL,
                  json_is_object(use) ? pool_percent(out->strings, busy) : NULL,
                  renewal ? output_format(out, "%s, to renew to %s", missing, renewal) : missing);
    }
    table_finish_or(table, "There are no reservations.");
}

static const char *funded_hardware(Output *out, const json_t *funding)
{
    return output_fill(out, funding,
                       json_text_at(funding, "node") ? "node {node}" : "partition {partition}");
}

void print_funding(Output *out, const CommandRequest *command)
{
    static const JsonColumn columns[] = {
        {"HARDWARE", NULL, funded_hardware},
        {">GPUS", "gpus:number"},
        {">CPUS", "cpus:number"},
        {"FUNDED BY", "by"},
        {0},
    };
    json_table_print(out, columns, json_object_get(out->report, "funding"),
                     "The policy lists no funding, so nothing can be reserved.");
}
