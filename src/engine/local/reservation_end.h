/* reservation_end.h - what becomes of a job when the reservation that it names ends. */
#pragma once

#include "engine/engine.h"

/* Notifies the jobs whose reservation is closed or over, and moves waiting ones out of it. */
void reservation_end_update(LocalEngine *local, Instant now);
