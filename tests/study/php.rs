//! The guide's example: nginx and PHP-FPM, started, watched and stopped by an experiment.

use std::net::TcpStream;

use plimsoll_model::result::{CompareResult, DifferenceId, Outcome};

use crate::support::{Folder, Port, assert_within};
use crate::{plimsoll, read};

#[test]
#[ignore = "needs nginx and PHP-FPM"]
fn more_workers_are_faster_and_each_tier_is_measured_at_each_step() {
    let (folder, port) = (Folder::new(), Port::reserved());
    let file = format!(
        "target: {}\nstart: \"'{}/examples/php-fpm/serve'\"\nparameters: {{port: {}}}\nmatrix: {{workers: [1, 4]}}\n",
        port.url(),
        env!("CARGO_MANIFEST_DIR"),
        port.address.port(),
    );
    let flags = "-c 8,32 --trial 1s --repeats 4 --cooldown 0.3s --json -";
    let exit = plimsoll(&folder, &format!("compare {} {flags}", folder.write("e.yaml", file))).exit();
    let result: CompareResult = read(&exit);
    assert_eq!((result.comparisons[0].throughput.outcome, exit.code), (Outcome::Faster, Some(0)));
    assert_within(result.variants[0].per_second, 30.0..=100.0);
    assert!(result.comparisons[0].differences.iter().all(|found| found.id != DifferenceId::ResponseSize));
    for step in &result.variants[1].runs[0].sweep.as_ref().unwrap().steps {
        let tiers = &step.figures.tiers;
        assert_eq!(tiers.iter().map(|tier| &tier.name).collect::<Vec<_>>(), ["nginx", "php-fpm"]);
        assert!(
            tiers.iter().all(|tier| tier.cpu_us_per_request > Some(0.0) && tier.memory_bytes > Some(1e5))
        );
    }
    assert!(TcpStream::connect(port.address).is_err(), "nginx was stopped");
}
