//! JMeter's own files.

mod elements;
mod http;
mod replies;
mod xml;

use plimsoll_model::Invalid;
use xml::Properties;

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
        let variables = Kind::Variables(elements::variables(
            own.list(&["TestPlan.user_defined_variables", "Arguments.arguments"]),
        ));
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
        let top = Some(Properties(document.root_element())).filter(|top| top.class() == "jmeterTestPlan");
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
                "TestFragmentController" | "WorkBench" => continue,
                "ModuleController" => self.module(file, own)?,
                "IncludeController" => self.included(own)?,
                _ => {
                    for kind in elements::read(own, &place, self.remarks) {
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

    /// The elements that a Module Controller stands for, or why there are none.
    fn module(&mut self, file: &File, own: Properties) -> Result<Result<Vec<Element>, String>, Invalid> {
        let path: Vec<String> =
            own.list(&["ModuleController.node_path"]).into_iter().map(Properties::value).collect();
        let step = |(_, tree): (_, Option<_>), name: &String| {
            Properties::branches(tree?).find(|(own, _)| own.title() == *name)
        };
        // The path begins with the root of JMeter's tree, and then the test plan, under whatever names they had.
        let found = file
            .root
            .branches()
            .next()
            .and_then(|plan| path.iter().skip(2).try_fold(plan, step))
            .filter(|_| path.len() > 2);
        let Some((target, tree)) = found else {
            return Ok(Err(format!(
                "the module {:?} is not in the plan",
                path.last().map_or("", String::as_str)
            )));
        };
        let (place, children) = (file.place(target), self.children(file, tree)?);
        Ok(Ok(match elements::read(target, &place, self.remarks).pop() {
            Some(kind @ Kind::Controller(_)) => vec![Element::new(&target.title(), &place, kind, children)],
            _ => children,
        }))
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
