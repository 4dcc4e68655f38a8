#include "slurmctl/access.h"

#include "base/error.h"
#include "model/health_check.h"
#include "slurmctl/command.h"

#include <string.h>

/* The last version that is known to print the PrivateData of slurmdbd.conf. 26.05 prints that of
 * slurm.conf in its place. */
#define LAST_TO_SHOW_ACCOUNTS_PRIVACY 24.11

#define ACCOUNTS_HEADING "\nSlurmDBD configuration:"

/* The first word after "Key = " at the start of a line; NULL if there is no such line. */
static char *find_setting(const char *text, const char *key)
{
    g_autofree char *pattern = g_strdup_printf("^%s *= *([^\\s(]*)", key);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* Returns the value, which belongs to `rules`. */
static const char *keep_setting(json_t *rules, const char *name, const char *text, const char *key)
{
    g_autofree char *value = find_setting(text, key);
    json_object_set_new(rules, name, json_of_text(value));
    return json_text_at(rules, name);
}

static bool is_operator_level(const char *level)
{
    return g_str_has_prefix(level, "Operator") || g_str_has_prefix(level, "Administrator");
}

static bool is_slurm_user(const char *text, const char *user)
{
    g_autofree char *slurm_user = find_setting(text, "SlurmUser");
    return g_str_equal(user, ROOT) || g_strcmp0(user, slurm_user) == 0;
}

static bool refuse(const char *daemon, const char *user, GError **error)
{
    return fail(error, ERROR_DENIED,
                "%s may hide private data from fatiad's user, %s, who is not a Slurm administrator",
                daemon, user);
}

/* The controller has its own copy of the users, which may be behind that of the accounts. */
static bool check_level_in_controller(const char *user, GError **error)
{
    g_autofree char *filter = g_strconcat("users=", user, NULL);
    g_autofree char *text = slurm_run(ARGV("scontrol", "show", "assoc_mgr", "flags=users", filter),
                                      SLURM_TIMEOUT, error);
    if (!text)
        return false;
    g_autofree char *start = g_strdup_printf("\nUserName=%s(", user);
    const char *record = strstr(text, start);
    const char *level = record ? strstr(record, "AdminLevel=") : NULL;
    return (level && is_operator_level(level + strlen("AdminLevel="))) ||
           refuse("slurmctld", user, error);
}

bool slurm_check_controller_access(json_t *rules, const char *user, bool *tracks_gpus,
                                   GError **error)
{
    g_autofree char *text = slurm_run(ARGV("scontrol", "show", "config"), SLURM_TIMEOUT, error);
    if (!text)
        return false;
    if (!keep_setting(rules, "slurm_user", text, "SlurmUser"))
        return fail(error, ERROR_FAILED,
                    "the scontrol on PATH is not Slurm's own; put Slurm's commands first");
    g_autofree char *tres = find_setting(text, "AccountingStorageTRES");
    *tracks_gpus = tres && g_regex_match_simple("(^|,)gres/gpu(,|$)", tres, 0, 0);
    return !privacy_parse(keep_setting(rules, "controller", text, "PrivateData")) ||
           is_slurm_user(text, user) || check_level_in_controller(user, error);
}

static bool check_level_in_accounts(const char *user, GError **error)
{
    g_autofree char *filter = g_strconcat("names=", user, NULL);
    g_auto(SlurmTable) table = {0};
    if (!slurm_print(ARGV("sacctmgr", "show", "user", filter), ARGV("AdminLevel"), &table, error))
        return false;
    return (table.cells < table.end && is_operator_level(*table.cells)) ||
           refuse("slurmdbd", user, error);
}

static bool shows_accounts_privacy(const json_t *rules)
{
    const char *version = json_text_at(rules, "accounts_version");
    return version && slurm_number(version, NULL) <= LAST_TO_SHOW_ACCOUNTS_PRIVACY;
}

bool slurm_check_accounts_access(json_t *rules, const char *user, GError **error)
{
    g_autofree char *text = slurm_run(ARGV("sacctmgr", "show", "config"), SLURM_TIMEOUT, error);
    if (!text)
        return false;
    const char *own = strstr(text, ACCOUNTS_HEADING);
    if (!own) /* sacctmgr exits with 0 even then */
        return fail(error, ERROR_FAILED, "sacctmgr cannot reach slurmdbd");
    keep_setting(rules, "accounts_version", own, "SLURMDBD_VERSION");
    bool is_open = !privacy_parse(keep_setting(rules, "accounts", own, "PrivateData")) &&
                   shows_accounts_privacy(rules);
    return is_open || is_slurm_user(own, user) || check_level_in_accounts(user, error);
}

bool slurm_read_roles(json_t *rules, GError **error)
{
    g_auto(SlurmTable) table = {0};
    if (!slurm_print(ARGV("sacctmgr", "show", "user", "withcoord"),
                     ARGV("User", "AdminLevel", "Coordinators"), &table, error))
        return false;
    json_t *operators = json_object();
    json_t *coordinators = json_object();
    JSON_SET(rules, {"operators", operators}, {"coordinators", coordinators});
    for (char **row = table.cells; row < table.end; row += table.width) {
        if (is_operator_level(row[1]))
            json_object_set_new(operators, row[0], json_true());
        /* Slurm lists the accounts below the coordinated ones too. */
        FOR_EACH_ITEM(name, row[2])
            json_object_set_new(item_child(coordinators, row[0]), name, json_true());
    }
    return true;
}

void slurm_check_privacy(const json_t *rules, GPtrArray *checks)
{
    const unsigned of_accounts = PRIVATE_JOBS | PRIVATE_USAGE | PRIVATE_USERS | PRIVATE_ACCOUNTS;
    unsigned kinds = privacy_kinds(rules);
    g_autofree char *list = privacy_describe(kinds);
    if (kinds)
        health_check_add(checks, "privacy", HEALTH_OK, NULL,
                         "Fatia follows Slurm's PrivateData, and keeps these private: %s.", list);
    if (!shows_accounts_privacy(rules) && (kinds & of_accounts) != of_accounts)
        health_check_add(
            checks, "privacy", HEALTH_PARTLY,
            "If slurmdbd.conf sets PrivateData, add the same values to slurm.conf.",
            "This version of Slurm may not report the PrivateData of slurmdbd.conf, so "
            "Fatia may follow only that of slurm.conf.");
}
