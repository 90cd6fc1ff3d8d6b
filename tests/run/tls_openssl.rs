//! Set-ups of OpenSSL's server, with certificates from its own commands.

use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Child, Command, Stdio};

use plimsoll_model::result::{ErrorKind, FindingId};

use crate::support::{Authority, Folder, Nginx, Plimsoll, Port, Ran, wait_until};

const EC: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256";
const NAMED: &str = "-addext subjectAltName=IP:127.0.0.1";

/// A folder of certificates. Each is `NAME.pem`, with `NAME.key`.
struct Certificates(Folder);

struct Server(Child, Port);

impl Certificates {
    fn openssl(&self, words: &str) -> Command {
        let mut command = Command::new("openssl");
        command.args(words.split_whitespace()).current_dir(self.0.root());
        command
    }

    fn make(&self, words: &str) {
        let output = self.openssl(words).output().expect("openssl is installed");
        assert!(output.status.success(), "{words}: {}", String::from_utf8_lossy(&output.stderr));
    }

    fn self_signed(&self, name: &str, host: &str, options: &str) {
        self.make(&format!("req -x509 -nodes -subj /CN={host} -keyout {name}.key -out {name}.pem {options}"));
    }

    /// Without `extensions`, OpenSSL before 3.2 makes it of version 1.
    fn issue(&self, name: &str, host: &str, by: &str, extensions: &str, options: &str) {
        self.make(&format!("req -new -nodes -subj /CN={host} -keyout {name}.key -out request {EC}"));
        let file = if extensions.is_empty() { "" } else { "-extfile extensions" };
        self.0.write("extensions", extensions);
        self.make(&format!(
            "x509 -req -in request -CA {by}.pem -CAkey {by}.key -out {name}.pem {file} {options}"
        ));
    }

    fn serve(&self, name: &str, options: &str) -> Server {
        let port = Port::reserved();
        let words = format!("s_server -accept {} -cert {name}.pem -key {name}.key {options}", port.address);
        let process = self
            .openssl(&words)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let server = Server(process, port);
        wait_until("openssl listens", || std::net::TcpStream::connect(server.1.address).is_ok());
        server
    }

    /// Sends one request, trusting the certificate of that name, or with `-k`.
    fn request(&self, server: &Server, trusted: Option<&str>) -> Ran {
        let trust = trusted.map_or("-k".to_owned(), |name| format!("--cacert {}.pem", self.0.path(name)));
        Plimsoll::new()
            .flags(&format!("https://{}/ -n 1 -c 1 --watch none {trust}", server.1.address))
            .result()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[track_caller]
fn assert_explained(ran: &Ran, words: &str) {
    let said = ran.assert_all_failed(ErrorKind::Tls);
    assert!(said.contains(words) && !said.contains("Other"), "{words}: {said}");
    assert!(ran.setup.tls_verify || !ran.exit.stderr.contains("--cacert"), "{}", ran.exit.stderr);
}

#[test]
#[ignore = "needs openssl"]
fn rare_keys_and_plain_certificates_connect_and_are_verified() {
    let all = Certificates(Folder::new());
    all.self_signed("ca", "authority", EC);
    all.self_signed("p521", "x", &format!("-newkey ec -pkeyopt ec_paramgen_curve:P-521 {NAMED}"));
    all.self_signed("pss", "x", &format!("-newkey rsa-pss {NAMED}"));
    all.self_signed("common", "127.0.0.1", EC);
    all.issue("v1", "127.0.0.1", "ca", "", "");
    all.issue("v3", "127.0.0.1", "ca", "basicConstraints=CA:FALSE", "");
    for (name, options, trusted) in [
        ("p521", "-tls1_2", "p521"),
        ("p521", "-groups P-521", "p521"),
        ("pss", "", "pss"),
        ("common", "", "common"),
        ("v1", "", "ca"),
        ("v1", "-tls1_2", "v1"),
        ("v3", "", "ca"),
    ] {
        let ran = all.request(&all.serve(name, &format!("-www {options}")), Some(trusted));
        assert_eq!(ran.requests.ok, 1, "{name} {options}: {:?}", ran.error_examples);
    }
}

#[test]
#[ignore = "needs openssl"]
fn a_plain_certificate_still_needs_its_authority_name_and_dates() {
    let all = Certificates(Folder::new());
    let elsewhere = "subjectAltName=DNS:other.test";
    all.self_signed("ca", "authority", EC);
    all.self_signed("namesake", "authority", EC);
    all.self_signed("narrow", "narrow", &format!("{EC} -addext nameConstraints=permitted;DNS:other.test"));
    all.self_signed("small", "x", &format!("-newkey rsa:1024 {NAMED}"));
    all.issue("middle", "middle", "ca", "basicConstraints=CA:TRUE", "");
    all.issue("v1", "127.0.0.1", "ca", "", "");
    all.issue("old", "127.0.0.1", "ca", "", "-days -1");
    all.issue("other", "other.test", "ca", "", "");
    all.issue("listed", "127.0.0.1", "ca", elsewhere, "");
    all.issue("outside", "127.0.0.1", "narrow", "basicConstraints=CA:FALSE", "");
    all.issue("below", "x", "middle", "subjectAltName=IP:127.0.0.1", "");
    for (name, trusted, words) in [
        ("v1", "namesake", "--cacert"),
        ("old", "ca", "expired"),
        ("old", "old", "expired"),
        ("other", "ca", "common name is \"other.test\""),
        ("listed", "ca", "alternative names"),
        ("outside", "narrow", "only as its common name"),
        ("below", "ca", "intermediate"),
        ("namesake", "ca", "self-signed"),
        ("small", "small", "2,048 bits"),
    ] {
        let server = all.serve(name, "-www -cipher DEFAULT:@SECLEVEL=0");
        assert_explained(&all.request(&server, Some(trusted)), words);
    }
}

#[test]
#[ignore = "needs openssl"]
fn what_the_server_may_want_is_named() {
    let all = Certificates(Folder::new());
    all.self_signed("rsa", "x", "-newkey rsa:2048");
    all.self_signed("pss", "x", "-newkey rsa-pss");
    for (name, options, words) in [
        ("rsa", "-tls1_2 -cipher ECDHE-RSA-AES128-SHA", "CBC"),
        ("rsa", "-tls1_2 -cipher AES128-GCM-SHA256", "RSA key exchange"),
        ("rsa", "-tls1_3 -groups X448", "curve"),
        ("rsa", "-tls1 -cipher DEFAULT:@SECLEVEL=0", "TLS version"),
        ("rsa", "-tls1_2 -Verify 1", "--cert"),
        ("rsa", "-tls1_3 -Verify 1", "--cert"),
        ("pss", "-tls1_2", "RSA-PSS"),
    ] {
        assert_explained(&all.request(&all.serve(name, &format!("-www {options}")), None), words);
    }
}

#[test]
#[ignore = "needs openssl"]
fn renegotiation_is_named() {
    let all = Certificates(Folder::new());
    all.self_signed("ec", "x", EC);
    let mut server = all.serve("ec", "-tls1_2");
    let (mut commands, printed) = (server.0.stdin.take().unwrap(), server.0.stdout.take().unwrap());
    // As Apache does for a folder that needs a client certificate, it renegotiates once it has the request.
    std::thread::spawn(move || {
        for _ in
            BufReader::new(printed).lines().map_while(Result::ok).filter(|line| line.starts_with("GET /"))
        {
            commands.write_all(b"R\n").unwrap();
        }
    });
    assert_explained(&all.request(&server, None), "renegotiation");
}

#[test]
#[ignore = "needs nginx"]
fn a_status_for_the_lack_of_a_client_certificate_is_explained() {
    let authority = Authority::new();
    let directives = format!("ssl_verify_client on; ssl_client_certificate {};", authority.file);
    let nginx = Nginx::start(&directives, Some(&authority.issue("127.0.0.1")));
    let ran = Plimsoll::new().args([nginx.url_of("/")]).flags("-k -n 2").result();
    assert!(ran.finding(FindingId::MostlyErrors).unwrap().advice.contains("--cert"));
}
