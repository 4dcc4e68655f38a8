/* habits.h - how long each user's jobs really run, to draw from in a simulation. */
#pragma once

#include "model/job.h"

typedef struct Habits Habits;

Habits *habits_create(void);
void habits_destroy(Habits *habits);

/* For each run that has ended, in that order. */
void habits_note(Habits *habits, const Job *job);

/* A whole run time for a job that has run for `elapsed`: longer than that, unless its limit is
 * reached. The same job and `draw` give the same. */
Duration habits_draw(const Habits *habits, const Job *job, Duration elapsed, int draw);

/* The part of their limits that the site's last jobs ran for; this, until some have. */
#define USUAL_PART_OF_LIMIT 0.45
double habits_usual_part(const Habits *habits);
