//! From a syntax tree to a `Scop`.

use std::collections::BTreeMap;

use super::ParseError;
use super::syntax::{Expression, Item, ItemKind, type_named};
use crate::{
    Access, Affine, Array, ArrayId, Binary, Cast, Comparison, Errno, FastMath, Function,
    FunctionId, Input, InputId, Loop, LoopId, Node, Operation, Parameter, ParameterId, Scop,
    Statement, Storage, Store, Stride, Subscript, Type, ValueId, Values,
};

pub fn lower(items: &[Item]) -> Result<Scop, ParseError> {
    let mut builder = Builder::default();
    match builder.block(items, &Scope::default()) {
        Ok(()) => Ok(builder.scop),
        Err(message) => Err(ParseError { line: builder.line, message }),
    }
}

#[derive(Clone, Copy)]
enum Declared {
    Array(ArrayId, Type),
    Input(InputId),
}

/// What surrounds an item.
#[derive(Clone, Default)]
struct Scope {
    loops: Vec<LoopId>,
    domain: Vec<Affine>,
    /// The conditions that are not affine, outermost first.
    conditions: Vec<Expression>,
}

#[derive(Default)]
struct Builder {
    scop: Scop,
    declared: BTreeMap<String, Declared>,
    fast_math: FastMath,
    /// These four describe the statement being built.
    line: u32,
    loops: Vec<LoopId>,
    values: Values,
    when: Option<ValueId>,
}

impl Builder {
    fn block(&mut self, items: &[Item], scope: &Scope) -> Result<(), String> {
        for item in items {
            (self.line, self.loops) = (item.line, scope.loops.clone());
            match &item.kind {
                ItemKind::Declare { storage, ty, names } => {
                    names.iter().try_for_each(|name| self.declare(storage, *ty, name))?;
                }
                ItemKind::Assume(condition) => {
                    let constraints = self.constraints(condition);
                    self.scop.context.extend(constraints.ok_or("the assumption is not affine")?);
                }
                ItemKind::Reassociate => self.fast_math = FastMath(1),
                ItemKind::For { counter, lower, upper, body } => {
                    let mut inner = scope.clone();
                    let position = Affine::counter(scope.loops.len());
                    for lower in self.bounds(lower, "max")? {
                        inner.domain.push(position.clone() - lower);
                    }
                    for upper in self.bounds(upper, "min")? {
                        inner.domain.push(upper - position.clone() - 1);
                    }
                    inner.loops.push(LoopId(self.scop.loops.len()));
                    self.scop.loops.push(Loop { name: counter.clone(), line: item.line });
                    self.block(body, &inner)?;
                }
                ItemKind::If { condition, then, otherwise } => {
                    self.branch(condition, then, otherwise, scope)?;
                }
                ItemKind::Assign { targets, values } => self.assign(targets, values, scope)?,
            }
        }
        Ok(())
    }

    fn declare(&mut self, storage: &str, ty: Type, name: &Expression) -> Result<(), String> {
        let Expression::Element(name, extents) = name else { return Err("expected a name".into()) };
        if storage == "const" {
            let input = self.input(name.clone(), ty);
            self.declared.insert(name.clone(), Declared::Input(input));
            return Ok(());
        }
        let mut base = |suffix| self.input(format!("{name}{suffix}"), Type::Pointer);
        let storage = match storage {
            "local" => Storage::Temporary(ty),
            "effect" => Storage::Effect,
            "rows" => Storage::Rows(base("")),
            "alternating" => Storage::Alternating([base(".even"), base(".odd")]),
            _ => Storage::Flat(base("")),
        };
        let mut strides = Vec::new();
        let mut bytes = Some(ty.bytes());
        for (dimension, extent) in extents.iter().enumerate().rev() {
            let stride = match (storage, dimension, bytes) {
                (Storage::Temporary(_), ..) => break,
                (Storage::Rows(_) | Storage::Alternating(_), 0, _) => Stride::Constant(8),
                (_, _, Some(bytes)) => Stride::Constant(bytes),
                _ => Stride::Variable(self.parameter(&format!("{name}.stride{dimension}"))),
            };
            strides.insert(0, stride);
            bytes = bytes.zip(integer(extent)).map(|(bytes, extent)| bytes * extent);
        }
        self.declared.insert(name.clone(), Declared::Array(ArrayId(self.scop.arrays.len()), ty));
        self.scop.arrays.push(Array { name: name.clone(), storage, strides });
        Ok(())
    }

    fn branch(
        &mut self,
        condition: &Expression,
        then: &[Item],
        otherwise: &[Item],
        scope: &Scope,
    ) -> Result<(), String> {
        let (mut holds, mut fails) = (scope.clone(), scope.clone());
        let constraints = self.constraints(condition);
        if let Some(constraints) = constraints.filter(|all| all.len() == 1 || otherwise.is_empty())
        {
            fails.domain.push(constraints[0].negated_constraint());
            holds.domain.extend(constraints);
        } else {
            let mut condition = condition.clone();
            // The branch may overwrite what the condition reads, so it is evaluated only once.
            if !matches!((then, otherwise), ([Item { kind: ItemKind::Assign { .. }, .. }], [])) {
                let flag = Expression::Element(format!("if{}", self.scop.arrays.len()), Vec::new());
                self.declare("local", Type::BOOL, &flag)?;
                self.assign(std::slice::from_ref(&flag), &[condition], scope)?;
                condition = flag;
            }
            fails.conditions.push(Expression::Operator("!", vec![condition.clone()]));
            holds.conditions.push(condition);
        }
        self.block(then, &holds)?;
        self.block(otherwise, &fails)
    }

    fn assign(
        &mut self,
        targets: &[Expression],
        values: &[Expression],
        scope: &Scope,
    ) -> Result<(), String> {
        if targets.len() != values.len() {
            return Err("each target needs one value".into());
        }
        self.when = None;
        for condition in &scope.conditions {
            let inner = self.value(condition, Type::BOOL)?;
            self.when = Some(self.when.map_or(inner, |outer| self.both(outer, inner)));
        }
        let mut stores = Vec::new();
        for (target, value) in targets.iter().zip(values) {
            let (access, ty) = self.access(target)?;
            stores.push(Store { access, value: self.value(value, ty)?, when: self.when });
        }
        self.scop.statements.push(Statement {
            loops: scope.loops.clone(),
            domain: scope.domain.clone(),
            values: std::mem::take(&mut self.values),
            stores,
            line: self.line,
        });
        Ok(())
    }

    fn bounds(&mut self, bound: &Option<Expression>, combine: &str) -> Result<Vec<Affine>, String> {
        let parts = match bound {
            Some(Expression::Call(name, parts)) if name == combine => parts,
            other => other.as_slice(),
        };
        parts.iter().map(|part| self.affine(part).ok_or("the bound is not affine".into())).collect()
    }

    fn constraints(&mut self, condition: &Expression) -> Option<Vec<Affine>> {
        let Expression::Operator(sign, operands) = condition else { return None };
        let [left, right] = operands.as_slice() else { return None };
        if *sign == "&&" {
            return Some([self.constraints(left)?, self.constraints(right)?].concat());
        }
        let excess = self.affine(left)? - self.affine(right)?;
        match *sign {
            ">=" => Some(vec![excess]),
            ">" => Some(vec![excess - 1]),
            "<=" => Some(vec![-excess]),
            "<" => Some(vec![-excess - 1]),
            "==" => Some(vec![excess.clone(), -excess]),
            _ => None,
        }
    }

    fn affine(&mut self, expression: &Expression) -> Option<Affine> {
        match expression {
            Expression::Number(_) => integer(expression).map(Affine::constant),
            Expression::Element(name, subscripts) => {
                let is_truth = matches!(name.as_str(), "true" | "false");
                if !subscripts.is_empty() || self.declared.contains_key(name) || is_truth {
                    return None;
                }
                let depth = self.loops.iter().rposition(|&id| self.scop[id].name == *name);
                Some(depth.map_or_else(|| Affine::parameter(self.parameter(name)), Affine::counter))
            }
            Expression::Call(..) => None,
            Expression::Operator(sign, operands) => {
                let operands = operands.iter().map(|operand| self.affine(operand));
                match (*sign, operands.collect::<Option<Vec<_>>>()?.as_slice()) {
                    ("-", [only]) => Some(-only.clone()),
                    ("+", [left, right]) => Some(left.clone() + right.clone()),
                    ("-", [left, right]) => Some(left.clone() - right.clone()),
                    ("*", [left, right]) => match left.as_constant() {
                        Some(factor) => Some(right.clone() * factor),
                        None => Some(left.clone() * right.as_constant()?),
                    },
                    _ => None,
                }
            }
        }
    }

    fn access(&mut self, element: &Expression) -> Result<(Access, Type), String> {
        let Expression::Element(name, positions) = element else {
            return Err("expected an array element".into());
        };
        let Some(&Declared::Array(array, ty)) = self.declared.get(name) else {
            return Err(format!("`{name}` is not a declared array"));
        };
        let rank = self.scop[array].strides.len();
        if !self.scop[array].is_temporary() && rank != positions.len() {
            return Err(format!("`{name}` has {rank} dimensions"));
        }
        let subscripts = positions.iter().map(|position| self.subscript(position));
        Ok((Access { array, subscripts: subscripts.collect::<Result<_, _>>()? }, ty))
    }

    fn subscript(&mut self, position: &Expression) -> Result<Subscript, String> {
        if let Some(position) = self.affine(position) {
            return Ok(Subscript::Affine(position));
        }
        if let Expression::Operator("%", operands) = position
            && let Some(dividend) = self.affine(&operands[0])
            && let Some(modulus @ 1..) = integer(&operands[1])
        {
            return Ok(Subscript::Modulo(dividend, modulus));
        }
        Ok(Subscript::Computed { value: self.value(position, Type::INDEX)?, interior: None })
    }

    /// The type that an expression has by itself; numbers and counters adapt to their place.
    fn own_type(&self, expression: &Expression) -> Option<Type> {
        let widest =
            |operands: &[Expression]| operands.iter().filter_map(|e| self.own_type(e)).max();
        match expression {
            Expression::Number(_) => None,
            Expression::Element(name, _) => {
                self.declared.get(name).map(|declared| match declared {
                    Declared::Array(_, ty) => *ty,
                    Declared::Input(id) => self.scop[*id].ty,
                })
            }
            Expression::Call(name, arguments) => type_named(name).or_else(|| widest(arguments)),
            Expression::Operator("?", operands) => widest(&operands[1..]),
            Expression::Operator("&&" | "||" | "!", _) => Some(Type::BOOL),
            Expression::Operator(sign, _) if comparison(sign).is_some() => Some(Type::BOOL),
            Expression::Operator(_, operands) => widest(operands),
        }
    }

    fn value(&mut self, expression: &Expression, wanted: Type) -> Result<ValueId, String> {
        let ty = self.own_type(expression).unwrap_or(wanted);
        let value = match (expression, self.affine(expression)) {
            (Expression::Number(digits), _) => self.number(digits, ty)?,
            (_, Some(position)) => match position.as_constant() {
                Some(number) => self.number(&number.to_string(), ty)?,
                None if ty.is_floating() => self.node(Operation::Index(position), &[], Type::INDEX),
                None => self.node(Operation::Index(position), &[], ty),
            },
            (Expression::Element(name, _), _) => match self.declared.get(name) {
                Some(&Declared::Input(id)) => self.node(Operation::Input(id), &[], ty),
                None if name == "true" || name == "false" => self.truth(name == "true"),
                _ => {
                    let (access, _) = self.access(expression)?;
                    self.node(Operation::Read(access), &[], ty)
                }
            },
            (Expression::Call(name, arguments), _) => self.call(name, arguments, ty)?,
            (Expression::Operator(sign, operands), _) => self.operator(sign, operands, ty)?,
        };
        Ok(self.convert(value, wanted))
    }

    fn call(&mut self, name: &str, arguments: &[Expression], ty: Type) -> Result<ValueId, String> {
        let arguments = self.operands(arguments, ty)?;
        let intrinsic = |name: &str| Operation::Intrinsic(format!("llvm.{name}"));
        let operation = match (name, ty.is_floating(), arguments.len()) {
            (_, _, 1) if type_named(name).is_some() => return Ok(arguments[0]),
            ("fma", true, 3) => intrinsic("fmuladd"),
            ("min" | "max", true, 2) => intrinsic(&format!("{name}num")),
            ("min" | "max", false, 2) => intrinsic(&format!("s{name}")),
            ("abs" | "fabs", true, 1) => intrinsic("fabs"),
            ("abs", false, 1) | ("sqrt", true, 1) => intrinsic(name),
            _ => {
                let function = Function { name: name.to_string(), errno: Errno::MaySet };
                let function = FunctionId(intern(&mut self.scop.functions, function));
                Operation::Call { function, member: None, rare: false }
            }
        };
        Ok(self.node(operation, &arguments, ty))
    }

    fn operator(
        &mut self,
        sign: &str,
        operands: &[Expression],
        ty: Type,
    ) -> Result<ValueId, String> {
        if let Some(by_type) = comparison(sign) {
            let own = operands.iter().filter_map(|operand| self.own_type(operand)).max();
            let ty = own.unwrap_or(Type::INDEX);
            let operands = self.operands(operands, ty)?;
            let operation = Operation::Compare(by_type[usize::from(ty.is_floating())]);
            return Ok(self.node(operation, &operands, Type::BOOL));
        }
        if sign == "?" {
            let mut values = vec![self.value(&operands[0], Type::BOOL)?];
            values.extend(self.operands(&operands[1..], ty)?);
            return Ok(self.node(Operation::Select, &values, ty));
        }
        let values = self.operands(operands, ty)?;
        let (operation, values) = match (sign, values.as_slice()) {
            ("-", [_]) if ty.is_floating() => (Operation::Negate, values),
            ("-", &[only]) => (Operation::Binary(Binary::Sub), vec![self.number("0", ty)?, only]),
            ("!", &[only]) => (Operation::Binary(Binary::Xor), vec![only, self.truth(true)]),
            ("&&", &[left, right]) => return Ok(self.both(left, right)),
            ("||", &[left, right]) => (Operation::Select, vec![left, self.truth(true), right]),
            _ => {
                let operator =
                    binary(sign, ty).ok_or(format!("`{sign}` does not apply to {ty}"))?;
                (Operation::Binary(operator), values)
            }
        };
        Ok(self.node(operation, &values, ty))
    }

    fn operands(&mut self, operands: &[Expression], ty: Type) -> Result<Vec<ValueId>, String> {
        operands.iter().map(|operand| self.value(operand, ty)).collect()
    }

    fn convert(&mut self, value: ValueId, to: Type) -> ValueId {
        let from = self.values[value].ty;
        let cast = match (from.is_floating(), to.is_floating()) {
            _ if from == to => return value,
            (true, true) if from < to => Cast::FpExt,
            (true, true) => Cast::FpTrunc,
            (true, false) => Cast::FpToSiSaturating,
            (false, true) if from == Type::BOOL => Cast::UiToFp,
            (false, true) => Cast::SiToFp,
            (false, false) if from == Type::BOOL => Cast::ZExt,
            (false, false) if from < to => Cast::SExt,
            (false, false) => Cast::Trunc,
        };
        self.node(Operation::Cast(cast), &[value], to)
    }

    fn number(&mut self, digits: &str, ty: Type) -> Result<ValueId, String> {
        let bits = match ty {
            Type::Float => digits.parse().ok().map(|number: f32| number.to_bits().into()),
            Type::Double => digits.parse().ok().map(f64::to_bits),
            _ => digits.parse().ok().map(|number: i64| ty.truncate(number as u64)),
        };
        let bits = bits.ok_or(format!("`{digits}` is not a number of type {ty}"))?;
        Ok(self.node(Operation::Constant(bits), &[], ty))
    }

    fn truth(&mut self, holds: bool) -> ValueId {
        self.node(Operation::Constant(holds.into()), &[], Type::BOOL)
    }

    fn both(&mut self, left: ValueId, right: ValueId) -> ValueId {
        let never = self.truth(false);
        self.node(Operation::Select, &[left, right, never], Type::BOOL)
    }

    fn node(&mut self, operation: Operation, operands: &[ValueId], ty: Type) -> ValueId {
        let mut node = Node::new(operation, operands, ty);
        match &node.operation {
            Operation::Read(access) if self.scop[access.array].is_temporary() => {}
            Operation::Read(_)
            | Operation::Call { .. }
            | Operation::Binary(Binary::SDiv | Binary::SRem) => node.when = self.when,
            Operation::Binary(_) | Operation::Intrinsic(_) if ty.is_floating() => {
                node.fast_math = self.fast_math;
            }
            _ => {}
        }
        self.values.add(node)
    }

    fn parameter(&mut self, name: &str) -> ParameterId {
        ParameterId(intern(
            &mut self.scop.parameters,
            Parameter { name: name.to_string(), is_increment: false },
        ))
    }

    fn input(&mut self, name: String, ty: Type) -> InputId {
        InputId(intern(&mut self.scop.inputs, Input { name, ty }))
    }
}

fn intern<T: PartialEq>(table: &mut Vec<T>, entry: T) -> usize {
    table.iter().position(|known| *known == entry).unwrap_or_else(|| {
        table.push(entry);
        table.len() - 1
    })
}

fn integer(expression: &Expression) -> Option<i64> {
    let Expression::Number(digits) = expression else { return None };
    digits.parse().ok()
}

/// For integers, then for floating point.
fn comparison(sign: &str) -> Option<[Comparison; 2]> {
    use Comparison::*;
    Some(match sign {
        "==" => [Eq, FOeq],
        "!=" => [Ne, FUne],
        "<" => [Slt, FOlt],
        "<=" => [Sle, FOle],
        ">" => [Sgt, FOgt],
        ">=" => [Sge, FOge],
        _ => return None,
    })
}

fn binary(sign: &str, ty: Type) -> Option<Binary> {
    Some(match (sign, ty.is_floating()) {
        ("+", true) => Binary::FAdd,
        ("-", true) => Binary::FSub,
        ("*", true) => Binary::FMul,
        ("/", true) => Binary::FDiv,
        ("+", false) => Binary::Add,
        ("-", false) => Binary::Sub,
        ("*", false) => Binary::Mul,
        ("/", false) => Binary::SDiv,
        ("%", false) => Binary::SRem,
        ("<<", false) => Binary::Shl,
        (">>", false) => Binary::AShr,
        ("&", false) => Binary::And,
        ("|", false) => Binary::Or,
        ("^", false) => Binary::Xor,
        _ => return None,
    })
}
