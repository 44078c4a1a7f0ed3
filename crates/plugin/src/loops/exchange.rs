//! `--export-jscop` and `--import-jscop`.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;

use heddle_isl::Context;
use heddle_jscop::{Document, Imported, LARGEST_FILE, Origins, file_name};
use heddle_lift::{Lifted, Operand};
use heddle_llvm::{Block, Loop};
use heddle_report::Options;
use heddle_scop::{ArrayId, Scop, Storage};

use super::nest::{Nest, Refusal};

/// Numbers a function's loops in the order of the text, before any of them changes.
pub fn loop_numbers(nests: Vec<Loop>, options: &Options) -> HashMap<Block, usize> {
    let mut numbers = HashMap::new();
    if options.export_jscop.is_some() || options.import_jscop.is_some() {
        let mut open: Vec<Loop> = nests.into_iter().rev().collect();
        while let Some(next) = open.pop() {
            numbers.insert(next.header(), numbers.len());
            open.extend(next.children().into_iter().rev());
        }
    }
    numbers
}

impl Nest<'_> {
    pub fn export(&self, scop: &Scop) {
        let Some(folder) = &self.options.export_jscop else { return };
        let function = self.outermost.header().function();
        let text = Document::export(scop, &function.name(), Some(self.source.place())).to_json();
        let path = folder.join(self.file_name());
        if let Err(error) = fs::create_dir_all(folder).and_then(|()| fs::write(&path, text)) {
            function.context().warning(&format!("Heddle cannot write {}: {error}", path.display()));
        }
    }

    /// What the user's file for this nest asks for, if there is one.
    pub fn import(
        &self,
        isl: &Context,
        lifted: &Lifted,
        scop: &Scop,
    ) -> Result<Option<Imported>, Refusal> {
        let Some(folder) = &self.options.import_jscop else { return Ok(None) };
        let file = match File::open(self.imported_file()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && folder.is_dir() => {
                return Ok(None);
            }
            opened => opened,
        };
        let text = file.and_then(|file| io::read_to_string(file.take(LARGEST_FILE as u64 + 1)));
        let text = text.map_err(|error| self.refuse_import(error))?;
        let origins = origins(lifted, scop);
        let imported = Document::parse(isl, &text).and_then(|it| it.import(isl, scop, &origins));
        imported.map(Some).map_err(|refusal| self.refuse_import(refusal))
    }

    /// The user asked for this order, so its refusal is printed even where remarks are off.
    pub fn refuse_import(&self, cause: impl Display) -> Refusal {
        let message = format!("{}: {cause}", self.imported_file().display());
        eprintln!("heddle: {message}");
        Refusal::Import(message)
    }

    fn imported_file(&self) -> PathBuf {
        self.options.import_jscop.clone().unwrap_or_default().join(self.file_name())
    }

    fn file_name(&self) -> String {
        file_name(&self.outermost.header().function().name(), self.number)
    }
}

fn origins(lifted: &Lifted, scop: &Scop) -> Origins {
    let origin = |array: ArrayId| {
        let Storage::Flat(base) = scop[array].storage else { return None };
        let Operand::Poly(address) = lifted.inputs.get(base.0)? else { return None };
        address.without_offset().as_symbol()?;
        Some((array, i64::try_from(address.offset()).ok()?))
    };
    Origins(scop.array_ids().filter_map(origin).collect())
}
