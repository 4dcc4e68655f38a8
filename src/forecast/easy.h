/* easy.h - a rough, fast run of a queue under EASY backfill, for a site whose policy is not known.
 *
 * Times are seconds from now, and nothing more arrives. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    double cpus, gpus;
} Size;

static inline void size_add(Size *size, Size more, double times)
{
    *size = (Size){size->cpus + times * more.cpus, size->gpus + times * more.gpus};
}

typedef struct {
    double time;
    Size size;
} ResourceRelease;

/* What the running jobs give back, and when. Ends within 4% of each other are merged. */
enum { ENDS_IN_AN_OCTAVE = 16, END_COUNT = 26 * ENDS_IN_AN_OCTAVE };
typedef struct {
    ResourceRelease at[END_COUNT];
} Ends;

void ends_add(Ends *ends, double time, Size size);

/* Waiting jobs that are alike, and next to each other. */
typedef struct {
    Size size; /* of each */
    double length, count;
} JobGroup;

/* Returns when the first job of `queue[target]` starts. The machine is made large enough for the
 * running jobs, and for any one waiting job. */
double easy_wait(Size machine, const Ends *ends, const JobGroup *queue, int count, int target);
