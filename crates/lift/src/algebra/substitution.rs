//! Replaces a counter, also inside the definitions of other symbols.

use foldhash::HashMap;

use super::{Algebra, Condition, Definition, Literal, Poly, Symbol};

struct Substitution<'a> {
    counter: Symbol,
    by: &'a Poly,
    /// Definitions share their parts, so a recursion would meet one exponentially often.
    done: HashMap<Symbol, Poly>,
}

impl Algebra<'_> {
    /// Replaces `counter` everywhere, also inside definitions.
    pub(crate) fn substitute(&mut self, poly: &Poly, counter: Symbol, by: &Poly) -> Poly {
        Substitution { counter, by, done: HashMap::default() }.poly(self, poly)
    }

    pub(crate) fn substitute_in(
        &mut self,
        whole: Condition,
        counter: Symbol,
        by: &Poly,
    ) -> Condition {
        Substitution { counter, by, done: HashMap::default() }.condition(self, whole)
    }
}

impl Substitution<'_> {
    fn poly(&mut self, algebra: &mut Algebra, poly: &Poly) -> Poly {
        poly.map(|symbol| {
            if !algebra.symbols[symbol.0].leaves.contains(&self.counter) {
                return symbol.into();
            }
            if !self.done.contains_key(&symbol) {
                let replaced = self.symbol(algebra, symbol);
                self.done.insert(symbol, replaced);
            }
            self.done[&symbol].clone()
        })
    }

    fn symbol(&mut self, algebra: &mut Algebra, symbol: Symbol) -> Poly {
        let definition = algebra.definition(symbol).clone();
        match &definition {
            Definition::Row(address) => {
                let address = self.poly(algebra, address);
                algebra.symbol(Definition::Row(address)).into()
            }
            Definition::Min(a, b)
            | Definition::Quotient(a, b)
            | Definition::Remainder(a, b)
            | Definition::Choice(_, a, b) => {
                let (a, b) = (self.poly(algebra, a), self.poly(algebra, b));
                match definition {
                    Definition::Choice(test, ..) => {
                        let test = self.condition(algebra, test);
                        algebra.choice(test, a, b)
                    }
                    Definition::Min(..) => algebra.min(a, b),
                    Definition::Quotient(..) => algebra.quotient(&a, &b),
                    _ => algebra.remainder(&a, &b),
                }
            }
            _ => self.by.clone(),
        }
    }

    fn condition(&mut self, algebra: &mut Algebra, whole: Condition) -> Condition {
        algebra.map_literals(whole, |algebra, literal| match &literal {
            Literal::AtLeastZero(poly) => {
                let poly = self.poly(algebra, poly);
                algebra.at_least_zero(&poly)
            }
            Literal::Zero(poly, bits) => {
                let poly = self.poly(algebra, poly);
                algebra.is_zero(&poly, *bits)
            }
            Literal::Data(..) => algebra.literal(literal),
        })
    }
}
