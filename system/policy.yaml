# Fatia's policy; see fatia-policy(5). With this file, every user has an equal share of all the
# hardware that is detected, without caps. 'fatia init' prints a fuller one for this machine.
# After a change, run 'fatia policy reload'.
version: 1
