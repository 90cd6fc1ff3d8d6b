//! JMeter's own files.
//!
//! Each class of element has a reader, which honours the [`properties`] that it asks for. The [`audit`] then refuses
//! every other property, unless it is known to have no effect on the load.

mod audit;
mod config;
mod elements;
mod http;
mod properties;
mod responses;
pub(crate) mod xml;

use plimsoll_model::Invalid;
use properties::{Properties, Reading};

use crate::jmeter::tree::{Controller, Element, Kind, TestPlan};
use crate::{Remarks, Sources};

/// Modules and included files can hold each other, and so multiply.
const MOST_ELEMENTS: usize = 500_000;
const DEEPEST: usize = 28;
const LARGEST_INCLUDED: u64 = 100_000_000;

/// The file's own files are found from `folder`.
pub(crate) fn read(
    name: &str,
    text: &str,
    folder: &str,
    sources: Sources,
    remarks: &mut Remarks,
) -> Result<TestPlan, Invalid> {
    let mut plan = TestPlan { folder: folder.to_owned(), ..TestPlan::default() };
    let mut reader = Reader { folder, sources, remarks, elements: 0, depth: 0 };
    reader.within(name, text, |reader, file, own, tree| {
        plan.title = Some(own.title()).filter(|title| !["", "Test Plan"].contains(&title.trim()));
        plan.in_turn = own.switch("TestPlan.serialize_threadgroups");
        plan.always_tears_down = own.switch("TestPlan.tearDown_on_shutdown");
        let variables = Kind::Variables(config::variables(
            own.list(&["TestPlan.user_defined_variables", "Arguments.arguments"]),
        ));
        if own.class() == "TestPlan" {
            own.take_refused()
                .into_iter()
                .chain(audit::unread(own))
                .for_each(|one| reader.leave_out(file, own, one));
        }
        plan.elements.push(Element::new("", &file.place(own), variables, Vec::new()));
        plan.elements.extend(reader.children(file, tree)?);
        Ok(())
    })?;
    Ok(plan)
}

struct Reader<'a> {
    folder: &'a str,
    sources: Sources<'a>,
    remarks: &'a mut Remarks,
    elements: usize,
    depth: usize,
}

struct File<'d> {
    name: &'d str,
    line_ends: Vec<usize>,
    /// The outermost `hashTree`.
    root: Properties<'d>,
}

impl File<'_> {
    fn place(&self, element: Properties) -> String {
        let start = element.0.range().start;
        format!("{}:{}", self.name, self.line_ends.partition_point(|end| *end < start) + 1)
    }
}

/// The User Defined Variables of a Test Fragment that is enabled hold for the whole test, though nothing in it runs.
fn variables_in(file: &File, tree: Option<Properties>, all: &mut Vec<Element>) {
    for (own, tree) in tree.into_iter().flat_map(Properties::branches).filter(|(own, _)| own.is_enabled()) {
        if own.class() == "Arguments" {
            let variables = Kind::Variables(config::variables(own.list(&["Arguments.arguments"])));
            all.push(Element::new(&own.title(), &file.place(own), variables, Vec::new()));
        }
        variables_in(file, tree, all);
    }
}

impl Reader<'_> {
    /// Gives `read` the file's test plan, and the tree of its children.
    fn within<T>(
        &mut self,
        name: &str,
        text: &str,
        read: impl for<'d> FnOnce(
            &mut Self,
            &File<'d>,
            Properties<'d>,
            Option<Properties<'d>>,
        ) -> Result<T, Invalid>,
    ) -> Result<T, Invalid> {
        let text = xml::prepared(name, text)?;
        let document = xml::parse(name, &text)?;
        let reading = Reading::new(self.sources.properties);
        let top =
            Some(Properties(document.root_element(), &reading)).filter(|top| top.class() == "jmeterTestPlan");
        let not_a_plan = || {
            Invalid::new("it has no jmeterTestPlan with elements in it", "save it again from JMeter").at(name)
        };
        let root = top.and_then(|top| top.items().next()).ok_or_else(not_a_plan)?;
        let file = File { name, line_ends: text.match_indices('\n').map(|(at, _)| at).collect(), root };
        match root.branches().next().ok_or_else(not_a_plan)? {
            (plan, tree) if plan.class() == "TestPlan" => read(self, &file, plan, tree),
            // A selection that was saved alone.
            (first, _) => read(self, &file, first, Some(root)),
        }
    }

    fn children(&mut self, file: &File, tree: Option<Properties>) -> Result<Vec<Element>, Invalid> {
        let mut all = Vec::new();
        self.depth += 1;
        for (own, tree) in tree.into_iter().flat_map(Properties::branches).filter(|(own, _)| own.is_enabled())
        {
            let (name, place) = (own.title(), file.place(own));
            self.elements += 1;
            if self.depth > DEEPEST || self.elements > MOST_ELEMENTS {
                let remedy = format!(
                    "the limits are {DEEPEST} levels and 500,000 elements, with modules written out; none may hold itself"
                );
                return Err(Invalid::new("the plan is too deep or too large", remedy).at(place));
            }
            let borrowed = match own.class() {
                "WorkBench" => continue,
                "TestFragmentController" => {
                    variables_in(file, tree, &mut all);
                    continue;
                }
                "ModuleController" => self.module(file, own)?,
                "IncludeController" => self.included(own)?,
                _ => {
                    let (place, kinds) = self.element(file, own);
                    for kind in kinds {
                        // What cannot be run takes its children with it, but for the timers that keep the pace.
                        let mut children = self.children(file, tree)?;
                        children.retain(|child| {
                            !matches!(kind, Kind::Unsupported { .. }) || matches!(*child.kind, Kind::Timer(_))
                        });
                        all.push(Element::new(&name, &place, kind, children));
                    }
                    continue;
                }
            };
            audit::unread(own).into_iter().for_each(|one| self.leave_out(file, own, one));
            all.push(match borrowed {
                Ok(children) => Element::new(&name, &place, Kind::Controller(Controller::Simple), children),
                Err(cause) => {
                    Element::new(&name, &place, Kind::Unsupported { cause, samples: false }, Vec::new())
                }
            });
        }
        self.depth -= 1;
        Ok(all)
    }

    /// What an element is, and the place to name for it: its own, or that of the property that keeps it from running.
    fn element(&mut self, file: &File, own: Properties) -> (String, Vec<Kind>) {
        let (place, samples) = (file.place(own), own.class().contains("Sampler"));
        let kinds = elements::read(own, &mut |cause| self.remarks.warn(&place, cause));
        if let Some(property) = own.take_refused() {
            let (class, name, value) = (own.class(), property.name(), property.value());
            let cause = format!("the {class} {:?} cannot be run with {name} set to {value:?}", own.title());
            return (file.place(property), vec![Kind::Unsupported { cause, samples }]);
        }
        if !matches!(kinds[..], [] | [Kind::Unsupported { .. }]) {
            audit::unread(own).into_iter().for_each(|one| self.leave_out(file, own, one));
        }
        (place, kinds)
    }

    fn leave_out(&mut self, file: &File, element: Properties, property: Properties) {
        let (name, class) = (property.name(), element.class());
        let cause = format!("the property {name} of the {class} {:?} is not supported", element.title());
        self.remarks.unsupported(&file.place(property), cause);
    }

    /// The elements that a Module Controller stands for, or why there are none.
    fn module(&mut self, file: &File, own: Properties) -> Result<Result<Vec<Element>, String>, Invalid> {
        let path: Vec<String> =
            own.list(&["ModuleController.node_path"]).into_iter().map(Properties::value).collect();
        // The path begins with the root of JMeter's tree, and then the test plan, under whatever names they had.
        let mut found = Vec::from_iter(file.root.branches().next().filter(|_| path.len() > 2));
        for name in path.iter().skip(2) {
            let below = found.into_iter().filter_map(|(_, tree)| tree).flat_map(Properties::branches);
            found =
                below.filter(|(own, _)| own.title() == *name && own.class() != "ModuleController").collect();
        }
        // Of several with the same path, JMeter takes the last.
        let Some((target, tree)) = found.pop() else {
            return Ok(Err(format!(
                "the module {:?} is not in the plan",
                path.last().map_or("", String::as_str)
            )));
        };
        let children = self.children(file, tree)?;
        if target.class() == "TestFragmentController" || target.class().ends_with("ThreadGroup") {
            return Ok(Ok(children));
        }
        match target.class() {
            "IncludeController" => self.included(target),
            _ => Ok(match self.element(file, target) {
                (_, ref kinds) if let [Kind::Unsupported { cause, .. }] = &kinds[..] => Err(cause.clone()),
                (place, kinds) => {
                    let element = |kind| Element::new(&target.title(), &place, kind, children.clone());
                    Ok(kinds.into_iter().map(element).collect())
                }
            }),
        }
    }

    fn included(&mut self, own: Properties) -> Result<Result<Vec<Element>, String>, Invalid> {
        let written = own.text("IncludeController.includepath").trim().replace('\\', "/");
        let path = if written.starts_with('/') { written } else { format!("{}{written}", self.folder) };
        let Ok(bytes) = (self.sources.files)(&path, LARGEST_INCLUDED) else {
            return Ok(Err(format!("the included file {path} cannot be read")));
        };
        self.within(&path, &plimsoll_formats::decode(&path, &bytes)?, |reader, file, _, tree| {
            let fragment = tree
                .into_iter()
                .flat_map(Properties::branches)
                .find(|(own, _)| own.class() == "TestFragmentController");
            reader.children(file, fragment.map_or(tree, |(_, tree)| tree)).map(Ok)
        })
    }
}
