/* fatia - what Slurm's commands do not say, and the policy file. */
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"

#include <getopt.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *name, *arguments;
    guint fewest, most;
    Command *run;
    const char *summary;
} Entry;

static const Entry commands[] = {
    {"status", "", 0, 0, command_status, "the machine and the queue at a glance"},
    {"why", "ID", 1, 1, command_why, "why a job waits, and what would start it sooner"},
    {"share", "", 0, 0, command_share, "each group's and user's share, recent use and factor"},
    {"cost", "[SBATCH OPTIONS] [SCRIPT]", 0, G_MAXUINT, command_cost,
     "what a job would be charged, and do to your factor"},
    {"doctor", "", 0, 0, command_doctor, "what is enforced on this machine, and what is not"},
    {"init", "", 0, 0, command_init, "print a commented policy for this machine"},
    {"policy check", "[--here] [FILE]", 0, 1, command_policy_check,
     "find a policy's mistakes; --here checks its hardware too"},
    {"policy reload", "", 0, 0, command_policy_reload, "have the daemon read its policy again"},
    {0},
};

static void print_usage(FILE *out)
{
    fputs("Usage: fatia COMMAND [--json]\nFair sharing of research machines. Jobs are submitted "
          "with sbatch.\n\n",
          out);
    for (const Entry *entry = commands; entry->name; entry++)
        fprintf(out, "  %s %-*s %s\n", entry->name, 29 - (int)strlen(entry->name), entry->arguments,
                entry->summary);
}

static bool dispatch(Invocation *invocation, char **words, GError **error)
{
    g_autofree char *pair = g_strjoin(" ", words[0], words[1], NULL);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const Entry *entry = commands; entry->name; entry++) {
        g_ptr_array_add(names, (char *)entry->name);
        bool is_pair = strchr(entry->name, ' ');
        if (!g_str_equal(entry->name, is_pair ? pair : words[0]))
            continue;
        invocation->arguments = words + 1 + (is_pair && words[1]);
        guint count = g_strv_length(invocation->arguments);
        if (count < entry->fewest || count > entry->most)
            return fail(error, ERROR_USAGE, "usage: fatia %s %s", entry->name, entry->arguments);
        return entry->run(invocation, error);
    }
    const char *typed = g_str_equal(words[0], "policy") ? pair : words[0];
    g_autofree char *advice = text_suggest(typed, names);
    return fail(error, ERROR_USAGE, "there is no command '%s'; %s", typed, advice);
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},
        {"here", no_argument, NULL, 'H'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    setlocale(LC_CTYPE, "C.UTF-8"); /* for the widths of names in tables */
    argv[0] = program_invocation_short_name;
    Invocation invocation = {0};
    /* What follows "cost" is sbatch's to read. */
    int own = 1;
    while (own < argc && *argv[own] == '-')
        own++;
    own = own < argc && g_str_equal(argv[own], "cost") ? own + 1 : argc;
    for (int option; (option = getopt_long(own, argv, "hV", options, NULL)) != -1;) {
        invocation.json |= option == 'j';
        invocation.here |= option == 'H';
        if (option == 'V')
            return puts("fatia " FATIA_VERSION) < 0;
        if (option == 'h' || option == '?') {
            print_usage(option == 'h' ? stdout : stderr);
            return option == 'h' ? 0 : 2;
        }
    }
    if (optind == argc || g_str_equal(argv[optind], "help")) {
        print_usage(optind == argc ? stderr : stdout);
        return optind == argc ? 2 : 0;
    }

    g_autoptr(GError) error = NULL;
    bool done = dispatch(&invocation, argv + optind, &error);
    if (fflush(stdout) != 0 && done)
        done = fail_errno(&error, "cannot write the output");
    if (done)
        return 0;
    log_line("%s", error->message);
    return error->code == ERROR_USAGE ? 2 : 1;
}
