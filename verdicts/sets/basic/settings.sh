# shellcheck shell=bash disable=SC2034 # load.sh reads the variables.
# These servers need no time to warm up.

planted_seconds=3 fixed_seconds=1
