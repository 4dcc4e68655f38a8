-- Made by make.py, under policy.yaml: a row in every table.
PRAGMA application_id = 1178686537;
PRAGMA user_version = 5;
BEGIN TRANSACTION;
CREATE TABLE alerts (  id INTEGER PRIMARY KEY, time INTEGER, kind TEXT, recipients BLOB, job TEXT,  title TEXT, message TEXT, series TEXT, array INTEGER, closes_at INTEGER, count INTEGER,  plural TEXT, others BLOB);
INSERT INTO "alerts" VALUES(1,2230200001780310,'near_time_limit',X'616E6100','1','Job 1 (train) has used 90% of its time limit','It will be stopped at 2040-09-02 14:05, in 4m58s. Have it save its work, or ask an admin for ''scontrol update JobId=1 TimeLimit+=60''.','near_time_limit 0 ana ',0,0,1,'jobs are near their time limit',NULL);
INSERT INTO "alerts" VALUES(2,2230200001865418,'job_failed',X'6272756E6F00','2','Job 2 (broken) failed','It exited with code 3. See its log, /tmp/fatia-test-g283s5hx/home/bruno/slurm-2.out. It ran for 0s, kept 10% of 1 CPU busy, and used 2.8M of its 2G of memory; ''fatia job 2'' says more.','job_failed 0 bruno ',0,0,1,'jobs failed',NULL);
INSERT INTO "alerts" VALUES(3,2230200001915779,'job_ended',X'6361726C6100','3','Job 3 (done) completed','It exited with code 0. It ran for 0s, kept 12% of 1 CPU busy, and used 2.8M of its 2G of memory; ''fatia job 3'' says more.','job_ended 0 carla ',0,0,1,'jobs completed',NULL);
INSERT INTO "alerts" VALUES(4,2230200002068278,'grant_decided',X'616E6100',NULL,'Your QoS long was granted','gil decided so: "thesis". Submit with --qos=long.',NULL,0,0,1,NULL,NULL);
INSERT INTO "alerts" VALUES(5,2230200002122622,'reservation_requested',X'616E610067696C00726F6F7400',NULL,'Reservation 1 awaits your approval','It is for 21 CPUs, 87381M of memory, 1 GPU, of vision, from 2040-10-01 to 2040-10-20: "deadline". See ''fatia reservation show 1'', and answer with ''approve 1'' or ''reject 1''.','reservation_requested 0 ana,gil,root ',0,0,1,'reservations await your approval',NULL);
CREATE TABLE allotments (  key INTEGER PRIMARY KEY, year INTEGER, approved_at INTEGER, approved_by TEXT,  starts INTEGER, account TEXT, parent TEXT, is_project INTEGER,  amount_staff REAL, amount_past_usage REAL, amount_funded_hardware REAL,  fraction_staff REAL, fraction_past_usage REAL, fraction_funded_hardware REAL,  weight_staff REAL, weight_past_usage REAL, weight_funded_hardware REAL,  [current] REAL, blend REAL, adjusted REAL, shares INTEGER);
INSERT INTO "allotments" VALUES(1,2041,2230200002104543,'gil',745096,'robotics','root',0,1.0,7.35416666666666607888e-05,0.0,0.25,1.08133308163856094836e-06,0.0,1.0,0.0,0.0,0.5,0.25,-1.0,5000);
INSERT INTO "allotments" VALUES(2,2041,2230200002104543,'gil',745096,'vision','root',0,3.0,68.010114915,96.0,0.75,9.9999891866691836828e-01,1.0,1.0,0.0,0.0,0.5,0.75,-1.0,15000);
CREATE TABLE audit (  id INTEGER PRIMARY KEY, time INTEGER, actor TEXT, [action] TEXT, subject TEXT,  detail TEXT, reason TEXT, concerns TEXT);
INSERT INTO "audit" VALUES(1,2230192800710542,'fatiad','policy add','account robotics','shares 1; managers bruno; staff 1',NULL,NULL);
INSERT INTO "audit" VALUES(2,2230192800710573,'fatiad','policy add','account vision','shares 1; managers ana; staff 3',NULL,NULL);
INSERT INTO "audit" VALUES(3,2230192800710578,'fatiad','policy add','funding','node gpu1; gpus 2; cpus 32; by vision',NULL,NULL);
INSERT INTO "audit" VALUES(4,2230192800710582,'fatiad','policy add','policy','SHA-256 a261d792a5254abc; admins gil',NULL,NULL);
INSERT INTO "audit" VALUES(5,2230192800710584,'fatiad','policy add','user ana','account vision',NULL,'ana');
INSERT INTO "audit" VALUES(6,2230192800710587,'fatiad','policy add','user bruno','account robotics',NULL,'bruno');
INSERT INTO "audit" VALUES(7,2230192800710590,'fatiad','policy add','user carla','account robotics; supervisor bruno; quota 10 GPU-hours',NULL,'carla');
INSERT INTO "audit" VALUES(8,2230200001804347,'root','job cancel','user ana','job 1',NULL,'ana');
INSERT INTO "audit" VALUES(9,2230200002068278,'gil','grant add','user ana','QoS long','thesis','ana');
INSERT INTO "audit" VALUES(10,2230200002084418,'gil','quota add','user carla','+5 GPU-hours, to 15 in all',NULL,'carla');
INSERT INTO "audit" VALUES(11,2230200002104543,'gil','shares approve','shares 2041','from 2041-01-01: robotics 5000, vision 15000',NULL,NULL);
INSERT INTO "audit" VALUES(12,2230200002122622,'ana','reservation request','reservation 1','21 CPUs, 87381M of memory, 1 GPU on gpu1, for vision, 2040-10-01 to 2040-10-20','deadline',NULL);
INSERT INTO "audit" VALUES(13,2230200002137928,'gil','reservation approve','reservation 1','as an admin',NULL,NULL);
INSERT INTO "audit" VALUES(14,2230200002156226,'gil','admin drain','partition debug','no job starts','no reason given',NULL);
INSERT INTO "audit" VALUES(15,2230200002176461,'gil','admin metrics-token','metrics','a new token, in place of any other',NULL,NULL);
CREATE TABLE forecasts (  subject_id INTEGER, subject_task INTEGER, sighting INTEGER, made INTEGER,  prospect_early INTEGER, prospect_likely INTEGER, prospect_late INTEGER,  traits TEXT, guess REAL, weight REAL,  PRIMARY KEY (subject_id, subject_task, sighting)) WITHOUT ROWID;
INSERT INTO "forecasts" VALUES(7,-1,0,2230200002051939,2240607600000000,2240607600000000,2240607600000000,NULL,0.0,0.0);
CREATE TABLE gpu_uses (  run INTEGER REFERENCES runs, place INTEGER, uuid TEXT, [index] INTEGER,  seconds REAL, busy_seconds REAL, peak_memory REAL, joules REAL, metered_seconds REAL,  counter REAL, counted_at REAL, PRIMARY KEY (run, place)) WITHOUT ROWID;
INSERT INTO "gpu_uses" VALUES(1,0,'GPU-a',0,7201.068264,5760.8546112,2147483648.0,1.44021360929870605466e+06,7.20106826399999954465e+03,86339919278.4093,7201.070991);
CREATE TABLE grants (  id INTEGER PRIMARY KEY, decided INTEGER, user TEXT, qos TEXT, until INTEGER,  asked_at INTEGER, decided_at INTEGER, reason TEXT, decided_by TEXT, note TEXT);
INSERT INTO "grants" VALUES(1,1,'ana','long',0,0,2230200002068278,NULL,'gil','thesis');
CREATE TABLE inbox (  user TEXT, alert INTEGER, is_cleared INTEGER, PRIMARY KEY (user, alert)) WITHOUT ROWID;
INSERT INTO "inbox" VALUES('ana',1,0);
INSERT INTO "inbox" VALUES('ana',4,0);
INSERT INTO "inbox" VALUES('ana',5,0);
INSERT INTO "inbox" VALUES('bruno',2,0);
INSERT INTO "inbox" VALUES('carla',3,0);
INSERT INTO "inbox" VALUES('gil',5,0);
INSERT INTO "inbox" VALUES('root',5,0);
CREATE TABLE known_gpus (uuid TEXT, model TEXT, [index] INTEGER);
INSERT INTO "known_gpus" VALUES('GPU-a','NVIDIA L40S',0);
INSERT INTO "known_gpus" VALUES('GPU-b','NVIDIA L40S',1);
INSERT INTO "known_gpus" VALUES('GPU-c','NVIDIA L40S',2);
CREATE TABLE logins (  digest TEXT PRIMARY KEY, kind INTEGER, user TEXT, uid INTEGER, expires INTEGER) WITHOUT ROWID;
INSERT INTO "logins" VALUES('ee84101db9d5b05cdada3eb7ae2f0a73e0c50e56d21d58cd0334b97b9db9d9fc',2,'',0,9223372036854775807);
CREATE TABLE notes (subject TEXT PRIMARY KEY, text TEXT);
INSERT INTO "notes" VALUES('boot','1798500405412090 dc3bbc1d-0729-4483-994c-e2552bef0482+0');
CREATE TABLE outbox (  key INTEGER PRIMARY KEY, alert INTEGER, outlet INTEGER, address TEXT, due INTEGER);
INSERT INTO "outbox" VALUES(1,1,1,NULL,2230200001780310);
INSERT INTO "outbox" VALUES(2,2,1,NULL,2230200001865418);
INSERT INTO "outbox" VALUES(3,3,1,NULL,2230200001915779);
INSERT INTO "outbox" VALUES(4,4,1,NULL,2230200002068278);
INSERT INTO "outbox" VALUES(5,5,1,NULL,2230200002122622);
CREATE TABLE pauses (  is_partition INTEGER, name TEXT, reason TEXT, user TEXT, since INTEGER,  PRIMARY KEY (is_partition, name)) WITHOUT ROWID;
INSERT INTO "pauses" VALUES(1,'debug','no reason given','gil',2230200002156226);
CREATE TABLE payloads (  key INTEGER PRIMARY KEY, expires INTEGER,  script TEXT, arguments BLOB, environment BLOB, submit_dir TEXT,  umask INTEGER, open_mode INTEGER);
INSERT INTO "payloads" VALUES(1,2230200301816260,'#!/bin/sh
echo $$ >$SLURM_JOB_ID.pid; sleep 1000
',X'',X'504154483D2F7573722F6C6F63616C2F62696E3A2F7573722F62696E3A2F62696E00484F4D453D2F6E6F6E6578697374656E7400555345523D616E61004C4F474E414D453D616E61005348454C4C3D2F62696E2F736800534C55524D5F4558504F52545F454E563D4E4F4E4500','/tmp/fatia-test-g283s5hx/home/ana',18,0);
INSERT INTO "payloads" VALUES(2,2230200301865247,'#!/bin/sh
exit 3
',X'',X'504154483D2F7573722F6C6F63616C2F62696E3A2F7573722F62696E3A2F62696E00484F4D453D2F6E6F6E6578697374656E7400555345523D6272756E6F004C4F474E414D453D6272756E6F005348454C4C3D2F62696E2F736800534C55524D5F4558504F52545F454E563D4E4F4E4500','/tmp/fatia-test-g283s5hx/home/bruno',18,0);
INSERT INTO "payloads" VALUES(3,2230200301915614,'#!/bin/sh
true
',X'',X'504154483D2F7573722F6C6F63616C2F62696E3A2F7573722F62696E3A2F62696E00484F4D453D2F6E6F6E6578697374656E7400555345523D6361726C61004C4F474E414D453D6361726C61005348454C4C3D2F62696E2F736800534C55524D5F4558504F52545F454E563D4E4F4E4500','/tmp/fatia-test-g283s5hx/home/carla',18,0);
INSERT INTO "payloads" VALUES(4,NULL,'#!/bin/sh
echo $$ >$SLURM_JOB_ID.pid; sleep 1000
',X'',X'504154483D2F7573722F6C6F63616C2F62696E3A2F7573722F62696E3A2F62696E00484F4D453D2F6E6F6E6578697374656E7400555345523D6272756E6F004C4F474E414D453D6272756E6F005348454C4C3D2F62696E2F736800534C55524D5F4558504F52545F454E563D4E4F4E4500','/tmp/fatia-test-g283s5hx/home/bruno',18,0);
INSERT INTO "payloads" VALUES(5,NULL,'#!/bin/sh
true
',X'',X'504154483D2F7573722F6C6F63616C2F62696E3A2F7573722F62696E3A2F62696E00484F4D453D2F6E6F6E6578697374656E7400555345523D616E61004C4F474E414D453D616E61005348454C4C3D2F62696E2F736800534C55524D5F4558504F52545F454E563D4E4F4E4500','/tmp/fatia-test-g283s5hx/home/ana',18,0);
INSERT INTO "payloads" VALUES(6,NULL,'#!/bin/sh
true
',X'',X'504154483D2F7573722F6C6F63616C2F62696E3A2F7573722F62696E3A2F62696E00484F4D453D2F6E6F6E6578697374656E7400555345523D616E61004C4F474E414D453D616E61005348454C4C3D2F62696E2F736800534C55524D5F4558504F52545F454E563D4E4F4E4500','/tmp/fatia-test-g283s5hx/home/ana',18,0);
INSERT INTO "payloads" VALUES(7,NULL,'#!/bin/sh
true
',X'',X'504154483D2F7573722F6C6F63616C2F62696E3A2F7573722F62696E3A2F62696E00484F4D453D2F6E6F6E6578697374656E7400555345523D616E61004C4F474E414D453D616E61005348454C4C3D2F62696E2F736800534C55524D5F4558504F52545F454E563D4E4F4E4500','/tmp/fatia-test-g283s5hx/home/ana',18,0);
CREATE TABLE pieces (  key INTEGER PRIMARY KEY, reservation INTEGER REFERENCES reservations, node TEXT,  funders BLOB, gpu_type TEXT, size_cpus INTEGER, size_memory INTEGER, size_gpus INTEGER);
INSERT INTO "pieces" VALUES(1,1,'gpu1',X'766973696F6E00','l40s',0,0,1);
INSERT INTO "pieces" VALUES(2,1,'gpu1',X'766973696F6E00',NULL,16,0,0);
INSERT INTO "pieces" VALUES(3,1,'gpu1',NULL,NULL,5,91625619456,0);
CREATE TABLE reservations (  id INTEGER PRIMARY KEY, decided INTEGER, is_maintenance INTEGER, requester TEXT,  [group] TEXT, purpose TEXT, notes TEXT, users BLOB, accounts BLOB,  nodes BLOB, partition TEXT, gpus INTEGER, cpus INTEGER,  period_from INTEGER, period_until INTEGER, renewals INTEGER, renewal_until INTEGER,  request_asked_at INTEGER, request_roles BLOB, request_approvers BLOB,  renewal_asked_at INTEGER, renewal_roles BLOB, renewal_approvers BLOB,  approved_at INTEGER, closed_at INTEGER, closed_by TEXT, reason TEXT);
INSERT INTO "reservations" VALUES(1,0,0,'ana','vision','deadline',NULL,NULL,X'766973696F6E00',X'6770753100',NULL,1,0,2232655200000000,2234383200000000,0,0,2230200002122622,X'726F6F7400',X'67696C00',0,NULL,NULL,0,0,NULL,NULL);
CREATE TABLE runs (  key INTEGER PRIMARY KEY,  source TEXT NOT NULL DEFAULT 'local', id INTEGER NOT NULL,  submit_time INTEGER NOT NULL, attempt INTEGER NOT NULL DEFAULT 0,  superseded INTEGER, payload_key INTEGER, kind INTEGER, submit_line TEXT,  uid INTEGER, gid INTEGER, user TEXT, account TEXT, qos TEXT, partition TEXT,  name TEXT, comment TEXT, command TEXT, work_dir TEXT, input TEXT, output TEXT, errors TEXT,  asked_nodes INTEGER, asked_tasks INTEGER, asked_tasks_per_node INTEGER,  asked_cpus_per_task INTEGER, asked_cpus_per_gpu INTEGER, asked_min_cpus INTEGER,  asked_memory INTEGER, asked_memory_per_cpu INTEGER, asked_memory_per_gpu INTEGER,  asked_gpus INTEGER, asked_gpus_per_node INTEGER, asked_gpus_per_task INTEGER,  asked_time_limit INTEGER, asked_overcommit INTEGER,  shape_nodes INTEGER, shape_each_cpus INTEGER, shape_each_memory INTEGER,  shape_each_gpus INTEGER, shape_time_limit INTEGER, shape_exclusive INTEGER,  shape_gpu_type TEXT, shape_only_node TEXT, nice INTEGER,  array_id INTEGER, array_tasks TEXT, array_throttle INTEGER,  array_count INTEGER, array_min INTEGER, array_max INTEGER, array_step INTEGER,  warning_signal INTEGER, warning_reach INTEGER, warning_before INTEGER, requeue INTEGER,  dependency TEXT, cancel_if_never INTEGER, begin_time INTEGER, deadline INTEGER,  state INTEGER, hold INTEGER, gate INTEGER, stop INTEGER,  eligible_time INTEGER, start_time INTEGER, end_time INTEGER, stuck_since INTEGER,  oldest_since INTEGER, promised_start INTEGER, billing REAL, usage_factor REAL,  node_list TEXT, cpu_list TEXT, gpu_uuids BLOB,  exit_code INTEGER, exit_signal INTEGER, cancelled_by INTEGER, failure TEXT, reservation TEXT, reserved_in TEXT, quota_rate REAL, quota_time INTEGER, notice TEXT, mail_types INTEGER, mail_user TEXT, use_seconds REAL, use_cpu_seconds REAL, use_peak_memory REAL, use_read REAL, use_written REAL, use_gpu_seconds REAL, use_gpu_busy_seconds REAL, use_gpu_memory REAL, use_joules REAL,  UNIQUE (source, id, submit_time, attempt));
INSERT INTO "runs" VALUES(1,'local',1,2230192800733341,0,0,1,0,'sbatch --parsable --export=NONE -J train -G1 --mem=4G -t 2:05:00 --wrap echo $$ >$SLURM_JOB_ID.pid; sleep 1000',61001,61001,'ana','vision','normal','gpu','train',NULL,NULL,'/tmp/fatia-test-g283s5hx/home/ana',NULL,NULL,NULL,0,0,0,0,0,0,4294967296,0,0,1,0,0,7500000000,0,1,1,4294967296,1,7500000000,0,NULL,NULL,0,0,NULL,0,0,0,0,0,0,0,0,0,NULL,0,0,0,5,0,0,1,2230192800733341,2230192800733432,2230200001804423,0,0,0,34.0,1.0,'gpu1','0',X'4750552D6100',0,15,0,NULL,NULL,NULL,0.0,7500000000,NULL,0,NULL,7201.070991,0.001828,1302528.0,0.0,12288.0,7201.068264,5760.8546112,2147483648.0,1.44021360929870605466e+06);
INSERT INTO "runs" VALUES(2,'local',2,2230200001841652,0,0,2,0,'sbatch --parsable --export=NONE -J broken --wrap exit 3',61002,61002,'bruno','robotics','normal','gpu','broken',NULL,NULL,'/tmp/fatia-test-g283s5hx/home/bruno',NULL,NULL,NULL,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,1,2147483648,0,14400000000,0,NULL,NULL,0,0,NULL,0,0,0,0,0,0,0,0,0,NULL,0,0,0,4,0,0,0,2230200001841652,2230200001841770,2230200001855479,0,0,0,1.5,1.0,'gpu1','63',X'',3,0,0,NULL,NULL,NULL,0.0,14400000000,NULL,0,NULL,0.013709,0.001333,2928640.0,0.0,0.0,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(3,'local',3,2230200001898251,0,0,3,0,'sbatch --parsable --export=NONE -J done --mail-type=END --wrap true',61003,61003,'carla','robotics','normal','gpu','done',NULL,NULL,'/tmp/fatia-test-g283s5hx/home/carla',NULL,NULL,NULL,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,1,2147483648,0,14400000000,0,NULL,NULL,0,0,NULL,0,0,0,0,0,0,0,0,0,NULL,0,0,0,3,0,0,0,2230200001898251,2230200001898382,2230200001908979,0,0,0,1.5,1.0,'gpu1','63',X'',0,0,0,NULL,NULL,NULL,0.046875,14400000000,NULL,2,NULL,0.010597,0.001258,2928640.0,0.0,0.0,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(4,'local',4,2230200001952220,0,0,4,0,'sbatch --parsable --export=NONE -J running --wrap echo $$ >$SLURM_JOB_ID.pid; sleep 1000',61002,61002,'bruno','robotics','normal','gpu','running',NULL,NULL,'/tmp/fatia-test-g283s5hx/home/bruno',NULL,NULL,NULL,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,1,2147483648,0,14400000000,0,NULL,NULL,0,0,NULL,0,0,0,0,0,0,0,0,0,NULL,0,0,0,1,0,0,0,2230200001952220,2230200001952349,0,0,0,0,1.5,1.0,'gpu1','63',X'',0,0,0,NULL,NULL,NULL,0.0,14400000000,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(5,'local',5,2230200001987875,0,0,5,0,'sbatch --parsable --export=NONE -J held --hold -o /dev/null -D / --wrap true',61001,61001,'ana','vision','normal','gpu','held',NULL,NULL,'/',NULL,'/dev/null',NULL,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,1,2147483648,0,14400000000,0,NULL,NULL,0,0,NULL,0,0,0,0,0,0,0,0,0,NULL,0,0,0,0,1,0,0,0,0,0,0,0,0,0.0,0.0,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,0.0,0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(6,'local',6,2230200002016221,0,0,6,0,'sbatch --parsable --export=NONE -J array --hold -a 1-5 --wrap true',61001,61001,'ana','vision','normal','gpu','array',NULL,NULL,'/tmp/fatia-test-g283s5hx/home/ana',NULL,NULL,NULL,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,1,2147483648,0,14400000000,0,NULL,NULL,0,6,'1-5',0,5,1,5,1,0,0,0,0,NULL,0,0,0,0,1,0,0,0,0,0,0,0,0,0.0,0.0,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,0.0,0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "runs" VALUES(7,'local',7,2230200002036614,0,0,7,0,'sbatch --parsable --export=NONE -J later --begin 2041-01-01 --wrap true',61001,61001,'ana','vision','normal','gpu','later',NULL,NULL,'/tmp/fatia-test-g283s5hx/home/ana',NULL,NULL,NULL,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1,1,2147483648,0,14400000000,0,NULL,NULL,0,0,NULL,0,0,0,0,0,0,0,0,0,NULL,0,2240607600000000,0,0,0,1,0,0,0,0,0,0,0,0.0,0.0,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,0.0,0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE share_marks (  time INTEGER, expires INTEGER, account TEXT, user TEXT,  share REAL, usage_hours REAL, usage_fraction REAL, factor REAL);
INSERT INTO "share_marks" VALUES(2230192800726359,9223372036854775807,'robotics',NULL,0.5,0.0,0.0,1.0);
INSERT INTO "share_marks" VALUES(2230192800726359,9223372036854775807,'robotics','bruno',0.25,0.0,0.0,1.0);
INSERT INTO "share_marks" VALUES(2230192800726359,9223372036854775807,'robotics','carla',0.25,0.0,0.0,1.0);
INSERT INTO "share_marks" VALUES(2230192800726359,9223372036854775807,'vision',NULL,0.5,0.0,0.0,1.0);
INSERT INTO "share_marks" VALUES(2230192800726359,9223372036854775807,'vision','ana',0.5,0.0,0.0,1.0);
INSERT INTO "share_marks" VALUES(2230200001780310,2231409601780310,'robotics',NULL,0.5,0.0,0.0,1.0);
INSERT INTO "share_marks" VALUES(2230200001780310,2231409601780310,'robotics','bruno',0.25,0.0,0.0,1.0);
INSERT INTO "share_marks" VALUES(2230200001780310,2231409601780310,'robotics','carla',0.25,0.0,0.0,1.0);
INSERT INTO "share_marks" VALUES(2230200001780310,2231409601780310,'vision',NULL,0.5,6.77300163241021664379e+01,1.0,0.25);
INSERT INTO "share_marks" VALUES(2230200001780310,2231409601780310,'vision','ana',0.5,6.77300163241021664379e+01,1.0,0.25);
CREATE TABLE steps (  run INTEGER REFERENCES runs, number INTEGER, name TEXT, state INTEGER,  start_time INTEGER, end_time INTEGER, tasks INTEGER, cpus INTEGER, gpus INTEGER,  exit_code INTEGER, exit_signal INTEGER, pid INTEGER,  user_time INTEGER, system_time INTEGER, peak_memory INTEGER, has_traffic INTEGER, read INTEGER, written INTEGER, major_faults INTEGER,  PRIMARY KEY (run, number)) WITHOUT ROWID;
INSERT INTO "steps" VALUES(1,-2,'batch',5,2230192800734179,2230200001804299,1,1,1,0,15,0,1828,0,2920448,1,0,12288,0);
INSERT INTO "steps" VALUES(2,-2,'batch',4,2230200001845101,2230200001852270,1,1,0,3,0,0,1333,0,2928640,1,0,0,0);
INSERT INTO "steps" VALUES(3,-2,'batch',3,2230200001899571,2230200001908141,1,1,0,0,0,0,1258,0,2928640,1,0,0,0);
CREATE TABLE terms (subject TEXT PRIMARY KEY, text TEXT) WITHOUT ROWID;
INSERT INTO "terms" VALUES('account robotics','shares 1; managers bruno; staff 1');
INSERT INTO "terms" VALUES('account vision','shares 1; managers ana; staff 3');
INSERT INTO "terms" VALUES('funding','node gpu1; gpus 2; cpus 32; by vision');
INSERT INTO "terms" VALUES('policy','SHA-256 a261d792a5254abc; admins gil');
INSERT INTO "terms" VALUES('user ana','account vision');
INSERT INTO "terms" VALUES('user bruno','account robotics');
INSERT INTO "terms" VALUES('user carla','account robotics; supervisor bruno; quota 10 GPU-hours');
CREATE TABLE told (cause TEXT PRIMARY KEY, time INTEGER) WITHOUT ROWID;
INSERT INTO "told" VALUES('run 1 near_time_limit 6750000000',2230200001780310);
CREATE TABLE top_ups (key INTEGER PRIMARY KEY, user TEXT, gpu_hours REAL);
INSERT INTO "top_ups" VALUES(1,'carla',5.0);
CREATE TABLE traces (  run INTEGER REFERENCES runs, measure INTEGER, gpu INTEGER, step INTEGER, samples TEXT,  is_thin INTEGER, saved INTEGER, UNIQUE (run, measure, gpu));
INSERT INTO "traces" VALUES(1,4,0,32000000,'0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8 0.8',0,2230200001820385);
INSERT INTO "traces" VALUES(1,5,0,32000000,'2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09 2.15e+09',0,2230200001820385);
INSERT INTO "traces" VALUES(1,6,0,32000000,'200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200 200',0,2230200001820385);
INSERT INTO "traces" VALUES(1,0,0,32000000,'5.19e-05 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0.000155',0,2230200001820385);
INSERT INTO "traces" VALUES(1,1,0,32000000,'2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05 2.13e+05',0,2230200001820385);
INSERT INTO "traces" VALUES(1,2,0,32000000,'0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0',0,2230200001820385);
INSERT INTO "traces" VALUES(1,3,0,32000000,'384 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0',0,2230200001820385);
CREATE TABLE usage (  account TEXT, user TEXT, amount REAL NOT NULL, as_of INTEGER NOT NULL,  PRIMARY KEY (account, user)) WITHOUT ROWID;
INSERT INTO "usage" VALUES('robotics','bruno',2.056349983845761481e-02,2230200001855479);
INSERT INTO "usage" VALUES('robotics','carla',1.58954999034747780639e-02,2230200001908979);
INSERT INTO "usage" VALUES('vision','ana',2.43828872376291779801e+05,2230200001804423);
CREATE INDEX runs_by_end ON runs (end_time);
CREATE INDEX runs_by_array ON runs (array_id, array_tasks) WHERE array_id > 0;
CREATE INDEX payloads_by_expiry ON payloads (expires) WHERE expires IS NOT NULL;
CREATE INDEX runs_on_quota ON runs (user) WHERE quota_rate > 0;
CREATE INDEX traces_by_age ON traces (is_thin, saved);
CREATE INDEX share_marks_by_time ON share_marks (time);
CREATE INDEX share_marks_by_expiry ON share_marks (expires);
CREATE INDEX alerts_by_series ON alerts (series, time) WHERE series IS NOT NULL;
CREATE INDEX alerts_by_array ON alerts (array) WHERE array > 0;
CREATE INDEX inbox_by_alert ON inbox (alert);
CREATE INDEX outbox_by_due ON outbox (outlet, due);
CREATE TRIGGER forget_alert AFTER DELETE ON alerts BEGIN  DELETE FROM inbox WHERE alert = old.id; END;
CREATE INDEX told_by_time ON told (time);
COMMIT;
