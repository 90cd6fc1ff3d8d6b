# shellcheck shell=bash
# shellcheck disable=SC2154 # labs/run sets name and out, and lab.sh sets page.
# Shows that each part of the lab works. Nothing here depends on the machine's speed.

wrong() {
  echo "voting: $1" >&2
  exit 1
}

# holds REPORT FILTER
holds() { jq -e "$2" "$out/$name-$1.json" >/dev/null || wrong "$out/$name-$1.json does not meet $2"; }

# logged FILE TEXT
logged() { grep -qF -- "$2" "run/$1" || wrong "$1 lacks '$2'"; }

briefly=(-c 2 --repeats 1 --trial 400ms --warmup 100ms --cooldown 0s)
all_served='all(.variants[].figures; .ok_per_second > 0 and .failed_share == 0)'

# The entries with the highest and the ninth highest rating, and not the tenth.
cat >best-nine.yaml <<END
base: $page
load: {users: 2, duration: 400ms}
steps:
  - get: /
    expect: {contains: [has 16000 votes, has 15992 votes], lacks: has 15991 votes}
END
snapshots=nonstop with_servers report "$name-snapshots" run best-nine.yaml
holds snapshots '.requests.ok > 0 and .requests.failed == 0'
logged tarantool.log 'saving snapshot'

overload 1 -c 64 --duration 500ms
logged access.log '" 502 '
overload 4096 -c 1000 --duration 700ms --timeout 50ms
logged access.log '" 499 '

report "$name-distance" compare distance.yaml "${briefly[@]}"
holds distance "$all_served and all(.variants[].figures; .latency_ms.p50 >= 32)"

crash_tests --rate 50 --duration 2500ms
holds crash-none '.crash | .lost > 0 and .unverified == 0'
for log in write fsync; do
  holds "crash-$log" '.crash | .acknowledged_before > 0 and .kept == .acknowledged'
done

report "$name-check" compare experiment.yaml "${briefly[@]}"
holds check "(.variants | length == 6) and $all_served and all(.variants[].figures; .body_bytes > 500)"
