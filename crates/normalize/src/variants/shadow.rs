//! Moves a conditional update, such as `if (x < c[i][j]) c[i][j] = x`, to a copy of the element.
//!
//! The copy may be written every time, and so can stay in a register. The loop reads the element
//! in any case, so copying it in is safe. It is copied back only if its bits differ, and then the
//! original wrote it too.

use heddle_isl::{Context, Error};
use heddle_scop::{
    Access, Affine, Cast, Comparison, LoopId, Node, Operation, Scop, Statement, Store, Subscript,
    Type, Values,
};

use crate::analysis::{Prover, project};
use crate::graph;
use crate::steps::domains::simplest;

/// `scop` with its repeated conditional updates made certain; `None` if it has none.
pub fn shadow(isl: &Context, scop: &Scop) -> Result<Option<Scop>, Error> {
    let prover = &Prover::new(isl);
    let mut variant = scop.clone();
    let mut index = 0;
    while index < variant.statements.len() {
        let mut stores = 0..variant.statements[index].stores.len();
        match stores.find_map(|store| Update::of(&variant, index, store)) {
            Some(update) => update.redirect(prover, &mut variant)?,
            None => index += 1,
        }
    }
    Ok((variant.arrays.len() > scop.arrays.len()).then_some(variant))
}

struct Update {
    statement: usize,
    store: usize,
    /// The depth of the outermost loop that updates the same elements again and again.
    depth: usize,
    /// The counters outside that loop, and those inside it that select the element.
    kept: Vec<usize>,
    /// The values that the kept counters take, numbered by their places in `kept`.
    domain: Vec<Affine>,
}

impl Update {
    fn of(scop: &Scop, index: usize, store: usize) -> Option<Self> {
        let statement = &scop.statements[index];
        let Store { access: element, when, value } = &statement.stores[store];
        let is_read = |(id, _)| graph::plain_read(&statement.values, id) == Some(element);
        if when.is_none()
            || statement.values[*value].ty == Type::Pointer
            || !graph::is_known_element(scop, element)
            || !statement.reads().any(is_read)
            || statement.writes().filter(|write| write.array == element.array).count() > 1
        {
            return None;
        }
        let selects = |depth: &usize| graph::counters_in(element).any(|d| d == *depth);
        let is_alone = |&depth: &usize| {
            graph::loop_body(scop, index, depth).all(|other| {
                let mut accesses = scop.statements[other].accesses();
                accesses.all(|a| a.array != element.array || (other == index && a == element))
            })
        };
        let depth = (0..statement.depth()).filter(|depth| !selects(depth)).find(is_alone)?;
        // Distinct values of the inner counters must mean distinct elements.
        let is_simple = |subscript: &Subscript| match subscript {
            Subscript::Affine(position) => position.counters().filter(|&d| d > depth).count() <= 1,
            Subscript::Modulo(position, _) => position.counters().all(|d| d < depth),
            Subscript::Computed { .. } => false,
        };
        let (kept, dropped): (Vec<usize>, Vec<usize>) =
            (0..statement.depth()).partition(|d| *d < depth || selects(d));
        let shadow = project(&statement.domain, dropped.into_iter())?;
        let domain = shadow.iter().map(|constraint| graph::renumbered(constraint, &kept)).collect();
        let update = Self { statement: index, store, depth, kept, domain };
        element.subscripts.iter().all(is_simple).then_some(update)
    }

    fn redirect(&self, prover: &Prover, scop: &mut Scop) -> Result<(), Error> {
        let mut statement = scop.statements[self.statement].clone();
        let old = statement.stores[self.store].clone();
        let ty = statement.values[old.value].ty;
        let copy =
            graph::new_temporary(scop, (old.access.array, "copy"), ty, self.kept.iter().copied());
        let before = graph::read(&mut statement.values, &old.access, ty);
        let value = graph::after_store(&mut statement.values, &old, before);
        statement.stores[self.store] = Store { value, when: None, ..old.clone() };
        let moved = |access: &Access| if *access == old.access { &copy } else { access }.clone();
        scop.statements[self.statement] =
            graph::rewrite(scop, &graph::map_accesses(&statement, moved), &[]);

        let Some(domain) = simplest(prover, &scop.context, &self.domain)? else { return Ok(()) };
        let [element, copy] = [&old.access, &copy]
            .map(|access| access.map_affine(&|f| graph::renumbered(f, &self.kept)));
        let body = graph::loop_body(scop, self.statement, self.depth);
        for (place, (values, store)) in
            [(body.end, copy_back(&copy, &element, ty)), (body.start, copy_in(&element, &copy, ty))]
        {
            let mut loops: Vec<LoopId> = self.kept.iter().map(|&d| statement.loops[d]).collect();
            for inner in &mut loops[self.depth..] {
                scop.loops.push(scop[*inner].clone());
                *inner = LoopId(scop.loops.len() - 1);
            }
            let (domain, stores, line) = (domain.clone(), vec![store], statement.line);
            scop.statements.insert(place, Statement { loops, domain, values, stores, line });
        }
        Ok(())
    }
}

fn copy_in(element: &Access, copy: &Access, ty: Type) -> (Values, Store) {
    let mut values = Values::default();
    let value = graph::read(&mut values, element, ty);
    (values, Store { access: copy.clone(), value, when: None })
}

fn copy_back(copy: &Access, element: &Access, ty: Type) -> (Values, Store) {
    let (mut values, store) = copy_in(copy, element, ty);
    let bits = [store.value, graph::read(&mut values, element, ty)].map(|value| {
        let integer = Type::Integer(8 * ty.bytes() as u32);
        let cast = Node::new(Operation::Cast(Cast::Bitcast), &[value], integer);
        if ty.is_floating() { values.add(cast) } else { value }
    });
    let differs = values.add(Node::new(Operation::Compare(Comparison::Ne), &bits, Type::BOOL));
    (values, Store { when: Some(differs), ..store })
}
