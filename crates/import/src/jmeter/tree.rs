//! The elements of a test plan. Every text may hold JMeter's variables and functions.

use std::rc::Rc;

pub(crate) type Pairs = Vec<(String, String)>;

/// What one run of JMeter is given.
#[derive(Default)]
pub(crate) struct TestPlan {
    pub title: Option<String>,
    pub elements: Vec<Element>,
    /// Its thread groups run one after another.
    pub in_turn: bool,
    /// Where its files are found from, with a closing slash unless it is empty.
    pub folder: String,
    pub properties: Pairs,
    /// Taurus's, in place of the thread groups' own.
    pub imposed: Option<Imposed>,
    /// As in Taurus, a variable that it lacks may be the environment's.
    pub reads_environment: bool,
}

/// A load as Taurus describes it. Times are in seconds.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Imposed {
    pub users: Option<f64>,
    pub delay: f64,
    pub ramp: Option<f64>,
    pub steps: Option<f64>,
    pub hold: Option<f64>,
    pub iterations: Option<f64>,
    pub throughput: Option<f64>,
    /// Each thread group gets all of `users`, as when JMeter is left to fill that number in.
    pub users_for_each_group: bool,
    /// `force-ctg` is off.
    pub plain_groups: bool,
    pub has_script: bool,
}

#[derive(Clone)]
pub(crate) struct Element {
    pub name: String,
    pub place: String,
    pub kind: Rc<Kind>,
    pub children: Vec<Element>,
}

impl Element {
    pub fn new(name: &str, place: &str, kind: Kind, children: Vec<Self>) -> Self {
        Self { name: name.to_owned(), place: place.to_owned(), kind: Rc::new(kind), children }
    }
}

pub(crate) enum Kind {
    Group(Group),
    Controller(Controller),
    Sampler(Http),
    /// It sends nothing, but timers apply to it.
    Action(Action),
    /// Gives variables values where it stands.
    Assignment(Pairs),
    Defaults(Http),
    Headers(Pairs),
    Cookies {
        clearing: Clearing,
        given: Vec<Cookie>,
    },
    Cache {
        clearing: Clearing,
        uses_expiry: bool,
    },
    Logins(Vec<Login>),
    /// Set once, for the whole test, wherever it stands.
    Variables(Pairs),
    /// Set before each sampler in its scope. Each name has a value for each user in turn.
    Parameters {
        values: Vec<(String, Vec<String>)>,
        each_iteration: bool,
    },
    Csv(Csv),
    Counter(Counter),
    Timer(Timer),
    Pace(Pace),
    Extractor(Extractor),
    Assertion(Assertion),
    /// With why it cannot be run. Timers still apply to one that `samples`.
    Unsupported {
        cause: String,
        samples: bool,
    },
}

pub(crate) struct Group {
    pub role: Role,
    pub shape: Shape,
    /// Below zero or empty for no end.
    pub loops: String,
    /// In the words of a plan.
    pub on_error: &'static str,
    pub same_user: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    SetUp,
    Main,
    TearDown,
}

/// Times are in seconds, unless there is a `unit` of so many.
pub(crate) enum Shape {
    Plain {
        users: String,
        ramp: String,
        delay: String,
        duration: String,
    },
    /// Of users; or, with a `limit` on those, of arrivals in a `unit`.
    Stepped {
        target: String,
        ramp: String,
        steps: String,
        hold: String,
        unit: f64,
        limit: Option<String>,
    },
    /// Each has its users, and its times to wait, rise, hold and fall.
    Waves(Vec<[String; 5]>),
    /// All users, the wait, the first burst, how many start how often and over how long, the hold, and how many stop
    /// how often.
    Stairs([String; 9]),
    /// The Open Model group's.
    Schedule(String),
}

pub(crate) enum Controller {
    Simple,
    Transaction,
    Loop(String),
    If { condition: String, is_script: bool },
    While(String),
    ForEach { list: String, item: String, separator: bool },
    Once,
    Random,
    Interleave { shared: bool },
    Switch(String),
    Percent(String),
    Times { times: String, per_user: bool },
    Runtime(String),
}

pub(crate) enum Action {
    /// In milliseconds.
    Pause(String),
    /// In the words of a plan.
    Stop(&'static str),
}

/// An empty text is one that was not given.
#[derive(Default, Clone)]
pub(crate) struct Http {
    pub method: String,
    pub protocol: String,
    pub domain: String,
    pub port: String,
    pub path: String,
    pub encoding: String,
    pub arguments: Vec<Argument>,
    pub is_raw: bool,
    pub is_multipart: bool,
    pub files: Vec<Upload>,
    pub follows: bool,
    pub keeps_alive: bool,
    /// In milliseconds.
    pub timeout: String,
    pub embedded: bool,
    /// How many embedded resources are fetched at once.
    pub pool: String,
    pub only: String,
    pub except: String,
    /// A setting that no plan can have.
    pub beyond: Option<&'static str>,
}

#[derive(Clone)]
pub(crate) struct Argument {
    pub name: String,
    pub value: String,
    /// Otherwise it has been encoded already.
    pub encode: bool,
    pub has_equals: bool,
}

#[derive(Clone)]
pub(crate) struct Upload {
    pub path: String,
    pub field: String,
    pub media_type: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Clearing {
    Never,
    EachIteration,
    ForEachNewUser,
}

pub(crate) struct Cookie {
    pub name: String,
    pub value: String,
    pub domain: String,
}

pub(crate) struct Login {
    pub url: String,
    pub user: String,
    pub password: String,
}

pub(crate) struct Csv {
    pub file: String,
    /// Empty where the file's first line has them.
    pub names: String,
    pub skips_first: bool,
    /// Empty where it is to be told from the file.
    pub separator: String,
    pub quoted: bool,
    /// In the words of a plan.
    pub order: &'static str,
    pub for_each_group: bool,
}

pub(crate) struct Counter {
    pub name: String,
    pub first: String,
    pub last: String,
    /// Without one, a number is drawn at random.
    pub step: Option<String>,
    pub format: String,
    pub per_user: bool,
    pub restarts_each_iteration: bool,
}

/// In milliseconds.
pub(crate) enum Timer {
    Even { least: String, range: String },
    Normal { mean: String, deviation: String },
    Poisson { least: String, mean: String },
}

/// A limit on the samplers in its scope.
pub(crate) enum Pace {
    Steady {
        count: String,
        seconds: String,
        of: Paced,
        at_random: bool,
    },
    /// Each line has the rates that it begins and ends with, and its seconds.
    Shaped(Vec<[String; 3]>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Paced {
    EachUser,
    EachGroup,
    All,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Subject {
    Body,
    Headers,
    Status,
    Url,
    Variable(String),
}

pub(crate) struct Extractor {
    pub name: String,
    pub subject: Subject,
    pub search: Search,
    /// From 1; 0 for one at random, and below that for all.
    pub number: String,
    pub default: Option<String>,
}

pub(crate) enum Search {
    Regex { pattern: String, template: String },
    Between(String, String),
    Css { selector: String, attribute: String },
    Json(String),
    Xpath(String),
}

pub(crate) enum Assertion {
    Text {
        subject: Subject,
        patterns: Vec<String>,
        rule: Rule,
        negated: bool,
        any: bool,
        ignores_status: bool,
    },
    /// With the pattern that what is found must fit, and whether that is a regular expression.
    Finds { search: Search, value: Option<(String, bool)>, negated: bool },
    /// In milliseconds.
    Duration(String),
    /// The sign between the body's size and this one.
    Size(&'static str, String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rule {
    Matches,
    Contains,
    Equals,
    Substring,
}
