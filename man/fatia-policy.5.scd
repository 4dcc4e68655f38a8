fatia-policy(5) "Fatia"

# NAME

fatia-policy - a site's rules, in /etc/fatia/policy.yaml

# DESCRIPTION

; docs policy.md

## reservations

; docs reservations.md#Dates

; docs reservations.md#Underuse

## alerts

; docs alerts.md#Settings

## web

; docs dashboard.md#Settings

## slurm

; docs cluster.md#Settings

# SEE ALSO

*fatia*(1), *fatiad*(8), and the pages in share/doc/fatia/docs
