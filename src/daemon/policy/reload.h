/* reload.h - reading the policy file, at the start and on request. */
#pragma once

#include "daemon/daemon.h"

/* For the start. Logs the file's problems, and fails if any is an error. */
bool daemon_read_first_policy(Daemon *daemon, GError **error);

/* Brings the store in line with that policy, before there is an engine. Nothing here keeps the
 * daemon from starting. */
void daemon_adopt_first_policy(Daemon *daemon);

/* Logs what the policy in force does to earlier jobs and records. */
void daemon_log_policy_harm(Daemon *daemon);

/* A bad file leaves the old policy in force, and so does one that would harm jobs or lose records,
 * unless it is forced. `*problems`, if it is wanted, receives the file's problems as text. */
bool daemon_reload(Daemon *daemon, const char *actor, bool is_forced, char **problems,
                   GError **error);

/* What a reload would find, as policy_report_check gives it. Fails if the file cannot be read. */
json_t *daemon_check_policy(Daemon *daemon, GError **error);
