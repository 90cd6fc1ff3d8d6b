//! Studies of plans and pages, whose rates are of iterations.

use plimsoll_model::result::{CapacityResult, CompareResult, SweepResult};

use crate::support::{Folder, Server, assert_within, ms};
use crate::{pool, study};

fn plan(folder: &Folder, name: &str, server: &Server, rest: &str) -> String {
    folder.write(name, format!("base: {}\n{rest}", server.url()))
}

#[test]
fn think_time_does_not_pass_for_a_queue() {
    // 200 requests a second, so 100 iterations.
    let (server, folder) = (pool(4, ms(20)), Folder::new());
    let steps = "steps: [{get: /a}, {think: 1s}, {get: /b, name: second, require: [rate>10]}]";
    let plan = plan(&folder, "plan.yaml", &server, steps);
    let (result, exit): (CapacityResult, _) = study(&format!("capacity {plan} --trial 1s -r 70"));
    assert_eq!(exit.code, Some(0), "{}", exit.stderr);
    assert_within(result.capacity.per_second, 60.0..=103.0);
    assert!(exit.stderr.contains("iterations/s"), "{}", exit.stderr);
}

#[test]
fn a_sweep_counts_iterations() {
    let (server, folder) = (Server::ok(), Folder::new());
    let plan = plan(&folder, "plan.yaml", &server, "steps: [{repeat: 5, steps: [{get: /}]}]");
    let (result, _): (SweepResult, _) = study(&format!("sweep {plan} -r 20,40 --trial 1s --repeats 1"));
    assert_within(result.sweep.peak_per_second, 25.0..=41.0);
    assert_within(result.sweep.steps[0].figures.requests_per_iteration, 4.0..=5.0);
}

#[test]
fn a_plans_requirements_bind_only_its_own_variant() {
    let (server, folder) = (Server::ok(), Folder::new());
    let strict = plan(&folder, "strict.yaml", &server, "steps: [{get: /, name: home, require: [rate>900]}]");
    let loose = plan(&folder, "loose.yaml", &server, "steps: [{get: /}]");
    let flags = "-r 50 --trial 0.3s --repeats 2 --warmup 0 --cooldown 0";
    let (result, exit): (CompareResult, _) = study(&format!("compare {strict} {loose} {flags}"));
    assert_eq!(exit.code, Some(1));
    let [required] = &result.requirements[..] else { panic!("{:?}", result.requirements) };
    assert!(required.variant.ends_with("strict.yaml"));
    assert_within(required.judgement.value, 10.0..=55.0);
}

#[test]
fn a_search_stops_when_its_unique_rows_run_out() {
    let (server, folder) = (Server::ok(), Folder::new());
    folder.write("ids.csv", (0..25).fold("id\n".to_owned(), |rows, id| format!("{rows}{id}\n")));
    let steps = "data: {ids: {file: ids.csv, order: unique}}\nsteps: [{get: '/${ids.id}'}]";
    let (result, exit): (CapacityResult, _) =
        study(&format!("capacity {}", plan(&folder, "plan.yaml", &server, steps)));
    assert_eq!((exit.code, result.capacity.per_second), (Some(1), None));
    assert!(exit.stderr.contains("every row"), "{}", exit.stderr);
    assert_eq!(server.finish().requests.len(), 25);
}
