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
#undef F

const Field fence_fields[] = {FIELD(Fence, gpus), FIELD(Fence, exempt), {0}};

#define F(member) FIELD(KernelFeatures, member)
const Field kernel_features_fields[] = {
    F(cgroup),        F(cgroup_fault),         F(has_scope),
    F(limits_memory), F(limits_cpus),          F(gpus),
    F(filter_fault),  F(fence_fault),          F(max_tasks),
    F(exempt_users),  F(unknown_exempt_users), {0},
};

const Field monitor_command_fields[] = {
    FIELD(MonitorCommand, stop),   FIELD(MonitorCommand, time_limit), FIELD(MonitorCommand, signal),
    FIELD(MonitorCommand, target), FIELD(MonitorCommand, step),       {0},
};

const Field notice_fields[] = {FIELD(Notice, text), {0}};
