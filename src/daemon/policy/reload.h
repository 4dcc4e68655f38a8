/* reload.h - reading the policy file, at the start and on request. */
#pragma once

#include "daemon/daemon.h"

/* Reads the policy at the start. Logs the file's problems, and fails if any is an error. */
bool daemon_read_first_policy(Daemon *daemon, GError **error);

/* Writes the first policy's renames and audit entries, before there is an engine. A failure does
 * not keep the daemon from starting. */
void daemon_adopt_first_policy(Daemon *daemon);

/* Logs what the policy in force does to earlier jobs and records. */
void daemon_log_policy_harm(Daemon *daemon);

/* Puts the file's policy into force. Fails if the file has errors, or if it would harm jobs or lose
 * records and is not forced. Unless `problems` is NULL, it receives the file's problems. */
bool daemon_reload(Daemon *daemon, const char *actor, bool is_forced, char **problems,
                   GError **error);

/* Returns the policy_report_check of a reload, without making it. Fails on an unreadable file. */
json_t *daemon_check_policy(Daemon *daemon, GError **error);
