# A physics department: research sectors whose shares a board sets each year, and a funded project.
# docs/accounts.md explains how to run it.
version: 1
cluster: physics
timezone: Europe/Rome
admins: [gil]

nodes:
  hpc1: {cpus: 128, memory: 512G, gpus: 4, gpu_type: a100}

partitions:
  general: {default: true, default_time: 12h, max_time: 7d}
  survey: {accounts: [survey], default_time: 1d, max_time: 30d}

fairshare:
  algorithm: fair_tree # a sector's use counts against all its members
  half_life: 14d

accounts: # these shares apply until 'fatia shares approve'
  theory: {shares: 30, staff: 12, managers: [ana]}
  astro: {shares: 30, staff: 6, managers: [bruno]}
  matter: {shares: 20, staff: 6, managers: [elisa]}
  survey:
    project: true # charged only with --account=survey, and outside the yearly shares
    shares: 20
    managers: [bruno]
    ends: 2045-12-31
    storage: {path: /data/survey, size: 20T}

yearly_shares: {staff: 0.5, past_usage: 0.5}

users:
  ana: {account: theory}
  bruno: {account: astro, also: [survey]}
  elisa: {account: matter}
  carla: {supervisor: ana}
  davi: {supervisor: bruno, also: [survey]}
  hugo: {responsible: bruno, purpose: calibrating the survey's camera, expires: 2045-06-30}
