"""The tools that researchers use, unchanged. scripts/test-clients installs them."""

import os
import shutil
import subprocess
import sys

import pytest
from lab import shared

CHECKS = ["replay", "submitit", "submitit_requeue", "dask", "snakemake", "lightning", "torchrun"]


@pytest.mark.parametrize("name", CHECKS)
def test_client(lab, name):
    python = sys.executable if name == "replay" else os.environ.get("FATIA_TEST_CLIENTS_PYTHON")
    if not python:
        pytest.skip("the real clients are run by 'make test-clients'")
    for file in ("_common.py", f"check_{name}.py"):
        shutil.copy(shared(f"clients/{file}"), lab.ana.home)
    environment = {"TMPDIR": str(lab.ana.home), "LANG": "C.UTF-8"}
    check = lab.ana.spawn(
        [python, f"check_{name}.py"], environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    said = check.communicate()[0].decode()
    assert f"PASS {name.replace('_', '-')}" in said, said
