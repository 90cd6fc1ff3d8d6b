//! The elements of a JMeter test plan. Any string in them may hold JMeter's variables and functions.

mod config;
mod controller;
mod element;
mod response;
mod sampler;
mod thread_group;
mod timer;

pub(crate) use config::{Authorization, Clearing, Cookie, Counter, Csv, OnEof, Sharing};
pub(crate) use controller::{Controller, ForEach};
pub(crate) use element::{Element, Kind, Pairs, TestPlan};
pub(crate) use response::{
    Assertion, Extractor, MatchRule, ResponseAssertion, Samples, Search, SizeOf, Subject,
};
pub(crate) use sampler::{Action, Argument, Http, Upload};
pub(crate) use thread_group::{GroupType, Phase, TaurusLoad, ThreadGroup};
pub(crate) use timer::{ThroughputMode, ThroughputTimer, Timer};
