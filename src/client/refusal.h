/* refusal.h - telling why a job was not accepted. Each function returns the exit status. */
#pragma once

#include <glib.h>

/* For the daemon's refusal. Programs match Slurm's words, so those come first, after `lead`;
 * Fatia's own say what would work. */
int report_refusal(const char *lead, const GError *error);

/* For a mistake in the options. */
int report_mistake(const GError *error);
