/* main.c - Slurm's commands are one program, which acts by the name that it was started under. */
#include "client/slurm_commands.h"
#include "cmd/slurm/step/stepd.h"
#include "protocol/steps.h"

#include <errno.h>

static const struct {
    const char *name;
    SlurmCommand *run;
} commands[] = {
    {"sacct", sacct},     {"sacctmgr", sacctmgr}, {"salloc", salloc}, {"sbatch", sbatch},
    {"scancel", scancel}, {"scontrol", scontrol}, {"seff", seff},     {"sinfo", sinfo},
    {"sprio", sprio},     {"squeue", squeue},     {"srun", srun},     {"sshare", sshare},
    {"sstat", sstat},     {STEPD_NAME, stepd},
};

int main(int argc, char **argv)
{
    argv[0] = program_invocation_short_name;
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_str_equal(argv[0], commands[i].name))
            return command_finish(commands[i].run(argc, argv));
    command_error("start it through one of its links, such as sbatch or squeue");
    return 2;
}
