#include "daemon/policy/audit.h"

#include "base/foreach.h"
#include "base/log.h"
#include "base/size.h"
#include "os/clock.h"

#include <inttypes.h>
#include <string.h>

#define USER_PREFIX "user "

/* Adds nothing for a NULL value. */
static void add_text(GString *terms, const char *key, const char *value)
{
    if (value)
        g_string_append_printf(terms, "%s%s %s", terms->len ? "; " : "", key, value);
}

static void add_taken(GString *terms, const char *key, char *value)
{
    add_text(terms, key, value);
    g_free(value);
}

static void add_names(GString *terms, const char *key, const GPtrArray *names)
{
    FOR_EACH(const char, name, names)
        if (name_index == 0)
            add_text(terms, key, name);
        else
            g_string_append_printf(terms, ", %s", name);
}

static void add_count(GString *terms, const char *key, int64_t count, int64_t usual)
{
    if (count != usual)
        add_taken(terms, key,
                  count == SHARES_OF_PARENT ? g_strdup("parent")
                                            : g_strdup_printf("%" PRId64, count));
}

static GString *terms_for(GTree *all, const char *kind, const char *name)
{
    GString *terms = g_string_new(NULL);
    g_tree_insert(all, g_strconcat(kind, name, NULL), terms);
    return terms;
}

static void describe_user(GString *terms, const User *user)
{
    add_text(terms, "account", user->account);
    add_text(terms, "supervisor", user->supervisor);
    add_text(terms, "responsible", user->responsible);
    add_names(terms, "also", user->also);
    add_count(terms, "shares", user->shares, 1);
    add_names(terms, "qos", user->qos.names);
    add_text(terms, "default_qos", user->qos.default_name);
    add_text(terms, "purpose", user->purpose);
    add_taken(terms, "expires", user->expires ? date_format(user->expires) : NULL);
    if (user->quota.gpu_hours >= 0)
        add_taken(terms, "quota", g_strdup_printf("%g GPU-hours", user->quota.gpu_hours));
}

static void describe_account(GString *terms, const Account *account)
{
    add_count(terms, account->is_project ? "project, shares" : "shares", account->shares,
              INT64_MIN);
    add_text(terms, "parent", account->parent);
    add_names(terms, "qos", account->qos.names);
    add_text(terms, "default_qos", account->qos.default_name);
    add_names(terms, "managers", account->managers);
    add_count(terms, "staff", account->staff, 0);
    add_taken(terms, "ends", account->ends ? date_format(account->ends) : NULL);
    add_text(terms, "storage", account->storage.path);
    add_taken(terms, "size", account->storage.size ? size_format(account->storage.size) : NULL);
}

static void describe_funding(GString *terms, const Funding *funding)
{
    add_text(terms, "node", funding->node);
    add_text(terms, "partition", funding->partition);
    add_count(terms, "gpus", funding->gpus, 0);
    add_text(terms, "gpu_type", funding->gpu_type);
    add_count(terms, "cpus", funding->cpus, 0);
    add_names(terms, "by", funding->by);
}

static int by_subject(const void *a, const void *b, void *unused)
{
    return strcmp(a, b);
}

static void free_terms(void *terms)
{
    g_string_free(terms, TRUE);
}

/* A GString for each subject. The file's checksum stands for all that is not spelt out. */
static GTree *describe_policy(const Policy *policy, const char *checksum)
{
    GTree *all = g_tree_new_full(by_subject, NULL, g_free, free_terms);
    if (checksum) {
        GString *terms = terms_for(all, "policy", "");
        add_taken(terms, "SHA-256", g_strndup(checksum, 16));
        add_names(terms, "admins", policy->admins);
    }
    FOR_EACH(const User, user, policy->users.all)
        describe_user(terms_for(all, USER_PREFIX, user->name), user);
    FOR_EACH(const Account, account, policy->accounts.all)
        describe_account(terms_for(all, "account ", account->name), account);
    GString *funded = policy->funding->len ? terms_for(all, "funding", "") : NULL;
    FOR_EACH(const Funding, funding, policy->funding)
        describe_funding(funded, funding);
    return all;
}

/* Either text may be NULL. */
static void record(Store *store, const char *actor, char *subject, const char *before, char *after)
{
    if (g_strcmp0(before, after) == 0)
        return;
    g_autofree char *change =
        before && after ? g_strdup_printf("%s (was: %s)", after, before) : NULL;
    store_add_audit(store, &(AuditEntry){.time = clock_now(),
                                         .actor = (char *)actor,
                                         .action = change  ? "policy change"
                                                   : after ? "policy add"
                                                           : "policy remove",
                                         .subject = subject,
                                         .detail = change  ? change
                                                   : after ? after
                                                           : (char *)before,
                                         .concerns = g_str_has_prefix(subject, USER_PREFIX)
                                                         ? subject + strlen(USER_PREFIX)
                                                         : NULL});
    store_set_policy_summary(store, &(KeyValue){subject, after});
}

static void warn_of_failure(void *unused, const GError *failure)
{
    if (failure)
        log_line("warning: the policy's changes are not in the audit trail yet: %s",
                 failure->message);
}

void policy_audit(Store *store, const Policy *policy, const char *checksum, const char *actor)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) recorded = store_policy_summary(store, &error);
    if (!recorded) {
        warn_of_failure(NULL, error);
        return;
    }
    g_autoptr(GTree) present = describe_policy(policy, checksum);
    FOR_EACH(const KeyValue, old, recorded) {
        const GString *terms = g_tree_lookup(present, old->subject);
        record(store, actor, old->subject, old->text, terms ? terms->str : NULL);
        g_tree_remove(present, old->subject);
    }
    for (GTreeNode *at = g_tree_node_first(present); at; at = g_tree_node_next(at))
        record(store, actor, g_tree_node_key(at), NULL, ((GString *)g_tree_node_value(at))->str);
    store_after_commit(store, warn_of_failure, NULL);
}
