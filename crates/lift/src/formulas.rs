//! Sizes and conditions, written as the user would write them.
//!
//! A formula with a part that has no name in the source, or that is too long to read, is not written.

use heddle_llvm::{Opcode, Value};

use crate::algebra::{Algebra, Condition, Definition, Literal, Poly, Symbol};
use crate::names::name_of;

/// The most characters in a formula.
const LONGEST: usize = 64;

/// The most operations inside each other.
const MOST_NESTED: usize = 3;

/// A coefficient and the factors that it multiplies.
type Term = (i128, Vec<String>);

impl Algebra<'_> {
    /// An invariant polynomial.
    pub fn describe(&self, poly: &Poly) -> Option<String> {
        self.describe_at(poly, 0).and_then(if_short)
    }

    /// `poly >= 0`, with the positive terms on the left: `n >= 4`, or `a.len >= m*k`.
    pub fn describe_bound(&self, poly: &Poly) -> Option<String> {
        let terms = self.terms(&poly.without_offset(), 0)?;
        let (more, less): (Vec<Term>, Vec<Term>) = terms.into_iter().partition(|term| term.0 > 0);
        let less: Vec<Term> = less.into_iter().map(|(k, factors)| (-k, factors)).collect();
        let plus = |terms: &[Term], constant| sum(&[terms, &[(constant, Vec::new())]].concat());
        let text = match poly.offset() {
            offset if more.is_empty() => format!("{} <= {offset}", sum(&less)),
            offset if offset > 0 && !less.is_empty() => {
                format!("{} >= {}", plus(&more, offset), sum(&less))
            }
            offset => format!("{} >= {}", sum(&more), plus(&less, -offset)),
        };
        if_short(text)
    }

    /// An invariant condition without alternatives.
    pub fn describe_condition(&self, condition: Condition) -> Option<String> {
        let describe = |(literal, holds): &(Literal, bool)| match (literal, holds) {
            (Literal::AtLeastZero(poly), true) => self.describe_bound(poly),
            (Literal::AtLeastZero(poly), false) => self.describe_bound(&poly.negated_constraint()),
            (Literal::Zero(poly, _), true) => Some(format!("{} == 0", self.describe(poly)?)),
            (Literal::Zero(poly, _), false) => Some(format!("{} != 0", self.describe(poly)?)),
            (Literal::Data(value, _), holds) => Some(format!("`{}` is {holds}", name_of(*value)?)),
        };
        let [path] = &self.paths(condition)?[..] else { return None };
        if_short(path.iter().map(describe).collect::<Option<Vec<_>>>()?.join(" and "))
    }

    fn describe_at(&self, poly: &Poly, depth: usize) -> Option<String> {
        Some(sum(&self.terms(poly, depth)?))
    }

    fn terms(&self, poly: &Poly, depth: usize) -> Option<Vec<Term>> {
        (depth <= MOST_NESTED).then_some(())?;
        let mut terms = Vec::new();
        for (monomial, mut coefficient) in poly.terms().rev() {
            let mut factors = Vec::new();
            for &symbol in monomial.factors() {
                let (sign, text) = self.factor(symbol, depth + 1)?;
                coefficient *= sign;
                factors.push(text);
            }
            terms.push((coefficient, factors));
        }
        terms.retain(|term| term.0 != 0);
        terms.sort_by_key(|(coefficient, factors)| (factors.is_empty(), *coefficient < 0));
        Some(terms)
    }

    /// `symbol` as a sign and a text that needs no parentheses.
    fn factor(&self, symbol: Symbol, depth: usize) -> Option<(i128, String)> {
        let inside = |poly| self.describe_at(poly, depth);
        let infix =
            |a, sign, b| Some(format!("({} {sign} {})", operand(inside(a)?), operand(inside(b)?)));
        let text = match self.definition(symbol) {
            Definition::Quotient(bytes, _) if let Some((sign, vector)) = self.vector_of(bytes) => {
                return Some((sign, format!("{vector}.size()")));
            }
            Definition::Remainder(bytes, _) if self.vector_of(bytes).is_some() => {
                return Some((0, String::new()));
            }
            Definition::Min(a, b) => format!("min({}, {})", inside(a)?, inside(b)?),
            Definition::Quotient(a, b) => infix(a, '/', b)?,
            Definition::Remainder(a, b) => infix(a, '%', b)?,
            Definition::Outer(value) => expression(*value, depth)?,
            _ => self.name(symbol)?,
        };
        (!text.ends_with(".end")).then_some((1, text))
    }

    /// The `std::vector` whose size in bytes is `bytes` times a sign.
    fn vector_of(&self, bytes: &Poly) -> Option<(i128, String)> {
        let [a, b] = bytes.symbols().collect::<Vec<_>>()[..] else { return None };
        [(a, b), (b, a)].into_iter().find_map(|(end, start)| {
            let vector = self.name(end)?.strip_suffix(".end")?.to_owned();
            let size = Poly::from(end) - Poly::from(start);
            let sign = [1, -1].into_iter().find(|&sign| &size * Poly::from(sign) == *bytes)?;
            vector.starts_with(&self.name(start)?).then_some((sign, vector))
        })
    }
}

/// A value from before the nest: a variable, or what the compiler has computed from variables.
fn expression(value: Value, depth: usize) -> Option<String> {
    if let Some(known) = value.as_int().map(|it| it.to_string()).or_else(|| name_of(value)) {
        return Some(known);
    }
    (depth <= MOST_NESTED).then_some(())?;
    let part = |index| expression(value.operand(index), depth + 1);
    let sign = match value.opcode()? {
        Opcode::SExt | Opcode::ZExt | Opcode::Trunc | Opcode::Freeze => return part(0),
        Opcode::Add => "+",
        Opcode::Sub => "-",
        Opcode::Mul => "*",
        Opcode::SDiv | Opcode::UDiv => "/",
        Opcode::SRem | Opcode::URem => "%",
        Opcode::Shl => "<<",
        Opcode::AShr | Opcode::LShr => ">>",
        _ => return None,
    };
    Some(format!("({} {sign} {})", part(0)?, part(1)?).replace("+ -", "- "))
}

fn sum(terms: &[Term]) -> String {
    let mut text = String::new();
    for (coefficient, factors) in terms.iter().filter(|term| term.0 != 0) {
        text += match (text.is_empty(), *coefficient < 0) {
            (true, false) => "",
            (true, true) => "-",
            (false, false) => " + ",
            (false, true) => " - ",
        };
        let is_shown = coefficient.abs() != 1 || factors.is_empty();
        let number = is_shown.then(|| coefficient.abs().to_string());
        text += &number.into_iter().chain(factors.iter().cloned()).collect::<Vec<_>>().join("*");
    }
    if text.is_empty() { "0".into() } else { text }
}

/// `formula`, with parentheses if it needs them in a product or a quotient.
pub fn operand(formula: String) -> String {
    let mut depth = 0;
    let is_outer_operator = |letter: char| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth == 0 && "+-*".contains(letter)
    };
    if formula.chars().any(is_outer_operator) { format!("({formula})") } else { formula }
}

fn if_short(formula: String) -> Option<String> {
    (formula.chars().count() <= LONGEST).then_some(formula)
}
