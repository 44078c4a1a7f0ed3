//! Integers and addresses as polynomials in the counters.
//!
//! A form equals its value modulo the value's width. Where a narrow value is extended, the form
//! must also lie in that width's range. Either the IR promises so, or the guard is to test it.

use std::collections::BTreeMap;

use foldhash::HashMap;
use heddle_llvm::{Builder, IntPredicate, Opcode, TypeKind, Value};

use super::poly::{Atom, Poly};
use crate::iteration::Iteration;

/// A chain of arithmetic that is longer than this ends in an opaque value.
const DEEPEST: u32 = 200;

#[derive(Clone, Debug, Default)]
pub struct Form {
    pub poly: Poly,
    /// Whether the polynomial equals the value, read as signed, in the integers.
    pub is_exact: bool,
    /// For an address, the pointer that it is an offset from.
    pub base: Option<Value>,
    pub needs: Vec<Range>,
    /// A value inside it that is one of two others, and may be affine in either case.
    pub choice: Option<Value>,
}

/// What the guard tests: `low <= poly <= high` for all values of the counters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Range {
    pub poly: Poly,
    pub low: i64,
    pub high: i64,
}

pub struct Forms<'a> {
    iteration: &'a Iteration,
    pub atoms: Vec<Value>,
    numbers: HashMap<Value, u32>,
    pub inductions: HashMap<Value, Form>,
    known: HashMap<Value, Form>,
    /// The conditions that are taken to hold or not, which settle choices.
    decided: Vec<(Value, bool)>,
    /// The condition of each choice.
    conditions: HashMap<Value, Value>,
    depth: u32,
}

impl<'a> Forms<'a> {
    pub fn new(iteration: &'a Iteration) -> Self {
        Self {
            iteration,
            atoms: Vec::new(),
            numbers: HashMap::default(),
            inductions: HashMap::default(),
            known: HashMap::default(),
            decided: Vec::new(),
            conditions: HashMap::default(),
            depth: 0,
        }
    }

    pub fn atom(&mut self, value: Value) -> Atom {
        let number = *self.numbers.entry(value).or_insert(self.atoms.len() as u32);
        if number as usize == self.atoms.len() {
            self.atoms.push(value);
        }
        let is_fixed = self.iteration.is_invariant(value) || value.opcode() == Some(Opcode::Alloca);
        if is_fixed { Atom::Invariant(number) } else { Atom::Opaque(number) }
    }

    /// Drops the forms that were found before the latest inductions.
    pub fn forget(&mut self) {
        self.known.clear();
    }

    pub fn of(&mut self, value: Value) -> Form {
        if let Some(form) = self.inductions.get(&value).or_else(|| self.known.get(&value)) {
            return form.clone();
        }
        self.depth += 1;
        let derived = if self.depth < DEEPEST { self.derive(value) } else { Err(None) };
        self.depth -= 1;
        let form = match derived {
            Ok(form) if form.poly.is_modest() => form,
            other => Form {
                poly: Poly::atom(self.atom(value)),
                is_exact: true,
                base: value.ty().is_pointer().then_some(value),
                needs: Vec::new(),
                choice: other.err().flatten(),
            },
        };
        self.known.insert(value, form.clone());
        form
    }

    /// The form of `value` where the conditions are as `decided` says.
    pub fn given(&mut self, value: Value, decided: &[(Value, bool)]) -> Form {
        let known = std::mem::take(&mut self.known);
        self.decided = decided.to_vec();
        let form = self.of(value);
        self.decided.clear();
        self.known = known;
        form
    }

    /// The truth value that picks the first case of `choice`. It is added to the copy if need be.
    pub fn condition_of(&mut self, choice: Value) -> Value {
        if choice.opcode() == Some(Opcode::Select) {
            return choice.operand(0);
        }
        *self.conditions.entry(key(choice)).or_insert_with(|| {
            let builder = Builder::before(choice);
            if choice.opcode() == Some(Opcode::Phi) {
                let truth = builder.context().int_type(1);
                let phi = builder.phi(truth);
                let first = first_predecessor(choice);
                for (_, from) in choice.incoming() {
                    phi.add_incoming(truth.const_bits((from == first).into()), from);
                }
                return phi;
            }
            let predicate = match choice.intrinsic_name().as_deref() {
                Some("llvm.smax") => IntPredicate::Sgt,
                Some("llvm.umax") => IntPredicate::Ugt,
                Some("llvm.smin") => IntPredicate::Slt,
                _ => IntPredicate::Ult,
            };
            builder.icmp(predicate, choice.operand(0), choice.operand(1))
        })
    }

    /// Whether `condition` has been computed wherever `address` has.
    pub fn is_known_at(&self, condition: Value, address: Value) -> bool {
        let dominators = self.iteration.analyses.dominators(self.iteration.function());
        let is_in_same_block = condition.block() == address.block();
        is_in_same_block || dominators.value_dominates(condition, address)
    }

    /// The form of `value`, exact as a signed or an unsigned number.
    pub fn exact(&mut self, value: Value, is_signed: bool) -> Result<Form, Option<Value>> {
        let form = self.of(value);
        let bits = if value.ty().is_pointer() { 64 } else { value.ty().bits() };
        let most = i64::MAX >> (64 - bits);
        match is_signed {
            true if form.is_exact => Ok(form),
            true => form.within(!most, most),
            false => form.within(0, most.saturating_mul(2).saturating_add(1)),
        }
    }

    /// An error gives the choice that might help.
    fn derive(&mut self, value: Value) -> Result<Form, Option<Value>> {
        use Opcode::*;
        if let Some(number) = value.as_int() {
            return Ok(Form { poly: Poly::constant(number), is_exact: true, ..Form::default() });
        }
        let opcode = value.opcode().or(value.const_opcode()).ok_or(None)?;
        if value.ty().bits() == 1 || (value.is_constant() && opcode != GetElementPtr) {
            return Err(None);
        }
        let is_invariant = self.iteration.is_invariant(value);
        let second = (value.operand_count() == 2).then(|| value.operand(1).as_int()).flatten();
        let shift = second.filter(|it| (0..48).contains(it)).map(|it| 1_i64 << it).ok_or(None);
        let first = || value.operand(0);
        match opcode {
            Add | Sub | Or if opcode != Or || value.is_disjoint_or() => {
                let (left, right) = (self.of(first()), self.of(value.operand(1)));
                let sum =
                    if opcode == Sub { &left.poly - &right.poly } else { &left.poly + &right.poly };
                Ok(left.with(right, sum, value.has_nsw() || opcode == Or))
            }
            // The guard has this product at hand, and need not multiply it out.
            Mul if is_invariant && second.is_none() => Err(None),
            Mul | Shl => {
                let mut left = self.of(first());
                if opcode == Shl {
                    left = left.in_low_bits(value.ty().bits().saturating_sub(shift?.ilog2()));
                }
                let right = match opcode {
                    Mul => self.of(value.operand(1)),
                    _ => Form { poly: Poly::constant(shift?), is_exact: true, ..Form::default() },
                };
                let largest = left.poly.largest_factor().checked_mul(right.poly.largest_factor());
                largest.filter(|&it| it < 1 << 56).ok_or(None)?;
                let product = &left.poly * &right.poly;
                Ok(left.with(right, product, value.has_nsw()))
            }
            Xor if second == Some(-1) => {
                let form = self.of(first());
                Ok(Form { poly: &Poly::constant(-1) - &form.poly, ..form })
            }
            SExt | ZExt if first().ty().bits() > 1 => {
                let is_signed = opcode == SExt || value.extends_non_negative();
                let form = self.exact(first(), is_signed)?;
                // A size that wraps is simply another size.
                if is_invariant && !form.needs.is_empty() { Err(None) } else { Ok(form) }
            }
            GetElementPtr => self.address(value),
            _ if is_invariant => Err(None),
            Trunc | Freeze | PtrToInt => {
                let mut form = self.of(first());
                if opcode == Trunc {
                    form = form.in_low_bits(value.ty().bits());
                }
                Ok(Form { is_exact: false, base: form.base.filter(|_| opcode == Freeze), ..form })
            }
            // LLVM spells the extension of a truncated value as a mask, or as two shifts.
            And if second.is_some_and(|mask| {
                mask >= i32::MAX.into() && mask & mask.wrapping_add(1) == 0
            }) =>
            {
                let mask = second.unwrap_or_default();
                self.of(first()).in_low_bits(mask.count_ones()).within(0, mask)
            }
            AShr | LShr => {
                let (form, most) = (self.of(first()), i64::MAX >> (64 - value.ty().bits()));
                let poly = form.poly.divided(shift?).ok_or(form.choice)?;
                let most = most / shift?;
                Form { poly, ..form }.within(if opcode == AShr { !most } else { 0 }, most)
            }
            Select | Phi | Call | URem | SRem => self.case_of(value),
            _ => Err(None),
        }
    }

    fn address(&mut self, gep: Value) -> Result<Form, Option<Value>> {
        let layout = self.iteration.function().module().data_layout();
        let mut form = self.of(gep.operand(0));
        let mut ty = gep.gep_source_type().ok_or(None)?;
        for (position, index) in gep.operands().enumerate().skip(1) {
            if position > 1 && ty.kind() == TypeKind::Struct {
                let field = index.as_bits().ok_or(None)? as usize;
                form.poly = &form.poly + layout.field_offset(ty, field) as i64;
                ty = ty.parts()[field];
                continue;
            }
            if position > 1 {
                ty = ty.element().ok_or(None)?;
            }
            let index =
                if index.ty().bits() == 64 { self.of(index) } else { self.exact(index, true)? };
            let sum = &form.poly + &(&index.poly * layout.stride_bytes(ty) as i64);
            form = Form { base: form.base, ..form.with(index, sum, false) };
        }
        Ok(Form { is_exact: false, ..form })
    }

    /// The form of a choice that has been decided.
    fn case_of(&mut self, choice: Value) -> Result<Form, Option<Value>> {
        let is_remainder = matches!(choice.opcode(), Some(Opcode::URem | Opcode::SRem));
        let cases = match choice.opcode() {
            Some(Opcode::Select) => [choice.operand(1), choice.operand(2)],
            Some(Opcode::Phi) if choice.operand_count() == 2 && !self.is_header(choice) => {
                let is_in_order = choice.incoming()[0].1 == first_predecessor(choice);
                [!is_in_order, is_in_order].map(|index| choice.operand(index.into()))
            }
            _ if crate::calls::is_extreme(choice) => [choice.operand(0), choice.operand(1)],
            _ if is_remainder && !choice.operand(1).is_constant() => {
                [choice.operand(0), choice.operand(1)]
            }
            _ => return Err(None),
        };
        let condition = match choice.opcode() {
            Some(Opcode::Select) => Some(choice.operand(0)),
            _ => self.conditions.get(&key(choice)).copied(),
        };
        let decision = self.decided.iter().find(|it| Some(it.0) == condition);
        let &(_, is_first) = decision.ok_or(Some(choice))?;
        if !is_remainder {
            return Ok(self.of(cases[usize::from(!is_first)]));
        }
        // An index that wraps at most once: `i % n` is `i` or `i - n`.
        let [index, period] = [self.exact(cases[0], true)?, self.exact(cases[1], true)?];
        let spare = &(&(&period.poly * 2) - &index.poly) + -1;
        let poly = if is_first { index.poly.clone() } else { &index.poly - &period.poly };
        let mut form = index.within(0, i64::MAX)?.with(period, poly, true);
        form.needs.push(Range { poly: spare, low: 0, high: i64::MAX });
        Ok(form)
    }

    fn is_header(&self, phi: Value) -> bool {
        let block = phi.block().expect("a phi is in a block");
        let loops = self.iteration.analyses.loops(self.iteration.function());
        // A phi after a loop would bring that loop's counter out of its scope.
        let is_foreign = |(_, from)| loops.loop_of(from) != loops.loop_of(block);
        phi.incoming().into_iter().any(is_foreign)
    }
}

impl Range {
    /// The same tests, with one for all polynomials that differ by a constant.
    pub fn fewest<'a>(ranges: impl Iterator<Item = &'a Self>) -> Vec<Self> {
        let mut limits: BTreeMap<Poly, [i64; 2]> = BTreeMap::new();
        for Self { poly, low, high } in ranges {
            let offset = poly.constant_term();
            // A limit that no `i64` could meet stays beside its constant.
            let moved = [low, high].map(|&it| i128::from(it) - i128::from(offset));
            let [least, most] = [i64::MIN, i64::MAX].map(i128::from);
            let (poly, [low, high]) = match moved {
                [low, high] if offset != i64::MIN && low <= most && high >= least => {
                    (poly + -offset, [low.max(least) as i64, high.min(most) as i64])
                }
                _ => (poly.clone(), [*low, *high]),
            };
            let known = limits.entry(poly).or_insert([low, high]);
            *known = [known[0].max(low), known[1].min(high)];
        }
        limits.into_iter().map(|(poly, [low, high])| Self { poly, low, high }).collect()
    }
}

impl Form {
    /// The result of an operation on this and `other`.
    fn with(mut self, other: Self, poly: Poly, cannot_wrap: bool) -> Self {
        let new: Vec<Range> =
            other.needs.into_iter().filter(|it| !self.needs.contains(it)).collect();
        self.needs.extend(new);
        Self {
            poly,
            is_exact: cannot_wrap && self.is_exact && other.is_exact,
            base: None,
            needs: self.needs,
            choice: self.choice.or(other.choice),
        }
    }

    /// The simplest form with the same low `bits`. Where only those matter, LLVM may have cleared
    /// the others in a constant, so that -3 reads as 4294967293.
    fn in_low_bits(self, bits: u32) -> Self {
        // In a narrow type, a large constant is likely to be meant as it is.
        let unused = 64 - bits.max(31);
        let poly = self.poly.map_factors(|factor| factor << unused >> unused);
        Self { is_exact: self.is_exact && poly == self.poly, poly, ..self }
    }

    /// The same form, with a test that it lies in a range. Data cannot be tested in advance.
    pub fn within(mut self, low: i64, high: i64) -> Result<Self, Option<Value>> {
        match self.poly.as_constant() {
            Some(number) if (low..=high).contains(&number) => {}
            None if !self.poly.atoms().any(|atom| matches!(atom, Atom::Opaque(_))) => {
                self.needs.push(Range { poly: self.poly.clone(), low, high })
            }
            _ => return Err(self.choice),
        }
        Ok(Self { is_exact: true, ..self })
    }
}

/// The phis of one block share a condition.
fn key(choice: Value) -> Value {
    let block = choice.block().filter(|_| choice.opcode() == Some(Opcode::Phi));
    block.map_or(choice, heddle_llvm::Block::as_value)
}

fn first_predecessor(phi: Value) -> heddle_llvm::Block {
    phi.block().expect("a phi is in a block").predecessors()[0]
}
