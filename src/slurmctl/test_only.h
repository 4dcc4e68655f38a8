/* test_only.h - asking Slurm what a user may submit, with that user's rights. Each call blocks. */
#pragma once

#include "slurmctl/command.h"

/* What `sbatch --test-only` says of a job. */
typedef struct {
    char *partition;
    GPtrArray *nodes;
    int64_t cpus;
    Instant start;
    bool preempts;
} SlurmTest;

/* `arguments` are sbatch's, and the caller's variables apply. They must describe a job of one part.
 * Fails with Slurm's own words: as ERROR_ACCOUNT if the user has no access to the account, QoS or
 * partition, and as ERROR_HARDWARE if Slurm finds no nodes for it. */
bool slurm_test_job(const char *const *arguments, SlurmTest *test, GError **error);

void slurm_test_clear(SlurmTest *test);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SlurmTest, slurm_test_clear)

/* The user's associations on that cluster, each with "Account", "Partition", "QOS", "DefaultQOS",
 * "MaxWall", "GrpJobs" and "MaxJobs". Those of the default account come first. */
json_t *slurm_show_associations(const char *user, const char *cluster, GError **error);

/* The association that a job in that partition gets; or NULL. A NULL account is the default one. */
const json_t *slurm_pick_association(const json_t *associations, const char *account,
                                     const char *partition);

/* Every QoS by its name, with "UsageFactor", "MaxWall", "MaxTRESPU" and "MaxJobsPU". */
json_t *slurm_show_qos(GError **error);
