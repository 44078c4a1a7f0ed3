//! What the user calls things.

use heddle_llvm::{Opcode, Value};

use crate::algebra::{Algebra, Condition, Definition, Literal, Poly, Symbol};
use crate::variables::Named;

/// How many minima, choices and divisions a description shows inside each other.
const MOST_NESTED: usize = 4;

/// The variable that `value` is, or is derived from.
pub(crate) fn name_of(value: Value) -> Option<String> {
    Named::of(value).map(|named| named.text)
}

/// Such as `(j + 1)`.
fn shifted_name(definition: &Definition) -> Option<String> {
    let Definition::Outer(value) = definition else { return None };
    (value.opcode() == Some(Opcode::Add)).then_some(())?;
    let (name, step) = (name_of(value.operand(0))?, value.operand(1).as_int()?);
    Some(format!("({name} {} {})", if step < 0 { '-' } else { '+' }, step.unsigned_abs()))
}

/// `wanted` as an identifier that none of `taken` is.
pub(crate) fn fresh<'a>(wanted: &str, taken: impl Iterator<Item = &'a String> + Clone) -> String {
    let wanted = wanted.trim_end_matches(')').replace(", ", "_");
    let wanted = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let numbered = (1..).map(|number| format!("{wanted}_{number}"));
    let mut names = std::iter::once(wanted.clone()).chain(numbered);
    names.find(|name| taken.clone().all(|other| other != name)).expect("there is no last number")
}

impl Algebra<'_> {
    /// The variable that `symbol` is, or is read through.
    pub(crate) fn name(&self, symbol: Symbol) -> Option<String> {
        self.named(symbol).map(|named| named.text)
    }

    fn named(&self, symbol: Symbol) -> Option<Named> {
        match self.definition(symbol) {
            Definition::Outer(value) | Definition::Data(value) => Named::of(*value),
            Definition::Load(address, _) => {
                Some(self.named(self.base(address)?)?.load(address.offset() as i64))
            }
            Definition::Number(other) | Definition::Pointer(other) => self.named(*other),
            Definition::Row(address) => Some(self.named(self.base(address)?)?.load(0)),
            _ => None,
        }
    }

    /// An invariant polynomial in the user's names.
    pub fn describe(&self, poly: &Poly) -> String {
        self.describe_at(poly, 0)
    }

    fn describe_at(&self, poly: &Poly, depth: usize) -> String {
        let mut text = String::new();
        for (monomial, coefficient) in poly.terms().rev() {
            let mut factors: Vec<String> = monomial
                .factors()
                .iter()
                .map(|&symbol| self.describe_symbol(symbol, depth))
                .collect();
            if coefficient.abs() != 1 || factors.is_empty() {
                factors.insert(0, coefficient.abs().to_string());
            }
            text += match (text.is_empty(), coefficient < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            text += &factors.join("*");
        }
        if text.is_empty() { "0".into() } else { text }
    }

    /// An invariant condition in the user's names.
    pub fn describe_condition(&self, condition: Condition) -> String {
        let Some(paths) = self.paths(condition) else { return "a test of the sizes".into() };
        let describe = |(literal, holds): &(Literal, bool)| match literal {
            Literal::AtLeastZero(poly) => {
                let poly = if *holds { poly.clone() } else { poly.negated_constraint() };
                let (more, less) = (poly.filter(|_, k| k > 0), -poly.filter(|_, k| k < 0));
                match more.degree() {
                    0 if more.is_zero() && less.offset() == 1 => {
                        format!("{} < 0", self.describe(&(less - Poly::from(1))))
                    }
                    0 => format!("{} <= {}", self.describe(&less), self.describe(&more)),
                    _ => format!("{} >= {}", self.describe(&more), self.describe(&less)),
                }
            }
            Literal::Zero(poly, _) => {
                format!("{} {} 0", self.describe(poly), if *holds { "==" } else { "!=" })
            }
            Literal::Data(value, _) => name_of(*value).unwrap_or("a flag".into()),
        };
        let all = |path: &Vec<_>| path.iter().map(describe).collect::<Vec<_>>().join(" and ");
        paths.iter().map(all).collect::<Vec<_>>().join(", or ")
    }

    fn describe_symbol(&self, symbol: Symbol, depth: usize) -> String {
        let inside = |poly| self.describe_at(poly, depth + 1);
        let call = |name, a, b| match depth {
            MOST_NESTED.. => format!("{name}(...)"),
            _ => format!("{name}({}, {})", inside(a), inside(b)),
        };
        match self.definition(symbol) {
            Definition::Min(a, b) => call("min", a, b),
            Definition::Quotient(a, b) => call("div", a, b),
            Definition::Remainder(a, b) => call("mod", a, b),
            Definition::Choice(_, a, b) => call("either", a, b),
            definition => (self.name(symbol).or_else(|| shifted_name(definition)))
                .unwrap_or_else(|| format!("v{}", symbol.index())),
        }
    }
}
