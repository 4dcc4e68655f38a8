/* look.c - one look at Slurm, on a thread of its own. */
#include "base/clock.h"
#include "engine/slurm/state.h"

/* Read again each time, for clocks that differ and for slurmdbd's CommitDelay. */
#define OVERLAP (2 * MINUTE)

enum { ENOUGH_RUNS = 5000 }; /* for one transaction */

/* The accounts hear of a job's end some time after it, and of none while either daemon is down. So
 * the cursor moves only if the controller had nothing left to tell them. */
static void read_accounts(Look *look, Instant began, bool is_caught_up)
{
    Instant until = look->cursor;
    for (Duration window = HOUR; until < began && look->ended->len < ENOUGH_RUNS; window *= 2) {
        Instant next = MIN(until + window, began);
        Instant end = next == began ? next + OVERLAP : next;
        if (!slurm_read_ended(look->ended, until - OVERLAP, end, &look->accounts_fault))
            return;
        until = next;
    }
    look->is_behind = is_caught_up && until < began;
    look->is_whole = is_caught_up && !look->is_behind;
    look->cursor = is_caught_up ? until : look->cursor;
}

void look_take(Look *look)
{
    if (look->decisions && slurm_keep_up(look->own, look->decisions, look->now, look->baseline,
                                         &look->upkeep, &look->setup_fault)) {
        look->version = setup_version(look->upkeep.live);
        look->is_multifactor = json_is_at(setup_find(look->upkeep.live, PART_CONF, SLURM_CONF),
                                          "PriorityType", "priority/multifactor");
    }
    if (!look->version && look->setup_fault) {
        look->queue_fault = g_error_copy(look->setup_fault);
        return;
    }
    look->began = clock_uptime();
    Instant began = g_get_real_time(); /* Slurm's clock is never moved by a test */
    look->cursor = MIN(look->cursor, began - 1);
    bool is_up =
        slurm_read_queue(look->queue, look->version, look->is_multifactor, &look->queue_fault);
    read_accounts(look, began, is_up && slurm_is_caught_up());
    if (is_up && look->is_multifactor)
        look->usage = slurm_read_usage(NULL);
    look->cost = clock_uptime() - look->began;
}

void look_destroy(Look *look)
{
    policy_destroy(look->own);
    g_clear_pointer(&look->decisions, decisions_destroy);
    json_decref(look->baseline);
    upkeep_clear(&look->upkeep);
    g_ptr_array_unref(look->queue);
    g_ptr_array_unref(look->ended);
    g_clear_pointer(&look->usage, g_ptr_array_unref);
    g_clear_error(&look->setup_fault);
    g_clear_error(&look->queue_fault);
    g_clear_error(&look->accounts_fault);
    g_free(look);
}
