//! curl's command line. Every option is in one of three lists, which also say whether a value follows it: the value
//! of an unknown option would be taken for a URL, and be sent load.

use plimsoll_model::Invalid;

/// In these lists, `=` follows an option that takes a value.
const SUPPORTED: &str = "url= url-query= request= get head globoff path-as-is header= user-agent= referer= range= cookie= \
    cookie-jar= user= oauth2-bearer= compressed data= data-ascii= data-binary= data-raw= data-urlencode= json= form= \
    form-string= upload-file= location location-trusted max-redirs= max-time= insecure http2 http2-prior-knowledge next";

/// They say what curl does with the response or on its own machine, or they ask for what is done in any case.
const NO_EFFECT: &str = "silent show-error verbose include show-headers fail fail-early fail-with-body progress-bar \
    progress-meter buffer clobber output= output-dir= out-null remote-name remote-name-all remote-header-name remote-time \
    remove-on-error skip-existing create-dirs create-file-mode= xattr dump-header= write-out= stderr= styled-output \
    trace= trace-ascii= trace-time trace-ids trace-config= libcurl= etag-save= raw max-filesize= disable basic http1.1 \
    http0.9 connect-timeout= expect100-timeout= happy-eyeballs-timeout-ms= speed-limit= speed-time= keepalive \
    keepalive-time= keepalive-cnt= tcp-nodelay noproxy= proto= proto-redir= disallow-username-in-url junk-session-cookies \
    retry-all-errors retry-connrefused retry-delay= retry-max-time= parallel-immediate parallel-max= parallel-max-host= \
    suppress-connect-headers tlsv1 tlsv1.0 tlsv1.1 tlsv1.2 ssl ssl-reqd ssl-no-revoke ssl-revoke-best-effort \
    ssl-allow-beast ca-native false-start npn egd-file= random-file=";

const UNSUPPORTED: &str = "abstract-unix-socket= alpn alt-svc= anyauth append aws-sigv4= cacert= capath= cert= \
    cert-status cert-type= ciphers= compressed-ssh config= connect-to= continue-at= crlf crlfile= curves= delegation= \
    digest disable-eprt disable-epsv dns-interface= dns-ipv4-addr= dns-ipv6-addr= dns-servers= doh-cert-status \
    doh-insecure doh-url= dump-ca-embed ech= engine= etag-compare= follow form-escape ftp-account= \
    ftp-alternative-to-user= ftp-create-dirs ftp-method= ftp-pasv ftp-port= ftp-pret ftp-skip-pasv-ip ftp-ssl-ccc \
    ftp-ssl-ccc-mode= ftp-ssl-control haproxy-clientip= haproxy-protocol help hostpubmd5= hostpubsha256= hsts= http1.0 \
    http3 http3-only ignore-content-length interface= ip-tos= ipfs-gateway= ipv4 ipv6 key= key-type= knownhosts= krb= \
    limit-rate= list-only local-port= login-options= mail-auth= mail-from= mail-rcpt= mail-rcpt-allowfails manual \
    metalink mptcp negotiate netrc netrc-file= netrc-optional ntlm ntlm-wb parallel pass= pinnedpubkey= post301 post302 \
    post303 preproxy= proto-default= proxy= proxy-anyauth proxy-basic proxy-ca-native proxy-cacert= proxy-capath= \
    proxy-cert= proxy-cert-type= proxy-ciphers= proxy-crlfile= proxy-digest proxy-header= proxy-http2 proxy-insecure \
    proxy-key= proxy-key-type= proxy-negotiate proxy-ntlm proxy-pass= proxy-pinnedpubkey= proxy-service-name= \
    proxy-ssl-allow-beast proxy-ssl-auto-client-cert proxy-tls13-ciphers= proxy-tlsauthtype= proxy-tlspassword= \
    proxy-tlsuser= proxy-tlsv1 proxy-user= proxy1.0= proxytunnel pubkey= quote= rate= request-target= resolve= retry= \
    sasl-authzid= sasl-ir service-name= sessionid sigalgs= socks4= socks4a= socks5= socks5-basic socks5-gssapi \
    socks5-gssapi-nec socks5-gssapi-service= socks5-hostname= ssl-auto-client-cert ssl-sessions= sslv2 sslv3 \
    tcp-fastopen telnet-option= tftp-blksize= tftp-no-options time-cond= tls-earlydata tls-max= tls13-ciphers= \
    tlsauthtype= tlspassword= tlsuser= tlsv1.3 tr-encoding unix-socket= upload-flags= use-ascii variable= version \
    vlan-priority=";

/// Each letter is followed by its long name.
const SHORT: &str = "aappend Auser-agent bcookie Buse-ascii ccookie-jar Ccontinue-at ddata Ddump-header ereferer Ecert \
    ffail Fform ggloboff Gget hhelp Hheader iinclude Ihead jjunk-session-cookies Jremote-header-name kinsecure Kconfig \
    llist-only Llocation mmax-time Mmanual nnetrc Nno-buffer ooutput Oremote-name pproxytunnel Pftp-port qdisable Qquote \
    rrange Rremote-time ssilent Sshow-error ttelnet-option Tupload-file uuser Uproxy-user vverbose Vversion wwrite-out \
    xproxy Xrequest yspeed-time Yspeed-limit ztime-cond Zparallel #progress-bar :next 0http1.0 1tlsv1 2sslv2 3sslv3 \
    4ipv4 6ipv6";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Support {
    Supported,
    NoEffect,
    Unsupported,
}

#[derive(Debug, Clone, Copy)]
struct Known {
    name: &'static str,
    takes_value: bool,
    support: Support,
}

fn known() -> impl Iterator<Item = Known> {
    let lists = [
        (SUPPORTED, Support::Supported),
        (NO_EFFECT, Support::NoEffect),
        (UNSUPPORTED, Support::Unsupported),
    ];
    lists.into_iter().flat_map(|(list, support)| {
        let option = move |word: &'static str| Known {
            name: word.trim_end_matches('='),
            takes_value: word.ends_with('='),
            support,
        };
        list.split_whitespace().map(option)
    })
}

/// The option of this name, or the only one that begins with it; and whether it is turned on.
fn find(written: &str) -> Option<(Known, bool)> {
    let (name, is_on) = written.strip_prefix("no-").map_or((written, true), |name| (name, false));
    if let Some(expanded) = name.strip_prefix("expand-") {
        let option = known().find(|option| option.name == expanded)?;
        return Some((Known { name: "variable", support: Support::Unsupported, ..option }, true));
    }
    let mut longer = known().filter(|option| option.name.starts_with(name));
    let option = known()
        .find(|option| option.name == name)
        .or_else(|| longer.next().filter(|_| longer.next().is_none()));
    option.filter(|option| is_on || !option.takes_value).map(|option| (option, is_on))
}

/// The options of one transfer: of a command, or of a part of it that `--next` begins.
#[derive(Default)]
pub(super) struct Options {
    /// Each by its long name, with its value. A word that is not an option is a `url`.
    supported: Vec<(&'static str, String)>,
    /// As they would be written in full.
    pub unsupported: Vec<String>,
}

impl Options {
    pub fn parse(words: &[String]) -> Result<Vec<Self>, Invalid> {
        let (mut words, mut all, mut own) = (words.iter(), Vec::new(), Self::default());
        while let Some(word) = words.next() {
            if word == "--" {
                own.supported.extend(words.by_ref().map(|url| ("url", url.clone())));
            } else if !word.starts_with('-') {
                own.supported.push(("url", word.clone()));
            } else {
                for (option, is_on, attached) in in_word(word)? {
                    let missing =
                        || Invalid::new(format!("--{} has no value", option.name), "paste the whole command");
                    let value = match attached {
                        None if option.takes_value => words.next().ok_or_else(missing)?,
                        attached => attached.unwrap_or_default(),
                    };
                    match option.name {
                        "next" => all.push(std::mem::take(&mut own)),
                        _ => own.add(option, is_on, value),
                    }
                }
            }
        }
        all.push(own);
        Ok(all)
    }

    fn add(&mut self, Known { name, support, .. }: Known, is_on: bool, value: &str) {
        match support {
            Support::Supported if is_on => self.supported.push((name, value.to_owned())),
            Support::Supported => self.supported.retain(|(known, _)| *known != name),
            Support::NoEffect => {}
            // These two are on unless they are turned off.
            Support::Unsupported if is_on != ["alpn", "sessionid"].contains(&name) => {
                self.unsupported.push(format!("--{}{name}", if is_on { "" } else { "no-" }));
            }
            Support::Unsupported => {}
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.supported.iter().map(|(name, value)| (*name, &value[..]))
    }

    pub fn all<'a>(&'a self, wanted: &'a str) -> impl Iterator<Item = &'a str> {
        self.iter().filter(move |(name, _)| *name == wanted).map(|(_, value)| value)
    }

    pub fn last<'a>(&'a self, wanted: &'a str) -> Option<&'a str> {
        self.all(wanted).last()
    }

    pub fn has(&self, wanted: &str) -> bool {
        self.last(wanted).is_some()
    }
}

/// An option, whether it is turned on, and any value in the same word.
type Written<'a> = (Known, bool, Option<&'a str>);

/// The options of a word that begins with a hyphen.
fn in_word(word: &str) -> Result<Vec<Written<'_>>, Invalid> {
    let unknown = |shown: String, name: &str| {
        let names: Vec<&str> = known().map(|option| option.name).collect();
        let guess = plimsoll_formats::closest(name, &names).map(|guess| format!("did you mean {guess}?"));
        Invalid::new(
            format!("{shown} is not a known option of curl"),
            guess.unwrap_or("correct it, or take it out".to_owned()),
        )
    };
    if let Some(long) = word.strip_prefix("--") {
        let (name, attached) = long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
        let shown = name.split(char::is_whitespace).next().unwrap_or_default();
        let (option, is_on) = find(name).ok_or_else(|| unknown(format!("--{shown}"), shown))?;
        return Ok(vec![(option, is_on, attached)]);
    }
    let (mut letters, mut options) = (word[1..].chars(), Vec::new());
    while let Some(letter) = letters.next() {
        let long = SHORT.split_whitespace().find_map(|pair| pair.strip_prefix(letter));
        let (option, is_on) = long.and_then(find).ok_or_else(|| unknown(format!("-{letter}"), ""))?;
        options.push((
            option,
            is_on,
            Some(letters.as_str()).filter(|rest| option.takes_value && !rest.is_empty()),
        ));
        if option.takes_value {
            break;
        }
    }
    Ok(options)
}

/// plimsoll's own option for the same purpose.
pub(super) fn counterpart(option: &str) -> Option<&'static str> {
    Some(match option {
        "--resolve" | "--connect-to" => "--connect-to",
        "--cacert" => "--cacert",
        "--cert" => "--cert",
        "--key" => "--key",
        "--http1.0" => "--http1.0",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_option_is_in_one_list_and_each_letter_names_one() {
        assert!(known().all(|option| known().filter(|other| other.name == option.name).count() == 1));
        assert!(
            SHORT
                .split_whitespace()
                .all(|pair| find(&pair[1..]).is_some_and(|(option, _)| pair.ends_with(option.name)))
        );
    }

    #[test]
    #[ignore = "needs curl"]
    fn every_option_that_curl_lists_is_known_with_its_value_and_letter() {
        let help = std::process::Command::new("curl").args(["--help", "all"]).output().unwrap().stdout;
        let line = crate::regexes::pattern(r"(?m)^ +(?:-(.), )?--(\S+)( [<\[])?");
        let help = String::from_utf8(help).unwrap();
        assert!(line.captures_iter(&help).count() > 200);
        for found in line.captures_iter(&help).filter(|found| &found[2] != "help") {
            let (option, _) = find(&found[2]).unwrap_or_else(|| panic!("{}", &found[0]));
            assert_eq!(option.takes_value, found.get(3).is_some(), "{}", &found[0]);
            if let Some(letter) = found.get(1) {
                assert_eq!(in_word(&format!("-{}", letter.as_str())).unwrap()[0].0.support, option.support);
            }
        }
    }
}
