/* submit.h - accepting a job from a client. */
#pragma once

#include "daemon/daemon.h"

MessageHandler handle_submit;

/* Reads a JobSpec, and returns the caller's job for it. */
Job *read_submission(const Daemon *daemon, const Caller *caller, Cursor *body, GError **error);

/* What holds for a new job holds for an edited one. */
bool check_texts(const Job *job, GError **error);
bool check_nice(const Daemon *daemon, const Caller *caller, int64_t nice, int64_t before,
                GError **error);
