use plimsoll_model::plan::{Arrivals, LoadModel, Stage};

use super::*;

fn stages(stages: &[(u64, f64, f64)]) -> Vec<Stage> {
    stages
        .iter()
        .map(|&(seconds, from, to)| Stage { duration: Duration::from_secs(seconds), from, to })
        .collect()
}

#[test]
fn a_rate_is_the_total_and_stays_even_across_threads() {
    let mut test = Test::new(rate(2.0, 5), ok_after(MS));
    test.threads = 8;
    test.run();
    assert_eq!(test.arrivals_ms(), (0..10).map(|n| n * 500).collect::<Vec<_>>());
}

#[test]
fn a_rate_opens_only_the_connections_that_it_needs() {
    let run = Test::new(Load::rate(10.0, 50, Duration::from_secs(3)), ok_after(150 * MS)).run();
    assert_eq!((run.requests.sent, run.connections.opened), (30, 2));
}

#[test]
fn a_count_at_a_fractional_rate_reports_that_rate() {
    let mut test = Test::new(counted(3, rate(0.1, 0)), ok_after(MS));
    assert_near(test.run().requests.ok_per_second, 0.1);
    assert_eq!(test.arrivals_ms(), [0, 10_000, 20_000]);
}

#[test]
fn random_arrivals_have_the_rate_and_exponential_gaps() {
    let model = LoadModel::Open { arrivals: Arrivals::Poisson { seed: 7 }, max_connections: 7 };
    let mut test = Test::new(Load { model, ..rate(1_000.0, 20) }, ok_after(0));
    test.threads = 3;
    assert!((19_500..20_500).contains(&test.run().requests.sent));
    test.network.arrivals.sort_unstable();
    let gaps = test.network.arrivals.windows(2).map(|pair| pair[1] - pair[0]);
    let longer_than_the_mean = gaps.filter(|gap| *gap > MS).count() as f64 / 20_000.0;
    assert!((longer_than_the_mean - (-1.0f64).exp()).abs() < 0.015, "{longer_than_the_mean}");
}

#[test]
fn a_rate_follows_its_stages() {
    let load = Load {
        stages: stages(&[(2, 0.0, 200.0), (1, 200.0, 200.0), (1, 0.0, 0.0), (1, 100.0, 0.0)]),
        ..rate(1.0, 5)
    };
    let mut test = Test::new(load, ok_after(MS));
    test.threads = 2;
    assert_eq!(test.run().series.iter().map(|second| second.sent).collect::<Vec<_>>(), [50, 150, 200, 0, 50]);
}

#[test]
fn users_come_and_go_with_their_stages() {
    let load = Load {
        stages: stages(&[(2, 0.0, 20.0), (1, 4.0, 4.0), (1, 0.0, 0.0), (1, 9.0, 9.0)]),
        ..users(1, 5)
    };
    let mut test = Test::new(load, ok_after(7 * MS));
    test.threads = 3;
    let run = test.run();
    assert_eq!(run.series.iter().map(|second| second.connections).collect::<Vec<_>>(), [10, 20, 4, 0, 9]);
}

#[test]
fn users_are_divided_among_threads_without_loss() {
    let mut test = Test::new(users(400, 1), ok_after(100 * MS));
    test.threads = 12;
    let run = test.run();
    assert_eq!((run.connections.opened, run.requests.sent), (400, 4_000));
}
