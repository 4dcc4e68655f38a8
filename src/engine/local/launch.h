/* launch.h - starting the monitor of a job. */
#pragma once

#include "engine/engine.h"

/* Asks the launcher to start a job whose start is committed. */
void launch_job(LocalEngine *local, const Job *job);
