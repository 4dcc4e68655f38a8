"""Under PrivateData, each reader sees in Fatia no more than Slurm shows them."""

import json
import re
import sqlite3
from datetime import date, timedelta

import hand_shaped
import pytest
from cluster import slurm_version
from lab import until
from visitors import Visitor, await_url, browse, visit, with_web

# Nothing of these may reach elisa, who is in lima. Partitions name the other accounts publicly.
SECRETS = ["ana", "bruno", "carla", "davi", "souza", "secret"]
START, END = (date.today() + timedelta(days) for days in (0, 14))
REQUEST = {"node": "gpu1", "cpus": 90, "start": str(START), "end": str(END)}
FUNDING = """
funding:
  - {node: gpu1, cpus: 90, by: [souza]}
  - {node: gpu2, cpus: 8, by: [lima]}
reservations: {notice: 0s, min_length: 1d}
"""
# These would end the login that the walk uses.
NOT_WALKED = {"login", "logout", "logout/all"}


def as_options(options):
    return " ".join(f"--{name} {value}" for name, value in options.items())


def secrets_in(text):
    return {secret for secret in SECRETS if re.search(rf"\b{secret}", text)}


def walk_api(person, words):
    """Every route that the API describes, with each word in its path and each set of options."""
    visitor = visit(person)
    queries = [{}, {"state": "ended"}, {"by": "job"}, {"by": "user"}, {"user": "brun"}]
    queries.append(REQUEST | {"group": "souz", "for": "carl", "purpose": "x"})
    queries.append(queries[-1] | {"group": "lima"})
    for path, methods in visitor.read("openapi.json")["paths"].items():
        if path.removeprefix("/api/v1/") in NOT_WALKED:
            continue
        for address in {re.sub(r"\{\w+\}", word, path) for word in words}:
            for query in queries:
                if "get" in methods:
                    text = "&".join(f"{name}={value}" for name, value in query.items())
                    # This is how a page asks, and it may get a copy that was made for another.
                    reply = visitor.get(f"{address}?{text}", {"Cache-Control": "max-stale"})
                    yield f"GET {address}?{text}", reply.text
                if "post" in methods and person.name != "hugo":
                    yield f"POST {address} {query}", visitor.post(address, **query).text


def walk_commands(person, words):
    """Every command that `fatia --help` lists, and Fatia's own versions of Slurm's."""
    names = re.findall(r"(?m)^  (\S+(?: \S+)?)  +\S", person.run("fatia --help"))
    assert len(names) > 45
    lines = [f"fatia {name}" for name in names if name != "top"]
    with_word = [
        line
        for line in lines
        if re.match(rf"{line} \[?(ID|USER|ACC)", person.run(f"{line} --help"))
    ]
    lines += [f"{line} {word}" for line in with_word for word in words]
    lines += ["fatia top --once", "fatia jobs --state ended", "fatia report --by job"]
    lines += ["fatia report --by user --csv", "fatia when -A souz", "fatia cost -A souz"]
    lines += ["fatia forecast --accuracy", "fatia forecast --backtest", "fatia when -G1"]
    lines += [f"{line} --json" for line in lines]
    own = ["squeue", "sacct -a", "sshare -a", "sprio", "sinfo", "sacctmgr show assoc"]
    own += ["scontrol show job", "scontrol show reservation", "seff 1", "scancel 2"]
    lines += [f"{person.lab.programs}/slurm-commands/{line}" for line in own]
    for line in lines:
        if not re.match(
            r"fatia (policy (export|diff|apply)|logout)", line
        ):  # they ask Slurm itself
            result = person.attempt(line)
            assert result.returncode in (0, 1, 2), result
            assert "(null)" not in result.stdout or "slurm-commands" in line, result
            yield line, result.stdout + result.stderr


def users_in(rows):
    return {row["user"] for row in rows if row["user"]}


def make_private_site(site):
    """Returns it with elisa's job, which waits behind the jobs of others."""
    lab = hand_shaped.boot(site)
    lab.bruno.submit("--wait -J secret-ended", "sleep 1")
    lab.ana.start("-J secret-gpu -w gpu2 -c 64 -G1 -t 60")
    lab.elisa.submit("--wait -w gpu1", "sleep 1")
    lab.bruno.start("-J secret-running -t 60")
    lab.carla.submit("-J secret-waiting -w gpu2 -c 64 -t 60")
    waiting = lab.elisa.submit("-w gpu2 -c 64 --nice=1000000 -t 60")
    policy = re.sub(r"(?m)^(  souza: \{)", r"\1managers: [davi], ", lab.exported())
    await_url(lab.follow(with_web(policy + FUNDING)))
    options = as_options(REQUEST | {"group": "souza", "for": "bruno", "purpose": "secret-paper"})
    lab.bruno.run(f"fatia reservation request {options}")
    lab.davi.run("fatia reservation approve 1")
    lab.admin.run("fatia reservation approve 1")
    lab.ana.submit(f"-J secret-held --hold -d afterok:{waiting}")
    until(lambda: lab.admin.report("status")["waiting"] == 3)
    return lab, waiting


def test_no_route_or_command_shows_what_slurm_hides(site):
    lab, waiting = make_private_site(site)
    child = lab.elisa.submit("-d afterok:2")
    blocked = lab.elisa.submit("-w gpu1 -c 48 -t 60")
    until(lambda: lab.admin.report("status")["waiting"] == 5)
    later = {"start": str(END + timedelta(1)), "end": str(END + timedelta(14))}
    unanswered = REQUEST | later | {"group": "souza", "for": "bruno", "purpose": "secret-plan"}
    lab.bruno.run(f"fatia reservation request {as_options(unanswered)}")
    assert "secret-plan" in lab.davi.run("fatia reservation list --json")

    # The same walk finds every secret for an operator. It also fills the dashboard's copies.
    words = ["1", "2", "5", "brun", "souz"]
    assert secrets_in(" ".join(text for _, text in walk_api(lab.hugo, words))) == set(SECRETS)
    seen = dict(walk_api(lab.elisa, words))
    seen |= walk_commands(lab.elisa, [*words, waiting, child, blocked])
    for job in (waiting, child, blocked):
        seen[job] = visit(lab.elisa).get(f"jobs/{job}/why").text
        assert json.loads(seen[job])["blockers"]
    token = lab.admin.report("admin metrics-token")["token"]
    seen["metrics"] = Visitor(lab.url, Authorization=f"Bearer {token}").get("/metrics").text
    assert not {asked: text for asked, text in seen.items() if secrets_in(text)}

    assert re.search(r"fatia_jobs_running\S* 2\n", seen["metrics"])
    assert re.search(r"a100 +taken\b", seen["fatia status"])
    assert "a private job" in seen["fatia top --once"]
    assert "some may be ahead" in seen[f"fatia why {waiting}"]
    assert "that Slurm keeps private" in seen[f"fatia why {child}"]
    assert "elisa (you) in lima" in seen["fatia share"]
    assert "PrivateData" in seen["fatia analyze"]
    for command in ("why", "job", "reservation show"):
        hidden, absent = (lab.elisa.refused(f"fatia {command} {word}") for word in ("1", "0001"))
        assert hidden.replace("1", "") == absent.replace("0001", "")
    assert lab.running() == {2, 4}

    link = lab.elisa.run("fatia login").strip()
    browse(lab.url, "private", link=link, secrets=SECRETS, jobs=[waiting, child, blocked])


def assert_as_in_slurm(person):
    def in_slurm(command):
        return set(person.run(command).split())

    queue = in_slurm("squeue -h -o %A")
    assert {str(job["id"]) for job in person.report("jobs")["jobs"]} == queue
    assert users_in(person.report("status")["users"]) == in_slurm("squeue -h -o %u")
    shares = person.report("share")["associations"]
    assert users_in(shares) - {"root"} <= in_slurm("sshare -anP -o User")
    assert users_in(shares) >= in_slurm("sshare -anP -o User") - {"gil", "root", "fatia"}
    assert users_in(person.report("share history")["associations"]) <= users_in(shares)
    ended = {str(job["id"]) for job in person.report("jobs --state ended")["jobs"]}
    assert ended == in_slurm("squeue -h -t CD -o %A")
    rows = person.report("report --by job")["rows"]
    assert {row["job"] for row in rows} == in_slurm("squeue -h -t CD,R -o %A")
    return queue


def assert_reservations_as_in_slurm(lab):
    lab.cluster.run("sacctmgr -i", "add account kid Parent=lima\nadd user ext2 Account=kid\nexit\n")
    lists = ["Accounts=lima", "Accounts=lima Users=-elisa", "Accounts=lima Users=fabio"]
    lists += ["Accounts=-lima", "Users=-elisa", "Accounts=-lima Users=-bruno", "Accounts=root"]
    lists += ["Groups=elisa", "Groups=elisa Accounts=lima"]
    names = {f"r{number}" for number in range(len(lists))}
    for number, keys in enumerate(lists):
        lab.cluster.run(
            f"scontrol create reservation ReservationName=r{number} Nodes=gpu2 Duration=60"
            f" StartTime={END + timedelta(number + 1)}T00:00 {keys}"
        )

    def ids(report):
        return {each["id"] for each in report["reservations"]} & names

    until(lambda: ids(lab.admin.report("reservation list")) == names)
    for person in (lab.elisa, lab.fabio, lab.gil, lab.bruno, lab.carla, lab.ext2):
        shown = set(re.findall(r"ReservationName=(r\d+)", person.run("scontrol show reservation")))
        assert ids(person.report("reservation list")) == shown, person.name
        assert ids(visit(person).read("reservations")) == shown, person.name


def assert_requests_reveal_nothing(lab):
    def ask(holder, group="lima", first=START, more=""):
        options = {"node": "gpu2", "cpus": 8, "start": first, "end": first + timedelta(1)}
        options |= {"group": group, "for": holder, "purpose": "x"}
        result = lab.elisa.attempt(f"fatia reservation request {as_options(options)} {more}")
        return result.stdout + result.stderr

    absent = ask("zelia", more="--dry-run")
    for hidden in ("carla", "souza"):
        assert ask(hidden, more="--dry-run").replace(hidden, "zelia") == absent
    assert ask("elisa", "souza").replace("souza", "zelia") == ask("elisa", "zelia")
    refusal = ask("elisa", first=END + timedelta(2))  # r1 and r2 are not for her
    assert "reserved already on those dates" in refusal
    assert not re.search(r"ask for less|\d", refusal)

    # An admin's approval checks the names.
    ask("zelia")
    assert "no such user or group" in lab.admin.refused("fatia reservation approve 3")
    ask("fabio,souza", first=START + timedelta(2))
    approved = lab.admin.report("reservation approve 4")
    assert (approved["users"], approved["accounts"]) == (["fabio"], ["souza"])
    lab.admin.run("fatia reservation release 4")


def change_private_data(lab, file, value):
    daemon = {"slurm.conf": "slurmctld", "slurmdbd.conf": "slurmdbd"}[file]
    conf = lab.cluster.folder / file
    lab.cluster.stop(daemon)
    kept = re.sub(r"(?m)^PrivateData=.*\n", "", conf.read_text())
    conf.write_text(kept + (f"PrivateData={value}\n" if value else ""))
    lab.cluster.start(daemon)


def await_hidden(person, kinds):
    def is_so():
        status = person.report("status 2>/dev/null")
        return status.get("private") == kinds and "stale" not in status

    until(is_so)


def test_each_role_sees_what_slurm_shows_it(site):
    lab, waiting = make_private_site(site)
    people = (lab.elisa, lab.bruno, lab.carla, lab.hugo, lab.ines)
    assert [len(assert_as_in_slurm(person)) for person in people] == [1, 1, 2, 5, 5]

    def reservations_of(person):
        listed = person.report("reservation list")["reservations"]
        return [each["purpose"] for each in listed if each["id"] == 1]

    assert reservations_of(lab.elisa) == []
    for person in (lab.bruno, lab.davi, lab.hugo):  # its holder, its manager and an operator
        assert reservations_of(person) == ["secret-paper"]

    lab.admin.run(
        "fatia admin maintenance --node cpu1 --start now+10minutes --duration 1h --reason secret"
    )
    stopped = lab.elisa.submit("-p debug")
    until(lambda: "There is maintenance" in lab.elisa.prose(f"fatia why {stopped}"))
    assert not secrets_in(lab.elisa.run(f"fatia why {stopped} --json; fatia reservation list"))
    lab.elisa.run(f"scancel {stopped}")
    until(lambda: lab.admin.report("status")["waiting"] == 3)

    assert_reservations_as_in_slurm(lab)
    assert_requests_reveal_nothing(lab)

    # A restart while Slurm is down opens nothing, and keeps the roles.
    lab.cluster.stop("slurmctld")
    lab.cluster.stop("slurmdbd")
    lab.crash_and_restart()
    assert users_in(lab.elisa.report("jobs 2>/dev/null")["jobs"]) == {"elisa"}
    assert users_in(lab.carla.report("jobs 2>/dev/null")["jobs"]) == {"bruno", "carla"}
    assert len(lab.hugo.report("jobs 2>/dev/null")["jobs"]) == 5

    # So it is with a store of an earlier version, which has no rules.
    lab.stop()
    with sqlite3.connect(next(lab.state.glob("db/*.db"))) as store:
        assert store.execute("DELETE FROM notes WHERE subject = 'privacy'").rowcount == 1
    store.close()
    lab.restart()
    assert users_in(lab.elisa.report("jobs 2>/dev/null")["jobs"]) == {"elisa"}
    lab.cluster.start("slurmdbd")
    lab.cluster.start("slurmctld")

    change_private_data(lab, "slurm.conf", "nodes,partitions")
    await_hidden(lab.elisa, ["nodes", "partitions"])
    status = lab.elisa.report("status")
    assert status["nodes"] == status["partitions"] == lab.elisa.report("top --once")["gpus"] == []
    assert "gpu1 has" not in lab.elisa.run("fatia policy show")
    assert "hardware" not in {
        each["kind"] for each in lab.elisa.report(f"why {waiting}")["blockers"]
    }
    assert len(lab.elisa.report("jobs")["jobs"]) == 5

    change_private_data(lab, "slurm.conf", "")
    await_hidden(lab.elisa, None)
    assert "secret-gpu" in lab.elisa.run("fatia status")

    change_private_data(lab, "slurmdbd.conf", "jobs")
    if slurm_version() >= (25, 5):
        assert "add the same values to slurm.conf" in until(lambda: lab.doctor("privacy"))["fix"]
    else:
        await_hidden(lab.elisa, ["jobs"])
        assert users_in(lab.elisa.report("report --by user")["rows"]) == {"elisa"}


@pytest.mark.parametrize("file", ["slurm.conf", "slurmdbd.conf"])
def test_jobs_outlast_the_loss_of_the_daemons_rights(site, file):
    lab = site.boot(conf="PartitionName=all Nodes=ALL Default=YES\nMinJobAge=2\n")
    change_private_data(lab, file, "jobs,usage,users,accounts")
    lab.follow(lab.exported())
    stays = lab.ana.start("--mem=1G")
    ends = lab.ana.start("--mem=1G", "until [ -e stop ]; do sleep 0.1; done")
    until(lambda: lab.admin.report("status")["running"] == 2)

    lab.admin.run("sacctmgr -i modify user fatia set adminlevel=none")
    until(lambda: "Slurm may hide jobs" in lab.findings_named("admin")[0][1])
    lab.ana.write("stop", "")
    until(lambda: str(ends) not in lab.admin.run("squeue -h -t all -o %A").split())
    lab.crash_and_restart()
    assert lab.admin.report(f"why {stays} 2>/dev/null")["job"]["state"] == "RUNNING"

    lab.admin.run("sacctmgr -i modify user fatia set adminlevel=admin")
    until(lambda: lab.findings_named("admin")[0][0] == "ok")
    until(lambda: lab.ana.report(f"why {ends}")["job"]["state"] == "COMPLETED")
    assert lab.ana.report(f"why {stays}")["job"]["state"] == "RUNNING"
    assert lab.ana.report("alerts")["alerts"] == []
