/* fatia - the commands that Slurm does not have. Their parsing and their help both come from the
 * table in protocol/commands.def.
 *
 * Options may come anywhere, as --name VALUE or --name=VALUE, until "--". They are never
 * abbreviated, because --for would then mean --force to a command that has no --for. */
#include "base/foreach.h"
#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "cmd/fatia/commands.h"

#include <locale.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

typedef struct {
    GPtrArray *words;   /* The command's name and then its arguments, borrowed, and a final NULL. */
    GPtrArray *options; /* Each is "--name", or "--name=VALUE". */
    bool wants_json, wants_help, wants_version;
} CommandLine;

/* Returns whether `fatia` has this command, and its first word is `word`. */
static bool is_in_family(const Command *command, const char *word)
{
    return command->is_in_cli && strlen(word) == strcspn(command->name, " ") &&
           g_str_has_prefix(command->name, word);
}

/* Returns the command that the first two words or the first word name, or NULL. */
static const Command *find_command(char *const *words)
{
    if (!words[0])
        return NULL;
    g_autofree char *pair = g_strjoin(" ", words[0], words[1], NULL);
    const Command *command = command_find(pair);
    if (!command || !command->is_in_cli)
        command = command_find(words[0]);
    return command && is_in_family(command, words[0]) ? command : NULL;
}

static bool needs_value(const CommandOption *option)
{
    return option && option->value && !(option->flags & ARG_VALUE_OPTIONAL);
}

/* Returns whether the option needs a value. It may come before the command's name, so any
 * command's option of that name counts. */
static bool takes_next_word(const char *typed)
{
    FOR_EACH_COMMAND(command)
        FOR_EACH_OPTION(option, command)
            if (g_str_has_prefix(typed, "--") && g_str_equal(typed + 2, option->name))
                return needs_value(option);
    return false;
}

/* Separates the words of `argv`, which excludes the program's name, from the options. */
static CommandLine command_line_split(char **argv)
{
    CommandLine line = {g_ptr_array_new(), g_ptr_array_new_with_free_func(g_free)};
    for (bool has_options = true; *argv; argv++) {
        char *word = *argv;
        if (!has_options || word[0] != '-' || !word[1]) {
            const Command *command = line.words->len == 0 ? command_find(word) : NULL;
            if (command && (command->flags & CMD_TAKES_SBATCH_OPTIONS))
                has_options = false;
            g_ptr_array_add(line.words, word);
        } else if (g_str_equal(word, "--")) {
            has_options = false;
        } else if (g_str_equal(word, "--json")) {
            line.wants_json = true;
        } else if (g_str_equal(word, "--help") || g_str_equal(word, "-h")) {
            line.wants_help = true;
        } else if (g_str_equal(word, "--version") || g_str_equal(word, "-V")) {
            line.wants_version = true;
        } else {
            const char *value = takes_next_word(word) && argv[1] ? *++argv : NULL;
            g_ptr_array_add(line.options, g_strjoin("=", word, value, NULL));
        }
    }
    g_ptr_array_add(line.words, NULL);
    return line;
}

static void command_line_clear(CommandLine *line)
{
    g_ptr_array_unref(line->words);
    g_ptr_array_unref(line->options);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandLine, command_line_clear)

static const Command *refuse_unknown_command(char *const *words, GError **error)
{
    g_autoptr(GPtrArray) family = g_ptr_array_new();
    g_autoptr(GPtrArray) heads = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH_COMMAND(command) {
        g_autofree char *head = g_strndup(command->name, strcspn(command->name, " "));
        if (is_in_family(command, words[0]))
            g_ptr_array_add(family, (char *)command->name);
        if (command->is_in_cli && !g_ptr_array_find_with_equal_func(heads, head, g_str_equal, NULL))
            g_ptr_array_add(heads, g_steal_pointer(&head));
    }
    g_autofree char *typed = g_strjoin(" ", words[0], family->len ? words[1] : NULL, NULL);
    g_autofree char *advice = text_suggest(typed, family->len ? family : heads);
    return fail_null(error, ERROR_USAGE, "there is no command '%s'; %s", typed, advice);
}

static bool add_option(const Command *command, const char *typed, CommandRequest *request,
                       GError **error)
{
    g_auto(GStrv) parts = g_strsplit(typed, "=", 2);
    const char *name = parts[0];
    const char *value = parts[1];
    bool is_json = g_str_equal(name, "--json"); /* Without a value, it does not come here. */
    const CommandOption *option =
        is_json ? NULL : command_find_option(command, name, "--", ARG_NOT_IN_CLI, error);
    if (!option && !is_json)
        return false;
    if (is_json || (value && !option->value))
        return fail(error, ERROR_USAGE, "%s takes no value", name);
    if (!value && needs_value(option))
        return fail(error, ERROR_USAGE, "%s needs a value: %s %s", name, name, option->value);
    command_request_add_option(request, option->name, value);
    return true;
}

/* Returns the command, and fills `request`, of which the caller frees only the options. */
static const Command *command_line_parse(const CommandLine *line, CommandRequest *request,
                                         GError **error)
{
    char **words = (char **)line->words->pdata;
    const Command *command = find_command(words);
    if (!command)
        return refuse_unknown_command(words, error);
    request->name = (char *)command->name;
    request->args = words + (strchr(command->name, ' ') ? 2 : 1);
    FOR_EACH(const char, typed, line->options)
        if (!add_option(command, typed, request, error))
            return NULL;
    bool is_valid =
        (command->flags & CMD_TAKES_SBATCH_OPTIONS) || command_check(command, request, error);
    return is_valid ? command : NULL;
}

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
static void add_usage(GString *usage, GString *details, const char *syntax, const char *help,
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
        add_usage(usage, details, argument->name, argument->help, argument->flags);
    FOR_EACH_OPTION(option, command) {
        g_autofree char *syntax =
            g_strconcat("--", option->name, option->value ? " " : "", option->value, NULL);
        if (!(option->flags & ARG_NOT_IN_CLI))
            add_usage(usage, details, syntax, option->help, option->flags);
    }
    fprintf(out, "fatia %s\n    %s.\n%s", usage->str, command->summary, details->str);
}

void help_print(FILE *out, char *const *words)
{
    const Command *only = words[0] && words[1] ? find_command(words) : NULL;
    int count = 0;
    FOR_EACH_COMMAND(command)
        if (only ? command == only : words[0] && is_in_family(command, words[0])) {
            fputs(count++ ? "\n" : "", out);
            print_command(out, command);
        }
    if (count == 0)
        print_overview(out);
}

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
