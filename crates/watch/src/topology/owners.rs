//! Works out which program a listener belongs to, when we may not read that program's descriptors.
//!
//! Any user can see the uid of a socket and of a process, and every command line. If those leave more than one
//! program, the listener has none: a wrong guess would give one tier the queue of another.

use std::io;

use super::command::CommandLine;
use super::processes::{Identity, ProcessTable};
use crate::machine::Machine;
use crate::net::{Address, ListeningSocket, Namespace};
use crate::procfs::process::{self, Stat, program_name};

const ROOT: u32 = 0;
/// Programs that stand in front of others, and take their addresses from a file.
const WEB_SERVERS: [&str; 11] = [
    "apache2",
    "caddy",
    "envoy",
    "h2o",
    "haproxy",
    "httpd",
    "lighttpd",
    "nginx",
    "openresty",
    "traefik",
    "varnishd",
];
/// Below this are the system's services, such as sshd. An application behind a proxy listens above it.
const FIRST_USER_PORT: u16 = 1024;

/// The top processes in a namespace whose descriptors we may not read, and the namespace's listeners.
pub struct Owners {
    candidates: Vec<Candidate>,
    listening: Vec<ListeningSocket>,
}

struct Candidate {
    top: Identity,
    is_web_server: bool,
    uid: u32,
    command: CommandLine,
}

impl Owners {
    pub fn read(machine: &Machine, processes: &ProcessTable, namespace: &Namespace) -> io::Result<Self> {
        let is_worker = |stat: &Stat| {
            let parent = processes.get(stat.parent);
            parent.is_some_and(|parent| program_name(&parent.name) == program_name(&stat.name))
        };
        let is_top = |stat: &&Stat| stat.is_alive() && !stat.is_kernel_thread() && !is_worker(stat);
        let mut tops: Vec<&Stat> = processes.all().filter(is_top).collect();
        let ids = Namespace::ids(machine, &tops.iter().map(|stat| Some(stat.pid)).collect::<Vec<_>>())?;
        // This link needs the same permission as the descriptors.
        let links = machine.fs().read_links(&process::paths(&tops, "exe"))?;
        let mut is_hidden_here =
            ids.into_iter().zip(links).map(|(id, link)| id == Some(namespace.id) && link.is_none());
        tops.retain(|_| is_hidden_here.next().unwrap_or(false));

        let statuses = machine.fs().read_all(&process::paths(&tops, "status"))?;
        let commands = CommandLine::read(machine, &tops)?;
        let candidate = |((stat, status), command): ((&Stat, Option<String>), CommandLine)| {
            let (uid, is_web_server) =
                (process::effective_uid(&status?)?, WEB_SERVERS.contains(&program_name(&stat.name)));
            let is_server = !command.is_launcher() || command.server().is_some();
            is_server.then_some(Candidate { top: stat.into(), is_web_server, uid, command })
        };
        let candidates = tops.into_iter().zip(statuses).zip(commands).filter_map(candidate).collect();
        Ok(Self { candidates, listening: namespace.listening.clone() })
    }

    /// The top process of the program that listens at an address. For the target's address there is weaker evidence too,
    /// and `named` then has the roots of the programs that the user named.
    pub fn of(&self, address: &Address, named: Option<&[Identity]>) -> Option<Identity> {
        let uid = self.listening.iter().find(|socket| socket.address == *address)?.uid;
        // A server may open its socket as root, and then change its user.
        let fits = |candidate: &&Candidate| uid.is_none_or(|uid| uid == ROOT || uid == candidate.uid);
        let possible: Vec<&Candidate> = self.candidates.iter().filter(fits).collect();
        let listens_elsewhere =
            |candidate: &Candidate| self.listening.iter().any(|at| candidate.command.mentions(&at.address));
        let is_alone = self.listening.iter().all(|other| match (&other.address, address) {
            (Address::Tcp(at), Address::Tcp(own)) => {
                other.uid != uid || at.port() < FIRST_USER_PORT || at.port() == own.port()
            }
            _ => true,
        });
        // The strongest evidence that any program has decides.
        let evidence: [&dyn Fn(&Candidate) -> bool; 4] = [
            &|candidate| candidate.command.mentions(address),
            &|_| possible.len() == 1,
            &|candidate| named.is_some() && candidate.is_web_server && !listens_elsewhere(candidate),
            &|candidate| {
                is_alone
                    && named.is_some_and(|named| named.contains(&candidate.top))
                    && !listens_elsewhere(candidate)
            },
        ];
        let having = |has: &&dyn Fn(&Candidate) -> bool| {
            possible.iter().filter(|candidate| has(candidate)).collect::<Vec<_>>()
        };
        match evidence.iter().map(having).find(|found| !found.is_empty())?[..] {
            [only] => Some(only.top),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The index of the owner of each listener. The first listener is the target, and the last program was named.
    fn owners(programs: &[(u32, &str)], listeners: &[(u32, u16)]) -> Vec<Option<u32>> {
        let candidate = |(pid, (uid, command)): (u32, &(u32, &str))| Candidate {
            top: Identity { pid, started: 0 },
            is_web_server: WEB_SERVERS.contains(command),
            uid: *uid,
            command: CommandLine::parse(command),
        };
        let socket = |(uid, port): &(u32, u16)| ListeningSocket {
            address: Address::Tcp(([0, 0, 0, 0], *port).into()),
            uid: Some(*uid),
            inode: 0,
            queue: 0,
            limit: None,
            drops: None,
        };
        let owners = Owners {
            candidates: (0..).zip(programs).map(candidate).collect(),
            listening: listeners.iter().map(socket).collect(),
        };
        let named = [owners.candidates.last().unwrap().top];
        let owner = |(at, socket): (usize, &ListeningSocket)| {
            owners.of(&socket.address, (at == 0).then_some(&named[..]))
        };
        owners.listening.iter().enumerate().map(owner).map(|top| Some(top?.pid)).collect()
    }

    #[test]
    fn an_application_behind_a_proxy_gets_its_own_listener_or_none() {
        let behind = |proxy, uid, application| {
            owners(&[(0, "sshd"), (0, proxy), (uid, application)], &[(0, 80), (uid, 8000)])
        };
        assert_eq!(behind("nginx", 0, "gunicorn -b :8000"), [Some(1), Some(2)]);
        assert_eq!(behind("nginx", 33, "gunicorn -c site.py"), [Some(1), Some(2)]);
        assert_eq!(behind("nginx", 0, "gunicorn -c site.py"), [Some(1), None]);
        assert_eq!(behind("own-proxy", 0, "gunicorn -c site.py"), [None, None]);
    }

    #[test]
    fn a_named_program_is_the_front_if_nothing_speaks_against_it() {
        assert_eq!(owners(&[(0, "sshd"), (0, "node app.js")], &[(0, 3000), (0, 22)]), [Some(1), None]);
        assert_eq!(owners(&[(0, "sshd"), (0, "haproxy"), (0, "nginx")], &[(0, 80)]), [None]);
        assert_eq!(owners(&[(7, "a"), (7, "b"), (8, "node app.js")], &[(7, 3000)]), [None]);
    }
}
