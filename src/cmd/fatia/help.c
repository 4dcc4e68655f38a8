#include "cmd/fatia/help.h"

#include "cmd/fatia/command_line.h"

static void print_overview(FILE *out)
{
    static const char *const headings[COMMAND_GROUP_COUNT] = {
        [FOR_USERS] = "Commands for users:",
        [FOR_MANAGERS] = "Commands for the managers of groups:",
        [FOR_ADMINS] = "Commands for admins:",
    };
    fputs("Usage: fatia COMMAND [--json]\n"
          "Fair sharing of research machines. Jobs are submitted with sbatch.\n",
          out);
    for (CommandGroup group = 0; group < COMMAND_GROUP_COUNT; group++) {
        fprintf(out, "\n%s\n", headings[group]);
        FOR_EACH_COMMAND(command)
            if (command->is_in_cli && command->group == group)
                fprintf(out, "  %-19s  %s\n", command->name, command->summary);
    }
    fputs("\n'fatia COMMAND --help' explains a command's arguments and options.\n", out);
}

/* Adds an argument or an option to the line of usage, and its help to the lines below that. */
static void describe(GString *usage, GString *details, const char *syntax, const char *help,
                     unsigned flags)
{
    g_string_append_printf(usage, flags & ARG_REQUIRED ? " %s%s" : " [%s]%s", syntax,
                           flags & ARG_REPEATS && !g_str_has_suffix(syntax, "...") ? "..." : "");
    g_string_append_printf(details, "      %-24s  %s\n", syntax, help);
}

static void print_command(FILE *out, const Command *command)
{
    g_autoptr(GString) usage = g_string_new(command->name);
    g_autoptr(GString) details = g_string_new(NULL);
    FOR_EACH_ARGUMENT(argument, command)
        describe(usage, details, argument->name, argument->help, argument->flags);
    FOR_EACH_OPTION(option, command) {
        g_autofree char *syntax =
            g_strconcat("--", option->name, option->value ? " " : "", option->value, NULL);
        if (!(option->flags & ARG_NOT_IN_CLI))
            describe(usage, details, syntax, option->help, option->flags);
    }
    fprintf(out, "fatia %s\n    %s.\n%s", usage->str, command->summary, details->str);
}

void help_print(FILE *out, char *const *words)
{
    const Command *only = words[0] && words[1] ? command_line_find(words) : NULL;
    int count = 0;
    FOR_EACH_COMMAND(command)
        if (only ? command == only : words[0] && command_is_in_family(command, words[0])) {
            fputs(count++ ? "\n" : "", out);
            print_command(out, command);
        }
    if (count == 0)
        print_overview(out);
}
