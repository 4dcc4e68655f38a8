"""A throwaway Slurm with slurmdbd and MariaDB, on three nodes of pretend hardware, and a site that
it runs the jobs of. scripts/test-slurm gives it a network of its own."""

import os
import re
import signal
import stat
import subprocess
from typing import NamedTuple

from lab import TIMEOUT, Lab, until


class Node(NamedTuple):
    cpus: int
    gigabytes: int
    gpus: int = 0
    gpu_type: str = "l40s"
    features: str = ""


NODES = {"gpu1": Node(96, 384, 4), "gpu2": Node(64, 256, 2), "cpu1": Node(32, 64)}

CONF = """ClusterName={name}
SlurmctldHost=head(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
AccountingStoragePass={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
MessageTimeout=3
ReturnToService=2
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
GresTypes=gpu
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStorageTRES=gres/gpu
JobAcctGatherType=jobacct_gather/linux
PriorityCalcPeriod=1
"""

DBD_CONF = """DbdHost=head
DbdAddr=127.0.0.1
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
PidFile={folder}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
"""

# A site that has run Slurm for a while, without Fatia.
LIVED_IN_CONF = """AccountingStorageEnforce=associations,limits,qos,safe
EnforcePartLimits=ALL
DefMemPerCPU=1024
PriorityType=priority/multifactor
PriorityWeightFairshare=100000
PriorityWeightAge=10000
PriorityWeightQOS=10000
PartitionName=DEFAULT TRESBillingWeights="CPU=1,Mem=0.25G,GRES/gpu=32"
PartitionName=gpu Nodes=gpu[1-2] Default=YES DefaultTime=4:00:00 MaxTime=7-0
PartitionName=debug Nodes=cpu1 DefaultTime=30 MaxTime=4:00:00 PriorityTier=2
"""
LIVED_IN = """modify qos normal set Priority=10 Flags=DenyOnLimit MaxTRESPU=mem=192G,gres/gpu=2
add qos long Priority=5 MaxWall=7-0 MaxTRESPU=gres/gpu=1 MaxSubmitJobsPU=9
add account vision,robotics QOS=normal DefaultQOS=normal
add account course Parent=robotics Fairshare=2 GrpTRES=gres/gpu=1
add user ana Account=vision QOS=normal,long
add user bruno,carla Account=robotics
add user hugo,ines Account=course
add user carla Account=vision Fairshare=3
"""


def slurm_version():
    """Such as (24, 11, 5)."""
    text = subprocess.run(["/usr/sbin/slurmd", "-V"], capture_output=True, text=True, check=True)
    return tuple(map(int, re.search(r"(\d+)\.(\d+)\.(\d+)", text.stdout).groups()))


def last_of_each_key(conf):
    """Nodes and partitions apart, a later line replaces an earlier one with the same key."""
    lines = {}
    for line in conf.splitlines():
        key = line.partition("=")[0]
        lines[line if key in ("NodeName", "NodeSet", "PartitionName") else key] = line
    return "".join(f"{line}\n" for line in lines.values() if not line.endswith("="))


class Cluster:
    def __init__(self, folder, name, nodes, conf):
        self.folder, self.name, self.nodes, self.processes = folder, name, nodes, {}
        self.environment = {"PATH": "/usr/sbin:/usr/bin", "SLURM_CONF": f"{folder}/slurm.conf"}
        (folder / "state").mkdir(parents=True)
        lines, gres = CONF.format(name=name, folder=folder), ""
        for port, (host, values) in enumerate(nodes.items(), 6821):
            node = Node(*values)
            lines += f"NodeName={host} NodeAddr=127.0.0.1 Port={port} Sockets=1 ThreadsPerCore=1"
            lines += f" CoresPerSocket={node.cpus} RealMemory={1024 * node.gigabytes}"
            lines += f" Features={node.features}" if node.features else ""
            lines += f" Gres=gpu:{node.gpu_type}:{node.gpus}\n" if node.gpus else "\n"
            if node.gpus:
                gres += f"NodeName={host} Name=gpu Type={node.gpu_type}"
                gres += f" File={folder}/gpu[0-{node.gpus - 1}]\n"
        for index in range(8):
            os.mknod(folder / f"gpu{index}", stat.S_IFCHR | 0o666, os.makedev(1, 3))
        (folder / "slurm.conf").write_text(last_of_each_key(lines + conf))
        if slurm_version() >= (24, 5):
            (folder / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
        (folder / "gres.conf").write_text(gres)
        (folder / "slurmdbd.conf").write_text(DBD_CONF.format(folder=folder))
        (folder / "slurmdbd.conf").chmod(0o600)

    def attempt(self, command, stdin=""):
        return subprocess.run(
            command,
            shell=True,
            env=self.environment,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            check=False,
        )

    def run(self, command, stdin=""):
        result = self.attempt(command, stdin)
        assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
        return result.stdout

    def launch(self, name, command, probe=None):
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                command.split(), env=self.environment, stdout=log, stderr=log, cwd=self.folder
            )
        if probe:
            until(lambda: self.attempt(probe).returncode == 0)

    def start(self, name):
        probes = {"slurmdbd": "sacctmgr -n list cluster", "slurmctld": "sinfo"}
        self.launch(name, f"{name} -D", probes[name])

    def stop(self, name, how=signal.SIGTERM):
        process = self.processes.pop(name)
        process.send_signal(how)
        process.wait(TIMEOUT)

    def boot(self, qos):
        at = self.folder
        self.run(f"mungekey -k {at}/munge.key")
        self.launch(
            "munged",
            f"munged -Ff --key-file={at}/munge.key --socket={at}/munge.socket"
            f" --pid-file={at}/munged.pid --seed-file={at}/munge.seed",
        )
        database = f"--no-defaults --user=root --datadir={at}/db --tmpdir={at}"
        database += " --innodb-log-file-size=16M"
        self.run(f"mariadb-install-db {database} --skip-test-db --debug-no-sync")
        admin = f"mariadb-admin --no-defaults --socket={at}/db.socket"
        self.launch(
            "mariadbd",
            f"mariadbd {database} --socket={at}/db.socket --bind-address=127.0.0.1"
            " --skip-grant-tables --innodb-flush-log-at-trx-commit=0 --debug-no-sync"
            " --loose-innodb-snapshot-isolation=OFF",  # it can end slurmdbd
            f"{admin} ping",
        )
        self.run(f"{admin} create slurm_acct_db")  # slurmdbd dies of making it in MariaDB 11.8
        self.start("slurmdbd")
        # From 24.11, slurmdbd misses root's associations if slurmctld adds the cluster.
        self.run("sacctmgr -i", f"add cluster {self.name}\n{qos}exit\n")
        self.start("slurmctld")
        for node in self.nodes:
            self.launch(node, f"slurmd -D -N {node}")
        until(lambda: self.run("scontrol -o show nodes").count("State=IDLE ") == len(self.nodes))

    def include(self):
        """Does what `fatia policy apply` tells an admin to."""
        conf, included = self.folder / "slurm.conf", self.folder / "fatia.conf"
        keys = "|".join(re.findall(r"(?m)^(\w+)=", included.read_text()))
        own = re.sub(rf"(?mi)^(({keys})=|Include ).*\n", "", conf.read_text())
        conf.write_text(f"{own}Include fatia.conf\n")
        self.restart()
        self.run("scontrol reconfigure")

    def restart(self):
        self.stop("slurmctld")
        self.start("slurmctld")

    def close(self):
        for name in reversed(list(self.processes)):
            self.stop(name, signal.SIGKILL)


class ClusterLab(Lab):
    """Its people have Slurm's commands, once it has a cluster."""

    cluster = None

    def boot(
        self, name="lab", nodes=NODES, conf="PartitionName=all Nodes=ALL Default=YES\n", qos=""
    ):
        self.cluster = Cluster(self.folder / "slurm", name, nodes, conf)
        self.environment.update(self.cluster.environment, PATH=f"{self.programs}/bin:/usr/bin")
        self.cluster.boot(qos)
        self.cluster.run("sacctmgr -i add user fatia account=root fairshare=0 adminlevel=admin")
        return self

    def boot_lived_in(self):
        self.boot(conf=LIVED_IN_CONF).cluster.run("sacctmgr -i", LIVED_IN + "exit\n")
        return self

    def exported(self):
        return self.admin.run("fatia policy export 2>/dev/null")

    def apply(self, policy, flags=""):
        self.write_policy(policy)
        result = self.admin.attempt(f"fatia policy apply {self.policy} --yes {flags} 2>&1")
        assert result.returncode == 0, result.stdout
        return result.stdout

    def diff(self, flags=""):
        result = self.admin.attempt(f"fatia policy diff {self.policy} {flags}")
        assert result.returncode == bool(result.stdout), result
        return result.stdout.splitlines()

    def follow(self, policy):
        """Starts the daemon, at its quickest."""
        policy = policy if "engine: slurm" in policy else f"{policy}\nengine: slurm"
        pace = "\nslurm:\n  interval: 1s\n"
        policy = policy.replace("\nslurm:\n", pace) if "\nslurm:\n" in policy else policy + pace
        return self.start(policy, flags="")

    def findings_named(self, name):
        checks = self.admin.report("doctor 2>/dev/null")["checks"]
        return [(check["state"], check["finding"]) for check in checks if check["name"] == name]

    def close(self):
        if not self.cluster:
            return super().close()
        try:
            if self.daemon and self.daemon.poll() is None:
                assert self.stop() == 0, self.log.read_text()
            self.cluster.run("squeue -h -o %A | xargs -r scancel")
            until(lambda: not self.queue())
        finally:
            self.cluster.close()
            for log in (self.log, self.cluster.folder / "slurmctld.log"):  # shown on a failure
                print(log.read_text()[-2000:] if log.exists() else "")
        self.daemon = None
        return super().close()
