#include "protocol/launch.h"

#define F(member) FIELD(Launch, member)
const Field launch_fields[] = {
    F(run.id),
    F(run.attempt),
    F(kind),
    F(uid),
    F(gid),
    F(time_limit),
    F(kill_wait),
    F(early_signal.signal),
    F(early_signal.target),
    F(early_signal.before),
    F(size.cpus),
    F(size.memory),
    F(size.gpus),
    F(cpus),
    F(gpus),
    F(variables),
    F(node),
    F(timezone),
    F(tmp_dir),
    F(script_path),
    F(work_dir),
    F(input),
    F(output),
    F(errors),
    F(notice),
    F(user),
    {0},
};

const Field fence_fields[] = {FIELD(Fence, gpus), FIELD(Fence, exempt), {0}};

const Field kernel_features_fields[] = {
    FIELD(KernelFeatures, cgroup),
    FIELD(KernelFeatures, cgroup_fault),
    FIELD(KernelFeatures, has_scope),
    FIELD(KernelFeatures, limits_memory),
    FIELD(KernelFeatures, limits_cpus),
    FIELD(KernelFeatures, gpus),
    FIELD(KernelFeatures, filter_fault),
    FIELD(KernelFeatures, fence_fault),
    FIELD(KernelFeatures, max_tasks),
    FIELD(KernelFeatures, exempt_users),
    FIELD(KernelFeatures, unknown_exempt_users),
    {0},
};

const Field monitor_command_fields[] = {
    FIELD(MonitorCommand, stop),   FIELD(MonitorCommand, time_limit), FIELD(MonitorCommand, signal),
    FIELD(MonitorCommand, target), FIELD(MonitorCommand, step),       {0},
};

const Field notice_fields[] = {FIELD(Notice, text), {0}};

void launch_clear(Launch *launch)
{
    record_clear(launch_fields, launch);
}

void kernel_features_clear(KernelFeatures *features)
{
    record_clear(kernel_features_fields, features);
}
