//! Reads an experiment, and expands its matrix into variants.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use plimsoll_model::{Invalid, secrets, units};

use super::definition::{Commands, Experiment, Variant, WithLocation};
use super::parameters;
use super::schema::{File, FileVariant, OptionValue, Service};
use crate::text::decode;
use crate::yaml::{self, Located, Setting, Source};

/// The largest file that is read, in bytes.
pub const MAX_BYTES: usize = 1 << 20;
/// The most variants, after a matrix has multiplied them.
pub const MAX_VARIANTS: usize = 256;
pub const MAX_REPEATS: u64 = 1_000;

/// Reads an experiment. `name` is for errors, and `environment` gives the values of `${env.NAME}`.
pub fn read(
    name: &str,
    bytes: &[u8],
    environment: &dyn Fn(&str) -> Option<String>,
) -> Result<Experiment, Invalid> {
    if bytes.len() > MAX_BYTES {
        return Err(Invalid::new("the file is too large for an experiment", "the limit is 1 MiB").at(name));
    }
    let text = decode(name, bytes)?;
    let file: Option<File> = yaml::read(name, &text)?;
    let file =
        file.ok_or_else(|| Invalid::new("the file is empty", "give a target and variants").at(name))?;
    let reader = Reader { source: Source { name, text: &text, line_sources: &[] }, file: &file, environment };
    let shared = reader.parameters(&file.parameters)?;
    let service = |(name, service): (&String, &Service)| {
        let (start, ready, stop) =
            (Some(service.start.clone()), Some(service.ready.clone()), service.stop.clone());
        (name.clone(), Commands { start, ready, reset: None, stop, parameters: shared.clone() })
    };
    Ok(Experiment {
        title: file.name.clone(),
        variants: reader.variants(&shared)?,
        services: file.services.iter().map(service).collect(),
        repeats: reader
            .parsed(&file.repeats, |text| units::count_up_to(text, MAX_REPEATS))?
            .map(|n| n as u32),
        cooldown: reader.parsed(&file.cooldown, units::duration)?,
        start_timeout: reader.parsed(&file.start_timeout, units::positive_duration)?,
        require: file.require.iter().map(|text| reader.placed(text, text.to_string())).collect(),
    })
}

type Parameters = BTreeMap<String, String>;

struct Reader<'a> {
    source: Source<'a>,
    file: &'a File,
    environment: &'a dyn Fn(&str) -> Option<String>,
}

impl Reader<'_> {
    fn placed<T, V>(&self, at: &Located<T>, value: V) -> WithLocation<V> {
        WithLocation { value, place: self.source.location(at) }
    }

    fn parsed<T>(
        &self,
        setting: &Option<Setting>,
        parse: impl Fn(&str) -> Result<T, Invalid>,
    ) -> Result<Option<T>, Invalid> {
        setting.as_ref().map(|setting| self.source.at(setting, |text| parse(text.as_ref()))).transpose()
    }

    fn parameters(&self, written: &IndexMap<String, Setting>) -> Result<Parameters, Invalid> {
        let checked = |(name, value): (&String, &Setting)| {
            self.source.at(value, |value| parameters::check(name, value.as_ref()))?;
            Ok((name.clone(), value.as_ref().to_owned()))
        };
        written.iter().map(checked).collect()
    }

    /// Every combination of the matrix's values, with the last parameter changing fastest.
    fn combinations(&self) -> Result<Vec<Vec<(&str, &str)>>, Invalid> {
        let mut all = vec![Vec::new()];
        for (name, values) in &self.file.matrix {
            let refuse = |cause: String, remedy: &str| Err(self.source.error(values, cause, remedy));
            if values.is_empty() {
                return refuse(format!("{name} has no values"), "list them, like [1, 4, 8]");
            }
            if all.len() * values.len() * self.file.variants.len().max(1) > MAX_VARIANTS {
                return refuse(
                    format!("the matrix makes over {MAX_VARIANTS} variants"),
                    "split the experiment",
                );
            }
            let mut owners = self.file.variants.values().flatten().map(|own| &own.parameters);
            if self.file.parameters.contains_key(name) || owners.any(|own| own.contains_key(name)) {
                return refuse(format!("{name} is in the matrix and in parameters too"), "remove one");
            }
            for value in values.iter() {
                self.source.at(values, |_| parameters::check(name, value))?;
            }
            let extend = |so_far: Vec<_>| {
                values.iter().map(move |value| [&so_far[..], &[(name.as_str(), value.as_str())]].concat())
            };
            all = all.into_iter().flat_map(extend).collect();
        }
        Ok(all)
    }

    /// Before any variant is named after its values.
    fn register_secrets(&self) {
        let (file, variants) = (self.file, || self.file.variants.values().flatten());
        let options = variants().map(|own| &own.options).chain([&file.options]);
        let headers = options.filter_map(|options| match &**options.get("header")? {
            OptionValue::Texts(headers) => Some(headers),
            OptionValue::Number => None,
        });
        let headers: Vec<&String> = headers.flatten().collect();
        let single = variants().flat_map(|own| &own.parameters).chain(&file.parameters);
        let several =
            file.matrix.iter().flat_map(|(name, all)| all.iter().map(move |value| (name, value.as_str())));
        for (name, value) in single.map(|(name, text)| (name, text.as_ref())).chain(several) {
            parameters::register_if_secret(name, value, &headers);
        }
    }

    fn variants(&self, shared: &Parameters) -> Result<Vec<Variant>, Invalid> {
        let plain = FileVariant::default();
        let mut written: Vec<_> = self
            .file
            .variants
            .iter()
            .map(|(name, own)| (Some(name.clone()), own.as_ref().unwrap_or(&plain)))
            .collect();
        if written.is_empty() {
            written.push((None, &plain));
        }
        let refuse = |cause: String, remedy: &str| Err(Invalid::new(cause, remedy).at(self.source.name));
        if written.len() > MAX_VARIANTS {
            return refuse(format!("there are over {MAX_VARIANTS} variants"), "split the experiment");
        }
        let combinations = self.combinations()?;
        self.register_secrets();
        let mut variants: Vec<Variant> = Vec::new();
        for (name, own) in written {
            for combination in &combinations {
                let values = combination
                    .iter()
                    .map(|(name, value)| parameters::label(name, value, &self.file.matrix[*name]));
                let name = name.iter().cloned().chain(values).collect::<Vec<_>>().join(" ");
                if variants.iter().any(|variant| variant.name == name) {
                    return refuse(
                        format!("two variants are called {name:?}"),
                        "give each value and name once",
                    );
                }
                let mut parameters = shared.clone();
                parameters.extend(self.parameters(&own.parameters)?);
                parameters
                    .extend(combination.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())));
                variants.push(self.variant(name, own, parameters)?);
            }
        }
        if variants.len() < 2 {
            return refuse(
                "there is nothing to compare".to_owned(),
                "give two or more variants, or a matrix",
            );
        }
        Ok(variants)
    }

    fn variant(&self, name: String, own: &FileVariant, parameters: Parameters) -> Result<Variant, Invalid> {
        let file = self.file;
        secrets::allow(&name);
        let fill = |text: &str, place: &str| {
            parameters::fill(text, &parameters, self.environment).map_err(|invalid| invalid.at(place))
        };
        let Some(target) = own.target.as_ref().or(file.target.as_ref()) else {
            let cause = if name.is_empty() {
                "there is no target".to_owned()
            } else {
                format!("{name} has no target")
            };
            return Err(
                Invalid::new(cause, "add one, like 'target: http://127.0.0.1:8080/'").at(self.source.name)
            );
        };
        let inherited = file.options.iter().filter(|(option, _)| !own.options.contains_key(*option));
        let option = |(option, written): (&String, &Located<OptionValue>)| {
            let values = match &**written {
                OptionValue::Texts(texts) => texts
                    .iter()
                    .map(|text| fill(text, &self.source.location(written)))
                    .collect::<Result<_, _>>()?,
                OptionValue::Number => Vec::from_iter(self.source.spelling(written).map(str::to_owned)),
            };
            Ok((option.clone(), self.placed(written, values)))
        };
        // An empty command removes an inherited one.
        let command = |own: &Option<String>, shared: &Option<String>| {
            own.clone().or(shared.clone()).filter(|command| !command.trim().is_empty())
        };
        Ok(Variant {
            name,
            target: self.placed(target, fill(target, &self.source.location(target))?),
            options: inherited.chain(&own.options).map(option).collect::<Result<_, Invalid>>()?,
            measure: own.measure.or(file.measure),
            commands: Commands {
                start: command(&own.start, &file.start),
                ready: command(&own.ready, &file.ready),
                reset: command(&own.reset, &file.reset),
                stop: command(&own.stop, &file.stop),
                parameters,
            },
        })
    }
}
