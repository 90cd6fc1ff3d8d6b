//! A request's `body`, `body-file` and `upload-files`.

use plimsoll_model::Invalid;

use super::config::Config;
use super::keys::{Section, report_unread};
use super::value::{Data, Value};
use crate::jmeter::tree::{Argument, Http, Upload};
use crate::remarks::Remarks;

const JSON: &str = "application/json";

pub(super) fn read(
    config: &Config,
    remarks: &mut Remarks,
    request: &Value,
    scenario: &Value,
    http: &mut Http,
) -> Result<(), Invalid> {
    let argument = |name: &str, value| Argument {
        name: name.to_owned(),
        value,
        encode: true,
        has_equals: true,
        ..Argument::default()
    };
    match request.get("body") {
        Some(fields) if is_form(config, remarks, fields, request, scenario) => {
            http.arguments =
                fields.entries().iter().map(|(name, value)| argument(name, value.to_string())).collect();
        }
        Some(whole) => {
            let text = if let Data::Text(text) = &whole.data { text.clone() } else { whole.json() };
            (http.arguments, http.is_raw) = (vec![argument("", text)], true);
        }
        None => {}
    }
    let is_put = http.method.eq_ignore_ascii_case("put");
    for file in request.list("upload-files").iter().take(if is_put { 1 } else { usize::MAX }) {
        let path = file.required("path")?.to_string();
        let media_type = file
            .text("mime-type")
            .unwrap_or_else(|| mime_guess::from_path(&path).first_or_octet_stream().to_string());
        let field = file.text("param").filter(|_| !is_put).unwrap_or_default();
        http.files.push(Upload { path, field, media_type });
        report_unread(file, Section::Upload, remarks);
    }
    if let Some(flag) = request.get("multipart-form").filter(|flag| flag.is_on()) {
        http.is_multipart = Some(true);
        if http.files.is_empty() {
            remarks.warn(
                &flag.place,
                "the form is sent as multipart, though Taurus 1.17 ignores multipart-form",
            );
        }
    }
    if let Some(file) = request.get("body-file") {
        let is_get = http.method.is_empty() || http.method.eq_ignore_ascii_case("get");
        if !http.arguments.is_empty() || !http.files.is_empty() || is_get {
            remarks
                .warn(&file.place, "as in Taurus, body-file is not sent with a GET, a body or upload-files");
        } else {
            http.files.push(Upload {
                path: file.to_string(),
                field: String::new(),
                media_type: String::new(),
            });
        }
    }
    Ok(())
}

/// A map of strings and numbers is a form, unless the Content-Type says that it is JSON.
fn is_form(config: &Config, remarks: &mut Remarks, body: &Value, request: &Value, scenario: &Value) -> bool {
    let is_simple =
        |(_, value): &(String, Value)| !matches!(value.data, Data::List(_) | Data::Map(_) | Data::Null);
    if !body.is_map() || !body.entries().iter().all(is_simple) {
        return false;
    }
    let mut headers =
        [request, scenario].into_iter().filter_map(|holder| holder.get("headers")).flat_map(Value::entries);
    let Some((_, given)) = headers.find(|(name, _)| name.eq_ignore_ascii_case("content-type")) else {
        return true;
    };
    let whole = config.expand(given).to_lowercase();
    let media_type = whole.split(';').next().unwrap_or_default().trim();
    let is_json = media_type.ends_with("/json") || media_type.ends_with("+json");
    // A form that is labelled as JSON cannot be what was meant.
    if is_json && whole != JSON {
        let cause = format!(
            "the body is sent as JSON, as its Content-Type says; Taurus sends it as a form unless that is exactly {JSON}"
        );
        remarks.warn(&body.place, cause);
    }
    !is_json
}
