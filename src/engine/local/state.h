/* state.h - what the files of the local engine share. Nothing outside it includes this.
 *
 * Nothing is launched, stopped or forgotten before the store says so, and memory can be rebuilt
 * from the store and the spool at any moment. A restart, a new policy and a failed commit are
 * therefore one case: local_restore. */
#pragma once

#include "engine/local/runner.h"

struct Engine {
    EngineSetup setup;
    Runner *runner;
    Sched *sched;
    GHashTable *jobs;   /* those that wait or run, by id */
    GHashTable *counts; /* of those jobs, by uid */

    bool needs_pass;
    Instant last_pass;
    GArray *to_stop, *to_forget; /* ids, for after the next commit */
    bool failing;                /* the last commit did */

    uv_timer_t timer;
    uv_poll_t clock;
    int clock_fd;
};

/* Takes over a job that waits or runs. */
void local_add(Engine *engine, Job *job, Instant now);

/* Changes a job, in memory and in the store's open transaction. One that ends is freed. */
bool local_apply(Engine *engine, Job *job, const JobEvent *event, GError **error);

EndHandler local_on_end;

/* Throws away what is in memory, and reads it again. */
void local_restore(Engine *engine);
