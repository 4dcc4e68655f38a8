"""make install, the man pages and completion. Nothing is compiled: the build is taken as it is."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from lab import PROJECT, Lab

pytestmark = pytest.mark.skipif(
    os.environ.get("FATIA_TEST_BUILD", "build") != "build",
    reason="only the optimised build is installed",
)

OPTION = r"--[A-Za-z][\w-]*"


def make(*arguments, path="/usr/bin:/bin"):
    command = ["make", "-sC", PROJECT, "--old-file=all", *arguments]
    return subprocess.run(command, env={"PATH": path}, umask=0o077, capture_output=True, text=True)


def output(*command):
    environment = {"PATH": "/usr/bin:/bin", "MANWIDTH": "1000", "LANG": "C.UTF-8"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()}


@pytest.fixture(scope="module")
def prefix():
    """Both parts, staged as a packager does and then moved to their place."""
    folder = Path(tempfile.mkdtemp(prefix="fatia-test-", dir="/tmp"))
    folder.chmod(0o755)
    place, stage = folder / "usr", folder / "a stage"
    made = make("install", "install-slurm-commands", f"PREFIX={place}", f"DESTDIR={stage}")
    assert (made.returncode, made.stderr) == (0, "")
    (stage / place.relative_to("/")).rename(place)
    assert not files_in(stage)
    yield place
    shutil.rmtree(folder)


@pytest.fixture
def lab_class(prefix):
    class InstalledLab(Lab):
        def __init__(self, folder, programs):
            super().__init__(folder, programs)
            self.environment["PATH"] = f"{prefix}/bin:/usr/bin:/bin"

    return InstalledLab


def slurm_commands(prefix):
    return sorted(path.name for path in (prefix / "libexec/fatia/slurm-commands").iterdir())


def fatia_commands(prefix):
    return re.findall(r"(?m)^  (\S+(?: \S+)?)  ", output(prefix / "bin/fatia", "--help"))


def manual(prefix, name):
    return output("man", "--warnings", "-M", prefix / "share/man", name)


def completions(prefix, *lines):
    """What TAB offers at the end of each line."""
    script = f"PATH={prefix}/bin:$PATH\n"
    for line in lines:
        words = line.split(" ")
        script += f"""
            . {prefix}/share/bash-completion/completions/{words[0]}
            COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1} COMPREPLY=()
            read -ra spec < <(complete -p {words[0]})
            "${{spec[-2]}}" {shlex.join([words[0], words[-1], words[-2]])}
            echo "${{COMPREPLY[*]}}"
        """
    return script


def offers(prefix, *lines):
    printed = output("bash", "-c", completions(prefix, *lines))
    return [set(line.split()) for line in printed.splitlines()]


def test_it_runs_a_job_under_the_default_policy(site, prefix):
    site.start((PROJECT / "system/policy.yaml").read_text(), flags="")
    assert site.ana.run("command -v fatiad srun") == f"{prefix}/bin/fatiad\n{prefix}/bin/srun\n"
    assert site.ana.output("--mem=100M", "srun id -un") == f"{site.ana.name}\n"


def test_installing_again_leaves_a_job_and_its_step_running(lab, prefix):
    lab.ana.run("mkfifo go")
    job = lab.ana.start("", "srun sh -c 'echo >began; cat go'; srun echo and new")
    lab.ana.await_line("began")
    before = (prefix / "bin/fatiad").stat().st_ino
    assert make("install", f"PREFIX={prefix}").returncode == 0
    assert (prefix / "bin/fatiad").stat().st_ino != before
    lab.stop()
    lab.restart()
    lab.ana.run("echo old >go")
    assert lab.await_end(job) == "COMPLETED|0:0"
    assert lab.ana.read(f"slurm-{job}.out") == "old\nand new\n"


def test_everyone_can_read_it_and_it_knows_its_place(prefix):
    for path in prefix.rglob("*"):
        assert path.stat().st_mode & 0o777 in (0o644, 0o755), path
        assert path.resolve().is_relative_to(prefix), path
    unit = (prefix / "lib/systemd/system/fatiad.service").read_text()
    assert f"\nExecStart={prefix}/bin/fatiad\n" in unit
    assert "\nRemoveIPC=no\n" in (prefix / "lib/systemd/logind.conf.d/fatia.conf").read_text()


def test_a_real_slurm_is_never_shadowed_replaced_or_removed(tmp_path):
    theirs = tmp_path / "bin/sstat"
    theirs.parent.mkdir()
    theirs.write_text("#!/bin/sh\n")
    theirs.chmod(0o755)
    assert make("install", f"PREFIX={tmp_path}").returncode == 0
    assert sorted(path.name for path in theirs.parent.iterdir()) == ["fatia", "fatiad", "sstat"]
    installed = files_in(tmp_path)

    replacing = make("install-slurm-commands", "PREFIX=/", f"DESTDIR={tmp_path}")
    assert f"{theirs} is not Fatia's" in replacing.stderr
    elsewhere = tmp_path / "slurm/sacct"
    elsewhere.parent.mkdir()
    shutil.copy(theirs, elsewhere)
    path = f"{elsewhere.parent}:/usr/bin:/bin"
    shadowing = make("install-slurm-commands", f"PREFIX={tmp_path}", path=path)
    assert f"{elsewhere} is not Fatia's" in shadowing.stderr
    assert files_in(tmp_path) == installed | {elsewhere}

    assert make("uninstall", f"PREFIX={tmp_path}").returncode == 0
    assert files_in(tmp_path) == {theirs, elsewhere}


def test_uninstall_takes_both_parts(prefix, tmp_path):
    shutil.copytree(prefix, tmp_path / "usr", symlinks=True)
    assert make("uninstall", "PREFIX=/usr", f"DESTDIR={tmp_path}").returncode == 0
    assert not files_in(tmp_path)


def test_a_prefix_that_a_unit_could_not_name_is_refused(tmp_path):
    for bad in ("relative", "/with space"):
        assert "absolute path" in make("install", f"PREFIX={bad}", f"DESTDIR={tmp_path}/").stderr
    assert not files_in(tmp_path)


def test_root_does_not_build_in_anothers_checkout(site):
    checkout = site.ana.home / "checkout"
    site.ana.run("mkdir -p checkout/scripts")
    shutil.copy(PROJECT / "Makefile", checkout)
    shutil.copy(PROJECT / "scripts/install", checkout / "scripts")
    before = set(checkout.rglob("*"))
    refusal = site.root.refused(f"make -sC {checkout} install PREFIX=$PWD/usr", status=2)
    assert "run 'make' first" in refusal
    assert set(checkout.rglob("*")) == before
    assert "ninja" in site.ana.run("make -nC checkout install")


def test_the_package_has_the_programs_version(prefix):
    version = re.match(r"fatia \((.+?)\)", (PROJECT / "debian/changelog").read_text())[1]
    assert output(prefix / "bin/fatia", "--version") == f"fatia {version}\n"


def test_the_manuals_have_every_command_option_and_key(prefix):
    page = manual(prefix, "fatia")
    for command in fatia_commands(prefix):
        text = output(prefix / "bin/fatia", "help", *command.split()).split("\n\n")[0]
        assert text.splitlines()[0] in page
        assert all(line.split("  ")[-1] in page for line in text.splitlines()[1:])
    for name in ("fatiad", *slurm_commands(prefix)):
        options = re.findall(OPTION, output(prefix / "bin" / name, "--help"))
        page = next(prefix.glob(f"share/man/*/{name}.?")).read_text().replace("\\-", "-")
        assert f"{name} - " in page
        assert set(options) <= set(re.findall(OPTION, page))
    keys = re.findall(
        r'(?:\{|PERIOD\(|WEIGHT\()"(\w+)", ', (PROJECT / "src/policy/schema.c").read_text()
    )
    assert {"half_life", "listen", "interval"} <= set(keys)
    assert set(keys) - set(re.findall(r"\w+", manual(prefix, "fatia-policy"))) == set()
    assert "#SBATCH" in manual(prefix, "fatia-slurm")


def test_completion_has_every_command_and_option(prefix):
    commands = [command.split() for command in fatia_commands(prefix)]
    families = sorted({words[0] for words in commands if len(words) == 2})
    first, *seconds = offers(prefix, "fatia ", *(f"fatia {family} " for family in families))
    assert first >= {words[0] for words in commands}
    for family, offered in zip(families, seconds, strict=True):
        assert offered == {words[1] for words in commands if words[:-1] == [family]}
    for name in ("fatiad", *slurm_commands(prefix)):
        options = re.findall(OPTION, output(prefix / "bin" / name, "--help"))
        assert offers(prefix, f"{name} --")[0] >= {"--help", *options}


def test_completion_knows_each_commands_own_arguments(prefix):
    expected = {
        "fatia quota add --": {"--gpu-hours", "--reason", "--json", "--help"},
        "fatia quota --": {"--user", "--json", "--help"},
        "fatia jobs --state ": {"running", "waiting", "ended"},
        "fatia audit --user roo": {"root"},
        "fatia cost --excl": {"--exclusive"},
        "srun --parti": {"--partition"},
        "fatia policy check ": set(),  # so bash offers files
        "fatia nonsense --": set(),
    }
    assert dict(zip(expected, offers(prefix, *expected), strict=True)) == expected


def test_completion_offers_your_jobs(lab, prefix):
    job = lab.ana.submit("--hold")
    script = completions(
        prefix, "fatia why ", "scancel ", "squeue --jobs ", "fatia reservation show "
    )
    assert lab.ana.run(script).splitlines() == [str(job)] * 3 + [""]
