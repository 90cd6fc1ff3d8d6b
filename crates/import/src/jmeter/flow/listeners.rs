//! JMeter's iteration listeners: the elements that act whenever their controller starts an iteration.

use super::context::Context;
use crate::builder::Step;
use crate::jmeter::data::{self, Row};
use crate::jmeter::tree::{Element, Kind};

pub(super) enum Listener {
    Row(Row),
    Steps(Vec<Step>),
}

impl Listener {
    pub fn steps(self) -> Vec<Step> {
        match self {
            Self::Row(row) => vec![row.step],
            Self::Steps(steps) => steps,
        }
    }
}

/// The listeners among a controller's children and under its samplers. JMeter notifies them from the bottom up.
pub(super) fn listeners<'e>(
    cx: &mut Context,
    children: impl DoubleEndedIterator<Item = &'e Element>,
) -> Vec<Listener> {
    let with_children = |child: &'e Element| {
        let is_sampler = child.is_step() && !matches!(*child.kind, Kind::Controller(_));
        child.children.iter().filter(move |_| is_sampler).chain([child])
    };
    let elements = children.flat_map(with_children).filter(|element| element.is_iteration_listener());
    elements.rev().map(|element| listener(cx, element)).collect()
}

/// Reports the problems of a test plan's own elements, where no thread group would reach them.
pub(crate) fn check_listeners(cx: &mut Context, elements: &[Element]) {
    listeners(cx, elements.iter());
}

fn listener(cx: &mut Context, element: &Element) -> Listener {
    cx.eval.log.move_to(&element.place);
    let translated = match &*element.kind {
        Kind::Csv(csv) => cx.tables.next_row(cx.eval, element, csv).map(|row| {
            cx.iteration.runs_out_of_data |= row.ends_thread;
            Listener::Row(row)
        }),
        Kind::Counter(counter) => data::counter(cx.eval, element, counter).map(Listener::Steps),
        Kind::UserParameters { values, .. } => data::user_parameters(cx.eval, values).map(Listener::Steps),
        Kind::Unsupported { cause, .. } => Err(cause.clone()),
        _ => Ok(Listener::Steps(Vec::new())),
    };
    translated.unwrap_or_else(|reason| Listener::Steps(vec![cx.eval.log.skip(element, &reason)]))
}
