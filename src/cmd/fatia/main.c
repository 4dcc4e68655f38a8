/* fatia - what Slurm's commands do not say or do, and the policy file. */
#include "base/error.h"
#include "base/log.h"
#include "base/version.h"
#include "client/client.h"
#include "cmd/fatia/menu.h"

#include <getopt.h>
#include <locale.h>
#include <stdio.h>

enum { COMMAND_OPTION = 1 };

// clang-format off
#define TAKES(name) {name, required_argument, NULL, COMMAND_OPTION}
static const struct option options[] = {
    {"json", no_argument, NULL, 'j'},
    {"here", no_argument, NULL, 'H'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {"accuracy", no_argument, NULL, COMMAND_OPTION},
    {"all", no_argument, NULL, COMMAND_OPTION},
    {"backtest", optional_argument, NULL, COMMAND_OPTION},
    {"csv", no_argument, NULL, COMMAND_OPTION},
    {"dry-run", no_argument, NULL, COMMAND_OPTION},
    {"force", no_argument, NULL, COMMAND_OPTION},
    {"token", no_argument, NULL, COMMAND_OPTION},
    {"once", no_argument, NULL, COMMAND_OPTION},
    {"prune", no_argument, NULL, COMMAND_OPTION},
    {"no-daemon", no_argument, NULL, COMMAND_OPTION},
    {"yes", no_argument, NULL, COMMAND_OPTION},
    {"summary", no_argument, NULL, COMMAND_OPTION},
    TAKES("about"), TAKES("account"), TAKES("by"), TAKES("language"), TAKES("offset"), TAKES("state"),
    TAKES("columns"), TAKES("cpus"), TAKES("date-order"), TAKES("delimiter"),
    TAKES("duration"), TAKES("end"), TAKES("for"), TAKES("from"), TAKES("gpu-hours"), TAKES("gpus"),
    TAKES("group"), TAKES("html"), TAKES("jobs"), TAKES("limit"), TAKES("node"), TAKES("notes"),
    TAKES("notice"), TAKES("partition"), TAKES("policy"), TAKES("purpose"), TAKES("qos"),
    TAKES("reason"), TAKES("start"), TAKES("timezone"), TAKES("to"), TAKES("until"), TAKES("user"),
    TAKES("include"), TAKES("year"),
    {0},
};
// clang-format on

static bool run(const CliCommand *item, const Invocation *invocation, GError **error)
{
    if (item->run)
        return item->run(invocation, error);
    g_autoptr(json_t) report = client_command(&invocation->command, error);
    if (report && invocation->json)
        print_json(report);
    if (!report || invocation->json)
        return report;
    g_auto(Output) out = output_open(report);
    item->tell(&out, &invocation->command);
    return true;
}

/* What follows "cost" or "when" is sbatch's to read. */
static int count_own_arguments(int argc, char **argv)
{
    int first = 1;
    while (first < argc && *argv[first] == '-')
        first++;
    return first < argc && strv_contains((char *[]){"cost", "when", NULL}, argv[first]) ? first + 1
                                                                                        : argc;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* for the widths of names in tables */
    argv[0] = program_invocation_short_name;
    Invocation invocation = {0};
    g_auto(GStrv) given = NULL;
    bool wants_help = false;
    int own = count_own_arguments(argc, argv);
    for (int index = 0, option; (option = getopt_long(own, argv, "hV", options, &index)) != -1;) {
        invocation.json |= option == 'j';
        invocation.here |= option == 'H';
        wants_help |= option == 'h';
        g_autofree char *setting = g_strconcat(options[index].name, "=", optarg, NULL);
        if (option == COMMAND_OPTION)
            strv_add(&given, setting);
        if (option == 'V')
            return puts("fatia " FATIA_VERSION) < 0;
        if (option == '?') {
            log_line("see 'fatia --help'");
            return 2;
        }
    }
    char **words = argv + optind;
    bool says_help = *words && g_str_equal(*words, "help");
    if (!*words || wants_help || says_help) {
        commands_print(wants_help || says_help ? stdout : stderr, words + says_help);
        return wants_help || says_help ? 0 : 2;
    }

    g_autoptr(GError) error = NULL;
    invocation.command.options = given;
    const CliCommand *item = commands_choose(words, &invocation.command, &error);
    bool done = item && run(item, &invocation, &error);
    if (fflush(stdout) != 0 && done)
        done = fail_errno(&error, "cannot write the output");
    if (done)
        return 0;
    log_line("%s", error->message);
    return error->code == ERROR_USAGE ? 2 : 1;
}
