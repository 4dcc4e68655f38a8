# The lab of 'make dashboard'. YOU stands for whoever runs it.
version: 1
cluster: aurora
admins: ["YOU"]

nodes:
  gpu1: {cpus: 128, memory: 1T, gpus: 8, gpu_type: l40s}

partitions:
  gpu: {default: true, default_time: 4h, max_time: 3d, default_memory_per_cpu: 4G}

billing: {cpu: 1, gpu: 32, memory_gb: 0.25}
fairshare: {half_life: 7d}

qos:
  normal: {default: true, max_time: 2d, per_user: {cpus: 64, gpus: 4}}
  long: {needs_grant: true, max_time: 3d, per_user: {gpus: 1}}
  interactive: {priority: 1, max_time: 4h, per_user: {cpus: 8, gpus: 1, running_jobs: 2}}

accounts:
  vision: {shares: 35, staff: 9, managers: ["YOU"]}
  robotics: {shares: 30, staff: 7, managers: [rafael]}
  language: {shares: 25, staff: 8, managers: [giulia]}
  course: {shares: 10, staff: 2, managers: [giulia]}

users:
  "YOU": {account: vision, quota: {gpu_hours: 2000}}
  camila: {supervisor: "YOU"}
  tomas: {supervisor: "YOU"}
  rafael: {account: robotics}
  noor: {supervisor: rafael}
  giulia: {account: language}
  kenji: {supervisor: giulia}
  luana: {account: course}

funding:
  - {node: gpu1, gpus: 2, cpus: 32, by: [vision]}
  - {node: gpu1, gpus: 2, cpus: 32, by: [vision, robotics]}

reservations:
  underuse: {below: 0} # imported jobs are measured only afterwards

yearly_shares: {staff: 0.5, past_usage: 0.3, funded_hardware: 0.2}

alerts:
  stalled: {over: 30d} # the pretend jobs only sleep

web:
  listen: 127.0.0.1:0
  notice: "A demo lab: its people, its GPUs and its six weeks of history are simulated."
