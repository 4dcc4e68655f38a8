#include "cluster/conf.h"

#include <string.h>

static json_t *merge(const json_t *live, const json_t *wished)
{
    json_t *both = json_deep_copy(wished);
    json_object_update_missing(both, (json_t *)live);
    return both;
}

static void write_settings(GString *text, const json_t *live, const json_t *wished)
{
    g_autoptr(json_t) both = merge(live, wished);
    g_autoptr(json_t) lines = json_object();
    FOR_EACH_MEMBER(setting, value, wished) {
        g_autofree char *key = g_strndup(setting, strcspn(setting, " "));
        g_autofree char *entries = item_marked(both, key);
        if (strchr(setting, ' '))
            item_set(lines, key, "%s", entries);
        else /* the two lengths of time that may be unlimited */
            item_set(lines, key, "%s",
                     *json_string_value(value)            ? json_string_value(value)
                     : g_str_equal(key, "PriorityMaxAge") ? "3650-0"
                                                          : "0");
    }
    FOR_EACH_MEMBER(key, value, lines)
        if (*json_string_value(value))
            g_string_append_printf(text, "%s=%s\n", key, json_string_value(value));
}

static void write_partition(GString *text, const char *name, const json_t *live,
                            const json_t *wished)
{
    g_autoptr(json_t) both = merge(live, wished);
    if (*item_get(both, "DefMemPerCPU"))
        json_object_del(both, "DefMemPerNode");
    g_string_append_printf(text, "PartitionName=%s", name);
    FOR_EACH_MEMBER(setting, value, both) {
        /* It shows DefCpuPerGPU=N,DefMemPerGPU=N, which are keys of their own here. */
        g_autofree char *keys = g_strdelimit(g_strdup(json_string_value(value)), ",", ' ');
        if (g_str_equal(setting, "JobDefaults"))
            g_string_append_printf(text, " %s", keys);
        else if (*keys && !g_str_equal(setting, "State"))
            g_string_append_printf(text, " %s=%s", setting, json_string_value(value));
    }
    g_string_append_c(text, '\n');
}

char *slurm_write_conf(const json_t *live, const json_t *wished)
{
    GString *text = g_string_new("# Written by 'fatia policy apply', which will write it again.\n"
                                 "# slurm.conf includes it after its nodes, in place of its own "
                                 "lines for these keys and partitions.\n");
    write_settings(text, setup_find(live, PART_CONF, SLURM_CONF),
                   setup_find(wished, PART_CONF, SLURM_CONF));
    FOR_EACH_MEMBER(name, partition, setup_part(wished, PART_PARTITION))
        if (!json_is_null(partition))
            write_partition(text, name, setup_find(live, PART_PARTITION, name), partition);
    return g_string_free(text, FALSE);
}
