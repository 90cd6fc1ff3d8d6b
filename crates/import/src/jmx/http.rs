//! The properties of an HTTP sampler, which HTTP Request Defaults has too.

use super::xml::Properties;
use crate::jmeter::tree::{Argument, Http, Upload};

pub(super) fn read(own: Properties) -> Http {
    let (text, switch) = (
        |name: &str| own.text(&format!("HTTPSampler.{name}")),
        |name: &str| own.switch(&format!("HTTPSampler.{name}")),
    );
    let argument = |one: Properties| Argument {
        name: one.text("Argument.name"),
        value: one.text("Argument.value"),
        encode: one.switch("HTTPArgument.always_encode"),
        has_equals: one.switch_or("HTTPArgument.use_equals", true),
    };
    let upload = |one: Properties| Upload {
        path: one.text("File.path"),
        field: one.text("File.paramname"),
        media_type: one.text("File.mimetype"),
    };
    // Before 2.4, the first file had properties of its own.
    let first = Upload { path: text("FILE_NAME"), field: text("FILE_FIELD"), media_type: text("mimetype") };
    let arguments = own.list(&["HTTPsampler.Arguments", "Arguments.arguments"]).into_iter();
    let pool = Some(text("concurrentPool")).filter(|pool| !pool.trim().is_empty()).unwrap_or("6".to_owned());
    let beyond =
        [("proxyHost", "a proxy"), ("ipSource", "a source address of its own (--source gives one to all)")];
    Http {
        method: text("method"),
        protocol: text("protocol"),
        domain: text("domain"),
        port: text("port"),
        path: text("path"),
        encoding: text("contentEncoding"),
        arguments: arguments
            .filter(|one| one.switch_or("HTTPArgument.enabled", true))
            .map(argument)
            .collect(),
        is_raw: switch("postBodyRaw"),
        is_multipart: switch("DO_MULTIPART_POST"),
        files: [first]
            .into_iter()
            .chain(own.list(&["HTTPsampler.Files", "HTTPFileArgs.files"]).into_iter().map(upload))
            .collect(),
        follows: switch("follow_redirects") || switch("auto_redirects"),
        keeps_alive: switch("use_keepalive"),
        timeout: text("response_timeout"),
        embedded: switch("image_parser"),
        pool: if switch("concurrentDwn") { pool } else { String::new() },
        only: text("embedded_url_re"),
        except: text("embedded_url_exclude_re"),
        beyond: beyond
            .into_iter()
            .find(|(name, _)| !text(name).trim().is_empty())
            .map(|(_, setting)| setting),
    }
}
