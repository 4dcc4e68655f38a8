/* clock_step.h - keeping the store's times true when the machine's date is set.
 *
 * The store notes the boot that it was last used in, and the date of that boot. The two differ from
 * the kernel's only after a restart of the machine, or a step of its clock. A step moves every time
 * from which something is still being measured, in one transaction with the note. History keeps its
 * dates, and so does what people asked for by date. */
#pragma once

#include "os/clock.h"
#include "store/store.h"

/* Returns whether any job or usage was changed, and in `step` how far the times were moved. */
bool store_follow_clock(Store *store, const Boot *boot, Instant now, Duration *step);
