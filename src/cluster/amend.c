#include "cluster/amend.h"

#include "base/each.h"
#include "base/record.h"
#include "cluster/command.h"

#include <string.h>

enum { MOST_NAMES_AT_ONCE = 200 };

G_GNUC_PRINTF(2, 3) static void add_argument(char ***argv, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *argument = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    texts_add(argv, argument);
}

static const char *spell_unset(const Difference *difference, const char *setting)
{
    static const char *const words[][2] = {
        {"AdminLevel", "None"},   {"AllowAccounts", "ALL"},     {"Default", "NO"},
        {"MaxTime", "UNLIMITED"}, {"DefaultTime", "UNLIMITED"}, {"QoS", ""}};
    /* No update takes a default time away, but the longest comes to the same. */
    if (g_str_equal(setting, "DefaultTime") && *item_get(difference->wished, "MaxTime"))
        return item_get(difference->wished, "MaxTime");
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_str_equal(setting, words[i][0]))
            return words[i][1];
    return "-1";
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
        g_autofree char *key = g_strdup_printf("%.*s%s", (int)strcspn(setting, " "), setting,
                                               !is_bare || !difference->live ? ""
                                               : *to                         ? "+"
                                                                             : "-");
        const char *before = item_get(arguments, key);
        item_set(arguments, key, "%s%s%s%s%s", before, *before ? "," : "", entry ? entry + 1 : "",
                 entry && !is_bare ? "=" : "", is_bare ? "" : text);
    }
    FOR_EACH_MEMBER(key, value, arguments)
        add_argument(argv, "%s=%s", key, json_string_value(value));
}

enum { NAME_PLACE = 5 }; /* in the result of the next */

/* With "name=", for the caller to complete. */
static char **sacctmgr_command(const Difference *difference, const char *cluster)
{
    Part part = difference->part;
    const char *verb = !difference->live ? "add" : difference->wished ? "modify" : "delete";
    const char *account = strchr(difference->name, ' ');
    char **argv =
        g_strdupv((char **)ARGV("sacctmgr", "--immediate", "--quiet", verb,
                                part == PART_MEMBER ? "user" : part_names[part], "name="));
    if (account)
        add_argument(&argv, "account=%s", account + 1);
    /* An admin's level is the same on every cluster. */
    if (part != PART_QOS && !(part == PART_USER && difference->wished &&
                              !json_object_get(difference->settings, "DefaultAccount")))
        add_argument(&argv, "cluster=%s", cluster);
    if (difference->live && difference->wished)
        texts_add(&argv, "set");
    add_settings(&argv, difference);
    return argv;
}

/* Each call of sacctmgr takes a while, so the later differences of the part that are alike go with
 * this one, and are struck from `commands`. */
static bool amend_alike(const GPtrArray *differences, char ***commands, guint first, GError **error)
{
    const Difference *leader = differences->pdata[first];
    g_auto(GStrv) argv = g_steal_pointer(&commands[first]);
    GString *names = g_string_new("name=");
    g_string_append_len(names, leader->name, (gssize)strcspn(leader->name, " "));
    for (guint i = first + 1, count = 1; i < differences->len && count < MOST_NAMES_AT_ONCE; i++) {
        const Difference *other = differences->pdata[i];
        if (other->part != leader->part || !leader->wished) /* one user's job would block all */
            break;
        if (!commands[i] || !texts_equal(commands[i], argv))
            continue;
        g_string_append_printf(names, ",%.*s", (int)strcspn(other->name, " "), other->name);
        g_clear_pointer(&commands[i], g_strfreev);
        count++;
    }
    g_free(argv[NAME_PLACE]);
    argv[NAME_PLACE] = g_string_free(names, FALSE);
    return slurm_do((const char *const *)argv, error);
}

static void update_waiting_jobs(const char *const *squeue, const char *setting)
{
    g_auto(Printout) waiting = {0};
    slurm_print(squeue, ARGV("JobID"), &waiting, NULL);
    for (guint i = 0; i < waiting.height; i++) {
        g_autofree char *job = g_strconcat("JobId=", waiting.cells[i], NULL);
        slurm_do(ARGV("scontrol", "update", job, setting), NULL); /* it may have started */
    }
}

/* Whoever gets a quota, or loses it, can no longer use the QoS that their jobs wait in. */
static void follow_quota(const Difference *member)
{
    const char *qos = item_get(member->settings, "DefaultQOS");
    if (!member->live || !*qos ||
        !(g_str_has_prefix(qos, QUOTA_QOS_PREFIX) ||
          g_str_has_prefix(item_get(member->live, "DefaultQOS"), QUOTA_QOS_PREFIX)))
        return;
    g_auto(GStrv) names = g_strsplit(member->name, " ", 2);
    g_autofree char *setting = g_strconcat("QOS=", qos, NULL);
    update_waiting_jobs(
        ARGV("squeue", "--all", "--states=PENDING", "--user", names[0], "--account", names[1]),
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

static bool amend_by_scontrol(const Difference *difference, GError **error)
{
    bool is_partition = difference->part == PART_PARTITION;
    if (!is_partition && !difference->wished)
        return remove_reservation(difference->name, error);
    const char *verb = !difference->live ? "create" : difference->wished ? "update" : "delete";
    g_auto(GStrv) argv = g_strdupv((char **)ARGV("scontrol", verb));
    add_argument(&argv, "%sName=%s", is_partition ? "Partition" : "Reservation", difference->name);
    add_settings(&argv, difference);
    return slurm_do((const char *const *)argv, error);
}

bool slurm_amend(const json_t *live, const GPtrArray *differences, GError **error)
{
    g_autofree char ***commands = g_new0(char **, differences->len + 1);
    /* A user comes into being with their first membership. */
    FOR_EACH(const Difference, each, differences)
        if (each->part >= PART_QOS && each->part <= PART_USER &&
            (each->part != PART_USER || each->live))
            commands[each_index] = sacctmgr_command(each, setup_fact(live, "ClusterName"));

    bool is_done = true;
    FOR_EACH(const Difference, each, differences) {
        GError **first = is_done ? error : NULL;
        if (each->part >= PART_PARTITION
                ? amend_by_scontrol(each, first)
                : !commands[each_index] || amend_alike(differences, commands, each_index, first))
            continue;
        g_autofree char *what = difference_describe(each);
        g_prefix_error(first, "cannot %.*s: ", (int)strcspn(what, ":"), what);
        is_done = false;
    }
    FOR_EACH(const Difference, each, differences)
        follow_quota(each);
    return is_done;
}
