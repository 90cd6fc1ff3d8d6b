//! Whether an access log represents the site's real traffic, and how much headroom a capacity leaves above it.

use plimsoll_model::result::{CapacityResult, Finding, FindingId, Headroom, Traffic, Trust, Verdict};
use plimsoll_model::show;

use crate::trial::iterations;

/// A few incomplete lines are normal in any log.
const MAX_UNREADABLE_SHARE: f64 = 0.01;
const MIN_GAP_SECONDS: u64 = 3_600;

pub fn verdict(traffic: &Traffic) -> Verdict {
    let rules = [damage, unreadable_lines, mixed_zones, gap, load_tests];
    let findings: Vec<Finding> = rules.iter().filter_map(|rule| rule(traffic)).collect();
    Verdict {
        accounting: None,
        trust: if findings.is_empty() { Trust::Good } else { Trust::Doubtful },
        bottleneck: None,
        findings,
    }
}

pub fn headroom(result: &CapacityResult, traffic: &Traffic) -> Headroom {
    let rates = &traffic.rates;
    let requests =
        result.at_capacity.as_ref().and_then(|run| iterations::requests_per_iteration(&run.measurement));
    let served = result.capacity.per_second.map(|iterations| iterations * requests.unwrap_or(1.0));
    let peak_per_minute = rates.peak_minute_to_mean.map(|_| rates.peak_per_minute);
    Headroom {
        peak_per_second: rates.peak_per_second,
        peak_second_at: rates.peak_second_at.clone(),
        peak_per_minute,
        over_peak_second: served.map(|served| served / rates.peak_per_second as f64),
        over_peak_minute: served.zip(peak_per_minute).map(|(served, peak)| served * 60.0 / peak as f64),
        asset_share: traffic.mix.assets as f64 / traffic.requests as f64,
        log_trust: verdict(traffic).trust,
    }
}

fn finding(id: FindingId, evidence: String, advice: &str) -> Finding {
    Finding { id, subject: None, confirmed: false, evidence, advice: advice.to_owned() }
}

fn damage(traffic: &Traffic) -> Option<Finding> {
    let damaged = traffic.files.iter().filter_map(|file| {
        let requests = show::counted(file.requests, "request");
        Some(format!("{} is cut off after {requests}: {}.", file.name, file.damage.as_ref()?))
    });
    let evidence = damaged.collect::<Vec<_>>().join(" ");
    let advice = "Use a complete copy of the log. The real peak may be in the missing part.";
    (!evidence.is_empty()).then(|| finding(FindingId::LogIncomplete, evidence, advice))
}

fn unreadable_lines(traffic: &Traffic) -> Option<Finding> {
    let outside: u64 = traffic.files.iter().map(|file| file.outside_window).sum();
    let share =
        traffic.unreadable_lines as f64 / (traffic.unreadable_lines + traffic.requests + outside) as f64;
    (share > MAX_UNREADABLE_SHARE).then(|| {
        let evidence = format!("{} of the lines could not be read.", show::percent(share));
        let advice =
            "Pass their format with --log-format. If those lines are requests, the real rates are higher.";
        finding(FindingId::LogIncomplete, evidence, advice)
    })
}

fn mixed_zones(traffic: &Traffic) -> Option<Finding> {
    let unzoned: u64 = traffic.files.iter().map(|file| file.unzoned).sum();
    (unzoned > 0 && unzoned < traffic.requests).then(|| {
        let evidence = format!(
            "The time zone is missing from {} of {}, so UTC was assumed.",
            show::count(unzoned),
            show::counted(traffic.requests, "request")
        );
        finding(
            FindingId::LogTimes,
            evidence,
            "Read those logs separately if they are not in UTC, or their peaks will not line up with the others.",
        )
    })
}

fn gap(traffic: &Traffic) -> Option<Finding> {
    let (rates, silence) = (&traffic.rates, traffic.rates.longest_silence_seconds);
    let began = rates.longest_silence_at.as_ref()?;
    (silence >= MIN_GAP_SECONDS && silence > rates.seconds / 2).then(|| {
        let share = show::percent(silence as f64 / rates.seconds as f64);
        let evidence = format!(
"One gap without requests, from {began}, is {share} of the log's time. It lowers the mean, but not the peaks.");
        finding(FindingId::LogTimes, evidence, "Add the logs that are missing, or select one side of the gap with --from or --until.")
    })
}

/// Their requests are enough to make up a tenth of the busiest second.
fn load_tests(traffic: &Traffic) -> Option<Finding> {
    (traffic.from_load_testers * 10 > traffic.rates.peak_per_second).then(|| {
        let requests = show::counted(traffic.from_load_testers, "request");
        let evidence =
            format!("Load testers sent {requests}, so the peak may be a test and not real traffic.");
        finding(
            FindingId::LogHoldsTests,
            evidence,
            "Exclude the tests with --from and --until, or by filtering on the user agent.",
        )
    })
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::{LogFile, Rates};

    use super::*;

    fn doubts(change: fn(&mut Traffic)) -> Vec<FindingId> {
        let rates = Rates {
            seconds: 86_400,
            peak_per_second: 50,
            longest_silence_seconds: 7_200,
            longest_silence_at: Some("2026-03-01T03:00:00Z".to_owned()),
            ..Rates::default()
        };
        let files = vec![LogFile { requests: 1_000, ..LogFile::default() }];
        let mut traffic = Traffic {
            requests: 1_000,
            unreadable_lines: 3,
            from_load_testers: 1,
            rates,
            files,
            ..Traffic::default()
        };
        change(&mut traffic);
        let verdict = verdict(&traffic);
        assert_eq!(verdict.trust == Trust::Good, verdict.findings.is_empty());
        verdict.findings.iter().map(|finding| finding.id).collect()
    }

    #[test]
    fn a_quiet_night_and_a_few_incomplete_lines_cast_no_doubt() {
        assert_eq!(doubts(|_| {}), []);
        assert_eq!(doubts(|traffic| traffic.files[0].unzoned = 1_000), []);
    }

    #[test]
    fn what_would_mislead_is_named() {
        assert_eq!(doubts(|traffic| traffic.unreadable_lines = 20), [FindingId::LogIncomplete]);
        assert_eq!(
            doubts(|traffic| traffic.files[0].damage = Some("cut".into())),
            [FindingId::LogIncomplete]
        );
        assert_eq!(doubts(|traffic| traffic.files[0].unzoned = 400), [FindingId::LogTimes]);
        assert_eq!(doubts(|traffic| traffic.rates.longest_silence_seconds = 50_000), [FindingId::LogTimes]);
        assert_eq!(doubts(|traffic| traffic.from_load_testers = 50), [FindingId::LogHoldsTests]);
    }
}
