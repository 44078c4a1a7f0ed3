//! A nest together with the way that it is spelled: its types, layouts and loop forms.

use heddle_toolchain::Language;

use crate::calling::Calling;
use crate::families::Family;
use crate::nest::{self, Block, Condition, Form, Index, Operator, Part, SIZES, Statement, Value};
use crate::random::Random;
use crate::reach::Reach;

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub seed: u64,
    pub family: &'static str,
    pub language: Language,
    pub body: Block,
    /// By number; a number that the body does not use has none.
    pub arrays: Vec<Option<Array>>,
    /// Reads are converted to this type, and stores from it.
    pub computes_in: Element,
    pub counter: Counter,
    pub passing: Passing,
    /// Whether the source promises that its arrays do not overlap.
    pub exclusive: bool,
    /// Whether sums may be reordered. The data are then whole numbers, which add exactly.
    pub reassociates: bool,
    pub habits: Habits,
    pub calling: Calling,
}

/// What numeric libraries do in place of the plain spelling. Fortran has none of it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Habits {
    /// Rectangular nests are one loop, for at most so many counters.
    pub flattens: Option<(Flattening, usize)>,
    /// In C, a strided array has a stride in bytes for each dimension.
    pub counts_bytes: bool,
    /// Innermost loops have a copy for a step of one.
    pub tests_strides: bool,
    /// A failed bounds check returns.
    pub reports_errors: bool,
}

/// How one loop finds the counters of a nest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flattening {
    /// It carries them, and counts the iterations apart.
    Counted,
    /// The same, but it may stop within the last row.
    Unfinished,
    /// It carries them, and ends when the slowest does.
    Breaking,
    /// It divides the number of its iteration.
    Dividing,
}

impl Habits {
    fn pick(language: Language, random: &mut Random) -> Self {
        use Flattening::{Breaking, Counted, Dividing, Unfinished};
        if language == Language::Fortran || !random.percent(30) {
            return Self::default();
        }
        let flat = (
            random.pick(&[Counted, Counted, Unfinished, Breaking, Dividing]),
            random.pick(&[2, 2, 3]),
        );
        Self {
            flattens: random.percent(60).then_some(flat),
            counts_bytes: language != Language::Rust && random.percent(50),
            tests_strides: random.percent(50),
            reports_errors: random.percent(50),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub element: Element,
    pub layout: Layout,
    /// One for each dimension but the first.
    pub lengths: Vec<Length>,
    /// Whether each access is tested against the array's end.
    pub checked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    F64,
    F32,
    Complex,
    I64,
    I32,
    U32,
    I16,
    U8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counter {
    pub bits: u32,
    pub signed: bool,
}

/// Where the kernel finds its sizes and arrays.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Passing {
    Arguments,
    Fields,
    Globals,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// `a[i*n + j]`; in Fortran, an assumed shape.
    Flat,
    /// With a run-time stride in the last dimension too.
    Strided,
    /// A type that knows the row lengths: a variable-length, fixed or explicit-shape array.
    Shaped,
    /// The first member of an array of pairs.
    Records,
    /// Structures of three narrow fields, which are read and written whole.
    Pixels,
    /// A table of rows.
    Table,
    /// A matrix class around a vector.
    Class,
}

/// The length of a dimension.
#[derive(Clone, Debug, PartialEq)]
pub enum Length {
    /// An argument of its own, as a leading dimension is.
    Passed,
    /// A constant, or a size plus a constant.
    Given(Index),
}

impl Program {
    /// The same seed and language always give the same program.
    pub fn generate(seed: u64, language: Language) -> Program {
        let mut random = Random::new(seed, "program");
        let family = Family::pick(&mut random);
        Program::of(family, seed, language, random)
    }

    /// One whose outer loop is likely to get a parallel mark.
    pub fn for_marks(seed: u64, language: Language) -> Program {
        let mut program = Program::of(&Family::ROUNDS, seed, language, Random::new(seed, "marks"));
        program.exclusive |= language != Language::Rust;
        program
    }

    fn of(family: &Family, seed: u64, language: Language, mut random: Random) -> Program {
        loop {
            let body = family.nest(&mut random);
            let program = Program::spell(seed, family.name, language, body, &mut random);
            if let Some(program) = program.filter(Program::is_expressible) {
                return program;
            }
        }
    }

    fn spell(
        seed: u64,
        family: &'static str,
        language: Language,
        mut body: Block,
        random: &mut Random,
    ) -> Option<Program> {
        use Element::{Complex, F32, F64, I32, I64, U8, U32};
        nest::visit(&mut body, &mut |part| {
            if let Part::Statement(Statement::Loop(each)) = part {
                let walking = Form::Walking(random.below(12));
                each.form = random.seldom(
                    Form::Plain,
                    30,
                    &[Form::Inclusive, Form::Manual, Form::Shifted, walking, walking],
                );
            }
        });
        let signed = language == Language::Fortran
            || random.percent(if language == Language::Rust { 25 } else { 65 });
        let narrow = random.percent(if language == Language::Rust { 20 } else { 55 });
        let is_c = matches!(language, Language::C | Language::Cxx);
        let narrow_bits = if is_c && random.percent(8) { 16 } else { 32 };
        let mut program = Program {
            seed,
            family,
            language,
            body,
            arrays: Vec::new(),
            computes_in: random
                .pick(&[F64, F64, F64, F64, F64, F32, F32, F32, I32, U32, I64, U8, Complex]),
            counter: Counter { bits: if narrow { narrow_bits } else { 64 }, signed },
            passing: random.seldom(
                Passing::Arguments,
                35,
                &[Passing::Fields, Passing::Fields, Passing::Globals],
            ),
            exclusive: match language {
                Language::C | Language::Cxx => random.percent(20),
                Language::Rust => random.percent(80),
                Language::Fortran => true,
            },
            reassociates: false,
            calling: Calling::default(),
            habits: Habits::pick(language, &mut Random::new(seed, "habits")),
        };
        program.choose_arrays(random)?;
        program.reassociates =
            family == "reduction" && program.adds_exactly() && random.percent(70);
        program.exclusive |= program.reassociates;
        Some(program)
    }

    fn choose_arrays(&mut self, random: &mut Random) -> Option<()> {
        use Element::{F32, F64, I16, I32, U8};
        // Far enough apart to tell which size an extent follows.
        const SAMPLE: [i64; SIZES] = [40, 55, 70, 3];
        let reach = Reach::of(self, &SAMPLE)?;
        let layouts: &[Layout] = match self.language {
            Language::C => {
                &[Layout::Shaped, Layout::Shaped, Layout::Table, Layout::Strided, Layout::Records]
            }
            Language::Cxx => {
                &[Layout::Class, Layout::Class, Layout::Class, Layout::Table, Layout::Strided]
            }
            Language::Rust if self.exclusive => {
                &[Layout::Class, Layout::Table, Layout::Table, Layout::Strided]
            }
            Language::Rust => &[Layout::Flat, Layout::Strided],
            Language::Fortran => &[Layout::Shaped, Layout::Shaped, Layout::Strided],
        };
        let usual = random.seldom(Layout::Flat, 55, layouts);
        let has_views = self.habits.counts_bytes || self.habits.tests_strides;
        let usual = if has_views && usual == Layout::Flat { Layout::Strided } else { usual };
        let (mixed, passed) = (random.percent(20), random.percent(40));
        let checked = self.language == Language::Rust
            || (self.language != Language::Fortran
                && (random.percent(15) || self.habits.reports_errors));
        let lookups = nest::collect(&self.body, |part| match part {
            Part::Index(Index::Lookup(access)) => Some(access.array),
            _ => None,
        });
        for (number, extents) in reach.extents.iter().enumerate() {
            let others: &[Element] = match (self.computes_in, nest::writes(&self.body, number)) {
                (Element::Complex, _) => &[Element::Complex],
                (F32 | F64, true) => &[F32, F64],
                (F32 | F64, false) => &[F32, F64, I16, U8],
                _ => &[I32, I16, U8],
            };
            let element = random.seldom(self.computes_in, if mixed { 60 } else { 0 }, others);
            let layout = match random.seldom(usual, 10, layouts) {
                Layout::Table | Layout::Class if extents.len() != 2 => Layout::Flat,
                layout => layout,
            };
            let length = |&extent: &i64| {
                let size = (0..SIZES).find(|&size| (-3..=6).contains(&(extent - SAMPLE[size])));
                match size {
                    _ if matches!(layout, Layout::Table | Layout::Class) => Length::Passed,
                    _ if random.percent(8) => Length::Given(random.pick(&[100, 128]).into()),
                    Some(size) if !passed => {
                        Length::Given(Index::Size(size) + (extent - SAMPLE[size]).max(0))
                    }
                    _ => Length::Passed,
                }
            };
            let lengths = extents.iter().skip(1).map(length).collect();
            let element = if lookups.contains(&number) { I32 } else { element };
            let is_pixel = matches!(element, U8 | I16)
                && matches!(self.language, Language::C | Language::Cxx)
                && (layout == Layout::Records
                    || (layout == Layout::Flat && self.seed.is_multiple_of(3)));
            let layout = if is_pixel { Layout::Pixels } else { layout };
            self.arrays.push((!extents.is_empty()).then_some(Array {
                element,
                layout,
                lengths,
                checked,
            }));
        }
        for (first, second) in self.swaps() {
            self.arrays[second] = self.arrays[first].clone();
        }
        Some(())
    }

    /// The arrays in use, with their numbers.
    pub fn arrays(&self) -> impl Iterator<Item = (usize, &Array)> {
        self.arrays.iter().enumerate().filter_map(|(number, array)| Some((number, array.as_ref()?)))
    }

    pub fn array(&self, number: usize) -> &Array {
        self.arrays[number].as_ref().expect("the body uses only declared arrays")
    }

    pub fn swaps(&self) -> Vec<(usize, usize)> {
        nest::collect(&self.body, |part| match part {
            Part::Statement(Statement::Swap(first, second)) => Some((*first, *second)),
            _ => None,
        })
    }

    /// Whether every order of its sums gives the same bits on small whole numbers.
    fn adds_exactly(&self) -> bool {
        let inexact = |part: Part| {
            matches!(
                part,
                Part::Value(
                    Value::Unary(..) | Value::Coefficient | Value::Binary(Operator::Divide, ..)
                )
            )
        };
        let written = |(number, _): &(usize, &Array)| nest::writes(&self.body, *number);
        let reads = nest::accesses(&self.body);
        matches!(self.language, Language::C | Language::Cxx)
            && self.computes_in == Element::F64
            && !nest::any(&self.body, inexact)
            && self
                .arrays()
                .filter(written)
                .all(|(number, _)| reads.iter().filter(|read| read.array == number).count() == 1)
    }

    /// Whether its language has a way to say it.
    fn is_expressible(&self) -> bool {
        let orders_values = |part: Part| match part {
            Part::Value(Value::Binary(operator, ..)) => {
                matches!(operator, Operator::Min | Operator::Max | Operator::LibraryMin)
            }
            Part::Value(Value::Unary(..) | Value::Select(..)) | Part::Index(Index::Lookup(_)) => {
                true
            }
            Part::Statement(Statement::If(condition, ..)) => condition.orders_values(),
            _ => false,
        };
        // Fortran's `merge` evaluates both sides, so it cannot guard a read.
        let foreign_to_fortran = |part: Part| match part {
            Part::Value(Value::Select(condition, ..)) => {
                !matches!(**condition, Condition::Less(..))
            }
            Part::Statement(Statement::Swap(..)) => true,
            _ => false,
        };
        let complex = self.computes_in == Element::Complex;
        let fits = match self.language {
            Language::C | Language::Cxx => true,
            Language::Rust => !complex && self.passing != Passing::Globals,
            Language::Fortran => {
                (complex || self.computes_in.is_real())
                    && !nest::any(&self.body, foreign_to_fortran)
            }
        };
        fits && !(complex && nest::any(&self.body, orders_values))
    }
}

impl Element {
    pub fn is_real(self) -> bool {
        matches!(self, Element::F64 | Element::F32)
    }

    pub fn is_integer(self) -> bool {
        !self.is_real() && self != Element::Complex
    }

    /// Its name in Rust, and in the description of a run.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Counter {
    pub fn name(self) -> String {
        format!("{}{}", if self.signed { 'i' } else { 'u' }, self.bits)
    }

    /// Its least and greatest value.
    pub fn limits(self) -> (i128, i128) {
        if self.signed {
            (-1 << (self.bits - 1), (1 << (self.bits - 1)) - 1)
        } else {
            (0, (1 << self.bits) - 1)
        }
    }
}
