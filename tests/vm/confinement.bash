# shellcheck shell=bash disable=SC2016 # the jobs' shells expand these
# The kernel enforcing memory, cores and GPUs, across a restart of the service.

probe='for n in 0 1 ctl; do cat /dev/nvidia$n 2>&1 | grep -q permitted || printf $n; done'
inside() { as ana srun --jobid "$holder" sh -c "$1" 2>&1; }
job_mib() { fatia job "$1" --json | awk -F '[:,]' -v key="\"$2\"" '$1 == "  " key { print int($2 / 2^20) }'; }
is_clean() { [[ ! $(find /sys/fs/cgroup /tmp -name 'fatia-*') ]]; }

add_gpus() {
    mknod -m 666 /dev/nvidia0 c 195 0
    mknod -m 666 /dev/nvidia1 c 195 1
    mknod -m 666 /dev/nvidiactl c 195 255
    echo 'nodes: {vm: {fence_gpus: true, keep_per_gpu: {cpus: 0, memory: 0M}}}' >>/etc/fatia/policy.yaml
    mkdir /etc/systemd/system/fatiad.service.d
    printf '%s\n' '[Unit]' RequiresMountsFor=/mnt \
        '[Service]' 'Environment=LD_LIBRARY_PATH=/mnt/lib FAKE_GPUS=GPU-a=T4;GPU-b=T4' \
        'Environment=FAKE_MINORS=10 FAKE_NEAR_CPUS=21' >/etc/systemd/system/fatiad.service.d/gpus.conf
    systemctl daemon-reload
    systemctl restart fatiad
}

check_confinement() {
    add_gpus
    fatia doctor

    for check in processes memory cores gpus fence; do
        expect "doctor says that $check is enforced" ok "$(doctor $check)"
    done

    holder=$(submit ana -G1 --wrap 'echo >ready; exec sleep 1000')
    await test -s /home/ana/ready
    cgroup=$(readlink "/var/lib/fatia/spool/$holder.0/cgroup")
    expect "the kernel has the memory limit" $((100 << 20)) "$(<"$cgroup/memory.max")"
    expect "the job has the core near its GPU" 2 "$(<"$cgroup/cpuset.cpus.effective")"
    expect "asking for every core gives only that one" 1 "$(inside 'taskset -c 0-3 nproc')"
    expect "another's core is refused" refused "$(inside 'taskset -c 0 true 2>/dev/null || echo refused')"
    expect "the job cannot leave its cgroup" refused \
        "$(inside '{ echo 0 >/sys/fs/cgroup/cgroup.procs; } 2>/dev/null || echo refused')"
    expect "the job opens only its own GPU" 1ctl "$(inside "$probe")"
    expect "a process outside the queue opens none" ctl "$(as bruno sh -c "$probe")"

    hog=$(submit bruno --wrap 'tail /dev/zero; sleep 1000')
    expect "a job over its memory ends" 'OUT_OF_MEMORY|0:125' "$(state "$hog")"
    expect "the kernel ended it" yes \
        "$(dmesg | grep -q "oom-kill:constraint=CONSTRAINT_MEMCG.*fatia-job-$hog-" && echo yes)"
    expect "its log says why" 1 "$(grep -c 'ran out of memory' "/home/bruno/slurm-$hog.out")"
    expect "srun says so too" 1 "$(as bruno srun --mem 100M tail /dev/zero 2>&1 | grep -c 'ran out of memory')"
    expect "the neighbour runs on" RUNNING "$(squeue -h -j "$holder" -o %T)"

    pair=$(submit bruno --wait --wrap 'for _ in 1 2; do dd if=/dev/zero bs=30M count=1 | sleep 2 & done; wait')
    peak=$(job_mib "$pair" max_memory_bytes)
    expect "two processes of 30M peak at 60M to 70M" yes "$( ((peak >= 60 && peak <= 70)) && echo yes || echo "$peak")"

    systemctl daemon-reload
    systemctl restart fatiad
    expect "a job outlives the service" RUNNING "$(squeue -h -j "$holder" -o %T)"
    expect "and keeps its GPU" 1ctl "$(inside "$probe")"
    expect "and its limits" "$((100 << 20)) 2" "$(cat "$cgroup"/{memory.max,cpuset.cpus} | xargs)"
    expect "a new job gets the other GPU" 0ctl "$(as bruno srun -G1 --mem 100M sh -c "$probe")"

    scancel "$holder"
    await has_ended "$holder"
    systemctl stop fatiad
    expect "no cgroup or TMPDIR is left" yes "$(await is_clean && is_clean && echo yes)"
    systemctl start fatiad
}
