//! Serves the callers that do not yet pass a form or a summary function.

use std::path::Path;

use plimsoll_model::Invalid;

use super::{Form, Output, Outputs};

impl Output {
    pub fn check(option: &str, path: &Path) -> Result<Self, Invalid> {
        Self::new(Form::TrafficPlan, option, path)
    }
}

impl Outputs {
    pub fn deliver<R>(&self, result: &R, summary: &str) -> bool
    where
        R: Clone + serde::Serialize + serde::de::DeserializeOwned,
        plimsoll_model::result::AnyResult: From<Box<R>>,
    {
        self.save_and_print(result, |_| summary.to_owned())
    }

    pub fn leave_room_for(&self, _: &Output) -> Result<(), Invalid> {
        Ok(())
    }
}
