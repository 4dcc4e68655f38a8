/* commands.h - the commands of `fatia`. */
#pragma once

#include "client/output.h"
#include "policy/policy.h"
#include "protocol/requests.h"

typedef struct {
    CommandRequest command;
    bool json;
    bool here; /* policy check: against this machine's hardware */
} Invocation;

/* Prints its result, or fails with a message. */
typedef bool CommandMain(const Invocation *invocation, GError **error);
CommandMain command_analyze, command_backup, command_cost, command_doctor, command_forecast,
    command_import, command_replay, command_init, command_policy_apply, command_policy_check,
    command_policy_diff, command_policy_export, command_policy_reload, command_policy_show,
    command_report, command_top, command_share, command_status, command_storage, command_when,
    command_whoami, command_why;

/* For when no daemon tells: the user's own policy file if there is one, and else the system's. */
char *usual_policy_path(void);

/* Fails, and prints its problems, if it has errors. A NULL path is the daemon's. */
Policy *read_policy_file(const char *path, GError **error);

/* For a command that the daemon carries out whole: puts its report into words. */
typedef void Printer(Output *out, const CommandRequest *command);
Printer print_gpu;
Printer print_queue, print_login, print_logout, print_alerts, print_alerts_cleared,
    print_alerts_test, print_job_use, print_share_history, print_audit, print_funding, print_grant,
    print_grants, print_quota, print_quotas, print_reservation, print_reservations, print_shares,
    print_shares_list;
