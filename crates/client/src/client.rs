//! What the virtual users of one thread share.

use plimsoll_model::plan::Target;
use plimsoll_model::plan::script::Origins;

use crate::assets::AssetFinder;
use crate::problem::Notice;

/// Something that a fetch did, which its caller may want to count or show.
#[derive(Debug)]
pub enum Event {
    Notice(Notice),
    /// A redirect or an asset was not fetched, because load may not be sent to its origin.
    Skipped(Target),
    /// A request was not sent, because the user's cache had a fresh response.
    ServedFromCache,
}

pub struct Client<'a> {
    origins: &'a Origins,
    pub(crate) assets: AssetFinder,
    pub(crate) events: Vec<Event>,
}

impl<'a> Client<'a> {
    /// Requests go only to these `origins`.
    pub fn new(origins: &'a Origins) -> Self {
        Self { origins, assets: AssetFinder::default(), events: Vec::new() }
    }

    /// The index of the origin that a request for `target` goes to, and its URL there. The named origins come first,
    /// and then the allowed ones. Any other `target` is returned as the error.
    pub fn route(&self, target: Target) -> Result<(usize, Target), Target> {
        let Origins { named, allowed, moved } = self.origins;
        let is_there = |origin: &Target| origin.shares_origin_with(target.url());
        match named.iter().chain(allowed).position(is_there) {
            Some(index) => Ok((index, target)),
            None if moved.iter().any(is_there) => Ok((0, target.moved_to(&named[0]))),
            None => Err(target),
        }
    }

    pub(crate) fn route_or_skip(&mut self, target: Target) -> Option<(usize, Target)> {
        self.route(target).map_err(|target| self.events.push(Event::Skipped(target))).ok()
    }

    pub(crate) fn notify(&mut self, notices: impl IntoIterator<Item = Notice>) {
        self.events.extend(notices.into_iter().map(Event::Notice));
    }

    /// The events since the last call, in order.
    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }
}
