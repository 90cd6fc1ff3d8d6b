//! Keeps secrets out of everything that plimsoll prints or saves.
//!
//! A secret is known in one of two ways. Whatever reads one registers it, with the text to show in its place, and every
//! output passes through [`mask`]. A value whose origin is not known is masked by its name, as in [`mask_url`].
//!
//! The registered secrets are one list for the whole process, on purpose. They are found in many places: the readers of
//! each format, a Lua script, a response on an engine thread. They must be masked in as many, among them the `Display`
//! of a URL and the `tracing` output, which can be given no argument. With a list that is passed around, an output that
//! got the wrong list would leak in silence. The list only grows, so sharing it can mask too much, but never too little.

mod appearance;
mod encodings;
mod json;
mod matcher;
mod names;
mod registry;
mod requests;
mod sources;

pub use appearance::{is_address, looks_random};
pub use json::mask_strings;
pub use matcher::MIN_LENGTH;
pub use names::{
    is_harmless_header, is_password_name, is_secret_name, mask_fields, mask_header, mask_line,
    mask_server_url, mask_url,
};
pub use registry::{MASK, allow, mask, mask_traffic, register_between, register_possible};
pub use requests::{register_fields, register_header, register_login, register_url};
pub use sources::{from_environment, register, register_named};
