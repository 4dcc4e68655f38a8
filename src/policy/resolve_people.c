/* resolve_people.c - accounts and users. */
#include "base/foreach.h"
#include "model/mail.h"
#include "policy/reader.h"

#include <string.h>

enum { MAX_CHAIN_LENGTH = 32 }; /* This limits chains of parents and of supervisors. */

typedef const char *NextName(const void *item);

static const char *parent_of(const void *account)
{
    return ((const Account *)account)->parent;
}

static const char *sponsor_of(const void *item)
{
    const User *user = item;
    return user->supervisor ? user->supervisor : user->responsible;
}

/* Follows `link` from every item. Each cycle is reported once, however many lead into it. */
static void check_chains(Reader *reader, const NameTable *table, NextName *link, const char *key)
{
    g_autoptr(GHashTable) reported = g_hash_table_new(NULL, NULL);
    FOR_EACH(char *, start, table->all) {
        g_autoptr(GPtrArray) path = g_ptr_array_new();
        char **item = start;
        guint loop = 0;
        while (item && !g_hash_table_contains(reported, *item) &&
               !g_ptr_array_find(path, *item, &loop) && path->len <= MAX_CHAIN_LENGTH) {
            g_ptr_array_add(path, *item);
            item = name_table_find(table, link(item));
        }
        if (item ? g_hash_table_contains(reported, *item) : path->len <= MAX_CHAIN_LENGTH)
            continue;

        FOR_EACH(char, name, path)
            g_hash_table_add(reported, name);
        if (path->len > MAX_CHAIN_LENGTH) {
            reader_error(reader, start, "the chain of '%s' from %s is over %d long; shorten it",
                         key, *start, MAX_CHAIN_LENGTH);
            continue;
        }
        g_ptr_array_add(path, *item);
        g_ptr_array_add(path, NULL);
        g_autofree char *cycle = g_strjoinv(" -> ", (char **)path->pdata + loop);
        reader_error(reader, item, "a cycle: %s; remove one '%s'", cycle, key);
    }
}

static void check_account(Reader *reader, Policy *policy, Account *account)
{
    if (strcmp(account->name, ROOT) == 0)
        reader_error(reader, account,
                     "'root' is the account above all others; choose another name");
    if (g_strcmp0(account->parent, ROOT) == 0)
        account->parent = NULL;
    reader_refer(reader, &account->parent, &policy->accounts, "account", account->parent);
    if (account->storage.path && *account->storage.path != '/')
        reader_error(reader, &account->storage.path, "'%s' is relative; begin the path with /",
                     account->storage.path);
    if (policy->unknown_users == UNKNOWN_USERS_REFUSE)
        FOR_EACH(const char, manager, account->managers)
            if (!name_table_find(&policy->users, manager))
                reader_warn(reader, manager,
                            "manager '%s' is not under 'users'; check the spelling, or add them so "
                            "that they can submit",
                            manager);
}

static void check_user(Reader *reader, Policy *policy, User *user)
{
    if (g_strcmp0(user->account, ROOT) != 0)
        reader_refer(reader, &user->account, &policy->accounts, "account", user->account);
    if (g_str_equal(user->name, ROOT) && !reader_has(reader, &user->shares) && !sponsor_of(user) &&
        (!user->account || g_str_equal(user->account, ROOT)))
        user->shares = 0; /* so that root takes no slice from the groups */
    reader_refer(reader, &user->supervisor, &policy->users, "user", user->supervisor);
    reader_refer(reader, &user->responsible, &policy->users, "user", user->responsible);
    FOR_EACH(const char, account, user->also)
        if (!g_str_equal(account, ROOT))
            reader_refer(reader, account, &policy->accounts, "account", account);
    FOR_EACH(const NamedCount, account, user->also_shares.all) {
        if (!g_str_equal(account->name, ROOT))
            reader_refer(reader, account, &policy->accounts, "account", account->name);
        g_ptr_array_add(user->also, account->name);
    }
    if (user->supervisor && user->responsible)
        reader_error(reader, &user->responsible,
                     "%s has both 'supervisor' and 'responsible'; keep one", user->name);
    if (user->email && !(strchr(user->email, '@') && mail_is_address(user->email)))
        reader_error(reader, &user->email, "'%s' is not an address; write it like name@example.org",
                     user->email);
    if (user->responsible && !(user->purpose && user->expires))
        reader_warn(reader, user, "%s is an external user; add %s", user->name,
                    user->purpose   ? "the date on which their access 'expires'"
                    : user->expires ? "the 'purpose' of their access"
                                    : "'purpose' and 'expires'");
    if (user->quota.gpu_hours >= 0 && policy->billing.gpu == 0)
        reader_warn(
            reader, &user->quota.gpu_hours,
            "this quota is never charged, since billing gives a GPU no weight; give it one");

    const Account *account = name_table_find(&policy->accounts, user->account);
    if (account && account->is_project)
        reader_error(reader, &user->account,
                     "'%s' is a project, charged only on --account; list it under 'also'",
                     account->name);
}

/* Gives a user who names neither an account nor a person an account of their own, if allowed. */
static void give_own_account(Reader *reader, Policy *policy, User *user)
{
    if (g_str_equal(user->name, ROOT)) {
        user->account = user->name;
    } else if (policy->unknown_users == UNKNOWN_USERS_OWN_ACCOUNT &&
               !name_table_find_renamed(&policy->accounts, user->name)) {
        user->account = user->name;
        reader_add_default(reader, &policy->accounts, user->name, account_keys, sizeof(Account));
    } else {
        reader_error(reader, user,
                     "%s has no account; add 'account', 'supervisor' or 'responsible'", user->name);
    }
}

static void inherit_account(const Policy *policy, User *user)
{
    const User *sponsor = user;
    for (int length = 0; sponsor && !sponsor->account && length <= MAX_CHAIN_LENGTH; length++)
        sponsor = name_table_find(&policy->users, sponsor_of(sponsor));
    user->account = sponsor ? sponsor->account : NULL;
}

/* Adds the users of a log that the file does not name, with their accounts. */
static void add_log_members(Reader *reader, Policy *policy, const GArray *members)
{
    FOR_EACH_ELEMENT(const Membership, member, members) {
        User *user = name_table_find(&policy->users, member->user);
        if (user && reader_has(reader, user))
            continue;
        char *account = reader_own(
            reader, g_strdup(name_table_current_name(&policy->accounts, member->account)), g_free);
        if (!name_table_find(&policy->accounts, account) && strcmp(account, ROOT) != 0)
            reader_add_default(reader, &policy->accounts, account, account_keys, sizeof(Account));
        if (user) {
            g_ptr_array_add(user->also, account);
        } else {
            user =
                reader_add_default(reader, &policy->users, member->user, user_keys, sizeof(User));
            user->account = account;
        }
    }
}

void resolve_people(Reader *reader, Policy *policy)
{
    if (!reader_has(reader, &policy->unknown_users) && !reader_has(reader, &policy->users))
        policy->unknown_users = UNKNOWN_USERS_OWN_ACCOUNT;

    FOR_EACH(Account, account, policy->accounts.all)
        check_account(reader, policy, account);
    FOR_EACH(User, user, policy->users.all)
        check_user(reader, policy, user);
    check_chains(reader, &policy->accounts, parent_of, "parent");
    check_chains(reader, &policy->users, sponsor_of, "supervisor");

    FOR_EACH(User, user, policy->users.all)
        if (!reader_has(reader, &user->account) && !reader_has(reader, &user->supervisor) &&
            !reader_has(reader, &user->responsible))
            give_own_account(reader, policy, user);
    FOR_EACH(User, user, policy->users.all)
        inherit_account(policy, user);
    if (reader->source->log_members && reader->errors == 0)
        add_log_members(reader, policy, reader->source->log_members);
}
