# shellcheck shell=bash disable=SC2154 # `run` sets the variables.
# A case's record is two JSON values: a line with what was expected and the metrics of the fixed run, then the planted
# run's result, or null.

existing() { if [[ -s $1 ]]; then echo "$1"; else echo /dev/null; fi; }

# record_from_folder SET CASE
record_from_folder() {
    jq -nc -L "$here/scoring" --arg set "$1" --arg name "$2" \
        --slurpfile facts "$(existing "$saved/$2.expected.json")" --slurpfile fixed "$(existing "$saved/$2.fixed.json")" \
        'include "score"; {set: $set, name: $name, facts: ($facts | add), fixed: ($fixed[0] | metrics)}'
    if [[ -s $saved/$2.planted.json ]]; then cat "$saved/$2.planted.json" && echo; else echo null; fi
}

# remove_local_paths RESULT: the folders and cgroups that say where the suite was run.
remove_local_paths() {
    [[ -s $1 ]] || return 0
    local text path
    text=$(<"$1")
    while read -r path; do
        [[ $path == /?* ]] || continue
        text=${text//"$path/"//}
        text=${text//"\"$path\""/'"/"'}
    done < <(printf '%s\n' "$saved" "${PLIMSOLL%/*}" "$here" && cut -d : -f 3- /proc/self/cgroup)
    echo "$text" >"$1"
}

# keep_record SET CASE: without the verdict, which a replay makes again, or a description of the machine.
keep_record() {
    [[ -s $saved/$2.planted.json ]] || { echo "$2 has no measurement to keep" >&2 && return; }
    mkdir -p "$here/saved"
    record_from_folder "$@" |
        jq -c '., (input | .verdict = {trust: "good", bottleneck: null, findings: []} | del(.provenance))' |
        gzip --best --no-name >"$here/saved/$2.json.gz"
}

# kept_record SET CASE
kept_record() {
    if [[ -f $here/saved/$2.json.gz ]]; then
        gzip -dc "$here/saved/$2.json.gz"
    else
        printf '{"set": "%s", "name": "%s"}\nnull\n' "$@"
    fi
}

# Gives the record on standard input a fresh verdict.
rediagnose_record() {
    local expected result
    read -r expected
    result=$(cat)
    echo "$expected"
    if [[ $result == null ]] || ! "$rediagnose" <<<"$result"; then echo null; fi
    echo
}
