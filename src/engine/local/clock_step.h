/* clock_step.h - noticing that the machine's date has been set; see store/clock_step.h. */
#pragma once

#include "engine/engine.h"

typedef struct ClockStepWatch ClockStepWatch;

/* Sets `*needs_pass` at each step of the clock. */
ClockStepWatch *clock_step_watch_create(uv_loop_t *loop, bool *needs_pass);

/* It is freed in the loop's next turn. */
void clock_step_watch_destroy(ClockStepWatch *watch);

/* Moves the store's times after a step. If it returns true, memory is out of date: commit, and
 * read it again before any job is started or ended. */
bool clock_step_follow(ClockStepWatch *watch, Store *store);

/* Has the next clock_step_follow ask the store again, whose last writes may have been undone. */
void clock_step_recheck(ClockStepWatch *watch);
