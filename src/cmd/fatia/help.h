/* help.h - the text of `fatia --help`. Completion and man/render.py read it. */
#pragma once

#include <stdio.h>

/* Prints the help of the command that `words` name. For one word, it prints that of every command
 * that begins with it. If there is none, it lists all the commands. */
void help_print(FILE *out, char *const *words);
