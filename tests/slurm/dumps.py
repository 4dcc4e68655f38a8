"""All that sacctmgr and scontrol show of a cluster, and a check of a printed diff against it.

Nothing here runs Fatia. A dump maps each item, named as a diff names it, to its settings."""

import re

from cluster import slurm_version

LIMITS = (
    "GrpJobs,GrpJobsAccrue,GrpSubmit,GrpWall,GrpTRES,GrpTRESMins,GrpTRESRunMins,MaxWall,MaxTRES,"
    "MaxTRESPerNode,MaxTRESMins,MinPrioThreshold,Priority"
)
ASSOCIATION = (
    f"Cluster,Account,User,Partition,ParentName,Fairshare,QOS,DefaultQOS,{LIMITS},MaxJobs,"
    "MaxJobsAccrue,MaxSubmit,MaxTRESRunMins"
)
QOS = (
    f"Name,Description,Flags,UsageFactor,UsageThreshold,LimitFactor,GraceTime,Preempt,{LIMITS},"
    "PreemptMode,PreemptExemptTime,MinTRES,MaxTRESPU,MaxTRESPA,MaxTRESRunMinsPU,MaxTRESRunMinsPA,"
    "MaxJobsPU,MaxJobsPA,MaxSubmitJobsPU,MaxSubmitJobsPA,MaxJobsAccruePU,MaxJobsAccruePA"
)
NODE = ("CPUTot", "RealMemory", "Gres", "AvailableFeatures", "Weight")
LISTS = (
    r"QOS|Flags|Coordinators|Preempt|PriorityFlags|AccountingStorage(Enforce|TRES)"
    r"|(Grp|Max|Min)TRES\w*"
)
NOTHING = {"", "unset", "(null)", "N/A", "None", "NONE", "UNLIMITED", "ALL", "NO", "cluster"}
# These follow from other settings, or from the time.
DERIVED = {"TotalCPUs", "TotalNodes", "TRES", "BOOT_TIME", "HASH_VAL", "NEXT_JOB_ID"}


def hosts(text):
    for prefix, ranges in re.findall(r"([^,\[]+)(?:\[([^\]]*)\])?", text):
        if not ranges:
            yield prefix
        for first, last in re.findall(r"(\d+)(?:-(\d+))?", ranges):
            yield from (f"{prefix}{number}" for number in range(int(first), int(last or first) + 1))


def canonical(key, text):
    """One value for the ways in which Slurm and Fatia spell it; None if it is not set."""
    if key == "DefaultTime" and text == "UNLIMITED":
        return text
    if text in NOTHING or (key, text) == ("GraceTime", "00:00:00"):
        return None
    if clock := re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+)", text):
        parts = zip(clock.groups("0"), (86400, 3600, 60, 1), strict=True)
        return sum(int(part) * seconds for part, seconds in parts) or None
    if size := re.fullmatch(r"(\d+(?:\.\d+)?)([MGT]?)( sec)?", text):
        return float(size[1]) * 1024 ** "MGT".find(size[2] or "M")
    if key in ("Nodes", "AllowAccounts", "AllowQos", "DenyQos"):
        return frozenset(hosts(text))
    return text


def settings(pairs):
    """Each entry of a list is a setting of its own."""
    found = {}
    for key, text in pairs:
        if re.fullmatch(LISTS, key) and text not in NOTHING:
            for name, _, value in (entry.partition("=") for entry in text.split(",")):
                found[f"{key} {name}"] = canonical(key, value or "yes")
        elif key not in DERIVED:
            found[key] = canonical(key, text)
    return {key: value for key, value in found.items() if value is not None}


def table(cluster, what, columns):
    rows = cluster.run(f"sacctmgr -nP show {what} format={columns}").splitlines()
    return [dict(zip(columns.split(","), row.split("|"), strict=True)) for row in rows]


def associations(cluster, options=""):
    found = {}
    comment = ",Comment" if slurm_version() >= (23, 2) else ""
    for row in table(cluster, f"association {options}", ASSOCIATION + comment):
        where, account, user, partition = (row.pop(key) for key in ASSOCIATION.split(",")[:4])
        name = f"user {user} in {account}" if user else f"account {account}"
        name += f" for partition {partition}" if partition else ""
        name += "" if where == cluster.name else f" on {where}"
        row["Parent"] = row.pop("ParentName")
        found[name] = settings(row.items())
    return found


def own_settings(cluster):
    """Of each association, what it does not inherit."""
    return associations(cluster, "WOPLimits WithRawQOSLevel")


def accounting(cluster):
    found = associations(cluster)
    for row in table(cluster, "qos", QOS):
        name = row.pop("Name")
        found[f"qos {name}"] = settings(row.items())
    for row in table(cluster, "user", "User,DefaultAccount,DefaultWCKey,AdminLevel"):
        name = row.pop("User")
        found[f"user {name}"] = settings(row.items())
    for row in table(cluster, "account WithCoord", "Account,Description,Organization,Coordinators"):
        name = row.pop("Account")
        found.setdefault(f"account {name}", {}).update(settings(row.items()))
    return found


def dump(cluster):
    found = accounting(cluster)
    for kind in ("partition", "reservation", "node"):
        for line in cluster.run(f"scontrol --all --oneliner show {kind}").splitlines():
            if pairs := re.findall(r"(\w+)=(\S*)", line):
                kept = [pair for pair in pairs[1:] if kind != "node" or pair[0] in NODE]
                found[f"{kind} {pairs[0][1]}"] = settings(kept)
    config = cluster.run("scontrol show config")
    found["slurm.conf"] = settings(re.findall(r"(?m)^(\S+) += (.*?) *$", config))
    return found


def read_diff(lines):
    """Maps each item to its verb, and to the values before and after of each setting."""
    printed = {}
    for line in lines:
        head, _, rest = line.partition(": ")
        verb, item = head.split(" ", 1)
        changes = {}
        for entry in filter(None, rest.split("; ")):
            if entry[0] in "+-":
                changes[entry[1:]] = (None, "yes") if entry[0] == "+" else ("yes", None)
            elif verb == "add":
                key, value = entry.rsplit(" ", 1)
                changes[key] = (None, canonical(key, value))
            else:
                key, old, _, new = entry.rsplit(" ", 3)
                changes[key] = (canonical(key, old), canonical(key, new))
        printed[item] = (verb, changes)
    return printed


def differences(before, after):
    """In the format that read_diff returns."""
    found = {item: ("remove", {}) for item in before.keys() - after.keys()}
    for item, new in after.items():
        old = before.get(item, {})
        changes = {key: (old.get(key), new.get(key)) for key in old.keys() | new.keys()}
        changes = {key: pair for key, pair in changes.items() if pair[0] != pair[1]}
        if changes or item not in before:
            found[item] = ("change" if item in before else "add", changes)
    return found


def assert_differ_by(lines, before, after):
    printed, real = read_diff(lines), differences(before, after)
    for item, (verb, changes) in real.items():
        if verb == "add" and item in printed:  # the rest is Slurm's defaults, or inherited
            real[item] = (verb, {key: changes.get(key) for key in printed[item][1]})
        elif changes.get("DefMemPerCPU", (0,))[0] is None:  # it had the cluster's
            changes["DefMemPerCPU"] = (
                before["slurm.conf"]["DefMemPerCPU"],
                changes["DefMemPerCPU"][1],
            )
    wrong = {
        item: {"printed": printed.get(item), "real": real.get(item)}
        for item in printed.keys() | real.keys()
        if printed.get(item) != real.get(item)
    }
    assert not wrong, "\n".join(f"{item}: {sides}" for item, sides in wrong.items())
