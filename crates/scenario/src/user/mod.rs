//! Virtual users running a program.
//!
//! A [`virtual_user`] runs iterations. Its [`cursor`] follows the control flow, its [`step`] is the request step in
//! progress, and its [`data`] is what both work on. A thread's [`users`] share a [`context`].

mod context;
mod cursor;
mod data;
mod login;
mod next;
mod render;
mod step;
mod users;
mod virtual_user;

pub use login::{Login, LoginEnd};
pub use next::Next;
pub use users::VirtualUsers;
