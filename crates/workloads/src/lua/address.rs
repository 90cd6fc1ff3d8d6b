//! An address, as a script sees it.

use std::net::SocketAddr;

use mlua::{MetaMethod, UserData, UserDataMethods};

#[derive(Clone, Copy)]
pub(super) struct Address(pub SocketAddr);

impl UserData for Address {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_meta_method(MetaMethod::ToString, |_, Self(address), ()| {
            Ok(format!("{}:{}", address.ip(), address.port()))
        });
    }
}
