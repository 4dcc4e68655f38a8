#include "protocol/launch.h"

#include "base/error.h"

#define GROUP "outcome"

#define F(member) FIELD(Launch, member)
const Field launch_fields[] = {
    F(id),          F(uid),      F(gid),   F(time_limit), F(kill_wait), F(node), F(timezone),
    F(script_path), F(work_dir), F(input), F(output),     F(errors),    {0},
};

void launch_clear(Launch *launch)
{
    record_clear(launch_fields, launch);
}

static char *outcome_path(int folder)
{
    return g_strdup_printf("/proc/self/fd/%d/" SPOOL_OUTCOME, folder);
}

bool outcome_write(int folder, const Outcome *outcome, GError **error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_key_file_set_int64(file, GROUP, "elapsed_microseconds", outcome->elapsed);
    g_key_file_set_uint64(file, GROUP, "exit_code", outcome->exit_code);
    g_key_file_set_uint64(file, GROUP, "exit_signal", outcome->exit_signal);
    g_key_file_set_boolean(file, GROUP, "timed_out", outcome->timed_out);
    if (outcome->failure)
        g_key_file_set_string(file, GROUP, "failure", outcome->failure);

    g_autofree char *path = outcome_path(folder);
    g_autofree char *text = g_key_file_to_data(file, NULL, NULL);
    return g_file_set_contents_full(
        path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0644,
        error);
}

bool outcome_read(int folder, Outcome *outcome, GError **error)
{
    g_autofree char *path = outcome_path(folder);
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, error))
        return false;
    if (!g_key_file_has_key(file, GROUP, "timed_out", NULL))
        return fail(error, ERROR_FAILED, "the outcome file is incomplete");
    *outcome = (Outcome){
        .elapsed = g_key_file_get_int64(file, GROUP, "elapsed_microseconds", NULL),
        .exit_code = g_key_file_get_uint64(file, GROUP, "exit_code", NULL),
        .exit_signal = g_key_file_get_uint64(file, GROUP, "exit_signal", NULL),
        .timed_out = g_key_file_get_boolean(file, GROUP, "timed_out", NULL),
        .failure = g_key_file_get_string(file, GROUP, "failure", NULL),
    };
    return true;
}
