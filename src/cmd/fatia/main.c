/* fatia - the commands that Slurm does not have. protocol/commands.def declares them. */
#include "base/log.h"
#include "base/version.h"
#include "cmd/fatia/command_line.h"

#include <locale.h>

enum { EXIT_USAGE = 2 };

/* This table has each command's function, at the command's index in `commands`. */
static const struct {
    Printer *print;
    CommandMain *run;
} functions[] = {
#define COMMAND(name, daemon, client, ...) {client},
#define PRINTER(printer) .print = printer
#define MAIN(function) .run = function
#define NOT_IN_CLI 0
#include "protocol/commands.def"
};

static bool run(const Command *command, const Invocation *invocation, GError **error)
{
    size_t index = command - commands;
    if (functions[index].run)
        return functions[index].run(invocation, error);
    return print_report(client_command(&invocation->command, error), invocation,
                        functions[index].print);
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* for the widths of names in tables */
    g_auto(CommandLine) line = command_line_split(argv + (argc > 0));
    char **words = (char **)line.words->pdata;
    bool is_help_command = g_strcmp0(words[0], "help") == 0;
    if (line.wants_version)
        return puts("fatia " FATIA_VERSION) < 0;
    if (line.wants_help || is_help_command) {
        help_print(stdout, words + is_help_command);
        return EXIT_SUCCESS;
    }
    if (!words[0]) {
        if (line.options->len > 0)
            log_line("give a command with '%s'", (char *)line.options->pdata[0]);
        help_print(stderr, words);
        return EXIT_USAGE;
    }

    g_autoptr(GError) error = NULL;
    Invocation invocation = {.json = line.wants_json};
    const Command *command = command_line_parse(&line, &invocation.command, &error);
    bool is_done = command && run(command, &invocation, &error);
    g_strfreev(invocation.command.options);
    if (fflush(stdout) != 0 && is_done)
        is_done = fail_errno(&error, "cannot write the output");
    if (is_done)
        return EXIT_SUCCESS;
    log_line("%s", error->message);
    return error->code == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}
