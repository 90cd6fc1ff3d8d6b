# Compares a result with what its case planted.

def is_bottleneck: IN("too-little-load", "generator-cpu", "generator-limit", "target-cpu", "single-core",
  "cpu-quota", "worker-pool", "lock-contention", "connection-pool", "slow-backend", "database-lock", "slow-query",
  "chatty-backend", "garbage-collection", "blocked-event-loop", "uneven-backends", "accept-queue",
  "server-connection-limit", "connection-setup", "tls-handshakes", "upstream-connections", "bandwidth", "disk",
  "memory", "rate-limited", "server-saturated");

# The findings about trust, without the note that p99.9 has few samples.
def doubts: [.verdict.findings[] | select((.id | is_bottleneck | not) and .subject != "p99.9") | .id];

# The numbers of a run that the diagnosis has no part in.
def metrics: if .requests.sent > 0 then {
  rate: .requests.ok_per_second, latency: .latency_ms.mean, slowest: ([.latency_ms.max, .waiting.oldest_ms] | max),
  answered: (.requests.ok / .requests.sent)
} else null end;

# How many times better a metric is in the fixed run.
def gain($metric; $fixed):
  try (if $metric | IN("latency", "slowest") then .[$metric] / $fixed[$metric] else $fixed[$metric] / .[$metric] end)
  catch 0;

def first_sentence: sub("(?<end>[.!?])\\s.*"; .end);

def matches_glob($glob): test("^" + ($glob | gsub("(?<c>[.+(){}|^$])"; "\\" + .c) | gsub("\\?"; ".") | gsub("\\*"; ".*")) + "$");

# The names of the checks that the verdict fails.
def faults($facts):
  .verdict as $verdict | $verdict.findings[0] as $leading | ($leading.advice // "" | first_sentence) as $advice |
  if $facts.healthy then {
    trust: ($verdict.trust == "good" and doubts == []),
    id: all($verdict.findings[].id; (is_bottleneck | not) or . == "too-little-load")
  } elif $facts.bottleneck then {
    id: ($verdict.bottleneck // "none" | IN($facts.bottleneck | splits(" +"))),
    subject: ($facts.subject == "" or any($facts.subject | splits(" +"); . as $glob | $leading.subject // "" | matches_glob($glob))),
    evidence: ($leading.evidence // "" | test($facts.evidence // "")),
    advice: ($advice | test($facts.advice_begins // ""; "i")
      and ($facts.advice_avoids == null or (test($facts.advice_avoids; "i") | not)))
  } else {id: (doubts[0] == $facts.doubt), trust: ($verdict.trust == $facts.trust)} end
  | [to_entries[] | select(.value | not) | .key];

# Whether the advice named the setting, and changing it helped.
def remedy($facts; $fixed):
  {setting: $facts.setting, improves: $facts.improves, gain: (metrics | gain($facts.improves; $fixed)),
   named: any(.verdict.findings[]; .id == ($facts.bottleneck // $facts.doubt) and (.advice | contains($facts.setting)))}
  | .helps = (.named and .gain >= 1.2);

# Whether removing the cause helped enough to show that it was the limit.
def proof($metric; $fixed):
  {metric: $metric, gain: (metrics | gain($metric; $fixed))} | .proved = (.gain >= {rate: 1.5, latency: 2}[$metric]);

def next_limit($fixed):
  {predicted: .verdict.accounting.next_limit.per_second, measured: $fixed.rate}
  | .close = (.predicted != null and .measured > 0 and (.predicted / .measured - 1 | fabs) <= 0.25);

# The reason for each case's miss, from lines of the form `CASE: REASON`.
def known_misses($text): [$text | splits("\n") | capture("^(?<key>[a-z0-9-]+): +(?<value>.+)")] | from_entries;

# Takes the first line of a record, and its result.
def score($result):
  .facts as $facts | .fixed as $fixed | {set, name, fixed, healthy: ($facts.healthy // false)} + ($result |
  if $facts.skipped then {skipped: $facts.skipped}
  elif . == null then {missing: true, right: false, said: "no result", faults: []}
  elif $facts.cost then {
    cost: (.stack.watching_cpu_seconds / .seconds), files: .stack.hosts[0].tiers[0].descriptors.open.max,
    planted: metrics
  }
  else {
    faults: faults($facts),
    said: "\(.verdict.trust): \([.verdict.findings[] | .id + (if .subject then "(\(.subject))" else "" end)] | join(" "))",
    advice: (.verdict.findings[0].advice // "" | first_sentence),
    unplanted: (doubts - [$facts.doubt] - ($facts.also // [])),
    planted: metrics,
    remedy: (if $facts.setting then remedy($facts; $fixed) else null end),
    proof: (if $facts.proof then proof($facts.proof; $fixed) else null end),
    next_limit: (if $facts.next_limit then next_limit($fixed) else null end)
  } | .right = (.faults == []) end);
