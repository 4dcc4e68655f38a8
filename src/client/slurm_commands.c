#include "client/slurm_commands.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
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
        if (options->val < FIRST_LONG_OPTION)
            g_string_append_printf(letters, "%c%.*s", options->val, options->has_arg, "::");
    return g_string_free(letters, FALSE);
}

void print_version(void)
{
    puts("slurm " SLURM_VERSION); /* clients compare it to decide which options exist */
}

static void store_option(const SlurmOption *option, const char *value)
{
    if (option->read)
        option->read(option->target, value);
    if (option->flag)
        *option->flag = true;
    if (option->text)
        *option->text = value ? value : option->name;
    if (option->list && value)
        list_add(option->list, value);
}

char **command_read_options(int argc, char **argv, const char *usage, const SlurmOption *options)
{
    enum { HELP = FIRST_LONG_OPTION, FIRST_ROW };
    static const struct option common[] = {
        {"help", FLAG, NULL, HELP}, {"usage", FLAG, NULL, HELP}, {"version", FLAG, NULL, 'V'}};
    g_autoptr(GArray) table = g_array_new(TRUE, FALSE, sizeof(struct option));
    for (int row = 0; options[row].name; row++) {
        struct option option = {options[row].name, options[row].argument,
                                .val = options[row].letter ? options[row].letter : FIRST_ROW + row};
        g_array_append_val(table, option);
    }
    g_array_append_vals(table, common, G_N_ELEMENTS(common));
    const struct option *longs = (struct option *)table->data;
    g_autofree char *letters = short_options("", longs);

    for (int code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
        int row = 0;
        while (options[row].name && longs[row].val != code)
            row++;
        if (options[row].name) {
            store_option(&options[row], optarg);
            continue;
        }
        if (code == HELP)
            fputs(usage, stdout);
        else if (code == 'V')
            print_version();
        else
            fprintf(stderr, "Try \"%s --help\" for more information\n", argv[0]);
        exit(code == '?');
    }
    return argv + optind;
}

int command_error(const char *format, ...)
{
    g_autofree char *text = FORMAT_ARGUMENTS(format);
    log_line("error: %s", text);
    return 1;
}

int command_finish(int status)
{
    bool is_written = fflush(stdout) == 0 && !ferror(stdout);
    return is_written ? status : command_error("cannot write the output: %s", g_strerror(errno));
}

int command_failed(const char *call, const GError *error)
{
    if (error->code == ERROR_UNREACHABLE)
        fprintf(stderr, "%s error: Unable to contact slurm controller (connect failure)\n", call);
    return command_error("%s", error->message);
}

json_t *report_or_exit(const char *name, const char *call)
{
    g_autoptr(GError) error = NULL;
    json_t *report = client_report(name, NULL, &error);
    if (!report)
        exit(command_failed(call, error));
    return report;
}

JobList *list_or_exit(const JobFilter *filter)
{
    g_autoptr(GError) error = NULL;
    JobList *list = client_list(filter, &error);
    if (!list)
        exit(command_failed("slurm_load_jobs", error));
    return list;
}

void option_add_users(void *list, const char *items)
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
                log_line("continuing with any jobs that were submitted under that name");
        }
    }
    list_extend(list, users);
}

void option_add_nodes(void *list, const char *nodes)
{
    hostlist_add(list, nodes);
}

void option_add_self(void *filter, const char *value)
{
    filter_add_self(filter);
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
    if (session && !json_true_at(session, "admin"))
        filter_add_self(filter);
    return session;
}

bool list_allows(char **list, const char *item)
{
    return !list || strv_contains(list, item);
}

bool word_means(const char *typed, const char *word, size_t shortest)
{
    return typed && strlen(typed) >= shortest &&
           g_ascii_strncasecmp(typed, word, strlen(typed)) == 0;
}

const char *filter_add_ids(JobFilter *filter, char **words)
{
    for (; words && *words; words++)
        list_add(&filter->ids, *words);
    for (char **id = filter->ids; id && *id; id++) {
        g_auto(JobRef) ref = {0};
        if (!job_ref_parse(*id, &ref))
            return *id;
    }
    return NULL;
}

void option_add_states(void *target, const char *items)
{
    /* Scripts may name these states, though no job of Fatia's is ever in one. */
    static const char *const others[] = {
        "S",  "SUSPENDED",     "BF", "BOOT_FAIL",    "CF", "CONFIGURING",  "RS", "RESIZING",
        "RD", "RESV_DEL_HOLD", "RF", "REQUEUE_FED",  "RH", "REQUEUE_HOLD", "RV", "REVOKED",
        "SI", "SIGNALING",     "SE", "SPECIAL_EXIT", "SO", "STAGE_OUT",    "ST", "STOPPED",
        NULL,
    };
    g_auto(GStrv) list = NULL;
    list_add(&list, items);
    for (char **item = list; *item; item++) {
        g_autofree char *word = g_ascii_strup(*item, -1);
        unsigned named = g_str_equal(word, "ALL") ? ALL_STATES : 0;
        for (JobState state = 0; state < JOB_STATE_COUNT; state++)
            if (g_str_equal(word, job_state_name(state)) ||
                g_str_equal(word, job_state_code(state)))
                named = STATE_BIT(state);
        *(unsigned *)target |= named;
        if (named || g_strv_contains(others, word))
            continue;
        command_error("Invalid job state specified: %s", *item);
        exit(
            command_error("Valid job states include: "
                          "PENDING,RUNNING,COMPLETING,COMPLETED,FAILED,CANCELLED,TIMEOUT,NODE_FAIL,"
                          "OUT_OF_MEMORY,REQUEUED,DEADLINE"));
    }
}
