//! Makes a draft of what JMeter would do with a tree.
//!
//! What an element becomes can depend on what comes after it: a variable that is extracted later cannot be a constant.
//! So the tree is lowered again, with what was [`Learned`], until that no longer changes.

mod assertions;
mod body;
mod choices;
mod csv;
mod data;
mod extractors;
mod flow;
mod functions;
mod imposed;
mod load;
mod loops;
mod managers;
mod pace;
mod request;
mod response;
mod scope;
mod script;
mod text;
mod timers;
mod variables;

use std::collections::{BTreeSet, HashMap, HashSet};

use flow::State;
use indexmap::{IndexMap, IndexSet};
use managers::Managers;
use pace::Threads;
use variables::Binding;

use super::tree::{Element, Group, Kind, Role, Shape, TestPlan};
use crate::draft::{self, Draft, Map, Scenario, Step};
use crate::{Remarks, Sources};

const MOST_PASSES: usize = 12;
/// JMeter waits for ever, which would hide a server that hangs.
const TIMEOUT: &str = "1m";

/// Why an element cannot be run.
type Gap = String;

/// Variables are known by the index of their test plan and their name there.
#[derive(Default, Clone, PartialEq)]
struct Learned {
    /// Those that something gives a value while the test runs.
    assigned: BTreeSet<(usize, String)>,
    /// Those that are read, of the ones that JMeter makes itself, such as `id_g2` or a loop's index.
    wanted: BTreeSet<(usize, String)>,
    /// Those whose numbered values are read, such as `id_2`, or their count.
    wanted_lists: BTreeSet<(usize, String)>,
    /// The tables from which several elements of one thread group take rows.
    shared_tables: BTreeSet<String>,
    /// The tables whose cells make the host of a URL.
    naming_hosts: BTreeSet<String>,
}

struct Lowering<'a> {
    sources: Sources<'a>,
    remarks: Remarks,
    learned: Learned,
    /// The names in the draft, by what they stand for.
    names: HashMap<String, String>,
    taken: HashSet<String>,
    /// These and the initial values are templates.
    constants: IndexMap<String, String>,
    used_constants: IndexSet<String>,
    initial: IndexMap<String, String>,
    tables: IndexMap<String, csv::Table>,
    scenarios: Vec<Scenario>,
    /// The bytes of all that has been filled in, which variables that name each other could multiply.
    filled: usize,
    // Of the test plan being lowered:
    index: usize,
    plan: &'a TestPlan,
    bindings: HashMap<String, Binding>,
    /// A table whose columns are not known, because its file is missing.
    unread_table: Option<String>,
    // Of the thread group:
    group: GroupState,
    // Of the element:
    place: String,
    /// Steps that must come before it.
    pending: Vec<Step>,
    depth: u32,
    /// If it applies to many samplers: a key for the text that is being filled in, and how many counters that has had.
    shared: Option<(String, u32)>,
}

#[derive(Default)]
struct GroupState {
    id: usize,
    name: String,
    /// Each iteration is a thread of its own, as in an Open Model group.
    has_new_threads: bool,
    /// Its threads go on after a failure.
    goes_on: bool,
    may_stop_test: bool,
    /// Steps that must begin each iteration.
    start: Vec<Step>,
    /// The controllers that another may make begin anew, by their ids.
    states: Vec<(usize, State)>,
    /// The variables that have been read, and the names in the draft of the lists that have been extracted.
    read: HashSet<String>,
    lists: HashMap<String, String>,
    /// The variables of extractors without a default, which may stay without a value.
    optional: HashSet<String>,
    /// For each table, the id of the first element that takes rows of it.
    tables: HashMap<String, usize>,
    managers: Managers,
    /// The keys of `browser` that its pages ask for.
    assets: Option<Map>,
    /// For each timer that sets a pace, how many samplers in its scope an iteration has.
    paced: Vec<(Element, f64)>,
    samplers: f64,
    /// Those counts are estimates.
    is_rough: bool,
    /// A data file will end it.
    runs_out: bool,
    /// A concurrency that a timer steers is taken at its highest.
    is_steered: bool,
    /// It has only as many threads as its timer asks for.
    has_feedback: bool,
}

pub(crate) fn lower(plans: &[TestPlan], sources: Sources, remarks: &mut Remarks) -> Draft {
    let (mut learned, blank) = (Learned::default(), TestPlan::default());
    for pass in 1.. {
        let mut lowering = Lowering::new(sources, learned.clone(), &blank);
        plans.iter().enumerate().for_each(|(index, plan)| lowering.test_plan(index, plan));
        if lowering.learned == learned || pass == MOST_PASSES {
            if lowering.learned != learned {
                let cause =
                    format!("its variables depend on each other in a chain of more than {MOST_PASSES}");
                lowering.remarks.fatal(&lowering.place, cause, "give some of them their values directly");
            }
            remarks.0.extend(std::mem::take(&mut lowering.remarks).0);
            return lowering.finish(plans.iter().find_map(|plan| plan.title.clone()));
        }
        learned = lowering.learned;
    }
    Draft::default()
}

impl<'a> Lowering<'a> {
    fn new(sources: Sources<'a>, learned: Learned, plan: &'a TestPlan) -> Self {
        let (remarks, names, taken, constants, used_constants, initial, tables, scenarios) =
            Default::default();
        let (filled, index, bindings, unread_table, group, place, pending, depth, shared) =
            Default::default();
        Self {
            sources,
            remarks,
            learned,
            names,
            taken,
            constants,
            used_constants,
            initial,
            tables,
            scenarios,
            filled,
            index,
            plan,
            bindings,
            unread_table,
            group,
            place,
            pending,
            depth,
            shared,
        }
    }

    fn warn(&mut self, cause: impl Into<String>) {
        self.remarks.warn(&self.place, cause);
    }

    fn leave_out(&mut self, element: &Element, gap: &str) -> Step {
        let cause = if gap.contains(&format!("{:?}", element.name)) || element.name.is_empty() {
            gap.to_owned()
        } else {
            format!("in {:?}, {gap}", element.name)
        };
        Step::Comment(self.remarks.unsupported(&element.place, cause))
    }

    fn test_plan(&mut self, index: usize, plan: &'a TestPlan) {
        (self.index, self.plan, self.bindings) = (index, plan, HashMap::new());
        self.group = GroupState::default();
        let per_user = self.define_all(&plan.elements);
        let mut groups: Vec<(&Element, &Group)> = Vec::new();
        for element in &plan.elements {
            groups.extend(if let Kind::Group(group) = &*element.kind {
                Some((element, group))
            } else {
                None
            });
        }
        if groups.is_empty() {
            self.openings(&Vec::from_iter(&plan.elements));
        }
        groups.sort_by_key(|(_, group)| group.role);
        let (defined, mut lowered) = (self.bindings.clone(), Vec::new());
        for (element, group) in groups {
            (self.bindings, self.unread_table) = (defined.clone(), None);
            self.group = GroupState {
                id: element.id(),
                name: element.name.clone(),
                has_new_threads: matches!(group.shape, Shape::Schedule(_)),
                goes_on: group.on_error == "continue",
                may_stop_test: group.on_error == "stop-test",
                ..GroupState::default()
            };
            let mut scenario = self.thread_group(element, group);
            if self.group.has_new_threads { &mut scenario.steps } else { &mut scenario.once }
                .splice(..0, per_user.clone());
            self.place.clone_from(&element.place);
            match self.imposed_course(group) {
                _ if draft::requests_in(&mut scenario.steps).is_empty()
                    && draft::requests_in(&mut scenario.once).is_empty() =>
                {
                    self.warn(format!("{:?} sends no HTTP request, and is left out", element.name));
                }
                Ok(course) if course.is_idle() => {
                    self.warn(format!("{:?} has no users or no time, and is left out", element.name))
                }
                Ok(course) => lowered.push((
                    scenario,
                    Threads { role: group.role, course, state: std::mem::take(&mut self.group) },
                )),
                Err(gap) => drop(self.leave_out(element, &gap)),
            }
        }
        self.warn_of_lost_teardown(&lowered);
        self.schedule(lowered);
    }

    fn thread_group(&mut self, element: &'a Element, group: &Group) -> Scenario {
        // JMeter adds the test plan's own elements to each group, below the group's.
        let outside = self
            .plan
            .elements
            .iter()
            .filter(|other| !matches!(*other.kind, Kind::Group(_)) && !scope::is_a_step(other));
        let elements: Vec<&Element> = element.children.iter().chain(outside).collect();
        // A plan's users keep the cookies of their `once` steps, where a Cookie Manager would clear those too. And those
        // steps come before the load, which is too early for a group that is to begin after the others.
        let may_have_once = !self.group.has_new_threads
            && !elements.iter().any(|one| managers::clears_cookies(one, group))
            && !matches!(&group.shape, Shape::Plain { delay, .. } if self.amount(delay).is_ok_and(|it| it > 0.0));
        self.bind_round(&element.name, self.iteration_number());
        let (mut once, mut steps) = self.iteration(element, &elements, may_have_once);
        if !self.group.managers.keeps_cookies() {
            let requests = draft::requests_in(&mut once).into_iter().chain(draft::requests_in(&mut steps));
            requests.for_each(|request| request.rest.entries.retain(|(key, _)| key != "cookies"));
        }
        if draft::requests_in(&mut steps).is_empty() && !draft::requests_in(&mut once).is_empty() {
            steps = Step::around(
                Map::at(&element.place).with("if", "${iteration()} == 1"),
                std::mem::take(&mut once),
            );
        }
        let name = Some(element.name.trim())
            .filter(|name| !name.is_empty())
            .unwrap_or("users")
            .replace([':', '/'], " ");
        let is_free = |name: &String| self.taken.insert(format!("scenario {name}"));
        let name = (1..)
            .map(|number| if number == 1 { name.clone() } else { format!("{name} {number}") })
            .find(is_free)
            .unwrap_or_default();
        let on_error = Some(group.on_error).filter(|habit| {
            *habit != "stop-iteration" && !(*habit == "stop-user" && self.group.has_new_threads)
        });
        let settings =
            Map::default().with_any("browser", Some(self.browser(group))).with_any("on_error", on_error);
        Scenario { name, place: element.place.clone(), execution: self.index, settings, once, steps }
    }

    fn warn_of_lost_teardown(&mut self, lowered: &[(Scenario, Threads)]) {
        let (last, others): (Vec<_>, Vec<_>) = lowered.iter().partition(|(_, it)| it.role == Role::TearDown);
        if self.plan.always_tears_down && others.iter().any(|(_, threads)| threads.state.may_stop_test) {
            for (scenario, _) in last {
                let cause =
                    "it does not run if a thread stops the test, though TestPlan.tearDown_on_shutdown is set";
                self.remarks.warn(&scenario.place, cause);
            }
        }
    }

    /// Gives each scenario its load, and those that it must wait for.
    fn schedule(&mut self, lowered: Vec<(Scenario, Threads)>) {
        let (scenarios, all): (Vec<Scenario>, Vec<Threads>) = lowered.into_iter().unzip();
        let has_main = all.iter().any(|threads| threads.role == Role::Main);
        let order: Vec<(String, Role)> = scenarios
            .iter()
            .zip(&all)
            .map(|(scenario, threads)| (scenario.name.clone(), threads.role))
            .collect();
        for (index, (mut scenario, own)) in scenarios.into_iter().zip(&all).enumerate() {
            let role = own.role;
            self.place.clone_from(&scenario.place);
            let peers: Vec<&Threads> = match self.plan.in_turn {
                true => vec![own],
                false => all.iter().filter(|other| other.role == role).collect(),
            };
            let load = self.paced(own, &peers, &all).unwrap_or_else(|gap| {
                self.remarks.unsupported(&self.place, gap);
                own.course.clone()
            });
            let before =
                order[..index].iter().rev().map(|(_, earlier)| *earlier).find(|earlier| *earlier < role);
            let after: Vec<&str> = match self.plan.in_turn {
                true => order[..index].last().map(|(name, _)| &name[..]).into_iter().collect(),
                false => order
                    .iter()
                    .filter(|(_, other)| Some(*other) == before)
                    .map(|(name, _)| &name[..])
                    .collect(),
            };
            // A load from the command line is no place for what prepares a test or clears up after it.
            let apart = (role != Role::Main && has_main).then_some(0_u64);
            // A timer slows every thread, where a rate alone would leave most of them idle.
            let rotates = load.open.is_some()
                && own.course.open.is_none()
                && load.most_users() > 1.0
                && !own.state.has_feedback;
            let load = self.load(&load, own.state.runs_out).with_any("rotate_users", rotates.then_some(true));
            let first =
                Map::default().with("load", load).with_any("after", Some(after)).with_any("weight", apart);
            scenario.settings.entries.splice(..0, first.entries);
            self.scenarios.push(scenario);
        }
    }

    fn finish(mut self, title: Option<String>) -> Draft {
        let requests = self.scenarios.iter_mut().flat_map(|one| {
            draft::requests_in(&mut one.once).into_iter().chain(draft::requests_in(&mut one.steps))
        });
        let is_secure = requests
            .into_iter()
            .any(|request| request.origin.starts_with("https://") || request.origin.starts_with("${"));
        let used = self.constants.into_iter().filter(|(name, _)| self.used_constants.contains(name));
        let tables = self.tables.into_iter().map(|(name, table)| {
            let table = table
                .written()
                .with_any("names_hosts", self.learned.naming_hosts.contains(&name).then_some(true));
            (name, table)
        });
        let settings = Map::default()
            .with_any("variables", Some(used.collect::<Map>()))
            .with_any("initial", Some(self.initial.into_iter().collect::<Map>()))
            .with_any("data", Some(tables.collect::<Map>()))
            .with_any("insecure", is_secure.then_some(true));
        Draft { title, settings, scenarios: self.scenarios, ..Draft::default() }
    }
}
