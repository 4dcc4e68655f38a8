/* script.h - a batch script: checking it, and finding the options in its #SBATCH lines. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    GString *text;        /* with LF for CRLF, and no byte order mark */
    GPtrArray *words;     /* an argv: the command's name, then the directives' words */
    GArray *lines;        /* guint: the line of each word */
    GPtrArray *warnings;  /* about directives that are ignored */
    unsigned has_foreign; /* a bit for each kind of PBS or LSF directive that was read */
} Script;

/* Reads `path`, or standard input for NULL. Clear the script even after a failure. */
bool script_read(Script *script, const char *path, GError **error);

/* Makes the script that runs `command`, for --wrap. */
void script_wrap(Script *script, const char *command);

void script_clear(Script *script);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Script, script_clear)
