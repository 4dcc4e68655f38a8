/* gpu_doctor.c - what `fatia doctor` says of the GPUs' health. */
#include "daemon/tracker/internal.h"

void tracker_check_gpus(Tracker *tracker, GPtrArray *checks)
{
    const Machine *node = tracker_node(tracker);
    g_autoptr(GPtrArray) withholdings = store_withholdings(tracker->daemon->store, NULL);
    bool is_forbidden = node->size.gpus > 0 && gpu_devices_are_forbidden();
    for (const Gpu *gpu = node->gpus; gpu < node->gpus + node->size.gpus; gpu++) {
        const Withholding *stored =
            withholdings ? withholdings_find(withholdings, gpu->uuid) : NULL;
        const CauseInfo *info = gpu_cause_info(stored ? stored->cause : CAUSE_HANG);
        const TrackedGpu *card = tracker_find_gpu(tracker, gpu->uuid);
        is_forbidden |= card && card->is_forbidden;
        if (stored && stored->cause == CAUSE_ADMIN)
            health_check_add(checks, info->check, HEALTH_OFF, info->fix,
                             "GPU %u (%s) is withheld by %s: %s.", gpu->index, gpu->uuid,
                             stored->user, stored->reason);
        else if (stored)
            health_check_add(checks, info->check, HEALTH_FAULT, info->fix,
                             "%s. %s is withheld until %s.", stored->reason, gpu->uuid,
                             info->until);
        else if (card && card->state.is_silent)
            health_check_add(checks, info->check, HEALTH_FAULT, info->fix,
                             "A call to NVML about GPU %u hangs, so its use is not measured.",
                             gpu->index);
    }
    if (is_forbidden)
        health_check_add(
            checks, "devices", HEALTH_FAULT,
            "Add that user to the group of /dev/nvidiactl and /dev/nvidiaN, and start "
            "fatiad again.",
            "User %s cannot open the GPUs' device files, so their use is not measured and "
            "their faults are not seen.",
            tracker->daemon->is_personal ? g_get_user_name() : tracker->daemon->user);
}
