# Shows whether each planted cause is real, and nothing of the verdict, so that a case is not fitted to the diagnosis.

include "format";

def run: if . == null then "no result" else
  "\(.rate | round) req/s, \(.latency // 0 | tenths) ms" + (if .answered < 0.9 then ", \(.answered * 100 | round)% ok" else "" end)
end;

def line:
  if .skipped then row("skip"; .skipped)
  elif .missing then row("FAILED"; "no result")
  elif .proof then row(if .proof.proved then "proved" else "WEAK" end;
    "\(.planted | run) -> \(.fixed | run): \(.proof.metric) \(.proof.gain | tenths) times as good")
  else row("ran"; .planted | run) end;

def summary: "\n\(count(.proof.proved)) of \(count(.proof)) causes were proved.";

def passes: any(.skipped | not) and all(.missing or .proof.proved == false | not);
