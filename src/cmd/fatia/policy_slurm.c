/* fatia policy export, fatia policy diff, fatia policy apply - a Slurm cluster's policy as code. */
#include "base/foreach.h"
#include "base/text.h"
#include "cmd/fatia/commands.h"
#include "os/clock.h"
#include "protocol/report.h"
#include "slurmctl/change_plan.h"
#include "slurmctl/desired.h"
#include "slurmctl/export.h"
#include "slurmctl/include_file.h"
#include "slurmctl/prune.h"
#include "slurmctl/read_config.h"
#include "slurmctl/undo.h"
#include "slurmctl/unsupported.h"

#include <string.h>
#include <unistd.h>

#define INCLUDE_NAME "fatia.conf"
#define add_note(notes, ...) json_array_append_new(notes, json_sprintf(__VA_ARGS__))

/* Prints one line, however long it is, for grep and for scripts. */
static void print_unwrapped(FILE *stream, const char *lead, const char *text)
{
    g_autofree char *printable = text_printable(text);
    fprintf(stream, "%s%s\n", lead, printable);
}

/* Returns the daemon's decisions. If it gives none, the result is empty and `why_none` is set. */
static Decisions *ask_for_decisions(GError **why_none, GError **error)
{
    Message *request =
        message_of(MESSAGE_COMMAND, command_request_fields, &(CommandRequest){.name = "decisions"});
    g_auto(ReportReply) reply = {0};
    if (!report_reply_read(client_ask(request, why_none), &reply, why_none))
        return decisions_create();
    return decisions_read(reply.rows, error);
}

bool command_policy_export(const Invocation *invocation, GError **error)
{
    g_autoptr(json_t) live = slurm_read_whole_config(error);
    g_autoptr(Decisions) decisions = live ? ask_for_decisions(NULL, error) : NULL;
    if (!decisions)
        return false;
    g_auto(Export) export = slurm_export(live, decisions, clock_now());
    g_autoptr(json_t) report = JSON_OF({"policy", json_of_text(export.text->str)},
                                       {"omitted", json_of_strv(export.omissions)});
    if (invocation->json) {
        print_json(report);
    } else {
        if (export.omissions)
            fputs("A policy cannot express these, and leaves them as they are:\n", stderr);
        for (char **omission = export.omissions; omission && *omission; omission++)
            print_unwrapped(stderr, "  ", *omission);
        fputs(export.text->str, stdout);
    }
    return export.policy ||
           fail(error, ERROR_FAILED, "that is not a valid policy; 'fatia policy check' says why");
}

/* What a plan is made from. */
typedef struct {
    Policy *policy;
    Decisions *decisions;
    GError *no_decisions; /* why the daemon gave none */
} Inputs;

static void inputs_clear(Inputs *inputs)
{
    g_clear_pointer(&inputs->policy, policy_destroy);
    g_clear_pointer(&inputs->decisions, decisions_destroy);
    g_clear_error(&inputs->no_decisions);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Inputs, inputs_clear)

/* Makes the plan. With --no-daemon, no answer from the daemon means that it has no decisions. */
static ChangePlan *make_plan(Inputs *inputs, const CommandRequest *command, GError **error)
{
    if (!inputs->policy && !(inputs->policy = read_policy_file(command->args[0], error)))
        return NULL;
    g_clear_pointer(&inputs->decisions, decisions_destroy);
    g_clear_error(&inputs->no_decisions);
    if (!(inputs->decisions = ask_for_decisions(&inputs->no_decisions, error)))
        return NULL;
    bool are_known = !inputs->no_decisions || (command_request_option(command, "no-daemon") &&
                                               inputs->no_decisions->code != ERROR_DENIED);
    return change_plan_create(&(ChangePlanRequest){inputs->policy,
                                                   are_known ? inputs->decisions : NULL,
                                                   command_request_option(command, "prune")},
                              clock_now(), error);
}

/* Notes the associations that escape a quota, which covers only those in the policy file. */
static void note_ways_around_quotas(json_t *notes, const ChangePlan *plan)
{
    for (ConfigPart part = PART_MEMBER; part <= PART_PARTITION_MEMBER; part++)
        FOR_EACH_MEMBER(name, item, config_part(plan->live, part)) {
            g_autofree char *user_name = g_strndup(name, strcspn(name, " "));
            const User *user = name_table_find(&plan->request.policy->users, user_name);
            const json_t *desired = config_find(plan->desired, part, name);
            if (!user || !user_has_quota(plan->request.policy, user) || json_is_null(desired) ||
                g_str_has_prefix(item_get(desired, "DefaultQOS"), QUOTA_QOS_PREFIX) ||
                g_str_has_prefix(item_get(item, "DefaultQOS"), QUOTA_QOS_PREFIX))
                continue;
            g_autofree char *what = config_describe_item(part, name);
            add_note(notes,
                     "The quota does not hold for %s, which the file lacks. Remove that "
                     "association, or give it only the quota's QoS.",
                     what);
        }
}

/* Notes who stays blocked after an expiry is lifted, because the earlier limits come back. */
static void note_remaining_blocks(json_t *notes, const ChangePlan *plan)
{
    FOR_EACH(const Difference, each, plan->differences) {
        g_autoptr(json_t) after = item_merge(each->live, each->settings);
        g_autofree char *what = config_describe_item(each->part, each->name);
        const char *limit = json_is_at(after, "GrpJobs", "0") ? "GrpJobs" : "GrpSubmit";
        if (json_is_at(each->settings, BLOCK_MARK, "") && json_is_at(after, limit, "0"))
            add_note(notes,
                     "The %s stays blocked: %s was 0 before it expired. Lift that with sacctmgr.",
                     what, limit);
    }
}

static void note_side_effects(json_t *notes, const ChangePlan *plan)
{
    bool has_mark = false;
    bool moves_jobs = false;
    FOR_EACH(const Difference, each, plan->differences) {
        const char *qos = item_get(each->settings, "DefaultQOS");
        has_mark |= json_object_get(each->settings, BLOCK_MARK) != NULL;
        moves_jobs |= each->live && *qos &&
                      (g_str_has_prefix(qos, QUOTA_QOS_PREFIX) ||
                       g_str_has_prefix(item_get(each->live, "DefaultQOS"), QUOTA_QOS_PREFIX));
    }
    if (has_mark)
        add_note(notes,
                 "GrpTRES pages limits no job. It marks a block that Fatia made for an expiry.");
    if (moves_jobs)
        add_note(
            notes,
            "The waiting jobs of a user who gets or loses a quota move to their new default QoS.");
}

static json_t *list_notes(const ChangePlan *plan, const Inputs *inputs)
{
    json_t *notes = json_array();
    g_autoptr(GPtrArray) unsupported = health_checks_create();
    slurm_find_unsupported(inputs->policy, plan->live, unsupported);
    FOR_EACH(const HealthCheck, check, unsupported)
        json_array_append_new(notes, json_of_text(check->text));
    note_ways_around_quotas(notes, plan);
    note_remaining_blocks(notes, plan);
    note_side_effects(notes, plan);
    for (char **line = plan->spared; line && *line; line++)
        add_note(notes, "Left out: %s.", *line);
    if (plan->spared && *plan->spared)
        add_note(notes, "What is left out might undo a grant, a top-up or approved shares, and %s.",
                 inputs->no_decisions->code == ERROR_DENIED
                     ? "only an admin may read those from fatiad"
                     : "no fatiad answers. Run this where one does; or add --no-daemon, if the "
                       "cluster has none");
    g_autofree char *others =
        item_marked(config_find(plan->live, PART_FACTS, SLURM_CONF), "OtherCluster");
    if (*others && change_plan_touches(plan, PART_QOS))
        add_note(notes, "A change to a QoS holds on cluster %s too.", others);
    for (char **line = plan->kept; line && *line; line++)
        json_array_append_new(notes, json_of_text(*line));
    g_autofree char *surplus = slurm_describe_surplus(plan->desired, inputs->policy, plan->live);
    if (surplus)
        add_note(notes, "Only --prune would remove %s.", surplus);
    return notes;
}

static json_t *report_difference(const Difference *difference)
{
    json_t *settings = json_object();
    FOR_EACH_MEMBER(setting, value, difference->settings)
        JSON_SET(settings, {setting, json_pack("{ss sO}", "from",
                                               item_get(difference->live, setting), "to", value)});
    return JSON_OF({"action", json_string(difference_verb(difference))},
                   {"kind", json_string(part_names[difference->part])},
                   {"name", json_of_text(difference->name)}, {"settings", settings});
}

/* Prints the plan unless `as_json` is set, and returns the report for --json. */
static json_t *show_plan(const ChangePlan *plan, const Inputs *inputs, char **more_notes,
                         bool as_json)
{
    json_t *changes = json_array();
    json_t *notes = list_notes(plan, inputs);
    for (; more_notes && *more_notes; more_notes++)
        json_array_append_new(notes, json_of_text(*more_notes));
    FOR_EACH(const Difference, each, plan->differences) {
        g_autofree char *line = difference_describe(each);
        json_array_append_new(changes, report_difference(each));
        if (!as_json)
            print_unwrapped(stdout, "", line);
    }
    fflush(stdout);
    FOR_EACH_JSON(note, as_json ? NULL : notes)
        print_unwrapped(stderr, "note: ", json_string_value(note));
    return JSON_OF({"changes", changes}, {"notes", notes});
}

bool command_policy_diff(const Invocation *invocation, GError **error)
{
    g_auto(Inputs) inputs = {0};
    g_autoptr(ChangePlan) plan = make_plan(&inputs, &invocation->command, error);
    if (!plan)
        return false;
    g_autoptr(json_t) report = show_plan(plan, &inputs, NULL, invocation->json);
    if (invocation->json)
        print_json(report);
    g_autofree char *count = text_count(plan->differences->len, "change");
    return plan->differences->len == 0 ||
           fail(error, ERROR_FAILED, "%s; see 'fatia policy apply'", count);
}

/* The files that `fatia policy apply` writes: the include file, and the script that undoes it. */
typedef struct {
    IncludeFile include; /* without text if the plan needs none */
    char *earlier;       /* the text that it replaces */
    char *destination;   /* where slurmctld reads it, or will */
    char *path;          /* where it is written here */
    bool is_in_place;    /* `path` is the same file as `destination` */
    char *undo_script;   /* its path, once it is saved */
} ApplyFiles;

static bool is_writable(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return access(folder, W_OK) == 0;
}

/* Chooses where the include file goes. `path` stays NULL if this machine cannot write it. */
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

/* Fills `files`, but writes nothing. `named` is the value of --include, or NULL. */
static bool apply_files_prepare(ApplyFiles *files, const ChangePlan *plan, const char *named,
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
    return fail_null(
        error, ERROR_FAILED,
        "nothing was changed, since the undo script cannot be saved in %s: %s; set XDG_STATE_HOME "
        "to a folder that you can write to",
        parent, g_strerror(errno));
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

/* Writes the undo script, if the plan changes anything. Call this before any change. */
static bool apply_files_save_undo(ApplyFiles *files, const ChangePlan *plan, GError **error)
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

/* Prints what the admin must still do to put the include file in force. */
static void apply_files_instruct(const ApplyFiles *files, const ChangePlan *plan)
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

static void apply_files_clear(ApplyFiles *files)
{
    include_file_clear(&files->include);
    g_free(files->earlier);
    g_free(files->destination);
    g_free(files->path);
    g_free(files->undo_script);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ApplyFiles, apply_files_clear)

/* Asks for confirmation. The answer may come hours later, so the plan is then made again, and must
 * not have changed. */
static bool confirm(ChangePlan **plan, Inputs *inputs, ApplyFiles *files,
                    const CommandRequest *command, GError **error)
{
    char answer[8] = "";
    fprintf(stderr, "Apply these changes to cluster %s? [y/N] ",
            config_fact((*plan)->live, "ClusterName"));
    if (!fgets(answer, sizeof answer, stdin))
        fputc('\n', stderr);
    if (g_ascii_tolower(*answer) != 'y')
        return fail(error, ERROR_FAILED, "nothing was changed; answer y, or add --yes");

    g_auto(GStrv) shown = differences_describe((*plan)->differences);
    g_clear_pointer(plan, change_plan_destroy);
    if (!(*plan = make_plan(inputs, command, error)))
        return false;
    g_auto(GStrv) now = differences_describe((*plan)->differences);
    if (!strv_equal(shown, now))
        return fail(
            error, ERROR_FAILED,
            "nothing was changed, since the cluster has changed while this waited; run it again");
    apply_files_clear(files);
    *files = (ApplyFiles){0};
    return apply_files_prepare(files, *plan, command_request_option(command, "include"), error);
}

static void print_outcome(const ChangePlan *plan, const ApplyFiles *files, bool is_done)
{
    if (files->include.text && (plan->differences->len > 0 || !plan->files->included))
        apply_files_instruct(files, plan);
    else if (is_done && plan->spared && *plan->spared)
        puts("Slurm follows the policy, apart from what is left out.");
    else if (is_done)
        puts(plan->differences->len ? "Slurm now follows the policy."
                                    : "Slurm follows the policy already.");
}

bool command_policy_apply(const Invocation *invocation, GError **error)
{
    const CommandRequest *command = &invocation->command;
    g_auto(Inputs) inputs = {0};
    g_auto(ApplyFiles) files = {0};
    g_autoptr(ChangePlan) plan = make_plan(&inputs, command, error);
    if (!plan ||
        !apply_files_prepare(&files, plan, command_request_option(command, "include"), error))
        return false;
    g_autoptr(json_t) report = show_plan(plan, &inputs, files.include.notes, invocation->json);
    if (plan->differences->len > 0 && !command_request_option(command, "yes") &&
        !confirm(&plan, &inputs, &files, command, error))
        return false;

    if (!apply_files_save_undo(&files, plan, error))
        return false;
    if (files.undo_script && !invocation->json)
        print_unwrapped(stdout, "To go back, run ", files.undo_script);
    fflush(stdout);
    if (!change_plan_add_qos(plan, error) ||
        (files.include.text && !save(files.path, files.include.text, 0644, error)))
        return false;
    if (files.include.text && !invocation->json)
        print_unwrapped(stdout, "Wrote ", files.path);
    fflush(stdout);
    g_auto(GStrv) unannounced = NULL;
    bool is_done = change_plan_carry_out(plan, clock_now(), &unannounced, error);

    JSON_SET(report, {"applied", json_boolean(is_done)},
             {"undo_script", json_of_text(files.undo_script)},
             {"include_file", json_of_text(files.path)},
             {"needs_restart", json_boolean(change_plan_touches(plan, PART_CONF))},
             {"unannounced", json_of_strv(unannounced)});
    if (invocation->json)
        print_json(report);
    else
        print_outcome(plan, &files, is_done);
    fflush(stdout);
    for (char **line = unannounced; !invocation->json && line && *line; line++)
        print_unwrapped(stderr, "not announced: ", *line);
    return is_done && (!unannounced || fail(error, ERROR_FAILED,
                                            "the changes were made, but Slurm or another admin "
                                            "made other changes too; check those"));
}
