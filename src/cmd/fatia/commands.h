/* commands.h - the functions of `fatia` that protocol/commands.def names, and what they share. */
#pragma once

#include "base/error.h"
#include "client/client.h"
#include "cmd/fatia/json_table.h"
#include "policy/policy.h"
#include "protocol/commands.h"

typedef struct {
    CommandRequest command;
    bool json;
} Invocation;

/* Runs a command and prints its result, or fails with a message. */
typedef bool CommandMain(const Invocation *invocation, GError **error);

/* Prints the daemon's reply to a command, for people. */
typedef void Printer(Output *out, const CommandRequest *command);

#define COMMAND(name, daemon, client, ...) client
#define PRINTER(printer) Printer printer;
#define MAIN(function) CommandMain function;
#define NOT_IN_CLI
#include "protocol/commands.def"

/* Takes ownership of `report`, and prints it as JSON or with `print`. Returns false for NULL. */
static inline bool print_report(json_t *report, const Invocation *invocation, Printer *print)
{
    g_autoptr(json_t) owned = report;
    if (owned && invocation->json) {
        print_json(owned);
    } else if (owned) {
        g_auto(Output) out = output_open(owned);
        print(&out, &invocation->command);
    }
    return owned != NULL;
}

/* Prints the help of the command that `words` name, or of each command that begins with one word.
 * If there is none, it lists all the commands. Completion and man/render.py read this text. */
void help_print(FILE *out, char *const *words);

/* Reads sbatch's options, sends the job as MESSAGE_DRY_RUN or MESSAGE_WHEN, and prints the reply.
 * On a cluster it asks Slurm first, and fails if Slurm would refuse the job or never start it. */
bool dry_run(const Invocation *invocation, MessageKind kind, Printer *print, GError **error);

/* Returns the path of the user's own policy file if there is one, and otherwise the system's. */
char *policy_path_without_daemon(void);

/* Reads a policy file, or the daemon's if `path` is NULL. Prints any errors in it, and fails. */
Policy *read_policy_file(const char *path, GError **error);

/* Returns a chart of `values` in `width` characters. `top` fills a character, and null is blank. */
const char *spark_line(Output *out, const json_t *values, double top, size_t width);

/* Returns a bar of `width` characters, filled to `fraction`. It is blank for NAN. */
const char *spark_bar(Output *out, double fraction, size_t width);

/* Returns "12.5 of 50 GPU-hours left: ...", or NULL if the user has no quota. */
const char *quota_describe(Output *out, const json_t *quota);

/* Prints "Reservation 3 (active): 2 GPUs on gpu1, for vision, 2031-06-01 to 2031-06-30." */
void reservation_print_summary(Output *out, const json_t *reservation);

/* Adds "used_bytes", "is_complete" and "error" to an object that has a "path". */
void storage_measure(json_t *storage, int64_t max_files);

/* Returns a text such as "1.2T of 20T used (6%)". */
const char *storage_describe(Output *out, const json_t *storage);

/* Replaces the accounts, partitions, QoS and refusal in a report of `whoami` with Slurm's. If Slurm
 * hides them from the caller, the report stays as it is, and "unconfirmed" says why. */
void whoami_ask_slurm(json_t *report);
