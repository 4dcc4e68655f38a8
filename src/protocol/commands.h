/* commands.h - the table of commands, which commands.def declares.
 *
 * The command line, `--help`, the daemon's checks and dispatch, and the web's routes and OpenAPI
 * all read this table. Completion and the man pages read `--help`. */
#pragma once

#include "protocol/requests.h"

/* The heading under which `fatia --help` lists a command. It grants no permission. */
typedef enum { FOR_USERS, FOR_MANAGERS, FOR_ADMINS, COMMAND_GROUP_COUNT } CommandGroup;

/* The weakest credential with which a request may come. */
typedef enum {
    ACCESS_SOCKET = -1, /* Only the daemon's socket, and no token. */
    ACCESS_LOGIN,       /* Also a login to the dashboard. This is the default for a command. */
    ACCESS_METRICS,     /* Also the token for metrics. */
} Access;

typedef enum {
    /* The dispatcher commits what the handler wrote, before the reply goes out. */
    CMD_WRITES = 1 << 0,
    /* The handler gets `ctx->decisions`. With CMD_WRITES they are a copy that it may change. */
    CMD_NEEDS_DECISIONS = 1 << 1,
    /* The handler, on the report worker, gets everyone's current share in `ctx->present`. */
    CMD_NEEDS_SHARES = 1 << 2,
    /* The command waits for a forecast of the queue. */
    CMD_NEEDS_FORECAST = 1 << 3,
    /* The first argument is a job. The command waits until Slurm has been asked about it, and for a
     * forecast only if that job may start. */
    CMD_NAMES_JOB = 1 << 4,
    /* The first argument is a reservation, which must not be hidden from the caller. */
    CMD_NAMES_RESERVATION = 1 << 5,
    /* The command waits for the dashboard to start, and for a check of the caller's account. */
    CMD_MAKES_LOGIN = 1 << 6,
    /* The first argument is the token of a login link, whose user is checked first. */
    CMD_REDEEMS_LINK = 1 << 7,
    /* With --dry-run, the handler runs on the report worker. */
    CMD_DRY_RUN_ON_WORKER = 1 << 8,
    /* The command answers even if the store cannot be read or written. */
    CMD_IGNORES_STORE_FAULT = 1 << 9,
    /* The rest of the command line has sbatch's syntax, and the command parses it itself. */
    CMD_TAKES_SBATCH_OPTIONS = 1 << 10,
} CommandFlag;

/* These apply to arguments and to options. */
typedef enum {
    ARG_REQUIRED = 1 << 0,
    ARG_REPEATS = 1 << 1,        /* Every value counts. Without this, only the last one does. */
    ARG_VALUE_OPTIONAL = 1 << 2, /* The option has a value only when written as --name=VALUE. */
    ARG_NOT_IN_CLI = 1 << 3,
    ARG_NOT_IN_API = 1 << 4,
} ArgumentFlag;

typedef struct {
    const char *name; /* "USER" */
    const char *help;
    unsigned flags;
} CommandArgument;

typedef struct {
    const char *name;  /* "qos" */
    const char *value; /* "QOS", or NULL for an option without a value */
    const char *help;
    unsigned flags;
} CommandOption;

/* How fatia-web serves a route. */
typedef enum {
    ROUTE_JSON,   /* It passes on the daemon's reply. */
    ROUTE_STATUS, /* It also puts the reader's count of alerts into a cached reply. */
    ROUTE_REPORT,
    ROUTE_REPORT_CSV,
    ROUTE_CANCEL,
    ROUTE_LOG_IN,
    ROUTE_LOG_OUT,
} RouteKind;

typedef struct {
    const char *method;
    const char *path;    /* A part in braces is the command's first argument. */
    const char *summary; /* NULL means the command's summary. */
    const char *implies; /* The route always gives this option, such as "dry-run". */
    Duration max_age;    /* Readers who see everything may share a reply that is this old. */
    RouteKind kind;
} CommandRoute;

typedef struct {
    const char *name; /* "grant add" */
    bool is_in_cli;
    CommandGroup group;
    const char *summary;
    Access access;
    const char *admins_only; /* Anyone else is told "only an admin may", and then this text. */
    unsigned flags;

    /* Each list may be NULL, and ends with an item of zeros. */
    const CommandArgument *arguments;
    const CommandOption *options;
    const CommandRoute *routes;
} Command;

/* The table ends with a command that has no name. */
extern const Command commands[];

// clang-format off
#define FOR_EACH_COMMAND(item) for (const Command *item = commands; item->name; item++)
#define FOR_EACH_ARGUMENT(item, command) \
    for (const CommandArgument *item = (command)->arguments; item && item->name; item++)
#define FOR_EACH_OPTION(item, command) \
    for (const CommandOption *item = (command)->options; item && item->name; item++)
#define FOR_EACH_ROUTE(item, command) \
    for (const CommandRoute *item = (command)->routes; item && item->path; item++)
// clang-format on

/* Returns NULL if there is no such command. */
const Command *command_find(const char *name);

/* Finds the option that was typed as `prefix` and its name, among those that have none of the
 * `hidden` flags. The error names it, and suggests another. */
const CommandOption *command_find_option(const Command *command, const char *typed,
                                         const char *prefix, unsigned hidden, GError **error);

/* Fails with ERROR_USAGE if an option is unknown, if a required argument or option is missing, or
 * if there are too many arguments. */
bool command_check(const Command *command, const CommandRequest *request, GError **error);
