//! What the user calls things.

use heddle_llvm::Value;
use heddle_scop::InputId;

use crate::algebra::{Algebra, Definition, Symbol};
use crate::model::Base;
use crate::variables::Named;
use crate::{Lifted, Operand};

/// The variable that `value` is, or is derived from.
pub fn name_of(value: Value) -> Option<String> {
    Named::of(value).map(|named| named.text)
}

/// `wanted` as an identifier that none of `taken` is.
pub(crate) fn fresh<'a>(wanted: &str, taken: impl Iterator<Item = &'a String> + Clone) -> String {
    let wanted = wanted.trim_end_matches([')', ']']).replace(", ", "_");
    let wanted = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let numbered = (1..).map(|number| format!("{wanted}_{number}"));
    let mut names = std::iter::once(wanted.clone()).chain(numbered);
    names.find(|name| taken.clone().all(|other| other != name)).expect("there is no last number")
}

impl Algebra<'_> {
    /// The variable that `symbol` is, or is read through.
    pub(crate) fn name(&self, symbol: Symbol) -> Option<String> {
        self.named(symbol).map(|named| named.text)
    }

    fn named(&self, symbol: Symbol) -> Option<Named> {
        match self.definition(symbol) {
            Definition::Outer(value) | Definition::Data(value) => Named::of(*value),
            Definition::Load(address, ty) => {
                Some(self.named(self.base(address)?)?.load_as(address.offset() as i64, Some(*ty)))
            }
            Definition::Number(other) | Definition::Pointer(other) => self.named(*other),
            Definition::Row(address) => Some(self.named(self.base(address)?)?.load(0)),
            _ => None,
        }
    }

    /// What a phrase calls the array at `base`.
    pub(crate) fn array_phrase(&self, base: &Base) -> String {
        let symbol = match base {
            Base::Flat(symbol) | Base::Rows(symbol, _) => Some(*symbol),
            Base::Alternating([first, _]) => self.base(first),
        };
        symbol.and_then(|it| self.name(it)).map_or("an array".into(), |name| format!("`{name}`"))
    }
}

impl Lifted<'_> {
    /// An input as the source spells it. For an address, this is its array.
    pub fn input_name(&self, input: InputId) -> Option<String> {
        match self.inputs.get(input.0)? {
            Operand::Value(value) | Operand::Slot(value) => name_of(*value),
            Operand::Poly(poly) | Operand::Rows { first: poly, .. } => {
                match self.algebra.base(poly) {
                    Some(base) => self.algebra.name(base),
                    None => self.algebra.describe(poly),
                }
            }
            _ => None,
        }
    }
}
