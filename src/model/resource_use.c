#include "model/resource_use.h"

#include "base/foreach.h"

/* Energy stands if the readings miss no more of a run than the larger of these. */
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

void use_add_gpus(ResourceUse *use, const GPtrArray *gpus, Duration elapsed)
{
    use->gpu_seconds = use->gpu_busy_seconds = 0;
    use->gpu_memory = NAN;
    use->joules = gpus->len ? 0 : NAN;
    FOR_EACH(const GpuUse, gpu, gpus) {
        use->gpu_seconds += gpu->seconds;
        use->gpu_busy_seconds += gpu->busy_seconds;
        use->gpu_memory = fmax(use->gpu_memory, gpu->peak_memory);
        use->joules += gpu_use_joules(gpu, elapsed);
    }
    if (use->gpu_seconds == 0)
        use->gpu_seconds = use->gpu_busy_seconds = NAN;
}

GpuUse *gpu_use_create(const char *uuid, int64_t index)
{
    return g_memdup2(&(GpuUse){g_strdup(uuid), index, .peak_memory = NAN, .counter = NAN},
                     sizeof(GpuUse));
}

void gpu_use_destroy(GpuUse *gpu)
{
    g_free(gpu->uuid);
    g_free(gpu);
}

void gpu_use_meter(GpuUse *gpu, double counter, Duration elapsed)
{
    if (isnan(counter))
        return;
    if (counter >= gpu->counter) { /* not so for the first, or after the driver was reloaded */
        gpu->joules += counter - gpu->counter;
        gpu->metered_seconds += seconds_of(elapsed) - gpu->counted_at;
    }
    gpu->counter = counter;
    gpu->counted_at = seconds_of(elapsed);
}

double gpu_use_utilisation(const GpuUse *gpu)
{
    return gpu->seconds > 0 ? gpu->busy_seconds / gpu->seconds : NAN;
}

double gpu_use_joules(const GpuUse *gpu, Duration elapsed)
{
    double missed = seconds_of(elapsed) - gpu->metered_seconds;
    return gpu->metered_seconds > 0 &&
                   missed <= fmax(UNMETERED_SECONDS, UNMETERED_PART * seconds_of(elapsed))
               ? gpu->joules
               : NAN;
}
