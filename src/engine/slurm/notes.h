/* notes.h - what the mirror keeps in the store beside the jobs. */
#pragma once

#include "store/mirror.h"

#define NOTE_CONFIG "setup"
#define NOTE_BASELINE "baseline"
#define NOTE_PRIVACY "privacy"
#define NOTE_CURSOR "cursor"       /* every run that ended before it has been stored */
#define NOTE_HISTORY_START "floor" /* none that ended before it is wanted */
#define NOTE_BEGAN "began"         /* no alert is raised for one that ended before it */
#define NOTE_READ_AT "read_at"     /* by Fatia's clock; the other times are by Slurm's */
