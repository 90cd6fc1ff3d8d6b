//! The clauses that may follow a requirement's limit: when it is judged, and what happens if it is violated.

use crate::{Invalid, units};

const KEYWORDS: [&str; 5] = ["over", "within", "grace", "after", "else"];
const EXAMPLE: &str =
    "write it like 'errors<5% over 10s grace 30s after 1m else stop', with the clauses that you need";

/// All times are whole seconds, since that is how often a run is judged.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Timing {
    /// Without one, a requirement is about the whole run, or the run so far.
    pub window: Option<Window>,
    /// It fails only when it has been violated continuously for this long.
    pub grace: u64,
    /// It is not judged before this much of the measured time has passed.
    pub after: u64,
    /// Its failure ends the run.
    pub stops: bool,
    /// Its failure does not fail the run.
    pub only_warns: bool,
}

/// The last seconds of the run, at the end of each second.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub seconds: u64,
    /// It is judged even before the run has lasted that long.
    pub partial: bool,
}

impl Timing {
    /// Whether the requirement is judged during the run.
    pub fn is_monitored(&self) -> bool {
        self.window.is_some() || self.stops
    }

    /// A shorter run cannot fail the requirement's windows.
    pub fn shortest_run(&self) -> u64 {
        let first_window = self.window.filter(|window| !window.partial).map_or(1, |window| window.seconds);
        self.after + first_window + self.grace.saturating_sub(1)
    }

    /// Takes the clauses off the end of a condition.
    pub(super) fn split_off(text: &str) -> Result<(String, Self), Invalid> {
        let words: Vec<&str> = text.split_whitespace().collect();
        let is_keyword = |word: &str| KEYWORDS.contains(&&word.to_lowercase()[..]);
        let mut clauses = words.chunk_by(|_, next| !is_keyword(next));
        let (condition, mut timing) = (clauses.next().unwrap_or_default().join(" "), Self::default());
        for clause in clauses {
            let (keyword, rest) = (clause[0].to_lowercase(), clause[1..].join(" ").to_lowercase());
            let unreadable = || Invalid::new(format!("{:?} does not belong here", clause.join(" ")), EXAMPLE);
            match (&keyword[..], &rest[..]) {
                ("over" | "within", time) if timing.window.is_none() => {
                    timing.window =
                        Some(Window { seconds: whole_seconds(time)?, partial: keyword == "within" });
                }
                ("grace", time) if timing.grace == 0 => timing.grace = whole_seconds(time)?,
                ("after", time) if timing.after == 0 => timing.after = whole_seconds(time)?,
                ("else", "stop") => timing.stops = true,
                ("else", "warn") => timing.only_warns = true,
                ("else", "stop and warn" | "warn and stop") => {
                    (timing.stops, timing.only_warns) = (true, true)
                }
                ("else", _) => {
                    return Err(Invalid::new(
                        unreadable().cause,
                        "write 'else stop', 'else warn' or 'else stop and warn'",
                    ));
                }
                _ => return Err(unreadable()),
            }
        }
        if timing.grace > 0 {
            timing.window.get_or_insert(Window { seconds: 1, partial: false });
        }
        if timing.after > 0 && !timing.is_monitored() {
            let remedy = "add a window or 'else stop'; to leave the start of a run out, use --warmup";
            return Err(Invalid::new("'after' has no effect on what is judged only at the end", remedy));
        }
        Ok((condition, timing))
    }
}

fn whole_seconds(text: &str) -> Result<u64, Invalid> {
    let time = units::positive_duration(text)?;
    if time.subsec_nanos() > 0 {
        return Err(Invalid::new(
            "a run is judged once per second",
            format!("give whole seconds instead of {text}"),
        ));
    }
    Ok(time.as_secs())
}
