/* ingest.c - storing what a Poll has read. */
#include "base/error.h"
#include "base/foreach.h"
#include "base/log.h"
#include "engine/slurm/notes.h"
#include "engine/slurm/state.h"
#include "engine/snapshot.h"
#include "os/clock.h"
#include "slurmctl/command.h"
#include "slurmctl/reservations.h"

static void ingest_drains(Mirror *mirror, const json_t *config)
{
    Store *store = mirror->engine.setup.store;
    FOR_EACH(const Drain, drain, mirror->engine.drains)
        store_set_drain(store, &(Drain){drain->kind, drain->name});
    FOR_EACH_MEMBER(name, node, config_part(config, PART_NODE)) {
        const char *state = item_get(node, "StateLong");
        Instant since = slurm_instant(item_get(node, "TimeStamp"));
        Drain drain = {.kind = DRAIN_NODE,
                       .name = (char *)name,
                       .reason = (char *)(since ? item_get(node, "Reason") : state),
                       .user = (char *)(since ? item_get(node, "User") : "Slurm"),
                       .since = since ? since : clock_now()};
        if (g_regex_match_simple("^(down|drain|fail|future|inval|unknown)|\\*", state, 0, 0))
            store_set_drain(store, &drain);
    }
    FOR_EACH_MEMBER(name, partition, config_part(config, PART_PARTITION)) {
        const Drain *known = engine_find_drain(&mirror->engine, name, DRAIN_PARTITION);
        if (*item_get(partition, "State") && !json_is_at(partition, "State", "DRAIN"))
            store_set_drain(store, &(Drain){DRAIN_PARTITION, (char *)name,
                                            (char *)item_get(partition, "State"), "an admin",
                                            known ? known->since : clock_now()});
    }
}

/* Stores Slurm's configuration, and returns whether the Poll has read one. */
static bool ingest_config(Mirror *mirror, Poll *poll)
{
    Store *store = mirror->engine.setup.store;
    for (char **line = poll->reconciliation.done; line && *line; line++) {
        log_line("in Slurm: %s", *line);
        store_add_audit(store, &(AuditEntry){0, clock_now(), "fatiad", "slurm change", "slurm",
                                             *line, .concerns = "fatiad"});
    }
    if (!poll->decisions)
        return false;
    if (poll->baseline)
        store_set_note_json(store, NOTE_BASELINE, poll->baseline);
    record_set_text(&mirror->config_fault, poll->config_fault ? poll->config_fault->message : NULL);
    if (!poll->reconciliation.live)
        return false;
    g_ptr_array_unref(mirror->checks);
    mirror->checks = g_steal_pointer(&poll->reconciliation.checks);
    json_decref(mirror->config);
    mirror->config = json_incref(poll->reconciliation.live);
    store_set_note_json(store, NOTE_CONFIG, mirror->config);
    store_set_note_json(store, NOTE_RESERVATIONS, config_reservations(mirror->config));
    ingest_drains(mirror, mirror->config);
    return true;
}

static void ingest_access(Mirror *mirror, const Poll *poll)
{
    mirror->tracks_gpus = poll->tracks_gpus;
    mirror->is_denied = g_error_matches(poll->queue_fault, FATIA_ERROR, ERROR_DENIED) ||
                        g_error_matches(poll->accounts_fault, FATIA_ERROR, ERROR_DENIED);
    json_decref(mirror->privacy);
    mirror->privacy = json_incref(poll->privacy);
    /* It is written each time, so that no commit has jobs without the rules that cover them. */
    store_set_note_json(mirror->engine.setup.store, NOTE_PRIVACY, mirror->privacy);
}

static void ingest_status(Mirror *mirror, const Poll *poll)
{
    Staleness *staleness = &mirror->staleness;
    const char *fault = poll->queue_fault ? poll->queue_fault->message : NULL;
    if (fault && (!staleness->cause || mirror->last_ended == 0))
        log_line("warning: Slurm does not answer: %s", fault);
    else if (!fault && (staleness->cause || mirror->last_ended == 0))
        log_line("following Slurm %s, cluster %s", config_fact(mirror->config, "SLURM_VERSION"),
                 config_fact(mirror->config, "ClusterName"));
    record_set_text(&staleness->cause, fault);
    record_set_text(&mirror->accounts_fault,
                    poll->accounts_fault ? poll->accounts_fault->message : NULL);
    if (fault)
        return;
    store_set_note_number(mirror->engine.setup.store, NOTE_READ_AT, staleness->as_of = clock_now());
    g_ptr_array_unref(mirror->queue);
    mirror->queue = g_ptr_array_ref(poll->queue);
    g_hash_table_remove_all(mirror->by_id);
    FOR_EACH(SlurmJob, slurm_job, mirror->queue)
        g_hash_table_insert(mirror->by_id, GSIZE_TO_POINTER(slurm_job->job->id), slurm_job);
}

void mirror_ingest(Mirror *mirror, Poll *poll)
{
    Policy *old = ingest_config(mirror, poll) ? mirror_renew_policy(mirror) : NULL;
    ingest_access(mirror, poll);
    ingest_status(mirror, poll);
    g_autoptr(GArray) notifications = mirror_store_runs(mirror, poll);
    store_set_note_number(mirror->engine.setup.store, NOTE_CURSOR, poll->cursor);
    mirror_restore(mirror, poll->usage);
    g_clear_pointer(&old, policy_destroy);
    FOR_EACH_ELEMENT(QueuedNotification, queued, notifications) {
        const Job *next = engine_find(&mirror->engine, queued->job->id);
        queued->job->superseded = next && next->key != queued->job->key;
        engine_notify(&mirror->engine, queued->notification, queued->job,
                      queued->totals.elapsed ? &queued->totals : NULL);
    }
}
