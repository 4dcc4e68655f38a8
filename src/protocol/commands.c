#include "protocol/commands.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

const Command commands[] = {
#define COMMAND(words, daemon, client, ...) {.name = words, .is_in_cli = client, __VA_ARGS__},
#define PRINTER(printer) true
#define MAIN(function) true
#define NOT_IN_CLI false
#include "protocol/commands.def"
    {0},
};

const Command *command_find(const char *name)
{
    FOR_EACH_COMMAND(command)
        if (g_strcmp0(command->name, name) == 0)
            return command;
    return NULL;
}

const CommandOption *command_find_option(const Command *command, const char *typed,
                                         const char *prefix, unsigned hidden, GError **error)
{
    g_autoptr(GPtrArray) choices = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH_OPTION(option, command) {
        if (option->flags & hidden)
            continue;
        char *spelling = g_strconcat(prefix, option->name, NULL);
        g_ptr_array_add(choices, spelling);
        if (g_str_equal(spelling, typed))
            return option;
    }
    if (*prefix) /* Every command line takes this. */
        g_ptr_array_add(choices, g_strdup("--json"));
    g_autofree char *advice =
        choices->len ? text_suggest(typed, choices) : g_strdup("it takes no options");
    return fail_null(error, ERROR_USAGE, "there is no option '%s' here; %s", typed, advice);
}

bool command_check(const Command *command, const CommandRequest *request, GError **error)
{
    for (char **setting = request->options; setting && *setting; setting++) {
        g_autofree char *name = g_strndup(*setting, strcspn(*setting, "="));
        if (!command_find_option(command, name, "", 0, error))
            return false;
    }

    g_autoptr(GString) missing = g_string_new(NULL);
    guint given = request->args ? g_strv_length(request->args) : 0;
    guint taken = 0;
    FOR_EACH_ARGUMENT(argument, command) {
        if (taken < given)
            taken = argument->flags & ARG_REPEATS ? given : taken + 1;
        else if (argument->flags & ARG_REQUIRED)
            g_string_append_printf(missing, ", %s", argument->name);
    }
    if (taken < given)
        return fail(error, ERROR_USAGE, "the argument '%s' is not expected; see 'fatia %s --help'",
                    request->args[taken], command->name);
    FOR_EACH_OPTION(option, command)
        if ((option->flags & ARG_REQUIRED) && !command_request_text(request, option->name))
            g_string_append_printf(missing, ", --%s", option->name);
    return missing->len == 0 || fail(error, ERROR_USAGE, "give %s; see 'fatia %s --help'",
                                     missing->str + strlen(", "), command->name);
}
