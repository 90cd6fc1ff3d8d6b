//! A server that echoes what it receives, a folder of inputs, and the search of all that a command leaves behind.

use std::fs;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine as _};

use crate::support::{Exit, Folder, Plimsoll, Request, Response, Server};

/// Each secret begins with this, and ends with a word for the way that it came in.
pub const MARKER: &str = "Zq7Mark";
/// It has characters that each encoding escapes differently.
pub const AWKWARD: &str = "Zq7Mark a/b&\"é<";
const EXPORTS: [&str; 7] = ["json", "html", "markdown", "csv", "steps-csv", "junit", "hdr-log"];

pub struct Fixture {
    pub server: Server,
    pub inputs: Folder,
    /// It is also the temporary folder, and that of journals.
    pub outputs: Folder,
}

fn respond(request: &Request) -> Response {
    let target = &request.target;
    let received = serde_json::json!({"target": target, "headers": request.headers});
    match target.split(['/', '?']).nth(1).unwrap_or_default() {
        "login" => Response::ok()
            .header("set-cookie", "visit=Zq7MarkSetCookie; Path=/")
            .header("x-auth-token", "Zq7MarkResponseHeader")
            .body(r#"{"handle": "Zq7MarkExtracted", "refresh_token": "Zq7MarkUnused", "item": 42}"#),
        "loop" => Response::status(302).header("location", target),
        "page" => {
            Response::ok().header("content-type", "text/html").body(format!("<img src='/missing{target}'>"))
        }
        "echo" => Response::ok().header("set-cookie", "visit=Zq7MarkSetCookie").body(received.to_string()),
        "missing" => Response::status(404),
        "hang" => Response::never(),
        _ => Response::status(302).header("location", &format!("/login{target}")).body(received.to_string()),
    }
}

impl Fixture {
    pub fn new() -> Self {
        Self { server: Server::http(respond), inputs: Folder::new(), outputs: Folder::new() }
    }

    /// Writes an input, with the server's origin in place of `ORIGIN`.
    pub fn write(&self, name: &str, text: &str) {
        self.inputs.write(name, self.fill_in(text));
    }

    fn fill_in(&self, text: &str) -> String {
        let address = self.server.address;
        let text = text.replace("ORIGIN", "http://ADDRESS").replace("ADDRESS", &address.to_string());
        text.replace("PORT", &address.port().to_string())
    }

    /// A command in the folder of inputs. In `line`, `~` is a space within a word.
    pub fn command(&self, line: &str) -> Plimsoll {
        let words = line.split_whitespace().map(|word| self.fill_in(word).replace('~', " "));
        let command = Plimsoll::new().after_shell(&format!("cd {}", self.inputs.root())).args(words);
        let folders = command.env("XDG_STATE_HOME", self.outputs.root()).env("TMPDIR", self.outputs.root());
        folders.env("HOME", self.inputs.root()).env("TOK", "Zq7MarkEnvironment").env("ODD", AWKWARD)
    }

    /// The same, asking for every export.
    pub fn saving(&self, line: &str) -> Plimsoll {
        let (command, rest) = line.split_once(' ').unwrap();
        let exports: String =
            EXPORTS.iter().map(|export| format!(" --{export} {}", self.outputs.path(export))).collect();
        self.command(&format!("{command}{exports} {rest}"))
    }

    /// Runs a command that sends load, and searches all that it leaves.
    #[track_caller]
    pub fn check(&self, line: &str) -> Exit {
        let exit = self.saving(line).exit();
        assert!(matches!(exit.code, Some(0 | 1)));
        self.assert_clean(&exit);
        exit
    }

    #[track_caller]
    pub fn assert_clean(&self, exit: &Exit) {
        assert_clean("standard output", &exit.stdout);
        assert_clean("standard error", &exit.stderr);
        for file in files_in(self.outputs.root().as_ref()) {
            let name = file.file_name().unwrap().to_str().unwrap();
            let is_private = file.metadata().unwrap().permissions().mode() & 0o077 == 0;
            assert!(is_private || EXPORTS.contains(&name), "others can read {name}");
            if !name.starts_with("plimsoll-output-") {
                assert_clean(name, &fs::read_to_string(&file).unwrap());
            }
        }
    }

    /// Asserts that the server got each secret, by the word that it ends with.
    #[track_caller]
    pub fn assert_sent(self, words: &str) {
        let text_of = |request: &Request| {
            let login = request.headers.iter().filter_map(|(_, value)| value.strip_prefix("Basic "));
            let login: Vec<u8> = login.flat_map(|login| BASE64_STANDARD.decode(login).unwrap()).collect();
            let [login, body] = [&login, &request.body].map(|bytes| String::from_utf8_lossy(bytes));
            format!("{} {:?} {login} {body}", request.target, request.headers)
        };
        let sent: String = self.server.finish().requests.iter().map(text_of).collect();
        for word in words.split(' ') {
            assert!(sent.contains(&format!("{MARKER}{word}")), "the secret {word} was not sent");
        }
    }
}

#[track_caller]
pub fn assert_clean(place: &str, text: &str) {
    // The marker in Base64, in each of its three alignments.
    for marker in [MARKER, "zq7mark", "ZQ7MARK", "WnE3TWFy", "cTdNYXJr", "N01hcm"] {
        let line = text.lines().find(|line| line.contains(marker));
        assert!(line.is_none(), "{place} has a secret: {:.2000}", line.unwrap());
    }
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}
