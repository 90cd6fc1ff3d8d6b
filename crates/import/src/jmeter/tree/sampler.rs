//! Samplers.

use plimsoll_model::plan::script::Stop;

pub(crate) enum Action {
    /// In milliseconds.
    Pause(String),
    Stop(Stop),
    /// A Debug Sampler, whose generated response extractors and assertions would read.
    Debug,
}

/// An HTTP Request, or HTTP Request Defaults. An empty string, like `None`, means "not set".
#[derive(Default, Clone)]
pub(crate) struct Http {
    pub method: String,
    pub protocol: String,
    pub domain: String,
    pub port: String,
    pub path: String,
    pub encoding: String,
    pub arguments: Vec<Argument>,
    pub is_raw: bool,
    pub is_multipart: Option<bool>,
    pub files: Vec<Upload>,
    /// JMeter follows redirects itself, and records each as a sub-sample.
    pub follow_redirects: Option<bool>,
    /// The HTTP library follows redirects, and records none of them.
    pub auto_redirects: Option<bool>,
    pub keep_alive: Option<bool>,
    /// In milliseconds.
    pub timeout: String,
    pub connect_timeout: String,
    /// The response's body is replaced by its MD5 digest.
    pub md5_body: Option<bool>,
    /// A path that is an absolute URL gets no query from the arguments. Taurus splits such a URL first.
    pub keeps_absolute_url: bool,
    /// Embedded resources are fetched.
    pub embedded: Option<bool>,
    /// They are fetched in parallel, up to `pool` at once.
    pub is_parallel: Option<bool>,
    pub pool: String,
    /// Regular expressions on their URLs.
    pub include: String,
    pub exclude: String,
    /// A setting that a plan cannot express.
    pub unsupported: Option<&'static str>,
}

impl Http {
    pub fn follows_redirects(&self) -> bool {
        self.follow_redirects == Some(true) || self.auto_redirects == Some(true)
    }

    /// Whether redirects follow JMeter's own rules and become sub-samples.
    pub fn records_redirects(&self) -> bool {
        self.follow_redirects == Some(true) && self.auto_redirects != Some(true)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Argument {
    pub name: String,
    pub value: String,
    /// Otherwise it is already URL-encoded.
    pub encode: bool,
    pub has_equals: bool,
    /// Its Content-Type as a part of a multipart body.
    pub media_type: String,
}

#[derive(Clone)]
pub(crate) struct Upload {
    pub path: String,
    pub field: String,
    pub media_type: String,
}
