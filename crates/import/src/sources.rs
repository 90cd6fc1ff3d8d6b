//! What an importer may use from outside its file.

use plimsoll_formats::plan::Files;

#[derive(Clone, Copy)]
pub struct Sources<'a> {
    /// Relative to the folder of the file that is translated.
    pub files: Files<'a>,
    pub environment: &'a dyn Fn(&str) -> Option<String>,
    /// JMeter's properties.
    pub properties: &'a [(String, String)],
    /// Values that replace those of the file's variables, or supply those that it lacks.
    pub variables: &'a [(String, String)],
    /// Third-party hosts whose recorded requests are kept.
    pub hosts: &'a [String],
    /// All requests will be sent to one origin, whichever they name.
    pub has_base: bool,
    /// Every GET will fetch its assets.
    pub page: bool,
}
