//! The agent's side of a whole run, through real frames.

use std::io::{self, BufReader, Write as _};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::thread;

use plimsoll_remote::{find_line, frame};

use super::protocol::{GREETING, MAX_FRAME_BYTES, Reply, Request};
use super::server::answer_all;
use crate::machine::MachineKind;
use crate::probe::Generator;
use crate::sampler;
use crate::watcher::{Ending, Search};

#[test]
fn an_agent_reports_a_named_machine_and_ends_with_its_input() {
    let ((mut agent_input, mut requests), (replies, mut agent_output)) =
        (io::pipe().unwrap(), io::pipe().unwrap());
    let agent = thread::spawn(move || answer_all(&mut agent_input, &mut agent_output));
    let mut replies = BufReader::new(replies);
    find_line(&mut replies, |line| (line == GREETING).then_some(())).unwrap();
    let mut call = move |request: Request| {
        requests.write_all(&frame::encode(&request)).unwrap();
        frame::read::<Reply>(&mut replies, MAX_FRAME_BYTES).unwrap()
    };
    let mut tier = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let own_port = TcpListener::bind("127.0.0.1:0").unwrap();

    let target = vec![own_port.local_addr().unwrap()];
    call(Request::Open { name: "ssh://web1".to_owned(), kind: MachineKind::Ssh, target });
    let mut finds = |search| matches!(call(Request::Search(search)), Reply::Found(Ok((true, _))));
    assert!(!finds(Search::TargetByAddress), "the target's loopback is the load generator's");
    assert!(!finds(Search::Pid(std::process::id())), "the agent is never a tier");
    assert!(finds(Search::Pid(tier.id())));
    call(Request::Begin(Generator::Own));
    thread::sleep(std::time::Duration::from_millis(300));
    call(Request::Send(sampler::Command::End));
    let Reply::Finished(report) = call(Request::Finish(Ending::default())) else { panic!("no report came") };
    tier.wait().unwrap();

    let host = report.snapshot.host;
    assert!(host.name == "ssh://web1" && !host.runs_generator);
    assert!(host.cpu.busy_cores.is_some() && host.cpu.generator_cores.is_none());
    assert_eq!(host.cpu.generator_allowed_cores, [0; 0]);
    assert!(host.tiers.iter().any(|found| found.pid == tier.id()));
    drop(call);
    assert_eq!(agent.join().unwrap().unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
}
