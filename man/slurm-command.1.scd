@NAME@(1) "Fatia"

# NAME

; summary @NAME@

; help @NAME@

# NOTES

This *@NAME@* is Fatia's, and follows Slurm's. *fatia-slurm*(7) lists what else it takes, what is
missing and what differs.

# SEE ALSO

*fatia*(1), *fatia-slurm*(7)
