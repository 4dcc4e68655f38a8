/* shm.h - the files that an ended job has left in /dev/shm, where they go on holding memory.
 *
 * Tests supply a folder "shm" in the folder that FATIA_TEST_DEVICES names. */
#pragma once

#include "confine/sandbox.h"

/* Fills in `shm_left` and `shm_of_owner`, unless little is left. The job's processes must be gone.
 *
 * What it left is the owner's files that have changed since the date `start`. Where the kernel
 * counts the job's shared memory, it is at most that, so the files of the owner's other jobs do not
 * count. A child that has become the owner looks, for a second or two at most. */
void shm_measure(const Sandbox *sandbox, const Launch *launch, Instant start, Sample *totals);
