#include "engine/slurm/poll.h"

#include "os/clock.h"
#include "slurmctl/access.h"

/* What was read counts only if Slurm showed everything both before and after. The check that ends
 * one poll also serves as the first check of the next. */
static void check_access_before(Poll *poll)
{
    if (!poll->had_controller_access)
        slurm_check_controller_access(poll->privacy, poll->user, &poll->tracks_gpus,
                                      &poll->queue_fault);
    if (!poll->had_accounts_access)
        slurm_check_accounts_access(poll->privacy, poll->user, &poll->accounts_fault);
}

static void discard_config(Poll *poll, const GError *cause)
{
    if (!poll->reconciliation.live)
        return;
    g_clear_pointer(&poll->reconciliation.live, json_decref);
    g_clear_pointer(&poll->baseline, json_decref);
    g_clear_error(&poll->config_fault);
    poll->config_fault = g_error_copy(cause);
}

static void check_controller_after(Poll *poll)
{
    GError *fault = NULL;
    if ((poll->queue_fault && !poll->reconciliation.live) ||
        slurm_check_controller_access(poll->privacy, poll->user, &poll->tracks_gpus, &fault))
        return;
    g_clear_error(&poll->queue_fault);
    poll->queue_fault = fault;
    g_ptr_array_set_size(poll->queue, 0);
    g_clear_pointer(&poll->usage, g_ptr_array_unref);
    poll->is_whole = false;
    discard_config(poll, fault);
}

static void check_accounts_after(Poll *poll, Instant first_cursor)
{
    GError *fault = NULL;
    bool has_read =
        poll->reconciliation.live || poll->ended->len > 0 || poll->cursor != first_cursor;
    if ((poll->accounts_fault && !has_read) ||
        slurm_check_accounts_access(poll->privacy, poll->user, &fault))
        return;
    g_clear_error(&poll->accounts_fault);
    poll->accounts_fault = fault;
    g_ptr_array_set_size(poll->ended, 0);
    poll->cursor = first_cursor;
    poll->is_whole = poll->is_behind = false;
    discard_config(poll, fault);
}

static void reconcile(Poll *poll)
{
    const GError *fault = poll->queue_fault ? poll->queue_fault : poll->accounts_fault;
    if (fault) {
        poll->config_fault = g_error_copy(fault);
        return;
    }
    if (!slurm_reconcile(poll->file_policy, poll->decisions, poll->now, poll->baseline,
                         &poll->reconciliation, &poll->config_fault))
        return;
    poll->version = config_version(poll->reconciliation.live);
    poll->is_multifactor = json_is_at(config_find(poll->reconciliation.live, PART_CONF, SLURM_CONF),
                                      "PriorityType", "priority/multifactor");
}

static void read_jobs(Poll *poll)
{
    Instant began = g_get_real_time(); /* Slurm's clock is never moved by a test */
    bool is_up = !poll->queue_fault && slurm_read_queue(poll->queue, poll->version,
                                                        poll->is_multifactor, &poll->queue_fault);
    if (!poll->accounts_fault)
        poll_read_history(poll, began, is_up && slurm_is_caught_up());
    if (is_up && poll->is_multifactor)
        poll->usage = slurm_read_usage(NULL);
}

/* Roles are read with the configuration, and at once when something has just become private. */
static void read_roles(Poll *poll, bool was_private)
{
    if (!privacy_kinds(poll->privacy)) { /* they would be out of date when they are next needed */
        json_object_del(poll->privacy, "operators");
        json_object_del(poll->privacy, "coordinators");
    } else if (!poll->accounts_fault && (poll->decisions || !was_private)) {
        slurm_read_roles(poll->privacy, &poll->accounts_fault);
    }
}

void poll_run(Poll *poll)
{
    bool was_private = privacy_kinds(poll->privacy);
    Instant first_cursor = poll->cursor;
    check_access_before(poll);
    if (poll->decisions)
        reconcile(poll);
    if (!poll->version && poll->config_fault) {
        if (!poll->queue_fault)
            poll->queue_fault = g_error_copy(poll->config_fault);
        return;
    }
    poll->began = clock_uptime();
    read_jobs(poll);
    poll->cost = clock_uptime() - poll->began;
    poll_count_gpus(poll);
    check_controller_after(poll);
    check_accounts_after(poll, first_cursor);
    read_roles(poll, was_private);
}

void poll_destroy(Poll *poll)
{
    policy_destroy(poll->file_policy);
    g_clear_pointer(&poll->decisions, decisions_destroy);
    json_decref(poll->baseline);
    json_decref(poll->privacy);
    reconciliation_clear(&poll->reconciliation);
    g_ptr_array_unref(poll->queue);
    g_ptr_array_unref(poll->ended);
    g_clear_pointer(&poll->usage, g_ptr_array_unref);
    g_clear_error(&poll->config_fault);
    g_clear_error(&poll->queue_fault);
    g_clear_error(&poll->accounts_fault);
    g_free(poll);
}
