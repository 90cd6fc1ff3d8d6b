# Compares a result with what its case planted.

def is_bottleneck: IN("too-little-load", "generator-cpu", "generator-limit", "target-cpu", "single-core",
  "cpu-quota", "worker-pool", "accept-queue", "server-connection-limit", "connection-setup", "tls-handshakes",
  "upstream-connections", "bandwidth", "disk", "memory", "rate-limited", "server-saturated");

# The findings about trust, without the note that p99.9 has few samples.
def doubts: [.verdict.findings[] | select((.id | is_bottleneck | not) and .subject != "p99.9") | .id];

def is_right($facts):
  if $facts.healthy then
    .verdict.trust == "good" and doubts == []
      and all(.verdict.findings[].id; (is_bottleneck | not) or . == "too-little-load")
  elif $facts.bottleneck then
    (.verdict.bottleneck // "none") == $facts.bottleneck
      and ($facts.subject == "" or .verdict.findings[0].subject == $facts.subject)
  else
    doubts[0] == $facts.doubt and .verdict.trust == $facts.trust
  end;

# Whether the advice named the setting, and changing it improved a metric that the diagnosis has no part in.
def remedy($facts; $fixed):
  def metric: {rate: .requests.ok_per_second, slowest: (1 / ([.latency_ms.max, .waiting.oldest_ms] | max)),
    answered: (.requests.ok / .requests.sent)}[$facts.improves];
  {setting: $facts.setting, improves: $facts.improves,
   named: any(.verdict.findings[]; .id == ($facts.bottleneck // $facts.doubt) and (.advice | contains($facts.setting))),
   gain: (try (($fixed | metric) / metric) catch 0)}
  | .helps = (.named and .gain >= 1.2);

def score($name; $facts; $fixed):
  {name: $name, healthy: ($facts.healthy // false)} +
  if $facts.skipped then {skipped: $facts.skipped}
  elif $facts.cost then {
    cost: (if . == null then 1 else .stack.watching_cpu_seconds / .seconds end),
    files: .stack.hosts[0].tiers[0].descriptors.open.max
  }
  elif . == null then {right: false, said: "no result", unplanted: []}
  else {
    right: is_right($facts),
    said: "\(.verdict.trust): \([.verdict.findings[] | .id + (if .subject then "(\(.subject))" else "" end)] | join(" "))",
    unplanted: (doubts - [$facts.doubt] - ($facts.also // [])),
    remedy: (if $facts.setting then remedy($facts; $fixed) else null end)
  } end;

def line:
  if .cost then
    "\(if .cost < 0.02 then "cheap" else "COSTS" end)  \(.name): watching took \(.cost * 1000 | round / 10)% of a core"
    + ", with \(.files) files open in the server"
  else
  (if .skipped then "skip " elif .right then "right" elif .healthy then "ALARM" else "WRONG" end)
  + "  " + .name + " " * ([30 - (.name | length), 1] | max) + (.skipped // .said)
  + (.remedy | if . == null then "" else
      "\n\(if .helps then "     " else "FAILED" end)    \(.setting): "
      + (if .named then "\(.improves) \(.gain * 10 | round / 10) times as good" else "not in the advice" end) end)
  end;

def totals:
  map(select((.skipped or .cost) | not)) as $ran | ($ran | map(select(.healthy | not))) as $planted | {
    planted: ($planted | length), right: ($planted | map(select(.right)) | length),
    unplanted: ($planted | map(.unplanted | length) | add // 0),
    healthy: ($ran | map(select(.healthy)) | length), alarms: ($ran | map(select(.healthy and (.right | not))) | length),
    remedies: ($ran | map(.remedy // empty) | length), helped: ($ran | map(select(.remedy.helps)) | length),
    expensive: (map(select(.cost >= 0.02)) | length), skipped: (map(select(.skipped)) | length)
  };

def summary: totals |
  "\n\(.right) of \(.planted) planted problems led the verdict, with \(.unplanted) doubts that were not planted.",
  "\(.alarms) of \(.healthy) healthy runs raised a false alarm.",
  "\(.helped) of \(.remedies) pieces of advice helped when followed. \(.skipped) cases were skipped.";

def passes: any(.[]; .skipped | not)
  and (totals | .right >= 0.9 * .planted and .alarms == 0 and .helped == .remedies and .expensive == 0);
