# The site of test_formats.py. It uses every setting that adds a key to a report.
version: 1
cluster: formats
timezone: Europe/Rome
admins: [gil]

nodes:
  gpu1: {cpus: 64, memory: 256G, gpus: 4, gpu_type: l40s, keep_per_gpu: {cpus: 4, memory: 8G}}

partitions:
  gpu: {default: true, default_time: 4h, default_memory_per_cpu: 1G}
  debug: {gpus: false, default_time: 30m, max_time: 1h, accounts: [vision]}

billing: {cpu: 1, gpu: 32, memory_gb: 0.25}

qos:
  normal: {default: true, per_user: {cpus: 128, gpus: 8}}
  small: {max_time: 3d, per_user: {cpus: 2, memory: 8G, gpus: 1, running_jobs: 2}}
  long: {needs_grant: true}

accounts:
  vision: {managers: [ana], staff: 3, storage: {path: /usr/share/misc, size: 1T}}
  robotics: {managers: [bruno], staff: 1}
  survey: {project: true, managers: [bruno], ends: 2045-12-31}

yearly_shares: {staff: 0.5, past_usage: 0.5}

users:
  ana: {account: vision, also: [survey]}
  bruno: {account: robotics}
  carla: {supervisor: bruno, quota: {gpu_hours: 10}}
  davi: {supervisor: ana}
  hugo: {responsible: bruno, purpose: a visit, expires: 2045-06-30}

funding:
  - {node: gpu1, gpus: 2, cpus: 16, by: [vision]}
  - {node: gpu1, gpus: 1, cpus: 8, by: [vision, robotics]}

reservations: {notice: 1d, min_length: 1d}

priority: {promise_after: 1d}
