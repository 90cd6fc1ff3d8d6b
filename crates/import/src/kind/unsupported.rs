//! Formats that people bring and that cannot be read. Each is named, with how to convert it to one that can.

use std::sync::LazyLock;

use plimsoll_model::Invalid;
use regex::bytes::{RegexSet, RegexSetBuilder};

const AS_CURL: &str = "write each request as a curl command, and give that";
const FROM_BROWSER: &str = "in the browser's network panel, use Copy as cURL instead, or save a HAR file";
const REWRITE: &str =
    "write its steps as a plimsoll plan, or record the same session as a HAR file and import that";
const AS_HAR: &str = "export it as a HAR file, and give that";

/// What a file is, the pattern that identifies it, and the remedy. The first that matches counts.
const FORMATS: [(&str, &str, &str); 27] = [
    (
        "a Postman collection",
        r#"\A\s*\{(?s:.*)("_postman_id"|schema\.(get)?postman\.com|"item"\s*:\s*\[(?s:.*)"request"\s*:)"#,
        "in Postman, copy each request's code snippet as cURL, and give a file of those",
    ),
    (
        "a Postman environment",
        r#"\A\s*\{(?s:.*)"_postman_variable_scope""#,
        "in Postman, copy each request's code snippet as cURL, and give a file of those",
    ),
    (
        "an Insomnia export",
        r#"\A\s*\{(?s:.*)"__export_format"|^__export_format:|^type: *"?\w+\.insomnia\.rest"#,
        "in Insomnia, export it as a HAR file, or use Copy as cURL",
    ),
    (
        "an OpenAPI description",
        r#"^["']?(openapi|swagger)["']?\s*:\s*["']?\d|\A\s*\{((?s:.*),)?\s*"(openapi|swagger)"\s*:\s*"\d"#,
        "write the operations that matter as a plimsoll plan, or as curl commands such as Swagger UI prints",
    ),
    (
        "an Artillery script",
        r#"^config\s*:(?s:.*)^[\s-]+(flow|phases)\s*:|^[\s-]+flow\s*:(?s:.*)^config\s*:|\A\s*\{(?s:.*)"scenarios"(?s:.*)"flow"\s*:"#,
        REWRITE,
    ),
    ("a SoapUI project", r"\A\s*<(?s:.*)<(\w+:)?soapui-project", AS_CURL),
    ("a Tsung configuration", r"\A\s*<(?s:.*)<tsung[\s>]", REWRITE),
    ("a Visual Studio web test", r"\A\s*<(?s:.*)<WebTest\s", REWRITE),
    ("a Burp Suite export", r"\A\s*<(?s:.*)<items burpVersion", "in Burp, use Copy as curl command"),
    (
        "a sitemap",
        r"\A\s*<(?s:.*)<(urlset|sitemapindex)[\s>]",
        "list the URLs of its <loc> elements, one on each line",
    ),
    (
        "a file of JMeter's results",
        r"\AtimeStamp,elapsed,|\A\s*<(?s:.*)<testResults",
        "give the .jmx plan itself",
    ),
    (
        "a Locust file",
        r"^\s*(from locust[\s.]|import locust\b)|^class \w+\((Fast)?Http(User|Locust)\)",
        REWRITE,
    ),
    (
        "a Gatling simulation",
        r#"^\s*import\b.*(io\.gatling|@gatling\.io)|from ["']@gatling\.io|^.*\bclass \w+ (extends|:) Simulation\b"#,
        REWRITE,
    ),
    ("a k6 script", r#"(\bfrom\s+|\brequire\()["']k6(/[\w/-]+)?["']"#, REWRITE),
    ("a LoadRunner script", r"^\s*web_(url|submit_data|custom_request)\s*\(", REWRITE),
    (
        "a Bruno request",
        r"^meta \{$(?s:.*)^(get|post|put|patch|delete) \{$",
        "in Bruno, generate its code as curl",
    ),
    (
        "a PowerShell command",
        r"(?i)^\s*(PS [^>\n]*> *)?(\$\w+\s*=\s*)?\(?(Invoke-(WebRequest|RestMethod)\b|(iwr|irm)\s|curl\s+-(Uri|Method)\s|New-Object\s+Microsoft\.PowerShell)",
        "use Copy as cURL instead (for bash or for cmd), or save a HAR file",
    ),
    (
        "JavaScript that calls fetch()",
        r#"^\s*((const|let|var)\s+\w+\s*=\s*)?(await\s+)?fetch\(\s*["'`\w]"#,
        FROM_BROWSER,
    ),
    ("a wget command", r"^\s*(\$ )?wget\s.*(://|\\$)", AS_CURL),
    ("an HTTPie command", r"^\s*(\$ )?(.*\|\s*)?(https?|xh) +([A-Z]+ |-|:\d|\S*[./:]\w)", AS_CURL),
    (
        "a list of Vegeta's targets",
        r#"\A(#.*\n|\s)*\{\s*"method"\s*:\s*"[A-Z]+"\s*,\s*"url"|^[A-Z]+ https?://\S+\n([\w-]+: .*\n)*@\S"#,
        "write each target as a curl command; a list with only lines of METHOD URL is read as it is",
    ),
    (
        "a request written out, as in a .http file, a Hurl file or Vegeta's targets",
        r"^[A-Z]+ +(https?://|/|\{\{)\S*( HTTP/[\d.]+[ \t]*$|\n([\w-]+: |HTTP[ /]))|^[A-Z]+ +\{\{|^@\w+ *=",
        AS_CURL,
    ),
    (
        "a Lua script for wrk",
        r"^\s*(wrk\.\w+(\[.*\])?\s*=|(function\s+(request|response|done|setup)\s*\(|request\s*=\s*function)(?s:.*)^\s*end\b)|\breturn wrk\.format\(",
        "give a URL as the target, and the script with --script",
    ),
    (
        "an access log",
        r#"\A\S+ \S+ \S+ \[\d\d/\w{3}/\d{4}:"#,
        "replay it with --replay, or make a plan of it with plimsoll traffic",
    ),
    ("a Python program", r"^(import|from) (requests|httpx|aiohttp|urllib|http\.client)\b", AS_CURL),
    (
        "a browser test",
        r#"(from |require\()["'](@playwright/test|puppeteer|selenium-webdriver)["']|^from (playwright|selenium)\b"#,
        "record the session as a HAR file, and give that",
    ),
    (
        "an HTML page",
        r"(?i)\A\s*<(!doctype html|html)",
        "give the page's URL, with --page to fetch its assets too",
    ),
];

/// For files whose contents give no clue.
const EXTENSIONS: [(&[&str], &str, &str); 8] = [
    (&["saz"], "a Fiddler archive", AS_HAR),
    (&["chls", "chlz", "chlsj"], "a Charles session", AS_HAR),
    (&["pcap", "pcapng"], "a packet capture", "record the session as a HAR file, and give that"),
    (&["ps1"], "a PowerShell script", AS_CURL),
    (&["http", "rest", "hurl"], "a file of requests written out, as for a REST client", AS_CURL),
    (&["js", "mjs", "ts", "py", "scala", "java", "kt", "groovy", "rb", "go"], "a program", REWRITE),
    (&["lua"], "a Lua script", "give a URL as the target, and the script with --script"),
    (&["xlsx", "xls", "ods"], "a spreadsheet", "save its URLs as text, one on each line"),
];

static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
    let patterns = FORMATS.iter().map(|(_, pattern, _)| pattern);
    RegexSetBuilder::new(patterns).multi_line(true).unicode(false).build().expect("the patterns are fixed")
});

fn refusal(format: &str, remedy: &str) -> Invalid {
    Invalid::new(format!("this is {format}, which plimsoll cannot read"), remedy)
}

pub(super) fn by_contents(text: &str) -> Option<Invalid> {
    let (format, _, remedy) = FORMATS[PATTERNS.matches(text.as_bytes()).iter().next()?];
    Some(refusal(format, remedy))
}

pub(super) fn by_name(name: &str) -> Option<Invalid> {
    let extension = name.rsplit_once('.')?.1.to_ascii_lowercase();
    let (_, format, remedy) =
        EXTENSIONS.iter().find(|(extensions, ..)| extensions.contains(&&extension[..]))?;
    Some(refusal(format, remedy))
}
