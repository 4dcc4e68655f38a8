#include "model/step.h"

#include <inttypes.h>

#define F(member) FIELD(Step, member)
const Field step_fields[] = {
    F(number), F(name),      F(state),       F(start_time),  F(end_time),
    F(tasks),  F(cpus),      F(gpus),        F(exit_code),   F(exit_signal),
    F(pid),    F(user_time), F(system_time), F(peak_memory), {0},
};

char *step_label(int64_t number)
{
    return number >= 0 ? g_strdup_printf("%" PRId64, number)
                       : g_strdup(number == STEP_BATCH ? "batch" : "interactive");
}

int64_t step_parse(const char *text)
{
    int64_t number = NO_STEP;
    g_ascii_string_to_signed(text, 10, 0, INT32_MAX, &number, NULL);
    return g_str_equal(text, "batch")         ? STEP_BATCH
           : g_str_equal(text, "interactive") ? STEP_INTERACTIVE
                                              : number;
}

void step_destroy(Step *step)
{
    record_clear(step_fields, step);
    g_free(step);
}
