//! Keeps a subject's virtual users logged in from trial to trial.

use plimsoll_model::plan::{LoadModel, Plan};
use plimsoll_model::result::Measurement;
use plimsoll_study::users::{Repeat, UserPool};
use plimsoll_workloads::Sessions;

#[derive(Default)]
pub(super) struct Users {
    sessions: Sessions,
    pool: UserPool,
}

impl Users {
    pub fn sessions(&self) -> Sessions {
        self.sessions.clone()
    }

    pub fn log_out(&mut self) {
        self.sessions = Sessions::default();
        self.pool.log_out();
    }

    /// The plan, limited to the number of users that log in before it.
    pub fn fit(&mut self, plan: &Plan) -> Plan {
        let mut fitted = plan.clone();
        if let LoadModel::Open { max_connections, .. } = &mut fitted.load.model {
            let think_seconds = plan.settling_time().as_secs_f64();
            *max_connections = self.pool.users_for(plan.load.peak(), think_seconds, *max_connections);
        }
        fitted
    }

    /// Why the trial must be run again, if it must. `plan` is as it was before it was [fitted](Self::fit).
    pub fn review(&mut self, plan: &Plan, run: &Measurement) -> Option<&'static str> {
        Some(match self.pool.review(run, plan.load.max_users())? {
            Repeat::WithMoreUsers => "every virtual user was busy: the trial is run again with more",
            Repeat::AfterLoggingInAgain => {
                self.log_out();
                "sessions may have expired: the trial is run again after new logins"
            }
        })
    }
}
