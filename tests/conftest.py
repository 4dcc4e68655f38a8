import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from lab import PROJECT, Lab


def open_folder():
    folder = Path(tempfile.mkdtemp(prefix="fatia-test-", dir="/tmp"))
    folder.chmod(0o755)
    return folder


@pytest.fixture(scope="session")
def programs():
    """A copy of the build that every user can reach, with a stand-in for NVIDIA's library."""
    os.umask(0o022)
    build = PROJECT / os.environ.get("FATIA_TEST_BUILD", "build")
    folder = open_folder()
    for part in ("bin", "slurm-commands"):
        shutil.copytree(build / part, folder / part, symlinks=True)
    (folder / "lib").mkdir()
    source = PROJECT / "tests/commands/fake_nvml.c"
    library = folder / "lib/libnvidia-ml.so.1"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def lab_class():
    return Lab


@pytest.fixture
def site(programs, lab_class):
    """A lab whose daemon the test starts itself, if it needs one."""
    made = lab_class(open_folder(), programs)
    try:
        yield made
        made.close()
    finally:
        if made.daemon:
            made.daemon.kill()
        shutil.rmtree(made.folder)


@pytest.fixture
def lab(site):
    """A lab that runs under the policy.yaml of tests/commands."""
    return site.start()
