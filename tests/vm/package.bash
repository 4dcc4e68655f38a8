# shellcheck shell=bash disable=SC2016 # the jobs' shells expand these
# The packages, from their installation beside a real Slurm's commands to their purge.

owner_of() { dpkg-query --search "$1" | cut -d : -f 1; }
is_installed() { dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null | grep -cx installed; }
daemon_pid() { systemctl show --value --property MainPID fatiad; }
has_state() { [[ $(squeue -h -n "$1" -o %T) == "$2" ]]; }

check_installing() {
    apt_get install /mnt/now/fatia_*.deb
    expect "the package runs a job at once" ana \
        "$(as ana /usr/libexec/fatia/slurm-commands/srun --mem 100M id -un)"
    expect "and leaves Slurm's commands alone" slurm-client "$(owner_of /usr/bin/sbatch)"
    expect "the daemon is its own user" fatia "$(stat -c %U "/proc/$(daemon_pid)/task")"
    expect "systemd finds no fault in the unit" '' "$(systemd-analyze verify fatiad.service 2>&1)"
    expect "dpkg refuses the Slurm commands beside Slurm's" 1 \
        "$(dpkg --install /mnt/now/fatia-slurm-commands_*.deb 2>&1 | grep -c 'conflicts with slurm-client')"
    apt_get install /mnt/now/fatia-slurm-commands_*.deb
    expect "apt puts them in their place" 'fatia-slurm-commands 0' \
        "$(owner_of /usr/bin/sbatch) $(is_installed slurm-client)"
    expect "man finds the pages" 5 "$(man -w fatia fatiad fatia-policy fatia-slurm sbatch | wc -l)"
    expect "bash finds the completion" --partition "$(bash -c '. /usr/share/bash-completion/bash_completion
        _completion_loader sbatch; $(complete -p sbatch | grep -o "_fatia[a-z_]*") sbatch --parti sbatch
        echo "${COMPREPLY[@]}"')"

    echo 'mistake: 1' >>/etc/fatia/policy.yaml
    expect "reloading a bad policy fails, and the service goes on" 'failed active' \
        "$(systemctl reload fatiad 2>/dev/null || echo failed) $(systemctl is-active fatiad)"
    sed -i '$d' /etc/fatia/policy.yaml
}

log_in() {
    curl -s -o /dev/null -w '%{http_code}' -H 'Origin: http://127.0.0.1:8470' -H 'Content-Type: application/json' \
        -d "{\"user\": \"$1\", \"password\": \"$2\"}" http://127.0.0.1:8470/api/v1/login
}
dashboard_is_up() { [[ $(doctor web) == ok ]]; }

check_the_dashboard() {
    echo 'web: {}' >>/etc/fatia/policy.yaml
    systemctl reload fatiad
    await dashboard_is_up
    echo ana:a-long-password | chpasswd
    expect "the dashboard takes a system password, and no other" '200 401' \
        "$(log_in ana a-long-password) $(log_in ana another)"
}

check_upgrading() {
    local until_told='until [ -e go ]; do sleep 1; done' batch waiting old_daemon monitor policy
    batch=$(submit ana -c3 --wrap "echo \$PPID >monitor; $until_told; srun echo stepped >batch; exit 7")
    await test -s /home/ana/monitor
    as ana srun --mem 100M -J attended sh -c "echo >began; $until_told; echo lasted" >/tmp/attended 2>&1 &
    await test -s /home/ana/began
    waiting=$(submit bruno --wrap true)
    as bruno srun --mem 100M -J patient --quiet echo started >/tmp/patient 2>&1 &
    await has_state patient PENDING
    old_daemon=$(daemon_pid) monitor=$(</home/ana/monitor) policy=$(</etc/fatia/policy.yaml)

    apt_get install /mnt/next/*.deb
    expect "an upgrade restarts the daemon" 'active new' \
        "$(systemctl is-active fatiad) $([[ $(daemon_pid) != "$old_daemon" ]] && echo new)"
    expect "and keeps the policy" "$policy" "$(</etc/fatia/policy.yaml)"
    expect "a monitor runs on from its replaced program" '/usr/libexec/fatia/bin/fatia-launcher (deleted)' \
        "$(readlink "/proc/$monitor/exe" | sed 's/\.dpkg-[a-z]*//')"
    expect "running and waiting jobs stay so" 'RUNNING PENDING' "$(squeue -h -j "$batch,$waiting" -S i -o %T | xargs)"
    expect "the dashboard is back" 200 "$(await dashboard_is_up && log_in ana a-long-password)"

    touch /home/ana/go
    expect "the job starts a step of the new version, and ends by itself" 'FAILED|7:0 stepped' \
        "$(state "$batch") $(</home/ana/batch)"
    expect "the waiting job runs" 'COMPLETED|0:0' "$(state "$waiting")"
    wait
    expect "a running srun lasts through the upgrade" lasted "$(</tmp/attended)"
    expect "a waiting srun gets its turn" started "$(</tmp/patient)"
}

check_purging() {
    local history survivor
    survivor=$(submit ana --wrap 'echo >survivor; until [ -e gone ]; do sleep 1; done; exit 3')
    await test -s /home/ana/survivor
    history=$(sacct -aXP -S 1970-01-02 -s CD,NF,OOM -E now -o jobid,user,state,end)

    apt_get purge fatia fatia-slurm-commands
    expect "a purge stops the daemon" inactive "$(systemctl is-active fatiad)"
    expect "and leaves no program or setting" '' \
        "$(ls -d /usr/bin/{fatia,fatiad,sbatch} /usr/libexec/fatia /etc/fatia /etc/pam.d/fatia 2>/dev/null)"
    expect "but says that it keeps the accounting" 1 "$(grep -c 'accounting are kept in /var/lib/fatia' /tmp/apt)"
    touch /home/ana/gone

    apt_get install /mnt/now/*.deb
    expect "both packages together run a job at once" bruno "$(as bruno srun id -un)"
    expect "the history is all there" "${history:-some jobs}" \
        "$(sacct -aXP -S 1970-01-02 -s CD,NF,OOM -E now -o jobid,user,state,end | head -n -1)"
    expect "with the end of a job that ran meanwhile" 'FAILED|3:0' "$(state "$survivor")"
}
