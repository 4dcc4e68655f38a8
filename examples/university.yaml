# A university's machine. Groups buy hardware, everyone shares it, and a buyer may reserve its part.
# docs/reservations.md explains how to run it.
version: 1
cluster: campus
timezone: Europe/Rome
admins: [gil]

nodes:
  gpu1: {cpus: 128, memory: 1T, gpus: 8, gpu_type: h100}

partitions:
  gpu: {default: true, default_time: 4h, max_time: 3d}

qos:
  normal:
    per_user: {cpus: 32, gpus: 2} # these caps apply outside reservations

accounts:
  vision: {managers: [ana]}
  robotics: {managers: [bruno]}
  language: {managers: [elisa]}

users:
  ana: {account: vision}
  carla: {supervisor: ana}
  bruno: {account: robotics}
  davi: {supervisor: bruno}
  elisa: {account: language}
  hugo: {supervisor: elisa}

funding: # the university paid for the rest, which cannot be reserved
  - {node: gpu1, gpus: 2, cpus: 32, by: [vision]}
  - {node: gpu1, gpus: 2, cpus: 32, by: [vision, robotics]}

reservations:
  notice: 7d
  min_length: 14d
  latest_end: end_of_next_month
