"""Invented people, the jobs that they submit, and what those would be measured to use."""

import math
import random
from dataclasses import dataclass

HOUR, DAY, GIB = 3600, 86400, 1 << 30
STEPS = 96

# Each one's group, jobs on a working day, usual hours, and the names of their jobs.
HABITS = {
    "YOU": ("vision", 2.2, 5, ["vit-finetune", "segment-sweep", "eval-coco"]),
    "camila": ("vision", 2.2, 5, ["diffusion-256", "depth-ablation"]),
    "tomas": ("vision", 2.5, 1.5, ["nerf-garden", "track-baseline"]),
    "rafael": ("robotics", 1.6, 6, ["grasp-policy", "sim2real"]),
    "noor": ("robotics", 3.5, 2, ["ppo-quadruped", "slam-replay"]),
    "giulia": ("language", 0.9, 9, ["pretrain-1b", "lora-it"]),
    "kenji": ("language", 2.0, 3, ["rerank-train", "asr-distil"]),
    "luana": ("course", 2.5, 0.7, ["homework-3", "final-project"]),
}


@dataclass
class Job:
    user: str
    name: str
    gpus: int
    cpus: int
    gigabytes: int
    limit: int
    seconds: int
    submit: int
    start: int = 0

    @property
    def account(self) -> str:
        return HABITS[self.user][0]


def invent_job(dice: random.Random, user: str, submit: int) -> Job:
    _, _, hours, names = HABITS[user]
    seconds = int(min(dice.lognormvariate(math.log(hours * HOUR), 0.7), 40 * HOUR))
    limit = next(h * HOUR for h in (1, 2, 4, 8, 12, 24, 48) if h * HOUR > seconds * 1.15)
    gpus = dice.choice([1, 1, 1, 2, 2, 4] if hours > 4 else [1, 1, 1, 2])
    memory = gpus * dice.choice([32, 64])
    return Job(user, dice.choice(names), gpus, 8 * gpus, memory, limit, seconds, submit)


def invent_history(dice: random.Random, since: int, until: int) -> list[Job]:
    """Each group has a deadline of its own, in whose week it works twice as hard."""
    deadlines = {"vision": 0.9, "robotics": 0.3, "language": 0.6, "course": 0.75}
    jobs = []
    for hour in range(since, until, HOUR):
        progress = (hour - since) / (until - since)
        pace = (1.7 if 8 <= hour % DAY // HOUR < 20 else 0.3) / 24
        for user, (account, daily, _, _) in HABITS.items():
            rush = 0.8 + 1.6 * math.exp(-(((progress - deadlines[account]) / 0.1) ** 2))
            if dice.random() < daily * pace * rush:
                jobs.append(invent_job(dice, user, hour + dice.randrange(HOUR)))
    return sorted(jobs, key=lambda job: job.submit)


def invent_trace(dice: random.Random, level: float, jitter: float) -> list[float]:
    """It loads its data, and then trains, with a pause for each checkpoint."""
    return [
        level * min(1, (step + 1) / 5) * (1 - jitter * (2.5 if step % 24 == 23 else dice.random()))
        for step in range(STEPS)
    ]
