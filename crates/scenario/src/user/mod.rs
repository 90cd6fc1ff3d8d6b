//! Virtual users running a program.
//!
//! A [`virtual_user`] runs iterations. Its [`cursor`] follows the control flow, its [`step`] is the request step in
//! progress, and its [`state`] is what both work on. A thread's [`users`] share a [`context`].

mod context;
mod cursor;
mod login;
mod next;
mod render;
mod state;
mod step;
mod users;
mod virtual_user;

pub use login::{Login, LoginEnd};
pub use next::Next;
pub use users::VirtualUsers;
