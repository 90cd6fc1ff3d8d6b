//! Both file systems must give the same answers.

use std::os::unix::fs::MetadataExt;

use super::fs::FileState;
use super::*;

fn both() -> [Machine; 2] {
    [Machine::local(), Machine::through("shell".to_owned(), Command::new("sh")).unwrap()]
}

#[cfg(target_os = "linux")]
#[test]
fn batches_read_alike_here_and_through_a_shell() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| format!("{}/{name}", folder.path().display());
    std::fs::write(path("a:b c"), "one: 1\n\ntwo\n").unwrap();
    std::fs::create_dir(path("empty")).unwrap();
    let open = std::fs::File::open(path("a:b c")).unwrap();
    let link = format!("/proc/{}/fd/{}", std::process::id(), std::os::fd::AsRawFd::as_raw_fd(&open));
    for machine in both() {
        let texts = machine.fs().read_all(&[path("none"), path("a:b c"), path("empty")]).unwrap();
        assert_eq!(texts, [None, Some("one: 1\n\ntwo\n".to_owned()), None]);
        let twice = machine.fs().read_all(&[path("a:b c"), path("a:b c")]).unwrap();
        assert_eq!(twice, [texts[1].clone(), texts[1].clone()]);
        let folders = [path("empty"), path("none"), format!("/proc/{}/fd", std::process::id())];
        let lowest = ["0", "1", "2"].map(str::to_owned).to_vec();
        assert_eq!(machine.fs().list_all(&folders, 3).unwrap(), [Some(Vec::new()), None, Some(lowest)]);
        let links = machine.fs().read_links(&["/proc/0/fd/0".to_owned(), link.clone()]).unwrap();
        assert_eq!(links, [None, Some(path("a:b c"))]);
        let state = FileState { inode: open.metadata().unwrap().ino(), size: 12 };
        assert_eq!(machine.fs().stat_all(&[link.clone(), path("none")]).unwrap(), [Some(state), None]);
    }
}

#[test]
fn files_read_alike_here_and_through_a_shell() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a 'log'").to_str().unwrap().to_owned();
    let contents: Vec<u8> = (0..300_000u32).map(|n| (n % 251) as u8).collect();
    std::fs::write(&path, &contents).unwrap();
    let inode = std::fs::metadata(&path).unwrap().ino();
    for machine in both() {
        assert_eq!(machine.fs().stat_regular(&path).unwrap(), FileState { inode, size: 300_000 });
        let mut part = Vec::new();
        machine.fs().read_range(&path, 7, 200_000, &mut part).unwrap();
        assert!(part == contents[7..200_007]);
        let kind = |path: &str| machine.fs().stat_regular(path).unwrap_err().kind();
        assert_eq!(kind(&format!("{path}.1")), io::ErrorKind::NotFound);
        assert_eq!(kind(folder.path().to_str().unwrap()), io::ErrorKind::InvalidInput);
    }
}
