//! Credentials reach the server, and nothing that is printed or saved.

use crate::support::{Exit, Folder, Plimsoll, Port, Response, Server, on_each_driver};

const SECRET: &str = "s3cr3t";
/// `ann:s3cr3t` in Base64.
const ENCODED: &str = "YW5uOnMzY3IzdA==";

#[track_caller]
fn assert_no_secret(exit: &Exit, saved: &str) {
    for text in [&exit.stdout, &exit.stderr, saved] {
        assert!(!text.contains(SECRET) && !text.contains(ENCODED), "{text}");
    }
}

#[test]
fn credentials_are_sent_and_never_shown() {
    on_each_driver(|io| {
        let server = Server::http(|request| {
            let status = if request.number == 0 { 302 } else { 401 };
            Response::status(status).header("location", &format!("/next?token={SECRET}"))
        });
        let (refusing, folder) = (Port::new(), Folder::new());
        for address in [server.address, refusing.address] {
            let exit = io
                .run(&format!("http://ann:{SECRET}@{address}/?api_key={SECRET}&page=2"), "-c 1 -n 2")
                .args(["-H", &format!("Cookie: id={SECRET}"), "-H", &format!("X-Tenant: {SECRET}")])
                .args(["-b", &format!("password={SECRET}"), "--json", &folder.path("r.json")])
                .exit();
            assert!(folder.read("r.json").contains("page=2"));
            assert_no_secret(&exit, &folder.read("r.json"));
        }
        let request = &server.finish().requests[0];
        assert_eq!(request.header("authorization"), [format!("Basic {ENCODED}")]);
        assert_eq!(request.header("x-tenant"), [SECRET]);
        assert_eq!(request.target, format!("/?api_key={SECRET}&page=2"));
    });
}

#[test]
fn an_error_in_the_input_does_not_repeat_a_credential() {
    let port = Port::new();
    for args in [
        vec![format!("http://ann:{SECRET}@127.0.0.1:99999/")],
        vec![format!("ann:{SECRET}@{}", port.address)],
        vec![port.url(), "-H".into(), format!("Authorization: Bearer {SECRET}\n")],
        vec![port.url(), "-H".into(), format!("Authorization Bearer {SECRET}")],
        vec![port.url(), "-H".into(), format!("Authorization Bearer {SECRET}:x")],
    ] {
        let exit = Plimsoll::new().flags("run -n 1").args(args).exit();
        exit.assert_refused(&[]);
        assert_no_secret(&exit, "");
    }
}
