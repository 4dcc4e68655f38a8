#include "base/calendar.h"
#include "base/size.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/facts.h"
#include "cli/slurm/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char usage[] =
    "Usage: sinfo [OPTION]...\n"
    "List the partitions and their nodes. 'fatia status' shows who has which GPU.\n"
    "\n"
    "  -p, --partition NAMES  -n, --nodes NAMES  -t, --states idle,mix,alloc\n"
    "  -l, --long             -N, --Node         -s, --summarize   -h, --noheader\n"
    "  -o, --format \"%P %G\"   -O, --Format partition,gresused\n"
    "\n"
    "Letters: P R partition, a availability, l time limit, L default time, N n node, D count,\n"
    "t T state, c CPUs, C CPUs by state, m memory in MiB, G GPUs, F A nodes by state\n";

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
    /* The same for every row. */
    UP,
    ONE,
    ZERO,
    ANY_SIZE,
    NO,
    NEVER_SHARED,
    ALL,
    NOTHING,
    NONE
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
    {"REASON", NONE, 'E'},
    {0},
};

typedef struct {
    const json_t *partition, *node;
} Row;

static int64_t amount(const Row *row, const char *part, const char *resource)
{
    return json_count_at(json_object_get(row->node, part), resource);
}

static const char *state_of(const Row *row, bool in_full)
{
    if (amount(row, "allocated", "cpus") == 0)
        return "idle";
    if (amount(row, "allocated", "cpus") < amount(row, "total", "cpus"))
        return in_full ? "mixed" : "mix";
    return in_full ? "allocated" : "alloc";
}

/* "gpu:l40s:4,gpu:a100:2", of them all or of those in use. */
static char *describe_gpus(const Row *row, bool in_use)
{
    g_autoptr(json_t) counts = json_object();
    FOR_EACH_JSON(gpu, json_object_get(row->node, "gpus")) {
        const char *type = json_text_at(gpu, "type");
        g_autofree char *name = g_strconcat("gpu", type ? ":" : NULL, type, NULL);
        json_object_set_new(counts, name,
                            json_integer(json_count_at(counts, name) +
                                         (!in_use || json_is_object(json_object_get(gpu, "job")))));
    }
    GString *text = g_string_new(json_object_size(counts) ? NULL : "(null)");
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at))
        g_string_append_printf(text, "%s%s:%" PRId64, text->len ? "," : "",
                               json_object_iter_key(at),
                               json_count_at(counts, json_object_iter_key(at)));
    return g_string_free(text, FALSE);
}

static char *describe_time(const Row *row, const char *key, const char *absent)
{
    Duration time = json_duration_at(row->partition, key);
    return time == UNLIMITED ? g_strdup(absent) : duration_format_short_clock(time);
}

static char *read_cell(const void *item, int fact)
{
    static const char *const constants[] = {[UP] = "up", "1",   "0",      "1-infinite", "no",
                                            "NO",        "all", "(null)", "none"};
    const Row *row = item;
    const char *partition = json_text_at(row->partition, "name");
    bool is_default = json_is_true(json_object_get(row->partition, "default"));
    int64_t cpus = amount(row, "total", "cpus");
    int64_t used = amount(row, "allocated", "cpus");
    // clang-format off
    switch (fact) {
    case PARTITION:         return g_strdup(partition);
    case STARRED:           return g_strconcat(partition, is_default ? "*" : "", NULL);
    case MAX_TIME:          return describe_time(row, "max_time_seconds", "infinite");
    case DEFAULT_TIME:      return describe_time(row, "default_time_seconds", "n/a");
    case NODE:              return g_strdup(json_text_at(row->node, "name"));
    case STATE:
    case LONG_STATE:        return g_strdup(state_of(row, fact == LONG_STATE));
    case CPUS:              return fact_number(cpus);
    case CPU_STATES:        return g_strdup_printf("%" PRId64 "/%" PRId64 "/0/%" PRId64,
                                                   used, cpus - used, cpus);
    case LAYOUT:            return g_strdup_printf("1:%" PRId64 ":1", cpus);
    case MEMORY:            return fact_number(amount(row, "total", "memory_bytes") / MIB);
    case USED_MEMORY:       return fact_number(amount(row, "allocated", "memory_bytes") / MIB);
    case GPUS:
    case USED_GPUS:         return describe_gpus(row, fact == USED_GPUS);
    case NODE_STATES:       return g_strdup(used ? "1/0/0/1" : "0/1/0/1");
    case SHORT_NODE_STATES: return g_strdup(used ? "1/0" : "0/1");
    default:                return g_strdup(constants[fact]);
    }
    // clang-format on
}

typedef struct {
    char **partitions, **nodes, **states;
    const char *format, *long_format;
    bool is_long, by_node, is_summary;
} Query;

static int widest_name(const json_t *list, int more, int least)
{
    FOR_EACH_JSON(item, list)
        least = MAX(least, (int)strlen(json_text_at(item, "name")) + more);
    return least;
}

static bool choose_layout(const Query *query, Layout *layout, const json_t *status)
{
    if (query->long_format)
        return layout_parse_long(layout, query->long_format);
    const char *format = query->by_node && query->is_long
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

static bool is_wanted(const Query *query, const Row *row)
{
    bool is_member = false;
    FOR_EACH_JSON(name, json_object_get(row->partition, "nodes"))
        is_member |= json_equal(name, json_object_get(row->node, "name"));
    return is_member && list_allows(query->partitions, json_text_at(row->partition, "name")) &&
           list_allows(query->nodes, json_text_at(row->node, "name")) &&
           (list_allows(query->states, state_of(row, false)) ||
            list_allows(query->states, state_of(row, true)));
}

static int show(const Query *query, Layout *layout)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) status = client_report(MESSAGE_STATUS, NULL, &error);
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
            Row row = {partition, node};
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
    Query query = {.format = g_getenv("SINFO_FORMAT")};
    g_auto(Layout) layout = {columns, read_cell};
    for (int option; (option = next_option(argc, argv, options, usage)) != -1;) {
        g_autofree char *states = option == 't' ? g_ascii_strdown(optarg, -1) : NULL;
        if (states)
            list_add(&query.states, states);
        if (option == 'p' || option == 'n')
            list_add(option == 'p' ? &query.partitions : &query.nodes, optarg);
        query.format = option == 'o' ? optarg : query.format;
        query.long_format = option == 'O' ? optarg : query.long_format;
        query.is_long |= option == 'l';
        query.by_node |= option == 'N';
        query.is_summary |= option == 's';
        layout.no_heading |= option == 'h';
    }
    int status = show(&query, &layout);
    g_strfreev(query.partitions);
    g_strfreev(query.nodes);
    g_strfreev(query.states);
    return status;
}
