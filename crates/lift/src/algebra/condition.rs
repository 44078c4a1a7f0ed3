//! Conditions as reduced binary decision diagrams, so that the two arms of a branch join to
//! exactly the condition before it.

use heddle_llvm::Value;

use super::{Algebra, Poly, budget};

/// A truth function of literals. Equal functions have equal handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition(usize);

/// What a condition tests.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    /// The polynomial is at least zero.
    AtLeastZero(Poly),
    /// The polynomial is a multiple of 2 to this power. It becomes inequalities where it is used,
    /// because the exit test of a loop needs other ones than an `if`.
    Zero(Poly, u32),
    /// A value that depends on data has these bits.
    Data(Value, u64),
}

/// One decision: a literal's index, and the conditions where it holds and where it fails.
pub(super) type Decision = (usize, Condition, Condition);

/// Literals with their truth values, all of which hold together.
pub(crate) type Path = Vec<(Literal, bool)>;

/// Past this many paths a condition is too tangled to model.
const MOST_PATHS: usize = 64;

impl Condition {
    /// Holds nowhere.
    pub const FALSE: Self = Self(0);
    /// Holds everywhere.
    pub const TRUE: Self = Self(1);

    pub(crate) fn constant(holds: bool) -> Self {
        Self(holds.into())
    }
}

impl Algebra<'_> {
    /// The size of all conditions so far.
    pub(crate) fn decisions(&self) -> usize {
        self.decisions.len()
    }

    /// The first literal tested and the conditions where it holds and fails; none for a constant.
    pub fn decision(&self, condition: Condition) -> Option<(&Literal, Condition, Condition)> {
        self.visits.count();
        let (literal, yes, no) = self.node(condition)?;
        Some((&self.literals[literal], yes, no))
    }

    pub(crate) fn literal(&mut self, literal: Literal) -> Condition {
        let index = self.literals.insert_full(literal).0;
        self.decide(index, Condition::TRUE, Condition::FALSE)
    }

    pub(crate) fn not(&mut self, condition: Condition) -> Condition {
        self.if_else(condition, Condition::FALSE, Condition::TRUE)
    }

    pub(crate) fn and(&mut self, left: Condition, right: Condition) -> Condition {
        self.if_else(left, right, Condition::FALSE)
    }

    pub(crate) fn or(&mut self, left: Condition, right: Condition) -> Condition {
        self.if_else(left, Condition::TRUE, right)
    }

    pub(crate) fn and_not(&mut self, left: Condition, right: Condition) -> Condition {
        self.if_else(right, Condition::FALSE, left)
    }

    pub(crate) fn if_else(&mut self, test: Condition, yes: Condition, no: Condition) -> Condition {
        if test == Condition::TRUE || yes == no {
            return yes;
        }
        if test == Condition::FALSE {
            return no;
        }
        let key = [test, yes, no];
        if let Some(&known) = self.combined.get(&key) {
            return known;
        }
        budget::limit(self.combined.len(), budget::MOST_COMBINATIONS);
        let first = key.iter().filter_map(|&part| Some(self.node(part)?.0)).min();
        let first = first.expect("the test is not constant");
        let [holds, fails] = [true, false].map(|side| {
            let [test, yes, no] = key.map(|part| match self.node(part) {
                Some((literal, yes, _)) if literal == first && side => yes,
                Some((literal, _, no)) if literal == first => no,
                _ => part,
            });
            self.if_else(test, yes, no)
        });
        let result = self.decide(first, holds, fails);
        self.combined.insert(key, result);
        result
    }

    /// Replaces every literal by a condition.
    pub(crate) fn map_literals(
        &mut self,
        condition: Condition,
        mut change: impl FnMut(&mut Self, Literal) -> Condition,
    ) -> Condition {
        let nodes = self.nodes_of(condition);
        let mut mapped = Vec::new();
        let image = |mapped: &[Condition], of: Condition| {
            nodes.binary_search_by_key(&of.0, |node| node.0).map_or(of, |index| mapped[index])
        };
        for &node in &nodes {
            let (literal, yes, no) = self.node(node).expect("constants are not listed");
            let test = change(self, self.literals[literal].clone());
            mapped.push(self.if_else(test, image(&mapped, yes), image(&mapped, no)));
        }
        image(&mapped, condition)
    }

    /// The condition once `literal` is known to have the truth value `holds`.
    pub(crate) fn given(&mut self, whole: Condition, literal: &Literal, holds: bool) -> Condition {
        self.map_literals(whole, |algebra, found| match found == *literal {
            true => Condition::constant(holds),
            false => algebra.literal(found),
        })
    }

    /// The literals that `condition` tests, some more than once.
    pub(crate) fn literals_of(&self, condition: Condition) -> Vec<&Literal> {
        self.nodes_of(condition).into_iter().filter_map(|n| Some(self.decision(n)?.0)).collect()
    }

    /// The disjoint conjunctions that make up `condition`, unless there are too many.
    pub(crate) fn paths(&self, condition: Condition) -> Option<Vec<Path>> {
        let mut paths = Vec::new();
        let mut open = vec![(condition, Path::new())];
        while let Some((rest, path)) = open.pop() {
            if let Some((literal, yes, no)) = self.decision(rest) {
                for (next, holds) in [(no, false), (yes, true)] {
                    open.push((next, [&path[..], &[(literal.clone(), holds)]].concat()));
                }
            } else if rest == Condition::TRUE {
                paths.push(path);
                if paths.len() > MOST_PATHS {
                    return None;
                }
            }
        }
        Some(paths)
    }

    /// The constraints of a condition that is nothing but a conjunction of them.
    pub(crate) fn as_conjunction(&self, condition: Condition) -> Option<Vec<Poly>> {
        let [path] = &self.paths(condition)?[..] else { return None };
        Some(constraints(path)).filter(|all| all.len() == path.len())
    }

    /// The decisions inside `condition`, each after those that it leads to.
    fn nodes_of(&self, condition: Condition) -> Vec<Condition> {
        let mut nodes = indexmap::IndexSet::new();
        let mut open = vec![condition];
        while let Some(next) = open.pop() {
            if let Some((_, yes, no)) = self.node(next)
                && nodes.insert(next)
            {
                open.extend([yes, no]);
            }
        }
        nodes.sort_by_key(|node| node.0);
        nodes.into_iter().collect()
    }

    fn node(&self, condition: Condition) -> Option<Decision> {
        Some(self.decisions[condition.0.checked_sub(2)?])
    }

    fn decide(&mut self, literal: usize, yes: Condition, no: Condition) -> Condition {
        if yes == no {
            yes
        } else {
            Condition(2 + self.decisions.insert_full((literal, yes, no)).0)
        }
    }
}

/// The inequalities among the literals of `path`, each as a polynomial that is at least zero.
pub(crate) fn constraints(path: &Path) -> Vec<Poly> {
    let inequalities = path.iter().filter_map(|(literal, holds)| match literal {
        Literal::AtLeastZero(poly) if *holds => Some(poly.clone()),
        Literal::AtLeastZero(poly) => Some(poly.negated_constraint()),
        _ => None,
    });
    inequalities.collect()
}
