//! nginx's configuration for a workload, and the files that it names.

use std::net::SocketAddrV4;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::rows::{Traffic, Workload};
use crate::server;

const CONFIG: &str = "nginx.conf";
/// Written once nginx is listening.
pub const PID: &str = "nginx.pid";
/// The socket on which nginx gives its counts.
pub const STATUS: &str = "status";
/// A line for each response that was not a 200.
pub const REJECTIONS: &str = "rejections.log";
/// A line for each request of a scripted workload, written within [`FLUSH`].
pub const PATHS: &str = "paths.log";
pub const FLUSH: Duration = Duration::from_millis(100);

pub fn write(folder: &Path, workload: Workload, address: SocketAddrV4) -> Result<()> {
    let fixed = format!("return 200 \"{}\";", "x".repeat(workload.body_bytes));
    let (protocol, site) = match workload.traffic {
        Traffic::Plain | Traffic::Lua => ("", fixed),
        Traffic::Http2 { .. } => ("http2", fixed),
        Traffic::Tls => {
            make_certificate(folder)?;
            ("ssl", format!("ssl_certificate cert.pem;\nssl_certificate_key key.pem;\n{fixed}"))
        }
        Traffic::Steps | Traffic::Thinkers => ("", include_str!("site.conf").into()),
    };
    // When few of its slots are free, nginx closes idle connections.
    let connections = 2 * server::slots(workload);
    let text = include_str!("nginx.conf")
        .replace("@SITE@", &site)
        .replace("@LISTEN@", &format!("{address} {protocol}"))
        .replace("@CONNECTIONS@", &connections.to_string())
        .replace("@REJECTIONS@", REJECTIONS)
        .replace("@PID@", PID)
        .replace("@PATHS@", PATHS)
        .replace("@FLUSH@", &FLUSH.as_millis().to_string())
        .replace("unix:@STATUS@", &format!("\"unix:{}\"", folder.join(STATUS).display()));
    Ok(std::fs::write(folder.join(CONFIG), text)?)
}

pub fn arguments(folder: &Path) -> Vec<String> {
    ["-e", "stderr", "-p", &format!("{}/", folder.display()), "-c", CONFIG].map(String::from).into()
}

fn make_certificate(folder: &Path) -> Result<()> {
    let output = Command::new("openssl")
        .args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(' '))
        .args("-subj /CN=localhost -keyout key.pem -out cert.pem".split(' '))
        .current_dir(folder)
        .output()
        .context("running openssl to make a certificate; install it (Debian: openssl)")?;
    ensure!(output.status.success(), "openssl failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::{Ipv4Addr, TcpListener, TcpStream};
    use std::process::Child;

    use super::*;
    use crate::rows::ROWS;

    struct Running(Child);

    impl Drop for Running {
        fn drop(&mut self) {
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }

    /// The response to a request on an open connection.
    fn exchange(socket: &mut TcpStream, request: &str, headers: &str) -> String {
        socket.write_all(format!("{request} HTTP/1.1\r\nHost: a\r\n{headers}\r\n").as_bytes()).unwrap();
        let mut response = [0; 4096];
        let length = socket.read(&mut response).unwrap();
        String::from_utf8_lossy(&response[..length]).into()
    }

    #[test]
    #[ignore = "needs nginx"]
    fn the_site_rejects_and_logs_a_wrong_cookie_or_token() {
        let row = ROWS.iter().find(|row| row.name == "steps").unwrap();
        let folder = tempfile::tempdir().unwrap();
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
        let address = SocketAddrV4::new(Ipv4Addr::LOCALHOST, port);
        write(folder.path(), row.workload, address).unwrap();
        let mut nginx =
            Running(Command::new("/usr/sbin/nginx").args(arguments(folder.path())).spawn().unwrap());
        while !folder.path().join(PID).exists() {
            assert_eq!(nginx.0.try_wait().unwrap(), None);
            std::thread::sleep(Duration::from_millis(10));
        }

        let [mut ours, mut theirs] = [(); 2].map(|()| TcpStream::connect(address).unwrap());
        let login = exchange(&mut ours, "GET /login", "");
        let session = login.split_once("session=").unwrap().1.split_once(';').unwrap().0;
        let cookie = format!("Cookie: session={session}\r\n");
        let form = exchange(&mut ours, "GET /form", &cookie);
        let token = format!("X-Token: {}\r\n", form.rsplit('"').nth(1).unwrap());
        let both = format!("{cookie}{token}");
        assert!(exchange(&mut ours, "POST /vote", &both).ends_with("thanks"));

        for response in [
            exchange(&mut ours, "GET /form", ""),
            exchange(&mut ours, "GET /home", ""),
            exchange(&mut ours, "POST /vote", &token),
            exchange(&mut ours, "POST /vote", &format!("{cookie}X-Token: for-1\r\n")),
            exchange(&mut theirs, "POST /vote", &both),
        ] {
            assert!(response.starts_with("HTTP/1.1 403"), "{response}");
        }
        // nginx logs after it responds, and before it reads the next request.
        exchange(&mut ours, "GET /login", "");
        assert_eq!(std::fs::read_to_string(folder.path().join(REJECTIONS)).unwrap().lines().count(), 5);
    }
}
