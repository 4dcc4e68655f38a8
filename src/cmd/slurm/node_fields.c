#include "cmd/slurm/node_fields.h"

#include "os/file.h"

#include <stdlib.h>

Resources node_resources(const json_t *node, const char *part)
{
    const json_t *amounts = json_object_get(node, part);
    return (Resources){json_count_at(amounts, "cpus"), json_count_at(amounts, "memory_bytes"),
                       json_count_at(amounts, "gpus")};
}

bool node_is_reserved(const json_t *node)
{
    return node_resources(node, "reserved").cpus >= node_resources(node, "total").cpus;
}

const char *node_state(const json_t *node, bool in_full)
{
    int64_t used = node_resources(node, "allocated").cpus;
    bool is_drained = json_is_object(json_object_get(node, "drained"));
    if (is_drained && used)
        return in_full ? "draining" : "drng";
    if (is_drained)
        return in_full ? "drained" : "drain";
    if (json_true_at(node, "maintenance"))
        return "maint";
    if (!used)
        return !node_is_reserved(node) ? "idle" : in_full ? "reserved" : "resv";
    if (used < node_resources(node, "total").cpus)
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
    FOR_EACH_MEMBER(name, count, counts)
        g_string_append_printf(text, "%s%s:%lld", text->len ? "," : "", name,
                               json_integer_value(count));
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
