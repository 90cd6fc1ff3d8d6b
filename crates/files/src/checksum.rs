//! A checksum on the last line of a plan that plimsoll wrote, which tells whether it has been edited since.

use plimsoll_model::Invalid;

use crate::output::Output;

const LABEL: &str = "# plimsoll replaces this file only while it is unedited. Checksum: ";

/// The plan with its checksum. `plan` must end with a newline.
pub fn append(plan: &str) -> String {
    format!("{plan}{LABEL}{:08x}\n", crc32fast::hash(plan.as_bytes()))
}

/// Fails if writing `plan` would replace a plan that somebody has edited.
pub fn check_unedited(output: &Output, plan: &str) -> Result<(), Invalid> {
    let Some(old) = output.path().and_then(|path| std::fs::read(path).ok()) else { return Ok(()) };
    // Git may have changed the line endings.
    let old = String::from_utf8_lossy(&old).replace("\r\n", "\n");
    let cause = match old.split_once(LABEL) {
        _ if old.is_empty() || old == plan => return Ok(()),
        Some((text, _)) if append(text) == old => return Ok(()),
        Some(_) => "the plan has been edited since it was written",
        None => "the plan has no checksum, so it may have been edited since it was written",
    };
    Err(Invalid::new(cause, "name another file, or delete that one first").at(&output.name))
}
