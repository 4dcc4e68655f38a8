/* menu.h - every command of `fatia`, with its usage. */
#pragma once

#include "cmd/fatia/commands.h"

#include <stdio.h>

typedef struct {
    const char *name;
    const char *usage;  /* it takes the options that this names, and no others */
    guint fewest, most; /* of its other words */
    const char *summary;
    CommandMain *run; /* or else it is a form for the daemon */
    Printer *tell;
} CliCommand;

/* Finds the command that `words` begin with, and lends the form its name and the other words. */
const CliCommand *commands_choose(char **words, CommandRequest *command, GError **error);

/* The commands that begin with those words, in full; or else a line for each family. */
void commands_print(FILE *out, char **words);
