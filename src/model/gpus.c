#include "model/gpus.h"

#include "base/foreach.h"
#include "base/idset.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNTIL_RESUMED "an admin runs 'fatia admin resume'"
#define FIX_BY_RESET "Reboot, or stop fatiad and run 'nvidia-smi -r'."

/* These give a cause the kind of its alert, and the name of its check in `fatia doctor`. */
#define AS_WITHHELD .alert = "gpu_withheld", .check = "withheld"
#define AS_VANISHED .alert = "gpu_vanished", .check = "vanished"

static const CauseInfo causes[] = {
    [CAUSE_NONE] = {.key = "none"},
    [CAUSE_NO_ANSWER] = {.key = "no_answer",
                         .end = ENDS_WITH_CONDITION,
                         .until = "it answers again",
                         .fix = "Look for 'Xid' in dmesg. A reboot is usually needed.",
                         AS_VANISHED},
    [CAUSE_HANG] = {.key = "hang",
                    .end = ENDS_WITH_CONDITION,
                    .until = "it answers again",
                    .fix = "See whether nvidia-smi hangs too, and what dmesg says.",
                    .alert = "gpu_silent",
                    .check = "silent"},
    [CAUSE_MISSING] =
        {.key = "missing",
         .end = ENDS_WITH_CONDITION,
         .until = "NVML lists it",
         .fix = "See what nvidia-smi and dmesg say. If the card was removed, lower 'gpus' "
                "in the policy, and run 'fatia admin resume' to forget it.",
         AS_VANISHED},
    [CAUSE_NEEDS_RESET] = {.key = "needs_reset",
                           .end = ENDS_WITH_CONDITION,
                           .until = "the driver reports it healthy",
                           .fix = FIX_BY_RESET,
                           AS_WITHHELD},
    [CAUSE_MIG] = {.key = "mig",
                   .end = ENDS_WITH_CONDITION,
                   .until = "MIG is turned off",
                   .fix = "Fatia gives out only whole GPUs. "
                          "Stop fatiad and run 'nvidia-smi -i INDEX -mig 0'.",
                   .alert = "gpu_withheld",
                   .check = "mig"},
    [CAUSE_FOREIGN_PROCESS] = {.key = "outsider",
                               .end = ENDS_WITH_CONDITION,
                               .until = "that memory is free",
                               .fix = "nvidia-smi lists the processes. 'fence_gpus: true' "
                                      "in the policy keeps such processes out.",
                               AS_WITHHELD},
    [CAUSE_ON_TRIAL] = {.key = "on_trial",
                        .end = ENDS_AFTER_TRIAL,
                        .trial = HOUR,
                        .until = "an hour has passed, or such a job fails on another GPU too",
                        .fix = "Read those jobs' output. Then keep the GPU out with 'fatia "
                               "admin withhold', or give it back with 'fatia admin resume'.",
                        AS_WITHHELD},
    [CAUSE_XID_RESET] = {.key = "xid_reset",
                         .end = ENDS_AT_REBOOT,
                         .until = "the machine restarts, or " UNTIL_RESUMED,
                         .fix = FIX_BY_RESET,
                         AS_WITHHELD},
    [CAUSE_XID_INSPECT] = {.key = "xid_inspect",
                           .end = ENDS_BY_ADMIN,
                           .until = UNTIL_RESUMED,
                           .fix = "Find the Xid in NVIDIA's catalogue, and test the card.",
                           AS_WITHHELD},
    [CAUSE_FAILS_JOBS] = {.key = "fails_jobs",
                          .end = ENDS_BY_ADMIN,
                          .until = UNTIL_RESUMED,
                          .fix = "Read those jobs' output and dmesg, and test the card.",
                          AS_WITHHELD},
    [CAUSE_ADMIN] = {.key = "admin",
                     .end = ENDS_BY_ADMIN,
                     .until = UNTIL_RESUMED,
                     .fix = "Give it back with 'fatia admin resume'.",
                     AS_WITHHELD},
    [CAUSE_CHECKING] = {.key = "checking",
                        .end = ENDS_WITH_CONDITION,
                        .until = "that is done",
                        .check = "withheld"},
};

const Field withholding_fields[] = {
    NAMED_FIELD(Withholding, name, "name"),   NAMED_FIELD(Withholding, reason, "reason"),
    NAMED_FIELD(Withholding, user, "user"),   NAMED_FIELD(Withholding, since, "since"),
    NAMED_FIELD(Withholding, cause, "cause"), {0},
};

const CauseInfo *gpu_cause_info(GpuCause cause)
{
    return &causes[cause < G_N_ELEMENTS(causes) ? cause : CAUSE_ADMIN];
}

const Withholding *withholdings_find(const GPtrArray *withholdings, const char *uuid)
{
    FOR_EACH(const Withholding, withholding, withholdings)
        if (g_str_equal(withholding->name, uuid))
            return withholding;
    return NULL;
}

int machine_find_gpu(const Machine *machine, const char *uuid)
{
    for (int i = 0; i < machine->size.gpus; i++)
        if (g_str_equal(machine->gpus[i].uuid, uuid))
            return i;
    return -1;
}

static bool has_index(const Machine *machine, unsigned index)
{
    for (int i = 0; i < machine->size.gpus; i++)
        if (machine->gpus[i].index == index)
            return true;
    return false;
}

unsigned machine_unused_index(const Machine *machine, unsigned first)
{
    while (has_index(machine, first))
        first++;
    return first;
}

static const char *device_folder(void)
{
    const char *folder = g_getenv("FATIA_TEST_DEVICES");
    return folder ? folder : "/dev";
}

char *gpu_minors_without_file(const char *minors)
{
    g_autoptr(GArray) numbers = idset_parse(minors);
    for (guint i = numbers ? numbers->len : 0; i-- > 0;) {
        g_autofree char *path =
            g_strdup_printf("%s/nvidia%u", device_folder(), g_array_index(numbers, unsigned, i));
        struct stat status;
        if (stat(path, &status) == 0 && S_ISCHR(status.st_mode))
            g_array_remove_index(numbers, i);
    }
    return numbers ? idset_format(numbers) : NULL;
}

bool gpu_devices_are_forbidden(void)
{
    g_autofree char *path = g_build_filename(device_folder(), "nvidiactl", NULL);
    return faccessat(AT_FDCWD, path, R_OK | W_OK, AT_EACCESS) < 0 &&
           (errno == EACCES || errno == EPERM);
}
