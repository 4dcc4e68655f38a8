#include "slurmctl/config.h"

#include "base/foreach.h"
#include "base/list.h"
#include "base/scan.h"

#include <string.h>

#define MARK "yes"
#define OWN "own" /* the key of the settings that are not inherited */

const char *const part_names[PART_COUNT] = {
    "facts", "node",      "conf",       "qos", "account", "member", "partition_member",
    "user",  "partition", "reservation"};

json_t *config_create(void)
{
    json_t *config = json_object();
    for (ConfigPart part = 0; part < PART_COUNT; part++)
        json_object_set_new(config, part_names[part], json_object());
    return config;
}

json_t *config_part(const json_t *config, ConfigPart part)
{
    return json_object_get(config, part_names[part]);
}

json_t *config_find(const json_t *config, ConfigPart part, const char *name)
{
    return json_object_get(config_part(config, part), name);
}

json_t *item_child(json_t *item, const char *key)
{
    if (!json_object_get(item, key))
        json_object_set_new(item, key, json_object());
    return json_object_get(item, key);
}

/* It adds the part too, since a stored configuration may lack one. */
json_t *config_add(json_t *config, ConfigPart part, const char *name)
{
    return item_child(item_child(config, part_names[part]), name);
}

json_t *config_own(const json_t *config, ConfigPart part, const char *name)
{
    return config_find(json_object_get(config, OWN), part, name);
}

json_t *config_add_own(json_t *config, ConfigPart part, const char *name)
{
    return config_add(item_child(config, OWN), part, name);
}

json_t *config_parent(const json_t *config, ConfigPart part, const char *name)
{
    if (part == PART_ACCOUNT)
        return config_find(config, part, item_get(config_find(config, part, name), "Parent"));
    g_auto(GStrv) words = g_strsplit(name, " ", -1);
    return g_strv_length(words) > 1 ? config_find(config, PART_ACCOUNT, words[1]) : NULL;
}

json_t *item_merge(const json_t *live, const json_t *desired)
{
    json_t *item = live ? json_deep_copy(live) : json_object();
    FOR_EACH_MEMBER(setting, value, desired)
        if (*json_string_value(value))
            json_object_set(item, setting, value);
        else
            json_object_del(item, setting);
    return item;
}

json_t *config_merge(const json_t *live, const json_t *desired)
{
    json_t *merged = json_deep_copy(live);
    for (ConfigPart part = 0; part < PART_COUNT; part++)
        FOR_EACH_MEMBER(name, item, config_part(desired, part))
            if (json_is_null(item))
                json_object_del(config_part(merged, part), name);
            else
                json_object_set_new(config_part(merged, part), name,
                                    item_merge(config_find(live, part, name), item));
    return merged;
}

const char *config_fact(const json_t *config, const char *name)
{
    return item_get(config_find(config, PART_FACTS, SLURM_CONF), name);
}

int config_version(const json_t *config)
{
    const char *text = config_fact(config, "SLURM_VERSION");
    int64_t year = 0;
    int64_t month = 0;
    bool is_read =
        scan_number(&text, 99, &year) && scan_word(&text, ".") && scan_number(&text, 99, &month);
    return is_read ? (int)(100 * year + month) : 0;
}

char *config_label(ConfigPart part, const char *name, const char *setting)
{
    char *label = part == PART_CONF ? g_strjoin(".", part_names[part], setting, NULL)
                                    : g_strjoin(".", part_names[part], name, setting, NULL);
    return g_strdelimit(label, " /:", '.');
}

/* A label also covers every longer label that begins with it. */
bool slurm_is_left_alone(const Policy *policy, ConfigPart part, const char *name,
                         const char *setting)
{
    g_autofree char *label = config_label(part, name, setting);
    FOR_EACH(const char, head, policy->slurm.leave_alone)
        if (g_str_has_prefix(label, head) && strchr(".", label[strlen(head)]))
            return true;
    return false;
}

void slurm_leave_alone(json_t *desired, const Policy *policy)
{
    for (ConfigPart part = PART_CONF; policy->slurm.leave_alone->len && part < PART_COUNT; part++)
        FOR_EACH_MEMBER(name, item, config_part(desired, part)) {
            FOR_EACH_MEMBER(setting, value, item)
                if (slurm_is_left_alone(policy, part, name, setting))
                    json_object_del(item, setting);
            if (slurm_is_left_alone(policy, part, name, NULL))
                json_object_del(config_part(desired, part), name);
        }
}

const char *item_get(const json_t *item, const char *setting)
{
    const char *value = json_text_at(item, setting);
    return value ? value : "";
}

const char *item_get_entry(const json_t *item, const char *list, const char *entry)
{
    g_autofree char *setting = g_strjoin(" ", list, entry, NULL);
    return item_get(item, setting);
}

void item_set(json_t *item, const char *setting, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_object_set_new(item, setting, json_vsprintf(format, arguments));
    va_end(arguments);
}

void item_set_entry(json_t *item, const char *list, const char *entry, const char *value)
{
    g_autofree char *setting = g_strjoin(" ", list, entry, NULL);
    item_set(item, setting, "%s", value);
}

void item_mark(json_t *item, const char *list, const char *entry, bool is_in)
{
    item_set_entry(item, list, entry, is_in ? MARK : "");
}

char *item_marked(const json_t *item, const char *list)
{
    GString *names = g_string_new(NULL);
    FOR_EACH_MEMBER(setting, value, item)
        if (setting_is_in(setting, list) && *json_string_value(value))
            g_string_append_printf(names, "%s%s", names->len ? "," : "",
                                   setting + strlen(list) + 1);
    return g_string_free(names, FALSE);
}

bool setting_is_in(const char *setting, const char *list)
{
    return g_str_has_prefix(setting, list) && setting[strlen(list)] == ' ';
}

bool setting_is_qos_choice(const char *setting)
{
    return setting_is_in(setting, "QOS") || g_str_equal(setting, "DefaultQOS");
}

bool item_has_qos_choice(const json_t *item)
{
    FOR_EACH_MEMBER(setting, value, item)
        if (setting_is_qos_choice(setting))
            return true;
    return false;
}

bool names_have(const char *names, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = names; length && (at = strstr(at, name)); at += length)
        if ((at == names || at[-1] == ',') && (at[length] == ',' || !at[length]))
            return true;
    return false;
}

const char *association_default_qos(const json_t *association)
{
    if (*item_get(association, "DefaultQOS"))
        return item_get(association, "DefaultQOS");
    const char *only = "";
    FOR_EACH_MEMBER(setting, value, association) {
        if (!setting_is_in(setting, "QOS") || !*json_string_value(value))
            continue;
        if (*only)
            return "normal";
        only = setting + strlen("QOS ");
    }
    return only;
}

void item_set_duration(json_t *item, const char *setting, Duration duration)
{
    g_autofree char *text = duration_format_clock((duration + MINUTE - 1) / MINUTE * MINUTE);
    item_set(item, setting, "%s", duration > 0 && duration < UNLIMITED ? text : "");
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void item_set_names(json_t *item, const char *setting, GPtrArray *names)
{
    g_ptr_array_sort(names, by_text);
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH(const char, name, names)
        if (name_index == 0 || !g_str_equal(name, names->pdata[name_index - 1]))
            g_string_append_printf(text, "%s%s", text->len ? "," : "", name);
    item_set(item, setting, "%s", text->str);
}

char *spell_billing(double cpu, double memory_gb, double gpu)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "CPU=%.10g", cpu);
    if (memory_gb > 0)
        g_string_append_printf(text, ",Mem=%.10gG", memory_gb);
    if (gpu > 0)
        g_string_append_printf(text, ",GRES/gpu=%.10g", gpu);
    return g_string_free(text, FALSE);
}

static void difference_destroy(void *difference)
{
    json_decref(((Difference *)difference)->settings);
    g_free(difference);
}

GPtrArray *differences_create(void)
{
    return g_ptr_array_new_with_free_func(difference_destroy);
}

void differences_add(GPtrArray *differences, Difference difference)
{
    g_ptr_array_add(differences, g_memdup2(&difference, sizeof difference));
}

json_t *differences_as_desired(const GPtrArray *differences)
{
    json_t *desired = config_create();
    FOR_EACH(const Difference, each, differences)
        json_object_set_new(config_part(desired, each->part), each->name,
                            each->desired ? json_deep_copy(each->settings) : json_null());
    return desired;
}

char **differences_describe(const GPtrArray *differences)
{
    char **lines = g_new0(char *, differences->len + 1);
    FOR_EACH(const Difference, each, differences)
        lines[each_index] = difference_describe(each);
    return lines;
}

GPtrArray *config_compare(const json_t *live, const json_t *desired)
{
    GPtrArray *differences = differences_create();
    guint removals = 0; /* they come last, and in the opposite order */
    for (ConfigPart part = PART_CONF; part < PART_COUNT; part++)
        FOR_EACH_MEMBER(name, item, config_part(desired, part)) {
            const json_t *before = config_find(live, part, name);
            g_autoptr(json_t) settings = json_object();
            FOR_EACH_MEMBER(setting, value, item)
                if (!g_str_equal(json_string_value(value), item_get(before, setting)))
                    json_object_set(settings, setting, value);
            if (json_is_null(item) ? !before : before && json_object_size(settings) == 0)
                continue;
            Difference found = {.part = part,
                                .name = name,
                                .live = before,
                                .desired = json_is_null(item) ? NULL : item,
                                .settings = g_steal_pointer(&settings)};
            g_ptr_array_insert(differences, (int)(differences->len - removals),
                               g_memdup2(&found, sizeof found));
            removals += !found.desired;
        }
    return differences;
}

/* Returns the desired configuration that would turn `before` into `after`. */
static json_t *changes_between(const json_t *before, const json_t *after)
{
    json_t *desired = json_deep_copy(after);
    for (ConfigPart part = PART_CONF; part < PART_COUNT; part++)
        FOR_EACH_MEMBER(name, item, config_part(before, part)) {
            json_t *now = config_find(desired, part, name);
            if (!now)
                json_object_set_new(config_part(desired, part), name, json_null());
            FOR_EACH_MEMBER(setting, value, now ? item : NULL)
                if (!json_object_get(now, setting))
                    item_set(now, setting, "%s", "");
        }
    return desired;
}

/* Slurm itself ends reservations, moves those that repeat, and resizes one that is changed. */
static bool is_slurms_to_choose(const Difference *difference, const json_t *announcement)
{
    return difference->part == PART_RESERVATION && difference->live &&
           (announcement || !difference->desired ||
            json_object_get(difference->settings, "StartTime"));
}

char **config_find_unannounced(const json_t *before, const json_t *after, const json_t *announced)
{
    g_autoptr(json_t) desired = changes_between(before, after);
    g_autoptr(GPtrArray) differences = config_compare(before, desired);
    char **lines = NULL;
    FOR_EACH(const Difference, each, differences) {
        const json_t *announcement = config_find(announced, each->part, each->name);
        FOR_EACH_MEMBER(setting, value, each->settings)
            if (json_equal(value, json_object_get(announcement, setting)))
                json_object_del(each->settings, setting);
        bool is_announced = !each->desired ? json_is_null(announcement)
                            : !each->live  ? announcement != NULL
                                           : json_object_size(each->settings) == 0;
        if (is_announced || is_slurms_to_choose(each, announcement))
            continue;
        g_autofree char *line = difference_describe(each);
        strv_add(&lines, line);
    }
    return lines;
}

char *config_describe_item(ConfigPart part, const char *name)
{
    g_auto(GStrv) words = g_strsplit(name, " ", 3);
    guint count = g_strv_length(words);
    if (part == PART_MEMBER && count > 1)
        return g_strdup_printf("user %s in %s", words[0], words[1]);
    if (part == PART_PARTITION_MEMBER && count > 2)
        return g_strdup_printf("user %s in %s for partition %s", words[0], words[1], words[2]);
    return part == PART_CONF ? g_strdup(name) : g_strjoin(" ", part_names[part], name, NULL);
}

char *difference_describe(const Difference *difference)
{
    g_autofree char *item = config_describe_item(difference->part, difference->name);
    GString *text = g_string_new(difference_verb(difference));
    g_string_append_printf(text, " %s", item);
    const char *lead = ": ";
    FOR_EACH_MEMBER(setting, value, difference->settings) {
        const char *from = item_get(difference->live, setting);
        const char *to = json_string_value(value);
        if (g_str_equal(to, MARK) || g_str_equal(from, MARK))
            g_string_append_printf(text, "%s%s%s", lead, *to ? "+" : "-", setting);
        else if (difference->live)
            g_string_append_printf(text, "%s%s %s -> %s", lead, setting, *from ? from : "unset",
                                   *to ? to : "unset");
        else
            g_string_append_printf(text, "%s%s %s", lead, setting, to);
        lead = "; ";
    }
    return g_string_free(text, FALSE);
}
