//! A kernel's source, and what the comment at its top declares.
//!
//! | Line | Meaning |
//! |---|---|
//! | `family: NAME` | Its group in the table |
//! | `size: N` | The argument that it is run with |
//! | `precision: single` | Its elements have 32 bits, so the arithmetic limit doubles |
//! | `openblas: ROUTINE` | The routine in `probes/openblas.c` that does the same work |
//! | `flags: ...` | Further flags for every compiler |
//! | `plain flags: ...` | Further flags for the builds without Heddle |
//!
//! `kernels/kernel.h` says what a kernel prints.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use heddle_toolchain::Language;

/// The folder of this crate, which holds `kernels` and `probes`.
pub const HOME: &str = env!("CARGO_MANIFEST_DIR");

pub struct Kernel {
    pub name: String,
    pub source: PathBuf,
    pub language: Language,
    pub family: String,
    pub size: u32,
    pub single_precision: bool,
    pub openblas: Option<String>,
    pub flags: Vec<String>,
    pub plain_flags: Vec<String>,
}

impl Kernel {
    /// Every kernel, by family and name.
    pub fn all() -> Result<Vec<Kernel>> {
        let mut kernels = Vec::new();
        for entry in Path::new(HOME).join("kernels").read_dir()? {
            let source = entry?.path();
            if Language::of(&source).is_some() {
                kernels.push(Kernel::read(&source).with_context(|| source.display().to_string())?);
            }
        }
        kernels.sort_by(|a, b| (&a.family, &a.name).cmp(&(&b.family, &b.name)));
        Ok(kernels)
    }

    pub fn read(source: &Path) -> Result<Kernel> {
        let text = std::fs::read_to_string(source)?;
        let comment =
            text.lines().map_while(|line| line.strip_prefix("//").or(line.strip_prefix('!')));
        let comment = comment.collect::<Vec<_>>().join("\n");
        let declared = |key| field(&comment, key);
        let words =
            |key| declared(key).unwrap_or("").split_whitespace().map(String::from).collect();
        Ok(Kernel {
            name: source.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            source: source.to_owned(),
            language: Language::of(source).context("unknown language")?,
            family: declared("family").context("no `family:` line")?.to_owned(),
            size: number(&comment, "size")? as u32,
            single_precision: declared("precision") == Some("single"),
            openblas: declared("openblas").map(String::from),
            flags: words("flags"),
            plain_flags: words("plain flags"),
        })
    }
}

/// What follows `key:` on the first line that starts with it.
pub fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines()
        .find_map(|line| Some(line.trim().strip_prefix(key)?.trim().strip_prefix(':')?.trim()))
}

pub fn number(text: &str, key: &str) -> Result<f64> {
    let value = field(text, key).with_context(|| format!("no `{key}:` line"))?;
    value.parse().with_context(|| format!("`{key}: {value}` is not a number"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_product_is_there_in_every_language() {
        let kernels = Kernel::all().unwrap();
        let products = kernels.iter().filter(|kernel| kernel.openblas.as_deref() == Some("dgemm"));
        let languages: std::collections::BTreeSet<_> =
            products.map(|kernel| kernel.language).collect();
        assert_eq!(languages.len(), 4);
    }

    #[test]
    fn a_key_must_start_its_line() {
        assert_eq!(field(" plain flags: -a\r\n flags: -b\r\n", "flags"), Some("-b"));
        assert_eq!(number("flops:  1.5E+03", "flops").unwrap(), 1500.0);
        assert!(number("size: large", "size").is_err());
    }
}
