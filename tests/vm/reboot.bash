# shellcheck shell=bash disable=SC2016 # the jobs' shells expand these
# The queue, before and after the machine goes down. Jobs go by their names, which a boot keeps.

id_of() { sacct -anX -S 1970-01-02 --name "$1" -o jobid | tail -n 1 | xargs; }
all_began() { [[ $(find /home/ana -name '*.began' | wc -l) == 4 ]]; }

# Four jobs take the four CPUs, and the rest wait.
fill_the_queue() {
    local begin='echo >$SLURM_JOB_NAME.began'
    rm -f /home/ana/*.began /home/ana/saved
    {
        submit ana -J plain --wrap "$begin; exec sleep 1000"
        submit ana -J stepped --wrap "srun sh -c '$begin; exec sleep 1000'"
        submit ana -J saving --wrap "trap 'sleep 2; echo yes >saved; exit' TERM; $begin; sleep 1000 & wait"
        submit ana -J again --requeue --wrap "[ \${SLURM_RESTART_COUNT:-0} = 1 ] || { $begin; sleep 1000; }"
        await all_began
        submit bruno -J held --hold --wrap true
        submit bruno -J rescue --dependency "afternotok:$(id_of saving)" --wrap true
        submit bruno -J waiting --array 1-3 --wrap true
    } >/dev/null
}

# check_the_queue EVENT
check_the_queue() {
    expect "the service starts after $1" active "$(systemctl is-active fatiad)"
    for name in plain stepped saving; do
        expect "job '$name' was lost with the machine" NODE_FAIL "$(state "$(id_of $name)" | cut -d '|' -f 1)"
    done
    [[ $1 != *reboot ]] || expect "it had time to save its work" yes "$(cat /home/ana/saved)"
    expect "a job with --requeue runs again" 'COMPLETED|0:0' "$(state "$(id_of again)")"
    expect "a job that waited for a failure runs" 'COMPLETED|0:0' "$(state "$(id_of rescue)")"
    expect "an array that waited runs" 3 "$(state "$(id_of waiting | cut -d _ -f 1)" | grep -c COMPLETED)"
    expect "a held job is still held" 'held JobHeldUser' "$(squeue -h -o '%j %r')"
    scancel --name held
}
