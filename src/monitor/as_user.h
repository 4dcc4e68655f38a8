/* as_user.h - the children in which a monitor becomes the job's user.
 *
 * Nothing of the user's is opened before that, and a folder that hangs stalls only the child. */
#pragma once

#include "confine/sandbox.h"

/* Forks the job's script. If it cannot be run, the child writes why to `report` and exits. */
pid_t as_user_run_script(const Sandbox *sandbox, const Launch *launch, const Payload *payload,
                         int report);

/* Forks a step's stepd; see protocol/steps.h. */
pid_t as_user_run_stepd(const Sandbox *sandbox, const Launch *launch, int program, int socket);

/* These wait only a moment for their child. */
void as_user_append_note(const Launch *launch, const char *line);
void as_user_remove_tree(const Launch *launch, const char *path);

/* Returns whether the job's owner may still run it, and remembers their groups for the other
 * as_user functions. A user directory that hangs gives USER_UNKNOWN after a while. */
UserState as_user_check(const Launch *launch);

/* Returns the script's variables. Call it as the job's user, with the log open. Under
 * --get-user-env it runs the user's shell, whose variables the submitter's override. If that fails,
 * the log gets a warning and the script gets the basic variables. */
char **script_environment(const Launch *launch, const Payload *payload);

/* Fills in `shm_left` and `shm_of_owner`, unless little is left. The job's processes must be gone.
 *
 * The job has left the owner's files that have changed since the date `start`. Where the kernel
 * counts the job's shared memory, it is at most that, so the files of the owner's other jobs do not
 * count. A child that has become the owner searches, for a second or two at most. */
void shm_measure(const Sandbox *sandbox, const Launch *launch, Instant start, Sample *totals);
