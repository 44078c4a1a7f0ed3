//! Libraries that ask at run time whether a view is contiguous.
//!
//! An iterator over a row is a slice if `stride == 1 || len <= 1`, and counts otherwise. The walk
//! takes such tests as a large view with odd strides would, and so meets the general code. The
//! model then guesses which strides are one, and the next walk meets the code for those.

use heddle_llvm::{Opcode, Value};

use super::{Truth, Walker};
use crate::algebra::{Condition, Definition, Symbol};

/// How far a stride may travel through phis on its way to a product.
const MOST_COPIES: usize = 3;

impl Walker<'_, '_> {
    /// `value == constant`, if that asks whether a stride or an extent is one.
    pub(super) fn unit_equality(&mut self, value: Value, constant: Value) -> Option<Truth> {
        constant.as_int().filter(|number| number.unsigned_abs() == 1)?;
        let symbol = self.extent_or_stride(value)?;
        if multiplies(value, 0) {
            let is_first = self.hints.tested_strides.is_empty();
            self.hints.are_new |= self.hints.tested_strides.insert(symbol) && is_first;
        } else if self.hints.tested_strides.is_empty() {
            return None;
        }
        let difference = self.difference(value, constant)?;
        let are_equal = self.algebra.is_zero(&difference.poly, 64);
        let are_equal = self.without_equalities(are_equal);
        let differ = self.algebra.not(are_equal.condition);
        let needs = self.need_condition(differ).and(&are_equal.needs).and(&difference.needs);
        Some(Truth { condition: Condition::FALSE, needs })
    }

    /// `a < b`, if that asks whether an extent is more than one.
    pub(super) fn unit_order(&mut self, a: Value, b: Value) -> Option<Truth> {
        let (extent, holds) = match (a.as_int(), b.as_int()) {
            _ if self.hints.tested_strides.is_empty() => return None,
            (Some(1), None) => (b, true),
            (None, Some(2)) => (a, false),
            _ => return None,
        };
        self.extent_or_stride(extent)?;
        let extent = self.signed(extent)?;
        let needs = self.need_at_least_zero(&(&extent.poly - 2)).and(&extent.needs);
        Some(Truth { condition: Condition::constant(holds), needs })
    }

    /// The symbol of `value`, if it could be a field of a view.
    fn extent_or_stride(&mut self, value: Value) -> Option<Symbol> {
        if self.hints.keeps_stride_tests || !value.ty().is_int() || value.ty().bits() != 64 {
            return None;
        }
        self.term(value).poly.as_symbol().filter(|&symbol| {
            !self.algebra.symbol_varies(symbol)
                && match self.algebra.definition(symbol) {
                    Definition::Outer(source) => !self.is_outer_counter(*source),
                    Definition::Load(..) => true,
                    _ => false,
                }
        })
    }

    fn is_outer_counter(&self, value: Value) -> bool {
        value.opcode() == Some(Opcode::Phi)
            && value.block().and_then(|block| self.survey.loop_headed_by(block)).is_some()
    }
}

fn multiplies(value: Value, copies: usize) -> bool {
    value.users().into_iter().any(|user| match user.opcode() {
        Some(Opcode::Mul) => true,
        Some(Opcode::Phi | Opcode::Select | Opcode::Freeze) => {
            copies < MOST_COPIES && multiplies(user, copies + 1)
        }
        _ => false,
    })
}
