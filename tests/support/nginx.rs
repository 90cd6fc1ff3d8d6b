//! A real nginx with a folder, a port and a configuration of its own.

use std::fs::File;
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};

use super::certificates::Identity;
use super::checks::wait_until;
use super::folder::Folder;
use super::port::Port;

pub struct Nginx {
    pub address: SocketAddr,
    /// Its prefix and document root.
    pub folder: Folder,
    secure: bool,
    process: Child,
    port: Port,
}

/// One line of the access log.
#[derive(Debug, Clone)]
pub struct LogLine {
    pub status: u16,
    pub body_bytes: u64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
    /// The connection's serial number.
    pub connection: u64,
    pub resumed: bool,
    /// As OpenSSL names them; `-` without TLS.
    pub tls_version: String,
    pub cipher: String,
}

impl Nginx {
    /// Starts one process, with `directives` inside its `server` block. It has had no connection on return.
    pub fn start(directives: &str, tls: Option<&Identity>) -> Self {
        Self::start_with("", directives, tls)
    }

    /// The same, with more `parameters` in its `listen` directive.
    pub fn start_with(parameters: &str, directives: &str, tls: Option<&Identity>) -> Self {
        let (folder, port) = (Folder::new(), Port::reserved());
        let address = port.address;
        let listen = match tls {
            Some(Identity { certificate_file, key_file, .. }) => format!(
                "listen {address} ssl {parameters}; ssl_certificate {certificate_file}; ssl_certificate_key {key_file};"
            ),
            None => format!("listen {address} {parameters};"),
        };
        let configuration = format!(
            "daemon off; master_process off; pid nginx.pid; error_log stderr;
             events {{ worker_connections 512; }}
             http {{
                 log_format counts '$status $body_bytes_sent $bytes_sent $request_length $connection '
                                   '$ssl_session_reused $ssl_protocol $ssl_cipher';
                 access_log access.log counts;
                 client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
                 uwsgi_temp_path temp; scgi_temp_path temp;
                 server {{ {listen} root .; {directives} }}
             }}"
        );
        // Debian keeps it outside an ordinary user's PATH.
        let program = Some("/usr/sbin/nginx").filter(|path| Path::new(path).exists()).unwrap_or("nginx");
        let mut process = Command::new(program)
            .args(["-p", folder.root(), "-c", &folder.write("nginx.conf", configuration)])
            .stderr(File::create(folder.path("error.log")).unwrap())
            .spawn()
            .expect("nginx is installed");
        // It writes this file once it is listening.
        wait_until("nginx starts", || {
            assert!(process.try_wait().unwrap().is_none(), "nginx: {}", folder.read("error.log"));
            Path::new(&folder.path("nginx.pid")).exists()
        });
        Self { address, folder, secure: tls.is_some(), process, port }
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn url_of(&self, path: &str) -> String {
        format!("{}://{}{path}", if self.secure { "https" } else { "http" }, self.address)
    }

    /// Stops it and reads its access log.
    pub fn finish(mut self) -> Vec<LogLine> {
        // nginx logs a request in the same iteration of its event loop as it sends the last byte, and reads signals
        // between iterations. It can miss one that comes just before it sleeps, hence the repeats.
        wait_until("nginx stops", || {
            kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
            self.process.try_wait().unwrap().is_some()
        });
        self.folder.read("access.log").lines().map(LogLine::parse).collect()
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

impl LogLine {
    fn parse(line: &str) -> Self {
        let fields: Vec<_> = line.split(' ').collect();
        let number = |at: usize| fields[at].parse().unwrap();
        Self {
            status: fields[0].parse().unwrap(),
            body_bytes: number(1),
            bytes_sent: number(2),
            bytes_received: number(3),
            connection: number(4),
            resumed: fields[5] == "r",
            tls_version: fields[6].to_owned(),
            cipher: fields[7].to_owned(),
        }
    }
}
