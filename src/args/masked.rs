//! The command line as it is saved in a result. A value is masked unless it is known to hold no credential.

use std::ffi::OsString;

use clap::{Arg, Command, CommandFactory as _};
use plimsoll_model::secrets::{MASK, mask_header, mask_url};

use super::cli::Cli;
use super::foreign::is_pasted;
use super::tools;
use crate::exports::EXPORTS;

/// Besides the exports: options whose values are numbers, choices, addresses or the names of files.
const HARMLESS: &str = "\
    access-log allow-host arrivals base bring cacert cert connect-to connections cooldown duration error-log \
    from io journal key log-format max-rate max-time method noise on overload pages-per-visit \
    peak-to-mean pipeline plan prometheus ramp rate recovery-timeout repeats replay-methods requests \
    require seed source speed stage streams target threads timeout traffic trial until urls \
    visitors warmup watch \
    buffers ciphers concurrent content-type content_type delay file gnuplot load-threads log percentages post protocol \
    put rc reps script time user-agent verbosity";

/// `words` follow the program's name, and have been accepted by [`super::parse`].
pub fn masked(words: impl IntoIterator<Item = OsString>) -> Vec<String> {
    let mut words = words.into_iter().map(|word| word.to_string_lossy().into_owned()).peekable();
    let cli = Cli::command();
    let named = words.peek().and_then(|first| cli.find_subcommand(first));
    let command = named.or(cli.find_subcommand("run")).unwrap_or(&cli);
    let is_tool = tools::NAMES.contains(&command.get_name());
    let mut kept = vec!["plimsoll".to_owned()];
    while let Some(word) = words.next() {
        if word == "--" {
            if is_tool {
                kept.extend([word].into_iter().chain(words.map(|word| tool_argument(&word))));
                break;
            }
            // Another tool's options are not known, so only its name is kept.
            let program = words
                .next()
                .map(|program| without_credentials(program.split(' ').next().unwrap_or_default()));
            kept.extend([Some(word), program, words.next().map(|_| MASK.to_owned())].into_iter().flatten());
            break;
        }
        match option_in(command, &word) {
            Some((option, start)) if start < word.len() => {
                kept.push(word[..start].to_owned() + &mask_value(option, &word[start..]))
            }
            Some((option, _)) => {
                let may_be_bare = option.get_num_args().is_some_and(|count| count.min_values() == 0);
                let is_attached = word.ends_with('=');
                kept.push(word);
                kept.extend(
                    words.next_if(|_| !may_be_bare && !is_attached).map(|next| mask_value(option, &next)),
                );
            }
            None if is_tool && kept.len() > 1 && !word.starts_with('-') => kept.push(tool_argument(&word)),
            None if is_pasted(&word) => kept.push(format!("curl {MASK}")),
            None => kept.push(without_credentials(&word)),
        }
    }
    kept
}

/// The option in a word that takes a value, and where in the word that value would start.
fn option_in<'a>(command: &'a Command, word: &str) -> Option<(&'a Arg, usize)> {
    let mut options = command.get_arguments().filter(|option| option.get_action().takes_values());
    if let Some(long) = word.strip_prefix("--") {
        let name = long.split('=').next()?;
        let is_named = |option: &&Arg| {
            option.get_long() == Some(name) || option.get_all_aliases().is_some_and(|all| all.contains(&name))
        };
        return Some((options.find(is_named)?, word.len().min(name.len() + 3)));
    }
    let options: Vec<&Arg> = options.collect();
    word.strip_prefix('-')?.char_indices().find_map(|(at, letter)| {
        let option = options.iter().find(|option| option.get_short() == Some(letter))?;
        let start = at + 2;
        Some((*option, start + usize::from(word[start..].starts_with('='))))
    })
}

fn mask_value(option: &Arg, value: &str) -> String {
    match option.get_long().unwrap_or(option.get_id().as_str()) {
        "header" => header(value),
        "var" | "property" => {
            value.split_once('=').map_or(MASK.to_owned(), |(name, _)| format!("{name}={MASK}"))
        }
        "body" if value.starts_with('@') => value.to_owned(),
        long if EXPORTS.iter().any(|export| export.option == long) => without_credentials(value),
        long if HARMLESS.split(' ').any(|harmless| harmless == long) => without_credentials(value),
        _ => MASK.to_owned(),
    }
}

/// A positional argument of wrk, ab or siege: the URL, which in siege may have a body after it, or a script's argument.
fn tool_argument(word: &str) -> String {
    match word.split_once(' ') {
        _ if !word.contains("://") => MASK.to_owned(),
        Some((url, _)) => format!("{} {MASK}", mask_url(url)),
        None => mask_url(word),
    }
}

fn header(header: &str) -> String {
    match header.split_once(':') {
        Some((_, value)) if value.trim().is_empty() => header.to_owned(),
        Some((name, value)) => format!("{name}: {}", mask_header(name.trim(), value.trim())),
        None => MASK.to_owned(),
    }
}

fn without_credentials(word: &str) -> String {
    if word.contains("://") || word.contains('?') { mask_url(word) } else { word.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(line: &str) -> String {
        masked(line.split(' ').map(OsString::from))[1..].join(" ")
    }

    #[test]
    fn all_that_repeats_a_test_is_kept() {
        for line in [
            "http://a.test/?q=1 -kc50 --users=3 -d 10s --require p99<1s -b @order.json -H Accept:",
            "sweep http://a.test/ --overload --trial 2s -c 1,2 --json -",
        ] {
            assert_eq!(kept(line), line);
        }
    }

    #[test]
    fn a_credential_is_masked_however_it_is_spelt() {
        for (typed, shown) in [
            ("http://ann:pw@a.test/?token=t", "http://***@a.test/?token=***"),
            (
                "-H Cookie:s=1 -kHX-Key:k --header=Accept:*/*",
                "-H Cookie: *** -kHX-Key: *** --header=Accept: */*",
            ),
            ("-b -pw -b1234 -b=pw --body=pw --body pw", "-b *** -b*** -b=*** --body=*** --body ***"),
            ("sweep --overload -b pw --var pin=1", "sweep --overload -b *** --var pin=***"),
            ("wrk -c2 -s a.lua http://a.test/ pw -- pw", "wrk -c2 -s a.lua http://a.test/ *** -- ***"),
            (
                "ab -n5 -A ann:pw -C s=1 -H A:b http://a.test/",
                "ab -n5 -A *** -C *** -H A: *** http://a.test/",
            ),
            ("a.jmx -Jpin=1 --script-arg pw", "a.jmx -Jpin=*** --script-arg ***"),
            ("watch -- ab -c10 -A ann:pw http://a.test/", "watch -- ab ***"),
        ] {
            assert_eq!(kept(typed), shown);
        }
    }
}
