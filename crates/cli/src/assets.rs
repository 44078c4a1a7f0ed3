//! The plugin and the header: carried in this program, unpacked on first use.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use heddle_report::Options;
use rustix::fs::{Access, access};
use rustix::process::geteuid;
use tempfile::TempDir;

const PLUGIN: (&[u8], u64) = heddle_embed::plugin!();
const HEADER: &[u8] = include_bytes!("../include/heddle.h");
/// The name of the plugin's shared library.
pub const PLUGIN_FILE: &str = "libheddle_plugin.so";
const CACHE_KEY_HEADER: &[u8] = include_bytes!("compile/cache_key.h");
const CACHE_KEY_FILE: &str = "cache_key.h";
const FILES: [(&str, &[u8]); 3] =
    [("include/heddle.h", HEADER), (CACHE_KEY_FILE, CACHE_KEY_HEADER), (PLUGIN_FILE, PLUGIN.0)];

/// The release and a hash of the carried files. Equal versions compile alike.
pub fn version() -> String {
    let build = hash((PLUGIN.1, HEADER, CACHE_KEY_HEADER));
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
        in_cache(|folder| {
            for (name, bytes) in FILES.into_iter().filter(|file| !is_intact(folder, *file)) {
                write_at_once(&folder.join(name), bytes)?;
            }
            Ok(Self { folder: folder.to_owned() })
        })
    }

    /// For a build, which goes on without Heddle if there is nowhere to put the files.
    pub fn unpack_or_warn(options: &Options) -> Result<Option<Self>> {
        match Self::unpack() {
            Err(error) if !options.force => {
                eprintln!("heddle: warning: building without Heddle: {error:#}");
                Ok(None)
            }
            unpacked => unpacked.map(Some),
        }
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
    in_cache(|folder| Ok(access(folder, Access::WRITE_OK).map(|()| folder.to_owned())?))
}

/// A folder that is removed when it is dropped.
pub fn scratch_folder() -> Result<TempDir> {
    tempfile::tempdir().or_else(|_| Ok(tempfile::tempdir_in(cache_folder()?)?))
}

/// Does `work` in the user's cache, or failing that in a temporary folder of the user's own.
fn in_cache<T>(work: impl Fn(&Path) -> io::Result<T>) -> Result<T> {
    let given = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = given.filter(|folder| folder.is_absolute());
    let cache = cache.unwrap_or_else(|| env::home_dir().unwrap_or("/".into()).join(".cache"));
    let work_under = |root: PathBuf| {
        let folder = root.join(version());
        fs::create_dir_all(&folder)?;
        work(&folder)
    };
    work_under(cache.join("heddle"))
        .or_else(|error| own_temporary_folder().and_then(work_under).map_err(|_| error))
        .with_context(|| {
            format!("cannot write to {} (set XDG_CACHE_HOME to a writable folder)", cache.display())
        })
}

/// Compilers load code from it, so no other user may be able to change it.
fn own_temporary_folder() -> io::Result<PathBuf> {
    let user = geteuid().as_raw();
    let folder = std::path::absolute(env::temp_dir().join(format!("heddle-{user}")))?;
    _ = fs::DirBuilder::new().mode(0o700).create(&folder);
    let found = fs::symlink_metadata(&folder)?;
    let is_own = found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0;
    if is_own { Ok(folder) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

fn is_complete(folder: &Path) -> bool {
    FILES.into_iter().all(|file| is_intact(folder, file))
}

/// A crash or a full disk can leave a file of the right size with the wrong bytes.
fn is_intact(folder: &Path, (name, bytes): (&str, &[u8])) -> bool {
    let mut buffer = vec![0; 1 << 16];
    fs::File::open(folder.join(name)).is_ok_and(|mut file| {
        file.metadata().is_ok_and(|it| it.size() == bytes.len() as u64)
            && bytes.chunks(buffer.len()).all(|expected| {
                let found = &mut buffer[..expected.len()];
                file.read_exact(found).is_ok() && found == expected
            })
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
