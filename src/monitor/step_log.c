/* step_log.c - keeping the step log: when each step ran, how it ended, and what it used. */
#include "monitor/internal.h"
#include "os/clock.h"

#include <sys/wait.h>

/* Never 0, which stands for "not yet". */
static Duration since_start(const Monitor *monitor)
{
    return MAX(clock_uptime() - monitor->began, 1);
}

void step_log_begin(Monitor *monitor, Step *step, pid_t pid)
{
    step->pid = pid;
    step->state = JOB_RUNNING;
    step->start_time = since_start(monitor);
    monitor->meter.pulse = 0;
    spool_log_step(monitor->fds.folder, step);
}

void step_log_add_orphan(Monitor *monitor, const struct rusage *usage)
{
    step_add_use(monitor->cut_short.name ? &monitor->cut_short : &monitor->batch, usage);
    monitor->has_orphans = true;
}

void step_log_close(Monitor *monitor)
{
    if (monitor->has_orphans && monitor->batch.name)
        spool_log_step(monitor->fds.folder, &monitor->batch);
    if (monitor->cut_short.name)
        spool_log_step(monitor->fds.folder, &monitor->cut_short);
}

void step_log_end(Monitor *monitor, Step *step, int status, const struct rusage *usage)
{
    if (sandbox_ran_out_of_memory(&monitor->sandbox))
        monitor_stop(monitor, STOP_MEMORY);
    if (monitor->is_stopping)
        step->state = monitor->outcome.stop == STOP_MEMORY ? JOB_OUT_OF_MEMORY : JOB_CANCELLED;
    else if (step->state == JOB_RUNNING)
        step->state = status ? JOB_FAILED : JOB_COMPLETED;
    step->pid = 0;
    step->end_time = since_start(monitor);
    step->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    step->exit_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    step_add_use(step, usage);
    spool_log_step(monitor->fds.folder, step);
}
