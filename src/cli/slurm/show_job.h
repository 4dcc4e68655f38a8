/* show_job.h - one job as "scontrol show job" prints it. */
#pragma once

#include "cli/client.h"

void show_job(const Listed *listed, bool on_one_line);
