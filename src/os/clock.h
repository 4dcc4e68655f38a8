/* clock.h - the only code that reads the time.
 *
 * Tests move time forward for a daemon and all its monitors at once: FATIA_TEST_CLOCK, in the
 * daemon's environment, names a file whose size is the number of seconds to add.
 * FATIA_TEST_CLOCK_BEHIND starts that clock so many seconds in the past. Two symbolic links beside
 * the file each hold a number of seconds: FILE.step is added to the date alone, and FILE.boot is
 * subtracted from the uptime, which simulates a reboot. */
#pragma once

#include "base/duration.h"

/* A smaller change of the date is not a step. Nor is NTP's slewing, which moves the uptime too. */
#define MIN_CLOCK_STEP SECOND

typedef struct {
    char id[64];
    Instant time; /* by the date as it is set now, so it moves with every step */
} Boot;

Instant clock_now(void);

/* Returns the time since boot, which setting the date does not change. */
Duration clock_uptime(void);

/* Returns the machine's last boot. It is not thread-safe. */
Boot clock_boot(void);

/* Returns a descriptor that becomes readable when a test moves the clock; -1 outside tests. */
int clock_watch(void);

/* Returns a descriptor that becomes readable when the date is set; -1 on failure. */
int clock_watch_steps(void);

/* Makes a descriptor from clock_watch or clock_watch_steps unreadable again. */
void clock_acknowledge(int watch);
