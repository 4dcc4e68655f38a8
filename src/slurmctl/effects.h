/* effects.h - what Slurm changes by itself when it is given a change. */
#pragma once

#include "slurmctl/config.h"

/* Returns the desired changes together with their side effects, which is all that will change. It
 * may add to `desired` what must be asked for with them.
 *
 * An account that moves passes on its new parent's QoS. `pins` gets the associations below it whose
 * QoS are in `desired`, with the values that they must be given before the move, so as to keep
 * them. */
json_t *slurm_add_effects(const json_t *live, json_t *desired, json_t *pins);
