#include "policy/privacy.h"

#include "base/foreach.h"

struct Viewer {
    unsigned hidden;
    char *name;
    uid_t uid;
    Policy *live, *file;
    json_t *coordinated; /* may be NULL */
};

/* The index of each word is the bit of its PrivateKind. */
static const char *const kind_names[] = {"jobs",         "usage", "users",     "accounts",
                                         "reservations", "nodes", "partitions"};
G_STATIC_ASSERT(PRIVATE_ALL == (1 << G_N_ELEMENTS(kind_names)) - 1);

unsigned privacy_parse(const char *value)
{
    if (!value)
        return PRIVATE_ALL;
    g_auto(GStrv) words = g_strsplit(value, ",", -1);
    unsigned kinds = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(kind_names); i++)
        if (strv_contains(words, kind_names[i]))
            kinds |= 1U << i;
    return kinds;
}

json_t *privacy_names(unsigned kinds)
{
    json_t *names = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(kind_names); i++)
        if (kinds & (1U << i))
            json_array_append_new(names, json_string(kind_names[i]));
    return names;
}

char *privacy_describe(unsigned kinds)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(kind_names); i++)
        if (kinds & (1U << i))
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", kind_names[i]);
    return g_string_free(list, FALSE);
}

unsigned privacy_kinds(const json_t *rules)
{
    return privacy_parse(json_text_at(rules, "controller")) |
           privacy_parse(json_text_at(rules, "accounts"));
}

Viewer *viewer_create(const json_t *rules, Policy *live, Policy *file, const char *name, uid_t uid)
{
    unsigned hidden = privacy_kinds(rules);
    if (!hidden || uid == 0 || json_is_at(rules, "slurm_user", name) ||
        json_object_get(json_object_get(rules, "operators"), name))
        return NULL;
    Viewer *viewer = g_rc_box_new(Viewer);
    *viewer = (Viewer){
        .hidden = hidden,
        .name = g_strdup(name),
        .uid = uid,
        .live = policy_share(live),
        .file = policy_share(file),
        .coordinated = json_incref(json_object_get(json_object_get(rules, "coordinators"), name)),
    };
    return viewer;
}

Viewer *viewer_share(Viewer *viewer)
{
    return viewer ? g_rc_box_acquire(viewer) : NULL;
}

static void viewer_clear(void *item)
{
    Viewer *viewer = item;
    g_free(viewer->name);
    policy_destroy(viewer->live);
    policy_destroy(viewer->file);
    json_decref(viewer->coordinated);
}

void viewer_release(Viewer *viewer)
{
    if (viewer)
        g_rc_box_release_full(viewer, viewer_clear);
}

unsigned viewer_hidden(const Viewer *viewer)
{
    return viewer ? viewer->hidden : 0;
}

bool viewer_hides(const Viewer *viewer, unsigned kinds)
{
    return viewer_hidden(viewer) & kinds;
}

static bool coordinates(const Viewer *viewer, const char *account)
{
    return account && json_object_get(viewer->coordinated, account);
}

bool viewer_sees(const Viewer *viewer, unsigned kinds, const char *user, const char *account)
{
    return !viewer_hides(viewer, kinds) || g_strcmp0(user, viewer->name) == 0 ||
           coordinates(viewer, account);
}

bool viewer_sees_job(const Viewer *viewer, const Job *job)
{
    return viewer_sees(viewer, PRIVATE_JOBS, NULL, job->spec.account) ||
           job_belongs_to(job, viewer->name, viewer->uid);
}

bool viewer_sees_user(const Viewer *viewer, unsigned kinds, const char *user)
{
    if (viewer_sees(viewer, kinds, user, NULL))
        return true;
    g_autoptr(GPtrArray) accounts = policy_accounts_of(viewer->live, user);
    FOR_EACH(const char, account, accounts)
        if (coordinates(viewer, account))
            return true;
    return false;
}

bool viewer_sees_account(const Viewer *viewer, const char *account)
{
    if (viewer_sees(viewer, PRIVATE_ACCOUNTS, NULL, account) ||
        policy_is_member(viewer->live, viewer->name, account))
        return true;
    const GPtrArray *managers = policy_managers_of(viewer->file, account);
    return managers && names_contain(managers, viewer->name);
}

bool viewer_sees_funding(const Viewer *viewer, const Funding *funding)
{
    FOR_EACH(const char, account, funding->by)
        if (viewer_sees_account(viewer, account))
            return true;
    return !viewer;
}

char *viewer_coordinated_accounts(const Viewer *viewer)
{
    GString *list = g_string_new(",");
    FOR_EACH_MEMBER(account, unused, viewer->coordinated)
        g_string_append_printf(list, "%s,", account);
    return g_string_free(list, FALSE);
}
