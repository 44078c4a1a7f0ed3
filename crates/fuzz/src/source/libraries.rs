//! The spellings of numeric libraries, in C and in Rust.

use heddle_toolchain::Language;

use super::{Input, Printer, c, counter_name, joined, rust};
use crate::nest::{self, Access, Index, Loop, Order, Part, Statement};
use crate::program::{Flattening, Layout};

impl Printer<'_> {
    /// Prints `each` as the program's habits say, and returns whether any applies to it.
    pub(super) fn library_loop(&mut self, each: &Loop) -> bool {
        self.flat_loop(each) || self.loop_for_each_stride(each)
    }

    /// The distance of an element from the start of its array, in bytes.
    pub(super) fn byte_offset(&self, access: &Access) -> String {
        joined(access.subscripts.iter().enumerate(), " + ", |(dimension, subscript)| {
            let stride = self.input(Input::ByteStride(access.array, 0, dimension));
            format!("(long){} * {stride}", self.index(subscript))
        })
    }

    /// A copy of an innermost loop for a step of one, beside the general loop.
    fn loop_for_each_stride(&mut self, each: &Loop) -> bool {
        let is_loop = |part: Part| matches!(part, Part::Statement(Statement::Loop(_)));
        let mut arrays = nest::accesses(&each.body).into_iter().map(|access| access.array);
        let Some(array) = arrays.find(|&it| self.program.array(it).layout == Layout::Strided)
        else {
            return false;
        };
        if !self.program.habits.tests_strides
            || self.tested_step.is_some()
            || nest::any(&each.body, is_loop)
        {
            return false;
        }
        let (step, upper) = (self.input(Input::Step(array, 0)), self.index(&each.upper));
        let block = vec![Statement::Loop(each.clone())];
        self.tested_step = Some((array, false));
        self.nested(format!("if ({step} != 1 || {upper} <= 1) {{"), &block, "");
        self.tested_step = Some((array, true));
        self.nested("} else {".to_owned(), &block, "}");
        self.tested_step = None;
        true
    }

    /// A rectangular nest as one loop.
    fn flat_loop(&mut self, each: &Loop) -> bool {
        let Some((kind, most)) = self.program.habits.flattens else { return false };
        let mut loops = vec![each];
        while let [Statement::Loop(inner)] = &loops[loops.len() - 1].body[..]
            && loops.len() < most
            && loops.iter().all(|it| !inner.lower.uses(it.counter) && !inner.upper.uses(it.counter))
        {
            loops.push(inner);
        }
        let body = &loops[loops.len() - 1].body;
        let is_fixed = |bound: &Index| {
            let mut is_fixed = true;
            bound.clone().visit(&mut |part| {
                is_fixed &= !matches!(part, Part::Index(Index::Cursor | Index::Lookup(_)))
            });
            is_fixed
        };
        let is_plain =
            |it: &&Loop| it.order == Order::Up(1) && is_fixed(&it.lower) && is_fixed(&it.upper);
        let breaks = nest::any(body, |part| matches!(part, Part::Statement(Statement::Break)));
        if loops.len() < 2 || breaks || !loops.iter().all(is_plain) {
            return false;
        }
        let digits: Vec<Digit> = loops.iter().map(|each| Digit::new(self, each)).collect();
        let (head, foot) = Flat { printer: self, digits: &digits }.text(kind);
        self.nested(head, body, &foot);
        true
    }
}

/// One of the loops that a flat one stands for.
struct Digit {
    name: &'static str,
    lower: String,
    upper: String,
}

impl Digit {
    fn new(printer: &Printer, each: &Loop) -> Self {
        let [lower, upper] = [&each.lower, &each.upper].map(|bound| printer.index(bound));
        Self { name: counter_name(each.counter), lower, upper }
    }
}

struct Flat<'a> {
    printer: &'a Printer<'a>,
    /// Slowest first.
    digits: &'a [Digit],
}

impl Flat<'_> {
    /// What goes before the body, and after it.
    fn text(&self, kind: Flattening) -> (String, String) {
        let (digits, slowest) = (self.digits, &self.digits[0]);
        let runs =
            joined(digits, " && ", |it| format!("({}) < ({})", self.own(&it.lower), it.upper));
        let starts = joined(digits, " ", |it| self.variable(it.name, &it.lower));
        let count = self.weight(0);
        let (head, foot) = match kind {
            Flattening::Counted => (format!("{starts} {}", self.counting(&count)), self.carry("")),
            Flattening::Unfinished => {
                let count = format!("{count} - {count} % 3");
                (format!("{starts} {}", self.counting(&count)), self.carry(""))
            }
            Flattening::Breaking => {
                let endless = if self.is_rust() { "loop" } else { "for (;;)" };
                let stop = format!("if ({} == {}) {{ break; }}", slowest.name, slowest.upper);
                (format!("{starts} {endless} {{"), self.carry(&stop))
            }
            Flattening::Dividing => {
                let coordinates = joined(digits.iter().enumerate(), " ", |(place, it)| {
                    let whole = format!("flat / ({})", self.weight(place + 1));
                    let own =
                        if place == 0 { whole } else { format!("{whole} % {}", self.radix(it)) };
                    self.variable(it.name, &format!("{} + {own}", self.wide(&it.lower)))
                });
                (format!("{} {coordinates}", self.counting(&count)), String::new())
            }
        };
        (format!("if ({runs}) {{ {head}"), format!("{foot} }} }}"))
    }

    /// Advances the fastest digit, and ends with `last` once the slowest has risen.
    fn carry(&self, last: &str) -> String {
        let slowest = format!("{} += 1; {last}", self.digits[0].name);
        self.digits[1..].iter().fold(slowest, |slower, Digit { name, lower, upper }| {
            let relation = if self.printer.program.seed.is_multiple_of(2) { "==" } else { ">=" };
            format!("{name} += 1; if ({name} {relation} {upper}) {{ {name} = {lower}; {slower} }}")
        })
    }

    /// The number of values that the digits from `place` on have together.
    fn weight(&self, place: usize) -> String {
        joined(&self.digits[place..], "", |it| self.radix(it) + " * ") + "1"
    }

    fn radix(&self, digit: &Digit) -> String {
        format!("({} - {})", self.wide(&digit.upper), self.wide(&digit.lower))
    }

    fn is_rust(&self) -> bool {
        self.printer.program.language == Language::Rust
    }

    fn wide(&self, number: &str) -> String {
        if self.is_rust() { format!("(({number}) as i64)") } else { format!("(long)({number})") }
    }

    /// `number` in the counters' type.
    fn own(&self, number: &str) -> String {
        match self.is_rust() {
            true => format!("({number}) as {}", rust::counter_type(self.printer)),
            false => format!("({})({number})", c::counter_type(self.printer)),
        }
    }

    fn variable(&self, name: &str, value: &str) -> String {
        let declaration = if self.is_rust() { "let mut" } else { "__auto_type" };
        format!("{declaration} {name} = {};", self.own(value))
    }

    fn counting(&self, count: &str) -> String {
        match self.is_rust() {
            true => format!("for flat in 0..{count} {{"),
            false => format!("for (long flat = 0; flat < {count}; flat++) {{"),
        }
    }
}
