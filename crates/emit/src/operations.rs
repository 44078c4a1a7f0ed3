//! The nodes of a statement as LLVM instructions. A value that is the same in all lanes stays a
//! scalar.

use heddle_llvm::{FastMath, FloatPredicate, IntPredicate, Opcode, Type, TypeKind, Value};
use heddle_scop::{Affine, Binary, Cast, Comparison, Errno, FunctionId, Node, Operation, ValueId};

use crate::generator::{Generator, llvm_type};
use crate::program::{LANE, Unrolling};
use crate::work::{Point, in_lane};

impl Generator<'_> {
    pub fn value(&mut self, point: &mut Point<'_>, id: ValueId) -> Value {
        if let Some(&known) = point.values.get(&id) {
            return known;
        }
        let node = &point.work.statement.values[id];
        let value = if point.work.sources.contains_key(&id) {
            self.read(point, id, node)
        } else {
            let operands: Vec<Value> =
                node.operands.iter().map(|&o| self.value(point, o)).collect();
            let when = node.when.map(|when| self.value(point, when));
            match node.operation {
                Operation::Call { member, .. } => {
                    self.members(point, id, &operands, when)[member.unwrap_or(0) as usize]
                }
                _ => self.compute(point, node, operands, when),
            }
        };
        point.values.insert(id, value);
        value
    }

    fn read(&mut self, point: &mut Point<'_>, id: ValueId, node: &Node) -> Value {
        let source = &point.work.sources[&id];
        if let Some((row, first_lane)) = point.row.zip(point.first_lane)
            && self.columns.handles(source)
        {
            return self.column(source, row, first_lane, llvm_type(self.context, node.ty));
        }
        // Scratch storage may be read wherever its statement runs.
        let is_users = self.unit.scop.arrays.get(source.array.0).is_some();
        let when = node.when.filter(|_| is_users).map(|when| self.value(point, when));
        let (element, ty) = (self.element(point, source), llvm_type(self.context, node.ty));
        match when {
            Some(uniform) if uniform.ty().lanes().is_none() => {
                let runs =
                    self.active(point.mask.map(|mask| self.any(mask)), when).unwrap_or(uniform);
                self.values_if(runs, false, |g| vec![g.load(&element, ty, point.mask, true)])[0]
            }
            _ => self.load(&element, ty, self.active(point.mask, when), when.is_none()),
        }
    }

    fn compute(
        &self,
        point: &Point<'_>,
        node: &Node,
        mut operands: Vec<Value>,
        when: Option<Value>,
    ) -> Value {
        use Binary::{SDiv, SRem, UDiv, URem};
        let builder = &self.builder;
        if let Operation::Binary(SDiv | SRem | UDiv | URem) = node.operation
            && let Some(active) = self.active(point.mask, when)
        {
            let [active, dividend, divisor] = self.alike([active, operands[0], operands[1]]);
            operands = vec![dividend, builder.select(active, divisor, divisor.ty().const_int(1))];
        }
        let mut operands = self.alike(operands);
        let scalar = llvm_type(self.context, node.ty);
        let lanes = operands.first().and_then(|operand| operand.ty().lanes());
        let ty = lanes.map_or(scalar, |lanes| scalar.vector(lanes));
        let value = match &node.operation {
            Operation::Constant(0) => return ty.null(),
            Operation::Constant(bits) if ty.is_pointer() => {
                return builder.cast(
                    Opcode::IntToPtr,
                    self.context.int_type(64).const_bits(*bits),
                    ty,
                );
            }
            Operation::Constant(bits) => return ty.const_bits(*bits),
            Operation::Input(input) => return self.frame.inputs[input.0],
            Operation::Index(position) => {
                return self.index_in_lanes(&point.localize(position), ty);
            }
            Operation::Binary(operator) => {
                builder.binary(opcode(*operator), operands[0], operands[1])
            }
            Operation::Negate => builder.fneg(operands[0]),
            Operation::Compare(comparison) => self.compare(*comparison, operands[0], operands[1]),
            Operation::Cast(cast) => self.cast(*cast, operands[0], ty),
            Operation::Select => builder.select(operands[0], operands[1], operands[2]),
            Operation::Freeze => builder.freeze(operands[0]),
            Operation::Intrinsic(name) => {
                if ["llvm.abs", "llvm.ctlz", "llvm.cttz"].contains(&name.as_str()) {
                    operands.push(self.truth(false));
                }
                builder.intrinsic(name, &[ty], &operands)
            }
            Operation::Read(_) | Operation::Call { .. } => unreachable!("`value` handles these"),
        };
        if node.fast_math.0 == 0 { value } else { value.with_fast_math(FastMath(node.fast_math.0)) }
    }

    fn index_in_lanes(&self, position: &Affine, ty: Type) -> Value {
        let first = self.builder.int_cast(self.index(&in_lane(position, 0)), ty, true);
        if position.slope(LANE) == 0 {
            return first;
        }
        let step =
            |lane: i64| self.builder.int_cast(self.int(position.slope(LANE) * lane), ty, true);
        let steps: Vec<Value> = (0..self.tile.width).map(step).collect();
        self.builder.binary(Opcode::Add, self.broadcast(first), Value::const_vector(&steps))
    }

    /// The members of a call's result; nodes that differ only in their member share one call.
    fn members(
        &mut self,
        point: &mut Point<'_>,
        id: ValueId,
        operands: &[Value],
        when: Option<Value>,
    ) -> Vec<Value> {
        let identity = |id: ValueId| {
            let node = &point.work.statement.values[id];
            let Operation::Call { function, member, rare } = node.operation else {
                unreachable!("only calls have members")
            };
            (function, member.is_some(), rare, &node.operands, node.when)
        };
        if let Some((_, members)) =
            point.calls.iter().find(|(made, _)| identity(*made) == identity(id))
        {
            return members.clone();
        }
        let (function, is_pair, is_rare, ..) = identity(id);
        let call = |generator: &mut Self, arguments: &[Value]| {
            generator.call(function, arguments, is_pair)
        };
        let is_uniform = operands.iter().all(|operand| operand.ty().lanes().is_none());
        let members = match self.active(point.mask, when) {
            None if is_uniform => call(self, operands),
            None => {
                let lanes = (0..self.tile.width).map(|lane| {
                    let arguments: Vec<Value> =
                        operands.iter().map(|&o| self.lane(o, lane)).collect();
                    call(self, &arguments)
                });
                let lanes: Vec<Vec<Value>> = lanes.collect();
                let member =
                    |m: usize| self.vector_of(&lanes.iter().map(|l| l[m]).collect::<Vec<_>>());
                (0..lanes[0].len()).map(member).collect()
            }
            Some(active) => self.values_if(self.any(active), is_rare, |generator| {
                if is_uniform {
                    call(generator, operands)
                } else {
                    generator.lane_by_lane(active, operands, call)
                }
            }),
        };
        point.calls.push((id, members.clone()));
        members
    }

    /// Calls in a loop over the active lanes, which keeps this slow path small.
    fn lane_by_lane(
        &mut self,
        active: Value,
        operands: &[Value],
        call: impl Fn(&mut Self, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let mut slots: Vec<(Value, Type)> = Vec::new();
        let latch = self.count(self.int(0), self.int(self.tile.width - 1), |generator, lane| {
            let pick =
                |g: &Self, value: Value| g.builder.extract_element_at(g.broadcast(value), lane);
            generator.when(pick(generator, active), |generator| {
                let arguments: Vec<Value> = operands.iter().map(|&o| pick(generator, o)).collect();
                for member in call(generator, &arguments) {
                    let ty = member.ty().vector(generator.tile.width as u32);
                    let (slot, builder) = (generator.stack_slot(ty), &generator.builder);
                    builder.store(
                        builder.insert_element_at(builder.load(ty, slot, 1), member, lane),
                        slot,
                        1,
                    );
                    slots.push((slot, ty));
                }
            });
        });
        self.mark_loop(latch, Unrolling::None, None);
        slots.into_iter().map(|(slot, ty)| self.builder.load(ty, slot, 1)).collect()
    }

    fn call(&mut self, function: FunctionId, arguments: &[Value], is_pair: bool) -> Vec<Value> {
        if self.unit.scop[function].errno == Errno::MaySet {
            self.reuses_below = usize::MAX;
        }
        let result =
            self.mark_group(self.builder.call(self.unit.site.callees[function.0], arguments));
        match result.ty().kind() {
            _ if !is_pair => vec![result],
            TypeKind::Vector => [0, 1].map(|m| self.builder.extract_element(result, m)).to_vec(),
            _ => [0, 1].map(|m| self.builder.extract_value(result, m)).to_vec(),
        }
    }

    fn compare(&self, comparison: Comparison, left: Value, right: Value) -> Value {
        let int = |predicate| self.builder.icmp(predicate, left, right);
        let float = |predicate| self.builder.fcmp(predicate, left, right);
        match comparison {
            Comparison::Eq => int(IntPredicate::Eq),
            Comparison::Ne => int(IntPredicate::Ne),
            Comparison::Slt => int(IntPredicate::Slt),
            Comparison::Sle => int(IntPredicate::Sle),
            Comparison::Sgt => int(IntPredicate::Sgt),
            Comparison::Sge => int(IntPredicate::Sge),
            Comparison::Ult => int(IntPredicate::Ult),
            Comparison::Ule => int(IntPredicate::Ule),
            Comparison::Ugt => int(IntPredicate::Ugt),
            Comparison::Uge => int(IntPredicate::Uge),
            Comparison::FOeq => float(FloatPredicate::Oeq),
            Comparison::FOne => float(FloatPredicate::One),
            Comparison::FOlt => float(FloatPredicate::Olt),
            Comparison::FOle => float(FloatPredicate::Ole),
            Comparison::FOgt => float(FloatPredicate::Ogt),
            Comparison::FOge => float(FloatPredicate::Oge),
            Comparison::FOrd => float(FloatPredicate::Ord),
            Comparison::FUeq => float(FloatPredicate::Ueq),
            Comparison::FUne => float(FloatPredicate::Une),
            Comparison::FUlt => float(FloatPredicate::Ult),
            Comparison::FUle => float(FloatPredicate::Ule),
            Comparison::FUgt => float(FloatPredicate::Ugt),
            Comparison::FUge => float(FloatPredicate::Uge),
            Comparison::FUno => float(FloatPredicate::Uno),
        }
    }

    fn cast(&self, cast: Cast, operand: Value, to: Type) -> Value {
        let plain = |opcode| self.builder.cast(opcode, operand, to);
        let saturating = |name| self.builder.intrinsic(name, &[to, operand.ty()], &[operand]);
        match cast {
            Cast::Trunc => plain(Opcode::Trunc),
            Cast::ZExt => plain(Opcode::ZExt),
            Cast::SExt => plain(Opcode::SExt),
            Cast::FpTrunc => plain(Opcode::FPTrunc),
            Cast::FpExt => plain(Opcode::FPExt),
            Cast::FpToSi => plain(Opcode::FPToSI),
            Cast::FpToUi => plain(Opcode::FPToUI),
            Cast::SiToFp => plain(Opcode::SIToFP),
            Cast::UiToFp => plain(Opcode::UIToFP),
            Cast::Bitcast => plain(Opcode::BitCast),
            Cast::FpToSiSaturating => saturating("llvm.fptosi.sat"),
            Cast::FpToUiSaturating => saturating("llvm.fptoui.sat"),
        }
    }
}

fn opcode(operator: Binary) -> Opcode {
    match operator {
        Binary::Add => Opcode::Add,
        Binary::Sub => Opcode::Sub,
        Binary::Mul => Opcode::Mul,
        Binary::SDiv => Opcode::SDiv,
        Binary::UDiv => Opcode::UDiv,
        Binary::SRem => Opcode::SRem,
        Binary::URem => Opcode::URem,
        Binary::Shl => Opcode::Shl,
        Binary::LShr => Opcode::LShr,
        Binary::AShr => Opcode::AShr,
        Binary::And => Opcode::And,
        Binary::Or => Opcode::Or,
        Binary::Xor => Opcode::Xor,
        Binary::FAdd => Opcode::FAdd,
        Binary::FSub => Opcode::FSub,
        Binary::FMul => Opcode::FMul,
        Binary::FDiv => Opcode::FDiv,
        Binary::FRem => Opcode::FRem,
    }
}
