//! A request's `body`, `body-file` and `upload-files`.

use plimsoll_model::Invalid;

use super::Reader;
use super::keys::Section;
use super::value::{Data, Value};
use crate::jmeter::tree::{Argument, Http, Upload};

const JSON: &str = "application/json";

impl Reader<'_> {
    pub(super) fn body(&mut self, request: &Value, scenario: &Value, http: &mut Http) -> Result<(), Invalid> {
        let argument = |name: &str, value| Argument {
            name: name.to_owned(),
            value,
            encode: true,
            has_equals: true,
            ..Argument::default()
        };
        match request.get("body") {
            Some(fields) if self.is_a_form(fields, request, scenario) => {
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
            let path = file.needed("path")?.to_string();
            let media_type = file
                .text("mime-type")
                .unwrap_or_else(|| mime_guess::from_path(&path).first_or_octet_stream().to_string());
            let field = file.text("param").filter(|_| !is_put).unwrap_or_default();
            http.files.push(Upload { path, field, media_type });
            self.account_for(file, Section::Upload);
        }
        if let Some(switch) = request.get("multipart-form").filter(|switch| switch.is_on()) {
            http.is_multipart = Some(true);
            if http.files.is_empty() {
                self.remarks.warn(
                    &switch.place,
                    "the form is sent as multipart, though Taurus 1.17 passes multipart-form over",
                );
            }
        }
        if let Some(file) = request.get("body-file") {
            let is_get = http.method.is_empty() || http.method.eq_ignore_ascii_case("get");
            if !http.arguments.is_empty() || !http.files.is_empty() || is_get {
                self.remarks.warn(
                    &file.place,
                    "as in Taurus, body-file is not sent with a GET, a body or upload-files",
                );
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

    /// A map of texts and numbers is a form, unless the Content-Type says that it is JSON.
    fn is_a_form(&mut self, body: &Value, request: &Value, scenario: &Value) -> bool {
        let is_simple =
            |(_, value): &(String, Value)| !matches!(value.data, Data::List(_) | Data::Map(_) | Data::Null);
        if !body.is_map() || !body.entries().iter().all(is_simple) {
            return false;
        }
        let mut headers = [request, scenario]
            .into_iter()
            .filter_map(|holder| holder.get("headers"))
            .flat_map(Value::entries);
        let Some((_, given)) = headers.find(|(name, _)| name.eq_ignore_ascii_case("content-type")) else {
            return true;
        };
        let whole = self.filled(given).to_lowercase();
        let media_type = whole.split(';').next().unwrap_or_default().trim();
        let is_json = media_type.ends_with("/json") || media_type.ends_with("+json");
        // A form that is labelled as JSON cannot be what was meant.
        if is_json && whole != JSON {
            let cause = format!(
                "the body is sent as JSON, as its Content-Type says; Taurus sends it as a form unless that is exactly {JSON}"
            );
            self.remarks.warn(&body.place, cause);
        }
        !is_json
    }
}
