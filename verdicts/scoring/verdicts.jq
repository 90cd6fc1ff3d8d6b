# Shows each case's verdict, and the score of each set.

include "format";

def is_expensive: .cost >= 0.02;

def note($good; $text): "\n\(if $good then "      " else "FAILED" end)   \($text)";

def line:
  if .skipped then row("skip"; .skipped)
  elif .cost then row(if is_expensive then "COSTS" else "cheap" end;
    "watching took \(.cost * 100 | tenths)% of a core, with \(.files) files open in the server")
  else
    row(if .right then "right" elif .healthy then "ALARM" else "WRONG" end; .said)
    + (if .faults == [] then "" else note(true; "wrong \(.faults | join(", ")). Advice: \(.advice)") end)
    + (.remedy | if . == null then "" else note(.helps; "\(.setting): "
        + if .named then "\(.improves) \(.gain | tenths) times as good" else "not in the advice" end) end)
    + (.proof | if . == null or .proved then "" else
        note(false; "not proved: \(.metric) \(.gain | tenths) times as good without the cause") end)
    + (.next_limit | if .predicted == null then "" else
        note(true; "next limit: \(.predicted | round) req/s predicted, \(.measured // 0 | round) measured") end)
  end;

def totals:
  map(select((.skipped or .cost) | not)) as $ran | ($ran | map(select(.healthy | not))) as $planted | {
    planted: ($planted | length), right: ($planted | count(.right)),
    unplanted: ($planted | map(.unplanted | length) | add // 0),
    healthy: ($ran | count(.healthy)), alarms: ($ran | count(.healthy and (.right | not))),
    causes: count(.proof), proved: count(.proof.proved),
    remedies: count(.remedy), helped: count(.remedy.helps),
    limits: count(.next_limit), predicted: count(.next_limit.predicted), close: count(.next_limit.close),
    expensive: count(is_expensive), skipped: count(.skipped), missing: count(.missing)
  };

def summary: group_by(.set)[] | "\n\(.[0].set)", "  " + (totals |
  (select(.planted > 0) | "\(.right) of \(.planted) verdicts were right, with \(.unplanted) doubts that were not planted."),
  (select(.causes > 0) | "\(.proved) of \(.causes) causes were proved."),
  (select(.healthy > 0) | "\(.alarms) of \(.healthy) healthy runs raised a false alarm."),
  (select(.remedies > 0) | "\(.helped) of \(.remedies) pieces of advice helped when followed."),
  (select(.limits > 0) | "\(.predicted) of \(.limits) next limits were predicted, \(.close) of them within 25%."),
  (select(.skipped > 0) | "\(.skipped) cases were skipped."));

def passes: any(.skipped | not) and (totals | .right >= 0.9 * .planted and .alarms == 0 and .proved == .causes
  and .helped == .remedies and .expensive == 0 and .missing == 0);
