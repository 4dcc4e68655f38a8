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

/* Puts the file's policy into force. If the file has errors, or would harm jobs or lose records, it
 * logs that and keeps the old policy. */
void daemon_reload(Daemon *daemon);
