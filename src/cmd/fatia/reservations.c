/* fatia reservation, fatia admin maintenance */
#include "cmd/fatia/reservations.h"

#include "cmd/fatia/commands.h"
#include "cmd/fatia/json_table.h"

#include <inttypes.h>
#include <stdio.h>

static bool is_maintenance(const json_t *reservation)
{
    return json_is_true(json_object_get(reservation, "maintenance"));
}

static bool is_external(const json_t *reservation)
{
    return json_is_true(json_object_get(reservation, "external"));
}

static const char *reservation_id(Output *out, const json_t *reservation)
{
    return is_external(reservation)
               ? json_text_at(reservation, "id")
               : output_format(out, "%" PRId64, json_count_at(reservation, "id"));
}

static const char *state(Output *out, const json_t *reservation)
{
    const char *name = json_text_at(reservation, "state");
    const char *recurs = json_text_at(reservation, "recurs");
    if (is_external(reservation))
        return output_format(out, "made in Slurm%s%s", recurs ? ", " : "", recurs ? recurs : "");
    if (json_is_false(json_object_get(reservation, "in_slurm")))
        return output_format(out, "%s, %s", name,
                             json_text_at(reservation, "slurm_name") ? "differs in Slurm"
                                                                     : "not in Slurm");
    return name;
}

static const char *holders(Output *out, const json_t *reservation)
{
    g_autoptr(json_t) names = json_copy(json_object_get(reservation, "accounts"));
    json_array_extend(names, json_object_get(reservation, "users"));
    return json_array_size(names) ? output_list(out, names, ", ") : "others";
}

static const char *place(Output *out, const json_t *reservation)
{
    g_autoptr(json_t) names = json_array();
    FOR_EACH_JSON(node, json_object_get(reservation, "nodes"))
        json_array_append(names, json_object_get(node, "name"));
    const char *nodes = output_list(out, names, ", ");
    const char *partition = json_text_at(reservation, "partition");
    return partition ? output_format(out, "%s (partition %s)", nodes, partition) : nodes;
}

static const char *hardware(Output *out, const json_t *reservation)
{
    if (is_maintenance(reservation))
        return output_format(out, "all of %s", place(out, reservation));
    Resource chief = json_count_at(reservation, "gpus") ? RESOURCE_GPUS : RESOURCE_CPUS;
    return output_format(
        out, "%s on %s",
        output_keep(out, resource_format(chief, json_count_at(reservation, resource_key(chief)))),
        place(out, reservation));
}

/* A day, unless the edge is within one. */
static const char *edge(Output *out, const json_t *reservation, const char *which)
{
    Instant time = json_instant_at(reservation, output_format(out, "%s_time", which));
    bool is_cut = g_str_equal(which, "end") &&
                  time == json_instant_at(json_object_get(reservation, "closed"), "time");
    return is_maintenance(reservation) || is_external(reservation) || is_cut
               ? output_clock(out, time, "%F %H:%M")
               : json_text_at(reservation, which);
}

const char *reservation_in_brief(Output *out, const json_t *reservation)
{
    return output_format(out, "%s %s (%s): %s, %s, %s to %s",
                         is_maintenance(reservation) ? "Maintenance" : "Reservation",
                         reservation_id(out, reservation), state(out, reservation),
                         hardware(out, reservation),
                         is_maintenance(reservation)
                             ? output_format(out, "\"%s\"", json_text_at(reservation, "purpose"))
                             : output_format(out, "for %s", holders(out, reservation)),
                         edge(out, reservation, "start"), edge(out, reservation, "end"));
}

static void row(Output *out, const char *heading, const char *text)
{
    if (text)
        output_print(output_format(out, "  %-11s", heading), "%s", text);
}

static const char *describe_node(Output *out, const json_t *node)
{
    GString *text = g_string_new(output_resources(out, node));
    json_t *types = json_object_get(node, "gpu_types");
    const char *lead = " (";
    FOR_EACH_MEMBER(type, count, types) {
        g_string_append_printf(text, "%s%s %s", lead, as_integer(out, count), type);
        lead = ", ";
    }
    g_string_append_printf(text, "%s on %s", json_object_size(types) ? ")" : "",
                           json_text_at(node, "name"));
    return output_keep(out, g_string_free(text, FALSE));
}

static const char *busy(Output *out, const json_t *use)
{
    return pool_percent(out->strings, json_number_or_nan_at(use, "measured_fraction"));
}

static void print_use(Output *out, const json_t *use)
{
    const char *unit = json_number_at(use, "reserved_gpu_hours") > 0 ? "gpu" : "cpu";
    row(out, "Use",
        output_format(
            out, "%.0f%%: jobs had %s of its %s %s-hours so far",
            100 * json_number_at(use, "fraction"),
            output_number(out, json_number_at(use, output_format(out, "%s_hours", unit))),
            output_number(out, json_number_at(use, output_format(out, "reserved_%s_hours", unit))),
            output_keep(out, g_ascii_strup(unit, -1))));
    double unmeasured = json_number_at(use, "unmeasured_fraction");
    if (json_is_null(json_object_get(use, "measured_fraction")))
        row(out, "Busy", "not measured");
    else
        row(out, "Busy",
            output_format(out, "%s of it, as measured%s", busy(out, use),
                          unmeasured < 0.005
                              ? ""
                              : output_format(out, "; %s could not be",
                                              pool_percent(out->strings, unmeasured))));
}

static void print_approvals(Output *out, const json_t *reservation)
{
    bool is_open = json_array_size(json_object_get(reservation, "missing_approvals")) > 0;
    const char *heading = "Approvals";
    FOR_EACH_JSON(approval, json_object_get(reservation, "approvals")) {
        const char *group = json_text_at(approval, "group");
        const char *by = json_text_at(approval, "by");
        const json_t *managers = json_object_get(approval, "managers");
        const char *wanted = json_array_size(managers) ? output_list(out, managers, " or ")
                             : group                   ? "an admin, as it has no manager"
                                                       : "any admin";
        if (!by && !is_open)
            continue;
        row(out, heading,
            output_format(out, "%s: %s %s", group ? group : "admin",
                          by ? "given by" : "missing, from", by ? by : wanted));
        heading = "";
    }
}

static const char *next_step(Output *out, const json_t *reservation)
{
    int64_t id = json_count_at(reservation, "id");
    bool is_live =
        json_is_at(reservation, "state", "approved") || json_is_at(reservation, "state", "active");
    if (json_array_size(json_object_get(reservation, "missing_approvals")) > 0)
        return output_format(out,
                             "They answer with 'fatia reservation approve %" PRId64
                             "' or 'reject %" PRId64 "'.",
                             id, id);
    if (is_external(reservation))
        return "An administrator changes it with scontrol.";
    if (json_is_false(json_object_get(reservation, "in_slurm")))
        return NULL;
    if (is_live && is_maintenance(reservation))
        return output_format(
            out,
            "No job starts that could run into it. 'fatia reservation release %" PRId64
            "' ends it.",
            id);
    if (is_live && json_text_at(reservation, "slurm_name"))
        return output_format(out,
                             "Its holders' jobs use it by themselves, or with --reservation=%s.",
                             json_text_at(reservation, "slurm_name"));
    return is_live ? output_format(out,
                                   "Its holders' jobs use it by themselves; --reservation=%" PRId64
                                   " keeps a job to it.",
                                   id)
                   : NULL;
}

void print_reservation(Output *out, const CommandRequest *command)
{
    const json_t *reservation = out->report;
    const json_t *renewal = json_object_get(reservation, "renewal");
    const json_t *closed = json_object_get(reservation, "closed");
    output_print("", "%s.", reservation_in_brief(out, reservation));
    if (!is_maintenance(reservation))
        FOR_EACH_JSON(node, json_object_get(reservation, "nodes"))
            row(out, node_index ? "" : "Holds", describe_node(out, node));
    if (!is_maintenance(reservation) && !is_external(reservation)) {
        row(out, "Asked by",
            output_format(out, "%s, of %s", json_text_at(reservation, "requester"),
                          json_text_at(reservation, "group")));
        row(out, "Purpose", json_text_at(reservation, "purpose"));
    }
    row(out, "Notes", json_text_at(reservation, "notes"));
    if (json_is_object(json_object_get(reservation, "use")))
        print_use(out, json_object_get(reservation, "use"));
    if (json_is_object(renewal))
        row(out, "Renewal",
            output_format(out, "asked for %s to %s", json_text_at(renewal, "start"),
                          json_text_at(renewal, "end")));
    print_approvals(out, reservation);
    if (json_is_object(closed) && json_array_size(json_object_get(reservation, "warnings")) == 0)
        row(out, "Closed by",
            output_format(out, "%s%s%s", json_text_at(closed, "by"),
                          json_text_at(closed, "reason") ? ": " : "",
                          json_text_at(closed, "reason") ? json_text_at(closed, "reason") : ""));
    FOR_EACH_JSON(warning, json_object_get(reservation, "warnings"))
        row(out, "Warning", json_string_value(warning));
    if (command_request_option(command, "dry-run"))
        output_print("", "This passes the rules. Nothing has been asked for yet.");
    else if (next_step(out, reservation))
        output_print("", "%s", next_step(out, reservation));
}

void print_reservations(Output *out, const CommandRequest *command)
{
    Table *table =
        TEXT_TABLE(">ID", "STATE", "HARDWARE", "FOR", "START", "END", ">USE", ">BUSY", "AWAITS");
    FOR_EACH_JSON(reservation, json_object_get(out->report, "reservations")) {
        const json_t *use = json_object_get(reservation, "use");
        const char *missing =
            output_list(out, json_object_get(reservation, "missing_approvals"), ", ");
        const char *renewal = json_text_at(json_object_get(reservation, "renewal"), "end");
        TABLE_ADD(table, reservation_id(out, reservation), state(out, reservation),
                  hardware(out, reservation),
                  is_maintenance(reservation) ? "(maintenance)" : holders(out, reservation),
                  edge(out, reservation, "start"), edge(out, reservation, "end"),
                  json_is_object(use)
                      ? output_format(out, "%.0f%%", 100 * json_number_at(use, "fraction"))
                      : NULL,
                  json_is_object(use) ? busy(out, use) : NULL,
                  renewal ? output_format(out, "%s, to renew to %s", missing, renewal) : missing);
    }
    table_finish_or(table, "There are no reservations.");
}

static const char *funded_hardware(Output *out, const json_t *funding)
{
    const char *node = json_text_at(funding, "node");
    return node ? output_format(out, "node %s", node)
                : output_format(out, "partition %s", json_text_at(funding, "partition"));
}

void print_funding(Output *out, const CommandRequest *command)
{
    static const JsonColumn columns[] = {
        {"HARDWARE", NULL, funded_hardware},
        {">GPUS", "gpus", as_number},
        {">CPUS", "cpus", as_number},
        {"FUNDED BY", "by", as_list},
        {0},
    };
    json_table_print(out, columns, json_object_get(out->report, "funding"),
                     "The policy lists no funding, so nothing can be reserved.");
}
