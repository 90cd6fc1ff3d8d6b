//! A checksum on the last line of a plan that plimsoll wrote, which tells whether it has been edited since.

use plimsoll_model::Invalid;

use super::Output;

const LABEL: &str = "# plimsoll replaces this file only while it is unedited. Checksum: ";

/// `plan` ends with a line end.
pub fn sealed(plan: &str) -> String {
    format!("{plan}{LABEL}{:08x}\n", crc32fast::hash(plan.as_bytes()))
}

/// Refuses to put `plan` in place of one that holds someone's work.
pub fn spare_edits(output: &Output, plan: &str) -> Result<(), Invalid> {
    let Some(old) = output.path().and_then(|path| std::fs::read(path).ok()) else { return Ok(()) };
    // Git may have changed the line ends.
    let old = String::from_utf8_lossy(&old).replace("\r\n", "\n");
    let cause = match old.split_once(LABEL) {
        _ if old.is_empty() || old == plan => return Ok(()),
        Some((text, _)) if sealed(text) == old => return Ok(()),
        Some(_) => "the plan has been edited since it was written",
        None => "the plan has no checksum, so it may have been edited since it was written",
    };
    Err(Invalid::new(cause, "name another file, or delete that one first").at(&output.name))
}
