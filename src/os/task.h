/* task.h - running a function that may block, on a thread of its own.
 *
 * There is no pool, so a task that hangs delays no other. `data` belongs to the task's thread until
 * the task ends. Each task ends in exactly one of three ways, and is invalid from then on:
 *
 *   task_collect   The event loop sees that the work has returned, and calls `on_done`.
 *   task_wait      The owner blocks until the work has returned, and `on_done` is called there.
 *   task_abandon   The owner gives up, and `on_done` is never called.
 *
 * A task with an `on_done` is for the thread of the event loop alone. Any thread may start a task
 * without one, and must then wait for it or abandon it. */
#pragma once

#include "base/duration.h"

#include <stdatomic.h>

typedef struct Task Task;

/* Work that can stop early should do so once `*is_cancelled` is set. */
typedef void TaskWork(void *data, const atomic_bool *is_cancelled);
typedef void TaskDone(void *data);

/* Starts the work. If no thread can be created, it runs in a later task_collect or in task_wait. */
Task *task_start(TaskWork *work, TaskDone *on_done, void *data);

/* Asks the work to stop early. The task must still be ended. */
void task_cancel(Task *task);

/* Returns false, and leaves the task running, if the work does not return within `timeout`. That
 * is real time, and may be NEVER. */
bool task_wait(Task *task, Duration timeout);

/* Cancels the task. `destroy` frees its data, on any thread, if the work ever returns. */
void task_abandon(Task *task, GDestroyNotify destroy);

/* Returns a descriptor that is readable while task_collect has work. It is never closed. */
int task_wake_fd(void);

/* Ends each task that has an `on_done`, and whose work has returned. It never blocks. */
void task_collect(void);

/* Waits for every task that has an `on_done`. */
void task_wait_all(void);
