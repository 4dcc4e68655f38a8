#include "cmd/fatia/policy_slurm_files.h"

#include "base/calendar.h"
#include "base/error.h"
#include "client/output.h"
#include "os/clock.h"
#include "slurmctl/undo.h"

#include <string.h>
#include <unistd.h>

#define INCLUDE_NAME "fatia.conf"

static bool is_writable(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return access(folder, W_OK) == 0;
}

/* Chooses where the include file goes. `path` stays NULL if it cannot be written on this machine.
 */
static void choose_paths(ApplyFiles *files, const ChangePlan *plan, const char *named)
{
    const ConfFiles *conf = plan->files;
    g_autofree char *own_folder = g_path_get_dirname(conf->path);
    g_autofree char *controller_folder = g_path_get_dirname(config_fact(plan->live, "SLURM_CONF"));
    g_autofree char *standard = conf->included ? g_strdup(conf->included)
                                               : g_build_filename(own_folder, INCLUDE_NAME, NULL);
    if (named)
        files->path = g_canonicalize_filename(named, NULL);
    else if (conf->is_controller && is_writable(standard))
        files->path = g_strdup(standard);

    files->is_in_place = conf->is_controller && files->path &&
                         (!conf->included || g_str_equal(files->path, standard));
    if (files->is_in_place)
        files->destination = g_strdup(files->path);
    else if (g_str_has_prefix(standard, own_folder) && standard[strlen(own_folder)] == '/')
        files->destination =
            g_build_filename(controller_folder, standard + strlen(own_folder), NULL);
    else
        files->destination = g_strdup(standard);
    /* Read the text in force or, if none is included yet, the text that was last written. */
    g_file_get_contents(conf->included || !files->path ? standard : files->path, &files->earlier,
                        NULL, NULL);
}

static bool check_path(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    if (path && !is_writable(path))
        return fail_errno(error, "cannot write %s", path);
    if (!path || !g_file_get_contents(path, &text, NULL, NULL) || !*g_strstrip(text) ||
        strstr(text, INCLUDE_HEADING))
        return true;
    return fail(error, ERROR_FAILED,
                "%s is not a file that Fatia wrote; move it away, or name another with --include",
                path);
}

bool apply_files_prepare(ApplyFiles *files, const ChangePlan *plan, const char *named,
                         GError **error)
{
    if (!named && !change_plan_touches(plan, PART_CONF) &&
        !change_plan_touches(plan, PART_PARTITION))
        return true;
    if (!plan->files)
        return fail(error, ERROR_FAILED, "cannot read the lines to be changed: %s",
                    plan->no_files->message);
    choose_paths(files, plan, named);
    g_autoptr(json_t) changes = differences_as_desired(plan->differences);
    files->include = include_file_make(
        &(ConfRequest){plan->files, files->earlier, plan->live, plan->desired, changes, named});
    return check_path(files->path, error) && include_file_check(&files->include, error);
}

/* Makes and returns a new folder, such as ~/.local/state/fatia/lab-20310630-120000-x7GhQ2. */
static char *make_folder(const ChangePlan *plan, GError **error)
{
    const char *state = g_getenv("XDG_STATE_HOME");
    g_autofree char *parent = state && g_path_is_absolute(state)
                                  ? g_build_filename(state, "fatia", NULL)
                                  : g_build_filename(g_get_home_dir(), ".local/state/fatia", NULL);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autofree char *time = calendar_format(clock_now(), utc, "%Y%m%d-%H%M%S");
    g_autofree char *folder =
        g_strdup_printf("%s/%s-%s-XXXXXX", parent, config_fact(plan->live, "ClusterName"), time);
    if (g_mkdir_with_parents(parent, 0700) == 0 && g_mkdtemp(folder))
        return g_steal_pointer(&folder);
    fail(error, ERROR_FAILED,
         "nothing was changed, since the undo script cannot be saved in %s: %s; set XDG_STATE_HOME "
         "to a folder that you can write to",
         parent, g_strerror(errno));
    return NULL;
}

static bool save(const char *path, const char *text, int mode, GError **error)
{
    return g_file_set_contents_full(
        path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, mode, error);
}

static char *format_include_step(const ApplyFiles *files, const char *old_include)
{
    if (!files->include.text)
        return g_strdup("");
    g_autofree char *from = g_shell_quote(old_include);
    g_autofree char *to = g_shell_quote(files->destination);
    if (files->is_in_place)
        return g_strdup_printf("run cp %s %s\necho If slurm.conf includes %s, copy that to every "
                               "node and restart slurmctld.\n",
                               from, to, to);
    return g_strdup_printf(
        "echo If %s was put in force, copy %s there and to every node, and restart slurmctld.\n",
        to, from);
}

bool apply_files_save_undo(ApplyFiles *files, const ChangePlan *plan, GError **error)
{
    const char *text = files->include.text;
    if (plan->differences->len == 0 && (!text || g_strcmp0(text, files->earlier) == 0))
        return true;
    g_autofree char *folder = make_folder(plan, error);
    if (!folder)
        return false;
    if (text && !files->path)
        files->path = g_build_filename(folder, INCLUDE_NAME, NULL);
    g_autofree char *old_include = g_build_filename(folder, INCLUDE_NAME ".before", NULL);
    g_autofree char *include_step = format_include_step(files, old_include);
    g_autofree char *script =
        slurm_undo_script(plan->live, plan->differences, plan->pins, include_step);
    files->undo_script = g_build_filename(folder, "undo.sh", NULL);
    return (!text || save(old_include, files->include.undo_text, 0644, error)) &&
           save(files->undo_script, script, 0700, error);
}

bool apply_files_save_include(const ApplyFiles *files, GError **error)
{
    return !files->include.text || save(files->path, files->include.text, 0644, error);
}

void apply_files_instruct(const ApplyFiles *files, const ChangePlan *plan)
{
    const char *host = config_fact(plan->live, "SlurmctldHost[0]");
    g_autofree char *folder = g_path_get_dirname(config_fact(plan->live, "SLURM_CONF"));
    g_autofree char *destination_folder = g_path_get_dirname(files->destination);
    /* A configless site sends its nodes only the included files that are named without a path. */
    const char *included = files->destination;
    if (g_str_equal(folder, destination_folder))
        included = strrchr(included, '/') + 1;

    print_text("%s To put the include file in force:",
               change_plan_touches(plan, PART_CONF)
                   ? "Some of the changes can be made only in slurm.conf."
                   : "Slurm forgets changes to partitions when it reads slurm.conf again.");
    if (!files->is_in_place)
        output_print("  - ", "Copy %s to %s on the controller, %.*s.", files->path,
                     files->destination, (int)strcspn(host, "("), host);
    for (char **removal = files->include.removals; removal && *removal; removal++)
        output_print("  - ", "Remove %s.", *removal);
    if (!plan->files->included)
        output_print("  - ", "Add 'Include %s' at the end of slurm.conf.", included);
    output_print("  - ", "Copy what has changed to every node, unless the site is configless.");
    if (change_plan_touches(plan, PART_CONF))
        output_print("  - ", "Restart slurmctld; running jobs go on.");
    output_print("  - ", "Run 'scontrol reconfigure'.");
}

void apply_files_clear(ApplyFiles *files)
{
    include_file_clear(&files->include);
    g_free(files->earlier);
    g_free(files->destination);
    g_free(files->path);
    g_free(files->undo_script);
}
