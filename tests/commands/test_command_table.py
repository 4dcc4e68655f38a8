"""Every command and route, as `fatia --help` and the OpenAPI description list them."""

import re
import sqlite3
from contextlib import closing

from lab import example
from visitors import start_with_web, visit
from wire import ask, command_frame, frame, refusal, text

# These take sbatch's options, and have its parser.
LIKE_SBATCH = {"cost", "when"}


def read_table(person):
    """The options of each command, with the names of their values."""
    table = {}
    for name in re.findall(r"(?m)^  (\S+(?: \S+)?)  ", person.run("fatia --help")):
        usage, summary, *details = person.run(f"fatia help {name}").split("\n\n")[0].splitlines()
        assert usage.startswith(f"fatia {name}")
        assert re.fullmatch(r"    [A-Z].*\.", summary)
        table[name] = dict(re.findall(r"(?m)^ +(--\S+) ?(\S*)  +\S", "\n".join(details)))
        assert list(table[name]) == re.findall(r"--[a-z-]+", usage)
    assert len(table) > 45
    return table


def test_the_help_has_a_group_for_each_kind_of_reader(site):
    _, users, managers, admins, _ = site.ana.run("fatia --help").split("\n\n")
    assert re.search(r"(?s)^Commands for users:.*\n  why  ", users)
    assert re.search(r"(?s)^Commands for the managers.*\n  reservation approve  ", managers)
    assert re.search(r"(?s)^Commands for admins:.*\n  policy reload  ", admins)


def test_every_command_names_a_wrong_option(site):
    table = read_table(site.ana)
    for name, options in table.items():
        assert "--colour" in site.ana.refused(f"fatia {name} --colour", 2), name
        if name in LIKE_SBATCH:
            continue
        foreign = next(option for option in ("--here", "--for") if option not in options)
        assert f"no option '{foreign}'" in site.ana.refused(f"fatia {name} {foreign}=x", 2), name
        for option, value in options.items():
            assert f"did you mean '{option}'" in site.ana.refused(f"fatia {name} {option}x", 2)
            if not value:
                assert "takes no value" in site.ana.refused(f"fatia {name} {option}=x", 2)
            elif option != "--backtest":
                assert "needs a value" in site.ana.refused(f"fatia {name} {option}", 2)

    # An option may come before the command's name, so all must agree on whether it has a value.
    kinds = {(option, bool(value)) for each in table.values() for option, value in each.items()}
    assert len(kinds) == len(dict(kinds))


def test_other_mistakes_on_the_command_line_are_named(site):
    for line, words in {
        "policy reload --for": "no option '--for'",
        "status --json=false": "--json takes no value",
        "status --jsn": "did you mean '--json'",
        "status -x": "no option '-x'",
        "why 1 --language it": "no option '--language'",
        "status now": "the argument 'now' is not expected",
        "why": "give ID",
        "reservation request --group g --end ' '": "give --for, --start, --end, --purpose;",
        "session": "no command 'session'",
        "grant lst": "did you mean 'grant list'",
        "--colour": "'--colour'",
    }.items():
        assert words in site.ana.refused(f"fatia {line}", 2), line


def test_options_may_come_anywhere(lab):
    lab.ana.submit("--hold")
    lab.bruno.submit("--hold")
    whole = lab.ana.run("fatia jobs --user bruno")
    assert "bruno" in whole
    assert whole != lab.ana.run("fatia jobs")
    for line in ("--user bruno jobs", "jobs --user=bruno", "jobs --user ana --user bruno --"):
        assert lab.ana.run(f"fatia {line}") == whole


def test_every_route_names_a_wrong_option(site):
    ana = visit(start_with_web(site).ana)
    paths = ana.read("openapi.json")["paths"]
    assert len(paths) > 30
    for path, methods in paths.items():
        address = re.sub("{.*}", "1", path)
        for method, operation in methods.items():
            names = [item["name"] for item in operation["parameters"] if item["in"] == "query"]
            for content in operation.get("requestBody", {}).get("content", {}).values():
                names += content["schema"]["properties"]
            mistakes = {name: f"no option '{name}'" for name in ("colour", "csv", "dry-run")}
            mistakes |= {f"{name}x": f"did you mean '{name}'" for name in names}
            for wrong, words in mistakes.items():
                replies = [getattr(ana, method)(f"{address}?{wrong}=1")]
                if method == "post":
                    replies += [ana.post(address, **{wrong: value}) for value in ("1", None, [])]
                for reply in replies:
                    assert reply.status == 400, (method, path, wrong)
                    assert words in reply.json["error"]
    assert "give 'qos' as text" in ana.post("grants", qos=["long", "short"]).json["error"]


def test_the_daemon_checks_a_command_itself(lab):
    wrong = frame("COMMAND", text("status") + text(None) + text("colour=red\0"))
    assert "no option 'colour'" in refusal(ask(lab.ana, wrong))
    assert "give ID" in refusal(ask(lab.ana, command_frame("why")))
    assert "only an admin" in refusal(ask(lab.ana, command_frame("decisions")))
    for name in ("nonsense", "analyze", None):
        assert "no such command" in refusal(ask(lab.ana, command_frame(name)))


def test_decisions_are_read_again_only_after_one_is_made(site):
    lab = site.start(example("lab"))
    lab.ana.run("fatia grant request --qos long --reason first")
    assert "first" in lab.gil.run("fatia grant list")
    with closing(sqlite3.connect(lab.state / "db/fatia.db")) as store, store:
        store.execute("UPDATE grants SET reason = 'edited'")
    assert "first" in lab.gil.run("fatia grant list")
    lab.carla.run("fatia grant request --qos long --reason second")
    assert {"edited", "second"} <= set(lab.gil.run("fatia grant list").split())
