//! What several fuzz targets share. Nothing here opens a socket or a file.

pub mod client;
pub mod files;
pub mod session;

/// The sizes of the pieces into which a stream is split. Each must give the same outcome as the whole stream.
pub const PIECE_SIZES: [usize; 2] = [1, 7];
