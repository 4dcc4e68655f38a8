#include "slurmctl/command.h"

#include "base/error.h"

#include <string.h>
#include <sys/wait.h>

/* The environment, without the variables that would filter or reshape the output. */
static char **plain_environment(void)
{
    g_auto(GStrv) given = g_get_environ();
    g_autoptr(GRegex) shaping = g_regex_new(
        "^(S(QUEUE|ACCT|INFO|PRIO|SHARE|CONTROL|CANCEL)_|SLURM_CLUSTERS=)", G_REGEX_RAW, 0, NULL);
    char **kept = NULL;
    for (char **variable = given; *variable; variable++)
        if (!g_regex_match(shaping, *variable, 0, NULL))
            strv_add(&kept, *variable);
    kept = g_environ_setenv(kept, "SLURM_TIME_FORMAT", "%s", TRUE);
    kept = g_environ_setenv(kept, "SLURM_BITSTR_LEN", "0", TRUE);
    return g_environ_setenv(kept, "TZ", "UTC", TRUE);
}

static char *describe_failure(const char *program, int status, const char *output)
{
    if (status == STATUS_NOT_FOUND)
        return g_strdup_printf("%s is not on PATH; install Slurm's client commands", program);
    if (status == STATUS_TIMED_OUT)
        return g_strdup_printf("%s did not answer in time", program);
    g_autofree char *valid = g_utf8_make_valid(output, -1);
    g_autoptr(GRegex) noise = g_regex_new("\\s*(\\w+: error: |\\n)\\s*", 0, 0, NULL);
    g_autofree char *line = g_regex_replace_literal(noise, valid, -1, 0, " ", 0, NULL);
    return g_strdup_printf("%s failed: %.400s", program, g_strstrip(line));
}

char *slurm_run(const char *const *argv, Duration timeout, GError **error)
{
    g_autofree char *seconds = g_strdup_printf("%d", (int)(timeout / SECOND));
    g_auto(GStrv) whole = g_strdupv((char **)ARGV("timeout", "--foreground", "-k1", seconds));
    for (const char *const *argument = argv; *argument; argument++)
        strv_add(&whole, *argument);
    g_auto(GStrv) environment = plain_environment();
    g_autofree char *out = NULL;
    g_autofree char *errors = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, whole, environment, G_SPAWN_SEARCH_PATH, NULL, NULL, &out, &errors,
                      &status, error))
        return NULL;
    if (status == 0)
        return g_utf8_make_valid(out, -1);
    g_autofree char *message = describe_failure(*argv, WEXITSTATUS(status), *errors ? errors : out);
    return fail_null(error, ERROR_FAILED, "%s", message);
}

bool slurm_do(const char *const *argv, GError **error)
{
    g_autofree char *out = slurm_run(argv, SLURM_TIMEOUT, error);
    return out;
}

/* Adds the options that print the columns, and returns the mark that then follows each cell. Only
 * squeue, sinfo and sacct show users' text, and a user cannot guess the mark that they get. */
static char *add_format(char ***argv, const char *const *columns)
{
    const char *program = **argv;
    bool has_widths = strv_contains((char **)ARGV("squeue", "sinfo"), program);
    bool is_sacct = g_str_equal(program, "sacct");
    bool is_sprio = g_str_equal(program, "sprio");
    char *mark = has_widths || is_sacct
                     ? g_strdup_printf("|%08x%08x|", g_random_int(), g_random_int())
                     : g_strdup("|");
    g_autoptr(GString) format = g_string_new(NULL);
    for (const char *const *column = columns; *column; column++)
        g_string_append_printf(format, "%s%s%s%s", column == columns || is_sprio ? "" : ",",
                               *column, has_widths ? ":" : "", has_widths || is_sprio ? mark : "");
    strv_add(argv, "--noheader");
    if (!has_widths && !is_sprio)
        strv_add(argv, "-p");
    if (is_sacct)
        strv_add_printf(argv, "--delimiter=%s", mark);
    const char *option = g_str_equal(program, "sacctmgr") ? "format" : "--format";
    strv_add_printf(argv, "%s=%s", has_widths ? "--Format" : option, format->str);
    return mark;
}

bool slurm_print(const char *const *argv, const char *const *columns, SlurmTable *table,
                 GError **error)
{
    g_auto(GStrv) whole = g_strdupv((char **)argv);
    g_autofree char *mark = add_format(&whole, columns);
    g_autofree char *out = slurm_run((const char *const *)whole, SLURM_TIMEOUT, error);
    if (!out)
        return false;
    *table = (SlurmTable){g_strsplit(out, mark, -1), .width = g_strv_length((char **)columns)};
    guint count = MAX(g_strv_length(table->cells), 1) - 1; /* the last line's end is no cell */
    table->end = table->cells + (count - count % table->width);
    for (char **row = table->cells; row < table->end; row += table->width)
        g_strchug(*row);
    return count % table->width == 0 ||
           fail(error, ERROR_FAILED, "%s did not print the columns that were asked for", *argv);
}

void slurm_table_clear(SlurmTable *table)
{
    g_strfreev(table->cells);
}

json_t *slurm_pairs(const char *text, const char *separator)
{
    json_t *pairs = json_object();
    g_auto(GStrv) parts = g_strsplit(text, separator, -1);
    for (char **part = parts; *part; part++) {
        g_auto(GStrv) sides = g_strsplit(*part, "=", 2);
        if (*sides && sides[1] && !json_object_get(pairs, g_strstrip(sides[0])))
            item_set(pairs, sides[0], "%s", g_strstrip(sides[1]));
    }
    return pairs;
}

json_t *slurm_show(const char *kind, const char *name, GError **error)
{
    g_autofree char *text = slurm_run(ARGV("scontrol", "--all", "--oneliner", "show", kind, name),
                                      SLURM_TIMEOUT, error);
    if (!text)
        return NULL;
    json_t *items = json_array();
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        if (strchr(*line, '='))
            json_array_append_new(items, slurm_pairs(*line, " "));
    return items;
}

json_t *slurm_show_config(GError **error)
{
    g_autofree char *text = slurm_run(ARGV("scontrol", "show", "config"), SLURM_TIMEOUT, error);
    return text ? slurm_pairs(text, "\n") : NULL;
}
