"""What `fatia doctor` says of the daemon's own environment."""

import re
from pathlib import Path

SOURCES = Path(__file__).parents[2] / "src"


def hooks_reported(lab):
    checks = [check for check in lab.admin.report("doctor")["checks"] if check["name"] == "testing"]
    assert {check["state"] for check in checks} == {"partly"}
    return {check["finding"].split()[0] for check in checks}


def test_doctor_names_each_test_hook_that_is_set(site):
    lab = site.start()
    assert hooks_reported(lab) == {"FATIA_TEST_CLOCK", "FATIA_TEST_DEVICES"}
    assert "remove the variable from the environment of fatiad" in lab.ana.prose("fatia doctor")

    lab.stop()
    lab.daemon_environment["FATIA_TEST_CLOCK_BEHIND"] = "0"
    lab.restart()
    code = "".join(path.read_text() for path in SOURCES.rglob("*.[ch]"))
    assert hooks_reported(lab) == set(re.findall(r"FATIA_TEST_[A-Z]\w*", code))
