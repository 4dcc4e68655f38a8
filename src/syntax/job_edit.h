/* job_edit.h - the settings of "scontrol update JobId=...". */
#pragma once

#include "model/job.h"

/* Applies each "Name=Value" to a copy of a job. Resources go to `draft->spec.request`, so the
 * caller must resolve the shape again. It fails if a running job cannot take a setting. */
bool job_edit(Job *draft, char *const *texts, Instant now, GTimeZone *zone, GError **error);

/* Records in `admin_settings` what an admin has just set with job_edit on another user's job. */
void job_note_admin_edit(Job *draft, char *const *texts);

/* Fails with ERROR_DENIED if the owner's call of job_edit has undone an admin's setting. */
bool job_check_owner_edit(const Job *draft, char *const *texts, GError **error);
