/* clock.h - the only place that asks what time it is.
 *
 * Tests move time forward for a daemon and all its monitors at once: FATIA_TEST_CLOCK, in the
 * daemon's environment, names a file whose size is the number of seconds to add.
 * FATIA_TEST_CLOCK_BEHIND has that clock start so many seconds in the past. */
#pragma once

#include "base/duration.h"

Instant clock_now(void);

/* Time since boot, which setting the date does not change. */
Duration clock_uptime(void);

/* A descriptor that becomes readable when a test moves the clock; -1 outside tests. */
int clock_watch(void);

/* Makes that descriptor unreadable again. */
void clock_acknowledge(int watch);
