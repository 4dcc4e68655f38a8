/* The fuzzers' seeds and findings, given to their targets again. */
#include "../fuzz/fuzz.h"
#include "check.h"

typedef struct {
    const char *name;
    Target *target;
} Replay;

static void replay(void **state)
{
    const Replay *replay = *state;
    g_autofree char *path = g_build_filename(INPUTS, replay->name, NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    assert_non_null(folder);
    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autofree char *file = g_build_filename(path, name, NULL);
        g_autofree char *bytes = NULL;
        gsize size = 0;
        assert_true(g_file_get_contents(file, &bytes, &size, NULL));
        print_error("%s\n", file); /* in case it aborts */
        fuzz_run(replay->target, bytes, size);
    }
}

#define REPLAY(name) ((struct CMUnitTest){#name, replay, NULL, NULL, &(Replay){#name, fuzz_##name}})

int main(void)
{
    const struct CMUnitTest tests[] = {
        REPLAY(admission), REPLAY(daemon),  REPLAY(directives), REPLAY(formats),
        REPLAY(logs),      REPLAY(monitor), REPLAY(policy),     REPLAY(records),
        REPLAY(sets),      REPLAY(slurm),   REPLAY(spellings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
