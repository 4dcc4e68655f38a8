/* The scheduler looks names up often, so a look-up allocates nothing. */
#include "model/gpu_types.h"

#include "base/record.h"

#include <string.h>

#define SEPARATORS " -_"
#define VENDOR "nvidia_"

enum { NAME_SIZE = 96 }; /* as for NVML's names */

typedef enum { NAME_FAMILY, NAME_WITH_MEMORY, NAME_OF_SLURM, NAME_COUNT } TypeSpelling;

/* The names are in lower case. A name that the model does not have is empty. */
typedef struct {
    char of[NAME_COUNT][NAME_SIZE];
} ModelNames;

static bool is_memory(const char *word, size_t length)
{
    size_t digits = strspn(word, G_CSET_DIGITS);
    return digits > 0 && length == digits + strlen("gb") && g_str_has_prefix(word + digits, "gb");
}

/* The family is the first word with a digit, or the last word: "GeForce RTX 3090" is 3090. */
static ModelNames names_of(const char *model)
{
    ModelNames names = {0};
    char *spelling = names.of[NAME_OF_SLURM];
    char *family = names.of[NAME_FAMILY];
    for (size_t i = 0; model && model[i] && i + 1 < NAME_SIZE; i++)
        spelling[i] = (char)(model[i] == ' ' ? '_' : g_ascii_tolower(model[i]));
    for (const char *word = spelling; *word; word += strspn(word, SEPARATORS)) {
        size_t length = strcspn(word, SEPARATORS);
        if (!strpbrk(family, G_CSET_DIGITS))
            g_strlcpy(family, word, length + 1);
        else if (is_memory(word, length))
            g_snprintf(names.of[NAME_WITH_MEMORY], NAME_SIZE, "%s_%.*s", family, (int)length, word);
        word += length;
    }
    return names;
}

/* Sites differ in case, and in whether they write '-' or '_'. */
static bool is_same_name(const char *a, const char *b)
{
    for (; *a && *b; a++, b++)
        if (g_ascii_tolower(*a) != g_ascii_tolower(*b) &&
            !(strchr(SEPARATORS, *a) && strchr(SEPARATORS, *b)))
            return false;
    return *a == *b;
}

static bool model_has_name(const char *model, const char *name)
{
    ModelNames names = names_of(model);
    for (TypeSpelling kind = 0; kind < NAME_COUNT; kind++)
        if (*name && is_same_name(names.of[kind], name))
            return true;
    return false;
}

/* A GPU that was not detected has no model, so only its name in the policy is known. */
static bool gpu_has_name(const Gpu *gpu, const char *name)
{
    if (gpu->type && g_str_has_prefix(name, VENDOR) &&
        g_str_equal(name + strlen(VENDOR), gpu->type))
        return true;
    return gpu->model && model_has_name(gpu->model, name);
}

static bool is_same_kind(const Gpu *a, const Gpu *b)
{
    return g_strcmp0(a->type, b->type) == 0 && g_strcmp0(a->model, b->model) == 0;
}

GpuSet gpu_types_find_alias(const Machine *machine, const char *name)
{
    const Gpu *gpus = machine->gpus;
    GpuSet matching = 0;
    for (int i = 0; i < machine->size.gpus; i++) {
        bool is_repeat = i > 0 && is_same_kind(&gpus[i - 1], &gpus[i]);
        if (is_repeat ? matching & gpu_set_of(i - 1) : gpu_has_name(&gpus[i], name))
            matching |= gpu_set_of(i);
    }
    /* A card of unknown model is taken to be like the others of its type. */
    GpuSet set = matching;
    GpuSet excluded = 0;
    for (int i = 0; i < machine->size.gpus; i++)
        for (int j = 0; !(matching & gpu_set_of(i)) && matching && j < machine->size.gpus; j++) {
            if (!(matching & gpu_set_of(j)) || g_strcmp0(gpus[i].type, gpus[j].type) != 0)
                continue;
            set |= gpu_set_of(i);
            if (gpus[i].model)
                excluded |= gpu_set_of(i) | gpu_set_of(j);
        }
    return set & ~excluded;
}

/* Returns whether `name` also means another model, or is the policy's name for other cards. */
static bool is_ambiguous(const Machine *machine, const Gpu *gpu, const char *name)
{
    for (const Gpu *other = machine->gpus; other < machine->gpus + machine->size.gpus; other++) {
        if (g_strcmp0(other->type, gpu->type) != 0) {
            if (g_strcmp0(other->type, name) == 0)
                return true;
        } else if (!other->model ||
                   (!g_str_equal(other->model, gpu->model) && model_has_name(other->model, name))) {
            return true;
        }
    }
    return false;
}

/* Returns the shortest name that is not ambiguous, unless the policy chose the GPU's type. */
static char *choose_type(const Machine *machine, const Gpu *gpu)
{
    ModelNames names = names_of(gpu->model);
    if (gpu->model && gpu->type && is_same_name(gpu->type, names.of[NAME_FAMILY]))
        for (TypeSpelling kind = 0; kind < NAME_COUNT; kind++)
            if (*names.of[kind] && !is_ambiguous(machine, gpu, names.of[kind]))
                return g_strdup(kind == NAME_FAMILY ? gpu->type : names.of[kind]);
    return g_strdup(gpu->type);
}

void gpu_types_split(Machine *machine)
{
    char *types[MAX_GPUS] = {0};
    int type_count = 0;
    for (int i = 0; i < machine->size.gpus; i++) {
        types[i] = choose_type(machine, &machine->gpus[i]);
        int first = 0;
        while (g_strcmp0(types[first], types[i]) != 0)
            first++;
        type_count += first == i;
    }
    for (int i = 0; i < machine->size.gpus; i++) {
        if (type_count <= MAX_GPU_TYPES)
            record_set_text(&machine->gpus[i].type, types[i]);
        g_free(types[i]);
    }
}

void gpu_types_assign(Machine *machine)
{
    for (Gpu *gpu = machine->gpus; gpu < machine->gpus + machine->size.gpus; gpu++) {
        ModelNames names = names_of(gpu->model);
        if (*names.of[NAME_FAMILY])
            record_set_text(&gpu->type, names.of[NAME_FAMILY]);
    }
    gpu_types_split(machine);
}
