/* metrics.c - /metrics, in Prometheus's text format. */
#include "web/access.h"
#include "web/routes.h"

typedef struct {
    const char *name, *help;
    const char *path; /* of its value; see json_find */
} Gauge;

/* These gauges have a sample for each object of one list in a command's reply. */
typedef struct {
    const char *command;
    const char *list;      /* NULL: the reply itself is the only object */
    const char *labels[3]; /* ended by NULL */
    Gauge gauges[7];       /* ended by one without a name */
} GaugeGroup;

// clang-format off
static const GaugeGroup groups[] = {
    {"status", NULL, {"cluster"}, {
        {"jobs_running", "Jobs and tasks that run.", "running"},
        {"jobs_waiting", "Jobs and tasks that wait, held ones too.", "waiting"},
        {"jobs_held", "Jobs and tasks that are held.", "held"}}},
    {"status", "nodes", {"name"}, {
        {"node_gpus", "GPUs that the node has.", "total.gpus"},
        {"node_cpus", "CPUs that the node has.", "total.cpus"},
        {"node_memory_bytes", "Memory that the node has.", "total.memory_bytes"},
        {"node_allocated_gpus", "GPUs that jobs hold.", "allocated.gpus"},
        {"node_allocated_cpus", "CPUs that jobs hold.", "allocated.cpus"},
        {"node_allocated_memory_bytes", "Memory that jobs hold.", "allocated.memory_bytes"}}},
    {"status", "users", {"user"}, {
        {"user_jobs_running", "A user's jobs that run.", "running"},
        {"user_jobs_waiting", "A user's jobs that wait.", "waiting"},
        {"user_gpus", "GPUs that a user's jobs hold.", "gpus"}}},
    {"top", "gpus", {"index", "uuid"}, {
        {"gpu_utilisation_ratio", "The part of the time that a GPU is busy.", "utilisation"},
        {"gpu_memory_bytes", "A GPU's memory that is in use.", "memory_bytes"},
        {"gpu_power_watts", "What a GPU draws.", "watts"}}},
    {"share", "associations", {"account", "user"}, {
        {"fairshare_factor", "The fair-share factor; an account's own has no user.", "factor"},
        {"fairshare_share_ratio", "The share of the site.", "share"},
        {"fairshare_usage_ratio", "The part of the site's recent use.", "usage_fraction"}}},
};
// clang-format on

static void add_labels(GString *out, const json_t *object, const char *const *labels)
{
    const char *lead = "{";
    for (; *labels; labels++, lead = ",") {
        const json_t *value = json_object_get(object, *labels);
        g_autofree char *number = json_is_number(value) ? json_dumps(value, JSON_ENCODE_ANY) : NULL;
        g_autoptr(GString) text = g_string_new(number ? number : json_string_value(value));
        g_string_replace(text, "\\", "\\\\", 0);
        g_string_replace(text, "\"", "\\\"", 0);
        g_string_replace(text, "\n", "\\n", 0);
        g_string_append_printf(out, "%s%s=\"%s\"", lead, *labels, text->str);
    }
    g_string_append(out, *lead == ',' ? "}" : "");
}

/* An unknown value has no sample. */
static void add_gauges(GString *out, const json_t *objects, const GaugeGroup *group)
{
    for (const Gauge *gauge = group->gauges; gauge->name; gauge++) {
        g_string_append_printf(out, "# HELP fatia_%s %s\n# TYPE fatia_%s gauge\n", gauge->name,
                               gauge->help, gauge->name);
        FOR_EACH_JSON(object, objects) {
            const json_t *value = json_find(object, gauge->path);
            if (!json_is_number(value))
                continue;
            g_string_append_printf(out, "fatia_%s", gauge->name);
            add_labels(out, object, group->labels);
            g_string_append_printf(out, " %.15g\n", json_number_value(value));
        }
    }
}

HttpResult metrics_serve(const HttpRequest *http)
{
    DaemonClient client = access_daemon_client(http);
    client.is_for_metrics = true;
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) reply = NULL;
    for (const GaugeGroup *group = groups; group < groups + G_N_ELEMENTS(groups); group++) {
        if (!reply || !g_str_equal(group->command, group[-1].command)) {
            json_decref(reply);
            reply = ask_command(&client, group->command, NULL, &error);
        }
        if (!reply)
            return http_fail(http, error);
        g_autoptr(json_t) whole = json_pack("[O]", reply);
        add_gauges(out, group->list ? json_object_get(reply, group->list) : whole, group);
    }
    const char *type = "text/plain; version=0.0.4; charset=utf-8";
    return http_respond(http, MHD_HTTP_OK, response_of_bytes(type, out->str, out->len));
}
