//! What to run. Every kind of input becomes a [`Plan`], and the engine knows nothing else.
//!
//! Its serialized form is only for sending it to a worker of the same build, and is never saved.

mod definition;
mod load;
mod load_change;
mod load_spec;
mod lua;
mod request;
pub mod script;
mod table;
pub mod template;
mod transport;

pub use definition::{Plan, Work};
pub use load::{Arrivals, Load, LoadModel, Stage};
pub use load_change::LoadChange;
pub use load_spec::{LoadSpec, MAX_CONNECTIONS, StageSpec};
pub use lua::LuaScript;
pub use request::{Header, Method, Request, Target};
pub use script::Script;
pub use table::{RowOrder, Table};
pub use transport::{ConnectTo, HttpVersion, PemFile, TlsOptions, TlsVersion, Transport};
