//! What a plan says of when its users begin and stop.

use plimsoll_model::result::EndedBy;

use super::plans::{of_plan, paths};
use super::*;

#[test]
fn each_user_makes_its_own_count_however_slow_another_is() {
    let mut test = of_plan("load: {users: 2, iterations_each: 3}\nsteps: [{get: /}]", |request| {
        vec![(request.at + if request.number == 0 { 1_000 * MS } else { 10 * MS }, OK)]
    });
    assert_eq!(test.run().ended_by, EndedBy::Count);
    assert_eq!(test.arrivals_ms(), [0, 0, 10, 20, 1_000, 1_010]);
}

#[test]
fn users_at_a_rate_take_turns_only_if_they_are_told_to() {
    for (rotates, expected) in [(true, ["/1", "/2", "/3", "/1", "/2"]), (false, ["/1"; 5])] {
        let load = format!("load: {{rate: 10, users: 3, iterations: 5, rotate_users: {rotates}}}");
        let mut test = of_plan(&(load + "\nsteps: [{get: '/${user()}'}]"), ok_after(MS));
        test.run();
        assert_eq!(paths(&test), expected);
    }
}

#[test]
fn a_scenario_begins_when_the_last_of_those_that_it_follows_has_ended() {
    let plan = "scenarios:
      quick: {load: {users: 1, iterations: 1}, steps: [{get: /quick}]}
      slow: {load: {users: 1, iterations: 3}, steps: [{get: /slow}]}
      last: {load: {users: 1, iterations: 2}, after: [quick, slow], steps: [{get: /last}]}";
    let mut test = of_plan(plan, ok_after(100 * MS));
    test.run();
    assert_eq!(paths(&test)[2..], ["/slow", "/slow", "/last", "/last"]);
    let arrivals = test.arrivals_ms();
    assert!((300..=300 + TICK_MS).contains(&arrivals[4]), "{arrivals:?}");
    assert_eq!(arrivals[5] - arrivals[4], 100);
}

#[test]
fn on_error_decides_how_much_a_failure_ends() {
    // Of two users, the first fails at its first step. The other's responses come later.
    for (rule, expected) in
        [("continue", [4, 4]), ("stop-iteration", [4, 3]), ("stop-user", [3, 2]), ("stop-test", [2, 0])]
    {
        let plan = format!(
            "on_error: {rule}\nload: {{users: 2, iterations_each: 2}}\nsteps: [{{get: /a}}, {{get: /b}}]"
        );
        let mut test = of_plan(&plan, |request| {
            vec![if request.number == 0 { (MS, FORBIDDEN) } else { (request.at + 100 * MS, OK) }]
        });
        let run = test.run();
        let sent = ["/a", "/b"].map(|path| paths(&test).iter().filter(|sent| **sent == path).count());
        assert_eq!((sent, run.requests.failed), (expected, 1), "{rule}");
    }
}
