//! A script for wrk's Lua interface.

use serde::{Deserialize, Serialize};

use super::request::Request;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LuaScript {
    /// Its file, as errors name it.
    pub name: String,
    pub source: Vec<u8>,
    /// What the `wrk` table begins with.
    pub request: Request,
    /// What `init` is given, from index 0: the URL as it was typed, and the script's own.
    pub arguments: Vec<String>,
    /// The first thread's first `request()` is only checked and not sent, as in wrk.
    pub drops_first: bool,
}
