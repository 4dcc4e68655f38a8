"""What a job is given, and how it ends."""

import os
import pty

import pytest
from lab import LAB_POLICY, MINUTE, is_alive, read_until, until


def test_a_job_runs_as_its_submitter_with_their_groups(lab):
    for person in (lab.ana, lab.bruno, lab.carla):
        assert person.output("", "id") == person.run("id")
    assert "datasets" in lab.ana.output("", "id -Gn")
    assert (lab.bruno.home / "slurm-2.out").stat().st_uid == lab.bruno.uid


def test_a_job_has_the_submitters_environment_umask_and_directory(lab):
    lab.ana.write("job.sh", '#!/bin/bash\numask; pwd; printf "[%s]" "$ODD" "$@"')
    lab.ana.run(r"mkdir in; cd in; umask 027; ODD=$'a\n\xff' sbatch -W ../job.sh 'b c' '' $'\xfe'")
    expected = f"0027\n{lab.ana.home}/in\n".encode() + b"[a\n\xff][b c][][\xfe]"
    assert (lab.ana.home / "in/slurm-1.out").read_bytes() == expected


def test_a_job_inherits_nothing_of_the_daemons(lab):
    script = "ls /proc/$$/fd; echo $FATIA_TEST_CLOCK; env --list-signal-handling true"
    lab.ana.write("job.sh", f"#!/bin/bash\n{script}")
    lab.ana.run("sbatch -W job.sh")
    assert lab.ana.read("slurm-1.out").split() == ["0", "1", "2", "255"]


def test_the_script_is_copied_at_submission(lab):
    lab.ana.write("job.sh", "#!/bin/sh\necho first")
    lab.ana.run("sbatch -H job.sh; echo 'exit 9' >job.sh; scontrol release 1")
    assert lab.await_end(1) == "COMPLETED|0:0"
    assert lab.ana.read("slurm-1.out") == "first\n"


def test_a_script_saved_on_windows_runs(lab):
    lab.ana.run("sbatch -W", stdin=b"\xef\xbb\xbf#!/bin/sh\r\n#SBATCH -o out\r\necho hi\r\n")
    assert lab.ana.read("out") == "hi\n"


def test_each_job_has_gpus_of_its_own(lab):
    script = 'echo "$CUDA_VISIBLE_DEVICES $SLURM_JOB_GPUS" >gpus; sleep 1000'
    people = (lab.ana, lab.bruno, lab.carla)
    jobs = [person.submit("--gres=gpu:2", script) for person in people]
    assert [person.await_line("gpus") for person in people] == ["0,1 0,1", "2,3 2,3", "4,5 4,5"]
    lab.davi.submit("--gres=gpu:1", script)
    lab.cancel(jobs[1])
    assert lab.davi.await_line("gpus") == "2 2"


def test_a_job_without_gpus_sees_none(lab):
    lab.ana.run("CUDA_VISIBLE_DEVICES=3 sbatch -W --wrap 'echo [${CUDA_VISIBLE_DEVICES-unset}]'")
    assert lab.ana.read("slurm-1.out") == "[]\n"


def test_output_files(lab):
    lab.ana.run("echo old >kept; echo old >lost")
    lab.ana.submit("-W -J n -o 'logs/%x-%u-%3j-%N-%%' -e lost", "echo out; echo err >&2")
    assert lab.ana.read(f"logs/n-{lab.ana.name}-001-gpu1-%") == "out\n"
    lab.ana.submit("-W -o kept --open-mode=append -i lost", "cat")
    assert (lab.ana.read("lost"), lab.ana.read("kept")) == ("err\n", "old\nerr\n")


def test_output_is_opened_as_the_user(lab):
    lab.bruno.write("thesis", "years of work")
    job = lab.ana.submit("--hold -o log", "true")
    lab.ana.run(f"ln -s {lab.bruno.home}/thesis log; scontrol release {job}")
    assert lab.await_end(job) == "FAILED|0:53"
    assert lab.bruno.read("thesis") == "years of work"
    assert "Permission denied" in lab.ana.prose(f"fatia why {job}")


def test_another_user_cannot_read_a_script(lab):
    job = lab.ana.start()
    assert "Permission denied" in lab.bruno.refused(f"cat {lab.state}/spool/{job}.0/script")
    assert "only its owner" in lab.bruno.refused(f"scontrol write batch_script {job} -")
    assert "sleep 1000" in lab.ana.run(f"scontrol write batch_script {job} -")
    lab.bruno.refused(f"cat {lab.state}/db/fatia.db")


@pytest.mark.parametrize(
    ("script", "status", "recorded"),
    [("true", 0, "COMPLETED|0:0"), ("exit 3", 3, "FAILED|3:0"), ("kill -9 $$", 1, "FAILED|0:9")],
)
def test_exit_status(lab, script, status, recorded):
    assert lab.ana.attempt(f"sbatch --wait --wrap '{script}'").returncode == status
    assert lab.history(1) == recorded


def test_a_missing_interpreter_is_named(lab):
    lab.ana.attempt("sbatch -W", stdin=b"#!/no/such\n")
    assert lab.history(1) == "FAILED|0:53"
    assert "cannot run the script with '#!/no/such'" in lab.ana.read("slurm-1.out")


@pytest.mark.parametrize("launcher", ["", "srun"])
def test_forking_does_not_outrun_term(lab, launcher):
    lab.reload(LAB_POLICY + "kill_wait: 10m\n")
    lab.ana.write(
        "hop.py",
        "import os, time\n"
        "if any(os.fork() == 0 for _ in range(4)):\n"
        "    for hop in range(2000):\n"
        "        if hop == 10: print('hopping', flush=True)\n"
        "        if os.fork(): os._exit(0)\n"
        "time.sleep(1000)\n",
    )
    for attempt in range(5):
        job = lab.ana.submit(f"-o log{attempt}", f"{launcher} python3 hop.py")
        assert "hopping" in lab.ana.await_line(f"log{attempt}")
        lab.cancel(job)


def test_at_its_limit_a_job_gets_term_then_kill(lab):
    script = "trap 'echo TERM >got' TERM; echo >ready; while :; do sleep 1000 & wait; done"
    job = lab.ana.start("-t 4:00", script)
    lab.ana.await_line("ready")
    assert lab.queue("%l") == {job: "4:00"}
    lab.advance(4 * MINUTE)
    assert lab.ana.await_line("got") == "TERM"
    assert is_alive(lab.ana.pid_of(job))
    lab.advance(30)
    assert lab.await_end(job) == "TIMEOUT|0:0"
    assert not is_alive(lab.ana.pid_of(job))
    assert "DUE TO TIME LIMIT" in lab.ana.read(f"slurm-{job}.out")


def test_gpus_are_kept_until_the_last_process_is_gone(lab):
    stubborn = "trap '' TERM; echo \\$\\$ >stubborn; exec sleep 1000"
    job = lab.ana.start("-G2", f'(setsid sh -c "{stubborn}" &); sleep 1000')
    pid = int(lab.ana.await_line("stubborn"))
    following = lab.ana.submit("-G2")
    lab.ana.run(f"scancel {job}")
    until(lambda: not is_alive(lab.ana.pid_of(job)))
    assert lab.queue() == {job: "CG", following: "PD"}
    lab.advance(30)
    until(lambda: lab.queue() == {following: "R"})
    assert not is_alive(pid)


def test_what_a_script_leaves_behind_is_stopped(lab):
    assert not is_alive(int(lab.ana.output("", "setsid sleep 1000 & echo $!")))


def test_a_job_can_submit_another(lab):
    lab.ana.output("--export=NONE", f"{lab.programs}/slurm-commands/sbatch -W --wrap 'echo inner'")
    assert lab.ana.read("slurm-2.out") == "inner\n"


def test_roots_jobs_need_a_flag(site):
    site.start(LAB_POLICY + "  root: {account: vision}\n")
    assert "--allow-root-jobs" in site.root.refused("sbatch --wrap true")
    site.stop()
    site.arguments.append("--allow-root-jobs")
    site.restart()
    assert site.root.output("", "id -u") == "0\n"


def test_warnings_go_only_to_a_terminal(lab):
    lab.ana.write("job.sh", "#!/bin/sh\ntrue\n#SBATCH -t 5\n")
    assert lab.ana.run("sbatch job.sh") == "Submitted batch job 1\n"
    screen, terminal = pty.openpty()
    lab.ana.spawn(["sbatch", "-H", "job.sh"], stdout=terminal, stderr=terminal).wait()
    assert "line 3" in read_until(screen, "Submitted")
    os.close(screen)
    os.close(terminal)
