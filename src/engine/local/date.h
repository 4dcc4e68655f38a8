/* date.h - noticing that the machine's date has been set; see store/dates.h. */
#pragma once

#include "engine/core.h"

typedef struct DateWatch DateWatch;

/* Sets `*needs_pass` at each step of the clock. */
DateWatch *date_watch_create(uv_loop_t *loop, bool *needs_pass);

/* It is freed in the loop's next turn. */
void date_watch_destroy(DateWatch *watch);

/* Moves the store's times after a step. If it returns true, memory is out of date: commit, and
 * read it again before any job is started or ended. */
bool date_follow(DateWatch *watch, Store *store);

/* Has the next date_follow ask the store again, whose last writes may have been undone. */
void date_doubt(DateWatch *watch);
