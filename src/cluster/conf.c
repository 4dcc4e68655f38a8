#include "cluster/conf.h"

#include "cluster/survey.h"

#include <string.h>

static json_t *merge(const json_t *live, const json_t *wished)
{
    json_t *both = json_deep_copy(wished);
    json_object_update_missing(both, (json_t *)live);
    return both;
}

static void write_settings(json_t *lines, const json_t *live, const json_t *wished)
{
    g_autoptr(json_t) both = wished ? merge(live, wished) : NULL;
    FOR_EACH_MEMBER(setting, value, wished) {
        g_autofree char *key = g_strndup(setting, strcspn(setting, " "));
        g_autofree char *entries = item_marked(both, key);
        const char *unlimited = g_str_equal(key, "PriorityMaxAge") ? "3650-0" : "0";
        const char *text = strchr(setting, ' ')        ? entries
                           : *json_string_value(value) ? json_string_value(value)
                                                       : unlimited;
        if (*text)
            item_set(lines, key, "%s=%s", key, text);
        else
            json_object_del(lines, key);
    }
}

/* A State that Slurm has now may be only for the moment, so an earlier line's is preferred. */
static void write_partition(json_t *lines, const char *head, const json_t *live,
                            const json_t *wished)
{
    g_autoptr(json_t) both = merge(live, wished);
    g_autoptr(json_t) earlier = survey_read_pairs(item_get(lines, head), " ");
    if (json_object_size(earlier) > 0)
        json_object_del(both, "State");
    FOR_EACH_MEMBER(key, value, earlier)
        if (g_str_equal(key, "State") || !survey_covers_partition_key(key))
            json_object_set(both, key, value);
    if (*item_get(both, "DefMemPerCPU"))
        json_object_del(both, "DefMemPerNode");
    g_autoptr(GString) text = g_string_new(head);
    FOR_EACH_MEMBER(setting, value, both) {
        /* It shows DefCpuPerGPU=N,DefMemPerGPU=N, which are keys of their own here. */
        g_autofree char *keys = g_strdelimit(g_strdup(json_string_value(value)), ",", ' ');
        if (g_str_equal(setting, "JobDefaults"))
            g_string_append_printf(text, " %s", keys);
        else if (*keys)
            g_string_append_printf(text, " %s=%s", setting, json_string_value(value));
    }
    item_set(lines, head, "%s", text->str);
}

/* By their key, or for a partition by "PartitionName=NAME". */
static json_t *read_lines(const char *text)
{
    json_t *lines = json_object();
    g_auto(GStrv) all = g_strsplit(text, "\n", -1);
    for (char **line = all; *line; line++) {
        g_autofree char *head =
            g_strndup(*line, strcspn(*line, g_str_has_prefix(*line, "PartitionName=") ? " " : "="));
        if (*head && *head != '#')
            item_set(lines, head, "%s", *line);
    }
    return lines;
}

char *slurm_write_conf(const json_t *live, const json_t *wished, const char *before)
{
    g_autoptr(json_t) lines = read_lines(before ? before : "");
    write_settings(lines, setup_find(live, PART_CONF, SLURM_CONF),
                   setup_find(wished, PART_CONF, SLURM_CONF));
    FOR_EACH_MEMBER(name, partition, setup_part(wished, PART_PARTITION)) {
        g_autofree char *head = g_strconcat("PartitionName=", name, NULL);
        if (json_is_null(partition))
            json_object_del(lines, head);
        else
            write_partition(lines, head, setup_find(live, PART_PARTITION, name), partition);
    }
    GString *text = g_string_new("# Written by 'fatia policy apply', which will write it again.\n"
                                 "# slurm.conf includes it after its nodes, in place of its own "
                                 "lines for these keys and partitions.\n");
    FOR_EACH_MEMBER(head, line, lines)
        g_string_append_printf(text, "%s\n", json_string_value(line));
    return g_string_free(text, FALSE);
}
