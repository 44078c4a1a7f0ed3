//! What the user calls things.

use heddle_llvm::{Opcode, Value};

use crate::algebra::{Algebra, Condition, Definition, Literal, Poly, Symbol};

/// The variable that `value` is, or is derived from.
pub(crate) fn name_of(mut value: Value) -> Option<String> {
    use Opcode::{Freeze, GetElementPtr, Load, PtrToInt, SExt, Trunc, ZExt};
    for _ in 0..8 {
        if value.is_constant() && value.const_opcode().is_none() {
            let name = value.name();
            // flang writes a module's variable as `_QMmoduleEname`.
            let short = name.strip_prefix("_Q").and_then(|name| name.rsplit(['E', 'P']).next());
            return Some(short.unwrap_or(&name).to_owned()).filter(|name| !name.is_empty());
        }
        if let Some(name) = value.variable_name().filter(|name| !name.starts_with("__")) {
            return Some(name);
        }
        match value.opcode().or(value.const_opcode()) {
            Some(Freeze | GetElementPtr | Load | PtrToInt | SExt | Trunc | ZExt) => {
                value = value.operand(0)
            }
            _ => break,
        }
    }
    Some(value.name()).filter(|name| value.is_argument() && !name.is_empty())
}

/// `wanted` as an identifier that none of `taken` is.
pub(crate) fn fresh<'a>(wanted: &str, taken: impl Iterator<Item = &'a String> + Clone) -> String {
    let wanted = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let numbered = (1..).map(|number| format!("{wanted}_{number}"));
    let mut names = std::iter::once(wanted.clone()).chain(numbered);
    names.find(|name| taken.clone().all(|other| other != name)).expect("there is no last number")
}

impl Algebra<'_> {
    /// The variable that `symbol` is, or is read through.
    pub(crate) fn name(&self, symbol: Symbol) -> Option<String> {
        match self.definition(symbol) {
            Definition::Outer(value) | Definition::Data(value) => name_of(*value),
            Definition::Load(address, _) | Definition::Row(address) => {
                self.name(self.base(address)?)
            }
            _ => None,
        }
    }

    /// An invariant polynomial in the user's names.
    pub fn describe(&self, poly: &Poly) -> String {
        let mut text = String::new();
        for (monomial, coefficient) in poly.terms().rev() {
            let mut factors: Vec<String> =
                monomial.factors().iter().map(|&symbol| self.describe_symbol(symbol)).collect();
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

    fn describe_symbol(&self, symbol: Symbol) -> String {
        let call = |name, a, b| format!("{name}({}, {})", self.describe(a), self.describe(b));
        match self.definition(symbol) {
            Definition::Min(a, b) => call("min", a, b),
            Definition::Quotient(a, b) => call("div", a, b),
            Definition::Remainder(a, b) => call("mod", a, b),
            Definition::Choice(_, a, b) => call("either", a, b),
            Definition::Load(address, _) => format!("*({})", self.describe(address)),
            _ => self.name(symbol).unwrap_or_else(|| format!("v{}", symbol.index())),
        }
    }
}
