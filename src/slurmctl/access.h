/* access.h - what Slurm keeps private, and whether it shows everything to the daemon's user.
 *
 * Under PrivateData, Slurm's commands leave out what their user may not see, and report no error.
 * So what they print can be trusted only together with these checks. */
#pragma once

#include "policy/privacy.h"

/* Puts slurmctld's settings into `rules`, and says whether Slurm counts GPUs as a TRES. Fails with
 * ERROR_DENIED if slurmctld may hide something from `user`, and with another code if it does not
 * answer. */
bool slurm_check_controller_access(json_t *rules, const char *user, bool *tracks_gpus,
                                   GError **error);

/* Puts slurmdbd's settings into `rules`. Fails with ERROR_DENIED if slurmdbd may hide something
 * from `user`, and with another code if it does not answer. */
bool slurm_check_accounts_access(json_t *rules, const char *user, GError **error);

/* Puts the operators and the coordinators into `rules`. */
bool slurm_read_roles(json_t *rules, GError **error);

/* Adds the HealthChecks that say what is private. */
void slurm_check_privacy(const json_t *rules, GPtrArray *checks);
