//! A `.pyx` file as an input of `explain`.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::compile::joined;
use crate::process::require_success;

/// Prints the folders of Python's headers, and of NumPy's if it is installed.
const FIND_HEADERS: &str = "\
import importlib.util, sysconfig
print(sysconfig.get_path('include'))
if importlib.util.find_spec('numpy'):
    import numpy
    print(numpy.get_include())";

/// Runs Cython. Returns the C or C++ file in `scratch`, and the flags that a build would give it.
pub fn translate(file: &Path, scratch: &Path) -> Result<(PathBuf, Vec<OsString>)> {
    let text = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let is_cxx = String::from_utf8_lossy(&text)
        .lines()
        .any(|line| line.replace(' ', "").contains("#distutils:language=c++"));
    let folder = tempfile::tempdir_in(scratch)?.keep();
    let translated = folder.join(if is_cxx { "module.cpp" } else { "module.c" });
    let mut cython = Command::new("python3");
    cython.args(["-m", "cython", "-3"]).args(is_cxx.then_some("--cplus"));
    require_success(cython.arg("-o").arg(&translated).arg(file), "`python3 -m cython`")?;

    // The plugin looks for the source beside the translation.
    let source = std::path::absolute(file)?;
    std::os::unix::fs::symlink(&source, folder.join(file.file_name().unwrap_or_default()))?;
    let headers = require_success(Command::new("python3").args(["-c", FIND_HEADERS]), "python3")?;
    let headers = String::from_utf8_lossy(&headers);
    let folders = headers.lines().map(Path::new).chain(source.parent());
    let defaults = ["-fwrapv", "-fPIC", "-DNDEBUG"].map(OsString::from);
    Ok((translated, folders.map(|folder| joined("-I", folder)).chain(defaults).collect()))
}
