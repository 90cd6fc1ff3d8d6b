# shellcheck shell=bash disable=SC2154,SC2034,SC2016 # `stage` and the cases share the variables; $ARGS is jq's.
# What a case says about itself before any load is sent. score.jq reads these facts.

fact() { [[ $mode == fixed ]] || jq -nc "$@" >>"$saved/$name.expected.json"; }

# expect_bottleneck 'ID...'|none ['SUBJECT...']: a subject is a shell pattern, with ? for a space.
expect_bottleneck() { fact --arg bottleneck "$1" --arg subject "${2:-}" '$ARGS.named'; }

# expect_evidence REGEX
expect_evidence() { fact --arg evidence "$1" '$ARGS.named'; }

# advice_begins REGEX, advice_avoids REGEX: about the first sentence of the advice.
advice_begins() { fact --arg advice_begins "$1" '$ARGS.named'; }
advice_avoids() { fact --arg advice_avoids "$1" '$ARGS.named'; }

# expect_doubt ID [TRUST]
expect_doubt() { fact --arg doubt "$1" --arg trust "${2:-doubtful}" '$ARGS.named'; }

expect_health() { fact '{healthy: true}'; }

expect_cheap_watching() { fact '{cost: true}'; }

# also ID...: doubts that follow from what was planted.
also() { fact '{also: $ARGS.positional}' --args "$@"; }

skip() { fact --arg skipped "$1" '$ARGS.named' && exit; }

needs() {
    local program
    for program; do command -v "$program" >/dev/null || skip "needs $program"; done
}

choose_value() { if [[ $mode == planted ]]; then value=$1; else value=$2; fi; }

# cause PLANTED REMOVED [rate|latency]: sets $value. The case runs a second time with REMOVED, to prove the cause.
cause() {
    fact --arg proof "${3:-rate}" '$ARGS.named'
    choose_value "$1" "$2"
}

# With the cause removed, the same load reaches the next limit.
measures_next_limit() { fact '{next_limit: true}'; }

# remedy SETTING PLANTED FIXED [rate|answered|slowest]: sets $value. The case runs a second time with FIXED;
# the advice must name SETTING, and the metric must improve.
remedy() {
    fact --arg setting "$1" --arg improves "${4:-rate}" '$ARGS.named'
    choose_value "$2" "$3"
}
