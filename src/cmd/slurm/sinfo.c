#include "base/calendar.h"
#include "base/size.h"
#include "base/version.h"
#include "client/slurm_commands.h"
#include "cmd/slurm/job_fields.h"
#include "cmd/slurm/layout.h"
#include "cmd/slurm/node_fields.h"
#include "cmd/slurm/show_reservations.h"
#include "syntax/hostlist.h"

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

enum {
    PARTITION,
    STARRED,
    MAX_TIME,
    DEFAULT_TIME,
    NODE,
    STATE,
    LONG_STATE,
    CPUS,
    CPU_STATES,
    LAYOUT,
    MEMORY,
    USED_MEMORY,
    GPUS,
    USED_GPUS,
    NODE_STATES,
    SHORT_NODE_STATES,
    UP,
    REASON,
    REASON_USER,
    REASON_TIME,
    LOAD,
    FREE_MEMORY,
    CLUSTER,
    /* The same for every row. */
    ONE,
    ZERO,
    ANY_SIZE,
    NO,
    NEVER_SHARED,
    ALL,
    NOTHING,
    UNBOUNDED,
    OFF,
    VERSION
};

static const Column columns[] = {
    {"PARTITION", STARRED, 'P'},
    {"PARTITION", PARTITION, 'R', "partitionname"},
    {"AVAIL", UP, 'a', "available"},
    {"TIMELIMIT", MAX_TIME, 'l', "time"},
    {"DEFAULTTIME", DEFAULT_TIME, 'L'},
    {"NODES", ONE, 'D'},
    {"NODELIST", NODE, 'N'},
    {"HOSTNAMES", NODE, 'n', "nodehost"},
    {"STATE", STATE, 't', "statecompact"},
    {"STATE", LONG_STATE, 'T', "statelong"},
    {"CPUS", CPUS, 'c'},
    {"CPUS(A/I/O/T)", CPU_STATES, 'C', "cpusstate"},
    {"S:C:T", LAYOUT, 'z', "socketcorethread"},
    {"MEMORY", MEMORY, 'm'},
    {"ALLOCMEM", USED_MEMORY},
    {"GRES", GPUS, 'G'},
    {"GRES_USED", USED_GPUS, 0, "gresused"},
    {"NODES(A/I/O/T)", NODE_STATES, 'F', "nodeaiot"},
    {"NODES(A/I)", SHORT_NODE_STATES, 'A', "nodeai"},
    {"JOB_SIZE", ANY_SIZE, 's', "size"},
    {"ROOT", NO, 'r'},
    {"OVERSUBSCRIBE", NEVER_SHARED, 'h'},
    {"GROUPS", ALL, 'g'},
    {"TMP_DISK", ZERO, 'd', "disk"},
    {"WEIGHT", ONE, 'w'},
    {"AVAIL_FEATURES", NOTHING, 'f', "features"},
    {"ACTIVE_FEATURES", NOTHING, 'b', "features_act"},
    {"REASON", REASON, 'E'},
    {"USER", REASON_USER, 'u'},
    {"USER", REASON_USER, 'U', "userlong"},
    {"TIMESTAMP", REASON_TIME, 'H'},
    {"CPU_LOAD", LOAD, 'O', "cpusload"},
    {"FREE_MEM", FREE_MEMORY, 'e', "freemem"},
    {"NODE_ADDR", NODE, 'o', "nodeaddr"},
    {"SOCKETS", ONE, 'X'},
    {"CORES", CPUS, 'Y'},
    {"THREADS", ONE, 'Z'},
    {"MAX_CPUS_PER_NODE", UNBOUNDED, 'B', "maxcpuspernode"},
    {"PRIO_JOB_FACTOR", ONE, 'I', "priorityjobfactor"},
    {"PRIO_TIER", ONE, 'p', "prioritytier"},
    {"PREEMPT_MODE", OFF, 'M', "preemptmode"},
    {"ALLOCNODES", ALL, 'S'},
    {"VERSION", VERSION, 'v'},
    {"CLUSTER", CLUSTER, 'V'},
    {"STATECOMPLETE", LONG_STATE},
    {"COMMENT", NOTHING},
    {"EXTRA", NOTHING},
    {"PORT", ZERO},
    {0},
};

typedef struct {
    const json_t *partition, *node, *status;
    GTimeZone *zone;
} SinfoRow;

static char *describe_time(const SinfoRow *row, const char *key, const char *absent)
{
    Duration time = json_duration_at(row->partition, key);
    return time == UNLIMITED ? g_strdup(absent) : duration_format_short_clock(time);
}

static char *read_cell(const void *item, int field)
{
    static const char *const constants[] = {[ONE] = "1", "0",          "1-infinite", "no",
                                            "NO",        "all",        "(null)",     "UNLIMITED",
                                            "OFF",       SLURM_VERSION};
    const SinfoRow *row = item;
    const char *partition = json_text_at(row->partition, "name");
    bool is_default = json_is_true(json_object_get(row->partition, "default"));
    int64_t cpus = node_amount(row->node, "total", "cpus");
    int64_t used = node_amount(row->node, "allocated", "cpus");
    const json_t *drain = json_object_get(row->node, "drained");
    bool is_drained = json_is_object(drain);
    int64_t other = is_drained ? cpus - used : 0;
    bool is_idle = !used && !is_drained;
    // clang-format off
    switch (field) {
    case UP:                return g_strdup(json_is_null(json_object_get(row->partition, "down"))
                                            ? "up" : "down");
    case REASON:            return g_strdup(is_drained ? json_text_at(drain, "reason") : "none");
    case REASON_USER:       return g_strdup(is_drained ? json_text_at(drain, "user") : "Unknown");
    case REASON_TIME:       return is_drained
                                   ? calendar_format(json_instant_at(drain, "since"), row->zone, "%FT%T")
                                   : g_strdup("Unknown");
    case LOAD:              return g_strdup_printf("%.2f", node_load());
    case FREE_MEMORY:       return job_field_number(node_free_mib());
    case CLUSTER:           return g_strdup(json_text_at(row->status, "cluster"));
    case PARTITION:         return g_strdup(partition);
    case STARRED:           return g_strconcat(partition, is_default ? "*" : "", NULL);
    case MAX_TIME:          return describe_time(row, "max_time_seconds", "infinite");
    case DEFAULT_TIME:      return describe_time(row, "default_time_seconds", "n/a");
    case NODE:              return g_strdup(json_text_at(row->node, "name"));
    case STATE:
    case LONG_STATE:        return g_strdup(node_state(row->node, field == LONG_STATE));
    case CPUS:              return job_field_number(cpus);
    case CPU_STATES:        return g_strdup_printf("%" PRId64 "/%" PRId64 "/%" PRId64 "/%" PRId64,
                                                   used, cpus - used - other, other, cpus);
    case LAYOUT:            return g_strdup_printf("1:%" PRId64 ":1", cpus);
    case MEMORY:            return job_field_number(node_amount(row->node, "total", "memory_bytes") / MIB);
    case USED_MEMORY:       return job_field_number(node_amount(row->node, "allocated", "memory_bytes") / MIB);
    case GPUS:
    case USED_GPUS:         return node_describe_gpus(row->node, field == USED_GPUS);
    case NODE_STATES:       return g_strdup_printf("%d/%d/%d/1", used > 0, is_idle, !used && is_drained);
    case SHORT_NODE_STATES: return g_strdup_printf("%d/%d", used > 0, is_idle);
    default:                return g_strdup(constants[field]);
    }
    // clang-format on
}

typedef struct {
    char **partitions, **nodes, **states;
    const char *format, *long_format;
    bool is_long, by_node, is_summary, lists_reasons, lists_reservations, only_dead;
} SinfoQuery;

static int widest_name(const json_t *list, int more, int least)
{
    FOR_EACH_JSON(item, list)
        least = MAX(least, (int)strlen(json_text_at(item, "name")) + more);
    return least;
}

static bool choose_layout(const SinfoQuery *query, Layout *layout, const json_t *status)
{
    if (query->long_format)
        return layout_parse_long(layout, query->long_format);
    const char *format = query->lists_reasons ? "%20E %9u %19H %N"
                         : query->by_node && query->is_long
                             ? "%#N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E"
                         : query->by_node    ? "%#N %.6D %.#P %6t"
                         : query->is_long    ? "%#P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N"
                         : query->is_summary ? "%#P %.5a %.10l %.16F %N"
                                             : "%#P %.5a %.10l %.6D %.6t %N";
    g_autoptr(GString) sized = g_string_new(query->format ? query->format : format);
    g_autofree char *partition =
        g_strdup_printf("%dP", widest_name(json_object_get(status, "partitions"), 1, 9));
    g_autofree char *node =
        g_strdup_printf("%dN", widest_name(json_object_get(status, "nodes"), 0, 9));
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
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) status = client_report("status", NULL, &error);
    if (!status)
        return command_failed("slurm_load_partitions", error);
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
            if (is_wanted(query, &row) &&
                g_hash_table_add(printed, g_string_free(layout_format_row(layout, &row), FALSE)))
                layout_print_row(layout, &row);
        }
    return 0;
}

int sinfo(int argc, char **argv)
{
    static const struct option options[] = {
        {"all", no_argument, NULL, 'a'},
        {"clusters", required_argument, NULL, 'M'},
        {"dead", no_argument, NULL, 'd'},
        {"hide", no_argument, NULL, OPTION_IGNORED},
        {"list-reasons", no_argument, NULL, 'R'},
        {"local", no_argument, NULL, OPTION_IGNORED},
        {"noconvert", no_argument, NULL, OPTION_IGNORED},
        {"reservation", no_argument, NULL, 'T'},
        {"sort", required_argument, NULL, 'S'},
        {"verbose", no_argument, NULL, 'v'},
        {"exact", no_argument, NULL, 'e'},
        {"format", required_argument, NULL, 'o'},
        {"Format", required_argument, NULL, 'O'},
        {"long", no_argument, NULL, 'l'},
        {"Node", no_argument, NULL, 'N'},
        {"nodes", required_argument, NULL, 'n'},
        {"noheader", no_argument, NULL, 'h'},
        {"partition", required_argument, NULL, 'p'},
        {"responding", no_argument, NULL, 'r'},
        {"states", required_argument, NULL, 't'},
        {"summarize", no_argument, NULL, 's'},
        COMMON_OPTIONS,
        {0},
    };
    SinfoQuery query = {.format = g_getenv("SINFO_FORMAT")};
    g_auto(Layout) layout = {columns, read_cell};
    for (int option; (option = next_option(argc, argv, options, usage)) != -1;) {
        g_autofree char *states = option == 't' ? g_ascii_strdown(optarg, -1) : NULL;
        if (states)
            list_add(&query.states, states);
        if (option == 'p')
            list_add(&query.partitions, optarg);
        if (option == 'n')
            hostlist_add(&query.nodes, optarg);
        query.format = option == 'o' ? optarg : query.format;
        query.long_format = option == 'O' ? optarg : query.long_format;
        query.is_long |= option == 'l';
        query.by_node |= option == 'N';
        query.is_summary |= option == 's';
        query.lists_reasons |= option == 'R';
        query.lists_reservations |= option == 'T';
        query.only_dead |= option == 'd';
        layout.no_heading |= option == 'h';
    }
    int status =
        query.lists_reservations ? list_reservations(!layout.no_heading) : show(&query, &layout);
    g_strfreev(query.partitions);
    g_strfreev(query.nodes);
    g_strfreev(query.states);
    return status;
}
