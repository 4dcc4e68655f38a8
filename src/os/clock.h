/* clock.h - the only place that asks what time it is.
 *
 * Tests move time forward for a daemon and all its monitors at once: FATIA_TEST_CLOCK, in the
 * daemon's environment, names a file whose size is the number of seconds to add.
 * FATIA_TEST_CLOCK_BEHIND has that clock start so many seconds in the past. Two symbolic links
 * beside the file each hold a number of seconds: FILE.step is added to the date alone, and
 * FILE.boot is taken from the uptime, and makes it another boot. */
#pragma once

#include "base/duration.h"

/* Less is taken for no step at all. Slewing, as NTP does it, moves the uptime too. */
#define MIN_CLOCK_STEP SECOND

typedef struct {
    char id[64];
    Instant time; /* by the date as it is set now, so it moves with every step */
} Boot;

Instant clock_now(void);

/* Time since boot, which setting the date does not change. */
Duration clock_uptime(void);

/* The last boot of the machine. For one thread only. */
Boot clock_boot(void);

/* A descriptor that becomes readable when a test moves the clock; -1 outside tests. */
int clock_watch(void);

/* One that becomes readable when the date is set; -1 on failure. */
int clock_watch_steps(void);

/* Makes either unreadable again. */
void clock_acknowledge(int watch);
