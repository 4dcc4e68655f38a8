// What the pages read of the API. docs/commands.md tells what each key means.
type View = import("preact").ComponentChildren;
type Page = { title: string; body: View };

type Resources = { cpus: number; memory_bytes: number; gpus: number };
type Drain = { reason: string; user: string; since: number };
type Forecast = { p10: number; p50: number; p90: number; first_guess: boolean };
type Factors = { fairshare: number; age: number; qos: number; size: number };
type Session = {
  cluster: string;
  user: string;
  admin: boolean;
  alerts: number;
  notice: string | null;
  stale?: { as_of: number | null };
  private?: string[];
};

type Job = Resources & {
  id: number;
  label: string;
  array_tasks: number | null;
  name: string;
  user: string;
  account: string;
  partition: string;
  qos: string;
  reservation: number | null;
  notice: string | null;
  state: string;
  reason: string;
  exclusive: boolean;
  time_limit_seconds: number | null;
  submit_time: number;
  start_time: number | null;
  end_time: number | null;
  planned_start: number | null;
  priority: number;
  fairshare: number;
  forecast?: Forecast | null;
  reason_text?: string | null;
  start_text?: string | null;
};
type Jobs = { running: number; waiting: number; jobs: Job[]; has_more: boolean };

type Gpu = {
  uuid: string;
  index: number;
  type: string | null;
  model: string | null;
  withheld: Drain | null;
  job: (Job & { private?: boolean }) | null;
};
type Machine = {
  name: string;
  total: Resources;
  allocated: Resources;
  reserved: Resources;
  drained: Drain | null;
  maintenance: boolean;
  gpus: Gpu[];
};
type Status = {
  running: number;
  waiting: number;
  nodes: Machine[];
  partitions: { name: string; down: Drain | null }[];
  reservations: Reservation[];
  stuck: Job[];
};
type GpuSample = {
  uuid: string;
  state: string;
  utilisation: number | null;
  memory_bytes: number | null;
  total_memory_bytes: number | null;
  watts: number | null;
  outsiders: { user: string }[];
};
type Top = { gpus: GpuSample[] };

// Which keys it has depends on its kind.
type Paragraph = { text: string; links: { kind: string; start: number; end: number }[] };
type Sentences = Record<"causes" | "ahead" | "start" | "plan" | "advice", Paragraph[]>;
type Priority = { factors: Factors; weights: Factors; nice: number };
type Why = {
  job: Job;
  sentences?: Sentences;
  forecast?: Forecast | null;
  can_never_start?: boolean;
  priority?: Priority;
  outcome?: { exit_code: number; signal: number; failure: string | null };
};

type Samples = { step_seconds: number; values: (number | null)[] } | null;
type Advice = { wants: string; resource: string; option: string | null; saving: number | null };
type Use = {
  job: Job;
  elapsed_seconds: number | null;
  measured_seconds: number | null;
  charge: number | null;
  cpu_seconds: number | null;
  max_memory_bytes: number | null;
  gpus: { index: number; utilisation: number | null; samples: Record<string, Samples> }[];
  samples: Record<string, Samples> | null;
  advice: Advice[];
};

type Member = { account: string; user: string | null };
type ShareValues = { factor: number | null; share: number; usage_fraction: number };
type Association = Member & ShareValues & { depth: number };
type Recovery = { account: string; time: number | null; points: { time: number; factor: number }[] };
type Fairshare = {
  algorithm: string;
  half_life_seconds: number;
  billing: { cpu: number; gpu: number; memory_gb: number; rule?: string };
  weights: Factors | null;
  associations: Association[];
  recovery: Recovery[];
};
type ShareHistory = { associations: (Member & { points: (ShareValues & { time: number })[] })[] };

type Days = { start: string; end: string };
type Reservation = Resources &
  Days & {
    id: number | string;
    external?: boolean;
    recurrences?: Days[];
    state: string;
    maintenance: boolean;
    group: string;
    requester: string;
    purpose: string;
    notes: string | null;
    users: string[];
    accounts: string[];
    nodes: (Resources & { name: string })[];
    start_time: number;
    end_time: number;
    closed: { by: string; time: number; reason: string | null } | null;
    renewal: Days | null;
    approvals: { group: string | null; managers: string[]; by: string | null }[];
    you_may: string[];
    warnings: string[];
    use: {
      gpu_hours: number;
      reserved_gpu_hours: number;
      cpu_hours: number;
      reserved_cpu_hours: number;
      fraction: number | null;
      measured_fraction: number | null;
    } | null;
  };
type Reservations = { reservations: Reservation[] };
type Funding = {
  funding: { node: string | null; partition: string | null; gpus: number; cpus: number; by: string[] }[];
  earliest_with_notice: Days;
};

type Grant = {
  user: string;
  qos: string;
  state: string;
  until: string | null;
  reason: string | null;
  decision_reason: string | null;
};
type Qos = {
  name: string;
  default: boolean;
  allowed: boolean;
  needs_grant: boolean;
  grant: Grant | null;
  usage_factor: number;
  max_time_seconds: number | null;
  per_user: Record<string, number>;
};
type Quota = {
  limit_gpu_hours: number | null;
  used_gpu_hours: number;
  held_gpu_hours: number;
  available_gpu_hours: number;
};
type Account = {
  name: string;
  default: boolean;
  ends: string | null;
  managers: string[];
  partitions: string[];
  storage: { path: string } | null;
};
type Whoami = {
  user: string;
  admin: boolean;
  manages: string[];
  supervisor: string | null;
  responsible: string | null;
  expires: string | null;
  refusal: string | null;
  accounts: Account[];
  qos: Qos[];
  quota: Quota | null;
};
type Alert = { id: number; time: number; job: string | null; title: string; message: string };

type Figures = {
  jobs: number;
  reserved_gpu_hours: number;
  reserved_cpu_hours: number;
  gpu_efficiency: number | null;
  cpu_efficiency: number | null;
  charge: number;
  mean_wait_seconds: number | null;
  median_wait_seconds: number | null;
  p90_wait_seconds: number | null;
};
type Grouping = "account" | "user" | "qos" | "month";
type Demand = { month: string; demand: number; low?: number; high?: number };
type Capacity = { capacity: number; months: Demand[]; projection: Demand[] };
type UseReport = {
  by: Grouping;
  rows: (Figures & Record<Grouping, string>)[];
  total: Figures;
  capacity: { gpus: Capacity | null; cpus: Capacity | null };
};
type Score = { jobs: number; hit_rate: number | null; p90_coverage: number | null; mae_s: number | null };
type Accuracy = Score & { by_forecast_wait: Record<string, Score> };
type Criteria = { staff: number; past_usage: number; funded_hardware: number };
type Proposal = {
  year: number;
  policy_weights: Criteria;
  accounts: { account: string; fractions: Criteria | null; current_fraction: number; fraction: number }[];
};
type Rules = { sections: { title: string; paragraphs: string[]; table: string[][] | null }[] };
