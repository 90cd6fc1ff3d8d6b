//! A marker is planted in every way that a secret can enter, and every output, journal and message is searched for
//! it. The server sends back all that it gets, as error pages and redirects do.

#[path = "../support/mod.rs"]
mod support;

mod commands;
mod fixture;
mod ordinary;
