//! Programs as source text.
//!
//! A file holds a prelude and then, for each program, a kernel and a function `pSEED` without
//! loops, which `driver.c` calls and which hands the kernel its sizes and arrays.

mod c;
mod fortran;
mod libraries;
mod rust;

use heddle_toolchain::Language;

use crate::nest::{
    self, Access, Block, Condition, Form, Index, IndexOperator, Loop, Operator, Order, Part, SIZES,
    Statement, Value,
};
use crate::program::{Layout, Length, Passing, Program};

/// The place of a shifted loop's origin among the sizes that the driver passes.
const ORIGIN: usize = SIZES;

/// One file for programs of one language.
pub fn file(language: Language, programs: &[Program]) -> String {
    let dialect: &dyn Dialect = match language {
        Language::C | Language::Cxx => &c::C,
        Language::Rust => &rust::Rust,
        Language::Fortran => &fortran::Fortran,
    };
    let mut text = dialect.prelude(programs);
    for program in programs {
        let mut printer = Printer {
            program,
            dialect,
            depth: 1,
            lines: String::new(),
            walked: Vec::new(),
            tested_step: None,
            schedule: program.calling.schedule,
        };
        printer.block(&program.body);
        text += &format!("\n{}", dialect.functions(&printer));
    }
    text
}

/// What differs between languages.
trait Dialect {
    fn prelude(&self, programs: &[Program]) -> String;
    /// The kernel around the printer's lines, and its caller.
    fn functions(&self, printer: &Printer) -> String;
    /// What goes before the name of an input that is a field.
    fn field_prefix(&self) -> &'static str;
    /// An index that is not a name, a constant, a sum, a difference, a product or a quotient.
    fn special_index(&self, printer: &Printer, index: &Index) -> String;
    fn element(&self, printer: &Printer, access: &Access) -> String;
    fn value(&self, printer: &Printer, value: &Value) -> String;
    /// Not equal, the conjunction and the disjunction.
    fn logic(&self) -> [&'static str; 3] {
        ["!=", "&&", "||"]
    }
    fn statement(&self, printer: &mut Printer, statement: &Statement);
}

struct Printer<'a> {
    program: &'a Program,
    dialect: &'a dyn Dialect,
    depth: usize,
    lines: String,
    /// Elements that an enclosing loop reaches through a pointer or an iterator.
    walked: Vec<(Access, String)>,
    /// An array whose step an enclosing branch has tested, and whether it is one.
    tested_step: Option<(usize, bool)>,
    /// OpenMP's clause for the next loop; none inside a loop that has it.
    schedule: Option<&'static str>,
}

/// Something that a kernel is given.
#[derive(Clone, Copy)]
enum Input {
    Size(usize),
    Coefficient,
    /// An array by number, and the place of its view.
    Array(usize, usize),
    Length(usize, usize, usize),
    Step(usize, usize),
    ByteStride(usize, usize, usize),
    Count(usize, usize),
}

impl Input {
    fn name(self) -> String {
        match self {
            Input::Size(size) => ["n", "m", "l", "few", "origin"][size].to_owned(),
            Input::Coefficient => "alpha".to_owned(),
            Input::Array(array, _) => format!("a{array}"),
            Input::Length(array, _, dimension) => format!("a{array}_length{dimension}"),
            Input::Step(array, _) => format!("a{array}_step"),
            Input::ByteStride(array, _, dimension) => format!("a{array}_stride{dimension}"),
            Input::Count(array, _) => format!("a{array}_count"),
        }
    }
}

fn counter_name(counter: usize) -> &'static str {
    ["i", "j", "k", "p", "q", "r"][counter]
}

fn joined<T>(
    items: impl IntoIterator<Item = T>,
    separator: &str,
    show: impl Fn(T) -> String,
) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(separator)
}

/// The symbol of an operator that is written between its operands.
fn symbol(operator: Operator) -> Option<char> {
    let symbols = [
        (Operator::Add, '+'),
        (Operator::Subtract, '-'),
        (Operator::Multiply, '*'),
        (Operator::Divide, '/'),
    ];
    symbols.into_iter().find_map(|(known, symbol)| (known == operator).then_some(symbol))
}

/// The symbol of a remainder or an operation on bits, in C and Rust.
fn index_symbol(operator: IndexOperator) -> &'static str {
    match operator {
        IndexOperator::And => "&",
        IndexOperator::Xor => "^",
        IndexOperator::ShiftRight => ">>",
        _ => "%",
    }
}

impl Printer<'_> {
    fn line(&mut self, text: impl AsRef<str>) {
        self.lines += &format!("{}{}\n", "  ".repeat(self.depth), text.as_ref());
    }

    fn block(&mut self, block: &Block) {
        let dialect = self.dialect;
        for statement in block {
            if !matches!(statement, Statement::Loop(each) if self.library_loop(each)) {
                dialect.statement(self, statement);
            }
        }
    }

    /// Prints `head`, then `block` one level deeper, then `foot` unless it is empty.
    fn nested(&mut self, head: String, block: &Block, foot: &str) {
        self.line(head);
        self.depth += 1;
        self.block(block);
        self.depth -= 1;
        if !foot.is_empty() {
            self.line(foot);
        }
    }

    /// An `if` from the lines that open it, divide it and close it.
    fn branches(&mut self, [head, middle, foot]: [&str; 3], then: &Block, otherwise: &Block) {
        self.nested(head.to_owned(), then, if otherwise.is_empty() { foot } else { "" });
        if !otherwise.is_empty() {
            self.nested(middle.to_owned(), otherwise, foot);
        }
    }

    /// The constant that the caller passes for a size, if any, or else `variable`.
    fn given_size(&self, size: usize, variable: String) -> String {
        let constant = self.program.calling.constants.get(size).copied().flatten();
        constant.map_or(variable, |constant| constant.to_string())
    }

    /// Prints a loop in canonical form, which OpenMP shares out unless it counts time steps.
    /// `around` gives the lines before and after it for a clause.
    fn shared_loop(
        &mut self,
        each: &Loop,
        [head, foot]: [&str; 2],
        around: fn(&str) -> [String; 2],
    ) {
        let Some(schedule) = self.schedule.take_if(|_| each.upper != Index::Size(SIZES - 1)) else {
            return self.nested(head.to_owned(), &each.body, foot);
        };
        let [before, after] = around(schedule);
        self.nested(format!("{before}\n{head}"), &each.body, &format!("{foot}\n{after}"));
        self.schedule = Some(schedule);
    }

    fn inputs(&self) -> Vec<Input> {
        let mut inputs: Vec<Input> =
            (0..=ORIGIN).map(Input::Size).chain([Input::Coefficient]).collect();
        for (view, (number, array)) in self.program.arrays().enumerate() {
            let passed = (1..).zip(&array.lengths).filter(|(_, length)| **length == Length::Passed);
            inputs.extend(passed.map(|(dimension, _)| Input::Length(number, view, dimension)));
            inputs.extend((array.layout == Layout::Strided).then_some(Input::Step(number, view)));
            if array.layout == Layout::Strided && self.program.habits.counts_bytes {
                inputs.extend(
                    (0..=array.lengths.len()).map(|it| Input::ByteStride(number, view, it)),
                );
            }
            inputs.extend(array.checked.then_some(Input::Count(number, view)));
            inputs.push(Input::Array(number, view));
        }
        inputs
    }

    /// How the kernel refers to an input.
    fn input(&self, input: Input) -> String {
        match self.program.passing {
            Passing::Arguments => input.name(),
            Passing::Fields => format!("{}{}", self.dialect.field_prefix(), input.name()),
            Passing::Globals => format!("g{}_{}", self.program.seed, input.name()),
        }
    }

    fn array(&self, array: usize) -> String {
        self.input(Input::Array(array, 0))
    }

    fn length(&self, array: usize, dimension: usize) -> String {
        match &self.program.array(array).lengths[dimension - 1] {
            Length::Passed => self.input(Input::Length(array, 0, dimension)),
            Length::Given(index) => self.index(index),
        }
    }

    /// The distance of an element from the start of its array.
    fn offset(&self, access: &Access) -> String {
        let mut offset = self.index(&access.subscripts[0]);
        for (dimension, subscript) in access.subscripts.iter().enumerate().skip(1) {
            offset = format!(
                "({offset} * {} + {})",
                self.length(access.array, dimension),
                self.index(subscript)
            );
        }
        if self.program.array(access.array).layout == Layout::Strided
            && self.tested_step != Some((access.array, true))
        {
            offset = format!("({offset} * {})", self.input(Input::Step(access.array, 0)));
        }
        offset
    }

    fn index(&self, index: &Index) -> String {
        let (symbol, left, right) = match index {
            Index::Constant(constant) => return constant.to_string(),
            Index::Counter(counter) => return counter_name(*counter).to_owned(),
            Index::Size(size) => return self.input(Input::Size(*size)),
            Index::Cursor => return "cursor".to_owned(),
            Index::Binary(IndexOperator::Add, left, right) => ('+', left, right),
            Index::Binary(IndexOperator::Subtract, left, right) => ('-', left, right),
            Index::Binary(IndexOperator::Multiply, left, right) => ('*', left, right),
            Index::Binary(IndexOperator::Divide, left, right) => ('/', left, right),
            _ => return self.dialect.special_index(self, index),
        };
        format!("({} {symbol} {})", self.index(left), self.index(right))
    }

    fn element(&self, access: &Access) -> String {
        let walked = self.walked.iter().rev().find(|(known, _)| known == access);
        walked.map_or_else(|| self.dialect.element(self, access), |(_, text)| text.clone())
    }

    fn value(&self, value: &Value) -> String {
        self.dialect.value(self, value)
    }

    /// The digits of a constant in the type that the program computes in.
    fn constant(&self, constant: i64) -> String {
        if self.program.computes_in.is_integer() {
            constant.to_string()
        } else {
            format!("{:?}", constant as f64 / 8.0)
        }
    }

    fn condition(&self, condition: &Condition) -> String {
        let [unequal, and, or] = self.dialect.logic();
        let (left, symbol, right) = match condition {
            Condition::Below(left, right) => (self.index(left), "<", self.index(right)),
            Condition::Equal(left, right) => (self.index(left), "==", self.index(right)),
            Condition::Less(left, right) => (self.value(left), "<", self.value(right)),
            Condition::NonZero(value) => {
                (self.value(value), unequal, self.value(&Value::Constant(0)))
            }
            Condition::Both(left, right) => (self.condition(left), and, self.condition(right)),
            Condition::Either(left, right) => (self.condition(left), or, self.condition(right)),
        };
        format!("({left} {symbol} {right})")
    }

    /// The name and bounds of what a loop counts, which is not its counter if it is shifted.
    fn counted(&self, each: &Loop) -> (String, String, String) {
        let (name, shifted) = (counter_name(each.counter), each.form == Form::Shifted);
        let bound = |bound: &Index| {
            self.index(&if shifted { Index::Size(ORIGIN) + bound.clone() } else { bound.clone() })
        };
        (
            if shifted { format!("shifted_{name}") } else { name.to_owned() },
            bound(&each.lower),
            bound(&each.upper),
        )
    }
}

impl Loop {
    /// The dimension along which `access` moves by one element as the counter does.
    fn walks(&self, access: &Access) -> Option<usize> {
        let counter = Index::Counter(self.counter);
        let moving = |subscript: &Index| subscript.uses(self.counter);
        let dimension = access.subscripts.iter().position(moving)?;
        let by_one = match &access.subscripts[dimension] {
            Index::Binary(IndexOperator::Add | IndexOperator::Subtract, left, right) => {
                **left == counter && matches!(**right, Index::Constant(_))
            }
            other => *other == counter,
        };
        (by_one && access.subscripts.iter().filter(|subscript| moving(subscript)).count() == 1)
            .then_some(dimension)
    }

    /// The distinct accesses that a walking loop can follow, each with its dimension.
    fn walkable(&self) -> Vec<(Access, usize)> {
        let only_assigns = self
            .body
            .iter()
            .all(|statement| matches!(statement, Statement::Store(..) | Statement::Set(..)));
        let conditional = |part: Part| {
            matches!(part, Part::Value(Value::Select(..)) | Part::Index(Index::Lookup(_)))
        };
        let mut found = Vec::new();
        if matches!(self.form, Form::Walking(_))
            && self.order == Order::Up(1)
            && only_assigns
            && !nest::any(&self.body, conditional)
        {
            for access in nest::accesses(&self.body) {
                let walk = self.walks(&access).map(|dimension| (access, dimension));
                found.extend(walk.filter(|walk| !found.contains(walk)));
            }
        }
        found
    }
}
