/* command_line.h - the parsing and the help of `fatia`, both from the table of commands.
 *
 * Options may come anywhere, as --name VALUE or --name=VALUE, until "--". They are never
 * abbreviated, because --for would then mean --force to a command that has no --for. */
#pragma once

#include "cmd/fatia/commands.h"

typedef struct {
    GPtrArray *words;   /* The command's name and then its arguments, borrowed, and a final NULL. */
    GPtrArray *options; /* Each is "--name", or "--name=VALUE". */
    bool wants_json, wants_help, wants_version;
} CommandLine;

/* Separates the words of `argv`, which excludes the program's name, from the options. */
CommandLine command_line_split(char **argv);

/* Returns the command, and fills `request`. The caller frees `request->options`, and the rest is
 * borrowed. Fails with ERROR_USAGE, and names what is wrong. */
const Command *command_line_parse(const CommandLine *line, CommandRequest *request, GError **error);

void command_line_clear(CommandLine *line);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandLine, command_line_clear)
