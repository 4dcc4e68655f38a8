fatia(1) "Fatia"

# NAME

fatia - see and govern a fair-share job queue

# SYNOPSIS

*fatia* COMMAND [ARGUMENT]... [--json]

# DESCRIPTION

Jobs are submitted with *sbatch*(1). *fatia* tells why they wait, what they use and how the machine
is shared, and records what its admins decide. With *--json*, a command prints its report as JSON,
whose keys are in commands.md.

# COMMANDS

; commands

# ENVIRONMENT

*FATIA_SOCKET*
	The daemon's socket. Without it, the system's daemon is asked, or else your own.

# EXIT STATUS

0 when done, 1 when refused or failed, and 2 for a mistake in usage.

# SEE ALSO

*fatia-policy*(5), *fatia-slurm*(7), *fatiad*(8), and the pages in share/doc/fatia/docs
