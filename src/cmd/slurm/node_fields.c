#include "cmd/slurm/node_fields.h"

#include "os/file.h"

#include <inttypes.h>
#include <stdlib.h>

int64_t node_amount(const json_t *node, const char *part, const char *resource)
{
    return json_count_at(json_object_get(node, part), resource);
}

bool node_is_reserved(const json_t *node)
{
    return node_amount(node, "reserved", "cpus") >= node_amount(node, "total", "cpus");
}

const char *node_state(const json_t *node, bool in_full)
{
    if (json_is_object(json_object_get(node, "drained")) && node_amount(node, "allocated", "cpus"))
        return in_full ? "draining" : "drng";
    if (json_is_object(json_object_get(node, "drained")))
        return in_full ? "drained" : "drain";
    if (json_is_true(json_object_get(node, "maintenance")))
        return "maint";
    if (node_amount(node, "allocated", "cpus") == 0)
        return !node_is_reserved(node) ? "idle" : in_full ? "reserved" : "resv";
    if (node_amount(node, "allocated", "cpus") < node_amount(node, "total", "cpus"))
        return in_full ? "mixed" : "mix";
    return in_full ? "allocated" : "alloc";
}

char *node_describe_gpus(const json_t *node, bool in_use)
{
    g_autoptr(json_t) counts = json_object();
    FOR_EACH_JSON(gpu, json_object_get(node, "gpus")) {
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

double node_load(void)
{
    double load = 0;
    getloadavg(&load, 1);
    return load;
}

int64_t node_free_mib(void)
{
    g_autofree char *text = file_read_proc("/proc/meminfo");
    return proc_text_value(text, "MemFree:") / 1024;
}
