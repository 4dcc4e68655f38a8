#include "protocol/requests.h"

#include <string.h>

#define F(member) FIELD(ListHeader, member)
const Field list_header_fields[] = {
    F(now),
    F(next_page),
    F(next_key),
    F(cluster),
    F(timezone),
    F(weights.fairshare),
    F(weights.age),
    F(weights.qos),
    F(weights.size),
    F(billing.cpu),
    F(billing.gpu),
    F(billing.memory_gb),
    {0},
};
#undef F

const Field job_result_fields[] = {
    FIELD(JobResult, id), FIELD(JobResult, code), FIELD(JobResult, error), {0}};

const Field step_count_fields[] = {FIELD(StepCount, count), FIELD(StepCount, has_use), {0}};

const Field command_request_fields[] = {
    FIELD(CommandRequest, name), FIELD(CommandRequest, args), FIELD(CommandRequest, options), {0}};

#define F(member) FIELD(ImportedRun, member)
const Field imported_run_fields[] = {
    F(label),      F(name),      F(user),        F(account),    F(partition),  F(qos),
    F(gpu_type),   F(size.cpus), F(size.memory), F(size.gpus),  F(time_limit), F(submit_time),
    F(start_time), F(end_time),  F(state),       F(occurrence), F(first_key),  {0},
};

const Field history_cursor_fields[] = {FIELD(HistoryCursor, after_key), {0}};

void command_request_add_option(CommandRequest *request, const char *name, const char *value)
{
    g_autofree char *setting = g_strconcat(name, "=", value, NULL);
    strv_add(&request->options, setting);
}

static const char *value_of(const char *option, const char *name)
{
    size_t length = strlen(name);
    return strncmp(option, name, length) == 0 && option[length] == '=' ? option + length + 1 : NULL;
}

const char *command_request_option(const CommandRequest *request, const char *name)
{
    const char *value = NULL;
    for (char **option = request->options; option && *option; option++)
        if (value_of(*option, name))
            value = value_of(*option, name);
    return value;
}

static const char *unless_blank(const char *text)
{
    return text && text[strspn(text, " \t\r\n")] ? text : NULL;
}

const char *command_request_text(const CommandRequest *request, const char *name)
{
    return unless_blank(command_request_option(request, name));
}

const char *command_request_argument(const CommandRequest *request, guint index)
{
    char **args = request->args;
    return args && index < g_strv_length(args) ? unless_blank(args[index]) : NULL;
}

char **command_request_values(const CommandRequest *request, const char *name)
{
    char **values = NULL;
    for (char **option = request->options; option && *option; option++)
        if (value_of(*option, name))
            strv_add(&values, value_of(*option, name));
    return values;
}

char **command_request_list(const CommandRequest *request, const char *name)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    for (char **option = request->options; option && *option; option++) {
        const char *value = value_of(*option, name);
        g_auto(GStrv) items = g_strsplit_set(value ? value : "", ",; ", -1);
        for (char **item = items; *item; item++)
            if (**item && !g_hash_table_contains(seen, *item)) {
                g_ptr_array_add(list, g_strdup(*item));
                g_hash_table_add(seen, list->pdata[list->len - 1]);
            }
    }
    g_ptr_array_add(list, NULL);
    return list->len > 1 ? (char **)g_ptr_array_steal(list, NULL) : NULL;
}
