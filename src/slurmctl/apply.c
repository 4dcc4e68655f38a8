#include "slurmctl/apply.h"

#include "base/foreach.h"
#include "slurmctl/command.h"

#include <string.h>

enum { MAX_NAMES_AT_ONCE = 200 };

static const char *spell_unset(const Difference *difference, const char *setting)
{
    static const char *const words[][2] = {{"AdminLevel", "None"},   {"AllowAccounts", "ALL"},
                                           {"AllowQos", "ALL"},      {"Default", "NO"},
                                           {"MaxTime", "UNLIMITED"}, {"DefaultTime", "UNLIMITED"},
                                           {"DefMemPerNode", "0"},   {"PreemptMode", "cluster"},
                                           {"GraceTime", "0"},       {"QOS", ""},
                                           {"Preempt", ""}};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_str_equal(setting, words[i][0]))
            return words[i][1];
    return difference->part == PART_PARTITION ? "" : "-1";
}

/* The entries of a list go into one argument: "QOS+=a,b", or "MaxTRESPU=cpu=4,mem=-1". */
static void add_settings(char ***argv, const Difference *difference)
{
    g_autoptr(json_t) arguments = json_object();
    FOR_EACH_MEMBER(setting, value, difference->settings) {
        const char *to = json_string_value(value);
        const char *text = *to ? to : spell_unset(difference, setting);
        const char *entry = strchr(setting, ' ');
        bool is_bare = entry && !strstr(setting, "TRES");
        const char *sign = *to ? "+" : "-";
        g_autofree char *key = g_strdup_printf("%.*s%s", (int)strcspn(setting, " "), setting,
                                               is_bare && difference->live ? sign : "");
        const char *before = item_get(arguments, key);
        item_set(arguments, key, "%s%s%s%s%s", before, *before ? "," : "", entry ? entry + 1 : "",
                 entry && !is_bare ? "=" : "", is_bare ? "" : text);
    }
    FOR_EACH_MEMBER(key, value, arguments)
        strv_add_printf(argv, "%s=%s", key, json_string_value(value));
}

typedef struct {
    const Difference *difference; /* the first one, if the command serves several */
    char **argv;
    guint name_count;
} ApplyCommand;

enum { NAME_INDEX = 5 }; /* of "name=" in a command of sacctmgr */

static void command_destroy(void *data)
{
    ApplyCommand *command = data;
    g_strfreev(command->argv);
    g_free(command);
}

/* QoS and an admin's level are the same on every cluster. An account that is deleted from a named
 * cluster stays in the list of accounts. */
static bool names_cluster(const json_t *live, const Difference *difference)
{
    if (difference->part == PART_ACCOUNT && !difference->desired)
        return !g_str_equal(config_fact(live, "ClusterCount"), "1");
    if (difference->part == PART_USER && difference->desired)
        return json_object_get(difference->settings, "DefaultAccount");
    return difference->part != PART_QOS;
}

/* The command has an empty "name=", which the caller completes. */
static char **sacctmgr_command(const json_t *live, const Difference *difference)
{
    ConfigPart part = difference->part;
    bool is_member = part == PART_MEMBER || part == PART_PARTITION_MEMBER;
    const char *verb = !difference->live ? "add" : difference->desired ? "modify" : "delete";
    g_auto(GStrv) words = g_strsplit(difference->name, " ", -1);
    char **argv = g_strdupv((char **)ARGV("sacctmgr", "--immediate", "--quiet", verb,
                                          is_member ? "user" : part_names[part], "name="));
    if (is_member)
        strv_add_printf(&argv, "account=%s", words[1]);
    /* Without an empty partition, it would match the associations for single partitions too. */
    if (part == PART_PARTITION_MEMBER || (is_member && difference->live))
        strv_add_printf(&argv, "partition=%s", words[2] ? words[2] : "");
    if (names_cluster(live, difference))
        strv_add_printf(&argv, "cluster=%s", config_fact(live, "ClusterName"));
    if (difference->live && difference->desired)
        strv_add(&argv, "set");
    add_settings(&argv, difference);
    return argv;
}

typedef struct {
    const json_t *live;
    GPtrArray *commands;
    GHashTable *open; /* by their words, the commands of this part that can take more names */
    ConfigPart part;
} CommandBatch;

/* Each call of sacctmgr takes a while, so the differences of a part that are alike share one. A
 * removal does not, as one user's job would block all. Nor does an account's move, since the
 * order of moves matters. */
static void add_sacctmgr(CommandBatch *batch, const Difference *original,
                         const Difference *difference)
{
    g_auto(GStrv) argv = sacctmgr_command(batch->live, difference);
    g_autofree char *key = g_strjoinv("\n", argv);
    if (batch->part != difference->part)
        g_hash_table_remove_all(batch->open);
    batch->part = difference->part;
    ApplyCommand *command = g_hash_table_lookup(batch->open, key);
    if (!command || command->name_count == MAX_NAMES_AT_ONCE || !difference->desired ||
        (difference->live && json_object_get(difference->settings, "Parent"))) {
        command = g_new(ApplyCommand, 1);
        *command = (ApplyCommand){original, g_steal_pointer(&argv)};
        g_ptr_array_add(batch->commands, command);
        g_hash_table_replace(batch->open, g_steal_pointer(&key), command);
    }
    g_autofree char *names = command->argv[NAME_INDEX];
    command->argv[NAME_INDEX] =
        g_strdup_printf("%s%s%.*s", names, command->name_count++ ? "," : "",
                        (int)strcspn(difference->name, " "), difference->name);
}

/* Returns a copy of the settings, with only those of the list or with only the others. */
static json_t *filter_settings(const json_t *settings, const char *list, bool is_in)
{
    json_t *some = json_object();
    FOR_EACH_MEMBER(setting, value, settings)
        if (setting_is_in(setting, list) == is_in)
            json_object_set(some, setting, value);
    return some;
}

/* Preempt is always given whole. "+=" empties it if a name is in it already, and fails for a few
 * hundred names. */
static json_t *qos_settings(const json_t *live, const json_t *changes)
{
    json_t *settings = filter_settings(changes, "Preempt", false);
    g_autoptr(json_t) after = item_merge(live, changes);
    g_autofree char *list = item_marked(after, "Preempt");
    if (json_object_size(settings) < json_object_size(changes))
        item_set(settings, "Preempt", "%s", list);
    return settings;
}

/* A QoS can preempt only those that exist, so all are added before any gets its list. */
static void add_new_qos(CommandBatch *batch, const GPtrArray *differences, bool is_list)
{
    FOR_EACH(const Difference, each, differences) {
        if (each->part != PART_QOS || each->live)
            continue;
        g_autoptr(json_t) chosen = filter_settings(each->settings, "Preempt", is_list);
        g_autoptr(json_t) settings = qos_settings(NULL, chosen);
        Difference some = *each;
        some.live = is_list ? each->desired : NULL;
        some.settings = settings;
        if (!is_list || json_object_size(settings) > 0)
            add_sacctmgr(batch, each, &some);
    }
}

/* A user who has a list of QoS gets the whole new one: after "+=" and "-=" together, Slurm may make
 * them inherit instead. One who inherits gets the changes. But Slurm keeps "-long" for them once
 * long has been added and taken away, so one who comes back to their account's QoS is reset. */
static json_t *member_settings(const json_t *live, const Difference *member)
{
    const char *own = item_get(config_own(live, member->part, member->name), "QOS");
    const json_t *parent = config_parent(live, member->part, member->name);
    g_autoptr(json_t) marks = filter_settings(member->settings, "QOS", true);
    g_autoptr(json_t) after = item_merge(member->live, member->settings);
    g_autoptr(json_t) open = filter_settings(after, "QOS", true);
    g_autoptr(json_t) inherited = filter_settings(parent, "QOS", true);
    bool has_list = !strchr("+-", *own);
    if (json_object_size(marks) == 0 || !*own || (!has_list && !json_equal(open, inherited)))
        return json_incref(member->settings);
    json_t *settings = filter_settings(member->settings, "QOS", false);
    g_autofree char *list = item_marked(open, "QOS");
    item_set(settings, "QOS", "%s", has_list ? list : "");
    if (!has_list && json_is_at(settings, "DefaultQOS", item_get(parent, "DefaultQOS")))
        item_set(settings, "DefaultQOS", "%s", "");
    return settings;
}

/* Slurm creates a user with their first membership, and removes the memberships with the user. */
static bool needs_sacctmgr(const Difference *difference, GHashTable *removed_users)
{
    g_autofree char *user = g_strndup(difference->name, strcspn(difference->name, " "));
    if (difference->part == PART_QOS || difference->part == PART_USER)
        return difference->live;
    return part_is_association(difference->part) &&
           (difference->part == PART_ACCOUNT || !g_hash_table_contains(removed_users, user));
}

static char **scontrol_command(const Difference *difference)
{
    bool is_partition = difference->part == PART_PARTITION;
    const char *verb = !difference->live ? "create" : difference->desired ? "update" : "delete";
    char **argv = g_strdupv((char **)ARGV("scontrol", verb));
    strv_add_printf(&argv, "%sName=%s", is_partition ? "Partition" : "Reservation",
                    difference->name);
    if (is_partition && !difference->live) /* as slurm.conf would give it */
        strv_add(&argv, "MinNodes=0");
    add_settings(&argv, difference);
    return argv;
}

static GPtrArray *make_commands(const json_t *live, const GPtrArray *differences)
{
    g_autoptr(GHashTable) open = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) removed_users = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(const Difference, each, differences)
        if (each->part == PART_USER && !each->desired)
            g_hash_table_add(removed_users, (char *)each->name);
    CommandBatch batch = {live, g_ptr_array_new_with_free_func(command_destroy), open};
    add_new_qos(&batch, differences, false);
    add_new_qos(&batch, differences, true);
    FOR_EACH(const Difference, each, differences)
        if (each->part >= PART_PARTITION) {
            ApplyCommand command = {each, scontrol_command(each)};
            g_ptr_array_add(batch.commands, g_memdup2(&command, sizeof command));
        } else if (needs_sacctmgr(each, removed_users)) {
            g_autoptr(json_t) settings = NULL;
            if (each->part == PART_MEMBER)
                settings = member_settings(live, each);
            else if (each->part == PART_QOS)
                settings = qos_settings(each->live, each->settings);
            Difference spelt = *each;
            if (settings)
                spelt.settings = settings;
            add_sacctmgr(&batch, each, &spelt);
        }
    return batch.commands;
}

GPtrArray *slurm_list_commands(const json_t *live, const GPtrArray *differences)
{
    g_autoptr(GPtrArray) commands = make_commands(live, differences);
    GPtrArray *list = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    FOR_EACH(ApplyCommand, command, commands)
        if (command->difference->part != PART_RESERVATION)
            g_ptr_array_add(list, g_steal_pointer(&command->argv));
    return list;
}

static void update_waiting_jobs(const char *const *squeue, const char *setting)
{
    g_auto(SlurmTable) waiting = {0};
    slurm_print(squeue, ARGV("JobID"), &waiting, NULL);
    for (char **id = waiting.cells; id < waiting.end; id++) {
        g_autofree char *job = g_strconcat("JobId=", *id, NULL);
        slurm_do(ARGV("scontrol", "update", job, setting), NULL); /* it may have started */
    }
}

/* Whoever gets a quota, or loses it, can no longer use the QoS that their jobs wait in. A job that
 * goes by an association for its partition still can. */
static void follow_quota(const json_t *live, const Difference *member)
{
    const char *qos = item_get(member->settings, "DefaultQOS");
    if (member->part != PART_MEMBER || !member->live || !*qos ||
        !(g_str_has_prefix(qos, QUOTA_QOS_PREFIX) ||
          g_str_has_prefix(item_get(member->live, "DefaultQOS"), QUOTA_QOS_PREFIX)))
        return;
    g_auto(GStrv) names = g_strsplit(member->name, " ", 2);
    g_autoptr(json_t) partitions = json_object();
    FOR_EACH_MEMBER(name, partition, config_part(live, PART_PARTITION)) {
        g_autofree char *special = g_strjoin(" ", member->name, name, NULL);
        item_mark(partitions, "in", name, !config_find(live, PART_PARTITION_MEMBER, special));
    }
    g_autofree char *list = item_marked(partitions, "in");
    g_autofree char *setting = g_strconcat("QOS=", qos, NULL);
    if (*list)
        update_waiting_jobs(ARGV("squeue", "--all", "--states=PENDING", "--user", names[0],
                                 "--account", names[1], "--partition", list),
                            setting);
}

/* Waiting jobs that name it would block its deletion, so they go to the ordinary queue. Running
 * ones block it too, and then it is only ended, whether or not it has begun. */
static bool remove_reservation(const char *name, GError **error)
{
    g_autofree char *named = g_strconcat("ReservationName=", name, NULL);
    update_waiting_jobs(ARGV("squeue", "--all", "--states=PENDING", "--reservation", name),
                        "ReservationName=");
    return slurm_do(ARGV("scontrol", "delete", named), NULL) ||
           slurm_do(ARGV("scontrol", "update", named, "EndTime=now"), NULL) ||
           slurm_do(ARGV("scontrol", "update", named, "StartTime=now", "EndTime=now+1"), error);
}

bool slurm_apply(const json_t *live, const GPtrArray *differences, GError **error)
{
    g_autoptr(GPtrArray) commands = make_commands(live, differences);
    bool is_done = true;
    FOR_EACH(const ApplyCommand, command, commands) {
        GError **first = is_done ? error : NULL;
        if (command->difference->part == PART_RESERVATION && !command->difference->desired
                ? remove_reservation(command->difference->name, first)
                : slurm_do((const char *const *)command->argv, first))
            continue;
        g_autofree char *what = difference_describe(command->difference);
        g_prefix_error(first, "cannot %.*s: ", (int)strcspn(what, ":"), what);
        is_done = false;
    }
    FOR_EACH(const Difference, each, differences)
        follow_quota(live, each);
    return is_done;
}
