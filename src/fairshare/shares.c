#include "fairshare/shares.h"

#include "base/foreach.h"

#include <math.h>
#include <string.h>

static guint hash_association(const void *key)
{
    const Association *association = key;
    return g_str_hash(association->account) * 31 +
           (association->user ? g_str_hash(association->user) : 0);
}

static int compare_associations(const Association *a, const Association *b)
{
    if (!a->user != !b->user)
        return a->user ? -1 : 1;
    int order = g_strcmp0(a->user, b->user);
    return order ? order : strcmp(a->account, b->account);
}

static gboolean same_association(const void *a, const void *b)
{
    return compare_associations(a, b) == 0;
}

static void association_destroy(void *item)
{
    Association *association = item;
    g_free(association->account);
    g_free(association->user);
    g_ptr_array_unref(association->children);
    g_ptr_array_unref(association->share_children);
    g_ptr_array_unref(association->children_by_factor);
    g_free(association);
}

static void insert_by_name(GPtrArray *list, Association *association)
{
    guint low = 0;
    for (guint high = list->len; low < high;) {
        guint middle = (low + high) / 2;
        if (compare_associations(list->pdata[middle], association) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    g_ptr_array_insert(list, (int)low, association);
}

static Association *find(const Shares *shares, const char *account, const char *user)
{
    return g_hash_table_lookup(shares->all,
                               &(Association){.account = (char *)account, .user = (char *)user});
}

static int64_t scaled(const Association *child, double scale)
{
    if (association_uses_parent_share(child) || child->file_shares == 0)
        return child->file_shares;
    return MAX(llround((double)child->file_shares * scale), 1);
}

static Association *add(Shares *shares, Association *parent, const char *account, const char *user,
                        int64_t count)
{
    Association *added =
        NEW(Association, .account = g_strdup(account), .user = g_strdup(user), .file_shares = count,
            .shares = count, .scale = 1, .parent = parent, .children = g_ptr_array_new(),
            .share_children = g_ptr_array_new(), .children_by_factor = g_ptr_array_new());
    g_hash_table_add(shares->all, added);
    if (parent) {
        insert_by_name(parent->children, added);
        while (association_uses_parent_share(parent))
            parent = parent->parent;
        insert_by_name(parent->share_children, added);
        g_ptr_array_add(parent->children_by_factor, added);
        added->shares = scaled(added, parent->scale);
        added->share_parent = parent;
        parent->children_shares += MAX(added->shares, 0);
        parent->has_child_using_parent_share |= association_uses_parent_share(added);
    }
    return added;
}

/* Returns an account, and adds it if it is new. NULL if the policy has no such account. */
static Association *add_account(Shares *shares, const char *name)
{
    Association *known = find(shares, name, NULL);
    const Account *account = name_table_find(&shares->policy->accounts, name);
    if (known || !account)
        return known;
    Association *parent = account->parent ? add_account(shares, account->parent) : shares->root;
    return add(shares, parent, name, NULL, account->shares);
}

Association *shares_association(Shares *shares, const char *account, const char *user)
{
    Association *known = find(shares, account, user);
    if (known)
        return known;

    g_autoptr(GPtrArray) accounts = policy_accounts_of(shares->policy, user);
    Association *parent = add_account(shares, account);
    if (!names_contain(accounts, account))
        return add(shares, parent, account, user, SHARES_OF_PARENT);
    if (!parent)
        parent = add(shares, shares->root, account, NULL, 1);
    const User *listed = name_table_find(&shares->policy->users, user);
    return add(shares, parent, account, user, listed ? user_shares_in(listed, account) : 1);
}

const Association *shares_account(const Shares *shares, const char *name)
{
    return find(shares, name, NULL);
}

Shares *shares_create(const Policy *policy)
{
    Shares *shares = g_new0(Shares, 1);
    shares->policy = policy;
    shares->generation = 1;
    shares->drifting = g_ptr_array_new();
    FOR_EACH(const Node, node, policy->nodes.all)
        shares->site_billing += resources_cost(&node->machine.size, &policy->billing);
    shares->all =
        g_hash_table_new_full(hash_association, same_association, association_destroy, NULL);
    shares->root = add(shares, NULL, ROOT, NULL, 1);
    const User *root = name_table_find(&policy->users, ROOT);
    add(shares, shares->root, ROOT, ROOT,
        root && g_str_equal(root->account, ROOT) ? root->shares : 0);

    FOR_EACH(const Account, account, policy->accounts.all)
        add_account(shares, account->name);
    FOR_EACH(const User, user, policy->users.all) {
        g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, user->name);
        FOR_EACH(const char, account, accounts)
            shares_association(shares, account, user->name);
    }
    return shares;
}

/* Returns a sector's line. NULL for a user, a project, and an account that has no line. */
static const YearlyShare *yearly_share_of(const Shares *shares, GHashTable *lines,
                                          const Association *child)
{
    const Account *account = name_table_find(&shares->policy->accounts, child->account);
    if (child->user || association_uses_parent_share(child) || !account || account->is_project)
        return NULL;
    return g_hash_table_lookup(lines, child->account);
}

void shares_apply_yearly(Shares *shares, const GPtrArray *yearly_shares)
{
    g_autoptr(GHashTable) lines = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(YearlyShare, line, yearly_shares)
        if (!line->is_project)
            g_hash_table_insert(lines, line->account, line);

    FOR_EACH_VALUE(Association, above, shares->all) {
        int64_t in_file = 0;
        int64_t approved = 0;
        FOR_EACH(const Association, child, above->share_children) {
            const YearlyShare *line = yearly_share_of(shares, lines, child);
            in_file += line ? child->file_shares : 0;
            approved += line ? line->shares : 0;
        }
        above->scale = in_file && approved ? (double)approved / (double)in_file : 1;
        above->children_shares = 0;
        FOR_EACH(Association, child, above->share_children) {
            const YearlyShare *line = yearly_share_of(shares, lines, child);
            child->shares = line ? line->shares : scaled(child, above->scale);
            above->children_shares += MAX(child->shares, 0);
        }
    }
}

double association_usage(const Shares *shares, const Association *at)
{
    Duration half_life = shares->policy->fairshare.half_life;
    /* This is negative if some of the running jobs' use must not count: it is taken to have
     * decayed, or Slurm has not counted it yet. */
    double ended =
        at->ended_usage.amount != 0 ? usage_at(at->ended_usage, shares->now, half_life) : 0;
    double usage = ended + accrual_at(&at->running, shares->now, half_life);
    return usage > -ended * 1e-9 ? fmax(usage, 0) : 0; /* less than that is a rounding error */
}

void shares_destroy(Shares *shares)
{
    g_hash_table_unref(shares->all);
    g_ptr_array_unref(shares->drifting);
    g_free(shares);
}
