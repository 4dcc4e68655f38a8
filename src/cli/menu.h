/* menu.h - every command of `fatia`, with its usage. */
#pragma once

#include "cli/commands.h"

#include <stdio.h>

typedef struct {
    const char *name;
    const char *usage;  /* it takes the options that this names, and no others */
    guint fewest, most; /* of its other words */
    const char *summary;
    Command *run; /* or else it is a form for the daemon */
    Teller *tell;
} MenuItem;

/* Finds the command that `words` begin with, and lends the form its name and the other words. */
const MenuItem *menu_choose(char **words, Form *form, GError **error);

/* The commands that begin with those words, in full; or else a line for each family. */
void menu_print(FILE *out, char **words);
