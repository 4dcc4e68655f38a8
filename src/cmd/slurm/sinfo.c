/* sinfo.c - lists the partitions and their nodes. */
#include "base/calendar.h"
#include "base/size.h"
#include "base/string_pool.h"
#include "base/version.h"
#include "cmd/slurm/job_fields.h"
#include "cmd/slurm/layout.h"
#include "cmd/slurm/node_fields.h"
#include "cmd/slurm/show.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char usage[] =
    "Usage: sinfo [OPTION]...\n"
    "List the partitions and their nodes. 'fatia status' shows who has which GPU.\n"
    "\n"
    "  -p, --partition NAMES  -n, --nodes NAMES  -t, --states idle,mix,alloc\n"
    "  -l, --long             -N, --Node         -s, --summarize   -h, --noheader\n"
    "  -R, --list-reasons     why nodes are drained\n"
    "  -o, --format \"%P %G\"   -O, --Format partition,gresused\n"
    "\n"
    "Letters: P R partition, a availability, l time limit, L default time, N n node, D count,\n"
    "t T state, c CPUs, C CPUs by state, m memory in MiB, G GPUs, F A nodes by state,\n"
    "O load, e free memory, E why it is drained, u by whom, H when\n";

static const Column columns[] = {
    {"PARTITION", .letter = 'P'},
    {"PARTITION", .letter = 'R', "partitionname", .key = "PARTITION_NAME"},
    {"AVAIL", .letter = 'a', "available"},
    {"TIMELIMIT", .letter = 'l', "time"},
    {"DEFAULTTIME", .letter = 'L'},
    {"NODES", .letter = 'D', .text = "1"},
    {"NODELIST", .letter = 'N'},
    {"HOSTNAMES", .letter = 'n', "nodehost", .key = "NODELIST"},
    {"STATE", .letter = 't', "statecompact"},
    {"STATE", .letter = 'T', "statelong", .key = "STATECOMPLETE"},
    {"CPUS", .letter = 'c'},
    {"CPUS(A/I/O/T)", .letter = 'C', "cpusstate"},
    {"S:C:T", .letter = 'z', "socketcorethread"},
    {"MEMORY", .letter = 'm'},
    {"ALLOCMEM"},
    {"GRES", .letter = 'G'},
    {"GRES_USED", .name = "gresused"},
    {"NODES(A/I/O/T)", .letter = 'F', "nodeaiot"},
    {"NODES(A/I)", .letter = 'A', "nodeai"},
    {"JOB_SIZE", .letter = 's', "size", .text = "1-infinite"},
    {"ROOT", .letter = 'r', .text = "no"},
    {"OVERSUBSCRIBE", .letter = 'h', .text = "NO"},
    {"GROUPS", .letter = 'g', .text = "all"},
    {"TMP_DISK", .letter = 'd', "disk", .text = "0"},
    {"WEIGHT", .letter = 'w', .text = "1"},
    {"AVAIL_FEATURES", .letter = 'f', "features", .text = "(null)"},
    {"ACTIVE_FEATURES", .letter = 'b', "features_act", .text = "(null)"},
    {"REASON", .letter = 'E'},
    {"USER", .letter = 'u'},
    {"USER", .letter = 'U', "userlong"},
    {"TIMESTAMP", .letter = 'H'},
    {"CPU_LOAD", .letter = 'O', "cpusload"},
    {"FREE_MEM", .letter = 'e', "freemem"},
    {"NODE_ADDR", .letter = 'o', "nodeaddr", .key = "NODELIST"},
    {"SOCKETS", .letter = 'X', .text = "1"},
    {"CORES", .letter = 'Y', .key = "CPUS"},
    {"THREADS", .letter = 'Z', .text = "1"},
    {"MAX_CPUS_PER_NODE", .letter = 'B', "maxcpuspernode", .text = "UNLIMITED"},
    {"PRIO_JOB_FACTOR", .letter = 'I', "priorityjobfactor", .text = "1"},
    {"PRIO_TIER", .letter = 'p', "prioritytier", .text = "1"},
    {"PREEMPT_MODE", .letter = 'M', "preemptmode", .text = "OFF"},
    {"ALLOCNODES", .letter = 'S', .text = "all"},
    {"VERSION", .letter = 'v', .text = SLURM_VERSION},
    {"CLUSTER", .letter = 'V'},
    {"STATECOMPLETE"},
    {"COMMENT", .text = "(null)"},
    {"EXTRA", .text = "(null)"},
    {"PORT", .text = "0"},
    {0},
};

typedef struct {
    const json_t *partition, *node, *status;
    GTimeZone *zone;
} SinfoRow;

static const char *number(StringPool *pool, int64_t value)
{
    return pool_keep(pool, format_number(value));
}

static const char *time_at(StringPool *pool, const json_t *object, const char *key,
                           const char *absent)
{
    Duration time = json_duration_at(object, key);
    return time == UNLIMITED ? absent : pool_keep(pool, duration_format_short_clock(time));
}

static char *format_row(const Layout *layout, const SinfoRow *row)
{
    g_autoptr(StringPool) pool = string_pool_create();
    const json_t *node = row->node;
    const char *partition = json_text_at(row->partition, "name");
    bool is_default = json_true_at(row->partition, "default");
    Resources total = node_resources(node, "total");
    Resources used = node_resources(node, "allocated");
    const json_t *drain = json_object_get(node, "drained");
    bool is_drained = json_is_object(drain);
    g_autofree char *since =
        is_drained ? calendar_format(json_instant_at(drain, "since"), row->zone, "%FT%T") : NULL;
    int64_t other = is_drained ? total.cpus - used.cpus : 0;
    bool is_busy = used.cpus > 0;
    bool is_idle = !is_busy && !is_drained;
    const Cell cells[] = {
        {"CLUSTER", json_text_at(row->status, "cluster")},
        {"PARTITION", pool_printf(pool, "%s%s", partition, is_default ? "*" : "")},
        {"PARTITION_NAME", partition},
        {"AVAIL", json_is_null(json_object_get(row->partition, "down")) ? "up" : "down"},
        {"TIMELIMIT", time_at(pool, row->partition, "max_time_seconds", "infinite")},
        {"DEFAULTTIME", time_at(pool, row->partition, "default_time_seconds", "n/a")},
        {"NODELIST", json_text_at(node, "name")},
        {"STATE", node_state(node, false)},
        {"STATECOMPLETE", node_state(node, true)},
        {"CPUS", number(pool, total.cpus)},
        {"CPUS(A/I/O/T)",
         pool_printf(pool, "%" PRId64 "/%" PRId64 "/%" PRId64 "/%" PRId64, used.cpus,
                     total.cpus - used.cpus - other, other, total.cpus)},
        {"S:C:T", pool_printf(pool, "1:%" PRId64 ":1", total.cpus)},
        {"MEMORY", number(pool, total.memory / MIB)},
        {"ALLOCMEM", number(pool, used.memory / MIB)},
        {"GRES", pool_keep(pool, node_describe_gpus(node, false))},
        {"GRES_USED", pool_keep(pool, node_describe_gpus(node, true))},
        {"NODES(A/I/O/T)", pool_printf(pool, "%d/%d/%d/1", is_busy, is_idle, !is_busy && !is_idle)},
        {"NODES(A/I)", pool_printf(pool, "%d/%d", is_busy, is_idle)},
        {"REASON", is_drained ? json_text_at(drain, "reason") : "none"},
        {"USER", is_drained ? json_text_at(drain, "user") : "Unknown"},
        {"TIMESTAMP", is_drained ? since : "Unknown"},
        {"CPU_LOAD", pool_printf(pool, "%.2f", node_load())},
        {"FREE_MEM", number(pool, node_free_mib())},
        {0},
    };
    return g_string_free(layout_format_row(layout, cells), FALSE);
}

typedef struct {
    char **partitions, **nodes, **states;
    const char *format, *long_format;
    bool is_long, by_node, is_summary, lists_reasons, lists_reservations, only_dead;
} SinfoQuery;

/* In a format, "#" stands for the width of the longest name. */
static const char *default_format(const SinfoQuery *query)
{
    if (query->lists_reasons)
        return "%20E %9u %19H %N";
    if (query->by_node)
        return query->is_long ? "%#N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E"
                              : "%#N %.6D %.#P %6t";
    if (query->is_long)
        return "%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N";
    return query->is_summary ? "%#P %.5a %.10l %.16F %N" : "%#P %.5a %.10l %.6D %.6t %N";
}

static int name_width(const json_t *list, int extra)
{
    int width = (int)strlen("PARTITION");
    FOR_EACH_JSON(item, list)
        width = MAX(width, (int)strlen(json_text_at(item, "name")) + extra);
    return width;
}

static bool choose_layout(const SinfoQuery *query, Layout *layout, const json_t *status)
{
    if (query->long_format)
        return layout_parse_long(layout, query->long_format);
    g_autoptr(GString) sized = g_string_new(query->format ? query->format : default_format(query));
    g_autofree char *partition =
        g_strdup_printf("%dP", name_width(json_object_get(status, "partitions"), 1));
    g_autofree char *node = g_strdup_printf("%dN", name_width(json_object_get(status, "nodes"), 0));
    g_string_replace(sized, "#P", partition, 0);
    g_string_replace(sized, "#N", node, 0);
    return layout_parse_percent(layout, sized->str);
}

static bool is_wanted(const SinfoQuery *query, const SinfoRow *row)
{
    bool is_member = false;
    FOR_EACH_JSON(name, json_object_get(row->partition, "nodes"))
        is_member |= json_equal(name, json_object_get(row->node, "name"));
    bool is_drained = json_is_object(json_object_get(row->node, "drained"));
    return is_member && !query->only_dead && (is_drained || !query->lists_reasons) &&
           list_allows(query->partitions, json_text_at(row->partition, "name")) &&
           list_allows(query->nodes, json_text_at(row->node, "name")) &&
           ((is_drained && list_allows(query->states, "drain")) ||
            list_allows(query->states, node_state(row->node, false)) ||
            list_allows(query->states, node_state(row->node, true)));
}

static int show(const SinfoQuery *query, Layout *layout)
{
    g_autoptr(json_t) status = report_or_exit("status", "slurm_load_partitions");
    if (!choose_layout(query, layout, status))
        return 1;
    g_autoptr(GTimeZone) zone = calendar_zone(json_text_at(status, "timezone"));
    if (query->is_long && !layout->no_heading)
        print_date_line(json_instant_at(status, "now"), zone);
    layout_print_heading(layout);

    g_autoptr(GHashTable) printed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH_JSON(partition, json_object_get(status, "partitions"))
        FOR_EACH_JSON(node, json_object_get(status, "nodes")) {
            SinfoRow row = {partition, node, status, zone};
            char *line = is_wanted(query, &row) ? format_row(layout, &row) : NULL;
            if (line && g_hash_table_add(printed, line))
                puts(line);
        }
    return 0;
}

static void add_states(void *states, const char *value)
{
    g_autofree char *lower = g_ascii_strdown(value, -1);
    list_add(states, lower);
}

int sinfo(int argc, char **argv)
{
    SinfoQuery query = {.format = g_getenv("SINFO_FORMAT")};
    g_auto(Layout) layout = {columns};
    const SlurmOption options[] = {
        {"all", 'a', FLAG},
        {"clusters", 'M', VALUE},
        {"dead", 'd', FLAG, .flag = &query.only_dead},
        {"hide", 0, FLAG},
        {"list-reasons", 'R', FLAG, .flag = &query.lists_reasons},
        {"local", 0, FLAG},
        {"noconvert", 0, FLAG},
        {"reservation", 'T', FLAG, .flag = &query.lists_reservations},
        {"sort", 'S', VALUE},
        {"verbose", 'v', FLAG},
        {"exact", 'e', FLAG},
        {"format", 'o', VALUE, .text = &query.format},
        {"Format", 'O', VALUE, .text = &query.long_format},
        {"long", 'l', FLAG, .flag = &query.is_long},
        {"Node", 'N', FLAG, .flag = &query.by_node},
        {"nodes", 'n', VALUE, option_add_nodes, &query.nodes},
        {"noheader", 'h', FLAG, .flag = &layout.no_heading},
        {"partition", 'p', VALUE, .list = &query.partitions},
        {"responding", 'r', FLAG},
        {"states", 't', VALUE, add_states, &query.states},
        {"summarize", 's', FLAG, .flag = &query.is_summary},
        {0},
    };
    command_read_options(argc, argv, usage, options);
    int status =
        query.lists_reservations ? list_reservations(!layout.no_heading) : show(&query, &layout);
    g_strfreev(query.partitions);
    g_strfreev(query.nodes);
    g_strfreev(query.states);
    return status;
}
