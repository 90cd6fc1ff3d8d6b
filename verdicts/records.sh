# shellcheck shell=bash disable=SC2154 # `run` sets the variables.
# A case's record is two lines of JSON: what was expected, with the metrics of the fixed run; then the planted run's
# result, or null.

existing() { if [[ -s $1 ]]; then echo "$1"; else echo /dev/null; fi; }

# record_from_folder SET CASE
record_from_folder() {
    jq -nc -L "$here/scoring" --arg set "$1" --arg name "$2" --slurpfile facts "$(existing "$saved/$2.expected.json")" \
        --slurpfile fixed "$(existing "$saved/$2.fixed.json")" --slurpfile planted "$(existing "$saved/$2.planted.json")" \
        'include "score"; {set: $set, name: $name, facts: ($facts | add), fixed: ($fixed[0] | metrics)}, $planted[0]'
}

# Gives the record on standard input a fresh verdict.
rediagnose_record() {
    local expected
    read -r expected
    echo "$expected"
    "$rediagnose" || echo null
    echo
}
