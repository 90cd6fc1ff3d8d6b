# shellcheck shell=bash disable=SC2154 # `stage` sets the variables.
# Runs plimsoll against the case's servers.

planted_seconds=4 fixed_seconds=2

seconds() { if [[ $mode == planted ]]; then echo "$planted_seconds"; else echo "$fixed_seconds"; fi; }

generator() {
    local status=0
    "${generator_prefix[@]}" taskset -c "$generator_cores" "$PLIMSOLL" "$@" || status=$?
    # 1 is a run in which nothing succeeded, which some cases plant.
    ((status <= 1))
}

# plimsoll COMMAND ARGUMENT...: the measured run.
plimsoll() { generator "$1" --json "$saved/$name.$mode.json" "${@:2}" >"$saved/$name.$mode.txt"; }

has_length() { [[ " $* " == *" -"[dn]" "* ]]; }

# load PATH OPTION...
load() {
    has_length "$@" || set -- "$@" -d "$(seconds)"
    plimsoll run "$scheme://$host:8080$1" "${@:2}"
}

# warm_up PATH OPTION...: load that is not saved, for one second unless the options give a length.
warm_up() {
    has_length "$@" || set -- "$@" -d 1
    generator run "$scheme://$host:8080$1" --watch none "${@:2}" >/dev/null
}

# run_plan LOAD STEPS
run_plan() {
    echo "{base: '$scheme://$host:8080', load: {$1, duration: $(seconds)s}, scenarios: {visit: {steps: [$2]}}}" \
        >"$dir/plan.yaml"
    plimsoll run "$dir/plan.yaml"
}
