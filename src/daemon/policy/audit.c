#include "daemon/policy/audit.h"

#include "base/foreach.h"
#include "base/log.h"
#include "base/size.h"
#include "os/clock.h"

#include <inttypes.h>
#include <string.h>

#define USER_PREFIX "user "

/* Adds nothing for a NULL value. */
static void add_text(GString *summary, const char *key, const char *value)
{
    if (value)
        g_string_append_printf(summary, "%s%s %s", summary->len ? "; " : "", key, value);
}

static void add_owned(GString *summary, const char *key, char *value)
{
    add_text(summary, key, value);
    g_free(value);
}

static void add_names(GString *summary, const char *key, const GPtrArray *names)
{
    FOR_EACH(const char, name, names)
        if (name_index == 0)
            add_text(summary, key, name);
        else
            g_string_append_printf(summary, ", %s", name);
}

static void add_count(GString *summary, const char *key, int64_t count, int64_t default_count)
{
    if (count != default_count)
        add_owned(summary, key,
                  count == SHARES_OF_PARENT ? g_strdup("parent")
                                            : g_strdup_printf("%" PRId64, count));
}

static GString *add_summary(GTree *all, const char *kind, const char *name)
{
    GString *summary = g_string_new(NULL);
    g_tree_insert(all, g_strconcat(kind, name, NULL), summary);
    return summary;
}

static void describe_user(GString *summary, const User *user)
{
    add_text(summary, "account", user->account);
    add_text(summary, "supervisor", user->supervisor);
    add_text(summary, "responsible", user->responsible);
    add_names(summary, "also", user->also);
    add_count(summary, "shares", user->shares, 1);
    add_names(summary, "qos", user->qos.names);
    add_text(summary, "default_qos", user->qos.default_name);
    add_text(summary, "purpose", user->purpose);
    add_owned(summary, "expires", user->expires ? date_format(user->expires) : NULL);
    if (user->quota.gpu_hours >= 0)
        add_owned(summary, "quota", g_strdup_printf("%g GPU-hours", user->quota.gpu_hours));
}

static void describe_account(GString *summary, const Account *account)
{
    add_count(summary, account->is_project ? "project, shares" : "shares", account->shares,
              INT64_MIN);
    add_text(summary, "parent", account->parent);
    add_names(summary, "qos", account->qos.names);
    add_text(summary, "default_qos", account->qos.default_name);
    add_names(summary, "managers", account->managers);
    add_count(summary, "staff", account->staff, 0);
    add_owned(summary, "ends", account->ends ? date_format(account->ends) : NULL);
    add_text(summary, "storage", account->storage.path);
    add_owned(summary, "size", account->storage.size ? size_format(account->storage.size) : NULL);
}

static void describe_funding(GString *summary, const Funding *funding)
{
    add_text(summary, "node", funding->node);
    add_text(summary, "partition", funding->partition);
    add_count(summary, "gpus", funding->gpus, 0);
    add_text(summary, "gpu_type", funding->gpu_type);
    add_count(summary, "cpus", funding->cpus, 0);
    add_names(summary, "by", funding->by);
}

static int by_subject(const void *a, const void *b, void *unused)
{
    return strcmp(a, b);
}

static void free_summary(void *summary)
{
    g_string_free(summary, TRUE);
}

/* Returns a GString for each subject. The file's checksum stands for all other settings. */
static GTree *describe_policy(const Policy *policy, const GString *text)
{
    GTree *all = g_tree_new_full(by_subject, NULL, g_free, free_summary);
    if (text) {
        g_autofree char *checksum =
            g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, (gssize)text->len);
        GString *summary = add_summary(all, "policy", "");
        add_owned(summary, "SHA-256", g_strndup(checksum, 16));
        add_names(summary, "admins", policy->admins);
    }
    FOR_EACH(const User, user, policy->users.all)
        describe_user(add_summary(all, USER_PREFIX, user->name), user);
    FOR_EACH(const Account, account, policy->accounts.all)
        describe_account(add_summary(all, "account ", account->name), account);
    GString *funded = policy->funding->len ? add_summary(all, "funding", "") : NULL;
    FOR_EACH(const Funding, funding, policy->funding)
        describe_funding(funded, funding);
    return all;
}

/* Writes the audit entry of one subject, if it has changed. `before` or `after` may be NULL. */
static void record_change(Store *store, const char *actor, char *subject, const char *before,
                          char *after)
{
    if (g_strcmp0(before, after) == 0)
        return;
    AuditEntry entry = {.time = clock_now(),
                        .actor = (char *)actor,
                        .action = after ? "policy add" : "policy remove",
                        .subject = subject,
                        .detail = after ? after : (char *)before};
    g_autofree char *change =
        before && after ? g_strdup_printf("%s (was: %s)", after, before) : NULL;
    if (change) {
        entry.action = "policy change";
        entry.detail = change;
    }
    if (g_str_has_prefix(subject, USER_PREFIX))
        entry.concerns = subject + strlen(USER_PREFIX);
    store_add_audit(store, &entry);
    store_set_policy_summary(store, &(KeyValue){subject, after});
}

static void warn_of_failure(void *unused, const GError *failure)
{
    if (failure)
        log_line("warning: the policy's changes are not in the audit trail yet: %s",
                 failure->message);
}

void policy_audit(Store *store, const Policy *policy, const GString *text, const char *actor)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) recorded = store_policy_summary(store, &error);
    if (!recorded) {
        warn_of_failure(NULL, error);
        return;
    }
    g_autoptr(GTree) current = describe_policy(policy, text);
    FOR_EACH(const KeyValue, old, recorded) {
        const GString *summary = g_tree_lookup(current, old->subject);
        record_change(store, actor, old->subject, old->text, summary ? summary->str : NULL);
        g_tree_remove(current, old->subject);
    }
    for (GTreeNode *at = g_tree_node_first(current); at; at = g_tree_node_next(at))
        record_change(store, actor, g_tree_node_key(at), NULL,
                      ((GString *)g_tree_node_value(at))->str);
    store_after_commit(store, warn_of_failure, NULL);
}
