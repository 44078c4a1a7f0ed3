//! Instructions, polynomials and conditions as the nodes of a statement.

use heddle_llvm::{FloatPredicate, IntPredicate, Opcode, Value};
use heddle_scop::{
    Binary, Cast, Comparison, Errno, FastMath, Function, FunctionId, Node, Operation, Type, ValueId,
};

use super::bytes::holder;
use super::lanes::{Lane, lane_type};
use super::statements::{Site, Statements};
use super::{Modeler, model_type};
use crate::algebra::{Condition, Definition, Literal, Poly, Symbol};
use crate::calls::{Call, classify, is_square_root};
use crate::names::name_of;
use crate::walk::{Edge, NeedKind, Place, incoming};
use crate::{Obstacle, Operand, Rejection};

pub(super) type Built = Result<ValueId, Rejection>;

/// Counters and parameters stay below 2^48, so sums with such factors do not wrap.
const GREATEST_FACTOR: i128 = 1 << 10;

impl Statements<'_, '_, '_> {
    /// The node that a scalar is in the segment of `site`.
    pub(super) fn value(&mut self, value: Value, site: &Site) -> Built {
        self.lane((value, 0), site)
    }

    pub(super) fn lane(&mut self, lane: Lane, site: &Site) -> Built {
        if let Some(&known) = self.nodes.get(&(site.segment, lane)) {
            return Ok(known);
        }
        let node = match self.homes.get(&lane.0).cloned() {
            None if lane
                .0
                .block()
                .is_some_and(|block| self.modeler.trace.blocks.contains(&block)) =>
            {
                return Err(Obstacle::OpaqueCall.at(lane.0));
            }
            None => self.outer(lane, site)?,
            Some(home) => match self.closed_form(lane.0, &home, site)? {
                Some(node) => node,
                None if home.segment == site.segment => self.instruction(lane, &home)?,
                None => self.imported(lane, &home, site)?,
            },
        };
        self.nodes.insert((site.segment, lane), node);
        Ok(node)
    }

    /// The value that `phi` takes from whichever of `edges` is followed.
    pub(super) fn merged(&mut self, (phi, lane): Lane, edges: &[Edge], site: &Site) -> Built {
        let (last, others) = edges.split_last().expect("a block is reached by an edge");
        let mut merged = self.lane((incoming(phi, last.from), lane), site)?;
        for edge in others.iter().rev() {
            let arm = self.lane((incoming(phi, edge.from), lane), site)?;
            if arm != merged {
                let taken = self.residue(edge.condition, site);
                let taken = self.truth(taken, site)?;
                merged = self.select(taken, arm, merged, site);
            }
        }
        Ok(merged)
    }

    /// The low 64 bits of `poly`.
    pub(super) fn integer(&mut self, poly: &Poly, culprit: Value, site: &Site) -> Built {
        let algebra = &self.modeler.algebra;
        let index = poly.filter(|monomial, factor| match monomial.factors() {
            [] => factor.abs() < 1 << 40,
            &[only] => algebra.is_counter(only) && factor.abs() <= GREATEST_FACTOR,
            _ => false,
        });
        let mut sum = (!index.is_zero()).then(|| self.index(&index, Type::INDEX, site));
        for (varying, factor) in self.modeler.algebra.by_varying(&(poly - index)) {
            let mut product = (factor != 1.into() || varying.factors().is_empty())
                .then(|| self.invariant(factor, site));
            for &symbol in varying.factors() {
                let next = self.symbol(symbol, culprit, site)?;
                product = Some(
                    product.map_or(next, |product| self.binary(Binary::Mul, product, next, site)),
                );
            }
            let product = product.expect("a term has a factor");
            sum = Some(sum.map_or(product, |sum| self.binary(Binary::Add, sum, product, site)));
        }
        Ok(sum.unwrap_or_else(|| self.constant(0, Type::INDEX, site)))
    }

    pub(super) fn truth(&mut self, condition: Condition, site: &Site) -> Built {
        let Some((literal, yes, no)) = self.modeler.algebra.decision(condition) else {
            return Ok(self.constant((condition == Condition::TRUE).into(), Type::BOOL, site));
        };
        let culprit = self.modeler.trace.blocks[0].terminator().expect("a block ends");
        let test = match literal.clone() {
            Literal::AtLeastZero(poly) => {
                let room = self.exact_integer(&poly, culprit, site)?;
                let zero = self.constant(0, Type::INDEX, site);
                self.compare(Comparison::Sge, room, zero, site)
            }
            Literal::Zero(..) => return Err(Obstacle::UnsupportedOperation.into()),

            Literal::Data(value, 1) if value.ty().bits() == 1 => self.value(value, site)?,
            Literal::Data(value, bits) => {
                let (subject, ty) = (self.value(value, site)?, model_type(value.ty(), value)?);
                let case = self.constant(bits, ty, site);
                self.compare(Comparison::Eq, subject, case, site)
            }
        };
        if (yes, no) == (Condition::TRUE, Condition::FALSE) {
            return Ok(test);
        }
        let (yes, no) = (self.truth(yes, site)?, self.truth(no, site)?);
        Ok(self.select(test, yes, no, site))
    }

    /// An element of type `ty` in which every byte is `byte`.
    pub(super) fn repeated_byte(&mut self, byte: Value, ty: Type, site: &Site) -> Built {
        let ones = 0x0101_0101_0101_0101 >> (64 - 8 * ty.bytes());
        if let Some(byte) = byte.as_bits() {
            return Ok(self.constant(byte * ones, ty, site));
        }
        let wide = Type::Integer(8 * ty.bytes() as u32);
        let byte = self.value(byte, site)?;
        let (byte, ones) =
            (self.cast(Cast::ZExt, byte, wide, site), self.constant(ones, wide, site));
        let element = self.binary(Binary::Mul, byte, ones, site);
        Ok(self.reinterpreted(element, ty, site))
    }

    pub(super) fn node(
        &mut self,
        operation: Operation,
        operands: &[ValueId],
        ty: Type,
        site: &Site,
    ) -> ValueId {
        self.segments[site.segment].values.add(Node::new(operation, operands, ty))
    }

    pub(super) fn constant(&mut self, bits: u64, ty: Type, site: &Site) -> ValueId {
        self.node(Operation::Constant(bits), &[], ty, site)
    }

    pub(super) fn reinterpreted(&mut self, value: ValueId, ty: Type, site: &Site) -> ValueId {
        self.cast(Cast::Bitcast, value, ty, site)
    }

    fn outer(&mut self, (value, lane): Lane, site: &Site) -> Built {
        let ty = lane_type(value, value)?;
        let value = value.const_element(lane).unwrap_or(value);
        let operand = if value.ty().lanes().is_some() {
            Operand::Lane(value, lane)
        } else {
            Operand::Value(value)
        };
        if let Some(bits) =
            value.as_bits().or((value.is_undefined() && ty != Type::Pointer).then_some(0))
        {
            return Ok(self.constant(bits, ty, site));
        }
        let input = self.modeler.model.input(operand, ty, || name_of(value).unwrap_or("x".into()));
        Ok(self.node(Operation::Input(input), &[], ty, site))
    }

    /// `value` as a function of the counters, where that spares a temporary or a load.
    fn closed_form(
        &mut self,
        value: Value,
        home: &Site,
        site: &Site,
    ) -> Result<Option<ValueId>, Rejection> {
        let Modeler { trace, algebra, .. } = &mut *self.modeler;
        let opcode = value.opcode();
        if let Some(truth) = trace.truths.get(&value).cloned() {
            let is_worth = algebra.data_in(truth.condition).is_none()
                && matches!(opcode, Some(Opcode::ICmp | Opcode::Phi));
            let polys = algebra.polys_of(truth.condition);
            let is_simple = |literal: &&Literal| match literal {
                Literal::AtLeastZero(poly) => algebra.varies(poly) && algebra.is_affine(poly),
                _ => false,
            };
            let is_simple = algebra.literals_of(truth.condition).iter().all(is_simple);
            if !is_worth
                || !is_simple
                || !polys.iter().all(|poly| self.modeler.loads_are_hoisted(poly))
            {
                return Ok(None);
            }
            let Modeler { trace, algebra, .. } = &mut *self.modeler;
            trace.commit(algebra, &truth.needs, &home.place);
            let condition = trace.condition_seen_from(algebra, truth.condition, &site.place.loops);
            return self.truth(condition, site).map(Some);
        }
        let Some(term) = trace.terms.get(&value).cloned() else { return Ok(None) };
        if term
            .poly
            .as_symbol()
            .is_some_and(|symbol| *algebra.definition(symbol) == Definition::Data(value))
            || value.ty().is_pointer()
            || holder(value.ty()).is_some()
        {
            return Ok(None);
        }
        let is_row = |leaf| matches!(algebra.definition(leaf), Definition::Row(_));
        let is_forwarded = trace.forwarded.contains(&value);
        let is_phi = opcode == Some(Opcode::Phi) && !algebra.is_data(&term.poly);
        let is_free = !algebra.is_data(&term.poly)
            && !algebra.leaves(&term.poly).into_iter().any(is_row)
            && algebra.is_affine(&term.poly)
            && term.needs.iter().all(|need| trace.is_committed(need));
        let is_invariant = !algebra.varies(&term.poly);
        let is_hoisted = self.modeler.loads_are_hoisted(&term.poly);
        let is_wanted = is_phi || (is_free && (!is_invariant || opcode == Some(Opcode::Load)));
        if !is_forwarded && (!is_hoisted || !is_wanted) {
            return Ok(None);
        }
        let Modeler { trace, algebra, .. } = &mut *self.modeler;
        trace.commit(algebra, &term.needs, &home.place);
        let poly = trace.seen_from(algebra, &term.poly, &site.place.loops);
        let (wide, ty) = (self.integer(&poly, value, site)?, model_type(value.ty(), value)?);
        Ok(Some(match self.segments[site.segment].values[wide].operation.clone() {
            index @ Operation::Index(_) => self.node(index, &[], ty, site),
            _ => self.cast(Cast::Trunc, wide, ty, site),
        }))
    }

    fn instruction(&mut self, (value, lane): Lane, site: &Site) -> Built {
        if let Some(moved) = self.moved((value, lane), site)? {
            return Ok(moved);
        }
        let unsupported = Obstacle::UnsupportedOperation.at(value);
        let opcode = value.opcode().ok_or(unsupported)?;
        let ty = lane_type(value, value)?;
        if let Some(node) = self.packed_operation(value, ty, site) {
            return Ok(self.unpacked(node?, site));
        }
        let operation = match opcode {
            Opcode::Phi if let Some(&source) = self.carried.sources.get(&value) => {
                return self.variable((source, lane), site);
            }
            Opcode::Phi => {
                return match self.joins.get(&value.block().ok_or(unsupported)?).cloned() {
                    Some(edges) => self.merged((value, lane), &edges, site),
                    None => self.variable((value, lane), site),
                };
            }
            Opcode::Load if !self.modeler.trace.forwarded.contains(&value) => {
                return self.load((value, lane), site);
            }
            Opcode::Call => return self.call(value, value.ty().lanes().map(|_| lane), ty, site),
            Opcode::ExtractValue
                if value.operand(0).is_call()
                    && value.operand(0).ty().parts() == [value.ty(); 2]
                    && value.ty().lanes().is_none() =>
            {
                let call = value.operand(0);
                let home = self
                    .homes
                    .get(&call)
                    .filter(|home| home.segment == site.segment)
                    .ok_or(unsupported)?
                    .clone();
                return self.call(call, Some(value.indices()[0]), ty, &home);
            }
            Opcode::FNeg => Operation::Negate,
            Opcode::Select => Operation::Select,
            Opcode::Freeze => Operation::Freeze,
            Opcode::ICmp | Opcode::FCmp => {
                Operation::Compare(comparison(value).ok_or(unsupported)?)
            }
            _ => (binary(opcode).map(Operation::Binary).or(cast(opcode).map(Operation::Cast)))
                .ok_or(unsupported)?,
        };
        let operands = self.operands(value.operands(), (value, lane), site)?;
        let may_trap = matches!(opcode, Opcode::SDiv | Opcode::UDiv | Opcode::SRem | Opcode::URem)
            && !value.is_speculatable();
        let when = if may_trap || operation.has_domain() { self.when(site)? } else { None };
        let node = Node { operation, operands, ty, fast_math: FastMath(value.fast_math().0), when };
        let node = self.segments[site.segment].values.add(node);
        Ok(self.unpacked(node, site))
    }

    fn operands(
        &mut self,
        operands: impl Iterator<Item = Value>,
        (user, lane): Lane,
        site: &Site,
    ) -> Result<Vec<ValueId>, Rejection> {
        let nodes = operands.map(|operand| {
            lane_type(operand, user)?;
            self.lane((operand, operand.ty().lanes().map_or(0, |_| lane)), site)
        });
        nodes.collect()
    }

    fn call(&mut self, call: Value, member: Option<u32>, ty: Type, site: &Site) -> Built {
        let mut arguments = call.arguments();
        let fast_math = FastMath(call.fast_math().0);
        let (callee, error) = match classify(call) {
            Call::Elementwise(name) => {
                if matches!(name.as_str(), "llvm.abs" | "llvm.ctlz" | "llvm.cttz") {
                    arguments.pop();
                }
                let operands =
                    self.operands(arguments.into_iter(), (call, member.unwrap_or(0)), site)?;
                let operation = match name.as_str() {
                    "llvm.fptosi.sat" => Operation::Cast(Cast::FpToSiSaturating),
                    "llvm.fptoui.sat" => Operation::Cast(Cast::FpToUiSaturating),
                    _ => Operation::Intrinsic(name),
                };
                let when = if operation.has_domain() { self.when(site)? } else { None };
                let node = Node { operation, operands, ty, fast_math, when };
                return Ok(self.segments[site.segment].values.add(node));
            }
            Call::Pure(..) if self.modeler.is_safe_root(call) => {
                let operand = self.value(arguments[0], site)?;
                let root = Node::new(Operation::Intrinsic("llvm.sqrt".into()), &[operand], ty);
                let when = self.when(site)?;
                return Ok(self.segments[site.segment].values.add(Node { when, ..root }));
            }
            Call::Pure(callee, error)
                if arguments.iter().all(|argument| argument.ty().lanes().is_none()) =>
            {
                (callee, error)
            }
            _ => return Err(Obstacle::UnsupportedOperation.at(call)),
        };
        let operands = self.operands(arguments.into_iter(), (call, 0), site)?;
        let model = &mut self.modeler.model;
        let (index, is_new) = model.callees.insert_full(callee);
        let name = callee.name();
        if is_new {
            let errno = if error.is_some() { Errno::MaySet } else { Errno::Untouched };
            model.scop.functions.push(Function { name: name.clone(), errno });
        }
        let mut when = self.when(site)?;
        let mut rare = when.is_some() && name.starts_with("__mul");
        let mut root = None;
        // The instruction gives the library's result; only a negative operand needs the call.
        if error.is_some() && is_square_root(call) {
            let zero = self.constant(0, ty, site);
            let (fails, never) = (
                self.compare(Comparison::FOlt, operands[0], zero, site),
                self.constant(0, Type::BOOL, site),
            );
            when = Some(when.map_or(fails, |when| self.select(when, fails, never, site)));
            root = Some(self.node(Operation::Intrinsic("llvm.sqrt".into()), &operands, ty, site));
            rare = true;
        }
        let operation = Operation::Call { function: FunctionId(index), member, rare };
        let result = self.segments[site.segment].values.add(Node {
            operation,
            operands,
            ty,
            fast_math,
            when,
        });
        Ok(root.unwrap_or(result))
    }

    /// `poly` where its sign matters: the guard keeps parameters small enough for no sum to wrap.
    fn exact_integer(&mut self, poly: &Poly, culprit: Value, site: &Site) -> Built {
        if poly.magnitude() > 1 << 40 {
            return Err(Obstacle::UnsupportedOperation.into());
        }
        if self.modeler.is_index(poly) {
            return Ok(self.index(poly, Type::INDEX, site));
        }
        let factors = self.modeler.algebra.by_varying(poly).into_iter().map(|(_, factor)| factor);
        self.modeler.model.indices.extend(factors.filter(|factor| factor.degree() > 0));
        self.integer(poly, culprit, site)
    }

    fn symbol(&mut self, symbol: Symbol, culprit: Value, site: &Site) -> Built {
        Ok(match self.modeler.algebra.definition(symbol).clone() {
            Definition::Counter(..) => self.index(&symbol.into(), Type::INDEX, site),
            Definition::Data(value) if !value.ty().is_pointer() && holder(value.ty()).is_none() => {
                let narrow = self.value(value, site)?;
                self.cast(Cast::SExt, narrow, Type::INDEX, site)
            }
            Definition::Min(a, b) => {
                let operands = [
                    self.exact_integer(&a, culprit, site)?,
                    self.exact_integer(&b, culprit, site)?,
                ];
                self.node(Operation::Intrinsic("llvm.smin".into()), &operands, Type::INDEX, site)
            }
            Definition::Quotient(a, b) => self.division(&a, &b, false, culprit, site)?,
            Definition::Remainder(a, b) => self.division(&a, &b, true, culprit, site)?,
            Definition::Choice(test, yes, no) => {
                let test = self.truth(test, site)?;
                let (yes, no) =
                    (self.integer(&yes, culprit, site)?, self.integer(&no, culprit, site)?);
                self.select(test, yes, no, site)
            }
            _ => return Err(Obstacle::VaryingBase.at(culprit)),
        })
    }

    /// The quotient, rounded down, or the remainder of a division by a positive invariant.
    fn division(
        &mut self,
        dividend: &Poly,
        divisor: &Poly,
        is_remainder: bool,
        culprit: Value,
        site: &Site,
    ) -> Built {
        if let Some(power) = divisor.as_constant().filter(|constant| constant.count_ones() == 1) {
            let (operator, operand, dividend) = match is_remainder {
                // The normal form looks for the parity of one affine function.
                true if power == 2 && self.modeler.is_index(dividend) => {
                    (Binary::And, 1, self.index(dividend, Type::INDEX, site))
                }
                true => (Binary::And, (power - 1) as u64, self.integer(dividend, culprit, site)?),
                false => {
                    (Binary::AShr, power.ilog2().into(), self.integer(dividend, culprit, site)?)
                }
            };
            let operand = self.constant(operand, Type::INDEX, site);
            return Ok(self.binary(operator, dividend, operand, site));
        }
        let dividend = self.integer(dividend, culprit, site)?;
        let safe = self.modeler.algebra.max(divisor.clone(), 1.into());
        let (divisor, zero) = (self.invariant(safe, site), self.constant(0, Type::INDEX, site));
        let signed = self.binary(Binary::SRem, dividend, divisor, site);
        let is_negative = self.compare(Comparison::Slt, signed, zero, site);
        let raised = self.binary(Binary::Add, signed, divisor, site);
        let remainder = self.select(is_negative, raised, signed, site);
        if is_remainder {
            return Ok(remainder);
        }
        let multiple = self.binary(Binary::Sub, dividend, remainder, site);
        Ok(self.binary(Binary::SDiv, multiple, divisor, site))
    }

    fn invariant(&mut self, poly: Poly, site: &Site) -> ValueId {
        if let Some(constant) = poly.as_constant() {
            return self.constant(constant as u64, Type::INDEX, site);
        }
        let name = poly.as_symbol().and_then(|symbol| self.modeler.algebra.name(symbol));
        let input = self
            .modeler
            .model
            .input(Operand::Poly(poly), Type::INDEX, || name.unwrap_or("x".into()));
        self.node(Operation::Input(input), &[], Type::INDEX, site)
    }

    fn index(&mut self, poly: &Poly, ty: Type, site: &Site) -> ValueId {
        let affine = self.modeler.affine(poly, &site.place.loops);
        self.node(Operation::Index(affine), &[], ty, site)
    }

    pub(super) fn binary(
        &mut self,
        operator: Binary,
        left: ValueId,
        right: ValueId,
        site: &Site,
    ) -> ValueId {
        self.node(Operation::Binary(operator), &[left, right], self.type_of(left, site), site)
    }

    fn compare(
        &mut self,
        predicate: Comparison,
        left: ValueId,
        right: ValueId,
        site: &Site,
    ) -> ValueId {
        self.node(Operation::Compare(predicate), &[left, right], Type::BOOL, site)
    }

    fn select(&mut self, test: ValueId, yes: ValueId, no: ValueId, site: &Site) -> ValueId {
        self.node(Operation::Select, &[test, yes, no], self.type_of(yes, site), site)
    }

    pub(super) fn cast(&mut self, kind: Cast, value: ValueId, ty: Type, site: &Site) -> ValueId {
        match self.segments[site.segment].values[value].clone() {
            node if node.ty == ty => value,
            Node { operation: Operation::Constant(bits), .. } if kind == Cast::Bitcast => {
                self.constant(bits, ty, site)
            }
            Node { operation: Operation::Cast(Cast::Bitcast), operands, .. }
                if kind == Cast::Bitcast =>
            {
                self.cast(kind, operands[0], ty, site)
            }
            _ => self.node(Operation::Cast(kind), &[value], ty, site),
        }
    }

    pub(super) fn type_of(&self, value: ValueId, site: &Site) -> Type {
        self.segments[site.segment].values[value].ty
    }
}

impl Modeler<'_, '_> {
    /// Whether `call` takes the root of an invariant, whose sign the guard then tests.
    pub(super) fn is_safe_root(&mut self, call: Value) -> bool {
        let is_outer =
            |value: Value| value.block().is_none_or(|block| !self.trace.blocks.contains(&block));
        let is_safe = is_square_root(call) && is_outer(call.operand(0));
        if is_safe {
            let needs = self.trace.need(NeedKind::NotNegative(call.operand(0)), &Place::OUTSIDE);
            self.trace.commit(self.algebra, &needs, &Place::OUTSIDE);
        }
        is_safe
    }

    /// Whether the guard performs all the loads in `poly` anyway.
    pub(super) fn loads_are_hoisted(&self, poly: &Poly) -> bool {
        let is_hoisted = |leaf| {
            let mut needs = self.trace.committed.iter().map(|(id, _)| &self.trace.needs[*id].kind);
            needs.any(|kind| matches!(kind, NeedKind::Hoist { symbol, .. } if *symbol == leaf))
        };
        self.algebra.loads_in(poly).into_iter().all(is_hoisted)
    }
}

/// Maps the variants of one enumeration to those of another.
macro_rules! translate {
    ($subject:expr, $from:ident => $to:ident: $($old:ident $new:ident),*) => {
        match $subject {
            $($from::$old => Some($to::$new),)*
            #[allow(unreachable_patterns)]
            _ => None,
        }
    };
}

fn binary(opcode: Opcode) -> Option<Binary> {
    translate!(opcode, Opcode => Binary: Add Add, Sub Sub, Mul Mul, SDiv SDiv, UDiv UDiv, SRem SRem,
        URem URem, Shl Shl, LShr LShr, AShr AShr, And And, Or Or, Xor Xor, FAdd FAdd, FSub FSub,
        FMul FMul, FDiv FDiv)
}

fn cast(opcode: Opcode) -> Option<Cast> {
    translate!(opcode, Opcode => Cast: Trunc Trunc, ZExt ZExt, SExt SExt, FPTrunc FpTrunc,
        FPExt FpExt, FPToSI FpToSi, FPToUI FpToUi, SIToFP SiToFp, UIToFP UiToFp, BitCast Bitcast)
}

fn comparison(compare: Value) -> Option<Comparison> {
    if let Some(predicate) = compare.int_predicate() {
        return translate!(predicate, IntPredicate => Comparison: Eq Eq, Ne Ne, Slt Slt, Sle Sle,
            Sgt Sgt, Sge Sge, Ult Ult, Ule Ule, Ugt Ugt, Uge Uge);
    }
    translate!(compare.float_predicate()?, FloatPredicate => Comparison: Oeq FOeq, One FOne,
        Olt FOlt, Ole FOle, Ogt FOgt, Oge FOge, Ord FOrd, Ueq FUeq, Une FUne, Ult FUlt, Ule FUle,
        Ugt FUgt, Uge FUge, Uno FUno)
}
