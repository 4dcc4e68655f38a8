# One static library for each room, naming the rooms below it that it uses.
# Programs take only the objects that they call, and so only the libraries that those need.
here = include_directories('.')

rooms = {}
foreach room : [
    ['base', [], [glib, jansson, libm], files(
        'base/calendar.c',
        'base/clock.c',
        'base/duration.c',
        'base/file.c',
        'base/json.c',
        'base/log.c',
        'base/process_tree.c',
        'base/record.c',
        'base/size.c',
        'base/text.c',
        'base/user.c',
    )],
    ['model', ['base'], [], files(
        'model/job.c',
        'model/job_files.c',
        'model/job_filter.c',
        'model/machine.c',
        'model/standing.c',
    )],
    ['hardware', ['model'], [hwloc, dependency('threads'), cc.find_library('dl')], files(
        'hardware/hardware.c',
        'hardware/nvml.c',
    )],
    ['policy', ['model'], [yaml], files(
        'policy/document.c',
        'policy/key.c',
        'policy/policy.c',
        'policy/reader.c',
        'policy/resolve_hardware.c',
        'policy/resolve_node.c',
        'policy/resolve_people.c',
        'policy/resolve_settings.c',
        'policy/schema.c',
    )],
    ['protocol', ['model'], [uv], files(
        'protocol/channel.c',
        'protocol/launch.c',
        'protocol/message.c',
        'protocol/requests.c',
        'protocol/socket.c',
    )],
    ['monitor', ['protocol'], [], files(
        'monitor/as_user.c',
        'monitor/monitor.c',
    )],
    ['sched', ['policy'], [], files(
        'sched/admit.c',
        'sched/explain.c',
        'sched/fairshare.c',
        'sched/limits.c',
        'sched/pass.c',
        'sched/plan.c',
        'sched/priority.c',
        'sched/promise.c',
        'sched/queue.c',
        'sched/sched.c',
        'sched/shape.c',
        'sched/shares.c',
        'sched/timeline.c',
        'sched/usage.c',
    )],
    ['store', ['sched'], [sqlite], files(
        'store/migrations.c',
        'store/rows.c',
        'store/store.c',
    )],
    ['engine', ['store', 'protocol'], [], files(
        'engine/local/engine.c',
        'engine/local/environment.c',
        'engine/local/jobs.c',
        'engine/local/restore.c',
        'engine/local/runner.c',
    )],
]
    needs = room[2]
    foreach lower : room[1]
        needs += rooms[lower]
    endforeach
    archive = static_library(room[0], room[3], include_directories: here, dependencies: needs)
    rooms += {room[0]: declare_dependency(link_with: archive, include_directories: here, dependencies: needs)}
endforeach

foreach program : [
    ['fatiad', [rooms['engine'], rooms['hardware']], files(
        'daemon/jobs.c',
        'daemon/launcher.c',
        'daemon/main.c',
        'daemon/reload.c',
        'daemon/report.c',
        'daemon/server.c',
        'daemon/share.c',
        'daemon/state_dir.c',
        'daemon/status.c',
        'daemon/submit.c',
        'daemon/why.c',
    )],
    ['fatia-launcher', [rooms['monitor']], files(
        'launcher/main.c',
    )],
    ['fatia', [rooms['protocol'], rooms['policy'], rooms['hardware'], smartcols], files(
        'cli/client.c',
        'cli/init.c',
        'cli/main.c',
        'cli/page.c',
        'cli/policy.c',
        'cli/share.c',
        'cli/status.c',
        'cli/why.c',
    )],
    ['fatia-slurm', [rooms['protocol']], files(
        'cli/client.c',
        'cli/slurm/commands.c',
        'cli/slurm/export.c',
        'cli/slurm/facts.c',
        'cli/slurm/job_options.c',
        'cli/slurm/layout.c',
        'cli/slurm/main.c',
        'cli/slurm/request.c',
        'cli/slurm/sacct.c',
        'cli/slurm/sbatch.c',
        'cli/slurm/scancel.c',
        'cli/slurm/scontrol.c',
        'cli/slurm/script.c',
        'cli/slurm/show_job.c',
        'cli/slurm/sinfo.c',
        'cli/slurm/sprio.c',
        'cli/slurm/squeue.c',
        'cli/slurm/sshare.c',
    )],
]
    executable(program[0], program[2], dependencies: program[1], install: true)
endforeach
