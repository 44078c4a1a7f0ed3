//! Where the executable and its libraries lie in memory.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::sync::Mutex;
use std::{fs, mem, ptr, slice};

use crate::log;

/// Keeps `dlclose` from unmapping the object at `address`, whose counters the handler reads.
/// Returns false in a static executable, whose C library is not the one that this code has.
pub fn keep_loaded(address: *const c_void) -> bool {
    unsafe {
        let mut object: libc::Dl_info = mem::zeroed();
        let is_known = libc::dladdr(address, &mut object) != 0;
        if is_known {
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
            libc::dlopen(object.dli_fname, flags);
            // The executable is not found by its name, and the program must not see that error.
            libc::dlerror();
        }
        is_known
    }
}

/// Logs the objects that were loaded since the last call.
pub fn log_new() {
    unsafe { libc::dl_iterate_phdr(Some(log_one), ptr::null_mut()) };
}

unsafe extern "C" fn log_one(object: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
    static LOGGED: Mutex<Vec<(u64, u64)>> = Mutex::new(Vec::new());
    let object = unsafe { &*object };
    let bias = object.dlpi_addr;
    let headers = unsafe { slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
    let loaded = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
    let start = bias + loaded.clone().map(|it| it.p_vaddr).min().unwrap_or(0);
    let end = bias + loaded.map(|it| it.p_vaddr + it.p_memsz).max().unwrap_or(0);
    let Ok(mut logged) = LOGGED.lock() else { return 1 };
    if logged.contains(&(start, end)) {
        return 0;
    }
    logged.push((start, end));

    let name = match unsafe { CStr::from_ptr(object.dlpi_name) }.to_bytes() {
        b"" => b"/proc/self/exe",
        name => name,
    };
    if let Ok(path) = fs::canonicalize(OsStr::from_bytes(name))
        && let Ok(file) = path.metadata()
    {
        let (bytes, modified) = (file.size(), file.mtime() * 1_000_000_000 + file.mtime_nsec());
        let numbers = format!("object {start:x} {end:x} {bias:x} {bytes:x} {modified:x} ");
        log::append(&[numbers.as_bytes(), path.as_os_str().as_bytes(), b"\n"].concat());
    }
    0
}
