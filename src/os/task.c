#include "os/task.h"

#include "base/foreach.h"

#include <sys/eventfd.h>

struct Task {
    TaskWork *work;
    TaskDone *on_done;
    void *data;
    GThread *thread; /* NULL until the system has allowed one */
    atomic_bool is_cancelled;

    GMutex lock; /* guards the members below */
    GCond returned;
    bool has_returned;
    GDestroyNotify destroy; /* set when the task is abandoned */
};

/* The tasks that have an `on_done`. Only the thread of the event loop uses this list. */
static GList *loop_tasks;

int task_wake_fd(void)
{
    static atomic_int fd = -1;
    if (fd < 0)
        fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return fd;
}

static void task_free(Task *task)
{
    g_mutex_clear(&task->lock);
    g_cond_clear(&task->returned);
    g_free(task);
}

static void *run(void *context)
{
    Task *task = context;
    task->work(task->data, &task->is_cancelled);

    g_mutex_lock(&task->lock);
    task->has_returned = true;
    GDestroyNotify destroy = task->destroy;
    g_cond_signal(&task->returned);
    g_mutex_unlock(&task->lock);

    if (destroy) {
        destroy(task->data);
        task_free(task);
    } else if (task->on_done) { /* the owner joins this thread before it frees the task */
        eventfd_write(task_wake_fd(), 1);
    }
    return NULL;
}

static bool ensure_thread(Task *task)
{
    if (!task->thread)
        task->thread = g_thread_try_new("task", run, task, NULL);
    return task->thread != NULL;
}

Task *task_start(TaskWork *work, TaskDone *on_done, void *data)
{
    Task *task = NEW(Task, .work = work, .on_done = on_done, .data = data);
    g_mutex_init(&task->lock);
    g_cond_init(&task->returned);
    if (on_done) {
        task_wake_fd(); /* so that no other thread has to create it */
        loop_tasks = g_list_append(loop_tasks, task);
    }
    ensure_thread(task);
    return task;
}

void task_cancel(Task *task)
{
    task->is_cancelled = true;
}

static bool returns_within(Task *task, Duration timeout)
{
    int64_t deadline = g_get_monotonic_time() + timeout;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&task->lock);
    while (timeout > 0 && !task->has_returned &&
           g_cond_wait_until(&task->returned, &task->lock, deadline))
        continue;
    return task->has_returned;
}

static void finish(Task *task)
{
    if (task->thread)
        g_thread_join(task->thread);
    if (task->on_done) {
        loop_tasks = g_list_remove(loop_tasks, task);
        task->on_done(task->data);
    }
    task_free(task);
}

bool task_wait(Task *task, Duration timeout)
{
    if (!ensure_thread(task))
        task->work(task->data, &task->is_cancelled);
    else if (timeout != NEVER && !returns_within(task, timeout))
        return false;
    finish(task);
    return true;
}

void task_abandon(Task *task, GDestroyNotify destroy)
{
    if (task->on_done)
        loop_tasks = g_list_remove(loop_tasks, task);
    task_cancel(task);
    GThread *thread = task->thread;

    g_mutex_lock(&task->lock);
    bool is_running = thread && !task->has_returned;
    task->destroy = destroy;
    g_mutex_unlock(&task->lock);

    if (is_running) { /* the thread frees the task, perhaps at once */
        g_thread_unref(thread);
        return;
    }
    if (thread)
        g_thread_join(thread);
    destroy(task->data);
    task_free(task);
}

static Task *find_returned(void)
{
    for (const GList *at = loop_tasks; at; at = at->next)
        if (ensure_thread(at->data) && returns_within(at->data, 0))
            return at->data;
    return NULL;
}

void task_collect(void)
{
    eventfd_read(task_wake_fd(), &(eventfd_t){0});
    /* An `on_done` may start or end other tasks, so each search begins at the head of the list. */
    for (Task *task; (task = find_returned());)
        finish(task);
}

void task_wait_all(void)
{
    while (loop_tasks)
        task_wait(loop_tasks->data, NEVER);
}
