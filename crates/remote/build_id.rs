//! The build script of each crate that talks to a remote copy of plimsoll. It computes the build id: a checksum of the
//! source of that crate and of the workspace crates that it uses. Frames do not describe themselves, and all copies must
//! behave alike, so equal version numbers are not enough.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let (mut crates, mut source) = (BTreeSet::new(), crc32fast::Hasher::new());
    find_crates(env!("CARGO_PKG_NAME").trim_start_matches("plimsoll-"), &mut crates)?;
    for name in crates {
        let folder = Path::new("..").join(name).join("src");
        println!("cargo::rerun-if-changed={}", folder.display());
        add(&folder, &mut source)?;
    }
    println!("cargo::rustc-env=PLIMSOLL_BUILD={:08x}", source.finalize());
    Ok(())
}

fn find_crates(name: &str, found: &mut BTreeSet<String>) -> io::Result<()> {
    if !found.insert(name.to_owned()) {
        return Ok(());
    }
    let manifest = fs::read_to_string(Path::new("..").join(name).join("Cargo.toml"))?;
    let mut used =
        manifest.lines().filter_map(|line| line.strip_prefix("plimsoll-")?.split(['.', ' ']).next());
    used.try_for_each(|name| find_crates(name, found))
}

fn add(path: &Path, source: &mut crc32fast::Hasher) -> io::Result<()> {
    if path.is_dir() {
        let mut entries = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        entries.sort();
        entries.iter().try_for_each(|entry| add(entry, source))?;
    } else if path.extension().is_some_and(|ending| ending == "rs" || ending == "lua") {
        // A checkout with CRLF is the same source.
        fs::read_to_string(path)?.lines().for_each(|line| source.update(line.as_bytes()));
    }
    Ok(())
}
