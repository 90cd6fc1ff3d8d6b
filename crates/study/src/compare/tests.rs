//! Whole experiments on a simulated noisy machine.

use plimsoll_model::result::{
    Accounting, Basis, CompareResult, DifferenceId, Failure, Host, Level, Measurement, Outcome, Ratio,
    RunResult, Stack, Tier, Trust, VariantRun, Verdict,
};

use super::{DEFAULT_NOISE, Gate, Method, Saved, SavedSide, Testbed, VariantSpec, interleave, of_saved};
use crate::simulation::{Machine, Server};
use crate::{StopReason, Trial, TrialSpec, Turn, capacity, sweep};

const LOAD: Method = Method::Load { load: Level::Connections(10), seconds: 1.0 };

/// Variants of known throughput. Runs are computed and not simulated, so that thousands are fast.
struct Variants {
    per_second: Vec<f64>,
    machine: Machine,
    turn: Option<Turn>,
    speed: f64,
    /// The variant and round in which a server dies.
    dies: Option<(usize, u32)>,
    /// Each turn's estimate of the seconds of load after it.
    estimates: Vec<f64>,
}

impl Variants {
    fn new(per_second: &[f64], seed: u64) -> Self {
        Self {
            per_second: per_second.to_vec(),
            machine: Machine::new(seed),
            turn: None,
            speed: 1.0,
            dies: None,
            estimates: Vec::new(),
        }
    }

    fn compare(&mut self, method: &Method, gates: &[&str]) -> CompareResult {
        let spec =
            |index| VariantSpec { name: format!("v{index}"), parameters: [].into(), method: method.clone() };
        let specs: Vec<_> = (0..self.per_second.len()).map(spec).collect();
        interleave(self, &specs, 6, &parse(gates))
    }
}

fn parse(gates: &[&str]) -> Vec<Gate> {
    gates.iter().map(|gate| gate.parse().unwrap()).collect()
}

/// A run against a server that rejects what exceeds its capacity.
fn run(load: Level, capacity: f64) -> RunResult {
    let offered = load.connections().map_or(load.amount(), |_| capacity);
    let mut run = Measurement { seconds: 100.0, ..Measurement::default() };
    run.setup.load.connections = load.connections().unwrap_or(1_000);
    run.requests.ok = (100.0 * offered.min(capacity)) as u64;
    run.requests.sent = (100.0 * offered) as u64;
    run.requests.failed = run.requests.sent - run.requests.ok;
    run.requests.ok_per_second = Some(offered.min(capacity));
    run.latency_ms.p99 = Some(1e4 / capacity);
    let accounting = Accounting { per_second: run.requests.ok_per_second, ..Accounting::default() };
    RunResult::new(run, Vec::new(), Verdict { accounting: Some(accounting), ..Verdict::default() })
}

impl Trial for Variants {
    fn run(&mut self, spec: &TrialSpec) -> Result<RunResult, StopReason> {
        let turn = self.turn.unwrap();
        if self.dies == Some((turn.subject, turn.round)) && spec.load.amount() >= 10.0 {
            return Err(StopReason::Failed(Failure {
                cause: "it died".to_owned(),
                output: "out of memory".to_owned(),
            }));
        }
        // The trials of a search differ among themselves too.
        let noise = if spec.load.connections().is_some() { 1.0 } else { self.machine.noise() };
        Ok(run(spec.load, self.per_second[turn.subject] * self.speed * noise))
    }
}

impl Testbed for Variants {
    fn begin(&mut self, turn: &Turn) {
        (self.turn, self.speed) = (Some(*turn), self.machine.speed());
        self.estimates.push(turn.seconds_after);
    }

    fn end(&mut self, _: Result<&mut VariantRun, &mut Failure>) {
        self.turn = None;
    }
}

fn at_capacity() -> Method {
    let requirements = vec!["errors<1%".parse().unwrap()];
    Method::Capacity(capacity::Settings { requirements, from: 500.0, ..capacity::Settings::new(&[], 1.0) })
}

/// Of 1,000 experiments, how many pass `test` for throughput, and how many for p99.
fn count(method: &Method, truth: f64, test: impl Fn(&Ratio, f64) -> bool) -> [usize; 2] {
    (0..1_000).fold([0, 0], |[throughput, latency], seed| {
        let comparison =
            &Variants::new(&[1_000.0, 1_000.0 * truth], seed).compare(method, &[]).comparisons[0];
        let tested = [test(&comparison.throughput, truth), test(&comparison.latency["p99"], 1.0 / truth)];
        [throughput + usize::from(tested[0]), latency + usize::from(tested[1])]
    })
}

fn called_different(ratio: &Ratio, _: f64) -> bool {
    matches!(ratio.outcome, Outcome::Faster | Outcome::Slower)
}

#[test]
fn a_variant_has_the_accounting_of_its_typical_run() {
    for seed in 0..10 {
        for variant in Variants::new(&[1_000.0, 2_000.0], seed).compare(&LOAD, &[]).variants {
            assert_eq!(
                variant.verdict.accounting.unwrap().per_second,
                variant.typical.unwrap().measurement.throughput()
            );
        }
    }
}

#[test]
fn identical_variants_are_rarely_called_different() {
    for method in [LOAD, at_capacity()] {
        let counts = count(&method, 1.0, called_different);
        println!("called different: {counts:?} of 1,000");
        assert!(counts.iter().all(|count| *count <= 70), "{counts:?}");
    }
}

#[test]
fn the_interval_covers_the_true_ratio() {
    for method in [LOAD, at_capacity()] {
        let counts =
            count(&method, 1.3, |ratio, truth| (ratio.low.unwrap()..=ratio.high.unwrap()).contains(&truth));
        println!("covered: {counts:?} of 1,000");
        assert!(counts.iter().all(|count| *count >= 930), "{counts:?}");
    }
}

#[test]
fn a_real_difference_is_found() {
    let counts = count(&LOAD, 1.5, |ratio, _| ratio.outcome == Outcome::Faster);
    println!("found: {counts:?} of 1,000");
    assert!(counts.iter().all(|count| *count >= 900), "{counts:?}");
}

fn over(users: &[u32]) -> sweep::Settings {
    sweep::Settings {
        requirements: Vec::new(),
        steps: sweep::Steps::Given(users.iter().copied().map(Level::Connections).collect()),
        repeats: 1,
        trial_seconds: 1.0,
        extend_trials: false,
        overload: None,
    }
}

#[test]
fn sweeps_that_peak_at_different_steps_are_compared_at_one() {
    // Both level off at 4 users, and each is a little lucky in another trial.
    let side = |users: &[u32], lucky: usize| {
        let mut server = Server::new(4, 10.0);
        server.speed = Box::new(move |trial, _| if trial == lucky { 1.03 } else { 1.0 });
        let (result, _) = sweep::sweep(&mut server, &over(users));
        assert_eq!(result.sweep.peak, Some(Level::Connections(users[lucky])));
        (format!("v{lucky}"), SavedSide::Runs(vec![(String::new(), Saved::Sweep(Box::new(result)))]))
    };
    let compared =
        |other| of_saved(vec![side(&[1, 4, 16], 1), other], 0.15, &[]).unwrap().comparisons.remove(0);
    let same_steps = compared(side(&[1, 4, 16], 2));
    assert_eq!(same_steps.common_step, Some(Level::Connections(4)));
    assert!((same_steps.latency["p50"].ratio.unwrap() - 1.03).abs() < 0.01, "{:?}", same_steps.latency);
    assert_eq!(compared(side(&[8, 16], 0)).common_step, Some(Level::Connections(16)));
    assert_eq!(compared(side(&[2, 8], 1)).common_step, None);
}

#[test]
fn a_swept_variant_must_meet_a_requirement_past_its_peak_too() {
    let side = |name: &str| {
        let mut server = Server::new(4, 10.0);
        server.speed = Box::new(|trial, _| if trial == 1 { 1.03 } else { 1.0 });
        let settings =
            sweep::Settings { requirements: vec!["p50<20ms".parse().unwrap()], ..over(&[1, 4, 16]) };
        let (result, _) = sweep::sweep(&mut server, &settings);
        (name.to_owned(), SavedSide::Runs(vec![(String::new(), Saved::Sweep(Box::new(result)))]))
    };
    let result = of_saved(vec![side("a"), side("b")], 0.15, &parse(&["p50<20ms"])).unwrap();
    assert!(!result.passed() && result.requirements[0].judgement.observed.ends_with("at 16 users"));
}

#[test]
fn the_remaining_time_is_estimated_from_the_turns_so_far() {
    let mut variants = Variants::new(&[1_000.0, 3_000.0], 1);
    let result = variants.compare(&at_capacity(), &[]);
    let later = result.variants.iter().flat_map(|variant| &variant.runs).filter(|run| run.round > 2);
    let taken: f64 = later.flat_map(|run| &run.trials).map(|trial| trial.seconds).sum();
    let after_two_rounds = variants.estimates[3];
    assert!((0.5..2.0).contains(&(after_two_rounds / taken)), "{after_two_rounds} for {taken}");
}

#[test]
fn a_variant_that_dies_in_a_sweep_keeps_its_curve_and_is_tried_again() {
    let sweep = Method::Sweep(over(&[1, 2, 10]));
    let result = Variants { dies: Some((1, 0)), ..Variants::new(&[1_000.0; 2], 1) }.compare(&sweep, &[]);
    let curves = result.variants[1].runs.iter().flat_map(|run| &run.sweep);
    let ends: Vec<_> = curves.map(|curve| (curve.steps.len(), curve.broken_off_at)).collect();
    assert_eq!(ends[..2], [(2, Some(Level::Connections(10))), (3, None)]);
    assert_eq!(result.variants[1].failure.as_ref().unwrap().cause, "it died");
}

#[test]
fn a_variant_that_dies_leaves_the_others_measured() {
    let mut variants = Variants { dies: Some((1, 2)), ..Variants::new(&[1_000.0, 1_000.0, 3_000.0], 1) };
    let result = variants.compare(&LOAD, &[]);
    assert_eq!(result.variants.iter().map(|variant| variant.runs.len()).collect::<Vec<_>>(), [6, 2, 6]);
    assert_eq!(result.variants[1].failure.as_ref().unwrap().output, "out of memory");
    assert_eq!(
        (result.comparisons[0].basis, result.comparisons[1].throughput.outcome),
        (Basis::Rounds(2), Outcome::Faster)
    );
    assert!(!result.passed());
}

#[test]
fn gates_judge_each_variant_and_each_change() {
    let gates = ["not-slower", "rate>-20%", "p99<+20%", "rate>700"];
    let result = Variants::new(&[1_000.0, 400.0, 2_000.0], 3).compare(&LOAD, &gates);
    let failed = result.requirements.iter().filter(|required| !required.judgement.passed);
    let failed: Vec<_> = failed.map(|r| (r.variant.as_str(), r.judgement.requirement.as_str())).collect();
    assert_eq!((failed, result.requirements.len()), (gates.map(|gate| ("v1", gate)).to_vec(), 9));
}

fn saved(sides: Vec<Vec<RunResult>>, gates: &[&str]) -> CompareResult {
    let side = |(index, runs): (usize, Vec<RunResult>)| {
        let runs = runs.into_iter().map(|run| ("run.json".to_owned(), Saved::Run(Box::new(run))));
        (format!("v{index}"), SavedSide::Runs(runs.collect()))
    };
    of_saved(sides.into_iter().enumerate().map(side).collect(), DEFAULT_NOISE, &parse(gates)).unwrap()
}

/// Three runs at 200 req/s, whose latencies are these with 2% of noise.
fn at_fixed_rate(p50: f64, tail: f64, failed: u64) -> Vec<RunResult> {
    let one = |noise: f64| {
        let mut result = run(Level::Rate(200.0), 1_000.0);
        let run = &mut result.measurement;
        (run.setup.load.rate, run.requests.failed) = (Some(200.0), failed);
        let latency = &mut run.latency_ms;
        latency.p50 = Some(p50 * noise);
        [latency.p90, latency.p95, latency.p99] = [Some(tail * noise); 3];
        result
    };
    [0.98, 1.0, 1.02].map(one).to_vec()
}

#[test]
fn at_a_fixed_rate_the_outcome_is_that_of_latency_and_errors() {
    for (variant, outcome, text) in [
        (at_fixed_rate(20.0, 22.0, 0), "slower", "p50 latency 10× the baseline"),
        (at_fixed_rate(2.0, 30.0, 0), "slower", "p90 latency 10× the baseline"),
        (at_fixed_rate(1.0, 1.5, 200), "slower", "0.99% failed, versus 0%"),
        (at_fixed_rate(1.0, 1.5, 0), "faster", "p50 latency 0.5× the baseline"),
        (
            at_fixed_rate(2.0, 3.0, 0),
            "unclear",
            "p50 latency 1× the baseline; a rise of up to 4.6% is not ruled out",
        ),
    ] {
        let result = saved(vec![at_fixed_rate(2.0, 3.0, 0), variant], &["not-slower", "faster"]);
        let [not_slower, faster] = [0, 1].map(|index| &result.requirements[index].judgement);
        assert!(not_slower.observed.starts_with(&format!("{outcome}, {text}")), "{}", not_slower.observed);
        assert_eq!((not_slower.passed, faster.passed), (outcome != "slower", outcome == "faster"));
    }
}

#[test]
fn an_unclear_pass_says_what_loss_it_could_not_rule_out() {
    let one = |rate| vec![run(Level::Connections(8), rate)];
    let judgement = saved(vec![one(100.0), one(80.0)], &["not-slower"]).requirements.remove(0).judgement;
    assert!(judgement.passed);
    assert_eq!(judgement.observed, "unclear, 0.8× the baseline; a loss of up to 47% is not ruled out");
}

#[test]
fn a_variant_whose_result_is_invalid_fails_the_comparison() {
    let mut invalid = run(Level::Connections(8), 100.0);
    invalid.verdict.trust = Trust::Invalid;
    assert!(!saved(vec![vec![run(Level::Connections(8), 100.0)], vec![invalid]], &[]).passed());
}

#[test]
fn saved_results_under_different_loads_get_a_warning_that_names_it() {
    let mut other = run(Level::Connections(64), 900.0);
    other.measurement.setup.keep_alive = true;
    let result = saved(vec![vec![run(Level::Connections(8), 900.0)], vec![other]], &[]);
    let named = "load (64 connections versus 8 connections), keep-alive (on versus off).";
    assert!(result.warnings[0].ends_with(named), "{:?}", result.warnings);
    assert_eq!(
        (result.verdict.trust, result.comparisons[0].basis),
        (Trust::Doubtful, Basis::AssumedNoise(0.15))
    );
}

#[test]
fn saved_repeats_give_their_own_interval_and_a_bad_baseline_fails_no_gate() {
    let runs = |rates: [f64; 3]| rates.map(|rate| run(Level::Connections(8), rate)).to_vec();
    let result =
        saved(vec![runs([100.0, 102.0, 98.0]), runs([110.0, 112.0, 109.0])], &["rate>105", "faster"]);
    assert!(result.passed() && result.warnings.is_empty(), "{:?}", result.requirements);
}

#[test]
fn two_saved_comparisons_are_matched_by_variant() {
    let side = |name: &str, rates| {
        (name.to_owned(), SavedSide::Comparison(Box::new(Variants::new(rates, 5).compare(&LOAD, &[]))))
    };
    let result =
        of_saved(vec![side("old", &[100.0, 900.0]), side("new", &[100.0, 300.0])], 0.15, &[]).unwrap();
    let seen: Vec<_> =
        result.comparisons.iter().map(|c| (&*c.variant, &*c.baseline, c.throughput.outcome)).collect();
    assert_eq!(seen, [("new: v0", "old: v0", Outcome::Unclear), ("new: v1", "old: v1", Outcome::Slower)]);
}

#[test]
fn differences_name_causes_and_costs_and_leave_out_noise() {
    let with = |handshakes, body: u64, tiers: &[(&str, f64)]| {
        let mut result = run(Level::Connections(8), 100.0);
        let run = &mut result.measurement;
        (run.connections.tls_full, run.bytes.body) = (handshakes, body * 10_000);
        run.statuses.insert(plimsoll_model::result::Status(200), 10_000);
        let tier = |&(name, us): &(&str, f64)| {
            let mut tier = Tier { name: name.to_owned(), ..Tier::default() };
            tier.cpu.us_per_request = Some(us);
            tier
        };
        let host = Host { runs_generator: true, tiers: tiers.iter().map(tier).collect(), ..Host::default() };
        run.stack = Some(Stack { hosts: vec![host], ..Stack::default() });
        vec![result]
    };
    let baseline = with(8, 3_000, &[("nginx", 100.0), ("php", 400.0)]);
    let result =
        saved(vec![baseline, with(7_000, 3_100, &[("nginx", 800.0), ("php", 420.0), ("db", 50.0)])], &[]);
    let found: Vec<_> = result.comparisons[0].differences.iter().map(|d| (d.id, d.text.as_str())).collect();
    assert_eq!(
        found,
        [
            (DifferenceId::Handshakes, "full TLS handshakes per request: 0.7 versus 0"),
            (DifferenceId::Cpu, "nginx, CPU/req: 800 µs versus 100 µs"),
            (DifferenceId::Cpu, "db, CPU/req: 50 µs versus not seen"),
        ]
    );
}
