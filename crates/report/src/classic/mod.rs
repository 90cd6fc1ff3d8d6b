//! The reports of wrk, ab and siege, laid out to the column for the scripts that read them.
//!
//! Those parts that list single requests are made from [samples](plimsoll_model::sample), which no result keeps.

pub mod ab;
pub mod siege;
pub mod wrk;

/// A quotient that is zero, and not NaN, when there is nothing to divide by.
fn per(amount: f64, each: f64) -> f64 {
    if each > 0.0 { amount / each } else { 0.0 }
}

/// Lines from a server, safe for a terminal.
fn shown(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    text.split('\n').map(plimsoll_model::show::printable).collect::<Vec<_>>().join("\n")
}

/// The head of a request as it was sent, without its credentials.
fn masked_head(sent: &str) -> String {
    let masked = |line: &str| match line.split_once(": ").filter(|(name, _)| !name.contains(' ')) {
        Some((name, value)) => format!("{name}: {}\n", plimsoll_model::secrets::mask_header(name, value)),
        None => format!("{line}\n"),
    };
    sent.lines().take_while(|line| !line.is_empty()).map(masked).collect()
}
