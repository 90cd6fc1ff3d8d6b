//! Asks the `docker` command about a container, so that the user's context and `DOCKER_HOST` apply, and podman can
//! stand in for it.

use std::io;
use std::process::Command;

use plimsoll_model::Invalid;
use plimsoll_model::show::printable;
use plimsoll_remote::quote;

use crate::machine::{Machine, RemoteShell};

/// The first word tells the answer from a warning.
const FORMAT: &str = "container: {{.Id}} {{.Name}} {{.State.Status}} {{.State.Pid}}";
/// The exit status of a shell that finds no such command.
const NOT_FOUND: i32 = 127;

/// A running container.
#[derive(Debug, PartialEq, Eq)]
pub struct Container {
    pub id: String,
    pub name: String,
    /// Its first process, on the machine of the engine.
    pub pid: u32,
}

/// `name` may also be an id, or the start of one.
pub fn inspect(machine: &Machine, name: &str) -> Result<Container, Invalid> {
    let script = format!("docker container inspect --format {} -- {} 2>&1", quote(FORMAT), quote(name));
    let mut output = Vec::new();
    let mut run = |shell: &RemoteShell| shell.run(&script, &mut output);
    let status: io::Result<i32> = match machine.shell() {
        Some(shell) => run(shell),
        None => RemoteShell::start(Command::new("sh")).and_then(|shell| run(&shell)),
    };
    let status = status.map_err(|error| Invalid::new(format!("docker failed: {error}"), CHECK_THE_ENGINE))?;
    interpret(status, &String::from_utf8_lossy(&output))
}

const CHECK_THE_ENGINE: &str = "check that `docker ps` works";

fn interpret(status: i32, output: &str) -> Result<Container, Invalid> {
    let answer = output.lines().find_map(|line| line.strip_prefix("container: "));
    if let Some([id, name, state, pid]) =
        answer.map(|answer| answer.split(' ').collect::<Vec<_>>()).as_deref()
    {
        let name = printable(name.trim_start_matches('/'));
        return match (*state, pid.parse()) {
            ("running", Ok(pid)) => Ok(Container { id: (*id).to_owned(), name, pid }),
            ("paused", _) => Err(Invalid::new("it is paused", format!("run `docker unpause {name}`"))),
            _ => Err(Invalid::new(
                format!("it is not running (its state is {})", printable(state)),
                format!("run `docker start {name}`"),
            )),
        };
    }
    let says = |phrase| output.to_lowercase().contains(phrase);
    Err(if status == NOT_FOUND {
        Invalid::new("there is no `docker` command", "install it (for podman, podman-docker), or give pid:N")
    } else if says("no such container") || says("no such object") {
        Invalid::new("there is no such container", "give a name or an id that `docker ps` shows")
    } else if says("permission denied") {
        Invalid::new(
            "this user may not use docker",
            "use root or a member of the group docker, or give pid:N",
        )
    } else {
        let last_line = output.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or("no answer");
        Invalid::new(format!("docker failed: {}", printable(last_line)), CHECK_THE_ENGINE)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notice_before_the_answer_is_skipped() {
        let container = interpret(0, "Emulate Docker CLI using podman.\ncontainer: 3f4a /web running 812\n");
        assert_eq!(container, Ok(Container { id: "3f4a".to_owned(), name: "web".to_owned(), pid: 812 }));
    }

    #[test]
    fn each_failure_has_its_remedy() {
        for (status, output, remedy) in [
            (0, "container: 3f4a /web exited 0\n", "docker start web"),
            (0, "container: 3f4a /web paused 812\n", "docker unpause web"),
            (1, "\nError response from daemon: No such container: web\n", "an id that `docker ps` shows"),
            (1, "dial unix /var/run/docker.sock: connect: permission denied\n", "the group docker"),
            (1, "Cannot connect to the Docker daemon\n", "`docker ps` works"),
            (127, "sh: 1: docker: not found\n", "install it"),
        ] {
            assert!(interpret(status, output).unwrap_err().remedy.contains(remedy), "{output}");
        }
    }
}
