//! A step as it is written.

use indexmap::IndexMap;
use plimsoll_model::plan::script::{JsonStyle, Stop, Turns, WhichResponses};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::{Auth, Steps, Text, Texts};
use crate::plan::value::{Json, Scalar, Scalars};

/// One of `get`, `head`, `post`, `put`, `patch`, `delete`, `options`, `url`, `page`, `think`, `set`, `group`, `repeat`,
/// `each`, `while`, `if`, `one_of`, `shuffle`, `next_row` and `stop`, with the keys that go with it.
// The large fields are boxed: a plan may have a hundred thousand steps, and each has few of these keys.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::plan) struct Step {
    #[schemars(with = "Option<String>")]
    pub get: Option<Box<Text>>,
    #[schemars(with = "Option<String>")]
    pub head: Option<Box<Text>>,
    #[schemars(with = "Option<String>")]
    pub post: Option<Box<Text>>,
    #[schemars(with = "Option<String>")]
    pub put: Option<Box<Text>>,
    #[schemars(with = "Option<String>")]
    pub patch: Option<Box<Text>>,
    #[schemars(with = "Option<String>")]
    pub delete: Option<Box<Text>>,
    #[schemars(with = "Option<String>")]
    pub options: Option<Box<Text>>,
    /// A request with any `method`.
    #[schemars(with = "Option<String>")]
    pub url: Option<Box<Text>>,
    /// A page and its assets.
    #[schemars(with = "Option<String>")]
    pub page: Option<Box<Text>>,
    /// For `url` and `page`. Default: GET, or POST with a body.
    #[schemars(with = "Option<String>")]
    pub method: Option<Box<Text>>,
    /// What results call it. Default: its method and path.
    pub name: Option<String>,
    #[schemars(with = "Option<IndexMap<String, Scalar>>")]
    pub headers: Option<Texts>,
    #[schemars(with = "Option<Auth>")]
    pub auth: Option<Box<Spanned<Auth>>>,
    /// Added to the URL.
    #[schemars(with = "Option<IndexMap<String, Scalars>>")]
    pub query: Option<IndexMap<String, Spanned<Scalars>>>,
    #[schemars(with = "Option<IndexMap<String, Scalars>>")]
    pub form: Option<IndexMap<String, Spanned<Scalars>>>,
    /// Sent as JSON. A value that is exactly `${raw(name)}` goes without quotes.
    #[schemars(with = "Option<serde_json::Value>")]
    pub json: Option<Box<Spanned<Json>>>,
    /// Each field is text, `{text: TEXT, type: TYPE}`, or `{file: PATH}` with an optional `type` and `filename`.
    #[schemars(with = "Option<IndexMap<String, serde_json::Value>>")]
    pub multipart: Option<IndexMap<String, Spanned<Json>>>,
    /// A body as text.
    #[schemars(with = "Option<String>")]
    pub body: Option<Box<Text>>,
    /// The character encoding that `query`, `form`, `body` and the text of `multipart` are sent in. Default: UTF-8.
    #[schemars(with = "Option<String>")]
    pub encoding: Option<Box<Text>>,
    /// A body that is a file's exact bytes.
    #[schemars(with = "Option<String>")]
    pub file: Option<Box<Text>>,
    /// A body that is not text, in base64.
    #[schemars(with = "Option<String>")]
    pub base64: Option<Box<Text>>,
    /// For `page`: its assets, which are then not looked for in it.
    #[schemars(with = "Option<Vec<Assets>>")]
    pub assets: Option<Vec<Spanned<Assets>>>,
    /// Whether redirects are followed. Default: true, except those whose status is expected.
    pub follow: Option<bool>,
    /// Follow every redirect with a GET, and leave a 307 of another method unfollowed.
    pub follow_with_get: Option<bool>,
    /// With false, the step neither sends nor stores the user's cookies.
    pub cookies: Option<bool>,
    #[schemars(with = "Option<Scalar>")]
    pub timeout: Option<Box<Text>>,
    pub expect: Option<Box<Expect>>,
    /// Variables to take from the response, by name.
    #[schemars(with = "Option<IndexMap<String, Extract>>")]
    pub extract: Option<IndexMap<String, Spanned<Extract>>>,
    /// For a crash test: a success is an acknowledged write, and these variables are kept to read it back by.
    #[schemars(with = "Option<Scalars>")]
    pub remember: Option<Box<Spanned<Scalars>>>,
    /// Requirements on this request, page or group alone.
    #[schemars(with = "Option<Vec<String>>")]
    pub require: Option<Vec<Text>>,
    /// A pause: `2s`, or `1s..3s` or `normal(2s, 500ms)` for a random one.
    #[schemars(with = "Option<Scalar>")]
    pub think: Option<Box<Text>>,
    /// Variables to give values to.
    #[schemars(with = "Option<IndexMap<String, Scalar>>")]
    pub set: Option<Texts>,
    /// A name under which `steps` are also measured together.
    pub group: Option<String>,
    /// For `group`: think time among its steps counts as part of its time.
    pub include_think: Option<bool>,
    /// How many times to do `steps`.
    #[schemars(with = "Option<Scalar>")]
    pub repeat: Option<Box<Text>>,
    /// Do `steps` for each value of this variable, which was extracted with `pick: all`.
    #[schemars(with = "Option<String>")]
    pub each: Option<Box<Text>>,
    /// The variable that holds the value for `each`, or the number of the round for `repeat`.
    #[serde(rename = "as")]
    #[schemars(with = "Option<String>")]
    pub as_: Option<Box<Text>>,
    /// Do one of these. Several steps are one when they stand under `steps`.
    #[schemars(with = "Option<Vec<Step>>")]
    pub one_of: Option<Steps>,
    /// For `one_of`.
    pub order: Option<Turns>,
    /// Do each of these once, in a random order.
    #[schemars(with = "Option<Vec<Step>>")]
    pub shuffle: Option<Steps>,
    /// Take a row of this data here, and not when the iteration begins. Then do `steps`, or `else` if no row is left.
    #[schemars(with = "Option<String>")]
    pub next_row: Option<Box<Text>>,
    pub stop: Option<Stop>,
    /// Do `steps` for as long as this holds.
    #[serde(rename = "while")]
    #[schemars(with = "Option<String>")]
    pub while_: Option<Box<Text>>,
    /// The most rounds of a `while`. Default: 100.
    #[schemars(with = "Option<u32>")]
    pub most: Option<Box<Text>>,
    /// Do `steps` if this holds: `${n} > 3`, `${state} == done`, `${text} contains x`, or a chance such as `30%`.
    #[serde(rename = "if")]
    #[schemars(with = "Option<String>")]
    pub if_: Option<Box<Text>>,
    #[serde(alias = "then")]
    #[schemars(with = "Option<Vec<Step>>")]
    pub steps: Option<Steps>,
    #[serde(rename = "else")]
    #[schemars(with = "Option<Vec<Step>>")]
    pub else_: Option<Steps>,
}

/// Assets that are asked for with the same headers.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::plan) struct Assets {
    #[schemars(with = "Vec<String>")]
    pub urls: Vec<Text>,
    /// In place of the page's own.
    #[schemars(with = "Option<IndexMap<String, Scalar>>")]
    pub headers: Option<Texts>,
}

/// What the final response must be like.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::plan) struct Expect {
    /// `200`, `2xx`, `any`, or a list of such. Default: any below 400.
    #[schemars(with = "Option<Scalars>")]
    pub status: Option<Spanned<Scalars>>,
    /// Text that the body must hold.
    #[schemars(with = "Option<Scalars>")]
    pub contains: Option<Spanned<Scalars>>,
    /// Text that the body must not hold.
    #[schemars(with = "Option<Scalars>")]
    pub lacks: Option<Spanned<Scalars>>,
    /// A regular expression that must match in the body.
    #[schemars(with = "Option<Scalars>")]
    pub matches: Option<Spanned<Scalars>>,
    /// A CSS selector that must find an element.
    #[schemars(with = "Option<Scalars>")]
    pub css: Option<Spanned<Scalars>>,
    /// For each JSONPath, the value that must be there.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Scalar>")]
    pub json: Texts,
    /// For each header, text that it must hold.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Scalar>")]
    pub headers: Texts,
    /// Searches, written as in `extract`, that must each find something.
    #[serde(default)]
    #[schemars(with = "Vec<Extract>")]
    pub finds: Vec<Spanned<Extract>>,
    /// Searches that must find nothing.
    #[serde(default)]
    #[schemars(with = "Vec<Extract>")]
    pub misses: Vec<Spanned<Extract>>,
    /// The longest that the request and its redirects may take.
    #[schemars(with = "Option<Scalar>")]
    pub within: Option<Text>,
    /// The size of the body as it came: `512`, `100..2000`, `100..`, `..2000` or `not 512`.
    #[schemars(with = "Option<Scalar>")]
    pub bytes: Option<Text>,
    /// The same for the status line and the headers.
    #[schemars(with = "Option<Scalar>")]
    pub head_bytes: Option<Text>,
    /// The same for the head and the body together.
    #[schemars(with = "Option<Scalar>")]
    pub total_bytes: Option<Text>,
    /// Make the checks after the step's extractions, so that they can use those values.
    #[serde(default)]
    pub after_extract: bool,
}

/// One of `css`, `json`, `header`, `headers`, `head`, `status`, `reason`, `url`, `request` and `request_headers`; or
/// `regex`, alone or with one of those.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::plan) struct Extract {
    /// A CSS selector. The element's text is taken, unless `attribute` is given.
    pub css: Option<String>,
    pub attribute: Option<String>,
    /// A JSONPath, such as `$.items[0].id`.
    pub json: Option<String>,
    /// Its first group is taken, or else its whole match. It searches the body, or what the other key finds.
    pub regex: Option<String>,
    pub header: Option<String>,
    /// Take the response's status.
    #[serde(default)]
    pub status: bool,
    /// Take all of its headers, as lines.
    #[serde(default)]
    pub headers: bool,
    /// Take its status line and then its headers.
    #[serde(default)]
    pub head: bool,
    /// Take the words after its status, such as `Not Found`.
    #[serde(default)]
    pub reason: bool,
    /// The responses that are searched, in this order. A check must pass for each. Default: `[final]`.
    pub responses: Option<Vec<WhichResponses>>,
    /// For `json`: how the values that are found become text.
    #[serde(default)]
    pub style: Vec<JsonStyle>,
    /// Take the URL at which the step ended.
    #[serde(default)]
    pub url: bool,
    /// Take the last request's method and URL, an empty line, and its body.
    #[serde(default)]
    pub request: bool,
    /// Take the last request's headers, as lines.
    #[serde(default)]
    pub request_headers: bool,
    /// Text that is searched instead of the body, such as `${name}`.
    #[serde(rename = "in")]
    pub within: Option<String>,
    /// `first`, `last`, `random`, `all`, or the number of a match. Default: `first`.
    #[schemars(with = "Option<Scalar>")]
    pub pick: Option<String>,
    /// How the value is made from the groups of `regex`, as in `$2-$1`.
    pub value: Option<String>,
    /// Other variables that are made so from the same match.
    #[serde(default)]
    pub also: IndexMap<String, String>,
    /// When nothing is found, leave the variable as it is and go on.
    #[serde(default)]
    pub optional: bool,
    /// The value when nothing is found. Without it the step fails.
    #[schemars(with = "Option<Scalar>")]
    pub default: Option<String>,
}
