//! What bash does with a command is tested against bash, in tests/tools.

use proptest::prelude::*;

use super::variables::is_name_char;
use super::*;
use crate::tests::SOURCES;

fn commands(text: &str) -> Result<Vec<Command>, Invalid> {
    split("c", text, SOURCES, &mut Remarks::default())
}

fn words(text: &str) -> Vec<Vec<String>> {
    commands(text).unwrap().into_iter().map(|command| command.words).collect()
}

#[test]
fn each_way_of_quoting_is_undone() {
    let pasted = "curl 'a b' \\\n -d $'x\\'\\n\\u00e9\\xc3\\xa9\\ud83d\\ude00' \"q\\\"$T\" a\\ b 2>&1 >out;\ncurl u?a&b # c";
    assert_eq!(
        words(pasted),
        [&["curl", "a b", "-d", "x'\néé😀", "q\"\0env.T\0", "a b"][..], &["curl", "u?a&b"]]
    );
}

#[test]
fn commands_written_by_hand_for_windows_are_read_as_there() {
    for (text, expected) in [
        (
            r#"curl.exe -d "{\"a\": \"C:\\x$\"}" -T C:\a\b.txt"#,
            &["-d", r#"{"a": "C:\\x$"}"#, "-T", r"C:\a\b.txt"][..],
        ),
        ("curl \"u/%C3%A9\" ^\n -d \"^[a-z]+\" a^&b > nul 2>&1", &["u/%C3%A9", "-d", "^[a-z]+", "a&b"]),
        (
            "@echo off\nrem it's\nset \"B=u v\"\ncurl \"%B%/a%%20b\" %API_KEY%",
            &["u v/a%20b", "\0env.API_KEY\0"],
        ),
        ("set B={\"a\": 1}^&\ncurl -d \"%B%\"", &["-d", "{\"a\": 1}&"]),
        (
            r#"curl -A "Mozilla/5.0 (Windows NT 10.0)" -d "say ""hi"" now""#,
            &["-A", "Mozilla/5.0 (Windows NT 10.0)", "-d", "say \"hi\" now"],
        ),
        ("curl ^\n-d \"{^\n \\\"a\\\": 1\n}\"", &["-d", "{ \"a\": 1\n}"]),
        ("curl 'u' ^\n--data '{\"a\": \"\"}'", &["u", "--data", "{\"a\": \"\"}"]),
        (
            "curl.exe 'it''s' `\n -d \"a`\"\\$env:T\" `\n -d '{\\\"a\\\":1}'",
            &["it's", "-d", "a\"\\\0env.T\0", "-d", "{\"a\":1}"],
        ),
    ] {
        assert_eq!(words(text)[0][1..], *expected, "{text}");
    }
}

#[test]
fn a_command_that_either_shell_could_read_is_read_as_in_bash() {
    let mut remarks = Remarks::default();
    let commands = split("c", r#"curl "u?q=%ANN%" -d "a ""b"" c""#, SOURCES, &mut remarks).unwrap();
    assert_eq!(commands[0].words, ["curl", "u?q=%ANN%", "-d", "a b c"]);
    assert!(remarks.0[0].cause.contains("as in bash"));
}

#[test]
fn copy_all_is_split_into_its_commands() {
    for text in
        ["curl 'a' ;\ncurl 'b'", "curl ^\"a^\" &\ncurl ^\"b^\"", "curl \"a\" & curl \"b\"", "curl a&&curl b"]
    {
        assert_eq!(words(text), [["curl", "a"], ["curl", "b"]], "{text}");
    }
}

#[test]
fn what_cannot_be_known_is_refused() {
    for (text, cause) in [
        ("curl \"$(id)\"", "runs none"),
        ("curl `id`", "runs none"),
        ("curl -d \"price=$5\"", "own parameters"),
        ("curl -u <user>:<password> u", "placeholder"),
        ("curl u \\\n> -H 'A: b'", "before an option"),
        ("curl u -H “A: b”", "curly"),
        ("curl u/{1..3}", "several words"),
        ("curl -d $'a\\u0000b'", "zero byte"),
    ] {
        assert!(commands(text).unwrap_err().cause.contains(cause), "{text}");
    }
}

/// As Chrome and Edge quote for cmd. Before 2024 the outer quotes had no carets.
fn by_chrome(text: &str, quote: &str) -> String {
    let (mut quoted, escaped) = (String::new(), text.replace('\\', "\\\\").replace('"', "\\\""));
    for (at, c) in escaped.char_indices() {
        match c {
            '\n' => quoted.push_str("^\n\n"),
            '%' if escaped[at + 1..].starts_with(is_name_char) => quoted.push_str("^%^"),
            c if is_name_char(c) || " -:=+~'/.,?;()*`".contains(c) => quoted.push(c),
            c => quoted.extend(['^', c]),
        }
    }
    format!("{quote}{quoted}{quote}")
}

/// As Firefox did before it took Chrome's way.
fn by_firefox(text: &str) -> String {
    let pairs = [("\\", "\\\\"), ("\"", "\"\""), ("$", "\\$"), ("%", "\"%\""), ("\n", "\"^\n\n\"")];
    format!("\"{}\"", pairs.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to)))
}

#[test]
fn a_dollar_in_json_with_doubled_quotes_is_not_a_variable() {
    assert_eq!(words(r#"curl -d "{""cost"":""$EUR 3""}""#), [["curl", "-d", r#"{"cost":"$EUR 3"}"#]]);
}

proptest! {
    #[test]
    fn a_quoted_word_comes_back_whole(word in "[a'\"\\\\$`|;&#(){} é\n]{0,12}") {
        prop_assert_eq!(words(&format!("c '{}'", word.replace('\'', "'\\''"))), [["c", &word]]);
    }

    #[test]
    fn what_a_browser_quotes_for_cmd_comes_back_whole(inside in "[aB2'\"\\\\$|<;&%^\\[{ é\n]{0,10}") {
        let word = format!("{{\"{inside}\"}}");
        let older = if word.contains('\n') { "^\"" } else { "\"" };
        for quoted in [by_chrome(&word, "^\""), by_chrome(&word, older), by_firefox(&word)] {
            prop_assert_eq!(words(&format!("curl {quoted} ^\n  -I")), [["curl", &word, "-I"]], "{}", quoted);
        }
    }

    #[test]
    fn any_text_ends_in_commands_or_an_error(text in "(curl.exe |[a2'\"\\\\$`|;&#<>%^(){} é\t\n]){0,16}") {
        prop_assert!(commands(&text).map_or_else(|invalid| invalid.cause.starts_with("c:"), |all| all.len() <= text.len()));
    }
}
