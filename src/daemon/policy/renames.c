/* The note NOTE_NAMES is JSON. Each of its parts has an object for each kind of name:
 *
 *   defined:  each name of the policy, with the set of its members if it is an account
 *   declared: each former name, with the present one
 *   missed:   each name that went at a start, with the one that probably replaced it
 *
 * NOTE_HISTORY has `renames`, a list of [kind, old, new] that is applied in order, and `until`, the
 * key below which the history still has the old names. */
#include "daemon/policy/renames.h"

#include "base/foreach.h"
#include "base/log.h"
#include "os/clock.h"
#include "store/mirror.h"
#include "store/renames.h"

#define NOTE_NAMES "names"
#define NOTE_HISTORY "renames in history"

/* A batch has this many rows for one rename. That delays a request by tens of milliseconds. */
enum { BATCH_ROWS = 2000, MIN_BATCH_ROWS = 100 };

#define BATCH_DELAY (SECOND / 200) /* Requests are served between the batches. */
#define RETRY_DELAY (30 * SECOND)  /* after a batch that failed */

/* Returns the member with that key, and adds it first if it is missing. */
static json_t *object_at(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new_nocheck(object, key, json_object());
    return json_object_get(object, key);
}

static json_t *part_of(json_t *note, const char *part, NameKind kind)
{
    return object_at(object_at(note, part), name_kind_words[kind]);
}

static void add_member(json_t *note, const char *account, const char *kind, const char *name)
{
    g_autofree char *member = g_strjoin(" ", kind, name, NULL);
    json_object_set_new(object_at(part_of(note, "defined", NAME_ACCOUNT), account), member,
                        json_true());
}

static json_t *describe_policy(const Policy *policy)
{
    json_t *note = json_object();
    for (NameKind kind = 0; kind < NAME_KIND_COUNT; kind++) {
        if (kind == NAME_NODE && policy->engine != ENGINE_LOCAL)
            continue;
        FOR_EACH(char *, name, policy_name_table(policy, kind)->all)
            object_at(part_of(note, "defined", kind), *name);
    }
    g_autoptr(GArray) renames = policy_renames(policy);
    FOR_EACH_RENAME(rename, renames)
        json_object_set_new(part_of(note, "declared", rename->kind), rename->old_name,
                            json_string(rename->new_name));
    FOR_EACH(const Account, account, policy->accounts.all)
        if (account->parent)
            add_member(note, account->parent, "account", account->name);
    FOR_EACH(const User, user, policy->users.all) {
        g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, user->name);
        FOR_EACH(const char, account, accounts)
            if (!g_str_equal(account, user->name)) /* A user's own account is not a group. */
                add_member(note, account, "user", user->name);
    }
    return note;
}

/* Makes the note for a store that has none, from its node and from who has used which account. */
static json_t *describe_store(Store *store, const Policy *policy)
{
    json_t *note = json_object();
    g_autofree char *node = policy->engine == ENGINE_LOCAL ? store_last_node(store) : NULL;
    if (node)
        object_at(part_of(note, "defined", NAME_NODE), node);
    g_autoptr(GPtrArray) charges = store_usage(store, NULL);
    if (!charges)
        return note;
    FOR_EACH(const StoredUsage, charge, charges)
        if (!g_str_equal(charge->account, charge->user) && g_utf8_validate(charge->account, -1, 0))
            add_member(note, charge->account, "user", charge->user);
    return note;
}

static bool defines(json_t *note, NameKind kind, const char *name)
{
    return json_object_get(part_of(note, "defined", kind), name);
}

static bool mentions(json_t *note, NameKind kind, const char *name)
{
    return defines(note, kind, name) || json_object_get(part_of(note, "declared", kind), name);
}

/* Returns the account, new or empty until now, that has most of these members; or NULL. */
static const char *find_new_account(const RenamePlan *plan, const json_t *members)
{
    const json_t *before = part_of(plan->before, "defined", NAME_ACCOUNT);
    const char *best = NULL;
    size_t best_count = 0;
    FOR_EACH_MEMBER(name, its_members, part_of(plan->after, "defined", NAME_ACCOUNT)) {
        if (json_object_size(json_object_get(before, name)) > 0)
            continue;
        size_t common = 0;
        FOR_EACH_MEMBER(member, value, its_members)
            common += json_object_get(members, member) != NULL;
        if (common > best_count) {
            best = name;
            best_count = common;
        }
    }
    return best;
}

/* Returns the first new name of that kind that no declared rename explains; or NULL. */
static const char *find_new_name(const RenamePlan *plan, NameKind kind)
{
    FOR_EACH_MEMBER(name, value, part_of(plan->after, "defined", kind)) {
        bool is_explained = defines(plan->before, kind, name);
        FOR_EACH_RENAME(rename, plan->renames)
            is_explained |= rename->kind == kind && g_str_equal(rename->new_name, name);
        if (!is_explained)
            return name;
    }
    return NULL;
}

static void compare_names(RenamePlan *plan, NameKind kind)
{
    const json_t *declared = part_of(plan->before, "declared", kind);
    FOR_EACH_MEMBER(old, value, part_of(plan->after, "declared", kind)) {
        const char *new = json_string_value(value);
        Rename rename = {kind, old, new,
                         defines(plan->before, kind, old) && defines(plan->before, kind, new)};
        if (!json_is_at(declared, old, new))
            g_array_append_val(plan->renames, rename);
    }
    FOR_EACH_MEMBER(old, members, part_of(plan->before, "defined", kind)) {
        if (mentions(plan->after, kind, old))
            continue;
        Rename rename = {kind, old,
                         kind == NAME_ACCOUNT ? find_new_account(plan, members)
                                              : find_new_name(plan, kind)};
        /* There is one node, so it is the same machine whatever it is called. */
        if (rename.new_name)
            g_array_append_val(kind == NAME_NODE ? plan->renames : plan->likely, rename);
    }
}

static RenamePlan *plan_create(json_t *before, json_t *after)
{
    return NEW(RenamePlan, .renames = g_array_new(FALSE, FALSE, sizeof(Rename)),
               .likely = g_array_new(FALSE, FALSE, sizeof(Rename)), .before = before,
               .after = after);
}

RenamePlan *rename_plan_create(Store *store, const Policy *policy)
{
    json_t *before = store_note_json(store, NOTE_NAMES);
    RenamePlan *plan =
        plan_create(before ? before : describe_store(store, policy), describe_policy(policy));
    for (NameKind kind = 0; kind < NAME_KIND_COUNT; kind++)
        compare_names(plan, kind);
    return plan;
}

RenamePlan *rename_plan_of_missed(Store *store)
{
    RenamePlan *plan = plan_create(store_note_json(store, NOTE_NAMES), NULL);
    for (NameKind kind = 0; plan->before && kind < NAME_KIND_COUNT; kind++)
        FOR_EACH_MEMBER(old, new, part_of(plan->before, "missed", kind))
            g_array_append_vals(plan->likely, &(Rename){kind, old, json_string_value(new)}, 1);
    return plan;
}

void rename_plan_destroy(RenamePlan *plan)
{
    g_array_unref(plan->renames);
    g_array_unref(plan->likely);
    json_decref(plan->before);
    json_decref(plan->after);
    g_free(plan);
}

static void note_missed(RenamePlan *plan, MissedRule rule)
{
    for (NameKind kind = 0; kind < NAME_KIND_COUNT; kind++) {
        json_t *missed = part_of(plan->after, "missed", kind);
        FOR_EACH_MEMBER(old, new, part_of(plan->before, "missed", kind))
            if (rule != MISSED_FORGET && !mentions(plan->after, kind, old))
                json_object_set(missed, old, new);
    }
    if (rule == MISSED_ADD)
        FOR_EACH_RENAME(rename, plan->likely)
            json_object_set_new(part_of(plan->after, "missed", rename->kind), rename->old_name,
                                json_string(rename->new_name));
}

static Rename queued_rename(const json_t *entry)
{
    return (Rename){(NameKind)json_integer_value(json_array_get(entry, 0)),
                    json_string_value(json_array_get(entry, 1)),
                    json_string_value(json_array_get(entry, 2))};
}

/* Renames one batch of the history, and returns whether some is left. */
static bool rename_batch(Store *store, json_t *work)
{
    json_t *renames = json_object_get(work, "renames");
    int64_t until = json_count_at(work, "until");
    int64_t rows = MAX(BATCH_ROWS / MAX(json_array_size(renames), 1), MIN_BATCH_ROWS);
    int64_t from = json_array_size(renames) ? store_history_batch_start(store, until, rows) : 0;
    FOR_EACH_JSON(entry, renames) {
        Rename rename = queued_rename(entry);
        store_rename_history(store, &rename, from, until);
    }
    json_object_set_new(work, "until", json_integer(from));
    if (from == 0)
        json_array_clear(renames);
    return from > 0;
}

/* A name that the history is still losing must be gone from it before it is given out again, unless
 * the rename is only being undone. */
static void finish_if_reused(Store *store, const RenamePlan *plan, json_t *work)
{
    json_t *renames = json_object_get(work, "renames");
    bool is_reused = false;
    for (size_t i = json_array_size(renames); i-- > 0;) {
        Rename queued = queued_rename(json_array_get(renames, i));
        bool is_undone = false;
        FOR_EACH_RENAME(rename, plan->renames)
            is_undone |= rename->kind == queued.kind &&
                         g_str_equal(rename->old_name, queued.new_name) &&
                         g_str_equal(rename->new_name, queued.old_name);
        if (is_undone)
            json_array_remove(renames, i);
        else
            is_reused |= defines(plan->after, queued.kind, queued.old_name);
    }
    while (is_reused && rename_batch(store, work))
        continue;
}

static void queue_renames(json_t *work, const GArray *renames)
{
    FOR_EACH_RENAME(rename, renames) {
        json_array_append_new(json_object_get(work, "renames"),
                              json_pack("[iss]", rename->kind, rename->old_name, rename->new_name));
        json_object_set_new(work, "until", json_integer(INT64_MAX));
    }
}

static void audit_rename(Store *store, const Rename *rename, const char *actor)
{
    g_autofree char *kind = g_ascii_strdown(name_kind_words[rename->kind], -1);
    g_autofree char *subject = g_strjoin(" ", kind, rename->new_name, NULL);
    g_autofree char *detail = g_strconcat("formerly ", rename->old_name, NULL);
    store_add_audit(store, &(AuditEntry){.time = clock_now(),
                                         .actor = (char *)actor,
                                         .action = "policy rename",
                                         .subject = subject,
                                         .detail = detail});
}

/* Takes the progress from the store, which is right whether or not the commit succeeded. */
static void note_progress(void *context, const GError *failure)
{
    Daemon *daemon = context;
    g_autoptr(json_t) work = store_note_json(daemon->store, NOTE_HISTORY);
    bool had_more = daemon->renaming != RENAMING_DONE;
    bool has_more = json_count_at(work, "until") > 0 || (failure && had_more);
    if (!has_more) {
        daemon->renaming = RENAMING_DONE;
        if (had_more)
            log_line("the whole history now has the new names");
        return;
    }
    if (failure)
        log_line("warning: some of the history keeps its old names for now: %s", failure->message);
    daemon->renaming = failure ? RENAMING_STALLED : RENAMING_UNDER_WAY;
    Duration delay = failure ? RETRY_DELAY : BATCH_DELAY;
    daemon->rename_due = clock_uptime() + delay;
    daemon_wake_after(daemon, delay);
}

void renames_write(Daemon *daemon, RenamePlan *plan, const Policy *policy, MissedRule rule,
                   const char *actor)
{
    Store *store = daemon->store;
    g_autoptr(json_t) stored = store_note_json(store, NOTE_HISTORY);
    g_autoptr(json_t) work = stored ? json_deep_copy(stored) : json_pack("{s[]}", "renames");
    finish_if_reused(store, plan, work);
    FOR_EACH_RENAME(rename, plan->renames) {
        store_rename_decisions(store, rename);
        if (policy->engine == ENGINE_LOCAL)
            store_rename_current(store, rename, policy, clock_now());
        audit_rename(store, rename, actor);
    }
    /* Slurm's jobs keep their old names until they end, so every rename is made again there. */
    g_autoptr(GArray) declared = policy_renames(policy);
    queue_renames(work, policy->engine == ENGINE_LOCAL ? plan->renames : declared);
    rename_batch(store, work);
    if (!json_equal(work, stored))
        store_set_note_json(store, NOTE_HISTORY, work);
    note_missed(plan, rule);
    if (!json_equal(plan->before, plan->after))
        store_set_note_json(store, NOTE_NAMES, plan->after);
    store_after_commit(store, note_progress, daemon);
}

void renames_log(const RenamePlan *plan)
{
    FOR_EACH_RENAME(rename, plan->renames)
        log_line("renamed %s %s to %s", name_kind_words[rename->kind], rename->old_name,
                 rename->new_name);
}

void renames_turn(Daemon *daemon)
{
    if (daemon->renaming == RENAMING_DONE)
        return;
    Duration wait = daemon->rename_due - clock_uptime();
    if (wait > 0) {
        daemon_wake_after(daemon, wait);
        return;
    }
    g_autoptr(json_t) work = store_note_json(daemon->store, NOTE_HISTORY);
    if (work) {
        rename_batch(daemon->store, work);
        store_set_note_json(daemon->store, NOTE_HISTORY, work);
    }
    store_after_commit(daemon->store, note_progress, daemon);
}
