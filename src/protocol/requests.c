#include "protocol/requests.h"

#include <string.h>

const Field site_fields[] = {
    FIELD(Site, now),
    FIELD(Site, next_page),
    FIELD(Site, next_key),
    FIELD(Site, cluster),
    FIELD(Site, timezone),
    FIELD(Site, weights.fairshare),
    FIELD(Site, weights.age),
    FIELD(Site, weights.qos),
    FIELD(Site, weights.size),
    FIELD(Site, billing.cpu),
    FIELD(Site, billing.gpu),
    FIELD(Site, billing.memory_gb),
    {0},
};

const Field job_result_fields[] = {
    FIELD(JobResult, id), FIELD(JobResult, code), FIELD(JobResult, error), {0}};

const Field step_count_fields[] = {FIELD(StepCount, count), FIELD(StepCount, has_use), {0}};

const Field form_fields[] = {FIELD(Form, command), FIELD(Form, words), FIELD(Form, options), {0}};

#define F(member) FIELD(PastRun, member)
const Field past_run_fields[] = {
    F(label),      F(name),      F(user),        F(account),   F(partition),  F(qos),
    F(gpu_type),   F(size.cpus), F(size.memory), F(size.gpus), F(time_limit), F(submit_time),
    F(start_time), F(end_time),  F(state),       F(twin),      F(first_key),  {0},
};

const Field history_place_fields[] = {FIELD(HistoryPlace, after_key), {0}};

bool form_is(Unread body, const char *command)
{
    g_auto(Form) form = {0};
    return record_read(&body, form_fields, &form, NULL) && g_strcmp0(form.command, command) == 0;
}

static const char *value_of(const char *option, const char *name)
{
    size_t length = strlen(name);
    return strncmp(option, name, length) == 0 && option[length] == '=' ? option + length + 1 : NULL;
}

const char *form_option(const Form *form, const char *name)
{
    const char *value = NULL;
    for (char **option = form->options; option && *option; option++)
        value = value_of(*option, name) ? value_of(*option, name) : value;
    return value;
}

char **form_values(const Form *form, const char *name)
{
    char **values = NULL;
    for (char **option = form->options; option && *option; option++)
        if (value_of(*option, name))
            texts_add(&values, value_of(*option, name));
    return values;
}

char **form_list(const Form *form, const char *name)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    for (char **option = form->options; option && *option; option++) {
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

void form_clear(Form *form)
{
    record_clear(form_fields, form);
}

void job_result_clear(JobResult *result)
{
    record_clear(job_result_fields, result);
}
