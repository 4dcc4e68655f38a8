#include "cmd/slurm/show_reservations.h"

#include "base/size.h"
#include "base/text.h"
#include "client/output.h"
#include "client/slurm_commands.h"

#include <inttypes.h>
#include <stdio.h>

#define NONE "No reservations in the system"

/* What both commands show of one. */
typedef struct {
    const char *name, *state, *start, *end, *duration, *nodes;
} Summary;

static Summary summarise(Output *out, const json_t *reservation)
{
    g_autoptr(json_t) nodes = json_array();
    FOR_EACH_JSON(node, json_object_get(reservation, "nodes"))
        json_array_append(nodes, json_object_get(node, "name"));
    Instant start = json_instant_at(reservation, "start_time");
    Instant end = json_instant_at(reservation, "end_time");
    return (Summary){output_format(out, "%" PRId64, json_count_at(reservation, "id")),
                     json_is_at(reservation, "state", "active") ? "ACTIVE" : "INACTIVE",
                     output_clock(out, start, "%FT%T"),
                     output_clock(out, end, "%FT%T"),
                     output_keep(out, duration_format_clock(end - start)),
                     output_list(out, nodes, ",")};
}

static const char *or_null(const char *text)
{
    return text && *text ? text : "(null)";
}

static void print_reservation(Output *out, const json_t *reservation, const char *gap)
{
    Summary is = summarise(out, reservation);
    const char *partition = json_text_at(reservation, "partition");
    int64_t cpus = json_count_at(reservation, "cpus");
    int64_t gpus = json_count_at(reservation, "gpus");
    printf("ReservationName=%s StartTime=%s EndTime=%s Duration=%s%s", is.name, is.start, is.end,
           is.duration, gap);
    printf("Nodes=%s NodeCnt=%zu CoreCnt=%" PRId64
           " Features=(null) PartitionName=%s Flags=%sSPEC_NODES%s%s",
           is.nodes, json_array_size(json_object_get(reservation, "nodes")), cpus,
           or_null(partition),
           json_is_true(json_object_get(reservation, "maintenance")) ? "MAINT," : "",
           partition ? ",PART_NODES" : "", gap);
    printf("TRES=cpu=%" PRId64 ",mem=%s%s%s", cpus,
           output_keep(out, size_format(json_count_at(reservation, "memory_bytes"))),
           gpus ? output_format(out, ",gres/gpu=%" PRId64, gpus) : "", gap);
    printf("Users=%s Groups=(null) Accounts=%s Licenses=(null) State=%s BurstBuffer=(null) "
           "Watts=n/a%s",
           output_keep(out, text_printable(or_null(
                                output_list(out, json_object_get(reservation, "users"), ",")))),
           or_null(output_list(out, json_object_get(reservation, "accounts"), ",")), is.state, gap);
    printf("MaxStartDelay=(null)\n%s", *gap == '\n' ? "\n" : "");
}

int show_reservations(const char *name, bool on_one_line)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) status = client_report("status", NULL, &error);
    if (!status)
        return command_failed("slurm_load_reservations", error);
    g_auto(Output) out = output_open(status);
    bool is_found = false;
    FOR_EACH_JSON(reservation, json_object_get(status, "reservations")) {
        if (name && !g_str_equal(name, summarise(&out, reservation).name))
            continue;
        print_reservation(&out, reservation, on_one_line ? " " : "\n   ");
        is_found = true;
    }
    if (!is_found)
        output_print("", "%s", name ? output_format(&out, "Reservation %s not found", name) : NONE);
    return name && !is_found;
}

int list_reservations(bool with_heading)
{
    static const char format[] = "%-9s  %8s  %19s  %19s  %11s  %s\n";
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) status = client_report("status", NULL, &error);
    if (!status)
        return command_failed("slurm_load_reservations", error);
    const json_t *reservations = json_object_get(status, "reservations");
    if (json_array_size(reservations) == 0)
        return puts(NONE) < 0;
    g_auto(Output) out = output_open(status);
    if (with_heading)
        printf(format, "RESV_NAME", "STATE", "START_TIME", "END_TIME", "DURATION", "NODELIST");
    FOR_EACH_JSON(reservation, reservations) {
        Summary is = summarise(&out, reservation);
        printf(format, is.name, is.state, is.start, is.end, is.duration, is.nodes);
    }
    return 0;
}
