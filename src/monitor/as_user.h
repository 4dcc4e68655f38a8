/* as_user.h - the children in which a monitor becomes the job's user.
 *
 * Nothing of the user's is opened before that, and a folder that hangs stalls only the child. */
#pragma once

#include "protocol/launch.h"

/* Forks the job's script. If it cannot be run, the child writes why to `report` and exits. */
pid_t as_user_run_script(const Launch *launch, const Payload *payload, int report);

/* Adds a line to the job's error file, giving up after a moment. */
void as_user_append_note(const Launch *launch, const char *line);
