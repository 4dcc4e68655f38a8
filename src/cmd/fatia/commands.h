/* commands.h - the functions of `fatia` that protocol/commands.def names. */
#pragma once

#include "client/output.h"
#include "policy/policy.h"
#include "protocol/commands.h"

typedef struct {
    CommandRequest command;
    bool json;
} Invocation;

/* Carries out a command and prints its result, or fails with a message. */
typedef bool CommandMain(const Invocation *invocation, GError **error);

/* Prints the daemon's reply to a command, for people. */
typedef void Printer(Output *out, const CommandRequest *command);

#define COMMAND(name, daemon, client, ...) client
#define PRINTER(printer) Printer printer;
#define MAIN(function) CommandMain function;
#define NOT_IN_CLI
#include "protocol/commands.def"

/* For when no daemon tells: the user's own policy file if there is one, and else the system's. */
char *usual_policy_path(void);

/* Fails, and prints its problems, if it has errors. A NULL path is the daemon's. */
Policy *read_policy_file(const char *path, GError **error);
