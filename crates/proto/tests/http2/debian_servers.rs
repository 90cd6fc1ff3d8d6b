//! Against nginx, h2o and nghttpd.

use std::fs::{self, File, Permissions};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use plimsoll_proto::http1::Request;
use plimsoll_proto::http2::ConnectionError;
use tempfile::TempDir;

use crate::client::{Client, get, noise, post};

const LARGE: usize = 5_000_000;

/// A server in a folder that holds `small`, `large`, a certificate and its key.
struct Server {
    address: SocketAddr,
    folder: TempDir,
    process: Child,
}

impl Server {
    /// `PORT` in the arguments, or in the configuration that is saved as `conf`, becomes a free port.
    fn start(program: &str, arguments: &str, configuration: &str) -> Self {
        let folder = TempDir::new().unwrap();
        // h2o gives up root before it reads anything.
        fs::set_permissions(&folder, Permissions::from_mode(0o777)).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let fill = |text: &str| text.replace("PORT", &address.port().to_string());
        let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        for (name, bytes) in [
            ("small", b"ok".to_vec()),
            ("large", noise(LARGE)),
            ("conf", fill(configuration).into()),
            ("cert.pem", identity.cert.pem().into()),
            ("key.pem", identity.signing_key.serialize_pem().into()),
        ] {
            fs::write(folder.path().join(name), bytes).unwrap();
        }
        let errors = folder.path().join("errors");
        let process = Command::new(program)
            .args(fill(arguments).split(' '))
            .env("PATH", std::env::var("PATH").unwrap() + ":/usr/sbin")
            .current_dir(&folder)
            .stdout(Stdio::null())
            .stderr(File::create(&errors).unwrap())
            .spawn()
            .unwrap_or_else(|error| panic!("{program}: {error}"));
        let (server, began) = (Self { address, folder, process }, Instant::now());
        while TcpStream::connect(address).is_err() {
            assert!(
                began.elapsed() < Duration::from_secs(30),
                "{program}: {:?}",
                fs::read_to_string(&errors)
            );
            std::thread::sleep(Duration::from_millis(20));
        }
        server
    }

    fn nginx(listen: &str, directives: &str) -> Self {
        let configuration = format!(
            "daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
             http {{
                 access_log access.log;
                 client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
                 uwsgi_temp_path temp; scgi_temp_path temp;
                 ssl_certificate cert.pem; ssl_certificate_key key.pem;
                 server {{ listen 127.0.0.1:PORT {listen}; root .; {directives} }}
             }}"
        );
        Self::start("nginx", "-p . -c conf", &configuration)
    }

    fn nghttpd(options: &str) -> Self {
        Self::start("nghttpd", &format!("--no-tls --address=127.0.0.1 --htdocs=. {options} PORT"), "")
    }

    fn h2o(listen: &str) -> Self {
        let configuration = format!(
            "listen: {{host: 127.0.0.1, port: PORT{listen}}}\nnum-threads: 1\n\
             hosts: {{default: {{paths: {{/: {{file.dir: .}}}}}}}}"
        );
        Self::start("h2o", "-c conf", &configuration)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Small, large, missing and bodiless responses at once, with a head that needs CONTINUATION among the requests.
fn serves_files(mut client: Client, server: &str) {
    let long = "x".repeat(7_000);
    let headers = &[("x-a", long.as_str()), ("x-b", &long), ("x-c", &long)];
    let kinds = [
        get("/large"),
        Request { headers, ..get("/small") },
        get("/missing"),
        Request { method: "HEAD", ..get("/large") },
        get("/large?cancelled"),
    ];
    client.cancels = Some("/large?cancelled");
    let answers = client.fetch(&[kinds.repeat(3), vec![get("/small"); 500]].concat(), 32).unwrap();
    for five in answers[..15].chunks(5) {
        assert_eq!(five.iter().map(|answer| answer.status).collect::<Vec<_>>(), [200, 200, 404, 200, 200]);
        assert!(five[0].body == noise(LARGE) && five[1].body == b"ok");
        assert!(five[3].body.is_empty() && five[4].body.is_empty());
        assert_eq!(five[3].header("content-length"), Some("5000000"));
    }
    assert!(answers[15..].iter().all(|answer| answer.body == b"ok"));
    assert_eq!((client.connections, client.labels.version), (1, Some("HTTP/2")));
    assert!(client.labels.server.unwrap().starts_with(server));
}

#[test]
#[ignore = "needs nginx"]
fn nginx_serves_files_by_prior_knowledge_and_by_alpn() {
    let (plain, secure) = (Server::nginx("http2", "add_trailer x-sum 1;"), Server::nginx("ssl http2", ""));
    serves_files(Client::new(plain.address), "nginx");
    serves_files(Client::secure(secure.address), "nginx");
}

#[test]
#[ignore = "needs h2o"]
fn h2o_serves_files_by_prior_knowledge_and_by_alpn() {
    let plain = Server::h2o("");
    let secure = Server::h2o(
        ", ssl: {certificate-file: cert.pem, key-file: key.pem, ocsp-update-interval: 0, neverbleed: OFF}",
    );
    serves_files(Client::new(plain.address), "h2o");
    serves_files(Client::secure(secure.address), "h2o");
}

#[test]
#[ignore = "needs nghttpd"]
fn nghttpd_serves_files_with_padding_trailers_and_no_table_for_our_headers() {
    let server = Server::nghttpd("--padding=200 --trailer=x-sum:1 --header-table-size=0");
    serves_files(Client::new(server.address), "nghttpd");
}

#[test]
#[ignore = "needs nginx"]
fn nginx_serves_each_request_once_across_its_goaways() {
    let server = Server::nginx("http2", "keepalive_requests 50;");
    let paths: Vec<_> = (0..1_000).map(|n| format!("/small?{n}")).collect();
    let mut client = Client::new(server.address);
    let answers = client.fetch(&paths.iter().map(|path| get(path)).collect::<Vec<_>>(), 32).unwrap();
    assert!(answers.iter().all(|answer| answer.body == b"ok"));
    assert_eq!(client.connections, 20);
    assert!(client.refusals > 0);
    // One process serves and logs in turn, so a later response shows that the earlier lines are written.
    client.fetch(&[get("/last")], 1).unwrap();
    let log = fs::read_to_string(server.folder.path().join("access.log")).unwrap();
    assert!(paths.iter().all(|path| log.matches(&format!("GET {path} ")).count() == 1));
}

#[test]
#[ignore = "needs nginx"]
fn nginx_stores_large_uploads_and_refuses_larger_ones_early() {
    let server = Server::nginx("http2", "dav_methods PUT; client_max_body_size 6m;");
    let (body, too_large) = (noise(LARGE), noise(7_000_000));
    let put = |path, body| Request { method: "PUT", ..post(path, body) };
    let requests = [put("/a", &body), put("/b", &too_large), put("/c", &body), get("/small")];
    let answers = Client::new(server.address).fetch(&requests, 3).unwrap();
    assert_eq!(answers.iter().map(|answer| answer.status).collect::<Vec<_>>(), [201, 413, 201, 200]);
    assert!(["a", "c"].iter().all(|name| fs::read(server.folder.path().join(name)).unwrap() == body));
}

#[test]
#[ignore = "needs nghttpd"]
fn nghttpd_echoes_uploads_after_100_continue_through_small_windows() {
    let server = Server::nghttpd("--echo-upload --window-bits=12 --max-concurrent-streams=2");
    let body = noise(300_000);
    let request = Request { headers: &[("Expect", "100-continue")], ..post("/small", &body) };
    let answers = Client::new(server.address).fetch(&[request; 5], 5).unwrap();
    assert!(answers.iter().all(|answer| answer.status == 200 && answer.body == body));
}

#[test]
#[ignore = "needs h2o"]
fn h2o_takes_large_uploads() {
    let server = Server::h2o("");
    let answers = Client::new(server.address).fetch(&[post("/small", &noise(LARGE)); 3], 3).unwrap();
    assert!(answers.iter().all(|answer| answer.status == 405));
}

#[test]
#[ignore = "needs nginx"]
fn a_server_without_http2_is_named() {
    let server = Server::nginx("", "");
    assert_eq!(Client::new(server.address).fetch(&[get("/small")], 1).unwrap_err(), ConnectionError::Http1);
}
