#include "daemon/auth/directory.h"

#include "base/error.h"
#include "base/foreach.h"
#include "daemon/auth/directory_workers.h"
#include "model/health_check.h"
#include "os/clock.h"
#include "os/local_users.h"

#include <string.h>

/* A burst of one user's commands shares a lookup. */
#define CLIENT_NAME_LIFETIME SECOND
#define LABEL_LIFETIME MINUTE

/* A client whose name is remembered waits this long for a new answer, in real time. */
#define CLIENT_WAIT (SECOND / 4)

/* A name stands in for an answer for this long after the directory last gave it. The limit is for
 * users who are deleted, and for uids that are given to someone else. */
#define REMEMBER_NAME_FOR HOUR

/* The doctor calls a lookup slow from this age on, in real time. */
#define SLOW_AFTER SECOND

#define PRUNE_INTERVAL MINUTE

enum { MAX_NAME_LENGTH = 256 };

typedef struct {
    QueryKind kind;
    char *user; /* empty in a query by uid */
    uid_t uid;
    bool wants_locks;
} DirectoryQuery;

typedef struct {
    Directory *directory;
    DirectoryQuery query;
    Duration pending_since; /* in real time; 0 unless a lookup is under way */
    bool has_hung;          /* The last lookup got no answer. */
    UserCheck last;         /* Its time is 0 until the first lookup has ended. */
    UserStatus found;       /* the last answer that was USER_VALID */
    Duration found_at;
} DirectoryEntry;

struct Directory {
    const Daemon *daemon;
    Workers *workers;
    GHashTable *entries; /* by DirectoryQuery */
    Duration pruned_at;
    unsigned names_pending; /* lookups by name that are under way */
};

static guint hash_query(const void *item)
{
    const DirectoryQuery *query = item;
    return g_str_hash(query->user) ^ query->uid;
}

static gboolean is_same_query(const void *first, const void *second)
{
    const DirectoryQuery *a = first;
    const DirectoryQuery *b = second;
    return a->kind == b->kind && a->uid == b->uid && a->wants_locks == b->wants_locks &&
           g_str_equal(a->user, b->user);
}

static void entry_destroy(void *item)
{
    DirectoryEntry *entry = item;
    g_free(entry->query.user);
    user_status_clear(&entry->found);
    g_free(entry);
}

static void on_answer(void *context, const UserStatus *status)
{
    DirectoryEntry *entry = context;
    UserCheck *last = &entry->last;
    entry->pending_since = 0;
    entry->directory->names_pending -= entry->query.kind == QUERY_BY_NAME;
    entry->has_hung = !status;
    last->state = status ? status->state : USER_UNKNOWN;
    last->locks = status ? status->locks : 0;
    last->time = clock_uptime();
    if (last->state != USER_UNKNOWN)
        last->unknown_since = 0;
    else if (!last->unknown_since)
        last->unknown_since = last->time;
    if (status && status->state == USER_VALID) {
        record_set_text(&entry->found.user, status->user);
        entry->found.uid = status->uid;
        entry->found.gid = status->gid;
        entry->found_at = last->time;
    }
}

Directory *directory_create(const Daemon *daemon)
{
    g_get_user_name(); /* GLib looks this up once, and may block, so do it before the loop runs. */
    Directory *directory = NEW(Directory, daemon, workers_create(daemon, on_answer));
    directory->entries = g_hash_table_new_full(hash_query, is_same_query, NULL, entry_destroy);
    return directory;
}

void directory_destroy(Directory *directory)
{
    workers_destroy(directory->workers);
    g_hash_table_unref(directory->entries);
    g_free(directory);
}

/* Whether an entry can be dropped. Anyone can invent names to ask for, so unknown names go soon.
 * Checks of validity stay, since they are of real users and show how long each has been unknown. */
static gboolean is_outdated(void *query, void *item, void *now)
{
    const DirectoryEntry *entry = item;
    Duration age = *(const Duration *)now - entry->last.time;
    return !entry->pending_since && entry->query.kind != QUERY_VALIDITY &&
           age >= (entry->found_at ? REMEMBER_NAME_FOR : PRUNE_INTERVAL);
}

static DirectoryEntry *add_entry(Directory *directory, const DirectoryQuery *query)
{
    Duration now = clock_uptime();
    if (now - directory->pruned_at >= PRUNE_INTERVAL) {
        g_hash_table_foreach_remove(directory->entries, is_outdated, &now);
        directory->pruned_at = now;
    }
    DirectoryEntry *entry = NEW(DirectoryEntry, directory, *query);
    entry->query.user = g_strdup(query->user);
    g_hash_table_insert(directory->entries, &entry->query, entry);
    return entry;
}

static bool has_answer_since(const DirectoryEntry *entry, Duration since)
{
    return entry->last.time && entry->last.time >= since;
}

/* Starts a lookup, unless one is under way or has ended at `since` or later. */
static const DirectoryEntry *look_up(Directory *directory, const DirectoryQuery *query,
                                     Duration since, bool is_urgent)
{
    DirectoryEntry *entry = g_hash_table_lookup(directory->entries, query);
    if (!entry)
        entry = add_entry(directory, query);
    if (entry->pending_since || has_answer_since(entry, since))
        return entry;
    entry->pending_since = g_get_monotonic_time();
    directory->names_pending += query->kind == QUERY_BY_NAME;
    UserQuery sent = {.kind = query->kind, .user = query->user, .uid = query->uid};
    if (query->wants_locks)
        sent.service = directory->daemon->policy->web.pam_service;
    workers_ask(directory->workers, &sent, is_urgent, entry);
    return entry;
}

static bool is_remembered(const DirectoryEntry *entry)
{
    return entry->found_at && clock_uptime() - entry->found_at < REMEMBER_NAME_FOR;
}

static bool fail_as_pending(GError **error)
{
    g_set_error_literal(error, DIRECTORY_PENDING, ERROR_UNREACHABLE,
                        "the user directory has not answered yet; try again");
    return false;
}

static bool check_answer(const DirectoryEntry *entry, Duration since, GError **error)
{
    if (!has_answer_since(entry, since))
        return fail_as_pending(error);
    return !entry->has_hung ||
           fail(error, ERROR_UNREACHABLE,
                "the user directory does not answer; try again, or ask an admin to check it");
}

bool directory_name_client(Directory *directory, uid_t uid, Duration since, char **name,
                           GError **error)
{
    if ((*name = local_user_name(uid)))
        return true;
    since -= CLIENT_NAME_LIFETIME;
    const DirectoryEntry *entry =
        look_up(directory, &(DirectoryQuery){QUERY_BY_UID, "", uid}, since, true);
    bool has_waited = has_answer_since(entry, since) ||
                      g_get_monotonic_time() - entry->pending_since >= CLIENT_WAIT;
    if (!has_waited || !is_remembered(entry))
        return check_answer(entry, since, error);
    *name = g_strdup(entry->found.user);
    return true;
}

char *directory_label_uid(Directory *directory, uid_t uid)
{
    char *name = local_user_name(uid);
    if (name)
        return name;
    const DirectoryEntry *entry = look_up(directory, &(DirectoryQuery){QUERY_BY_UID, "", uid},
                                          clock_uptime() - LABEL_LIFETIME, true);
    if (is_remembered(entry))
        return g_strdup(entry->found.user);
    return entry->last.time ? g_strdup_printf("%u", uid) : NULL;
}

bool directory_await_names(const Directory *directory, GError **error)
{
    return directory->names_pending == 0 || fail_as_pending(error);
}

bool directory_find_user(Directory *directory, Duration since, const char *name, UserIds *ids,
                         GError **error)
{
    const DirectoryQuery query = {QUERY_BY_NAME, (char *)name};
    const DirectoryEntry *entry = g_hash_table_lookup(directory->entries, &query);
    *ids = (UserIds){0};
    if (!entry || !has_answer_since(entry, since))
        ids->exists = local_user_find(name, &ids->uid, &ids->gid);
    if (ids->exists || strlen(name) > MAX_NAME_LENGTH)
        return true;
    entry = look_up(directory, &query, since, true);
    if (!has_answer_since(entry, since) || !is_remembered(entry))
        return check_answer(entry, since, error);
    *ids = (UserIds){true, entry->found.uid, entry->found.gid};
    return true;
}

const UserCheck *directory_check(Directory *directory, CheckKind kind, const char *user, uid_t uid,
                                 Duration since)
{
    /* A personal daemon has only the user who started it, and no more rights than they have. */
    static const UserCheck valid = {USER_VALID};
    if (directory->daemon->is_personal)
        return &valid;
    DirectoryQuery query = {QUERY_VALIDITY, (char *)user, uid, kind == CHECK_LOGIN};
    const DirectoryEntry *entry = look_up(directory, &query, since, kind == CHECK_LOGIN);
    return has_answer_since(entry, since) ? &entry->last : NULL;
}

const UserCheck *directory_last_login_check(const Directory *directory, const char *user, uid_t uid)
{
    DirectoryQuery query = {QUERY_VALIDITY, (char *)user, uid, .wants_locks = true};
    const DirectoryEntry *entry = g_hash_table_lookup(directory->entries, &query);
    return entry && entry->last.time ? &entry->last : NULL;
}

void directory_check_health(const Directory *directory, GPtrArray *checks)
{
    Duration now = clock_uptime();
    bool is_slow = false;
    const char *missing = NULL;
    FOR_EACH_VALUE(const DirectoryEntry, entry, directory->entries) {
        bool is_recent = entry->last.time && now - entry->last.time < MINUTE;
        is_slow |=
            (is_recent && entry->has_hung) ||
            (entry->pending_since && g_get_monotonic_time() - entry->pending_since >= SLOW_AFTER);
        /* Validity is asked only of users who have a job or a login, and so were known. */
        bool was_known = is_remembered(entry) || (entry->query.kind == QUERY_VALIDITY &&
                                                  user_check_suggests_outage(&entry->last));
        if (is_recent && entry->last.state == USER_UNKNOWN && was_known)
            missing = entry->found.user ? entry->found.user : entry->query.user;
    }
    const char *fix = "Try 'getent passwd USER', and look at SSSD or the LDAP server.";
    if (is_slow)
        health_check_add(checks, "directory", HEALTH_FAULT, fix,
                         "Lookups of users hang, so some commands and jobs wait.");
    else if (missing)
        health_check_add(
            checks, "directory", HEALTH_FAULT, fix,
            "The system no longer knows %s. The user directory is down, or they have been "
            "deleted.",
            missing);
}
