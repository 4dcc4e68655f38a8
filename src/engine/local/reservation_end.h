/* reservation_end.h - what becomes of a job when the reservation that it names ends. */
#pragma once

#include "engine/engine.h"

/* Tells the jobs whose reservation is closed or over, and moves those that wait to the ordinary
 * queue. */
void reservation_end_update(LocalEngine *local, Instant now);
