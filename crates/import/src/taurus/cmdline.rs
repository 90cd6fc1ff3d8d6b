//! `modules.jmeter.cmdline`: the options that Taurus adds to JMeter's command line.

use crate::jmeter::tree::Pairs;

/// Each takes `NAME=VALUE`.
const PROPERTIES: [&str; 4] = ["-J", "--jmeterproperty", "-D", "--systemproperty"];
/// These and the flags affect only what JMeter logs, and where.
const OUTPUTS: [&str; 10] = [
    "-L",
    "--loglevel",
    "-i",
    "--jmeterlogconf",
    "-j",
    "--jmeterlogfile",
    "-l",
    "--logfile",
    "-o",
    "--reportoutputfolder",
];
const FLAGS: [&str; 6] =
    ["-e", "--reportatendofloadtests", "-f", "--forceDeleteResultFile", "-n", "--nongui"];

/// The properties that it sets, and the other options that may change the load. Their values may be secret.
pub(super) fn read(line: &str) -> (Pairs, Vec<&str>) {
    let (mut properties, mut others) = (Pairs::new(), Vec::new());
    let mut words = line.split_whitespace().peekable();
    while let Some(word) = words.next() {
        let (option, attached) = match word.starts_with("--") {
            true => word.split_once('=').unwrap_or((word, "")),
            false => word.split_at_checked(2).unwrap_or((word, "")),
        };
        if FLAGS.contains(&word) {
            continue;
        }
        let value = match attached {
            "" => words.next_if(|next| !next.starts_with('-')).unwrap_or_default(),
            attached => attached,
        };
        match value.split_once('=').filter(|_| PROPERTIES.contains(&option)) {
            Some((name, value)) => properties.push((name.to_owned(), value.to_owned())),
            None if OUTPUTS.contains(&option) => {}
            None => others.push(option),
        }
    }
    (properties, others)
}
