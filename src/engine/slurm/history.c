/* history.c - reading the runs that have ended, a window of time with each call of sacct.
 *
 * The window grows while the answers are small and quick, and shrinks when one is too large or
 * fails. The next poll goes on from the last window that was read, with the same size. */
#include "engine/slurm/poll.h"

/* The latest runs are read again, for clocks that differ and for slurmdbd's CommitDelay. */
#define OVERLAP (2 * MINUTE)

#define MIN_WINDOW SECOND
#define MAX_WINDOW (32 * DAY)

/* After this long, a poll leaves the rest to the next one, so that the queue stays fresh. */
#define TIME_BUDGET (5 * SECOND)

enum {
    ENOUGH_RUNS = 5000,              /* for one transaction */
    TOO_MANY_RUNS = 4 * ENOUGH_RUNS, /* storing them would hold up the loop */
    SHRINK_FACTOR = 4,
};

/* It reads one second more, so that no run is lost by rounding to Slurm's whole seconds. */
static bool read_window(Poll *poll, Instant from, Instant until, GError **error)
{
    return slurm_read_ended(poll->ended, from, until + SECOND, error);
}

/* Returns how far it has read, which is `from` if it must be tried with a smaller window. */
static Instant read_next_window(Poll *poll, Instant from, Instant now)
{
    Instant until = MIN(from + poll->window, now);
    Duration span = until - from;
    guint before = poll->ended->len;
    Duration began = g_get_monotonic_time();
    bool is_read = read_window(poll, from, until == now ? now + OVERLAP : until, NULL);
    guint count = poll->ended->len - before;
    if (is_read && (count < TOO_MANY_RUNS || poll->window == MIN_WINDOW)) {
        if (until < now && count < ENOUGH_RUNS / 2 &&
            g_get_monotonic_time() - began < TIME_BUDGET / 2)
            poll->window = MIN(2 * poll->window, MAX_WINDOW);
        return until;
    }
    g_ptr_array_set_size(poll->ended, (int)before);
    /* If the smallest window fails too, the size was not the cause. */
    until = MIN(from + MIN_WINDOW, now);
    if (!read_window(poll, from, until, &poll->accounts_fault))
        return from;
    poll->window = MAX(span / SHRINK_FACTOR, MIN_WINDOW);
    return until;
}

/* The accounts learn of a job's end some time after it, and of none while either daemon is down. So
 * the cursor moves only if the controller had nothing left to send them. */
void poll_read_history(Poll *poll, Instant now, bool is_caught_up)
{
    Duration deadline = g_get_monotonic_time() + TIME_BUDGET;
    Instant first = MIN(poll->cursor, now - OVERLAP);
    Instant until = first;
    do
        until = read_next_window(poll, until, now);
    while (until < now && !poll->accounts_fault &&
           (poll->ended->len < ENOUGH_RUNS || until >= now - OVERLAP) &&
           g_get_monotonic_time() < deadline);
    if (!is_caught_up)
        return;
    poll->is_whole = until == now;
    poll->is_behind = until < now - OVERLAP && !poll->accounts_fault;
    poll->cursor = MIN(until, now - OVERLAP);
    poll->read_until = until;
}
