# shellcheck shell=bash disable=SC2016 # the jobs' shells expand these
# The system around the jobs: logind, the limits, and /dev/shm.

logout_is() { [[ $(doctor logout) == "$1" ]]; }
is_logged_out() { ! loginctl show-user ana &>/dev/null; }
alerts_of() { as "$1" fatia alerts --json | grep -c "$2"; }

# ana logs in with ssh, submits a job that keeps a file in /dev/shm, and logs out. Prints the
# XDG_RUNTIME_DIR of the login, and then what the job finds after the logout.
run_through_a_logout() {
    local job
    rm -f /home/ana/{made,logged-out}
    cat >/home/ana/loader <<'END'
#!/bin/sh
echo kept >/dev/shm/batches
echo >made
until [ -e logged-out ]; do sleep 1; done
echo "$(cat /dev/shm/batches 2>/dev/null || echo removed) ${XDG_RUNTIME_DIR:-unset}"
rm -f /dev/shm/batches
END
    as ana ssh -n -o BatchMode=yes -o StrictHostKeyChecking=no -o LogLevel=error 127.0.0.1 \
        'echo $XDG_RUNTIME_DIR; sbatch --parsable --mem 100M loader; until [ -e made ]; do sleep 1; done' \
        >/tmp/login
    job=$(tail -n 1 /tmp/login)
    await is_logged_out
    touch /home/ana/logged-out
    await has_ended "$job"
    echo "$(head -n 1 /tmp/login) $(<"/home/ana/slurm-$job.out")"
}

check_logging_out() {
    local runtime override=/etc/systemd/logind.conf.d/zz-site.conf
    runtime=/run/user/$(id -u ana)
    as ana sh -c 'mkdir -p .ssh; ssh-keygen -q -t ed25519 -N "" -f .ssh/id_ed25519
        cp .ssh/id_ed25519.pub .ssh/authorized_keys'
    expect "doctor finds the package's RemoveIPC=no in force" ok "$(doctor logout)"
    expect "a job keeps its shared memory through a logout, and has no XDG_RUNTIME_DIR" \
        "$runtime kept unset" "$(run_through_a_logout)"

    mkdir -p "${override%/*}"
    printf '%s\n' '[Login]' RemoveIPC=yes >$override
    systemctl kill -s HUP systemd-logind
    expect "doctor finds RemoveIPC=yes" FAULT "$(await logout_is FAULT && doctor logout)"
    expect "with which the logout does remove it" "$runtime removed unset" "$(run_through_a_logout)"
    rm $override
    systemctl kill -s HUP systemd-logind
    expect "doctor's advice fixes that" ok "$(await logout_is ok && doctor logout)"

    systemctl kill -s STOP systemd-logind
    expect "doctor does not wait for a logind that hangs" partly "$(doctor logout)"
    systemctl kill -s CONT systemd-logind
}

check_limits() {
    local job cgroup threads
    expect "doctor is content with the limits" 'ok ok' "$(doctor limits) $(doctor pids)"
    job=$(as ana sh -c 'ulimit -Sn 4321; sbatch --parsable --wait --mem 100M --wrap \
        "ulimit -Sn; ulimit -Hn; ulimit -Hl"')
    expect "a job has its submitter's soft limit, and the unit's hard ones" '4321 1048576 unlimited' \
        "$(xargs <"/home/ana/slurm-$job.out")"

    job=$(submit ana --wrap 'echo >forking; until [ -e limited ]; do sleep 1; done
        for _ in 1 2 3 4 5 6 7 8 9 10 11 12; do sleep 30 & done')
    await test -s /home/ana/forking
    cgroup=$(readlink "/var/lib/fatia/spool/$job.0/cgroup") threads=$(</proc/sys/kernel/threads-max)
    expect "a job may have a quarter of the machine's threads" $((threads / 4)) "$(<"$cgroup/pids.max")"
    echo 8 >"$cgroup/pids.max" # thousands of forks would take minutes here
    touch /home/ana/limited
    await has_ended "$job"
    expect "its log says that it reached the limit" 1 \
        "$(grep -c 'processes and threads' "/home/ana/slurm-$job.out")"
}

check_files_in_shm() {
    local innocent
    innocent=$(submit ana --wrap 'echo >waiting; until [ -e written ]; do sleep 1; done')
    await test -s /home/ana/waiting
    submit ana --wait --mem 300M --wrap \
        'dd if=/dev/zero of="$(mktemp -d -p /dev/shm left.XXX)/data" bs=1M count=120' >/dev/null
    touch /home/ana/written
    await has_ended "$innocent"
    expect "the owner is told of the job that left files in /dev/shm, and not of its neighbour" '1 1' \
        "$(alerts_of ana shm_left) $(alerts_of ana 'left 120M in /dev/shm')"
    expect "so are the admins" 1 "$(fatia alerts --json | grep -c shm_large)"
    rm -r /dev/shm/left.*
}
