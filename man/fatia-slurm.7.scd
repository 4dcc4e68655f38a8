fatia-slurm(7) "Fatia"

# NAME

fatia-slurm - how Fatia's sbatch, srun, squeue and the rest compare with Slurm's

# DESCRIPTION

; docs slurm.md

# SEE ALSO

*fatia*(1), *sbatch*(1), *srun*(1), *squeue*(1), and the pages in share/doc/fatia/docs
