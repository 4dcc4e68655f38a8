#include "slurmctl/undo.h"

#include "base/foreach.h"
#include "slurmctl/apply.h"
#include "slurmctl/command.h"

#include <string.h>

static const char prologue[] =
    "#!/bin/sh\n"
    "# Undoes one 'fatia policy apply'. Undo any later ones first.\n"
    "if ! scontrol show config | grep -qx 'ClusterName *= '%s; then\n"
    "    echo 'This is not the cluster that was changed, or it does not answer.' >&2\n"
    "    exit 1\n"
    "fi\n"
    "status=0\n"
    "run() {\n"
    "    said=$(\"$@\" 2>&1) && return\n"
    "    case $said in *'Nothing '* | *'lready exist'* | *'no change'*) return ;; esac\n"
    "    printf '%%s: %%s\\n' \"$*\" \"$said\" >&2\n"
    "    status=1\n"
    "}\n"
    "has_partition() { scontrol --all show partition \"$1\" >/dev/null 2>&1; }\n";

typedef struct {
    const json_t *live, *pins;
    json_t *changes;  /* the changes that are to be taken back */
    GPtrArray *steps; /* the Differences that are not yet in the script */
    GString *script;
} Undo;

static void put_word(GString *script, const char *word)
{
    g_autofree char *quoted = g_shell_quote(word);
    bool is_plain = *word && g_regex_match_simple("^[\\w=,.:/+%-]+\\z", word, 0, 0);
    g_string_append_printf(script, " %s", is_plain ? word : quoted);
}

static void put_command(GString *script, const char *lead, const char *const *argv)
{
    g_string_append(script, lead);
    for (; *argv; argv++)
        put_word(script, *argv);
    g_string_append_c(script, '\n');
}

/* Writes the waiting steps into the script, so that any later step comes after them. */
static void flush(Undo *undo)
{
    g_autoptr(GPtrArray) commands = slurm_list_commands(undo->live, undo->steps);
    FOR_EACH(const char *const, argv, commands)
        put_command(undo->script, "run", argv);
    g_ptr_array_set_size(undo->steps, 0);
}

/* Takes ownership of `settings`. A NULL `live` creates the item. */
static void add_step(Undo *undo, ConfigPart part, const char *name, const json_t *live,
                     json_t *settings)
{
    differences_add(undo->steps,
                    (Difference){part, name, live, .desired = settings, .settings = settings});
}

/* Takes ownership of `settings`. */
static void add_change(Undo *undo, ConfigPart part, const char *name, json_t *settings)
{
    if (json_object_size(settings) > 0)
        add_step(undo, part, name, settings, settings);
    else
        json_decref(settings);
}

/* Takes ownership of `settings`. */
static void add_creation(Undo *undo, ConfigPart part, const char *name, json_t *settings)
{
    FOR_EACH_MEMBER(setting, value, settings)
        if (!*json_string_value(value))
            json_object_del(settings, setting);
    add_step(undo, part, name, NULL, settings);
}

static json_t *earlier_values(const json_t *before, const json_t *change)
{
    json_t *settings = json_object();
    FOR_EACH_MEMBER(setting, value, change)
        item_set(settings, setting, "%s", item_get(before, setting));
    return settings;
}

static void restore_qos(Undo *undo)
{
    FOR_EACH_MEMBER(name, before, config_part(undo->live, PART_QOS)) {
        const json_t *change = config_find(undo->changes, PART_QOS, name);
        if (json_is_null(change))
            add_creation(undo, PART_QOS, name, json_deep_copy(before));
        else if (json_object_size(change) > 0) /* with `before`, for the rest of its lists */
            add_step(undo, PART_QOS, name, before, earlier_values(before, change));
    }
    flush(undo);
}

static void recreate_association(Undo *undo, ConfigPart part, const char *name,
                                 const json_t *before)
{
    json_t *settings = item_merge(config_own(undo->live, part, name), NULL);
    FOR_EACH_MEMBER(setting, value, settings)
        if (setting_is_in(setting, "Coordinators")) /* restore_users adds them */
            json_object_del(settings, setting);
    for (const char *const *text = ARGV("Description", "Organization", "Comment", "Flags"); *text;
         text++)
        item_set(settings, *text, "%s", item_get(before, *text));
    g_autofree char *user = g_strndup(name, strcspn(name, " "));
    if (part == PART_MEMBER && json_is_null(config_find(undo->changes, PART_USER, user))) {
        g_autofree char *keys = item_marked(config_find(undo->live, PART_USER, user), "WCKey");
        item_set(settings, "WCKeys", "%s", keys);
    }
    add_creation(undo, part, name, settings);
}

/* Whether the association's own list of QoS, or its default, may have been changed. */
static bool has_new_choice(const Undo *undo, ConfigPart part, const char *name)
{
    FOR_EACH_ITEM(qos, item_get(config_own(undo->live, part, name), "QOS"))
        if (json_is_null(config_find(undo->changes, PART_QOS, qos + strspn(qos, "+-"))))
            return true;
    return (part == PART_MEMBER && item_has_qos_choice(config_find(undo->changes, part, name))) ||
           config_find(undo->pins, part, name);
}

/* What is inherited comes back with the account's old parent. */
static void restore_association(Undo *undo, ConfigPart part, const char *name, const json_t *before)
{
    const json_t *change = config_find(undo->changes, part, name);
    const json_t *own = config_own(undo->live, part, name);
    if (json_is_null(change)) {
        recreate_association(undo, part, name, before);
        return;
    }
    if (json_object_get(change, "Parent"))
        add_change(undo, part, name, JSON_OF({"Parent", json_string(item_get(before, "Parent"))}));
    /* Changes such as "+long" add to those that are there, so the list is emptied first. */
    const char *list = item_get(own, "QOS");
    if ((*list == '+' || *list == '-') && has_new_choice(undo, part, name)) {
        add_change(undo, part, name,
                   JSON_OF({"QOS", json_string("")}, {"DefaultQOS", json_string("")}));
        flush(undo);
    }
    json_t *settings = json_object();
    FOR_EACH_MEMBER(setting, value, change)
        if (g_str_has_prefix(setting, "Grp") || g_str_equal(setting, "Fairshare"))
            item_set(settings, setting, "%s", item_get(before, setting));
    if (has_new_choice(undo, part, name)) {
        item_set(settings, "QOS", "%s", list);
        item_set(settings, "DefaultQOS", "%s", item_get(own, "DefaultQOS"));
    }
    add_change(undo, part, name, settings);
}

static void restore_users(Undo *undo)
{
    FOR_EACH_MEMBER(name, before, config_part(undo->live, PART_USER)) {
        const json_t *change = config_find(undo->changes, PART_USER, name);
        json_t *settings = earlier_values(before, json_is_null(change) ? before : change);
        FOR_EACH_MEMBER(setting, value, settings)
            if (setting_is_in(setting, "WCKey") ||
                (g_str_equal(setting, "DefaultAccount") && !*json_string_value(value)))
                json_object_del(settings, setting);
        add_change(undo, PART_USER, name, settings);
    }
    flush(undo);
    FOR_EACH_MEMBER(name, before, config_part(undo->live, PART_ACCOUNT)) {
        g_autofree char *coordinators =
            item_marked(config_own(undo->live, PART_ACCOUNT, name), "Coordinators");
        g_autofree char *account = g_strconcat("account=", name, NULL);
        g_autofree char *names = g_strconcat("names=", coordinators, NULL);
        if (*coordinators && json_is_null(config_find(undo->changes, PART_ACCOUNT, name)))
            put_command(undo->script, "run",
                        ARGV("sacctmgr", "--immediate", "add", "coordinator", account, names));
    }
}

/* Puts the settings as scontrol takes them. */
static void respell_partition(const Undo *undo, const char *name, json_t *settings)
{
    const json_t *before = config_find(undo->live, PART_PARTITION, name);
    const char *sets = item_get(before, "NodeSets");
    const char *max_time = item_get(before, "MaxTime");
    if (json_object_get(settings, "Nodes") && g_str_equal(sets, "ALL"))
        item_set(settings, "Nodes", "ALL");
    else if (json_object_get(settings, "Nodes") && *sets)
        item_set(settings, "Nodes", "%s,%s", sets, item_get(before, "Nodes"));
    if (json_object_get(settings, "DefMemPerCPU") &&
        !*item_get(config_own(undo->live, PART_PARTITION, name), "DefMemPerCPU")) {
        json_object_del(settings, "DefMemPerCPU");
        item_set(settings, "DefMemPerNode", "%s", item_get(before, "DefMemPerNode"));
    }
    if (json_is_at(settings, "DefaultTime", ""))
        item_set(settings, "DefaultTime", "%s", max_time);
    for (const char *const *key =
             ARGV("NodeSets", "SuspendTime", "SuspendTimeout", "ResumeTimeout");
         *key; key++)
        json_object_del(settings, *key);
}

static void put_partition_test(Undo *undo, const char *name, const char *then)
{
    g_string_append(undo->script, "has_partition");
    put_word(undo->script, name);
    g_string_append(undo->script, then);
}

static void restore_partitions(Undo *undo)
{
    FOR_EACH_MEMBER(name, change, config_part(undo->changes, PART_PARTITION)) {
        const json_t *before = config_find(undo->live, PART_PARTITION, name);
        if (!before)
            continue;
        json_t *settings = earlier_values(before, json_is_null(change) ? before : change);
        respell_partition(undo, name, settings);
        if (json_is_null(change)) {
            put_partition_test(undo, name, " || ");
            add_creation(undo, PART_PARTITION, name, settings);
        } else {
            add_change(undo, PART_PARTITION, name, settings);
        }
        flush(undo);
    }
}

/* The jobs that waited at the time get the QoS that each had. */
static void restore_qos_of_jobs(Undo *undo, const char *member)
{
    g_autofree char *prefix = g_strconcat(member, " ", NULL);
    FOR_EACH_MEMBER(setting, value, config_find(undo->live, PART_FACTS, SLURM_CONF)) {
        const char *terms = json_string_value(value);
        if (!setting_is_in(setting, "WaitingJob") || !g_str_has_prefix(terms, prefix))
            continue;
        g_autofree char *job = g_strconcat("JobId=", strchr(setting, ' ') + 1, NULL);
        g_autofree char *qos = g_strconcat("QOS=", terms + strlen(prefix), NULL);
        put_command(undo->script, "2>/dev/null", ARGV("scontrol", "update", job, qos));
    }
}

/* apply.c moves waiting jobs into a quota's QoS, or out of it. This moves them back. */
static void restore_waiting_jobs(Undo *undo)
{
    FOR_EACH_MEMBER(name, change, config_part(undo->changes, PART_MEMBER)) {
        const char *from = item_get(change, "DefaultQOS");
        const char *to = association_default_qos(config_find(undo->live, PART_MEMBER, name));
        if (!*from || !*to ||
            !(g_str_has_prefix(from, QUOTA_QOS_PREFIX) || g_str_has_prefix(to, QUOTA_QOS_PREFIX)))
            continue;
        restore_qos_of_jobs(undo, name);
        g_auto(GStrv) words = g_strsplit(name, " ", 2);
        g_autofree char *setting = g_strconcat("QOS=", to, NULL);
        put_command(undo->script, "2>/dev/null",
                    ARGV("squeue", "--all", "--noheader", "--states=PENDING", "--format=%A",
                         "--user", words[0], "--account", words[1], "--qos", from));
        g_string_insert(undo->script, (gssize)undo->script->len - 1, " |");
        put_command(undo->script, "    xargs -r -I@ scontrol update JobId=@", ARGV(setting));
    }
}

static void remove_additions(Undo *undo, const GPtrArray *differences)
{
    for (guint i = differences->len; i-- > 0;) {
        const Difference *each = differences->pdata[i];
        g_autofree char *named = g_strconcat("ReservationName=", each->name, NULL);
        if (each->live)
            continue;
        if (each->part == PART_RESERVATION) {
            put_command(undo->script, "run", ARGV("scontrol", "delete", named));
            continue;
        }
        if (each->part == PART_PARTITION)
            put_partition_test(undo, each->name, " && ");
        differences_add(
            undo->steps,
            (Difference){.part = each->part, .name = each->name, .live = each->desired});
        if (each->part == PART_PARTITION)
            flush(undo);
    }
    flush(undo);
}

char *slurm_undo_script(const json_t *live, const GPtrArray *differences, const json_t *pins,
                        const char *include_step)
{
    g_autoptr(json_t) changes = differences_as_desired(differences);
    g_autoptr(GPtrArray) steps = differences_create();
    g_autofree char *cluster = g_shell_quote(config_fact(live, "ClusterName"));
    Undo undo = {.live = live,
                 .pins = pins,
                 .changes = changes,
                 .steps = steps,
                 .script = g_string_new(NULL)};
    g_string_printf(undo.script, prologue, cluster);
    restore_qos(&undo);
    for (ConfigPart part = PART_ACCOUNT; part <= PART_PARTITION_MEMBER; part++) {
        FOR_EACH_MEMBER(name, before, config_part(live, part))
            restore_association(&undo, part, name, before);
        flush(&undo);
    }
    restore_users(&undo);
    restore_partitions(&undo);
    restore_waiting_jobs(&undo);
    g_string_append(undo.script, include_step); /* before any QoS that the file names is removed */
    remove_additions(&undo, differences);
    g_string_append(undo.script, "exit $status\n");
    return g_string_free(undo.script, FALSE);
}
