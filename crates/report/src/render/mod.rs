//! Draws a [`Document`](crate::document::Document). A renderer decides layout and escaping, and never content.

pub mod html;
pub mod markdown;
pub mod text;
pub mod tree;
mod wrap;
