//! What to send.

use std::cell::OnceCell;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use plimsoll_files::Files;
use plimsoll_formats::plan::{self, CommandLineBody, MAX_BODY_BYTES};
use plimsoll_model::Invalid;
use plimsoll_model::plan::{Header, LuaScript, Method, Request, Target};

#[derive(Args)]
#[command(next_help_heading = "Request")]
pub struct RequestArgs {
    /// The method [default: GET, or POST with a body]
    #[arg(short, long)]
    method: Option<Method>,

    /// A header, as 'Name: value'; repeatable. 'Name:' removes a default one
    // Checked later: clap's own errors repeat the value, which may be a credential.
    #[arg(short = 'H', long = "header", value_name = "HEADER")]
    headers: Vec<String>,

    /// The body: text, or @FILE for a file's exact bytes (@- is standard input)
    #[arg(short, long, value_name = "TEXT|@FILE", allow_hyphen_values = true)]
    body: Option<OsString>,

    /// Make the requests with a wrk Lua script
    #[arg(short, long, value_name = "FILE")]
    script: Option<PathBuf>,

    /// An argument for the script's init(); repeatable
    #[arg(long = "script-arg", value_name = "ARGUMENT", requires = "script", allow_hyphen_values = true)]
    script_arguments: Vec<String>,

    /// The body is read once however many targets there are, since it may be a pipe.
    #[arg(skip)]
    read: OnceCell<Result<Arc<Vec<u8>>, Invalid>>,
}

pub(super) fn lua_script(
    files: &Files,
    path: &Path,
    request: Request,
    url: &str,
    arguments: &[String],
    drops_first: bool,
) -> Result<LuaScript, Invalid> {
    let (name, mut source) = (path.display().to_string(), files.read("--script", path, plan::MAX_BYTES)?);
    // A script may hold bytes that are not text, so only UTF-16 is decoded.
    if source.starts_with(b"\xff\xfe") || source.starts_with(b"\xfe\xff") {
        source = plimsoll_formats::decode(&name, &source)?.into_owned().into_bytes();
    }
    Ok(LuaScript { name, source, request, arguments: [&[url.to_owned()], arguments].concat(), drops_first })
}

impl RequestArgs {
    pub fn request(&self, files: &Files, target: Target) -> Result<Request, Invalid> {
        Ok(Request {
            method: self.method(),
            target,
            headers: self.headers()?,
            body: self.bytes(files)?.cloned(),
            verbatim: false,
        })
    }

    pub fn lua(&self, files: &Files, url: &str) -> Result<Option<LuaScript>, Invalid> {
        let read = |path: &PathBuf| {
            lua_script(files, path, self.request(files, url.parse()?)?, url, &self.script_arguments, false)
        };
        self.script.as_ref().map(read).transpose()
    }

    pub fn method(&self) -> Method {
        self.method.clone().unwrap_or_else(if self.body.is_some() { Method::post } else { Method::get })
    }

    pub fn headers(&self) -> Result<Vec<Header>, Invalid> {
        self.headers
            .iter()
            .map(|header| header.parse().map_err(|invalid: Invalid| invalid.at("--header")))
            .collect()
    }

    /// The body, if it was typed as text and so may hold templates.
    pub fn text_body(&self) -> Option<&str> {
        self.body.as_ref()?.to_str().filter(|text| !text.starts_with('@'))
    }

    pub fn typed_body(&self, files: &Files) -> Result<Option<CommandLineBody<'_>>, Invalid> {
        Ok(self
            .text_body()
            .map(CommandLineBody::Text)
            .or(self.bytes(files)?.map(|bytes| CommandLineBody::Bytes(bytes))))
    }

    fn bytes(&self, files: &Files) -> Result<Option<&Arc<Vec<u8>>>, Invalid> {
        let read = |body: &OsString| match body.as_bytes().strip_prefix(b"@") {
            Some(path) => files.read("--body", Path::new(std::ffi::OsStr::from_bytes(path)), MAX_BODY_BYTES),
            None => Ok(body.as_bytes().to_vec()),
        };
        let once = |body| self.read.get_or_init(|| read(body).map(Arc::new)).as_ref().map_err(Clone::clone);
        self.body.as_ref().map(once).transpose()
    }

    /// For a target that has its own methods and bodies.
    pub fn refuse_for(&self, target: &str) -> Result<(), Invalid> {
        if self.method.is_none() && self.body.is_none() && self.script.is_none() {
            return Ok(());
        }
        Err(Invalid::new(
            format!("{target} has its own methods and bodies"),
            "leave out --method, --body and --script",
        ))
    }
}
