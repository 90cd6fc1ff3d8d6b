//! Headless Chromium, driven over its DevTools pipe.

use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::support::Folder;

/// The browser's own background requests must not leave the machine.
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run --disable-sync \
                     --disable-background-networking --disable-component-update --host-resolver-rules=MAP\\ *\\ ~NOTFOUND";

pub struct Chromium {
    child: Child,
    responses: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    /// The events of the page since it was opened.
    pub events: Vec<Value>,
    _profile: Folder,
}

impl Chromium {
    /// The program is `chromium`, or whatever `CHROMIUM` names.
    pub fn start() -> Self {
        let profile = Folder::new();
        let sandbox = if rustix::process::geteuid().is_root() { "--no-sandbox" } else { "" };
        // It reads descriptor 3 and writes 4.
        let script = format!(
            "set -f; exec \"${{CHROMIUM:-chromium}}\" {FLAGS} {sandbox} --user-data-dir=\"$1\" 3<&0 4>&1 </dev/null >/dev/null 2>&1"
        );
        let mut shell = Command::new("sh");
        let mut child = shell
            .args(["-c", &script, "sh", profile.root()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let responses = BufReader::new(child.stdout.take().unwrap());
        let mut browser =
            Self { child, responses, session: None, calls: 0, events: Vec::new(), _profile: profile };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached =
            browser.call("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}));
        browser.session = Some(attached["sessionId"].clone());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    fn receive(&mut self) -> Value {
        let mut message = Vec::new();
        self.responses.read_until(0, &mut message).unwrap();
        assert_eq!(message.pop(), Some(0), "Chromium has gone; is it installed?");
        serde_json::from_slice(&message).unwrap()
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut request = json!({"id": self.calls, "method": method, "params": params});
        self.session.iter().for_each(|session| request["sessionId"] = session.clone());
        self.child.stdin.as_mut().unwrap().write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.receive();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            // A dialog would stop the page, and so the test, forever.
            assert_ne!(message["method"], "Page.javascriptDialogOpening");
            self.events.push(message);
        }
    }

    pub fn open(&mut self, path: &str) {
        self.events.clear();
        self.call("Page.navigate", json!({"url": format!("file://{path}")}));
        let is_loaded = format!("location.pathname == {} && document.readyState == 'complete'", json!(path));
        crate::support::wait_until("the page has loaded", || self.evaluate(&is_loaded) == true);
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        let mut response = self.call(
            "Runtime.evaluate",
            json!({"expression": script, "returnByValue": true, "awaitPromise": true}),
        );
        assert!(response["exceptionDetails"].is_null(), "{script}: {response}");
        response["result"]["value"].take()
    }

    /// The text, as it is shown, of all that the selector matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let script = format!(
            "[...document.querySelectorAll({})].map(e => e.innerText ?? e.textContent)",
            json!(selector)
        );
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    /// What went to the console, and each request but those for files.
    pub fn errors(&self) -> Vec<&Value> {
        let is_complaint = |event: &&Value| match event["method"].as_str() {
            Some("Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Log.entryAdded") => true,
            Some("Network.requestWillBeSent") => {
                let url = event["params"]["request"]["url"].as_str().unwrap_or_default();
                !url.starts_with("data:") && event["params"]["type"] != "Document"
            }
            _ => false,
        };
        self.events.iter().filter(is_complaint).collect()
    }
}

impl Drop for Chromium {
    /// It ends, with all its processes, when its pipe is closed.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        _ = self.child.wait();
    }
}
