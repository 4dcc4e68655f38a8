#include "model/resource_use.h"

/* A run's energy is known if the readings miss at most these seconds, or this part of the run. */
#define UNMETERED_SECONDS 0.5
#define UNMETERED_PART 0.02

#define F(member) FIELD(Sample, member)
const Field sample_fields[] = {
    F(elapsed), F(monitor), F(cpu_time), F(memory), F(peak_memory), F(read), F(written), {0},
};
#undef F

#define F(member, name) NAMED_FIELD(ResourceUse, member, name)
const Field use_fields[] = {
    F(seconds, "use_seconds"),
    F(cpu_seconds, "use_cpu_seconds"),
    F(peak_memory, "use_peak_memory"),
    F(read, "use_read"),
    F(written, "use_written"),
    F(gpu_seconds, "use_gpu_seconds"),
    F(gpu_busy_seconds, "use_gpu_busy_seconds"),
    F(gpu_memory, "use_gpu_memory"),
    F(joules, "use_joules"),
    {0},
};
#undef F

#define F(member, name) NAMED_FIELD(GpuUse, member, name)
const Field gpu_use_fields[] = {
    F(uuid, "uuid"),
    F(index, "index"),
    F(seconds, "seconds"),
    F(busy_seconds, "busy_seconds"),
    F(peak_memory, "peak_memory"),
    F(joules, "joules"),
    F(metered_seconds, "metered_seconds"),
    F(counter, "counter"),
    F(counted_at, "counted_at"),
    {0},
};

static double counted(int64_t count)
{
    return count == UNCOUNTED ? NAN : (double)count;
}

void use_add_sample(ResourceUse *use, const Sample *sample)
{
    use->seconds = seconds_of(sample->elapsed);
    use->cpu_seconds = seconds_of(sample->cpu_time);
    use->peak_memory = (double)sample->peak_memory;
    use->read = counted(sample->read);
    use->written = counted(sample->written);
}

GpuUse *gpu_use_create(const char *uuid, int64_t index)
{
    return g_memdup2(&(GpuUse){g_strdup(uuid), index, .peak_memory = NAN, .counter = NAN},
                     sizeof(GpuUse));
}

double gpu_use_utilisation(const GpuUse *gpu)
{
    return gpu->seconds > 0 ? gpu->busy_seconds / gpu->seconds : NAN;
}

double gpu_use_joules(const GpuUse *gpu, Duration elapsed)
{
    double missed = seconds_of(elapsed) - gpu->metered_seconds;
    double allowed = fmax(UNMETERED_SECONDS, UNMETERED_PART * seconds_of(elapsed));
    return gpu->metered_seconds > 0 && missed <= allowed ? gpu->joules : NAN;
}
