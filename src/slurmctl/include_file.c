#include "slurmctl/include_file.h"

#include "base/foreach.h"
#include "os/fd.h"
#include "slurmctl/read_config.h"

#include <string.h>
#include <unistd.h>

#define HEADING                                                                                    \
    INCLUDE_HEADING ", which will write it again.\n"                                               \
                    "# slurm.conf includes it after its nodes, in place of its own lines for "     \
                    "these keys and partitions.\n"

/* It marks a partition that is gone, while slurm.conf still has its line. */
#define REMOVED "# Removed: "

/* The file's content. */
typedef struct {
    json_t *settings;   /* each key with its value */
    json_t *partitions; /* the pairs of each; null for one that is removed */
    char **comments;    /* an admin's, and their lines for nodes */
} IncludeContent;

static void content_clear(IncludeContent *content)
{
    json_decref(content->settings);
    json_decref(content->partitions);
    g_strfreev(content->comments);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(IncludeContent, content_clear)

static void set_pair(json_t *pairs, const char *key, const char *value)
{
    const char *spelt = conf_find_key(pairs, key);
    if (*value)
        item_set(pairs, spelt ? spelt : key, "%s", value);
    else if (spelt)
        json_object_del(pairs, spelt);
}

/* Whether it is an admin's comment, or a line of theirs for nodes. */
static bool is_kept_as_text(const ConfLine *line)
{
    if (json_object_size(line->pairs) == 0)
        return !strstr(HEADING, line->text);
    return conf_find_key(line->pairs, "NodeSet") || conf_find_key(line->pairs, "NodeName");
}

static IncludeContent read_content(const char *text)
{
    g_autoptr(GPtrArray) lines = conf_parse(text ? text : "", "");
    IncludeContent content = {json_object(), conf_partitions(lines)};
    FOR_EACH(const ConfLine, line, lines)
        if (g_str_has_prefix(line->text, REMOVED))
            json_object_set_new(content.partitions, line->text + strlen(REMOVED), json_null());
        else if (is_kept_as_text(line))
            strv_add(&content.comments, line->text);
        else if (!conf_find_key(line->pairs, "PartitionName"))
            json_object_update(content.settings, line->pairs);
    return content;
}

static char *write_content(const IncludeContent *content)
{
    GString *text = g_string_new(HEADING);
    for (char **comment = content->comments; comment && *comment; comment++)
        g_string_append_printf(text, "%s\n", *comment);
    FOR_EACH_MEMBER(key, value, content->settings)
        g_string_append_printf(text, "%s=%s\n", key, json_string_value(value));
    FOR_EACH_MEMBER(name, pairs, content->partitions) {
        g_string_append_printf(text, "%s%s",
                               json_is_null(pairs) ? REMOVED : "PartitionName=", name);
        FOR_EACH_MEMBER(key, value, pairs)
            g_string_append_printf(text, " %s=%s", key, json_string_value(value));
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, FALSE);
}

/* A key that the file already has also gets its desired value, as Slurm may not have read it. */
static void update_settings(IncludeContent *content, const ConfRequest *request)
{
    const json_t *desired = config_find(request->desired, PART_CONF, SLURM_CONF);
    const json_t *changes = config_find(request->changes, PART_CONF, SLURM_CONF);
    g_autoptr(json_t) after =
        item_merge(config_find(request->live, PART_CONF, SLURM_CONF), desired);
    FOR_EACH_MEMBER(setting, value, desired) {
        g_autofree char *key = g_strndup(setting, strcspn(setting, " "));
        if (!json_object_get(changes, setting) && !conf_find_key(content->settings, key))
            continue;
        g_autofree char *entries = item_marked(after, key);
        const char *unlimited = g_str_equal(key, "PriorityMaxAge") ? "3650-0" : "0";
        if (strchr(setting, ' '))
            set_pair(content->settings, key, *entries ? entries : "\"\"");
        else
            set_pair(content->settings, key,
                     *json_string_value(value) ? json_string_value(value) : unlimited);
    }
}

/* Returns the partition that Slurm would make of the line. */
static json_t *read_line(const json_t *live, const char *name, const json_t *pairs)
{
    json_t *item = read_config_partition_line(pairs);
    if (!*item_get(item, "DefMemPerCPU") && !*item_get(item, "DefMemPerNode"))
        item_set(item, "DefMemPerCPU", "%s", config_fact(live, "DefMemPerCPU"));
    if (*item_get(item, "Default"))
        item_set(item, "Default", "YES");

    const json_t *partition = config_find(live, PART_PARTITION, name);
    g_auto(GStrv) sets = g_strsplit(item_get(partition, "NodeSets"), ",", -1);
    if (g_ascii_strcasecmp(item_get(item, "Nodes"), "ALL") == 0) {
        g_autoptr(GPtrArray) all = g_ptr_array_new();
        FOR_EACH_MEMBER(node, unused, config_part(live, PART_NODE))
            g_ptr_array_add(all, (char *)node);
        item_set_names(item, "Nodes", all);
    } else if (*sets && names_have(item_get(item, "Nodes"), *sets)) {
        item_set(item, "Nodes", "%s", item_get(partition, "Nodes"));
    }
    return item;
}

/* For a partition that only scontrol has made. */
static json_t *line_from_slurm(const json_t *live, const char *name)
{
    json_t *pairs = json_object();
    FOR_EACH_MEMBER(setting, value, config_find(live, PART_PARTITION, name)) {
        if (g_str_equal(setting, "JobDefaults")) {
            /* It shows DefCpuPerGPU=N,DefMemPerGPU=N, which are keys of their own here. */
            g_autoptr(json_t) keys = slurm_pairs(json_string_value(value), ",");
            json_object_update(pairs, keys);
        } else if (!g_str_equal(setting, "NodeSets")) {
            set_pair(pairs, setting, json_string_value(value));
        }
    }
    set_pair(pairs, "DefMemPerCPU",
             item_get(config_own(live, PART_PARTITION, name), "DefMemPerCPU"));
    return pairs;
}

/* Until the file is included, its line has changes that only scontrol has put in force. */
static void carry_over(const json_t *live, const char *name, json_t *pairs, const json_t *earlier)
{
    const json_t *partition = config_find(live, PART_PARTITION, name);
    g_autoptr(json_t) own = read_line(live, name, pairs);
    g_autoptr(json_t) pending = read_line(live, name, earlier);
    g_autoptr(json_t) settings = item_merge(own, pending);
    FOR_EACH_MEMBER(setting, value, settings) {
        const char *now = item_get(partition, setting);
        if (g_str_equal(now, item_get(pending, setting)) &&
            !g_str_equal(now, item_get(own, setting))) {
            const char *spelt = conf_find_key(earlier, setting);
            set_pair(pairs, setting, spelt ? item_get(earlier, spelt) : "");
        }
    }
}

/* Gives the content the line of each partition as it is now. */
static void gather_partitions(IncludeContent *content, const ConfRequest *request)
{
    g_autoptr(json_t) earlier = content->partitions;
    content->partitions = conf_partitions(request->files->lines);
    FOR_EACH_MEMBER(name, line, earlier) {
        json_t *pairs = json_object_get(content->partitions, name);
        bool is_live = config_find(request->live, PART_PARTITION, name);
        if (json_is_null(line) ? pairs && !is_live : !pairs && is_live)
            json_object_set(content->partitions, name, line);
        else if (pairs && is_live && !json_is_null(line))
            carry_over(request->live, name, pairs, line);
    }
}

static void update_partition(IncludeContent *content, const ConfRequest *request, const char *name,
                             const json_t *wanted)
{
    if (json_is_null(wanted)) {
        json_object_set_new(content->partitions, name, json_null());
        return;
    }
    if (!json_is_object(json_object_get(content->partitions, name)))
        json_object_set_new(content->partitions, name, line_from_slurm(request->live, name));
    json_t *pairs = json_object_get(content->partitions, name);
    g_autoptr(json_t) own = read_line(request->live, name, pairs);
    const json_t *changes = config_find(request->changes, PART_PARTITION, name);
    FOR_EACH_MEMBER(setting, value, wanted)
        if (json_object_get(changes, setting) ||
            !g_str_equal(json_string_value(value), item_get(own, setting))) {
            set_pair(pairs, setting, json_string_value(value));
            if (g_str_equal(setting, "DefMemPerCPU") && *json_string_value(value))
                set_pair(pairs, "DefMemPerNode", "");
        }
}

/* Notes what only scontrol has set, among the keys that it spells as slurm.conf does. */
static void note_temporary_changes(IncludeFile *file, const IncludeContent *content,
                                   const ConfRequest *request)
{
    FOR_EACH_MEMBER(name, partition, config_part(request->live, PART_PARTITION)) {
        const json_t *pairs = json_object_get(content->partitions, name);
        g_autoptr(json_t) own = read_line(request->live, name, pairs);
        g_autoptr(json_t) after =
            item_merge(partition, config_find(request->changes, PART_PARTITION, name));
        for (const char *const *key =
                 ARGV("State", "Nodes", "MaxTime", "DefaultTime", "MaxNodes", "AllowGroups",
                      "AllowAccounts", "AllowQos", "DenyAccounts", "DenyQos", "QoS", "PriorityTier",
                      "PriorityJobFactor", "TRESBillingWeights");
             json_is_object(pairs) && *key; key++) {
            const char *now = item_get(after, *key);
            if (g_ascii_strcasecmp(now, item_get(own, *key)) != 0)
                strv_add_printf(
                    &file->notes,
                    "Partition %s has %s %s only through scontrol. Slurm forgets that when it "
                    "reads slurm.conf again.",
                    name, *key, *now ? now : "unset");
        }
    }
}

static void list_removals(IncludeFile *file, const IncludeContent *content, const ConfFiles *files)
{
    g_autoptr(json_t) by_path = json_object();
    FOR_EACH(const ConfLine, line, files->lines) {
        if (g_strcmp0(line->path, files->included) == 0)
            continue;
        bool is_partition = conf_find_key(line->pairs, "PartitionName");
        g_autofree char *number = g_strdup_printf("%u", line->number);
        FOR_EACH_MEMBER(key, value, line->pairs) {
            const char *own =
                is_partition ? "PartitionName" : conf_find_key(content->settings, key);
            if (!own || (is_partition && json_object_size(content->partitions) == 0))
                continue;
            item_mark(item_child(by_path, line->path), "key", own, true);
            item_mark(item_child(by_path, line->path), "line", number, true);
        }
    }
    FOR_EACH_MEMBER(path, found, by_path) {
        g_autofree char *keys = item_marked(found, "key");
        g_autofree char *numbers = item_marked(found, "line");
        g_autoptr(GString) removal = g_string_new(NULL);
        g_string_printf(removal, "%s from %s (line%s %s)", keys, path,
                        strchr(numbers, ',') ? "s" : "", numbers);
        g_string_replace(removal, ",", ", ", 0);
        strv_add(&file->removals, removal->str);
    }
}

/* The admin may since have removed these keys from slurm.conf, so going back must bring them. */
static void keep_replaced_settings(IncludeContent *before, const IncludeContent *after,
                                   const ConfFiles *files)
{
    g_autoptr(json_t) replaced = json_object();
    FOR_EACH(const ConfLine, line, files->lines)
        FOR_EACH_MEMBER(key, value, line->pairs)
            if (conf_find_key(after->settings, key) && !conf_find_key(before->settings, key))
                set_pair(replaced, key, json_string_value(value));
    json_object_update(before->settings, replaced);
}

/* The mark is needed only while another file has the partition's line. */
static void drop_needless_marks(IncludeContent *content, const ConfFiles *files)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    FOR_EACH(ConfLine, line, files->lines)
        if (g_strcmp0(line->path, files->included) != 0)
            g_ptr_array_add(others, line);
    g_autoptr(json_t) elsewhere = conf_partitions(others);
    FOR_EACH_MEMBER(name, pairs, content->partitions)
        if (json_is_null(pairs) && !json_object_get(elsewhere, name))
            json_object_del(content->partitions, name);
}

IncludeFile include_file_make(const ConfRequest *request)
{
    IncludeFile file = {0};
    g_auto(IncludeContent) before = read_content(request->earlier);
    bool has_partitions = request->moves_partitions || json_object_size(before.partitions) > 0 ||
                          json_object_size(config_part(request->changes, PART_PARTITION)) > 0;
    if (has_partitions)
        gather_partitions(&before, request);
    g_auto(IncludeContent) after = {json_deep_copy(before.settings),
                                    json_deep_copy(before.partitions), g_strdupv(before.comments)};
    update_settings(&after, request);
    FOR_EACH_MEMBER(name, wanted,
                    has_partitions ? config_part(request->desired, PART_PARTITION) : NULL)
        update_partition(&after, request, name, wanted);
    FOR_EACH_MEMBER(name, change, config_part(request->changes, PART_PARTITION))
        if (json_object_get(change, "Default"))
            update_partition(&after, request, name, change);
    drop_needless_marks(&after, request->files);
    keep_replaced_settings(&before, &after, request->files);

    file.text = write_content(&after);
    file.undo_text = write_content(&before);
    list_removals(&file, &after, request->files);
    note_temporary_changes(&file, &after, request);
    return file;
}

bool include_file_check(const IncludeFile *file, GError **error)
{
    g_autoptr(GString) trial = g_string_new("ClusterName=trial\nSlurmctldHost=localhost\n");
    g_auto(GStrv) lines = g_strsplit(file->text, "\n", -1);
    for (char **line = lines; *line; line++)
        if (g_str_has_prefix(*line, "PartitionName="))
            g_string_append_printf(trial, "%s\n", *line);
    g_autofree char *path = NULL;
    auto_fd fd = g_file_open_tmp("fatia-XXXXXX.conf", &path, error);
    if (fd < 0)
        return false;
    g_autofree char *variable = g_strconcat("SLURM_CONF=", path, NULL);
    /* This command reads the file, and asks no server. */
    bool is_read = g_file_set_contents(path, trial->str, -1, error) &&
                   slurm_do(ARGV("env", variable, "scontrol", "show", "hostnames", "a"), error);
    unlink(path);
    g_prefix_error(error, "nothing was changed, since Slurm could not read the include file: ");
    return is_read;
}

void include_file_clear(IncludeFile *file)
{
    g_free(file->text);
    g_free(file->undo_text);
    g_strfreev(file->removals);
    g_strfreev(file->notes);
    *file = (IncludeFile){0};
}
