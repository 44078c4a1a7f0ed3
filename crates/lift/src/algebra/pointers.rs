//! Pointers and the integers that they convert to. Keeping the two apart leaves each address one
//! base, also in `row + (end - begin)`.

use heddle_llvm::Type;

use super::{Algebra, Definition, Poly};

impl Algebra<'_> {
    /// `poly` as a value of type `ty`; none if it is a sum with no pointer in it, and `ty` is one.
    pub(crate) fn converted(&mut self, poly: &Poly, ty: Type) -> Option<Poly> {
        if ty.is_pointer() { self.as_pointer(poly) } else { Some(self.as_number(poly)) }
    }

    /// `poly` with a number for each pointer. Rows stay, so that their differences are lengths.
    pub(crate) fn as_number(&mut self, poly: &Poly) -> Poly {
        poly.map(|symbol| match self.definition(symbol).clone() {
            _ if !self.is_pointer(symbol) => symbol.into(),
            Definition::Pointer(number) => number.into(),
            Definition::Choice(test, yes, no) => {
                let (yes, no) = (self.as_number(&yes), self.as_number(&no));
                self.choice(test, yes, no)
            }
            _ if self.symbol_varies(symbol) => symbol.into(),
            _ => self.symbol(Definition::Number(symbol)).into(),
        })
    }

    pub(crate) fn as_pointer(&mut self, poly: &Poly) -> Option<Poly> {
        if self.base(poly).is_some() {
            return Some(poly.clone());
        }
        let Some(symbol) = poly.as_symbol() else {
            // The sum may lie in another object, so its base is a pointer of unknown origin.
            let is_number = |it: &_| matches!(self.definition(*it), Definition::Number(_));
            let [number] = poly.symbols().filter(is_number).collect::<Vec<_>>()[..] else {
                return None;
            };
            let is_start = poly.slope(number) == 1.into();
            return is_start.then(|| poly - number + self.symbol(Definition::Pointer(number)));
        };
        match self.definition(symbol).clone() {
            Definition::Number(pointer) => Some(pointer.into()),
            Definition::Choice(test, yes, no) => {
                let (yes, no) = (self.as_pointer(&yes)?, self.as_pointer(&no)?);
                Some(self.choice(test, yes, no))
            }
            _ if self.symbol_varies(symbol) => None,
            _ => Some(self.symbol(Definition::Pointer(symbol)).into()),
        }
    }
}
