//! The properties of an HTTP sampler, which HTTP Request Defaults has too.

use super::properties::Properties;
use crate::jmeter::tree::{Argument, Http, Upload};

pub(super) fn read(own: Properties) -> Http {
    let (text, switch) = (
        |name: &str| own.text(&format!("HTTPSampler.{name}")),
        |name: &str| own.given_switch(&format!("HTTPSampler.{name}")),
    );
    let argument = |one: Properties| Argument {
        name: one.text("Argument.name"),
        value: one.text("Argument.value"),
        encode: one.switch("HTTPArgument.always_encode"),
        has_equals: one.switch_or("HTTPArgument.use_equals", true),
        media_type: one.text("HTTPArgument.content_type"),
    };
    let upload = |one: Properties| Upload {
        path: one.text("File.path"),
        field: one.text("File.paramname"),
        media_type: one.text("File.mimetype"),
    };
    // Before 2.4, the first file had properties of its own.
    let first = Upload { path: text("FILE_NAME"), field: text("FILE_FIELD"), media_type: text("mimetype") };
    let arguments = own.list(&["HTTPsampler.Arguments", "Arguments.arguments"]).into_iter();
    let arguments =
        arguments.map(|one| (one.switch_or("HTTPArgument.enabled", true) && one.is_enabled(), argument(one)));
    let beyond = [
        ("proxyHost", "a proxy (HTTPSampler.proxyHost)"),
        ("ipSource", "a source address of its own (HTTPSampler.ipSource; --source gives one to all)"),
    ];
    let beyond = beyond.map(|(name, setting)| (!text(name).trim().is_empty()).then_some(setting));
    Http {
        method: text("method"),
        protocol: text("protocol"),
        domain: text("domain"),
        port: text("port"),
        path: text("path"),
        encoding: text("contentEncoding"),
        arguments: arguments.filter_map(|(is_enabled, one)| is_enabled.then_some(one)).collect(),
        is_raw: switch("postBodyRaw") == Some(true),
        is_multipart: switch("DO_MULTIPART_POST"),
        files: [first]
            .into_iter()
            .chain(own.list(&["HTTPsampler.Files", "HTTPFileArgs.files"]).into_iter().map(upload))
            .collect(),
        follows: switch("follow_redirects"),
        auto_follows: switch("auto_redirects"),
        keeps_alive: switch("use_keepalive"),
        timeout: text("response_timeout"),
        connect_timeout: text("connect_timeout"),
        is_digested: switch("md5"),
        keeps_whole_url: true,
        embedded: switch("image_parser"),
        is_parallel: switch("concurrentDwn"),
        pool: text("concurrentPool"),
        only: text("embedded_url_re"),
        except: text("embedded_url_exclude_re"),
        beyond: beyond.into_iter().flatten().next(),
    }
}
