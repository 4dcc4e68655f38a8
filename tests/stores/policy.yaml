# The site of format-5.sql and later. It uses everything that leaves a record.
version: 1
cluster: fixture
timezone: Europe/Rome
admins: [gil]

nodes:
  gpu1: {cpus: 64, memory: 256G, gpus: 3, gpu_type: l40s}

partitions:
  gpu: {default: true, default_time: 4h, default_memory_per_cpu: 2G}
  debug: {gpus: false, default_time: 30m}

billing: {cpu: 1, gpu: 32, memory_gb: 0.25}

qos:
  normal: {default: true}
  long: {needs_grant: true}

accounts:
  vision: {managers: [ana], staff: 3}
  robotics: {managers: [bruno], staff: 1}

yearly_shares: {staff: 1, past_usage: 0}

users:
  ana: {account: vision}
  bruno: {account: robotics}
  carla: {supervisor: bruno, quota: {gpu_hours: 10}}

funding:
  - {node: gpu1, gpus: 2, cpus: 32, by: [vision]}
