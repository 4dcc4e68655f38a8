# A GPU lab: one server, three groups, long jobs on request, and a course with fixed quotas.
# docs/policy.md explains every key.
version: 1
cluster: lab
timezone: America/Sao_Paulo
admins: [gil]

nodes:
  gpu1:
    cpus: 192
    memory: 512G
    gpus: 6
    gpu_type: l40s
    keep_per_gpu: {cpus: 4, memory: 16G} # jobs without GPUs leave this much for each free GPU

partitions:
  l40s: {default: true, default_time: 4h, default_memory_per_cpu: 2G}
  debug: {gpus: false, default_time: 30m, max_time: 1h}

billing: {cpu: 1, gpu: 32, memory_gb: 0.25} # per hour reserved, whether used or not

fairshare:
  half_life: 7d

qos:
  normal:
    default: true
    max_time: 2d
    per_user: {cpus: 96, memory: 192G, gpus: 2, running_jobs: 50}
  long:
    needs_grant: true # see 'fatia grant --help'
    max_time: 7d
    per_user: {cpus: 48, memory: 96G, gpus: 1, running_jobs: 8}
  interactive:
    priority: 1
    max_time: 4h
    per_user: {cpus: 8, memory: 32G, gpus: 1, running_jobs: 2}

accounts: # equal shares, whatever the number of members
  vision: {}
  robotics: {}
  language: {}
  course: {managers: [bruno]}

users:
  ana: {account: vision}
  bruno: {account: robotics}
  carla: {supervisor: bruno}
  davi: {supervisor: bruno, also: [language]}
  elisa: {account: language}
  hugo: {account: course, quota: {gpu_hours: 50}}
  ines: {account: course, quota: {gpu_hours: 50}}
