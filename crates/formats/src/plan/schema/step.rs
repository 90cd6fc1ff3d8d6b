//! A step, with its checks and extractions.

use indexmap::IndexMap;
use plimsoll_model::plan::script::{ChoiceOrder, JsonStyle, Stop, WhichResponses};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fields::{Fields, Settings};
use crate::yaml::{Located, OneOrMany, Scalar, Setting, Text, Value, is_default};

pub type Steps = Vec<Located<Step>>;

/// One of `get`, `head`, `post`, `put`, `patch`, `delete`, `options`, `url`, `page`, `think`, `set`, `group`, `repeat`,
/// `each`, `while`, `if`, `one_of`, `shuffle`, `next_row` and `stop`, with the keys that go with it.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    /// Where in an imported file it came from.
    #[serde(rename = "\0source", skip_deserializing)]
    pub source: Option<String>,
    /// A step that has this is written as a YAML comment, and nothing else.
    #[serde(rename = "\0comment", skip_deserializing)]
    pub comment: Option<String>,
    pub get: Option<Text>,
    pub head: Option<Text>,
    pub post: Option<Text>,
    pub put: Option<Text>,
    pub patch: Option<Text>,
    pub delete: Option<Text>,
    pub options: Option<Text>,
    /// A request with any `method`.
    pub url: Option<Text>,
    /// A page and its assets.
    pub page: Option<Text>,
    /// For `url` and `page`. Default: GET, or POST with a body.
    pub method: Option<Text>,
    /// Its name in results. Default: its method and path.
    pub name: Option<String>,
    pub headers: Option<Settings>,
    pub auth: Option<Located<Auth>>,
    /// Added to the URL.
    pub query: Option<Fields>,
    pub form: Option<Fields>,
    /// Sent as JSON. A value that is exactly `${raw(name)}` is sent without quotes.
    #[schemars(with = "Option<serde_json::Value>")]
    pub json: Option<Located<Value>>,
    /// Each field is text, `{text: TEXT, type: TYPE}`, or `{file: PATH}` with an optional `type` and `filename`.
    #[schemars(with = "Option<IndexMap<String, serde_json::Value>>")]
    pub multipart: Option<Fields>,
    /// A body as text.
    pub body: Option<Text>,
    /// The character encoding that `query`, `form`, `body` and the text of `multipart` are sent in. Default: UTF-8.
    pub encoding: Option<Text>,
    /// A body that is a file's exact bytes.
    pub file: Option<Text>,
    /// A binary body, in base64.
    pub base64: Option<Text>,
    /// Whether redirects are followed. Default: true, except those whose status is expected.
    pub follow: Option<bool>,
    /// Follow every redirect with a GET, and do not follow a 307 of another method.
    pub follow_with_get: Option<bool>,
    /// With false, the step neither sends nor stores the user's cookies.
    pub cookies: Option<bool>,
    pub timeout: Option<Setting>,
    pub expect: Option<Box<Expect>>,
    /// Variables to extract from the response, by name.
    pub extract: Option<IndexMap<String, Located<Extract>>>,
    /// For `page`: its assets. The page is then not searched for any.
    pub assets: Option<Vec<Assets>>,
    /// For a crash test: a success is an acknowledged write, and these variables are kept to read it back.
    pub remember: Option<Located<OneOrMany>>,
    /// A pause: `2s`, or `1s..3s` or `normal(2s, 500ms)` for a random one.
    pub think: Option<Setting>,
    /// Variables to assign.
    pub set: Option<Settings>,
    /// A name under which `steps` are also measured together.
    pub group: Option<String>,
    /// For `group`: think time among its steps counts as part of its time.
    pub include_think: Option<bool>,
    /// Requirements on this request, page or group alone.
    pub require: Option<Vec<Text>>,
    /// How many times to run `steps`.
    pub repeat: Option<Setting>,
    /// Run `steps` for each value of this variable, which was extracted with `pick: all`.
    pub each: Option<Text>,
    /// The variable that holds the value for `each`, or the loop count for `repeat`.
    #[serde(rename = "as")]
    pub as_: Option<Text>,
    /// Take a row of this data here, and not when the iteration starts. Then run `steps`, or `else` if no row is left.
    pub next_row: Option<Text>,
    pub stop: Option<Stop>,
    /// Run `steps` for as long as this condition holds.
    #[serde(rename = "while")]
    pub while_: Option<Text>,
    /// The most times that a `while` loops. Default: 100.
    #[schemars(with = "Option<u32>")]
    pub most: Option<Setting>,
    /// Run `steps` if this holds: `${n} > 3`, `${state} == done`, `${text} contains x`, or a chance such as `30%`.
    #[serde(rename = "if")]
    pub if_: Option<Text>,
    /// For `one_of`.
    pub order: Option<ChoiceOrder>,
    /// Run one of these. Steps that are listed under `steps` count as one choice.
    pub one_of: Option<Steps>,
    /// Run each of these once, in random order.
    pub shuffle: Option<Steps>,
    #[serde(alias = "then")]
    pub steps: Option<Steps>,
    #[serde(rename = "else")]
    pub else_: Option<Steps>,
}

impl Step {
    /// Its URL, if it sends a request.
    pub fn request_url(&self) -> Option<&Text> {
        let Self { get, head, post, put, patch, delete, options, url, page, .. } = self;
        [get, head, post, put, patch, delete, options, url, page].into_iter().find_map(Option::as_ref)
    }

    /// The key for a request with this method, if it has one of its own.
    pub fn key_for_method(&mut self, method: &str) -> Option<&mut Option<Text>> {
        Some(match method {
            "GET" => &mut self.get,
            "HEAD" => &mut self.head,
            "POST" => &mut self.post,
            "PUT" => &mut self.put,
            "PATCH" => &mut self.patch,
            "DELETE" => &mut self.delete,
            "OPTIONS" => &mut self.options,
            _ => return None,
        })
    }
}

/// Either `bearer`, or `user` and `password` for Basic authentication.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Auth {
    pub bearer: Option<String>,
    /// `user:password`.
    pub basic: Option<String>,
    pub user: Option<String>,
    pub password: Option<String>,
}

/// Assets that are requested with the same headers.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Assets {
    pub urls: Vec<Text>,
    /// Sent instead of the page's own.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Option<Settings>,
}

/// Checks on the final response.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    /// `200`, `2xx`, `any`, or a list of them. Default: any below 400.
    pub status: Option<Located<OneOrMany>>,
    /// Text that the body must contain.
    pub contains: Option<Located<OneOrMany>>,
    /// Text that the body must not contain.
    pub lacks: Option<Located<OneOrMany>>,
    /// A regular expression that must match in the body.
    pub matches: Option<Located<OneOrMany>>,
    /// A CSS selector that must find an element.
    pub css: Option<Located<OneOrMany>>,
    /// For each JSONPath, the value that must be there.
    pub json: Settings,
    /// For each header, text that it must contain.
    pub headers: Settings,
    /// Searches, written as in `extract`, that must each find something.
    pub finds: Vec<Located<Extract>>,
    /// Searches that must find nothing.
    pub misses: Vec<Located<Extract>>,
    /// The longest that the request and its redirects may take.
    pub within: Option<Setting>,
    /// The size of the body as received: `512`, `100..2000`, `100..`, `..2000` or `not 512`.
    pub bytes: Option<Setting>,
    /// The size of the status line and the headers.
    pub head_bytes: Option<Setting>,
    /// The size of the whole response.
    pub total_bytes: Option<Setting>,
    /// Run the checks after the step's extractions, so that they can use those values.
    pub after_extract: bool,
}

/// One of `css`, `json`, `header`, `headers`, `head`, `status`, `reason`, `url`, `request` and `request_headers`; or
/// `regex`, alone or with one of those.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Extract {
    /// A CSS selector. The element's text is taken, unless `attribute` is given.
    pub css: Option<String>,
    pub attribute: Option<String>,
    /// A JSONPath, such as `$.items[0].id`.
    pub json: Option<String>,
    /// Its first group is taken, or else its whole match. It searches the body, or what the other key finds.
    pub regex: Option<String>,
    pub header: Option<String>,
    /// Take the response's status.
    pub status: bool,
    /// Take all of its headers, as lines.
    pub headers: bool,
    /// Take its status line and then its headers.
    pub head: bool,
    /// Take its reason phrase, such as `Not Found`.
    pub reason: bool,
    /// The responses that are searched, in this order. A check must pass for each. Default: `[final]`.
    pub responses: Option<Vec<WhichResponses>>,
    /// For `json`: how the values that are found become text.
    pub style: Vec<JsonStyle>,
    /// Take the URL at which the step ended.
    pub url: bool,
    /// Take the last request's method and URL, an empty line, and its body.
    pub request: bool,
    /// Take the last request's headers, as lines.
    pub request_headers: bool,
    /// Text that is searched instead of the body, such as `${name}`.
    #[serde(rename = "in")]
    pub in_: Option<String>,
    /// `first`, `last`, `random`, `all`, or the number of a match. Default: `first`.
    pub pick: Option<Scalar>,
    /// How the value is made from the groups of `regex`, as in `$2-$1`.
    pub value: Option<String>,
    /// Other variables that are made in that way from the same match.
    pub also: IndexMap<String, String>,
    /// When nothing is found, leave the variable as it is and continue.
    pub optional: bool,
    /// The value when nothing is found. Without it the step fails.
    pub default: Option<Scalar>,
}
