//! Writes fields without the dynamic table, so that a request's bytes are the same on every connection and
//! can be made before the run.

use super::table::STATIC;

/// Sets the server's table of our fields to a size of 0. It goes at the start of a block.
pub const EMPTY_THE_TABLE: u8 = 0x20;

/// Appends one field, with its name in lower case.
pub fn write_field(block: &mut Vec<u8>, name: &str, value: impl AsRef<[u8]>) {
    let value = value.as_ref();
    let Some(first) = STATIC.iter().position(|(known, _)| known.eq_ignore_ascii_case(name)) else {
        block.push(0);
        write_integer(block, 0, 7, name.len());
        block.extend(name.bytes().map(|byte| byte.to_ascii_lowercase()));
        return write_string(block, value);
    };
    let mut namesakes = STATIC[first..].iter().take_while(|(known, _)| known.eq_ignore_ascii_case(name));
    match namesakes.position(|(_, known)| known.as_bytes() == value) {
        Some(further) => write_integer(block, 0x80, 7, first + further + 1),
        None => {
            write_integer(block, 0, 4, first + 1);
            write_string(block, value);
        }
    }
}

fn write_string(block: &mut Vec<u8>, text: &[u8]) {
    write_integer(block, 0, 7, text.len());
    block.extend_from_slice(text);
}

fn write_integer(block: &mut Vec<u8>, pattern: u8, prefix_bits: u32, number: usize) {
    let full = (1 << prefix_bits) - 1;
    block.push(pattern | number.min(full) as u8);
    if let Some(mut rest) = number.checked_sub(full) {
        while rest >= 0x80 {
            block.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        block.push(rest as u8);
    }
}
