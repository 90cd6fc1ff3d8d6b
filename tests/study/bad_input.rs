//! Errors are reported before any load is sent or any command is run.

use crate::plimsoll;
use crate::support::{Folder, Server};

#[test]
fn options_that_would_be_ignored_or_misread_are_refused() {
    let (folder, server) = (Folder::new(), Server::ok());
    for (command, words) in [
        ("capacity URL -n 100", &["--requests", "--trial"][..]),
        ("capacity URL -r 10,20", &["--rate", "one"]),
        ("capacity URL --trial 0", &["--trial"]),
        ("capacity URL --peak-to-mean 0.5", &["from 1 up"]),
        ("capacity URL -r 500 --max-rate 100", &["--max-rate"]),
        ("capacity URL --json /no/such/folder/result.json", &["--json"]),
        ("sweep URL -c 1,000", &["thousands"]),
        ("sweep URL -c 1,,4", &["--connections"]),
        ("sweep URL --trial 1 -d 2", &["one of them"]),
        ("sweep URL --repeats 0", &["--repeats"]),
        ("compare URL", &["only one URL"]),
        ("compare URL result.json", &["different kinds"]),
        ("compare URL URL -c 4 --overload", &["--overload"]),
        ("compare URL URL --require slower", &["not-slower"]),
        ("compare a.json b.json -c 4", &["not measured again"]),
    ] {
        plimsoll(&folder, &command.replace("URL", &server.url())).exit().assert_refused(words);
    }
    assert!(server.finish().requests.is_empty());
}

#[test]
fn a_fault_in_the_last_variant_stops_the_first_from_starting() {
    let (folder, server) = (Folder::new(), Server::ok());
    let file = format!(
        "target: {}\nstart: touch started\nready: 'true'\nvariants:\n  a:\n  b:\n    options: {{timeuot: 2s}}\n",
        server.url()
    );
    let exit = plimsoll(&folder, &format!("compare {}", folder.write("e.yaml", file))).exit();
    exit.assert_refused(&["e.yaml:7", "did you mean timeout"]);
    assert_eq!(folder.names(), ["e.yaml"]);
}
