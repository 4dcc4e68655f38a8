/* as_user.h - the children in which a monitor becomes the job's user.
 *
 * Nothing of the user's is opened before that, and a folder that hangs stalls only the child. */
#pragma once

#include "confine/sandbox.h"

/* Forks the job's script. If it cannot be run, the child writes why to `report` and exits. */
pid_t as_user_run_script(const Sandbox *sandbox, const Launch *launch, const Payload *payload,
                         int report);

/* Forks a step's shepherd; see protocol/steps.h. */
pid_t as_user_run_stepd(const Sandbox *sandbox, const Launch *launch, int program, int socket);

/* Each of these waits only a moment for its child. */
void as_user_append_note(const Launch *launch, const char *line);
void as_user_remove_tree(const Launch *launch, const char *path);

/* Whether the job's owner may still run it. A directory that hangs gives USER_UNKNOWN after a
 * while. It also notes the owner's groups, for all the functions above. */
UserState as_user_check(const Launch *launch);
