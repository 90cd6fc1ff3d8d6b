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
    /// Its tearDown groups run even after a thread has stopped the test.
    pub always_tears_down: bool,
    /// Where its files are found from, with a closing slash unless it is empty.
    pub folder: String,
    pub properties: Pairs,
    /// Taurus's, in place of the thread groups' own.
    pub imposed: Option<Imposed>,
    /// The labels that Taurus's criteria name. Their samplers keep them, though they only repeat a path.
    pub judged: Vec<String>,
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

    /// Tells it from every other element. Its place cannot, since a whole file may be on one line.
    pub fn id(&self) -> usize {
        Rc::as_ptr(&self.kind).addr()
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
        /// Its policy is to ignore cookies.
        is_off: bool,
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
    Transaction {
        includes_timers: bool,
        is_parent: bool,
    },
    Loop(String),
    /// A loop that each thread goes through only the first time that it comes to it.
    SingleLoop(String),
    /// With `before_each`, the condition is judged before each sampler in it.
    If {
        condition: String,
        is_script: bool,
        before_each: bool,
    },
    While(String),
    /// It leaves out the first `start` items, and those after the item `end`. Either may be empty.
    ForEach {
        list: String,
        item: String,
        separator: bool,
        start: String,
        end: String,
    },
    Once,
    /// With `by_sampler`, a child that is a controller gives one sampler at each of its turns.
    Random {
        by_sampler: bool,
    },
    RandomOrder,
    /// If it is `staggered`, each thread begins at another child.
    Interleave {
        by_sampler: bool,
        staggered: bool,
    },
    Switch(String),
    Percent {
        percent: String,
        per_user: bool,
    },
    Times {
        times: String,
        per_user: bool,
    },
    Runtime(String),
}

pub(crate) enum Action {
    /// In milliseconds.
    Pause(String),
    /// In the words of a plan.
    Stop(&'static str),
    /// A Debug Sampler, whose made-up response extractors and assertions would read.
    Debug,
}

/// An empty text is one that was not given, and so is `None`.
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
    pub is_multipart: Option<bool>,
    pub files: Vec<Upload>,
    /// Each redirect is a sub-sample.
    pub follows: Option<bool>,
    /// The HTTP library follows redirects, and shows none of them.
    pub auto_follows: Option<bool>,
    pub keeps_alive: Option<bool>,
    /// In milliseconds.
    pub timeout: String,
    pub connect_timeout: String,
    /// The response's body is replaced by its MD5 digest.
    pub is_digested: Option<bool>,
    /// A path that is a whole URL gets no query from the arguments. Taurus takes such a URL apart first.
    pub keeps_whole_url: bool,
    pub embedded: Option<bool>,
    /// Whether embedded resources are fetched several at once, and how many.
    pub is_parallel: Option<bool>,
    pub pool: String,
    pub only: String,
    pub except: String,
    /// A setting that no plan can have.
    pub beyond: Option<&'static str>,
}

impl Http {
    pub fn follows_redirects(&self) -> bool {
        self.follows == Some(true) || self.auto_follows == Some(true)
    }

    /// Whether it follows them itself, by JMeter's own rules, and keeps each as a sub-sample.
    pub fn shows_redirects(&self) -> bool {
        self.follows == Some(true) && self.auto_follows != Some(true)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Argument {
    pub name: String,
    pub value: String,
    /// Otherwise it has been encoded already.
    pub encode: bool,
    pub has_equals: bool,
    /// As a part of a multipart body.
    pub media_type: String,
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

#[derive(Default)]
pub(crate) struct Cookie {
    pub name: String,
    pub value: String,
    pub domain: String,
    pub path: String,
    pub is_secure: bool,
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
    pub encoding: String,
    pub at_random: bool,
    pub at_end: AtEnd,
    pub sharing: Sharing,
}

/// What follows the last row of a data file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AtEnd {
    Recycle,
    StopThread,
    /// Each variable is `<EOF>`.
    Mark,
}

/// Who shares a place in a data file. Elements that name the same file and share it alike have one place together.
#[derive(PartialEq, Eq)]
pub(crate) enum Sharing {
    All,
    Group,
    Thread,
    Named(String),
    /// The threads that run this element, whatever other elements name the file.
    Element,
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
    /// Each thread keeps to its part of the rate, by the number of active threads in its group.
    EachGroup,
    /// The same by the number of all active threads, whether or not they have a timer.
    AllThreads,
    /// The timers of this kind in a group take turns at one clock.
    SharedByGroup,
    SharedByAll,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Subject {
    Body,
    /// With its HTML entities decoded.
    UnescapedBody,
    /// With the status line before them.
    Headers,
    Status,
    Message,
    Url,
    /// Its method, URL and body.
    Request,
    RequestHeaders,
    Variable(String),
}

/// Which of a sampler's results are read. Sub-samples are its redirects and embedded resources.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Samples {
    Main,
    Subs,
    All,
}

pub(crate) struct Extractor {
    pub name: String,
    pub subject: Subject,
    pub samples: Samples,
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
        samples: Samples,
        patterns: Vec<String>,
        rule: Rule,
        negated: bool,
        any: bool,
        ignores_status: bool,
    },
    /// With the pattern that what is found must fit, and whether that is a regular expression.
    Finds { subject: Subject, search: Search, value: Option<(String, bool)>, negated: bool },
    /// In milliseconds.
    Duration(String),
    /// The sign between the size of that part and this one.
    Size(Measured, &'static str, String),
}

#[derive(Clone, Copy)]
pub(crate) enum Measured {
    Response,
    Headers,
    Body,
    Status,
    Message,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rule {
    Matches,
    Contains,
    Equals,
    Substring,
}
