//! What a command line says about a process. It may hold credentials, so it is never kept, logged or saved.

use std::hash::{DefaultHasher, Hash as _, Hasher as _};
use std::io;

use crate::machine::Machine;
use crate::net::Address;
use crate::procfs::process::{self, Stat};

/// Programs that run the script or module that follows them.
const INTERPRETERS: [&str; 9] = ["python", "pypy", "ruby", "jruby", "node", "nodejs", "bun", "perl", "php"];

/// Programs that start a server or keep its container alive, and do none of its work.
const LAUNCHERS: [&str; 30] = [
    "sh",
    "ash",
    "bash",
    "dash",
    "zsh",
    "tini",
    "tini-static",
    "dumb-init",
    "docker-init",
    "podman-init",
    "catatonit",
    "pause",
    "sleep",
    "s6-svscan",
    "s6-supervise",
    "runsvdir",
    "runsv",
    "supervisord",
    "su",
    "sudo",
    "runuser",
    "timeout",
    "npm",
    "npx",
    "pnpm",
    "yarn",
    "nodemon",
    "bundle",
    "poetry",
    "uv",
];

/// The script, module or process title of a server, and the server's name.
const SERVERS: [(&str, &str); 16] = [
    ("daphne", "daphne"),
    ("falcon", "falcon"),
    ("fastapi", "uvicorn"),
    ("granian", "granian"),
    ("gunicorn", "gunicorn"),
    ("hypercorn", "hypercorn"),
    ("pitchfork", "pitchfork"),
    ("puma", "puma"),
    ("starman", "starman"),
    ("thin", "thin"),
    ("unicorn", "unicorn"),
    ("unicorn_rails", "unicorn"),
    ("uvicorn", "uvicorn"),
    ("uwsgi", "uwsgi"),
    ("waitress", "waitress"),
    ("waitress-serve", "waitress"),
];

/// A part of the main class, a jar or a property of a JVM, and the server that it belongs to. The first match counts,
/// because an application on another server may still use parts of Jetty.
const JVM_SERVERS: [(&str, &str); 8] = [
    ("org.apache.catalina.", "tomcat"),
    ("-embed-core", "tomcat"),
    ("catalina.jar", "tomcat"),
    ("jboss-modules", "wildfly"),
    ("undertow-core", "undertow"),
    ("jetty-server", "jetty"),
    ("jetty.home", "jetty"),
    ("org.eclipse.jetty.", "jetty"),
];

#[derive(Default)]
pub struct CommandLine {
    /// A process title is one argument, so arguments are also split at spaces.
    words: Vec<String>,
}

impl CommandLine {
    /// One for each process. Any user may read them.
    pub fn read(machine: &Machine, processes: &[&Stat]) -> io::Result<Vec<Self>> {
        let texts = machine.fs().read_all(&process::paths(processes, "cmdline"))?;
        Ok(texts.iter().map(|text| Self::parse(text.as_deref().unwrap_or_default())).collect())
    }

    pub fn parse(text: &str) -> Self {
        let words = text.split(|c: char| c == '\0' || c.is_whitespace()).filter(|word| !word.is_empty());
        Self { words: words.map(str::to_owned).collect() }
    }

    /// The name of the file that was started.
    pub fn executable(&self) -> Option<&str> {
        self.words.first().map(|word| file_name(word))
    }

    /// The word after an option.
    pub fn value_of(&self, option: &str) -> Option<&str> {
        self.words.iter().skip_while(|word| *word != option).nth(1).map(String::as_str)
    }

    /// The programs that the line runs, one through the other: `ruby`, `bundle` and `puma` in `ruby bundle exec puma`.
    fn programs(&self) -> Vec<&str> {
        let is_operand = |word: &&String| !word.starts_with('-') && !matches!(&***word, "exec" | "run");
        let mut programs = Vec::new();
        for name in self.words.iter().filter(is_operand).map(|word| unversioned(file_name(word))) {
            programs.push(name);
            if !INTERPRETERS.contains(&name) && !LAUNCHERS.contains(&name) {
                break;
            }
        }
        programs
    }

    /// Whether it is a shell, an init process or a package manager, or a script of a shell.
    pub fn is_launcher(&self) -> bool {
        self.programs().iter().any(|name| LAUNCHERS.contains(name))
    }

    /// The known server that it runs.
    pub fn server(&self) -> Option<&'static str> {
        let mentions = |part: &str| self.words.iter().any(|word| word.contains(part));
        let program = *self.programs().last()?;
        if matches!(program, "java" | "jsvc") {
            return JVM_SERVERS.iter().find(|(part, _)| mentions(part)).map(|(_, server)| *server);
        }
        match SERVERS.iter().find(|(name, _)| *name == program)?.1 {
            // With this worker class, gunicorn only manages the processes.
            "gunicorn" if mentions(".Uvicorn") => Some("uvicorn"),
            server => Some(server),
        }
    }

    /// Equal for lines that differ only in numbers, as those of replicas on different ports do.
    pub fn fingerprint(&self) -> Option<u64> {
        let mut hasher = DefaultHasher::new();
        self.words.iter().for_each(|word| word.replace(|c: char| c.is_ascii_digit(), "").hash(&mut hasher));
        (!self.words.is_empty()).then(|| hasher.finish())
    }

    /// Whether it gives this address, as in `--bind :8000` or `--port=8000`, other than in the URL of a backend.
    pub fn mentions(&self, address: &Address) -> bool {
        let is_backend = |word: &str| {
            word.split_once("://")
                .is_some_and(|(scheme, _)| !scheme.ends_with("tcp") && !scheme.ends_with("unix"))
        };
        let mut words = self.words.iter().skip(1).filter(|word| !is_backend(word));
        match address {
            Address::Tcp(bound) => {
                let port = bound.port().to_string();
                words.any(|word| word.split([':', '=', ',', '(', ')']).any(|part| part == port))
            }
            Address::Unix(path) => words.any(|word| word.trim_end_matches(')').ends_with(path)),
        }
    }
}

/// A title such as `gunicorn: master` ends its first word with a colon.
fn file_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word).trim_end_matches(':')
}

fn unversioned(name: &str) -> &str {
    name.trim_end_matches(".js").trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(text: &str) -> CommandLine {
        CommandLine::parse(text)
    }

    #[test]
    fn the_server_is_what_the_interpreter_runs() {
        for (text, server) in [
            ("/usr/bin/python3.11\0-u\0-m\0uvicorn\0app:app\0", Some("uvicorn")),
            ("/srv/venv/bin/python /srv/venv/bin/gunicorn -w 4 site.wsgi", Some("gunicorn")),
            ("python3 /usr/bin/gunicorn3 --worker-class=uvicorn.workers.UvicornWorker a:a", Some("uvicorn")),
            ("gunicorn: master [site.wsgi]\0\0\0", Some("gunicorn")),
            ("puma 5.6.5 (tcp://0.0.0.0:3000) [shop]", Some("puma")),
            ("ruby3.1 /usr/bin/bundle exec unicorn_rails", Some("unicorn")),
            ("java -cp /usr/share/java/tomcat10-embed-core.jar:. Shop", Some("tomcat")),
            ("/opt/jdk/bin/java -Djetty.home=/opt/jetty -jar start.jar", Some("jetty")),
            ("java -jar shop.jar", None),
            ("python3 /srv/gunicorn/app.py --name puma", None),
            ("nginx: master process nginx -c /etc/uwsgi", None),
            ("", None),
        ] {
            assert_eq!(line(text).server(), server, "{text:?}");
        }
    }

    #[test]
    fn a_launcher_may_be_a_script() {
        for text in
            ["/bin/sh /entrypoint.sh", "/sbin/docker-init -- app", "npm start", "node /opt/yarn.js start"]
        {
            assert!(line(text).is_launcher(), "{text}");
        }
        assert!(!line("node server.js sh").is_launcher());
    }

    #[test]
    fn copies_differ_only_in_numbers() {
        let [first, second, other, unread] =
            ["app --port 999", "app --port 1000", "app --admin 999", ""].map(|text| line(text).fingerprint());
        assert!(first == second && first != other && first.is_some() && unread.is_none());
    }

    #[test]
    fn an_address_is_mentioned_by_its_port_or_path() {
        let port = Address::Tcp(([0, 0, 0, 0], 8000).into());
        for text in ["app -b 127.0.0.1:8000", "app --port=8000", "app 8000", "puma 6 (tcp://0.0.0.0:8000)"] {
            assert!(line(text).mentions(&port), "{text}");
        }
        for text in ["app -b :18000", "app --api http://localhost:8000", "app /srv/8000"] {
            assert!(!line(text).mentions(&port), "{text}");
        }
        assert!(line("app -b unix:/run/app.sock").mentions(&Address::Unix("/run/app.sock".to_owned())));
    }
}
