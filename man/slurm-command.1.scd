@NAME@(1) "Fatia"

# NAME

; summary @NAME@

; help @NAME@

# NOTES

This *@NAME@* is part of Fatia, and behaves like Slurm's. *fatia-slurm*(7) lists the other options
that it accepts, what is missing and what differs.

# SEE ALSO

*fatia*(1), *fatia-slurm*(7)
