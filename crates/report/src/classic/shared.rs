//! What the three reports have in common.

use plimsoll_model::secrets;

/// A quotient that is zero, and not NaN, when there is nothing to divide by.
pub fn per(amount: f64, each: f64) -> f64 {
    if each > 0.0 { amount / each } else { 0.0 }
}

/// Lines from a server, safe for a terminal.
pub fn printable_text(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    text.split('\n').map(plimsoll_model::show::printable).collect::<Vec<_>>().join("\n")
}

/// The head of a request as it was sent, without its credentials.
pub fn masked_head(sent: &str) -> String {
    let masked = |line: &str| match line.split_once(": ").filter(|(name, _)| !name.contains(' ')) {
        Some((name, value)) => format!("{name}: {}\n", secrets::mask_header(name, value)),
        None => line.split(' ').map(secrets::mask_url).collect::<Vec<_>>().join(" ") + "\n",
    };
    secrets::mask_traffic(sent).lines().take_while(|line| !line.is_empty()).map(masked).collect()
}

/// A part of a response, without the cookies that it sets and the credentials that it gives or repeats.
pub fn masked_response(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let line = |line: &str| match line.split_once(": ") {
        Some((name, cookie)) if name.eq_ignore_ascii_case("set-cookie") => {
            let (value, end) = (cookie.find('=').map_or(0, |at| at + 1), cookie.find([';', '\r', '\n']));
            format!("{name}: {}{}{}", &cookie[..value], secrets::MASK, end.map_or("", |end| &cookie[end..]))
        }
        _ => line.to_owned(),
    };
    let text: String = text.split_inclusive('\n').map(line).collect();
    printable_text(secrets::mask_fields(&secrets::mask_traffic(&text)).as_bytes())
}
