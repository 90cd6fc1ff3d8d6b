//! Names the build by the source of all that a worker runs. Frames do not describe themselves, and a test is one
//! test only if every worker sends alike, so the version's number alone would promise too much.

use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut source = crc32fast::Hasher::new();
    for name in ["engine", "fleet", "model", "proto", "visit"] {
        let folder = Path::new("..").join(name).join("src");
        println!("cargo::rerun-if-changed={}", folder.display());
        add(&folder, &mut source)?;
    }
    println!("cargo::rustc-env=PLIMSOLL_BUILD={:08x}", source.finalize());
    Ok(())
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
