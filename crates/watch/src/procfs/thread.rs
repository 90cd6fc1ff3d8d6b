//! What a thread waits for, from `/proc/PID/task/TID/syscall` or `wchan`.

use plimsoll_model::result::ThreadState;

/// A thread's state, as far as its system call shows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Call {
    State(ThreadState),
    /// It reads or writes this descriptor, which may be a file or a socket.
    Transfer(u32),
}

/// The numbers of the calls are those of this program's own architecture.
#[cfg(target_os = "linux")]
pub fn by_system_call(text: &str) -> Option<Call> {
    use ThreadState::*;
    use libc::*;

    let mut words = text.split_whitespace();
    let number: c_long = match words.next()? {
        "running" => return Some(Call::State(Running)),
        number => number.parse().ok()?,
    };
    let arguments: Vec<u64> =
        words.filter_map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok()).collect();
    let argument = |index: usize| arguments.get(index).copied().unwrap_or(0);
    // A blocking client polls its one socket, and perhaps a pipe that can interrupt it.
    let poll = || match argument(1) {
        0 => Sleeping,
        1 | 2 => Socket,
        _ => Polling,
    };
    let select = || if argument(0) == 0 { Sleeping } else { Polling };
    Some(Call::State(match number {
        number if [SYS_read, SYS_readv, SYS_write, SYS_writev].contains(&number) => {
            return Some(Call::Transfer(argument(0) as u32));
        }
        number if number == SYS_futex && argument(3) != 0 => ParkedWithTimeout,
        number if [SYS_futex, SYS_semop, SYS_semtimedop].contains(&number) => Parked,
        number if [SYS_nanosleep, SYS_clock_nanosleep].contains(&number) => Sleeping,
        number if [SYS_recvfrom, SYS_recvmsg, SYS_sendto, SYS_sendmsg, SYS_connect].contains(&number) => {
            Socket
        }
        number if [SYS_epoll_pwait, SYS_epoll_pwait2, SYS_io_uring_enter].contains(&number) => Polling,
        number if [SYS_accept, SYS_accept4].contains(&number) => Accepting,
        number if [SYS_flock, SYS_fcntl].contains(&number) => FileLock,
        number if [SYS_wait4, SYS_waitid].contains(&number) => Child,
        number if DISK_CALLS.contains(&number) => Disk,
        number if number == SYS_ppoll => poll(),
        number if number == SYS_pselect6 => select(),
        // Newer architectures have only the forms above.
        #[cfg(target_arch = "x86_64")]
        number if number == SYS_poll => poll(),
        #[cfg(target_arch = "x86_64")]
        number if number == SYS_select => select(),
        #[cfg(target_arch = "x86_64")]
        number if number == SYS_epoll_wait => Polling,
        _ => Unknown,
    }))
}

#[cfg(target_os = "linux")]
const DISK_CALLS: &[libc::c_long] = &[
    libc::SYS_fsync,
    libc::SYS_fdatasync,
    libc::SYS_msync,
    libc::SYS_pread64,
    libc::SYS_pwrite64,
    libc::SYS_preadv,
    libc::SYS_pwritev,
    libc::SYS_ftruncate,
    libc::SYS_openat,
    libc::SYS_unlinkat,
];

#[cfg(not(target_os = "linux"))]
pub fn by_system_call(_: &str) -> Option<Call> {
    None
}

/// The kernel function in which a thread sleeps. It needs fewer rights than the system call, and is the same on every
/// architecture, but it does not show timeouts. It is `0` for a thread that runs, or that may not be inspected.
pub fn by_wait_channel(name: &str) -> Option<ThreadState> {
    const PARTS: &[(&str, ThreadState)] = &[
        ("futex", ThreadState::ParkedWithTimeout),
        ("nanosleep", ThreadState::Sleeping),
        ("ep_poll", ThreadState::Polling),
        ("epoll", ThreadState::Polling),
        ("accept", ThreadState::Accepting),
        ("skb_wait", ThreadState::Accepting),
        ("sk_wait", ThreadState::Socket),
        ("wait_woken", ThreadState::Socket),
        ("unix_stream", ThreadState::Socket),
        ("pipe_", ThreadState::Socket),
        ("locks_", ThreadState::FileLock),
        ("setlk", ThreadState::FileLock),
        ("do_wait", ThreadState::Child),
    ];
    PARTS.iter().find(|(part, _)| name.contains(part)).map(|(_, state)| *state)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use ThreadState::*;

    use super::*;

    #[test]
    fn the_arguments_tell_waits_apart() {
        let call =
            |number, arguments| by_system_call(&format!("{number} {arguments} 0x0 0x0 0x7ffc 0x7f12\n"));
        assert_eq!(by_system_call("running\n"), Some(Call::State(Running)));
        assert_eq!(call(libc::SYS_futex, "0x55 0x189 0x0 0x0"), Some(Call::State(Parked)));
        assert_eq!(call(libc::SYS_futex, "0x55 0x89 0x0 0x7ffc"), Some(Call::State(ParkedWithTimeout)));
        assert_eq!(call(libc::SYS_ppoll, "0x55 0x1 0x0 0x0"), Some(Call::State(Socket)));
        assert_eq!(call(libc::SYS_ppoll, "0x55 0x20 0x0 0x0"), Some(Call::State(Polling)));
        assert_eq!(call(libc::SYS_pselect6, "0x0 0x0 0x0 0x0"), Some(Call::State(Sleeping)));
        assert_eq!(call(libc::SYS_read, "0x1a 0x55 0x400 0x0"), Some(Call::Transfer(26)));
    }
}
