/* job_edit.h - the settings of "scontrol update JobId=...". */
#pragma once

#include "model/job.h"

/* Applies each "Name=Value" to a copy of a job. Figures go to `draft->asked`, so the caller must
 * resolve its shape again. A setting that only a waiting job can take fails on a running one. */
bool job_edit(Job *draft, char *const *settings, Instant now, GTimeZone *zone, GError **error);

/* Both take a draft and the settings that job_edit has just applied to it.
 *
 * The first records in `admin_settings` what an admin has set on another user's job, as
 * "Nice=100". The second fails with ERROR_DENIED if the owner's edit would undo any of that. */
void job_note_admin_edit(Job *draft, char *const *texts);
bool job_check_owner_edit(const Job *draft, char *const *texts, GError **error);
