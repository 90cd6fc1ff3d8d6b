//! A test plan and the nodes of its tree.

use std::rc::Rc;

use super::config::{Authorization, Clearing, Cookie, Counter, Csv};
use super::controller::Controller;
use super::response::{Assertion, Extractor};
use super::sampler::{Action, Http};
use super::thread_group::{TaurusLoad, ThreadGroup};
use super::timer::{ThroughputTimer, Timer};

pub(crate) type Pairs = Vec<(String, String)>;

/// The input of one JMeter run.
#[derive(Default)]
pub(crate) struct TestPlan {
    pub title: Option<String>,
    pub elements: Vec<Element>,
    /// Its thread groups run one after another.
    pub is_consecutive: bool,
    /// Its tearDown groups run even after a thread has stopped the test.
    pub always_tears_down: bool,
    /// The base of relative paths, with a trailing slash unless it is empty.
    pub folder: String,
    pub properties: Pairs,
    /// Replaces the thread groups' own loads.
    pub taurus_load: Option<TaurusLoad>,
    /// The labels that Taurus's criteria name. A sampler keeps such a label even if it only repeats the path.
    pub criteria_labels: Vec<String>,
    /// As in Taurus, an undefined variable is looked up in the environment.
    pub reads_environment: bool,
}

impl TestPlan {
    pub fn thread_groups(&self) -> impl Iterator<Item = (&Element, &ThreadGroup)> {
        self.elements.iter().filter_map(|element| match &*element.kind {
            Kind::ThreadGroup(group) => Some((element, group)),
            _ => None,
        })
    }
}

#[derive(Clone)]
pub(crate) struct Element {
    pub name: String,
    /// Its file and line.
    pub place: String,
    pub kind: Rc<Kind>,
    pub children: Vec<Element>,
}

impl Element {
    pub fn new(name: &str, place: &str, kind: Kind, children: Vec<Self>) -> Self {
        Self { name: name.to_owned(), place: place.to_owned(), kind: Rc::new(kind), children }
    }

    /// An element with no name and no children.
    pub fn leaf(place: &str, kind: Kind) -> Self {
        Self::new("", place, kind, Vec::new())
    }

    /// Unique to this element. Its place is not, since a whole file may be on one line.
    pub fn id(&self) -> usize {
        Rc::as_ptr(&self.kind).addr()
    }

    /// Whether a thread executes it in order. Any other element applies to the samplers in its scope.
    pub fn is_step(&self) -> bool {
        matches!(
            *self.kind,
            Kind::Controller(_)
                | Kind::Sampler(_)
                | Kind::Action(_)
                | Kind::SetVariables(_)
                | Kind::Unsupported { is_sampler: true, .. }
        )
    }

    pub fn steps(&self) -> Vec<&Self> {
        self.children.iter().filter(|child| child.is_step()).collect()
    }

    /// Whether it acts at the start of each iteration of its controller, and not for each sampler.
    pub fn is_iteration_listener(&self) -> bool {
        matches!(
            *self.kind,
            Kind::Csv(_)
                | Kind::Counter(_)
                | Kind::UserParameters { per_iteration: true, .. }
                | Kind::Unsupported { is_sampler: false, .. }
        )
    }
}

pub(crate) enum Kind {
    ThreadGroup(ThreadGroup),
    Controller(Controller),
    Sampler(Http),
    /// A sampler that sends nothing. Timers still apply to it.
    Action(Action),
    /// Assigns variables at its position in the flow.
    SetVariables(Pairs),
    Defaults(Http),
    Headers(Pairs),
    Cookies {
        clearing: Clearing,
        user_defined: Vec<Cookie>,
        /// Its policy is to ignore cookies.
        is_off: bool,
    },
    Cache {
        clearing: Clearing,
        uses_expiry: bool,
    },
    Authorizations(Vec<Authorization>),
    /// User Defined Variables: set once for the whole test, wherever the element is.
    Variables(Pairs),
    /// Set before each sampler in its scope. Each name has a column of values for each user.
    UserParameters {
        values: Vec<(String, Vec<String>)>,
        per_iteration: bool,
    },
    Csv(Csv),
    Counter(Counter),
    Timer(Timer),
    ThroughputTimer(ThroughputTimer),
    Extractor(Extractor),
    Assertion(Assertion),
    /// Timers still apply to an unsupported sampler.
    Unsupported {
        cause: String,
        is_sampler: bool,
    },
}
