//! Other tools' plans and recordings, as targets and for `import`.

use std::path::Path;

use clap::Args;
use plimsoll_files::Files;
use plimsoll_formats::plan::{self, Context, PlanFile};
use plimsoll_import::{Kind, Severity, Sources, Translation};
use plimsoll_model::Invalid;

use super::browser::pairs;
use crate::{console, verbose};

const MAX_BYTES: u64 = 100_000_000;
const MAX_RECORDING_BYTES: u64 = 1_000_000_000;

#[derive(Args, Default)]
#[command(next_help_heading = "Other tools' files")]
pub struct ForeignArgs {
    /// Set a JMeter property; repeatable
    #[arg(short = 'J', long = "property", value_name = "NAME=VALUE")]
    properties: Vec<String>,

    /// Skip the elements that plimsoll does not support, instead of refusing to run
    #[arg(long)]
    skip_unsupported: bool,
}

#[derive(Args)]
#[command(arg = verbose::option())]
pub struct ImportArgs {
    /// A Taurus plan, a .jmx, a .har or a list of URLs; a curl command in quotes; or - for standard input
    #[arg(value_name = "FILE")]
    pub source: String,

    /// Set a JMeter property; repeatable
    #[arg(short = 'J', long = "property", value_name = "NAME=VALUE")]
    pub properties: Vec<String>,

    /// Set a variable; repeatable
    #[arg(long = "var", value_name = "NAME=VALUE")]
    pub variables: Vec<String>,

    /// Keep a recording's requests to this third-party host; repeatable
    #[arg(long = "allow-host", value_name = "HOST[:PORT]")]
    pub hosts: Vec<String>,
}

/// The bytes of a plan of any format.
pub struct Source {
    pub name: String,
    pub bytes: Vec<u8>,
    /// `None` for one of our own.
    pub kind: Option<Kind>,
}

/// Whether the target is a command: one of curl, or of another tool, which is then refused by name.
pub fn is_pasted(target: &str) -> bool {
    target.contains(char::is_whitespace)
        && matches!(Kind::recognise("", target.as_bytes()), Ok(Some(Kind::Curl)) | Err(_))
        && !Path::new(target).exists()
}

impl Source {
    pub fn read(files: &Files, target: &str) -> Result<Self, Invalid> {
        if is_pasted(target) {
            let kind = Kind::recognise("", target.as_bytes())?;
            return Ok(Self { name: "curl".to_owned(), bytes: target.into(), kind });
        }
        let limit = if Kind::of(target, b"") == Some(Kind::Har) { MAX_RECORDING_BYTES } else { MAX_BYTES };
        let bytes = files.read("plan", Path::new(target), limit)?;
        let kind = Kind::recognise(target, &bytes).map_err(|invalid| invalid.at(target))?;
        if kind.is_none() && bytes.len() as u64 > plan::MAX_BYTES {
            return Err(Invalid::new("the file is too large", "the limit is 20 MB").at(target));
        }
        Ok(Self { name: if target == "-" { "standard input" } else { target }.to_owned(), bytes, kind })
    }

    /// The folder that the paths in it are relative to.
    pub fn folder(&self) -> &Path {
        Path::new(&self.name).parent().unwrap_or(Path::new(""))
    }
}

pub fn sources<'a>(context: &Context<'a>, properties: &'a [(String, String)]) -> Sources<'a> {
    let Context { environment, files, overrides } = *context;
    let (variables, hosts) = (&overrides.variables[..], &overrides.hosts[..]);
    Sources {
        files,
        environment,
        properties,
        variables,
        hosts,
        has_base: overrides.base.is_some(),
        page: overrides.page,
    }
}

impl ForeignArgs {
    pub fn skipping(skip_unsupported: bool) -> Self {
        Self { skip_unsupported, ..Self::default() }
    }

    pub fn read(&self, kind: Kind, source: &Source, context: &Context) -> Result<PlanFile, Invalid> {
        if !matches!(kind, Kind::Jmx | Kind::Taurus) {
            self.refuse_properties()?;
        }
        let properties = pairs("-J", &self.properties)?;
        self.accept(
            &source.name,
            &plimsoll_import::translate(kind, &source.name, &source.bytes, sources(context, &properties))?,
            context,
        )
    }

    /// Fails on a remark that would change the load, and prints the others as warnings.
    pub fn accept(
        &self,
        name: &str,
        translation: &Translation,
        context: &Context,
    ) -> Result<PlanFile, Invalid> {
        let all = |weight| translation.remarks.iter().filter(move |remark| remark.severity == weight);
        // What was left out may well be what would have defined a variable, so that comes first.
        let mut errors =
            all(Severity::Unsupported).filter(|_| !self.skip_unsupported).chain(all(Severity::Fatal));
        if let Some(first) = errors.next() {
            errors.for_each(|also| console::note(&format!("{}: {}", also.place, also.cause)));
            return Err(first.invalid());
        }
        let file = plan::read_translated(name, &translation.plan, &translation.places, context)?;
        all(Severity::Unsupported)
            .chain(all(Severity::Warning))
            .for_each(|remark| console::warning(&remark.to_string()));
        Ok(file)
    }

    pub fn refuse_properties(&self) -> Result<(), Invalid> {
        match self.properties[..] {
            [] => Ok(()),
            _ => Err(Invalid::new(
                "only JMeter and Taurus plans have properties",
                "set a plan's variable with --var",
            )
            .at("-J")),
        }
    }
}
