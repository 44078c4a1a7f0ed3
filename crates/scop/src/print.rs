//! Pseudo-code for a `Scop` and its parts, in the user's names.

use std::fmt::{self, Display, Formatter};

use crate::{
    Access, Affine, ArrayId, Binary, Cast, Comparison, Node, Operation, Scop, Statement, Storage,
    Store, Stride, Subscript, Type, ValueId, Variable,
};

/// Prints the parts of a [`Scop`], given names for the counters.
pub struct Printer<'a> {
    scop: &'a Scop,
    counters: Vec<String>,
}

impl Scop {
    /// A printer that calls the counter at depth `d` `counters[d]`. A name may be an
    /// expression, such as `t - i`; it gains parentheses where it needs them.
    pub fn printer_with(&self, counters: Vec<String>) -> Printer<'_> {
        Printer { scop: self, counters }
    }

    /// A printer that names the counters after the loops around `statement`.
    pub fn printer(&self, statement: &Statement) -> Printer<'_> {
        self.printer_with(statement.loops.iter().map(|&id| self[id].name.clone()).collect())
    }

    /// The loops and statements, without the declarations that `Display` puts first.
    pub fn body_text(&self) -> String {
        let pending: Vec<Pending> = self.statements.iter().map(|s| (s, s.domain.clone())).collect();
        let mut lines = Vec::new();
        self.print_sequence(&pending, 0, &mut lines);
        lines.into_iter().map(|line| line + "\n").collect()
    }

    fn print_sequence(&self, pending: &[Pending], depth: usize, lines: &mut Vec<String>) {
        for group in pending.chunk_by(|a, b| a.0.shared_depth(b.0) > depth) {
            let first = group[0].0;
            let printer = self.printer(first);
            let mut common: Vec<Affine> = Vec::new();
            for c in group.iter().flat_map(|member| &member.1) {
                let implies = |own: &Affine| (c.clone() - own.clone()).as_constant() >= Some(0);
                if c.counters().all(|d| d <= depth)
                    && group.iter().all(|member| member.1.iter().any(implies))
                    && !common.contains(c)
                {
                    common.push(c.clone());
                }
            }
            let (bounds, outer): (Vec<Affine>, Vec<Affine>) =
                common.into_iter().partition(|c| c.slope(depth) != 0);
            let indent = "  ".repeat(depth);
            let condition = match outer.as_slice() {
                [] => String::new(),
                outer => format!("if ({}) ", printer.conjunction(outer)),
            };
            if first.depth() == depth {
                lines.push(format!("{indent}{condition}{}", printer.statement(first)));
                continue;
            }
            let bounds: Vec<Affine> =
                bounds.into_iter().filter(|c| c.slope(depth).abs() == 1).collect();
            lines.push(format!("{indent}{condition}{} {{", printer.loop_header(depth, &bounds)));
            let mut inner = group.to_vec();
            for (_, constraints) in &mut inner {
                constraints.retain(|c| !bounds.contains(c) && !outer.contains(c));
            }
            self.print_sequence(&inner, depth + 1, lines);
            lines.push(format!("{indent}}}"));
        }
    }

    /// `None` for an array that no statement touches.
    fn declaration(&self, id: ArrayId) -> Option<String> {
        let ty = self.statements.iter().find_map(|statement| {
            let reads = statement.reads();
            let writes = statement.stores.iter().map(|store| (store.value, &store.access));
            let (value, _) = reads.chain(writes).find(|(_, access)| access.array == id)?;
            Some(statement.values[value].ty)
        })?;
        let array = &self[id];
        let storage = match array.storage {
            Storage::Flat(_) => "",
            Storage::Rows(_) => "rows ",
            Storage::Alternating(_) => "alternating ",
            Storage::Temporary(_) => "local ",
            Storage::Effect => "effect ",
        };
        let extents = (0..array.strides.len()).map(|dimension| {
            let outer = dimension.checked_sub(1).map(|outer| array.strides[outer]);
            match (array.storage, outer, array.strides[dimension]) {
                (Storage::Flat(_), Some(Stride::Constant(row)), Stride::Constant(element))
                    if element != 0 && row % element == 0 =>
                {
                    format!("[{}]", row / element)
                }
                _ => "[]".to_string(),
            }
        });
        Some(format!("{storage}{ty} {}{};", array.name, extents.collect::<String>()))
    }
}

/// A statement, and those of its constraints that are not printed yet.
type Pending<'a> = (&'a Statement, Vec<Affine>);

impl Display for Scop {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for input in self.inputs.iter().filter(|input| input.ty != Type::Pointer) {
            writeln!(f, "const {} {};", input.ty, input.name)?;
        }
        for declaration in self.array_ids().filter_map(|id| self.declaration(id)) {
            writeln!(f, "{declaration}")?;
        }
        if !self.context.is_empty() {
            writeln!(f, "assume {};", self.printer_with(Vec::new()).conjunction(&self.context))?;
        }
        f.write_str(&self.body_text())
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match *self {
            Type::BOOL => f.write_str("bool"),
            Type::Integer(bits) => write!(f, "i{bits}"),
            Type::Float => f.write_str("float"),
            Type::Double => f.write_str("double"),
            Type::Pointer => f.write_str("pointer"),
        }
    }
}

impl Printer<'_> {
    /// For example `2*i - j + n - 1`.
    pub fn affine(&self, function: &Affine) -> String {
        let mut terms: Vec<_> = function.terms().collect();
        terms.sort_by_key(|&(variable, factor)| {
            (factor < 0, matches!(variable, Variable::Parameter(_)))
        });
        let mut text = String::new();
        let mut push = |negative: bool, term: String| {
            text += match (text.is_empty(), negative) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            text += &term;
        };
        for &(variable, factor) in &terms {
            let mut name = self.variable(variable);
            if factor != 1 && name.contains([' ', '-']) {
                name = format!("({name})");
            }
            match factor.unsigned_abs() {
                1 => push(factor < 0, name),
                size => push(factor < 0, format!("{size}*{name}")),
            }
        }
        if function.offset() != 0 || terms.is_empty() {
            push(function.offset() < 0, function.offset().unsigned_abs().to_string());
        }
        text
    }

    /// `constraint >= 0` as a comparison with its innermost variable on the left: `j < n`.
    pub fn constraint(&self, constraint: &Affine) -> String {
        let Some((variable, factor)) = constraint.terms().next_back() else {
            return format!("{} >= 0", constraint.offset());
        };
        let left = Affine::variable(variable) * factor;
        let rest = constraint.clone() - left.clone();
        let (left, sign, right) = match (factor > 0, rest.offset()) {
            (true, -1) => (left, ">", -rest - 1),
            (true, _) => (left, ">=", -rest),
            (false, -1) => (-left, "<", rest + 1),
            (false, _) => (-left, "<=", rest),
        };
        format!("{} {sign} {}", self.affine(&left), self.affine(&right))
    }

    /// Constraints joined by `&&`.
    pub fn conjunction(&self, constraints: &[Affine]) -> String {
        constraints.iter().map(|c| self.constraint(c)).collect::<Vec<_>>().join(" && ")
    }

    /// For example `a[i][j - 1]`, where `access` belongs to `statement`.
    pub fn access(&self, statement: &Statement, access: &Access) -> String {
        Expressions::new(self, statement).access(access)
    }

    /// For example `c[i][j] += a[i][k] * b[k][j];`, on one line and without its domain.
    pub fn statement(&self, statement: &Statement) -> String {
        Expressions::new(self, statement).statement()
    }

    fn variable(&self, variable: Variable) -> String {
        match variable {
            Variable::Parameter(id) => self.scop[id].name.clone(),
            Variable::Counter(depth) => {
                self.counters.get(depth).cloned().unwrap_or_else(|| format!("c{depth}"))
            }
        }
    }

    fn loop_header(&self, depth: usize, bounds: &[Affine]) -> String {
        let side = |slope: i64, combine: &str, end: &dyn Fn(Affine) -> Affine| {
            let ends = bounds.iter().filter(|c| c.slope(depth) == slope);
            let mut ends: Vec<String> = ends.map(|c| self.affine(&end(c.clone()))).collect();
            match ends.len() {
                0 | 1 => ends.pop().unwrap_or_default(),
                _ => format!("{combine}({})", ends.join(", ")),
            }
        };
        let lower = side(1, "max", &|c| Affine::counter(depth) - c);
        let upper = side(-1, "min", &|c| c + Affine::counter(depth) + 1);
        format!("for {} in {lower}..{upper}", self.variable(Variable::Counter(depth)))
    }
}

/// How tightly an expression binds; higher is tighter.
type Precedence = u8;
const ATOM: Precedence = 10;
const UNARY: Precedence = 9;

/// The values of one statement. A long value with several users is printed once, with a name.
struct Expressions<'a> {
    printer: &'a Printer<'a>,
    statement: &'a Statement,
    texts: Vec<(String, Precedence)>,
    definitions: Vec<String>,
}

impl<'a> Expressions<'a> {
    fn new(printer: &'a Printer, statement: &'a Statement) -> Self {
        let mut users = vec![0; statement.values.iter().len()];
        let by_nodes = statement.values.iter().flat_map(|(_, node)| node.inputs());
        let by_stores = statement.stores.iter().flat_map(|s| [s.value].into_iter().chain(s.when));
        by_nodes.chain(by_stores).for_each(|id| users[id.0] += 1);
        let mut this = Self { printer, statement, texts: Vec::new(), definitions: Vec::new() };
        for (id, node) in statement.values.iter() {
            let (text, precedence) = this.node(node);
            let is_unused_call =
                users[id.0] == 0 && matches!(node.operation, Operation::Call { .. });
            let is_read = matches!(node.operation, Operation::Read(_));
            if is_unused_call || (users[id.0] > 1 && text.len() > 12 && !is_read) {
                let name = format!("v{}", this.definitions.len());
                this.definitions.push(format!("let {name} = {text};"));
                this.texts.push((name, ATOM));
            } else {
                this.texts.push((text, precedence));
            }
        }
        this
    }

    fn statement(&self) -> String {
        let assignment = match self.statement.stores.as_slice() {
            [] => None,
            [store] => Some(self.single_store(store)),
            stores => {
                let targets: Vec<_> = stores.iter().map(|s| self.access(&s.access)).collect();
                let values: Vec<_> = stores
                    .iter()
                    .map(|store| self.guarded(self.value(store.value, 0), store.when))
                    .collect();
                Some(format!("{} = {};", targets.join(", "), values.join(", ")))
            }
        };
        let parts: Vec<String> = self.definitions.iter().cloned().chain(assignment).collect();
        if parts.len() == 1 { parts.concat() } else { format!("{{ {} }}", parts.join(" ")) }
    }

    fn single_store(&self, store: &Store) -> String {
        let target = self.access(&store.access);
        let node = &self.statement.values[store.value];
        let assignment = match (&node.operation, node.operands.as_slice()) {
            (Operation::Binary(operator), &[left, right])
                if self.texts[left.0].0 == target && self.texts[store.value.0].1 != ATOM =>
            {
                format!("{target} {}= {};", binary_sign(*operator).0, self.value(right, 0))
            }
            _ => format!("{target} = {};", self.value(store.value, 0)),
        };
        match store.when {
            Some(when) => format!("if ({}) {assignment}", self.value(when, 0)),
            None => assignment,
        }
    }

    fn guarded(&self, text: String, when: Option<ValueId>) -> String {
        match when {
            Some(when) => format!("{text} when {}", self.value(when, UNARY)),
            None => text,
        }
    }

    fn value(&self, id: ValueId, at_least: Precedence) -> String {
        let (text, precedence) = &self.texts[id.0];
        if *precedence < at_least { format!("({text})") } else { text.clone() }
    }

    fn access(&self, access: &Access) -> String {
        let subscripts = access.subscripts.iter().map(|subscript| match subscript {
            Subscript::Affine(position) => format!("[{}]", self.printer.affine(position)),
            Subscript::Modulo(position, modulus) => match self.printer.affine(position) {
                text if text.contains(' ') => format!("[({text}) % {modulus}]"),
                text => format!("[{text} % {modulus}]"),
            },
            Subscript::Computed { value, .. } => format!("[{}]", self.value(*value, 0)),
        });
        self.printer.scop[access.array].name.clone() + &subscripts.collect::<String>()
    }

    fn node(&self, node: &Node) -> (String, Precedence) {
        let scop = self.printer.scop;
        let operand = |index: usize, at_least| self.value(node.operands[index], at_least);
        let call = |name: &str| {
            let arguments: Vec<_> = node.operands.iter().map(|&id| self.value(id, 0)).collect();
            (format!("{name}({})", arguments.join(", ")), ATOM)
        };
        let infix = |(sign, level): (&str, Precedence)| {
            (format!("{} {sign} {}", operand(0, level), operand(1, level + 1)), level)
        };
        let (text, precedence) = match &node.operation {
            Operation::Constant(bits) => (constant(*bits, node.ty), ATOM),
            Operation::Input(id) => (scop[*id].name.clone(), ATOM),
            Operation::Index(position) => {
                let text = self.printer.affine(position);
                let precedence = if text.contains([' ', '*']) { 7 } else { ATOM };
                (text, precedence)
            }
            Operation::Read(access) => (self.access(access), ATOM),
            Operation::Binary(operator) => infix(binary_sign(*operator)),
            Operation::Negate => (format!("-{}", operand(0, ATOM)), UNARY),
            Operation::Compare(comparison) => infix((comparison_sign(*comparison), 5)),
            Operation::Cast(Cast::Bitcast) => call(&format!("bitcast_{}", node.ty)),
            Operation::Cast(Cast::ZExt | Cast::UiToFp) => call(&format!("unsigned_{}", node.ty)),
            Operation::Cast(_) => call(&node.ty.to_string()),
            Operation::Select => {
                (format!("{} ? {} : {}", operand(0, 1), operand(1, 1), operand(2, 0)), 0)
            }
            Operation::Freeze => call("freeze"),
            Operation::Intrinsic(name) => call(match name.trim_start_matches("llvm.") {
                "fmuladd" => "fma",
                "smin" | "minnum" => "min",
                "smax" | "maxnum" => "max",
                other => other,
            }),
            Operation::Call { function, member, .. } => match (call(&scop[*function].name), member)
            {
                ((text, _), Some(member)) => (format!("{text}.{member}"), ATOM),
                (whole, None) => whole,
            },
        };
        match node.when {
            Some(_) => (format!("({})", self.guarded(text, node.when)), ATOM),
            None => (text, precedence),
        }
    }
}

fn constant(bits: u64, ty: Type) -> String {
    match ty {
        Type::BOOL => (bits != 0).to_string(),
        Type::Integer(_) => ty.signed(bits).to_string(),
        Type::Float => format!("{:?}", f32::from_bits(bits as u32)),
        Type::Double => format!("{:?}", f64::from_bits(bits)),
        Type::Pointer => format!("{bits:#x}"),
    }
}

fn binary_sign(operator: Binary) -> (&'static str, Precedence) {
    match operator {
        Binary::Mul | Binary::FMul => ("*", 8),
        Binary::SDiv | Binary::FDiv => ("/", 8),
        Binary::UDiv => ("/u", 8),
        Binary::SRem | Binary::FRem => ("%", 8),
        Binary::URem => ("%u", 8),
        Binary::Add | Binary::FAdd => ("+", 7),
        Binary::Sub | Binary::FSub => ("-", 7),
        Binary::Shl => ("<<", 6),
        Binary::AShr => (">>", 6),
        Binary::LShr => (">>>", 6),
        Binary::And => ("&", 4),
        Binary::Xor => ("^", 3),
        Binary::Or => ("|", 2),
    }
}

/// A trailing `u` marks an unsigned comparison, or one that also holds for NaN.
fn comparison_sign(comparison: Comparison) -> &'static str {
    use Comparison::*;
    match comparison {
        Eq | FOeq => "==",
        Ne | FUne => "!=",
        Slt | FOlt => "<",
        Sle | FOle => "<=",
        Sgt | FOgt => ">",
        Sge | FOge => ">=",
        Ult | FUlt => "<u",
        Ule | FUle => "<=u",
        Ugt | FUgt => ">u",
        Uge | FUge => ">=u",
        FUeq => "==u",
        FOne => "<>",
        FOrd => "ordered",
        FUno => "unordered",
    }
}
