//! The plugin and the header: carried in this program, unpacked on first use.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};

const PLUGIN: (&[u8], u64) = heddle_embed::plugin!();
const HEADER: &[u8] = include_bytes!("../include/heddle.h");
const PLUGIN_FILE: &str = "libheddle_plugin.so";
const CACHE_KEY_FILE: &str = "cache_key.h";
const FILES: [(&str, &[u8]); 3] = [
    ("include/heddle.h", HEADER),
    (CACHE_KEY_FILE, include_bytes!("compile/cache_key.h")),
    (PLUGIN_FILE, PLUGIN.0),
];

/// The release and a hash of the carried files. Equal versions compile alike.
pub fn version() -> String {
    let build = hash((PLUGIN.1, HEADER));
    format!("{}+{build:016x}", env!("CARGO_PKG_VERSION"))
}

/// A hash for the names of cache entries.
pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// A folder, named after the [`version`], that holds the carried files.
pub struct Assets {
    folder: PathBuf,
}

impl Assets {
    /// Finds the files where a package put them, or else puts them in the user's cache.
    pub fn unpack() -> Result<Self> {
        ensure!(!PLUGIN.0.is_empty(), "this build carries no plugin");
        let program = env::current_exe()?;
        let packaged = program.ancestors().nth(2).map(|prefix| prefix.join("lib"));
        let packaged = packaged.map(|lib| lib.join("heddle").join(version()));
        if let Some(folder) = packaged.filter(|folder| is_complete(folder)) {
            return Ok(Self { folder });
        }
        let folder = cache_folder()?;
        if !is_complete(&folder) {
            for (name, bytes) in FILES {
                write_at_once(&folder.join(name), bytes).with_context(|| cannot_write(&folder))?;
            }
        }
        Ok(Self { folder })
    }

    /// The plugin's shared library.
    pub fn plugin(&self) -> PathBuf {
        self.folder.join(PLUGIN_FILE)
    }

    /// A header that writes the macro `HEDDLE_CACHE_KEY` into preprocessed text.
    pub fn cache_key_header(&self) -> PathBuf {
        self.folder.join(CACHE_KEY_FILE)
    }

    /// The folder of `heddle.h`.
    pub fn include_folder(&self) -> PathBuf {
        self.folder.join("include")
    }
}

/// This version's folder in the user's cache.
pub fn cache_folder() -> Result<PathBuf> {
    let given = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = given.filter(|folder| folder.is_absolute());
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
    let cache = cache.context("no home folder; set XDG_CACHE_HOME to a writable folder")?;
    let folder = cache.join("heddle").join(version());
    fs::create_dir_all(&folder).with_context(|| cannot_write(&folder))?;
    Ok(folder)
}

fn cannot_write(folder: &Path) -> String {
    let folder = folder.display();
    format!("cannot write to {folder} (set XDG_CACHE_HOME to a writable folder)")
}

fn is_complete(folder: &Path) -> bool {
    FILES.iter().all(|(name, bytes)| {
        fs::metadata(folder.join(name)).is_ok_and(|file| file.size() == bytes.len() as u64)
    })
}

/// Parallel jobs may unpack together; none may see half a file.
pub fn write_at_once(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(&draft, bytes)?;
    fs::set_permissions(&draft, fs::Permissions::from_mode(0o644))?;
    // Build tools compare the header's time with their objects', so it must not look new.
    draft
        .as_file()
        .set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30))?;
    draft.persist(path)?;
    Ok(())
}
