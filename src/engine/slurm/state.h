/* state.h - the mirror's memory. Nothing outside engine/slurm includes it.
 *
 * A thread polls Slurm, and the loop stores all of that Poll in one transaction, with the time up
 * to which the accounts have been read. A run is known by its id and submit time, so reading the
 * same twice changes nothing. */
#pragma once

#include "engine/slurm/poll.h"
#include "engine/slurm/queries.h"
#include "engine/state.h"

struct Mirror {
    Engine engine;
    Staleness staleness;
    Policy *file_policy; /* the file's */
    Policy *live;        /* what Slurm has, or else the file's */
    char *user;          /* whom the daemon runs as */
    json_t *setup;
    json_t *privacy;       /* see policy/privacy.h */
    bool tracks_gpus;      /* Slurm has them as a TRES */
    GHashTable *held_gpus; /* only the thread of a Poll uses it; see gpus.c */
    bool is_denied;        /* Slurm may hide something from `user` */
    GPtrArray *checks;     /* of the last upkeep */
    char *config_fault, *accounts_fault;
    GPtrArray *queue;  /* the last SlurmJobs */
    GHashTable *by_id; /* those of them that wait or run */

    Poll *poll; /* under way, or not yet taken in */
    bool is_polling, is_stopped, needs_adoption;
    Duration last_began, last_ended, rested, due, config_due; /* by clock_uptime */
    bool is_hurried, was_hurried_in_vain; /* for a job that somebody asked about */
    Duration last_cost;
    Duration lag;    /* of the cursor */
    Duration window; /* for the next Poll */
    int cancels;     /* that are under way */
    uv_timer_t timer;
};
