#include "client/slurm_commands.h"

#include "base/error.h"
#include "base/log.h"
#include "base/version.h"
#include "os/user.h"
#include "syntax/hostlist.h"
#include "syntax/job_ref.h"

#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

char *short_options(const char *prefix, const struct option *options)
{
    GString *letters = g_string_new(prefix);
    for (; options->name; options++)
        if (options->val < OPTION_HELP)
            g_string_append_printf(letters, "%c%.*s", options->val, options->has_arg, "::");
    return g_string_free(letters, FALSE);
}

void print_version(void)
{
    puts("slurm " SLURM_VERSION); /* clients compare it to decide which options exist */
}

int next_option(int argc, char **argv, const struct option *options, const char *usage)
{
    g_autofree char *letters = short_options("", options);
    int option = getopt_long(argc, argv, letters, options, NULL);
    if (option == OPTION_HELP)
        fputs(usage, stdout);
    else if (option == 'V')
        print_version();
    else if (option == '?')
        fprintf(stderr, "Try \"%s --help\" for more information\n", argv[0]);
    else
        return option;
    exit(option == '?');
}

int command_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    log_line("error: %s", text);
    return 1;
}

int command_failed(const char *call, const GError *error)
{
    if (error->code == ERROR_UNREACHABLE)
        fprintf(stderr, "%s error: Unable to contact slurm controller (connect failure)\n", call);
    return command_error("%s", error->message);
}

/* Numbers become names. */
static void list_add_users(char ***list, const char *items)
{
    char **users = g_strsplit(items, ",", -1);
    for (char **user = users; *user; user++) {
        guint64 uid = 0;
        if (!**user || getpwnam(*user))
            continue;
        if (g_ascii_string_to_unsigned(*user, 10, 0, UINT32_MAX, &uid, NULL)) {
            g_free(*user);
            *user = user_name(uid);
        } else {
            command_error("Invalid user: %s", *user);
            if (g_str_equal(program_invocation_short_name, "scancel"))
                log_line("going on with any jobs that were submitted under that name");
        }
    }
    list_extend(list, users);
}

void filter_add(JobFilter *filter, int option, const char *items)
{
    char ***list = option == 'j'   ? &filter->ids
                   : option == 'A' ? &filter->accounts
                   : option == 'p' ? &filter->partitions
                   : option == 'q' ? &filter->qos

                   : option == FILTER_NAME ? &filter->names
                                           : NULL;
    if (option == 'u')
        list_add_users(&filter->users, items);
    else if (option == 'w' && items)
        hostlist_add(&filter->nodes, items);
    else if (list && items)
        list_add(list, items);
}

void list_add_self(char ***list)
{
    g_autofree char *name = user_name(geteuid());
    list_add(list, name);
}

void filter_add_self(JobFilter *filter)
{
    g_free(filter->self);
    filter->self = user_name(geteuid());
    filter->self_uid = geteuid();
    list_add(&filter->users, filter->self);
}

bool filter_keep_changeable(JobFilter *filter, GError **error)
{
    g_autoptr(json_t) session = client_command(&(CommandRequest){"session"}, error);
    if (session && !json_is_true(json_object_get(session, "admin")))
        filter_add_self(filter);
    return session;
}

bool list_allows(char **list, const char *item)
{
    return !list || (item && g_strv_contains((const char *const *)list, item));
}

bool word_means(const char *typed, const char *word, size_t shortest)
{
    return typed && strlen(typed) >= shortest &&
           g_ascii_strncasecmp(typed, word, strlen(typed)) == 0;
}

const char *list_find_bad_id(char **ids)
{
    for (; ids && *ids; ids++) {
        g_auto(JobRef) ref = {0};
        if (!job_ref_parse(*ids, &ref))
            return *ids;
    }
    return NULL;
}

static bool state_add(unsigned *states, const char *item)
{
    /* Scripts name these too, though no job here is ever in one. */
    static const char *const others[] = {
        "S",  "SUSPENDED",     "BF", "BOOT_FAIL",    "CF", "CONFIGURING",  "RS", "RESIZING",
        "RD", "RESV_DEL_HOLD", "RF", "REQUEUE_FED",  "RH", "REQUEUE_HOLD", "RV", "REVOKED",
        "SI", "SIGNALING",     "SE", "SPECIAL_EXIT", "SO", "STAGE_OUT",    "ST", "STOPPED",
        NULL,
    };
    g_autofree char *word = g_ascii_strup(item, -1);
    unsigned named = g_str_equal(word, "ALL") ? ALL_STATES : 0;
    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        if (g_str_equal(word, job_state_name(state)) || g_str_equal(word, job_state_code(state)))
            named = STATE_BIT(state);
    *states |= named;
    return named || g_strv_contains(others, word);
}

bool states_add(unsigned *states, const char *items)
{
    g_auto(GStrv) list = NULL;
    list_add(&list, items);
    for (char **item = list; *item; item++) {
        if (state_add(states, *item))
            continue;
        command_error("Invalid job state specified: %s", *item);
        command_error("Valid job states include: "
                      "PENDING,RUNNING,COMPLETING,COMPLETED,FAILED,CANCELLED,TIMEOUT,NODE_FAIL,"
                      "OUT_OF_MEMORY,REQUEUED,DEADLINE");
        return false;
    }
    return true;
}
