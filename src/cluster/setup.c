#include "cluster/setup.h"

#include "base/each.h"
#include "base/scan.h"

#include <stdio.h>
#include <string.h>

#define MARK "yes"

const char *const part_names[PART_COUNT] = {"facts",  "node", "conf",      "qos",        "account",
                                            "member", "user", "partition", "reservation"};

json_t *setup_create(void)
{
    json_t *setup = json_object();
    for (Part part = 0; part < PART_COUNT; part++)
        json_object_set_new(setup, part_names[part], json_object());
    return setup;
}

json_t *setup_part(const json_t *setup, Part part)
{
    return json_object_get(setup, part_names[part]);
}

json_t *setup_find(const json_t *setup, Part part, const char *name)
{
    return json_object_get(setup_part(setup, part), name);
}

json_t *setup_add(json_t *setup, Part part, const char *name)
{
    if (!setup_find(setup, part, name))
        json_object_set_new(setup_part(setup, part), name, json_object());
    return setup_find(setup, part, name);
}

const char *setup_fact(const json_t *setup, const char *name)
{
    return item_get(setup_find(setup, PART_FACTS, SLURM_CONF), name);
}

int setup_version(const json_t *setup)
{
    const char *text = setup_fact(setup, "SLURM_VERSION");
    int64_t year = 0;
    int64_t month = 0;
    bool is_read =
        scan_number(&text, 99, &year) && scan_word(&text, ".") && scan_number(&text, 99, &month);
    return is_read ? (int)(100 * year + month) : 0;
}

char *setup_label(Part part, const char *name, const char *setting)
{
    char *label = part == PART_CONF ? g_strjoin(".", part_names[part], setting, NULL)
                                    : g_strjoin(".", part_names[part], name, setting, NULL);
    return g_strdelimit(label, " /:", '.');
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
        if (g_str_has_prefix(setting, list) && setting[strlen(list)] == ' ' &&
            *json_string_value(value))
            g_string_append_printf(names, "%s%s", names->len ? "," : "",
                                   setting + strlen(list) + 1);
    return g_string_free(names, FALSE);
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

GPtrArray *setup_compare(const json_t *live, const json_t *wished)
{
    GPtrArray *differences = g_ptr_array_new_with_free_func(difference_destroy);
    guint removals = 0; /* they come last, and in the opposite order */
    for (Part part = PART_CONF; part < PART_COUNT; part++)
        FOR_EACH_MEMBER(name, item, setup_part(wished, part)) {
            const json_t *before = setup_find(live, part, name);
            g_autoptr(json_t) settings = json_object();
            FOR_EACH_MEMBER(setting, value, item)
                if (!g_str_equal(json_string_value(value), item_get(before, setting)))
                    json_object_set(settings, setting, value);
            if (json_is_null(item) ? !before : before && json_object_size(settings) == 0)
                continue;
            Difference found = {part, json_object_iter_key(name_at), before,
                                json_is_null(item) ? NULL : item, g_steal_pointer(&settings)};
            g_ptr_array_insert(differences, (int)(differences->len - removals),
                               g_memdup2(&found, sizeof found));
            removals += !found.wished;
        }
    return differences;
}

char *setup_describe_item(Part part, const char *name)
{
    int length = (int)strcspn(name, " ");
    return part == PART_CONF     ? g_strdup(name)
           : part == PART_MEMBER ? g_strdup_printf("user %.*s in%s", length, name, name + length)
                                 : g_strjoin(" ", part_names[part], name, NULL);
}

char *difference_describe(const Difference *difference)
{
    g_autofree char *item = setup_describe_item(difference->part, difference->name);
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
