//! Puts the plugin's shared library into the `heddle` command, and the recorder's into the plugin.
//!
//! Stable cargo has no dependencies on build artifacts. But the plugin is both
//! a `cdylib` and an `rlib`, which one run of rustc writes side by side, and
//! cargo names the `rlib` on the command line of each crate that depends on it.
//! So the plugin is compiled once, before the command, for the same target and
//! profile, and a change to it rebuilds the command. The `rlib` is never linked.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::{env, fs};

use proc_macro::TokenStream;

/// Expands to `(bytes, hash)` of the plugin: a `&'static [u8]` and a `u64`.
///
/// `cargo check` builds no library; the bytes are then empty.
#[proc_macro]
pub fn plugin(_: TokenStream) -> TokenStream {
    library_of("heddle_plugin=")
}

/// The same for the recorder.
#[proc_macro]
pub fn recorder(_: TokenStream) -> TokenStream {
    library_of("heddle_recorder=")
}

fn library_of(prefix: &str) -> TokenStream {
    let rlib = env::args().find_map(|argument| {
        let path = argument.strip_prefix(prefix)?;
        path.ends_with(".rlib").then(|| path.to_owned())
    });
    let code = match rlib {
        Some(rlib) => embed(&Path::new(&rlib).with_extension("so")),
        None => "(&[], 0)".to_owned(),
    };
    code.parse().expect("the expansion is valid Rust")
}

fn embed(library: &Path) -> String {
    match fs::read(library) {
        Ok(bytes) => {
            let mut hasher = DefaultHasher::new();
            hasher.write(&bytes);
            format!("(include_bytes!({library:?}), {})", hasher.finish())
        }
        Err(error) => {
            let message = format!("cannot read {}: {error}", library.display());
            format!("compile_error!({message:?})")
        }
    }
}
