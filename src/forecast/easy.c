#include "forecast/easy.h"

#include <math.h>
#include <string.h>

#define BACKFILL_DEPTH 120 /* batches; beyond these, only the target is tried */
#define MAX_WAVES 50       /* a batch that would fill the machine more often runs as longer jobs */

typedef struct {
    GArray *releases; /* the soonest last */
    Size free;
    double now;
    double shadow; /* when the first waiting job will start; 0 until one must wait */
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

static double how_many_fit(Size room, Size size)
{
    if (room.cpus < size.cpus || room.gpus < size.gpus)
        return 0;
    return floor(size.gpus ? MIN(room.cpus / size.cpus, room.gpus / size.gpus)
                           : room.cpus / size.cpus);
}

static ResourceRelease *release_at(const EasyState *machine, guint place)
{
    return &g_array_index(machine->releases, ResourceRelease, place);
}

static void occupy(EasyState *machine, const JobGroup *batch, double count)
{
    ResourceRelease release = {machine->now + batch->length};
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
    size_add(&release_at(machine, low)->size, batch->size, count);
    size_add(&machine->free, batch->size, -count);
    if (machine->shadow && release.time > machine->shadow)
        size_add(&machine->spare, batch->size, -count);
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

static double how_many_may_start(const EasyState *machine, const JobGroup *batch)
{
    double count = how_many_fit(machine->free, batch->size);
    if (count && machine->shadow && machine->now + batch->length > machine->shadow)
        count = MIN(count, how_many_fit(machine->spare, batch->size));
    return MIN(count, batch->count);
}

/* Returns whether the target starts. Those before `*first` have all started. */
static bool pass(EasyState *machine, JobGroup *queue, int *first, int count, const JobGroup *target)
{
    machine->shadow = 0;
    int at = *first;
    int kept = *first;
    for (; at < count && kept < *first + BACKFILL_DEPTH && machine->free.cpus > 0; at++) {
        JobGroup batch = queue[at];
        double started = how_many_may_start(machine, &batch);
        if (started && batch.count == INFINITY)
            return true;
        if (started)
            occupy(machine, &batch, started);
        batch.count -= started;
        if (batch.count && !machine->shadow)
            reserve(machine, batch.size);
        queue[kept] = batch;
        kept += batch.count > 0;
    }
    memmove(&queue[*first + at - kept], &queue[*first], (kept - *first) * sizeof *queue);
    *first += at - kept;
    return how_many_may_start(machine, target) > 0;
}

static void shorten(JobGroup *batch, Size machine)
{
    if (batch->count <= MAX_WAVES)
        return;
    double count = MIN(batch->count, MAX_WAVES * how_many_fit(machine, batch->size));
    *batch = (JobGroup){batch->size, batch->length * batch->count / count, count};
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
    for (JobGroup *batch = left; batch < left + count; batch++)
        shorten(batch, machine.free);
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
