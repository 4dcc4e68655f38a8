#include "slurmctl/test_only.h"

#include "base/error.h"
#include "syntax/hostlist.h"

#include <string.h>
#include <sys/wait.h>

static bool refuse(int status, const char *output, GError **error)
{
    if (WEXITSTATUS(status) == STATUS_NOT_FOUND)
        return fail(error, ERROR_UNREACHABLE,
                    "sbatch is not on PATH; install Slurm's client commands");
    if (WEXITSTATUS(status) == STATUS_TIMED_OUT)
        return fail(error, ERROR_UNREACHABLE, "sbatch did not answer in time; try again later");
    g_autoptr(GRegex) noise =
        g_regex_new("(\\s*(sbatch: (error: )?|allocation failure: |\\n)\\s*)+", 0, 0, NULL);
    g_autofree char *line = g_regex_replace_literal(noise, output, -1, 0, " ", 0, NULL);
    g_strstrip(line);
    if (g_regex_match_simple("Unable to contact|timed out|Zero Bytes", line, 0, 0))
        return fail(error, ERROR_UNREACHABLE, "Slurm does not answer: %.400s", line);
    ErrorCode code = ERROR_FAILED;
    if (g_regex_match_simple("Invalid (account|qos)|not permitted|permission denied", line, 0, 0))
        code = ERROR_ACCOUNT;
    else if (g_regex_match_simple("node configuration is not available|node not available|nodes "
                                  "are busy",
                                  line, 0, 0))
        code = ERROR_HARDWARE;
    return fail(error, code, "Slurm would refuse it: %.400s", line);
}

static bool read_answer(const char *output, SlurmTest *test, GError **error)
{
    g_autoptr(GRegex) answer = g_regex_new(
        "to start at (\\d+) .*?using (\\d+) processors on nodes (\\S+) in partition ([^\\s,]+)", 0,
        0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_auto(GStrv) parts =
        g_regex_match(answer, output, 0, &match) ? g_match_info_fetch_all(match) : NULL;
    g_autoptr(GPtrArray) nodes = parts ? hostlist_expand(parts[3], NULL) : NULL;
    if (!nodes || nodes->len == 0)
        return fail(error, ERROR_FAILED,
                    "sbatch --test-only did not print where the job would run; remove --quiet from "
                    "its options");
    *test = (SlurmTest){.partition = g_strdup(parts[4]),
                        .nodes = g_steal_pointer(&nodes),
                        .cpus = slurm_count(parts[2]),
                        .start = slurm_instant(parts[1]),
                        .preempts = strstr(output, "Preempts:") != NULL};
    return true;
}

/* Unlike slurm_run, this keeps the time zone, which --begin is in, and reads standard error. */
bool slurm_test_job(const char *const *arguments, SlurmTest *test, GError **error)
{
    g_autofree char *seconds = g_strdup_printf("%d", (int)(SLURM_TIMEOUT / SECOND));
    g_auto(GStrv) argv = g_strdupv(
        (char **)ARGV("timeout", "--foreground", "-k1", seconds, "sbatch", "--test-only"));
    for (; *arguments; arguments++)
        strv_add(&argv, *arguments);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "SLURM_TIME_FORMAT", "%s", TRUE);
    g_autofree char *errors = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, argv, environment, G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL,
                      NULL, NULL, NULL, &errors, &status, error))
        return false;
    g_autofree char *output = g_utf8_make_valid(errors, -1);
    return status == 0 ? read_answer(output, test, error) : refuse(status, output, error);
}

void slurm_test_clear(SlurmTest *test)
{
    g_clear_pointer(&test->partition, g_free);
    g_clear_pointer(&test->nodes, g_ptr_array_unref);
}

static json_t *read_rows(const char *const *argv, const char *const *columns, GError **error)
{
    g_auto(SlurmTable) table = {0};
    if (!slurm_print(argv, columns, &table, error))
        return NULL;
    json_t *rows = json_array();
    for (char **cells = table.cells; cells < table.end; cells += table.width) {
        json_t *row = json_object();
        for (guint column = 0; column < table.width; column++)
            item_set(row, columns[column], "%s", cells[column]);
        json_array_append_new(rows, row);
    }
    return rows;
}

json_t *slurm_show_associations(const char *user, const char *cluster, GError **error)
{
    g_autofree char *of_user = g_strconcat("user=", user, NULL);
    g_autofree char *named = g_strconcat("name=", user, NULL);
    g_autofree char *of_cluster = g_strconcat("cluster=", cluster, NULL);
    g_autoptr(json_t) rows = read_rows(
        ARGV("sacctmgr", "show", "association", of_user, of_cluster),
        ARGV("Account", "Partition", "QOS", "DefaultQOS", "MaxWall", "GrpJobs", "MaxJobs"), error);
    g_autoptr(json_t) users = rows ? read_rows(ARGV("sacctmgr", "show", "user", named, of_cluster),
                                               ARGV("User", "DefaultAccount"), error)
                                   : NULL;
    if (!users)
        return NULL;
    json_t *associations = json_array();
    FOR_EACH_JSON(each, rows) {
        json_t *row = (json_t *)each;
        const char *open = item_get(row, "QOS");
        if (!*item_get(row, "DefaultQOS"))
            item_set(row, "DefaultQOS", "%s", *open && !strchr(open, ',') ? open : "normal");
        if (json_is_at(row, "Account", item_get(json_array_get(users, 0), "DefaultAccount")))
            json_array_insert(associations, 0, row);
        else
            json_array_append(associations, row);
    }
    return associations;
}

const json_t *slurm_pick_association(const json_t *associations, const char *account,
                                     const char *partition)
{
    const json_t *general = NULL;
    if (!account)
        account = item_get(json_array_get(associations, 0), "Account");
    FOR_EACH_JSON(row, associations) {
        if (g_ascii_strcasecmp(item_get(row, "Account"), account) != 0)
            continue;
        if (json_is_at(row, "Partition", partition))
            return row;
        if (!*item_get(row, "Partition"))
            general = row;
    }
    return general;
}

json_t *slurm_show_qos(GError **error)
{
    g_autoptr(json_t) rows =
        read_rows(ARGV("sacctmgr", "show", "qos"),
                  ARGV("Name", "UsageFactor", "MaxWall", "MaxTRESPU", "MaxJobsPU"), error);
    json_t *by_name = rows ? json_object() : NULL;
    FOR_EACH_JSON(row, rows)
        json_object_set(by_name, item_get(row, "Name"), (json_t *)row);
    return by_name;
}
