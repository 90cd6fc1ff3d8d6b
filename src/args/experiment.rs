//! A variant's options in an experiment file. They are those of the command line, and the same parser reads them.

use std::ffi::OsString;
use std::path::Path;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, Args as _, Command, FromArgMatches as _};
use plimsoll_formats::experiment::Variant;
use plimsoll_formats::nearest;
use plimsoll_model::Invalid;

use super::study::{CompareArgs, VariantArgs};

/// Options that together give the load. One on the command line replaces all of the file's.
const LOAD: [&str; 2] = ["connections", "rate"];

fn parser(augment: fn(Command) -> Command) -> Command {
    let mut parser = augment(Command::new("compare")).no_binary_name(true).allow_negative_numbers(true);
    parser = parser.disable_help_flag(true).args_override_self(true);
    parser.build();
    parser
}

/// The variant's options, overridden by those in `typed`, the arguments after `compare`. Files are found from `folder`.
pub fn variant_args(variant: &Variant, folder: &Path, typed: &[OsString]) -> Result<VariantArgs, Invalid> {
    let load_is_typed = typed_options(typed).iter().any(|name| LOAD.contains(&name.as_str()));
    let mut alone = parser(VariantArgs::augment_args);
    let mut words: Vec<OsString> = Vec::new();
    for (name, values) in &variant.options {
        let option = find(&alone, name).map_err(|invalid| invalid.at(&values.place))?;
        let own = words_of(&option, &values.value, folder).map_err(|invalid| invalid.at(&values.place))?;
        match alone.try_get_matches_from_mut(&own) {
            Err(error) if error.kind() != ErrorKind::MissingRequiredArgument => {
                return Err(from_clap(&error).at(&values.place));
            }
            _ if load_is_typed && LOAD.contains(&option.get_id().as_str()) => {}
            _ => words.extend(own),
        }
    }
    words.extend_from_slice(typed);
    let matches = parser(CompareArgs::augment_args).try_get_matches_from(words);
    matches.and_then(|matches| VariantArgs::from_arg_matches(&matches)).map_err(|error| from_clap(&error))
}

/// The long names of the variants' options that are among the arguments after `compare`.
pub fn typed_options(typed: &[OsString]) -> Vec<String> {
    let Ok(matches) = parser(CompareArgs::augment_args).try_get_matches_from(typed) else {
        return Vec::new();
    };
    let is_typed = |arg: &&Arg| matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
    let options = parser(VariantArgs::augment_args);
    options.get_arguments().filter(is_typed).filter_map(Arg::get_long).map(str::to_owned).collect()
}

fn find(parser: &Command, name: &str) -> Result<Arg, Invalid> {
    if ["repeats", "cooldown", "require"].contains(&name) {
        return Err(Invalid::new(
            format!("{name} is the same for every variant"),
            "move it to the top level",
        ));
    }
    if ["on", "bring"].contains(&name) {
        return Err(Invalid::new(
            "all variants have the same workers",
            format!("give --{name} on the command line"),
        ));
    }
    let names = |arg: &'_ Arg| arg.get_long_and_visible_aliases().is_some_and(|names| names.contains(&name));
    parser.get_arguments().find(|arg| names(arg)).cloned().ok_or_else(|| {
        let known: Vec<&str> = parser.get_arguments().filter_map(Arg::get_long).collect();
        Invalid::new(format!("{name:?} is not an option of a variant"), nearest(name, &known))
    })
}

fn words_of(option: &Arg, values: &[String], folder: &Path) -> Result<Vec<OsString>, Invalid> {
    let name = option.get_long().unwrap_or_default();
    let may_stand_alone = option.get_num_args().is_some_and(|count| count.min_values() == 0);
    let kind = option.get_value_names().and_then(|names| names.first()).map_or("", |name| name.as_str());
    let word = |value: &String| {
        let mut word = OsString::from(format!("--{name}="));
        match value.strip_prefix('@').filter(|_| kind.contains("@FILE")) {
            Some(path) => word.extend(["@".as_ref(), folder.join(path).as_os_str()]),
            None if kind == "FILE" && !value.contains("://") => word.push(folder.join(value)),
            None => word.push(value),
        }
        word
    };
    match values {
        [flag] if may_stand_alone && flag == "true" => Ok(vec![format!("--{name}").into()]),
        [flag] if may_stand_alone && flag == "false" => Ok(Vec::new()),
        _ if !option.get_action().takes_values() => {
            Err(Invalid::new(format!("{name} is a flag"), "give true or false"))
        }
        _ if LOAD.contains(&name) => Ok(vec![word(&values.join(","))]),
        [one] => Ok(vec![word(one)]),
        several if matches!(option.get_action(), ArgAction::Append) => Ok(several.iter().map(word).collect()),
        _ => Err(Invalid::new(format!("{name} takes one value"), "to try several, put them in the matrix")),
    }
}

fn from_clap(error: &clap::Error) -> Invalid {
    if let Some(invalid) =
        std::error::Error::source(error).and_then(|source| source.downcast_ref::<Invalid>())
    {
        return invalid.clone();
    }
    let message = error.to_string();
    let first = message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    Invalid::new(first.split_whitespace().collect::<Vec<_>>().join(" "), "see plimsoll compare --help")
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::Level;

    use super::*;

    fn args(options: &str, typed: &str) -> Result<VariantArgs, Invalid> {
        let file = format!("target: http://a.test/\nmatrix: {{n: [1, 2]}}\noptions: {{{options}}}");
        let experiment = plimsoll_formats::experiment::read("e.yaml", file.as_bytes(), &|_| None)?;
        let typed: Vec<OsString> = typed.split(' ').map(OsString::from).collect();
        variant_args(&experiment.variants[1], Path::new("/nowhere"), &typed)
    }

    #[test]
    fn the_command_line_overrides_the_file_and_replaces_its_load() {
        let options =
            "rate: 100, timeout: 2s, no-keepalive: true, insecure: false, header: ['A: ${n}', 'B: -x']";
        let args = args(options, "e.yaml -c 8 --timeout 3").unwrap();
        let plan = args.traffic.test(&Default::default(), "http://a.test/").unwrap().plan;
        let plimsoll_model::plan::Work::Request(request) = &plan.work else { panic!("{plan:?}") };
        assert_eq!(args.trials.steady(Default::default()).unwrap().0, Level::Connections(8));
        assert_eq!((plan.transport.timeout.as_secs(), plan.transport.keep_alive), (3, false));
        assert_eq!(request.headers.iter().map(|header| header.value()).collect::<Vec<_>>(), ["2", "-x"]);
    }

    #[test]
    fn files_are_found_beside_the_experiment() {
        let invalid = args("body: '@vote.json'", "e.yaml")
            .unwrap()
            .traffic
            .test(&Default::default(), "http://a.test/")
            .unwrap_err();
        assert!(invalid.cause.contains("/nowhere/vote.json"), "{invalid}");
    }

    #[test]
    fn a_bad_option_is_refused_at_its_place() {
        for (options, expected) in [
            ("timeuot: 2s", "e.yaml:3:20: \"timeuot\" is not an option of a variant; did you mean timeout?"),
            ("timeout: soon", "e.yaml:3:20: \"soon\" is not a time"),
            ("timeout: [1, 2]", "e.yaml:3:20: timeout takes one value"),
            ("insecure: maybe", "e.yaml:3:21: insecure is a flag"),
            ("yes: true", "e.yaml:3:16: \"yes\" is not an option of a variant"),
            ("io: fast", "e.yaml:3:15: invalid value 'fast'"),
        ] {
            let message = args(options, "e.yaml").err().unwrap().to_string();
            assert!(message.starts_with(expected), "{message}");
        }
    }
}
