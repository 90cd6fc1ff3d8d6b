//! Walks the tree of a .jmx, expanding its Module and Include Controllers.

use plimsoll_model::Invalid;

use super::node::{Node, Tracker};
use super::{audit, elements, xml};
use crate::jmeter::tree::{Controller, Element, Kind, TestPlan};
use crate::remarks::Remarks;
use crate::sources::Sources;

/// Modules and included files can refer to each other, and so grow exponentially.
const MAX_ELEMENTS: usize = 500_000;
const MAX_DEPTH: usize = 28;
const MAX_INCLUDED_BYTES: u64 = 100_000_000;

/// Relative paths in the file start from `folder`.
pub(crate) fn read(
    name: &str,
    text: &str,
    folder: &str,
    sources: Sources,
    remarks: &mut Remarks,
) -> Result<TestPlan, Invalid> {
    let mut plan = TestPlan { folder: folder.to_owned(), ..TestPlan::default() };
    let mut reader = Reader { folder, sources, remarks, elements: 0, depth: 0 };
    reader.with_file(name, text, |reader, file, node, tree| {
        plan.title = Some(node.title()).filter(|title| !["", "Test Plan"].contains(&title.trim()));
        plan.is_consecutive = node.flag("TestPlan.serialize_threadgroups");
        plan.always_tears_down = node.flag("TestPlan.tearDown_on_shutdown");
        let variables =
            Kind::Variables(node.variables(&["TestPlan.user_defined_variables", "Arguments.arguments"]));
        if node.class() == "TestPlan" {
            node.take_rejected()
                .into_iter()
                .chain(audit::unread(node))
                .for_each(|item| reader.skip_property(file, node, item));
        }
        plan.elements.push(Element::leaf(&file.place(node), variables));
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
    root: Node<'d>,
}

impl File<'_> {
    fn place(&self, element: Node) -> String {
        let start = element.0.range().start;
        format!("{}:{}", self.name, self.line_ends.partition_point(|end| *end < start) + 1)
    }
}

/// The User Defined Variables of a Test Fragment that is enabled apply to the whole test, though nothing in it runs.
fn variables_in(file: &File, tree: Option<Node>, all: &mut Vec<Element>) {
    for (node, tree) in tree.into_iter().flat_map(Node::subtrees).filter(|(node, _)| node.is_enabled()) {
        if node.class() == "Arguments" {
            let variables = Kind::Variables(node.variables(&["Arguments.arguments"]));
            all.push(Element::new(&node.title(), &file.place(node), variables, Vec::new()));
        }
        variables_in(file, tree, all);
    }
}

impl Reader<'_> {
    /// Parses a file, and calls `read` with its test plan and that one's subtree.
    fn with_file<T>(
        &mut self,
        name: &str,
        text: &str,
        read: impl for<'d> FnOnce(&mut Self, &File<'d>, Node<'d>, Option<Node<'d>>) -> Result<T, Invalid>,
    ) -> Result<T, Invalid> {
        let text = xml::prepared(name, text)?;
        let document = xml::parse(name, &text)?;
        let tracker = Tracker::new(self.sources.properties);
        let top = Some(Node(document.root_element(), &tracker)).filter(|top| top.class() == "jmeterTestPlan");
        let not_a_plan = || {
            Invalid::new("it has no jmeterTestPlan with elements in it", "save it again from JMeter").at(name)
        };
        let root = top.and_then(|top| top.items().next()).ok_or_else(not_a_plan)?;
        let file = File { name, line_ends: text.match_indices('\n').map(|(at, _)| at).collect(), root };
        match root.subtrees().next().ok_or_else(not_a_plan)? {
            (plan, tree) if plan.class() == "TestPlan" => read(self, &file, plan, tree),
            // A selection that was saved alone.
            (first, _) => read(self, &file, first, Some(root)),
        }
    }

    fn children(&mut self, file: &File, tree: Option<Node>) -> Result<Vec<Element>, Invalid> {
        let mut all = Vec::new();
        self.depth += 1;
        for (node, tree) in tree.into_iter().flat_map(Node::subtrees).filter(|(node, _)| node.is_enabled()) {
            let (name, place) = (node.title(), file.place(node));
            self.elements += 1;
            if self.depth > MAX_DEPTH || self.elements > MAX_ELEMENTS {
                let remedy = format!(
                    "the limits are {MAX_DEPTH} levels and 500,000 elements, with modules expanded; no module may contain itself"
                );
                return Err(Invalid::new("the plan is too deep or too large", remedy).at(place));
            }
            let referenced = match node.class() {
                "WorkBench" => continue,
                "TestFragmentController" => {
                    variables_in(file, tree, &mut all);
                    continue;
                }
                "ModuleController" => self.module(file, node)?,
                "IncludeController" => self.included(node)?,
                _ => {
                    let (place, kinds) = self.element(file, node);
                    for kind in kinds {
                        // An unsupported element loses its children, except for the timers, which still slow the thread.
                        let mut children = self.children(file, tree)?;
                        children.retain(|child| {
                            !matches!(kind, Kind::Unsupported { .. }) || matches!(*child.kind, Kind::Timer(_))
                        });
                        all.push(Element::new(&name, &place, kind, children));
                    }
                    continue;
                }
            };
            audit::unread(node).into_iter().for_each(|item| self.skip_property(file, node, item));
            all.push(match referenced {
                Ok(children) => Element::new(&name, &place, Kind::Controller(Controller::Simple), children),
                Err(cause) => {
                    Element::new(&name, &place, Kind::Unsupported { cause, is_sampler: false }, Vec::new())
                }
            });
        }
        self.depth -= 1;
        Ok(all)
    }

    /// What an element is, and the place to name for it: its own, or that of the property that makes it unsupported.
    fn element(&mut self, file: &File, node: Node) -> (String, Vec<Kind>) {
        let (place, is_sampler) = (file.place(node), node.class().contains("Sampler"));
        let kinds = elements::read(node, &mut |cause| self.remarks.warn(&place, cause));
        if let Some(property) = node.take_rejected() {
            let (class, name, value) = (node.class(), property.name(), property.value());
            let cause = format!("the {class} {:?} cannot be run with {name} set to {value:?}", node.title());
            return (file.place(property), vec![Kind::Unsupported { cause, is_sampler }]);
        }
        if !matches!(kinds[..], [] | [Kind::Unsupported { .. }]) {
            audit::unread(node).into_iter().for_each(|item| self.skip_property(file, node, item));
        }
        (place, kinds)
    }

    fn skip_property(&mut self, file: &File, element: Node, property: Node) {
        let (name, class) = (property.name(), element.class());
        let cause = format!("the property {name} of the {class} {:?} is not supported", element.title());
        self.remarks.unsupported(&file.place(property), cause);
    }

    /// The elements that a Module Controller stands for, or why there are none.
    fn module(&mut self, file: &File, node: Node) -> Result<Result<Vec<Element>, String>, Invalid> {
        let path: Vec<String> =
            node.list(&["ModuleController.node_path"]).into_iter().map(Node::value).collect();
        // The path begins with the root of JMeter's tree, and then the test plan, under whatever names they had.
        let mut found = Vec::from_iter(file.root.subtrees().next().filter(|_| path.len() > 2));
        for name in path.iter().skip(2) {
            let below = found.into_iter().filter_map(|(_, tree)| tree).flat_map(Node::subtrees);
            found = below
                .filter(|(node, _)| node.title() == *name && node.class() != "ModuleController")
                .collect();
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

    fn included(&mut self, node: Node) -> Result<Result<Vec<Element>, String>, Invalid> {
        let written = node.text("IncludeController.includepath").trim().replace('\\', "/");
        let path = if written.starts_with('/') { written } else { format!("{}{written}", self.folder) };
        let Ok(bytes) = (self.sources.files)(&path, MAX_INCLUDED_BYTES) else {
            return Ok(Err(format!("the included file {path} cannot be read")));
        };
        self.with_file(&path, &plimsoll_formats::decode(&path, &bytes)?, |reader, file, _, tree| {
            let fragment = tree
                .into_iter()
                .flat_map(Node::subtrees)
                .find(|(node, _)| node.class() == "TestFragmentController");
            reader.children(file, fragment.map_or(tree, |(_, tree)| tree)).map(Ok)
        })
    }
}
