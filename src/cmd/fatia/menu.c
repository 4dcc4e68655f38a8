#include "cmd/fatia/menu.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

#define ANY G_MAXUINT
#define READING "[--columns A,B,...] [--delimiter TEXT] [--date-order dmy|mdy] [--timezone ZONE]"

// clang-format off
static const CliCommand menu[] = {
    {"status", "", 0, 0, "the machine and the queue at a glance", command_status},
    {"jobs", "[--user USER] [--state running|waiting|ended] [--limit N] [--offset N]", 0, 0,
     "the queue, with each waiting job's likely start", .tell = print_queue},
    {"why", "ID", 1, 1, "why a job waits, and what would start it sooner", command_why},
    {"when", "ID | [SBATCH OPTIONS] [SCRIPT]", 0, ANY,
     "when a job will start, or would if it were submitted", command_when},
    {"share", "", 0, 0, "each group's and user's share, recent use and factor", command_share},
    {"share history", "[USER | ACCOUNT] [--from DATE] [--to DATE] [--csv]", 0, 1,
     "those over time; by default, 30 days", .tell = print_share_history},
    {"cost", "[SBATCH OPTIONS] [SCRIPT]", 0, ANY,
     "what a job would be charged, and do to your factor", command_cost},
    {"whoami", "[USER]", 0, 1, "your accounts, QoS, caps, quota and expiry", command_whoami},
    {"storage", "[ACCOUNT]", 0, 1, "the use of your accounts' storage", command_storage},

    {"login", "[--token]", 0, 0, "a link into the dashboard; or a token for its API", .tell = print_login},
    {"logout", "[USER]", 0, 1, "end all your logins to the dashboard", .tell = print_logout},

    {"job", "ID", 1, 1, "what a job used, against what it asked for", .tell = print_job_use},
    {"top", "[--user USER] [--once]", 0, 0, "what the GPUs and the running jobs are doing", command_top},
    {"alerts", "[--all] [--limit N] [--user USER]", 0, 0,
     "what you should know or act on", .tell = print_alerts},
    {"alerts clear", "", 0, 0, "put your alerts away", .tell = print_alerts_cleared},
    {"alerts test", "", 0, 0, "send yourself one, to try mail and the webhook", .tell = print_alerts_test},
    {"report",
     "[--by job|user|account|qos|month] [--from DATE] [--to DATE] [--user USER] [--account ACCOUNT] [--csv]",
     0, 0, "hours, charges, efficiency and waits; demand against capacity", command_report},

    {"quota", "[USER | --user USER]", 0, 1, "the GPU-hours that you have left", .tell = print_quota},
    {"quota list", "", 0, 0, "the quotas that you may see", .tell = print_quotas},
    {"quota add", "USER --gpu-hours N [--reason TEXT]", 1, 2,
     "top up a quota; for admins", .tell = print_quota},

    {"grant request", "--qos QOS --reason TEXT [--until DATE]", 0, 0,
     "ask for a QoS that needs a grant", .tell = print_grant},
    {"grant list", "", 0, 0, "the requests and grants that you may see", .tell = print_grants},
    {"grant add", "USER --qos QOS [--until DATE] [--reason TEXT]", 1, 1,
     "give a grant; for admins", .tell = print_grant},
    {"grant deny", "USER [--qos QOS] [--reason TEXT]", 1, 1,
     "turn a request down; for admins", .tell = print_grant},
    {"grant revoke", "USER [--qos QOS] [--reason TEXT]", 1, 1,
     "take a grant back; for admins", .tell = print_grant},

    {"reservation request",
     "--group GROUP --for USER_OR_GROUP,... (--node NODE... [--gpus K] [--cpus K] | --partition P) "
     "--start DATE --end DATE --purpose TEXT [--notes TEXT] [--dry-run]", 0, 0,
     "ask for hardware that your group funded", .tell = print_reservation},
    {"reservation list", "", 0, 0, "every reservation and request", .tell = print_reservations},
    {"reservation show", "ID", 1, 1,
     "its terms, its use, and whose approval is missing", .tell = print_reservation},
    {"reservation approve", "ID [--end DATE] [--reason TEXT]", 1, 1,
     "approve a request or a renewal, as a funder's manager or an admin", .tell = print_reservation},
    {"reservation reject", "ID [--reason TEXT]", 1, 1, "turn one down", .tell = print_reservation},
    {"reservation renew", "ID --end DATE [--reason TEXT]", 1, 1,
     "ask for a further period, from the day after its end", .tell = print_reservation},
    {"reservation release", "ID [--reason TEXT]", 1, 1,
     "give it back now, or withdraw the request", .tell = print_reservation},
    {"reservation revoke", "ID --reason TEXT [--notice DURATION]", 1, 1,
     "end it, at once or after the notice; for admins", .tell = print_reservation},
    {"reservation funding", "", 0, 0, "who funded what, and so may reserve it", .tell = print_funding},

    {"shares propose", "[--year YEAR] [--csv] [--dry-run]", 0, 0,
     "work out a year's shares from staff, past use and funding", .tell = print_shares},
    {"shares adjust", "ACCOUNT=PERCENT|auto... [--year YEAR] [--reason TEXT] [--csv]", 1, ANY,
     "set some of the proposal's figures; for admins", .tell = print_shares},
    {"shares approve", "[--year YEAR] [--from DATE] [--reason TEXT] [--csv]", 0, 0,
     "put the proposal in force, by default from 1 January; for admins", .tell = print_shares},
    {"shares list", "[--year YEAR] [--csv]", 0, 0,
     "the approved shares of every year", .tell = print_shares_list},

    {"analyze", "[LOG] [--html FILE] [--policy FILE] " READING, 0, 1,
     "what made people wait, in a job log or the daemon's history", command_analyze},
    {"replay", "[LOG] [--policy FILE [--policy FILE]] [--jobs OUT.csv] [--html FILE] " READING, 0, 1,
     "what a policy would have done with those jobs", command_replay},
    {"forecast", "--accuracy | --backtest [LOG] [--policy FILE] [--summary] " READING, 0, 1,
     "how often forecasts have been right here, or would be on a log", command_forecast},
    {"import", "LOG " READING, 1, 1,
     "add a log to the daemon's history and usage; for admins", command_import},

    {"audit", "[--user USER] [--about SUBJECT] [--from DATE] [--to DATE] [--limit N] [--csv]", 0, 0,
     "who decided what, when and why", .tell = print_audit},
    {"admin maintenance",
     "[--start TIME] (--end TIME | --duration DURATION) [--node NODE...] [--reason TEXT]", 0, 0,
     "keep every job off the machine for a period", .tell = print_reservation},
    {"admin withhold", "GPU --reason TEXT", 1, 1,
     "give a GPU, by index or UUID, to no more jobs", .tell = print_gpu},
    {"admin resume", "GPU [--reason TEXT]", 1, 1, "give a withheld GPU out again", .tell = print_gpu},
    {"admin backup", "FILE", 1, 1, "copy the store while jobs run; for admins", command_backup},
    {"admin metrics-token", "", 0, 0, "make the token for /metrics, in place of the last", .tell = print_login},
    {"doctor", "", 0, 0, "what is enforced on this machine, and what is not", command_doctor},
    {"init", "", 0, 0, "print a commented policy for this machine", command_init},
    {"policy show", "[FILE] [--language en|pt-BR|it]", 0, 1,
     "the rules in plain words, as Markdown", command_policy_show},
    {"policy check", "[--here] [FILE]", 0, 1,
     "find a policy's mistakes; --here checks its hardware too", command_policy_check},
    {"policy reload", "[--force]", 0, 0,
     "have the daemon read its policy again; --force even if that harms jobs", command_policy_reload},
    {"policy export", "", 0, 0, "print a running Slurm's setup as a policy", command_policy_export},
    {"policy diff", "[FILE] [--prune] [--no-daemon]", 0, 1, "what that policy would change in Slurm", command_policy_diff},
    {"policy apply", "[FILE] [--yes] [--prune] [--no-daemon] [--include FILE]", 0, 1,
     "make those changes; --prune also removes what the file lacks", command_policy_apply},
    {0},
};
// clang-format on

static bool is_in_family(const CliCommand *item, const char *word)
{
    return strlen(word) == strcspn(item->name, " ") && g_str_has_prefix(item->name, word);
}

static const CliCommand *find(const char *name)
{
    for (const CliCommand *item = menu; item->name; item++)
        if (g_str_equal(item->name, name))
            return item;
    return NULL;
}

static const CliCommand *refuse_unknown(const char *word, const char *pair, GError **error)
{
    g_autoptr(GPtrArray) family = g_ptr_array_new();
    g_autoptr(GPtrArray) heads = g_ptr_array_new_with_free_func(g_free);
    for (const CliCommand *item = menu; item->name; item++) {
        if (is_in_family(item, word))
            g_ptr_array_add(family, (char *)item->name);
        if (heads->len == 0 || !is_in_family(item, heads->pdata[heads->len - 1]))
            g_ptr_array_add(heads, g_strndup(item->name, strcspn(item->name, " ")));
    }
    const char *typed = family->len ? pair : word;
    g_autofree char *advice = text_suggest(typed, family->len ? family : heads);
    fail(error, ERROR_USAGE, "there is no command '%s'; %s", typed, advice);
    return NULL;
}

static bool takes(const CliCommand *item, const char *option)
{
    g_autofree char *flag = g_strdup_printf("--%.*s", (int)strcspn(option, "="), option);
    g_auto(GStrv) parts = g_strsplit_set(item->usage, " []()", -1);
    return strv_contains(parts, flag);
}

const CliCommand *commands_choose(char **words, CommandRequest *command, GError **error)
{
    g_autofree char *pair = g_strjoin(" ", words[0], words[1], NULL);
    const CliCommand *item = find(pair) ? find(pair) : find(words[0]);
    if (!item)
        return refuse_unknown(words[0], pair, error);
    command->name = (char *)item->name;
    command->args = words + 1 + !g_str_equal(item->name, words[0]);
    guint count = g_strv_length(command->args);
    bool fits = count >= item->fewest && count <= item->most;
    for (char **option = command->options; option && *option; option++)
        fits &= takes(item, *option);
    if (!fits)
        fail(error, ERROR_USAGE, "usage: fatia %s %s", item->name, item->usage);
    return fits ? item : NULL;
}

static void print_overview(FILE *out)
{
    fputs("Usage: fatia COMMAND [--json]\nFair sharing of research machines. Jobs are submitted "
          "with sbatch.\n\n",
          out);
    for (const CliCommand *item = menu; item->name; item++)
        fprintf(out, "  %-21s %s\n", item->name, item->summary);
    fputs("\n'fatia COMMAND --help' gives its arguments.\n", out);
}

void commands_print(FILE *out, char **words)
{
    g_autofree char *pair = *words ? g_strjoin(" ", words[0], words[1], NULL) : NULL;
    const CliCommand *only = pair && words[1] ? find(pair) : NULL;
    bool is_found = false;
    for (const CliCommand *item = menu; *words && item->name; item++)
        if (only ? item == only : is_in_family(item, *words)) {
            fprintf(out, "fatia %s%s%s\n    %s\n", item->name, *item->usage ? " " : "", item->usage,
                    item->summary);
            is_found = true;
        }
    if (!is_found)
        print_overview(out);
}
