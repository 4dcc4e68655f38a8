/* ingest.c - taking in a Poll, and rebuilding the mirror from the store. */
#include "base/error.h"
#include "base/foreach.h"
#include "base/log.h"
#include "engine/reservations.h"
#include "engine/slurm/internal.h"
#include "os/clock.h"
#include "slurmctl/command.h"
#include "slurmctl/export.h"
#include "slurmctl/reservations.h"

#include <inttypes.h>
#include <string.h>

#define FORMER_MEMBERS "(former members)"

Instant mirror_instant(Store *store, const char *note)
{
    g_autofree char *text = store_note(store, note);
    return text ? g_ascii_strtoll(text, NULL, 10) : 0;
}

void mirror_set_instant(Store *store, const char *note, Instant instant)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, instant);
    store_set_note(store, note, text);
}

static void set_json(Store *store, const char *note, const json_t *json)
{
    g_autofree char *text = json_dumps(json, JSON_COMPACT);
    store_set_note(store, note, text);
}

Policy *mirror_renew_policy(Engine *engine)
{
    Mirror *mirror = engine->mirror;
    Policy *old = mirror->live;
    mirror->live = mirror->setup ? slurm_live_policy(mirror->setup, mirror->file_policy) : NULL;
    mirror->live = mirror->live ? mirror->live : policy_share(mirror->file_policy);
    engine->setup.policy = mirror->live;
    return old;
}

static void add_to(json_t *sums, const char *account, const char *user, double amount)
{
    json_t *users = json_object_get(sums, account);
    if (!users)
        json_object_set_new(sums, account, users = json_object());
    json_object_set_new(users, user, json_real(json_number_at(users, user) + amount));
}

/* Slurm's figures include the jobs that run, which the scheduler adds by itself. An account's
 * includes those who have left it. */
static void charge(Engine *engine, const GPtrArray *usage, Instant now)
{
    const Policy *policy = engine->setup.policy;
    g_autoptr(json_t) sums = json_object();
    FOR_EACH(const RawUsage, raw, usage) {
        const Account *account =
            raw->user ? NULL : name_table_find(&policy->accounts, raw->account);
        add_to(sums, raw->account, raw->user ? raw->user : FORMER_MEMBERS, raw->amount);
        if (raw->user || account)
            add_to(sums,
                   raw->user         ? raw->account
                   : account->parent ? account->parent
                                     : ROOT,
                   FORMER_MEMBERS, -raw->amount);
    }
    FOR_EACH_VALUE(const Job, job, engine->running)
        add_to(sums, job->spec.account, job->user,
               -usage_of_job(job, now, policy->fairshare.half_life).amount);
    FOR_EACH_MEMBER(account, users, sums)
        FOR_EACH_MEMBER(user, sum, users) {
            Usage used = {json_real_value(sum), now};
            /* Each of Slurm's figures is cut to a whole number. */
            if (g_str_equal(user, FORMER_MEMBERS) ? used.amount <= usage->len : used.amount == 0)
                continue;
            store_set_usage(engine->setup.store,
                            &(StoredUsage){(char *)account, (char *)user, used});
            sched_add_usage(engine->sched, account, user, used);
        }
}

void mirror_restore(Engine *engine, const GPtrArray *usage)
{
    if (usage)
        store_drop_usage(engine->setup.store);
    Instant now = engine->last_pass = clock_now();
    g_autoptr(GPtrArray) jobs = engine_load(engine);
    FOR_EACH(Job, job, jobs) {
        engine_index(engine, job);
        sched_add(engine->sched, job, now);
        if (job_is_running(job))
            g_hash_table_add(engine->running, job);
    }
    if (usage)
        charge(engine, usage, now);
    sched_plan(engine->sched, now);
}

static void take_drains(Engine *engine, const json_t *setup)
{
    Store *store = engine->setup.store;
    FOR_EACH(const Drain, drain, engine->drains)
        store_set_drain(store, &(Drain){drain->is_partition, drain->name});
    FOR_EACH_MEMBER(name, node, config_part(setup, PART_NODE)) {
        const char *state = item_get(node, "StateLong");
        const char *reason = item_get(node, "Reason");
        Instant since = slurm_instant(item_get(node, "TimeStamp"));
        if (g_regex_match_simple("^(down|drain|fail|future|inval|unknown)|\\*", state, 0, 0))
            store_set_drain(store, &(Drain){false, (char *)name, (char *)(since ? reason : state),
                                            (char *)(since ? item_get(node, "User") : "Slurm"),
                                            since ? since : clock_now()});
    }
    FOR_EACH_MEMBER(name, partition, config_part(setup, PART_PARTITION)) {
        const Drain *known = engine_find_drain(engine, true, name);
        if (*item_get(partition, "State") && !json_is_at(partition, "State", "DRAIN"))
            store_set_drain(store,
                            &(Drain){true, (char *)name, (char *)item_get(partition, "State"),
                                     "an admin", known ? known->since : clock_now()});
    }
}

/* Returns whether the Poll has one. */
static bool take_setup(Engine *engine, Poll *poll)
{
    Mirror *mirror = engine->mirror;
    Store *store = engine->setup.store;
    for (char **line = poll->reconciliation.done; line && *line; line++) {
        log_line("in Slurm: %s", *line);
        store_add_audit(store, &(AuditEntry){0, clock_now(), "fatiad", "slurm change", "slurm",
                                             *line, .concerns = "fatiad"});
    }
    if (!poll->decisions)
        return false;
    if (poll->baseline)
        set_json(store, NOTE_BASELINE, poll->baseline);
    record_set_text(&mirror->config_fault, poll->config_fault ? poll->config_fault->message : NULL);
    if (!poll->reconciliation.live)
        return false;
    g_ptr_array_unref(mirror->checks);
    mirror->checks = g_steal_pointer(&poll->reconciliation.checks);
    json_decref(mirror->setup);
    mirror->setup = json_incref(poll->reconciliation.live);
    set_json(store, NOTE_CONFIG, mirror->setup);
    set_json(store, NOTE_RESERVATIONS, config_reservations(mirror->setup));
    take_drains(engine, mirror->setup);
    return true;
}

static void take_access(Engine *engine, const Poll *poll)
{
    Mirror *mirror = engine->mirror;
    mirror->tracks_gpus = poll->tracks_gpus;
    mirror->is_denied = g_error_matches(poll->queue_fault, FATIA_ERROR, ERROR_DENIED) ||
                        g_error_matches(poll->accounts_fault, FATIA_ERROR, ERROR_DENIED);
    json_decref(mirror->privacy);
    mirror->privacy = json_incref(poll->privacy);
    /* It is written each time, so that no commit has jobs without the rules that cover them. */
    set_json(engine->setup.store, NOTE_PRIVACY, mirror->privacy);
}

static void take_faults(Engine *engine, const Poll *poll)
{
    Mirror *mirror = engine->mirror;
    Staleness *staleness = &engine->staleness;
    const char *fault = poll->queue_fault ? poll->queue_fault->message : NULL;
    if (fault && (!staleness->cause || mirror->last_ended == 0))
        log_line("warning: Slurm does not answer: %s", fault);
    else if (!fault && (staleness->cause || mirror->last_ended == 0))
        log_line("following Slurm %s, cluster %s", config_fact(mirror->setup, "SLURM_VERSION"),
                 config_fact(mirror->setup, "ClusterName"));
    record_set_text(&staleness->cause, fault);
    record_set_text(&mirror->accounts_fault,
                    poll->accounts_fault ? poll->accounts_fault->message : NULL);
    if (fault)
        return;
    mirror_set_instant(engine->setup.store, NOTE_READ_AT, staleness->as_of = clock_now());
    g_ptr_array_unref(mirror->queue);
    mirror->queue = g_ptr_array_ref(poll->queue);
    g_hash_table_remove_all(mirror->by_id);
    FOR_EACH(SlurmJob, slurm_job, mirror->queue)
        g_hash_table_insert(mirror->by_id, GSIZE_TO_POINTER(slurm_job->job->id), slurm_job);
}

void mirror_ingest(Engine *engine, Poll *poll)
{
    Policy *old = take_setup(engine, poll) ? mirror_renew_policy(engine) : NULL;
    take_access(engine, poll);
    take_faults(engine, poll);
    g_autoptr(GArray) notifications = mirror_store_runs(engine, poll);
    mirror_set_instant(engine->setup.store, NOTE_CURSOR, poll->cursor);
    mirror_restore(engine, poll->usage);
    g_clear_pointer(&old, policy_destroy);
    for (guint i = 0; i < notifications->len; i++) {
        QueuedNotification *queued = &g_array_index(notifications, QueuedNotification, i);
        const Job *next = engine_find(engine, queued->job->id);
        queued->job->superseded = next && next->key != queued->job->key;
        engine_notify(engine, queued->notification, queued->job,
                      queued->totals.elapsed ? &queued->totals : NULL);
    }
}
