//! The run's file. It is opened for each write, since programs close descriptors that they do not know.

use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::sync::OnceLock;
use std::time::UNIX_EPOCH;
use std::{fmt, fs, process};

static PATH: OnceLock<CString> = OnceLock::new();

/// Returns whether there is a file to write to.
pub fn create(folder: &CStr, is_plain: bool) -> bool {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let name = format!("{now:x}-{}.samples", process::id());
    let path = Path::new(OsStr::from_bytes(folder.to_bytes())).join(name);
    let header = format!("heddle-samples 1 {}\n", if is_plain { "plain" } else { "normal" });
    if let Err(error) = fs::write(&path, header) {
        eprintln!("heddle: warning: no profile is recorded: {}: {error}", path.display());
        return false;
    }
    CString::new(path.into_os_string().into_vec()).is_ok_and(|path| PATH.set(path).is_ok())
}

/// Appends in one piece, so that the lines of threads and processes do not mix.
pub fn append(bytes: &[u8]) {
    let Some(path) = PATH.get().filter(|_| !bytes.is_empty()) else { return };
    unsafe {
        let file = libc::open(path.as_ptr(), libc::O_WRONLY | libc::O_APPEND | libc::O_CLOEXEC);
        if file >= 0 {
            libc::write(file, bytes.as_ptr().cast(), bytes.len());
            libc::close(file);
        }
    }
}

/// Collects text on the stack, and appends it in whole lines.
pub struct Lines {
    bytes: [u8; Self::LONGEST],
    length: usize,
}

impl Lines {
    /// The most bytes in a line.
    pub const LONGEST: usize = 1024;

    pub fn new() -> Self {
        Self { bytes: [0; Self::LONGEST], length: 0 }
    }

    fn flush(&mut self) {
        let last = self.bytes[..self.length].iter().rposition(|&byte| byte == b'\n');
        let end = last.map_or(0, |last| last + 1);
        append(&self.bytes[..end]);
        self.bytes.copy_within(end..self.length, 0);
        self.length -= end;
    }
}

impl fmt::Write for Lines {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.length + text.len() > Self::LONGEST {
            self.flush();
        }
        let room = self.bytes.get_mut(self.length..self.length + text.len()).ok_or(fmt::Error)?;
        room.copy_from_slice(text.as_bytes());
        self.length += text.len();
        Ok(())
    }
}

impl Drop for Lines {
    fn drop(&mut self) {
        self.flush();
    }
}
