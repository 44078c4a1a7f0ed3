//! One random loop with a large body, in C.

use super::arrays::{Array, Layout};
use crate::random::Random;

const ARRAYS: usize = 5;

pub struct Kernel {
    random: Random,
    is_floating: bool,
    has_inner_loops: bool,
    /// Whether its first sizes and pointers are read from a record each time.
    uses_record: bool,
    arrays: Vec<Array>,
    /// The variables in scope.
    variables: Vec<String>,
    /// What may stand for `j` here; empty outside inner loops.
    inner: Vec<&'static str>,
    /// How many of the arrays the start of the body has seen to.
    filled: usize,
    names: usize,
    text: String,
}

impl Kernel {
    /// The functions `kernelN` and `extentsN`, and whether the arrays may overlap.
    pub fn generate(seed: u64, is_floating: bool) -> (String, bool) {
        let mut random = Random::new(seed, "body");
        let (has_inner_loops, uses_record) = (random.percent(45), random.percent(20));
        let written = 1 + random.below(3);
        let arrays =
            (0..ARRAYS).map(|it| Array::generate(&mut random, it < written, has_inner_loops));
        let (arrays, variables, inner) = (arrays.collect(), Vec::new(), Vec::new());
        let mut kernel = Self {
            random,
            is_floating,
            has_inner_loops,
            uses_record,
            arrays,
            variables,
            inner,
            filled: 0,
            names: 0,
            text: String::new(),
        };
        kernel.body();
        let sequel = match kernel.random.below(10) {
            0 | 1 if is_floating => kernel.search(),
            2..5 => kernel.sweep(),
            _ => String::new(),
        };
        let Self { mut random, arrays, text, .. } = kernel;

        let may_overlap = uses_record || random.percent(75);
        let pointer = if may_overlap { "T *" } else { "T *restrict " };
        let parameters: String = (0..ARRAYS).map(|it| format!("{pointer}a{it}, ")).collect();
        let (counter, bound) = (
            random.pick(&["int", "int", "long", "unsigned", "size_t"]),
            if uses_record { "s->n" } else { "n" },
        );
        let header = match random.below(8) {
            0 => format!("int i = {bound} - 1; i >= 0; i--"),
            1 => format!("{counter} i = 1; i < {bound}; i += 2"),
            _ => format!("{counter} i = 0; i < {bound}; i++"),
        };
        let extents = arrays.iter().map(Array::extent).enumerate();
        let extents: String = extents
            .map(|(it, [first, end])| format!("  first[{it}] = {first}, end[{it}] = {end};\n"))
            .collect();
        let source = format!(
            "CALLED void kernel{seed}(int n, int m, {parameters}const int *p, struct Record *s, T *results) {{\n\
             T sum = 0, best = 0, last = 1;\nint where = -1, count = 0;\nfor ({header}) {{\n{text}}}\n{sequel}\
             results[0] = sum, results[1] = best, results[2] = last, results[3] = where, results[4] = count;\n}}\n\
             static void extents{seed}(long n, long m, long *first, long *end) {{\n{extents}}}\n"
        );
        (source, may_overlap)
    }

    fn body(&mut self) {
        for index in 0..ARRAYS {
            let Array { layout, is_written, fields, .. } = self.arrays[index];
            if layout == Layout::Scratch && is_written && self.random.percent(95) {
                let value = self.expression(1);
                let length = self.random.seldom("m", 30, &["(m - 1)"]);
                self.line(format!(
                    "for (int k = 0; k < {length} * {fields}; k++) a{index}[k] = {value} + k;"
                ));
            }
            self.filled += 1;
        }
        // Under `--force`, a loop without calls is merely rebuilt and does not run in lanes.
        if self.random.percent(75) {
            self.call();
        }
        let count = self.random.between(1, 6);
        self.statements(count, 3);
        self.store();
        if self.random.percent(40) {
            self.read_back();
        }
        for _ in 0..self.random.seldom(0, 50, &[1, 1, 2]) {
            self.carry();
        }
    }

    /// Two nests for after the loop: one fills a temporary array, and the other searches it.
    fn search(&mut self) -> String {
        self.variables.clear();
        self.inner = vec!["j"];
        let [first, second] = [0, ARRAYS - 1].map(|index| self.element(index));
        let operator = self.random.pick(&["-", "*"]);
        // The rows may overlap, and the search may run on into the next.
        let (pitch, length) =
            self.random.pick(&[("m", "m"), ("m + 1", "m"), ("m - 1", "m"), ("m", "m + 1")]);
        format!(
            "T *gaps = malloc(sizeof(T) * (n + 1) * (m + 1));\n\
             for (long i = 0; i < n; i++) for (long j = 0; j < m; j++)\n\
             gaps[i * ({pitch}) + j] = fabs({first} {operator} {second});\n\
             for (long i = 0; i < n - 1; i++) for (long j = 0; j < {length}; j++)\n\
             {{ T v = gaps[i * ({pitch}) + j]; best = v > best ? v : best; }}\nfree(gaps);\n"
        )
    }

    /// A loop that LLVM vectorizes by itself, and that a portable build copies for AVX2.
    fn sweep(&mut self) -> String {
        let source = 1 + self.random.below(ARRAYS - 1);
        if [0, source].iter().any(|&it| self.arrays[it].layout == Layout::Scratch) {
            return String::new();
        }
        format!("for (int k = 0; k < n; k++) a0[k] = a{source}[k] / 3 + (a0[k] - 1) / 5;\n")
    }

    fn line(&mut self, line: String) {
        self.text += &line;
        self.text.push('\n');
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn statements(&mut self, count: i64, depth: u32) {
        for _ in 0..count {
            match self.random.below(if depth == 0 { 10 } else { 20 }) {
                0..=3 => {
                    let (name, value) = (self.name(), self.expression(3));
                    self.line(format!("T {name} = {value};"));
                    self.variables.push(name);
                }
                4..=6 if !self.variables.is_empty() => {
                    let (name, value) = (self.random.pick(&self.variables), self.expression(2));
                    let operator = self.random.pick(&["=", "+=", "-="]);
                    self.line(format!("{name} {operator} {value};"));
                }
                4..=8 => self.store(),
                9 => self.call(),
                10..=12 => {
                    let condition = self.condition();
                    self.block(&format!("if ({condition})"), depth);
                    if self.random.percent(50) {
                        self.block("else", depth);
                    }
                }
                13 => self.local_array(),
                15 if self.is_floating => self.guarded_division(),
                14 if self.random.percent(40) => self.jump(),
                _ if self.has_inner_loops && self.inner.is_empty() => self.inner_loop(depth),
                _ => self.call(),
            }
        }
    }

    fn block(&mut self, opening: &str, depth: u32) {
        let (known, count) = (self.variables.len(), self.random.between(1, 3));
        self.line(format!("{opening} {{"));
        self.statements(count, depth - 1);
        self.line("}".into());
        self.variables.truncate(known);
    }

    fn inner_loop(&mut self, depth: u32) {
        let (name, first) = (self.name(), self.expression(1));
        self.line(format!("T {name} = {first};"));
        self.variables.push(name.clone());
        let bound = if self.uses_record { "s->m" } else { "m" };
        let (header, inner) = match self.random.below(7) {
            0 | 1 => (format!("int j = 0; j < {bound}; j++"), vec!["j"]),
            2 => ("long j = 1; j < m; j++".into(), vec!["j", "j - 1"]),
            3 => ("int j = m - 2; j >= 0; j--".into(), vec!["j", "j + 1"]),
            4 => ("int j = 0; j < p[i] % m; j++".into(), vec!["j"]),
            5 => ("int j = 0; j < m && j <= i; j += 2".into(), vec!["j"]),
            _ => (format!("int j = 0; j < m && {name} < 3; j++"), vec!["j"]),
        };
        self.inner = inner;
        let update = self.expression(1);
        self.block(&format!("for ({header}) if (({name} = {name} / 2 + {update}), 1)"), depth);
        self.inner.clear();
    }

    fn jump(&mut self) {
        let rare = match self.random.below(3) {
            0 => "i == 40".to_owned(),
            1 => "p[i] == 13".to_owned(),
            _ => format!("{} == 0", self.element(ARRAYS - 1)),
        };
        let line = match self.random.below(4) {
            0 => format!("if ({rare}) break;"),
            1 if self.inner.is_empty() => format!("if ({rare}) {{ results[5] = i; return; }}"),
            2 => "if ((size_t)i >= (size_t)n + m) abort();".to_owned(),
            _ => format!("if ({}) continue;", self.condition()),
        };
        self.line(line);
        // What the test reads may have been stored by an earlier iteration.
        let Array { layout, fields, .. } = self.arrays[ARRAYS - 1];
        if layout == Layout::Plain && self.random.percent(30) {
            let value = self.expression(0);
            self.line(format!("a{}[p[i] * {fields}] = {value};", ARRAYS - 1));
        }
    }

    /// A lane that fails the test must not divide.
    fn guarded_division(&mut self) {
        let (name, dividend) = (self.name(), self.expression(1));
        let (divisor, guarded) = (self.element(ARRAYS - 1), self.element(ARRAYS - 2));
        self.line(format!(
            "T {name} = {divisor};\nif ({name} != 0) {name} = ({dividend} + {guarded}) / {name};"
        ));
        self.variables.push(name);
    }

    fn local_array(&mut self) {
        let (array, name, length) =
            (self.name(), self.name(), self.random.pick(&["3", "4", "40", "m"]));
        let (value, index) = (self.expression(1), self.random.pick(&["p[i]", "m", "i"]));
        self.line(format!(
            "T {array}[{length}];\nfor (int k = 0; k < {length}; k++) {array}[k] = {value} - k;"
        ));
        if self.random.percent(30) {
            self.line(format!("{array}[p[2 * i] % {length}] += 1;"));
        }
        self.line(format!("T {name} = {array}[{index} % {length}] + weigh({array}, {length});"));
        self.variables.push(name);
    }

    fn call(&mut self) {
        let ([first, second], [x, y]) =
            ([self.name(), self.name()], [self.expression(1), self.expression(2)]);
        self.line(format!("T {first} = {x}, {second} = {y};"));
        let line = match self.random.below(5) {
            0 => format!("shared_value = {first}, rotate(&shared_value, &{second});"),
            1 => format!(
                "for (int k = 0; k < m; k++) shared_row[k] = {first} * k;\n{second} += weigh(shared_row, m);"
            ),
            _ => format!("rotate(&{first}, &{second});"),
        };
        self.line(line);
        self.variables.extend([first, second]);
    }

    fn store(&mut self) {
        let index = self.random.below(self.arrays.iter().filter(|it| it.is_written).count());
        let (record, fields) = (self.record(index), self.arrays[index].fields);
        let is_whole = self.random.percent(50);
        let chosen = if is_whole { 0..fields } else { self.random.between(0, fields - 1)..fields };
        for field in chosen.take(if is_whole { usize::MAX } else { 1 }) {
            let (operator, value) = (self.random.pick(&["=", "=", "+="]), self.expression(2));
            self.line(format!("{}[{record} + {field}] {operator} {value};", self.array(index)));
        }
    }

    /// Reads a written array after its stores, where an earlier or a later iteration may write.
    fn read_back(&mut self) {
        let Array { layout, fields, .. } = self.arrays[0];
        let record = match layout {
            Layout::Plain if self.random.percent(35) => self.arrays[0].next_record(),
            Layout::Scratch => "(m - 1)".to_owned(),
            _ => return,
        };
        let (element, value) =
            (format!("{}[{record} * {fields}]", self.array(0)), self.expression(1));
        self.line(format!("sum += {element};"));
        if layout == Layout::Scratch {
            self.line(format!("{element} = {value};"));
        }
    }

    fn carry(&mut self) {
        let (value, condition) = (self.expression(2), self.condition());
        let line = match self.random.below(9) {
            0 => format!("sum += {value};"),
            1 => format!("if ({condition}) sum += {value}, count++;"),
            2 => format!("{{ T v = {value}; best = v > best ? v : best; }}"),
            3 => format!("{{ T v = {value}; if (v >= best) best = v, where = i; }}"),
            4 => format!("{{ T v = {value}; if (v < s->best) s->best = v; }}"),
            5 => format!("s->total += {value};"),
            6 => format!("if ({condition}) results[6 + count++ % 2] = {value};"),
            7 => format!("if ({condition}) last = {value};"),
            _ => format!("{{ T v = {value}; sum += v - last; last = v; }}"),
        };
        self.line(line);
    }

    fn array(&self, index: usize) -> String {
        if self.uses_record && index < 2 { format!("s->a{index}") } else { format!("a{index}") }
    }

    fn record(&mut self, index: usize) -> String {
        let inner = if self.inner.is_empty() { &["0", "0", "m - 1"][..] } else { &self.inner };
        let inner = format!("({})", self.random.pick(inner));
        let condition = match self.variables.last() {
            Some(name) => format!("{name} > 1"),
            None => "p[i] & 1".to_owned(),
        };
        let record = self.arrays[index].record(&mut self.random, &inner, &condition);
        // LLVM loads such a size again after each call, and carries it to the next iteration.
        if self.uses_record { record.replace("* m", "* s->m") } else { record }
    }

    fn element(&mut self, index: usize) -> String {
        let field = self.random.between(0, self.arrays[index].fields - 1);
        format!("{}[{} + {field}]", self.array(index), self.record(index))
    }

    /// Seldom one that would make the iterations depend on each other.
    fn readable_array(&mut self) -> usize {
        loop {
            let index = self.random.below(ARRAYS);
            let Array { layout, is_written, .. } = self.arrays[index];
            let is_stale = layout == Layout::Scratch && index >= self.filled;
            if !(is_written && (is_stale || layout == Layout::Indexed)) || self.random.percent(2) {
                return index;
            }
        }
    }

    fn condition(&mut self) -> String {
        match self.random.below(8) {
            0 => {
                self.random.pick(&["m > 3", "i > 0", "i % 3 == 0", "p[i] & 2", "n & 1"]).to_owned()
            }
            1 => format!(
                "({} {} {})",
                self.condition(),
                self.random.pick(&["&&", "||"]),
                self.condition()
            ),
            2 => format!("{} != 0", self.expression(0)),
            _ => format!(
                "{} {} {}",
                self.expression(1),
                self.random.pick(&["<", ">", "<="]),
                self.expression(0)
            ),
        }
    }

    fn expression(&mut self, depth: u32) -> String {
        if depth == 0 {
            return match self.random.below(12) {
                0 => self.random.pick(&["(T)2", "(T)i", "(T)m", "(T)p[i]"]).to_owned(),
                1..=5 if !self.variables.is_empty() => self.random.pick(&self.variables),
                _ => {
                    let index = self.readable_array();
                    self.element(index)
                }
            };
        }
        let (left, right) = (self.expression(depth - 1), self.expression(depth.saturating_sub(2)));
        match self.random.below(if self.is_floating { 19 } else { 16 }) {
            0..=8 => format!("(T)({left} {} {right})", self.random.pick(&["+", "-", "*"])),
            9 | 10 => format!("(T)({left} * {right} + {})", self.expression(0)),
            11 => format!("({} ? {left} : {right})", self.condition()),
            12 => format!("blend({left}, {right})"),
            13..=15 if !self.is_floating => format!(
                "(T)({left} {} (1 + {right} % 5))",
                self.random.pick(&["/", "%", ">>", "^"])
            ),
            13..=16 => format!("({left} / (1 + (T)fabs({right})))"),
            17 => format!("(T)sqrt({}({left}))", self.random.seldom("fabs", 10, &["3 + "])),
            _ => match self.random.below(5) {
                0 => format!("(T)pow(fabs({left}), 0.7)"),
                1 => format!("(exp({left} * 400) > 2 ? (T)1 : {right})"),
                2 => format!("(log({left}) > 0 ? (T)1 : {right})"),
                3 => format!("({left} + (log(m - 3.0) > 0))"),
                _ => format!("(T)floor({left} * 3)"),
            },
        }
    }
}
