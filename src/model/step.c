#include "model/step.h"

#include <inttypes.h>
#include <unistd.h>

#define F(member, name) NAMED_FIELD(Step, member, name)
const Field step_fields[] = {
    F(number, "number"),
    F(name, "name"),
    F(state, "state"),
    F(start_time, "start_time"),
    F(end_time, "end_time"),
    F(tasks, "tasks"),
    F(cpus, "cpus"),
    F(gpus, "gpus"),
    F(exit_code, "exit_code"),
    F(exit_signal, "exit_signal"),
    F(pid, "pid"),
    F(user_time, "user_time"),
    F(system_time, "system_time"),
    F(peak_memory, "peak_memory"),
    F(has_io, "has_traffic"),
    F(read, "read"),
    F(written, "written"),
    F(major_faults, "major_faults"),
    {0},
};

static Duration duration_of(struct timeval time)
{
    return time.tv_sec * SECOND + time.tv_usec;
}

void step_add_use(Step *step, const struct rusage *usage)
{
    enum { BLOCK = 512 };
    step->user_time += duration_of(usage->ru_utime);
    step->system_time += duration_of(usage->ru_stime);
    step->peak_memory = MAX(step->peak_memory, usage->ru_maxrss * 1024);
    step->has_io = access("/proc/self/io", F_OK) == 0;
    step->read += usage->ru_inblock * BLOCK;
    step->written += usage->ru_oublock * BLOCK;
    step->major_faults += usage->ru_majflt;
}

char *step_label(int64_t number)
{
    return number >= 0 ? g_strdup_printf("%" PRId64, number)
                       : g_strdup(number == STEP_BATCH ? "batch" : "interactive");
}

int64_t step_parse(const char *text)
{
    if (g_str_equal(text, "batch"))
        return STEP_BATCH;
    int64_t number = NO_STEP;
    g_ascii_string_to_signed(text, 10, 0, INT32_MAX, &number, NULL);
    return g_str_equal(text, "interactive") ? STEP_INTERACTIVE : number;
}
