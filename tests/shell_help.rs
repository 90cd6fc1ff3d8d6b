//! End-to-end tests of `plimsoll completions` and `plimsoll manual`.

#[path = "support/mod.rs"]
mod support;

use std::process::Command;

use support::{Folder, Plimsoll};

fn visible_commands() -> Vec<String> {
    let help = Plimsoll::new().flags("--help").exit();
    let listed = help.stdout.lines().skip_while(|line| *line != "Commands:").skip(1);
    let rows = listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    rows.map(|row| row.split_whitespace().next().unwrap().to_owned()).collect()
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!((String::from_utf8_lossy(&output.stderr), output.status.code()), ("".into(), Some(0)));
    String::from_utf8(output.stdout).unwrap()
}

/// What bash offers for the last word of `line`.
fn offered_by_bash(line: &str) -> Vec<String> {
    let script = r#"
        eval "$("$0" completions bash)"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        [[ $(complete -p plimsoll) =~ -F\ ([^ ]+) ]]
        "${BASH_REMATCH[1]}" plimsoll "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
        echo "${COMPREPLY[@]}""#;
    let words = output(
        Command::new("bash").args(["-c", script, env!("CARGO_BIN_EXE_plimsoll")]).args(line.split(' ')),
    );
    words.split_whitespace().map(String::from).collect()
}

#[test]
fn bash_completes_the_visible_commands_and_their_options() {
    let mut commands = offered_by_bash("plimsoll ");
    commands.retain(|word| !word.starts_with('-'));
    assert_eq!(commands, visible_commands());
    assert_eq!(offered_by_bash("plimsoll capa"), ["capacity"]);
    assert_eq!(offered_by_bash("plimsoll sweep --htm"), ["--html"]);
    assert_eq!(offered_by_bash("plimsoll completions z"), ["zsh"]);
}

#[test]
fn bash_completes_the_options_of_a_run_that_is_implied() {
    assert_eq!(offered_by_bash("plimsoll plan.yaml --dura"), ["--duration"]);
}

#[test]
#[ignore = "needs zsh and fish"]
fn zsh_and_fish_read_their_scripts() {
    let folder = Folder::new();
    let script = |shell| folder.write(shell, &Plimsoll::new().args(["completions", shell]).exit().stdout);
    let load = "autoload compinit && compinit -D -u && source $0 && echo $_comps[plimsoll]";
    assert_eq!(output(Command::new("zsh").args(["-fc", load, &script("zsh")])), "_plimsoll\n");
    let complete = "source $argv[1]; complete --do-complete 'plimsoll sweep --htm'";
    let mut fish = Command::new("fish");
    fish.env("HOME", folder.root()).args(["--no-config", "-c", complete, &script("fish")]);
    assert!(output(&mut fish).starts_with("--html\t"));
}

#[test]
fn an_unknown_shell_is_refused() {
    Plimsoll::new().flags("completions csh").exit().assert_refused(&["csh", "bash"]);
}

#[test]
fn each_visible_command_has_a_page_under_the_programs_name() {
    let folder = Folder::new();
    assert_eq!(Plimsoll::new().args(["manual", folder.root()]).exit().code, Some(0));
    let commands = visible_commands().into_iter().filter(|command| command != "help");
    let mut pages: Vec<_> =
        commands.map(|command| format!("plimsoll-{command}.1")).chain(["plimsoll.1".into()]).collect();
    pages.sort();
    assert_eq!(folder.names(), pages);
}

#[test]
#[ignore = "needs man"]
fn man_renders_each_page_without_a_warning() {
    let folder = Folder::new();
    Plimsoll::new().args(["manual", folder.root()]).exit();
    let render = |page: &str| {
        output(Command::new("man").env("MANWIDTH", "80").args(["--warnings", "-l", &folder.path(page)]))
    };
    for page in folder.names() {
        let name = page.trim_end_matches(".1");
        assert!(render(&page).starts_with(&format!("{name}(1)")), "{page} does not name itself");
    }
    assert!(render("plimsoll-run.1").lines().any(|line| line.trim() == "Examples:"));
}

#[test]
fn a_folder_that_cannot_be_made_is_refused() {
    let folder = Folder::new();
    let file = folder.write("file", "");
    Plimsoll::new().args(["manual", &file]).exit().assert_refused(&[&file, "give a folder"]);
}
