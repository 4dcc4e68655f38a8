fatiad(8) "Fatia"

# NAME

fatiad - the daemon of a fair-share job queue

; help fatiad

# DEFAULTS

; docs server.md#Options

# CHANGING THE POLICY

; docs server.md#Changing the policy

# FILES

; docs server.md#The state folder

# SEE ALSO

*fatia*(1), *fatia-policy*(5), and the pages in share/doc/fatia/docs
