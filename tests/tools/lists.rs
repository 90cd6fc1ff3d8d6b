//! Lists of URLs, data files, and files of formats that cannot be read.

use crate::lines;
use crate::support::{Exit, Folder, Log, Plimsoll, Server};

/// `URL` stands for the server, in the first file and in the flags.
fn run(text: &str, data: &[u8], flags: &str) -> (Exit, Log) {
    let (server, folder) = (Server::ok(), Folder::new());
    let filled = |text: &str| text.replace("URL", &server.url_of(""));
    folder.write("rows.csv", data);
    let command = Plimsoll::new().env("KEY", "s3cr3tvalue").flags(&filled(flags));
    (command.args([folder.write("input", filled(text))]).exit(), server.finish())
}

#[test]
fn a_relative_line_goes_to_the_base() {
    let list = "home.html\nURL/a\nhelp/faq\n";
    assert_eq!(
        lines(&run(list, b"", "run -c1 -n3 --base URL").1),
        ["GET /home.html", "GET /a", "GET /help/faq"]
    );
    run(list, b"", "run -c1 -n3").0.assert_refused(&["input:1", "--base"]);
}

#[test]
fn a_lone_word_is_no_host() {
    for flags in ["run", "import", "siege -R /dev/null -r1 -f"] {
        let (exit, log) = run("URL/a\nLATER\n", b"", flags);
        exit.assert_refused(&["input:2", "no host"]);
        assert_eq!(log.connection_count(), 0);
    }
}

#[test]
fn only_siege_takes_a_bare_name_from_the_environment() {
    let list = "URL/a?$top=1&b=$KEY&c=${KEY}";
    assert_eq!(lines(&run(list, b"", "run -n1").1), ["GET /a?$top=1&b=$KEY&c=s3cr3tvalue"]);
    let (_, log) = run(list, b"", "siege -R /dev/null -c1 -r1 -f");
    assert_eq!(lines(&log), ["GET /a?$top=1&b=s3cr3tvalue&c=s3cr3tvalue"]);
    assert!(run(list, b"", "import").0.stdout.contains("b=$KEY&c=${env.KEY}"));
}

#[test]
fn a_data_files_encoding_is_given_or_else_named() {
    let plan =
        |keys| format!("data: {{d: {{file: rows.csv{keys}}}}}\nsteps: [{{post: URL/, body: '${{d.city}}'}}]");
    let rows = b"city\n\xcd\xee\xe2\xee\xf1\xe8\xe1\xe8\xf0\xf1\xea\n";
    for (keys, is_guessed) in [("", true), (", encoding: Cp1251", false)] {
        let (exit, log) = run(&plan(keys), rows, "run -n1");
        assert_eq!(lines(&log), ["POST / Новосибирск"]);
        assert_eq!(exit.stderr.contains("windows-1251"), is_guessed);
    }
    run(&plan(", encoding: klingon"), rows, "run -n1").0.assert_refused(&["input:1", "klingon"]);
}

#[test]
fn a_format_that_cannot_be_read_is_named_with_the_way_from_it() {
    for flags in ["run", "import"] {
        run("Invoke-WebRequest -Uri \"URL/\"", b"", flags).0.assert_refused(&["PowerShell", "Copy as cURL"]);
        run("from locust import task", b"", flags).0.assert_refused(&["Locust", "HAR"]);
        let pasted = format!("wget {}", Server::ok().url());
        Plimsoll::new().args([flags, &pasted]).exit().assert_refused(&["wget", "curl"]);
    }
}
