#include "forecast/easy.h"

#include <math.h>
#include <string.h>

#define BACKFILL_DEPTH 120 /* groups; beyond these, only the target is tried */
#define MAX_WAVES 50       /* a group that would fill the machine more often runs as longer jobs */

typedef struct {
    GArray *releases; /* the soonest last */
    Size free;
    double now;
    double shadow; /* when the first waiting job will start; 0 while no job waits */
    Size spare;    /* what will be free then, beside it */
} EasyState;

void ends_add(Ends *ends, double time, Size size)
{
    int octave = 0;
    double within = frexp(time = MAX(time, 1), &octave) * 2 - 1;
    ResourceRelease *release =
        &ends->at[MIN((int)((octave - 1 + within) * ENDS_IN_AN_OCTAVE), END_COUNT - 1)];
    release->time = MAX(release->time, time);
    size_add(&release->size, size, 1);
}

static double how_many_fit(Size available, Size size)
{
    if (available.cpus < size.cpus || available.gpus < size.gpus)
        return 0;
    return floor(size.gpus ? MIN(available.cpus / size.cpus, available.gpus / size.gpus)
                           : available.cpus / size.cpus);
}

static ResourceRelease *release_at(const EasyState *machine, guint index)
{
    return &g_array_index(machine->releases, ResourceRelease, index);
}

static void occupy(EasyState *machine, const JobGroup *group, double count)
{
    ResourceRelease release = {machine->now + group->length};
    guint low = 0;
    for (guint high = machine->releases->len; low < high;) {
        guint middle = (low + high) / 2;
        if (release_at(machine, middle)->time > release.time)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == machine->releases->len || release_at(machine, low)->time != release.time)
        g_array_insert_val(machine->releases, low, release);
    size_add(&release_at(machine, low)->size, group->size, count);
    size_add(&machine->free, group->size, -count);
    if (machine->shadow && release.time > machine->shadow)
        size_add(&machine->spare, group->size, -count);
}

static void reserve(EasyState *machine, Size size)
{
    machine->spare = machine->free;
    size_add(&machine->spare, size, -1);
    for (guint i = machine->releases->len; machine->spare.cpus < 0 || machine->spare.gpus < 0;) {
        size_add(&machine->spare, release_at(machine, --i)->size, 1);
        machine->shadow = release_at(machine, i)->time;
    }
}

static double how_many_may_start(const EasyState *machine, const JobGroup *group)
{
    double count = how_many_fit(machine->free, group->size);
    if (count && machine->shadow && machine->now + group->length > machine->shadow)
        count = MIN(count, how_many_fit(machine->spare, group->size));
    return MIN(count, group->count);
}

/* Starts what fits now, and returns whether the target starts. Groups before `*first` are done. */
static bool pass(EasyState *machine, JobGroup *queue, int *first, int count, const JobGroup *target)
{
    machine->shadow = 0;
    int at = *first;
    int kept = *first;
    for (; at < count && kept < *first + BACKFILL_DEPTH && machine->free.cpus > 0; at++) {
        JobGroup group = queue[at];
        double started = how_many_may_start(machine, &group);
        if (started && group.count == INFINITY)
            return true;
        if (started)
            occupy(machine, &group, started);
        group.count -= started;
        if (group.count && !machine->shadow)
            reserve(machine, group.size);
        queue[kept] = group;
        kept += group.count > 0;
    }
    memmove(&queue[*first + at - kept], &queue[*first], (kept - *first) * sizeof *queue);
    *first += at - kept;
    return how_many_may_start(machine, target) > 0;
}

static void shorten(JobGroup *group, Size machine)
{
    if (group->count <= MAX_WAVES)
        return;
    double count = MIN(group->count, MAX_WAVES * how_many_fit(machine, group->size));
    *group = (JobGroup){group->size, group->length * group->count / count, count};
}

double easy_wait(Size size, const Ends *ends, const JobGroup *queue, int count, int target)
{
    g_autoptr(GArray) releases =
        g_array_sized_new(FALSE, FALSE, sizeof(ResourceRelease), END_COUNT);
    Size busy = {0};
    for (const ResourceRelease *release = ends->at + END_COUNT; release-- > ends->at;)
        if (release->time) {
            g_array_append_vals(releases, release, 1);
            size_add(&busy, release->size, 1);
        }
    EasyState machine = {releases, {MAX(size.cpus, busy.cpus), MAX(size.gpus, busy.gpus)}};
    for (int i = 0; i < count; i++)
        machine.free = (Size){MAX(machine.free.cpus, queue[i].size.cpus),
                              MAX(machine.free.gpus, queue[i].size.gpus)};

    g_autofree JobGroup *left = g_memdup2(queue, count * sizeof *queue);
    for (JobGroup *group = left; group < left + count; group++)
        shorten(group, machine.free);
    size_add(&machine.free, busy, -1);
    left[target].count = INFINITY; /* which marks it, wherever it moves */
    for (int first = 0; !pass(&machine, left, &first, count, &queue[target]);) {
        const ResourceRelease *next = release_at(&machine, releases->len - 1);
        machine.now = next->time;
        size_add(&machine.free, next->size, 1);
        g_array_set_size(releases, releases->len - 1);
    }
    return machine.now;
}
