#include "web/metrics.h"

#include "web/access.h"

#include <math.h>

/* One gauge, with a sample for each object of a list. */
typedef struct {
    const char *name, *help;
    const char *key, *within; /* its value; the second names an inner object, or is NULL */
} Gauge;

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

/* What is unknown has no sample. */
static void add_gauges(GString *out, const json_t *objects, const char *const *labels,
                       const Gauge *gauges)
{
    for (const Gauge *gauge = gauges; gauge->name; gauge++) {
        g_string_append_printf(out, "# HELP fatia_%s %s\n# TYPE fatia_%s gauge\n", gauge->name,
                               gauge->help, gauge->name);
        FOR_EACH_JSON(object, objects) {
            double value = json_number_or_nan_at(
                gauge->within ? json_object_get(object, gauge->within) : object, gauge->key);
            if (isnan(value))
                continue;
            g_string_append_printf(out, "fatia_%s", gauge->name);
            add_labels(out, object, labels);
            g_string_append_printf(out, " %.15g\n", value);
        }
    }
}

#define LABELS(...)                                                                                \
    (const char *const[])                                                                          \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }
#define GAUGES(...)                                                                                \
    (const Gauge[])                                                                                \
    {                                                                                              \
        __VA_ARGS__,                                                                               \
        {                                                                                          \
            0                                                                                      \
        }                                                                                          \
    }

static char *write_metrics(json_t *status, const json_t *top, const json_t *share)
{
    GString *out = g_string_new(NULL);
    g_autoptr(json_t) site = json_pack("[O]", status);
    // clang-format off
    add_gauges(out, site, LABELS("cluster"), GAUGES(
        {"jobs_running", "Jobs and tasks that run.", "running"},
        {"jobs_waiting", "Jobs and tasks that wait, held ones too.", "waiting"},
        {"jobs_held", "Jobs and tasks that are held.", "held"}));
    add_gauges(out, json_object_get(status, "nodes"), LABELS("name"), GAUGES(
        {"node_gpus", "GPUs that the node has.", "gpus", "total"},
        {"node_cpus", "CPUs that the node has.", "cpus", "total"},
        {"node_memory_bytes", "Memory that the node has.", "memory_bytes", "total"},
        {"node_allocated_gpus", "GPUs that jobs hold.", "gpus", "allocated"},
        {"node_allocated_cpus", "CPUs that jobs hold.", "cpus", "allocated"},
        {"node_allocated_memory_bytes", "Memory that jobs hold.", "memory_bytes", "allocated"}));
    add_gauges(out, json_object_get(status, "users"), LABELS("user"), GAUGES(
        {"user_jobs_running", "A user's jobs that run.", "running"},
        {"user_jobs_waiting", "A user's jobs that wait.", "waiting"},
        {"user_gpus", "GPUs that a user's jobs hold.", "gpus"}));
    add_gauges(out, json_object_get(top, "gpus"), LABELS("index", "uuid"), GAUGES(
        {"gpu_utilisation_ratio", "The part of the time that a GPU is busy.", "utilisation"},
        {"gpu_memory_bytes", "A GPU's memory that is in use.", "memory_bytes"},
        {"gpu_power_watts", "What a GPU draws.", "watts"}));
    add_gauges(out, json_object_get(share, "associations"), LABELS("account", "user"), GAUGES(
        {"fairshare_factor", "The fair-share factor; an account's own has no user.", "factor"},
        {"fairshare_share_ratio", "The share of the site.", "share"},
        {"fairshare_usage_ratio", "The part of the site's recent use.", "usage_fraction"}));
    // clang-format on
    return g_string_free(out, FALSE);
}

HttpResult metrics_serve(const HttpRequest *http)
{
    DaemonClient client = access_daemon_client(http);
    client.is_for_metrics = true;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) status = ask_command(&client, "status", NULL, &error);
    g_autoptr(json_t) top = status ? ask_command(&client, "top", NULL, &error) : NULL;
    g_autoptr(json_t) share = top ? ask_command(&client, "share", NULL, &error) : NULL;
    return share ? http_respond(http, MHD_HTTP_OK,
                                response_of_text("text/plain; version=0.0.4; charset=utf-8",
                                                 write_metrics(status, top, share)))
                 : http_fail(http, error);
}
