//! Samplers.

use plimsoll_model::plan::script::Stop;

use super::node::Node;
use crate::jmeter::tree::{Action, Argument, Http, Kind, Upload};

pub(super) fn read(node: Node) -> Option<Kind> {
    Some(match node.class() {
        "HTTPSamplerProxy" | "HTTPSampler" | "HTTPSampler2" => Kind::Sampler(http(node)),
        "DebugSampler" => Kind::Action(Action::Debug),
        "TestAction" => {
            let target = Some(node.choice("ActionProcessor.target", &[("0", Stop::User), ("2", Stop::Test)]));
            let stops = [
                ("0", target),
                ("1", None),
                ("2", target),
                ("3", Some(Stop::Iteration)),
                ("4", Some(Stop::Round)),
                ("5", Some(Stop::Loop)),
            ];
            let pause = Action::Pause(node.text("ActionProcessor.duration"));
            Kind::Action(node.choice("ActionProcessor.action", &stops).map_or(pause, Action::Stop))
        }
        "SetVariablesAction" => {
            Kind::SetVariables(node.variables(&["SetVariablesAction", "Arguments.arguments"]))
        }
        _ => return None,
    })
}

/// The properties of an HTTP sampler, which HTTP Request Defaults has too.
pub(super) fn http(node: Node) -> Http {
    let (text, flag) = (
        |name: &str| node.text(&format!("HTTPSampler.{name}")),
        |name: &str| node.optional_flag(&format!("HTTPSampler.{name}")),
    );
    let argument = |item: Node| Argument {
        name: item.text("Argument.name"),
        value: item.text("Argument.value"),
        encode: item.flag("HTTPArgument.always_encode"),
        has_equals: item.flag_or("HTTPArgument.use_equals", true),
        media_type: item.text("HTTPArgument.content_type"),
    };
    let upload = |item: Node| Upload {
        path: item.text("File.path"),
        field: item.text("File.paramname"),
        media_type: item.text("File.mimetype"),
    };
    // Before 2.4, the first file had properties of its own.
    let first = Upload { path: text("FILE_NAME"), field: text("FILE_FIELD"), media_type: text("mimetype") };
    let arguments = node.list(&["HTTPsampler.Arguments", "Arguments.arguments"]).into_iter();
    let arguments = arguments
        .map(|item| (item.flag_or("HTTPArgument.enabled", true) && item.is_enabled(), argument(item)));
    let unsupported = [
        ("proxyHost", "a proxy (HTTPSampler.proxyHost)"),
        ("ipSource", "a source address of its own (HTTPSampler.ipSource; --source sets one for all)"),
    ];
    let unsupported = unsupported.map(|(name, setting)| (!text(name).trim().is_empty()).then_some(setting));
    Http {
        method: text("method"),
        protocol: text("protocol"),
        domain: text("domain"),
        port: text("port"),
        path: text("path"),
        encoding: text("contentEncoding"),
        arguments: arguments.filter_map(|(is_enabled, item)| is_enabled.then_some(item)).collect(),
        is_raw: flag("postBodyRaw") == Some(true),
        is_multipart: flag("DO_MULTIPART_POST"),
        files: [first]
            .into_iter()
            .chain(node.list(&["HTTPsampler.Files", "HTTPFileArgs.files"]).into_iter().map(upload))
            .collect(),
        follow_redirects: flag("follow_redirects"),
        auto_redirects: flag("auto_redirects"),
        keep_alive: flag("use_keepalive"),
        timeout: text("response_timeout"),
        connect_timeout: text("connect_timeout"),
        md5_body: flag("md5"),
        keeps_absolute_url: true,
        embedded: flag("image_parser"),
        is_parallel: flag("concurrentDwn"),
        pool: text("concurrentPool"),
        include: text("embedded_url_re"),
        exclude: text("embedded_url_exclude_re"),
        unsupported: unsupported.into_iter().flatten().next(),
    }
}
