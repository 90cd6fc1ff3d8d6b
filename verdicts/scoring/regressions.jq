# Shows the replay of the saved measurements, in which every miss must be a known one.

include "format";
include "verdicts";

# The definitions below take these names.
def verdict_line: line;
def set_scores: summary;

def is_miss: .right == false or .remedy.named == false;

def problem:
  if .missing then "has no measurement that can be read; run it with --keep"
  elif is_miss and .excuse == null then "is wrong, and is not in verdicts/known-misses"
  elif .excuse and (is_miss | not) then "is right; take it out of verdicts/known-misses"
  else empty end;

def line:
  if .missing or (is_miss | not) then empty
  elif .excuse then row("known"; .excuse)
  else verdict_line end;

def summary: set_scores, ([.[] | "\(.name) \(problem)."] | select(. != []) | "", .[]);

def passes: [.[] | problem] == [];
