/* unix_groups.h - who is in the Unix groups that a setting of Slurm's names. */
#pragma once

#include "base/json.h"

/* For groups like "bio,chem", returns users like "root,ana". Root is always among them, since Slurm
 * admits root everywhere. Only the configuration's users are asked for their primary group. It
 * blocks. */
char *unix_groups_list_members(const json_t *config, const char *groups);
