#include "client/gpu_binding.h"

#include "base/error.h"

#include <string.h>

static char *binding_text(const JobOptions *options)
{
    const char *tasks = options->value[OPT_TASKS_PER_GPU];
    bool is_typed = options->source[OPT_GPU_BIND] >= options->source[OPT_TASKS_PER_GPU];
    return is_typed ? g_strdup(options->value[OPT_GPU_BIND]) : g_strconcat("single:", tasks, NULL);
}

/* Reads a list such as "1,0*2": numbers of GPUs or hexadecimal masks, each perhaps repeated. */
static bool read_masks(const char *list, bool are_numbers, GpuBinding *binding)
{
    g_auto(GStrv) items = g_strsplit(list, ",", MAX_BINDING_MASKS + 1);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) parts = g_strsplit(*item, "*", 2);
        bool is_hex = g_ascii_strncasecmp(*item, "0x", 2) == 0;
        guint64 value = 0;
        guint64 times = 1;
        if (!*parts ||
            !g_ascii_string_to_unsigned(*parts + (is_hex ? 2 : 0), is_hex || !are_numbers ? 16 : 10,
                                        0, are_numbers ? MAX_GPUS - 1 : UINT64_MAX, &value, NULL) ||
            (parts[1] &&
             !g_ascii_string_to_unsigned(parts[1], 10, 1, MAX_BINDING_MASKS, &times, NULL)) ||
            binding->count + times > MAX_BINDING_MASKS)
            return false;
        while (times-- > 0)
            binding->values[binding->count++] = are_numbers ? gpu_set_of((int64_t)value) : value;
    }
    binding->kind = BIND_MASKS;
    return binding->count > 0;
}

static bool parse(const char *text, GpuBinding *binding)
{
    if (g_str_has_prefix(text, "verbose,"))
        text += strlen("verbose,");
    g_auto(GStrv) parts = g_strsplit(text, ":", 2);
    if (!parts[0] || !parts[1]) /* a job's cores are near its GPUs already */
        return !*text || g_str_equal(text, "none") || g_str_equal(text, "closest") ||
               g_str_equal(text, "verbose");
    if (g_str_equal(parts[0], "map_gpu") || g_str_equal(parts[0], "mask_gpu"))
        return read_masks(parts[1], g_str_equal(parts[0], "map_gpu"), binding);
    binding->kind = g_str_equal(parts[0], "single") ? BIND_SINGLE : BIND_PER_TASK;
    return (binding->kind == BIND_SINGLE || g_str_equal(parts[0], "per_task")) &&
           g_ascii_string_to_unsigned(parts[1], 10, 1,
                                      binding->kind == BIND_SINGLE ? INT32_MAX : MAX_GPUS,
                                      binding->values, NULL);
}

bool binding_read(const JobOptions *options, GpuBinding *binding, GError **error)
{
    g_autofree char *text = binding_text(options);
    *binding = (GpuBinding){.is_chosen = text != NULL};
    return !text || parse(text, binding) ||
           fail(error, ERROR_USAGE,
                "Invalid --gpu-bind specification '%s': write none, closest, per_task:N, single:N, "
                "map_gpu:LIST or mask_gpu:LIST",
                text);
}

bool binding_pass_on(const JobOptions *options, char ***environment, GError **error)
{
    g_autofree char *text = binding_text(options);
    *environment = text ? g_environ_setenv(*environment, "SLURM_GPU_BIND", text, TRUE)
                        : g_environ_unsetenv(*environment, "SLURM_GPU_BIND");
    return binding_read(options, &(GpuBinding){0}, error);
}

GpuSet binding_gpus(const GpuBinding *binding, int64_t task, int64_t gpu_count)
{
    int64_t value = (int64_t)*binding->values;
    GpuSet gpus = 0;
    switch (binding->kind) {
    case BIND_PER_TASK:
        for (int64_t i = 0; i < value; i++)
            gpus |= gpu_set_of((task * value + i) % gpu_count);
        return gpus;
    case BIND_SINGLE:
        return gpu_set_of(task / value % gpu_count);
    case BIND_MASKS:
        return binding->values[task % binding->count];
    default:
        return ~gpus;
    }
}
