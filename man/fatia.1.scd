fatia(1) "Fatia"

# NAME

fatia - inspect and manage a fair-share job queue

# SYNOPSIS

*fatia* COMMAND [ARGUMENT]... [--json]

# DESCRIPTION

Jobs are submitted with *sbatch*(1). *fatia* shows why they wait, what they use and how the machine
is shared. It also records what the admins decide. With *--json*, a command prints its report as
JSON. commands.md lists the keys.

# COMMANDS

; commands

# ENVIRONMENT

*FATIA_SOCKET*
	The daemon's socket. Without it, *fatia* uses the system's daemon, or else your own.

# EXIT STATUS

0 on success, 1 if the command is refused or fails, and 2 for a usage error.

# SEE ALSO

*fatia-policy*(5), *fatia-slurm*(7), *fatiad*(8), and the pages in share/doc/fatia/docs
