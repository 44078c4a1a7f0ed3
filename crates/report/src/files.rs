//! Files in folders that parallel compilers share.

use std::path::Path;
use std::{fs, io, process, thread};

/// Writes a file and the folders above it, so that nobody sees a part of it.
pub fn write_at_once(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_extension(format!("{}-{:?}", process::id(), thread::current().id()));
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(&draft, bytes)?;
    fs::rename(draft, path)
}
