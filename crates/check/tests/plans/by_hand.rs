//! Each kind of illegal plan, beside the nearest legal one.

use heddle_check::{Fault, Illegal, check};
use heddle_isl::Context;
use heddle_plan::{Fold, Freedom, Held, Loop, LoopKind, Packed, Plan, Side, Tree, Window};
use heddle_scop::{Affine, Scop, StatementId};

use crate::{oracle, parse};

const I: [i64; 3] = [1, 0, 0];
const J: [i64; 3] = [0, 1, 0];
const K: [i64; 3] = [0, 0, 1];
const PRODUCT: &str =
    "for i in 0..n { for j in 0..n { for k in 0..n { c[i][j] += a[i][k] * b[k][j] } } }";

fn sweep(body: &str) -> Scop {
    parse(&format!("for i in 0..n {{ for j in 0..n {{ {body} }} }}"))
}

/// A loop with the same row for the first two statements.
fn tiles(slopes: [i64; 3], step: i64) -> Loop {
    let terms = slopes.into_iter().enumerate().map(|(depth, slope)| Affine::counter(depth) * slope);
    let row = terms.fold(Affine::default(), |sum, term| sum + term);
    Loop::new((0..2).map(|id| (StatementId(id), row.clone())).collect(), step)
}

fn points(slopes: [i64; 3]) -> Loop {
    tiles(slopes, 1)
}

fn jam(slopes: [i64; 3]) -> Loop {
    Loop { kind: LoopKind::Jam, ..tiles(slopes, 4) }
}

fn lanes(slopes: [i64; 3]) -> Loop {
    Loop { kind: LoopKind::Lanes { width: 2 }, ..tiles(slopes, 4) }
}

fn threads(freedom: Freedom, outer: Loop) -> Loop {
    Loop { freedom, threaded: true, ..outer }
}

/// `outer` holding what the first statement writes.
fn holding(scop: &Scop, outer: Loop) -> Loop {
    let access = scop.statements[0].stores[0].access.clone();
    Loop { held: vec![Held { statements: vec![StatementId(0)], access }], ..outer }
}

/// `outer` packing the first statement's read that prints as `text`.
fn packing(scop: &Scop, text: &str, outer: Loop) -> Loop {
    let statement = &scop.statements[0];
    let mut reads = statement.reads();
    let (value, _) =
        reads.find(|read| scop.printer(statement).access(statement, read.1) == text).unwrap();
    Loop { packed: vec![Packed { statement: StatementId(0), value }], ..outer }
}

fn leaf(id: usize) -> Tree {
    Tree::Statement(StatementId(id))
}

fn around<const N: usize>(loops: [Loop; N], body: Tree) -> Tree {
    loops.into_iter().rev().fold(body, |body, outer| outer.around(body))
}

fn nest<const N: usize>(loops: [Loop; N]) -> Tree {
    around(loops, leaf(0))
}

fn both() -> Tree {
    Tree::Sequence(vec![leaf(0), leaf(1)])
}

fn refusal(scop: &Scop, plan: Plan) -> Illegal {
    check(&Context::new(), scop, plan).expect_err("the plan is illegal")
}

#[track_caller]
fn accepts(scop: &Scop, tree: Tree) {
    let legal = check(&Context::new(), scop, Plan::new(scop, tree)).unwrap();
    assert!(oracle::keeps_bits(scop, scop, legal.plan(), &[("n", 9)]));
}

#[track_caller]
fn refuses(scop: &Scop, tree: Tree, expected: Fault) {
    let why = refusal(scop, Plan::new(scop, tree));
    assert!(matches!(why, Illegal::Dependence { fault, .. } if fault == expected), "{why}");
}

#[track_caller]
fn malformed(scop: &Scop, tree: Tree, expected: &'static str) {
    assert_eq!(refusal(scop, Plan::new(scop, tree)), Illegal::Malformed(expected));
}

#[test]
fn no_kind_of_dependence_may_be_reversed() {
    for body in ["a[i][j] = a[i][j - 1]", "a[i][j] = a[i][j + 1]", "x[i] = a[i][j]"] {
        accepts(&sweep(body), nest([points([-1, 0, 0]), points(J)]));
        refuses(&sweep(body), nest([points(I), points([0, -1, 0])]), Fault::Reversed);
    }
}

#[test]
fn a_refusal_names_both_accesses() {
    let scop = sweep("a[i][j] = a[i - 1][j + 1]");
    assert_eq!(
        refusal(&scop, Plan::new(&scop, nest([points(J), points(I)]))).to_string(),
        "the new order reverses the dependence from `a[i][j]` to `a[i - 1][j + 1]`"
    );
}

#[test]
fn interchange_and_tiles_need_a_skew_where_a_dependence_points_back() {
    let scop = sweep("a[i][j] = a[i - 1][j + 1]");
    let tiled = |side| nest([tiles(I, 4), tiles(side, 4), points(I), points(side)]);
    refuses(&scop, tiled(J), Fault::Reversed);
    accepts(&scop, tiled([1, 1, 0]));
    accepts(&scop, nest([points([1, 1, 0]), points(I)]));
}

#[test]
fn computed_and_periodic_subscripts_keep_their_order() {
    let interchanged = || nest([points(J), points(I)]);
    refuses(&sweep("x[bin[i + j]] += a[i][j]"), interchanged(), Fault::Reversed);
    accepts(&sweep("a[i][bin[j]] += x[j]"), interchanged());
    let swapped = sweep("u[(i + 1) % 2][0][j] = u[i % 2][0][j + 1]");
    refuses(&swapped, interchanged(), Fault::Reversed);
    accepts(&swapped, nest([points(I), lanes(J)]));
}

#[test]
fn statements_are_fused_distributed_and_swapped_only_with_their_dependences() {
    let apart = |a, b| Tree::Sequence(vec![points(I).around(leaf(a)), points(I).around(leaf(b))]);
    let forward = parse("for i in 0..n { x[i] = z[i]; y[i] = x[i] }");
    accepts(&forward, apart(0, 1));
    refuses(&forward, apart(1, 0), Fault::Reversed);
    refuses(&forward, points(I).around(Tree::Sequence(vec![leaf(1), leaf(0)])), Fault::Reversed);
    refuses(&parse("for i in 0..n { x[i] = y[i - 1]; y[i] = x[i] }"), apart(0, 1), Fault::Reversed);
    let ahead = parse("for i in 0..n { x[i] = z[i] } for i in 0..n { y[i] = x[i + 1] }");
    refuses(&ahead, points(I).around(both()), Fault::Reversed);
    let mut shifted = points(I);
    shifted.rows.insert(StatementId(1), Affine::counter(0) + 1);
    accepts(&ahead, shifted.around(both()));
}

#[test]
fn lanes_carry_no_dependence_shorter_than_the_vector() {
    let vector = || nest([points(I), lanes(J)]);
    refuses(&sweep("a[i][j] = a[i][j - 3]"), vector(), Fault::Simultaneous);
    refuses(&sweep("x[i] += a[i][j]"), vector(), Fault::Simultaneous);
    accepts(&sweep("a[i][j] = a[i][j - 4]"), vector());
    accepts(&sweep("x[i] += a[i][j]"), nest([lanes(I), points(J)]));
    let cycle = parse("for i in 0..n { x[i] = y[i - 1]; y[i] = x[i] }");
    refuses(&cycle, lanes(I).around(both()), Fault::Reversed);
}

#[test]
fn a_jam_is_an_interchange_within_its_rows() {
    let jammed = || nest([jam(I), points(J)]);
    refuses(&sweep("a[i][j] = a[i - 1][j + 1]"), jammed(), Fault::Reversed);
    refuses(&sweep("total += a[i][j]"), jammed(), Fault::Reversed);
    accepts(&sweep("a[i][j] = a[i - 1][j] + a[i][j - 1]"), jammed());
    accepts(&sweep("a[i][j] = a[i - 4][j + 1]"), jammed());
    let backwards = nest([jam([-1, 0, 0]), points(J)]);
    refuses(&sweep("y[j] += a[i][j]"), backwards, Fault::Reversed);
}

#[test]
fn threads_share_only_a_loop_that_carries_nothing() {
    let scop = sweep("y[j] += a[i][j]");
    let parallel = |outer| threads(Freedom::Parallel, outer);
    refuses(&scop, nest([parallel(points(I)), points(J)]), Fault::Raced);
    refuses(&scop, nest([parallel(tiles(I, 4)), points(I), points(J)]), Fault::Raced);
    accepts(&scop, nest([parallel(tiles(J, 4)), points(I), points(J)]));
    let ordered = threads(Freedom::Ordered, points(I));
    malformed(&scop, nest([ordered, points(J)]), "threads share an ordered loop");
}

#[test]
fn a_pipeline_waits_only_for_what_is_behind_in_both_loops() {
    let first = || threads(Freedom::Pipelined, tiles(I, 2));
    let pipeline = || nest([first(), tiles(J, 2), points(I), points(J)]);
    accepts(&sweep("a[i][j] = a[i - 1][j] + a[i][j - 1]"), pipeline());
    refuses(&sweep("a[i][j] = a[i - 2][j + 1]"), pipeline(), Fault::Raced);
    let scop = sweep("a[i][j] = b[i - 2][j]; b[i][j] = a[i][j]");
    let halves = [0, 1].map(|id| around([points(I), points(J)], leaf(id)));
    refuses(&scop, first().around(Tree::Sequence(halves.into())), Fault::Raced);
    let alone = nest([points(I), threads(Freedom::Pipelined, points(J))]);
    malformed(&sweep("a[i][j] = 0"), alone, "a pipeline has one loop");
}

#[test]
fn an_element_is_held_only_while_it_is_fixed_and_nothing_else_needs_it() {
    let scop = parse(PRODUCT);
    accepts(&scop, nest([jam(I), lanes(J), holding(&scop, points(K))]));
    let moving = nest([points(I), holding(&scop, points(J)), points(K)]);
    malformed(&scop, moving, "a held element has no fixed address");

    let held = |scop: &Scop, outer| around([outer, holding(scop, points(J))], leaf(0));
    let aliased = sweep("x[i] += x[j]");
    refuses(&aliased, held(&aliased, points(I)), Fault::Held);
    let behind = parse("for i in 0..n { for j in 0..i { x[i] += x[j] } }");
    accepts(&behind, held(&behind, points(I)));
    refuses(&behind, held(&behind, jam(I)), Fault::Held);
    let conditional = sweep("if a[i][j] > 0.0 { x[i] += a[i][j] }");
    let why = "a held array has another or a conditional store";
    malformed(&conditional, held(&conditional, points(I)), why);
    let watched = sweep("x[i] += a[i][j]; b[i][j] = x[i]");
    refuses(&watched, around([points(I), holding(&watched, points(J))], both()), Fault::Held);
}

#[test]
fn a_held_element_is_used_only_where_its_writer_runs() {
    let held = |scop: &Scop| {
        let mut terms = holding(scop, points(J));
        terms.held[0].statements.push(StatementId(1));
        around([points(I), terms], both())
    };
    let within = sweep("x[i] += a[i][j]; if i >= 3 { b[i][j] = x[i] }");
    accepts(&within, held(&within));
    let beyond = sweep("if i >= 3 { x[i] += a[i][j] } b[i][j] = x[i]");
    malformed(&beyond, held(&beyond), "a held element is used where it is not loaded");
}

#[test]
fn only_a_register_tile_fits_registers() {
    let scop = parse("for i in 0..n { s[i] = x[i]; y[i] = s[i] }");
    let apart = || Tree::Sequence(vec![points(I).around(leaf(0)), points(I).around(leaf(1))]);
    let in_registers = |tree: Tree| {
        let mut plan = Plan::new(&scop, tree);
        plan.scratch.values_mut().for_each(|scratch| scratch.fits_registers = true);
        check(&Context::new(), &scop, plan).map(drop)
    };
    assert_eq!(in_registers(lanes(I).around(both())), Ok(()));
    for tree in [apart(), tiles(I, 4).around(apart())] {
        assert_eq!(
            in_registers(tree),
            Err(Illegal::Malformed("a temporary has no fitting storage"))
        );
    }
}

#[test]
fn two_jammed_rows_do_not_hold_one_element() {
    let scop = parse("for i in 0..n { for j in 0..n { for k in 0..1 { x[i + j] += a[i][j] } } }");
    let tree = nest([jam(I), lanes(J), holding(&scop, points(K))]);
    assert!(matches!(refusal(&scop, Plan::new(&scop, tree)), Illegal::Dependence { .. }));
}

#[test]
fn a_packed_operand_misses_no_write() {
    let scop = parse(PRODUCT);
    accepts(&scop, nest([packing(&scop, "b[k][j]", points(I)), points(J), points(K)]));
    let stale = nest([points(I), points(J), packing(&scop, "c[i][j]", points(K))]);
    refuses(&scop, stale, Fault::Packed);
    let rows = sweep("a[i][j] = a[i - 1][j]");
    refuses(&rows, nest([packing(&rows, "a[i - 1][j]", points(I)), points(J)]), Fault::Packed);
    accepts(&rows, nest([points(I), packing(&rows, "a[i - 1][j]", points(J))]));
    let once = parse("for i in 0..n { for j in 0..n { for k in 0..1 { x[i] += a[j][k] } } }");
    let tree = nest([points(I), holding(&once, points(J)), packing(&once, "x[i]", points(K))]);
    malformed(&once, tree, "a packed value reads a held element");
}

#[test]
fn every_instance_runs_exactly_once() {
    let scop = sweep("x[i] += a[i][j]");
    let side = |side, levels: &[usize]| {
        let (statement, row) = (StatementId(0), Affine::counter(1));
        let window = Window { statement, row, levels: levels.to_vec(), side };
        Tree::Window(window, Box::new(nest([points(I), points(J)])))
    };
    let tiled = |trees| around([tiles(I, 4), tiles(I, 2)], Tree::Sequence(trees));
    accepts(&scop, tiled(vec![side(Side::Before, &[0]), side(Side::From, &[0])]));
    let swapped = tiled(vec![side(Side::From, &[0]), side(Side::Before, &[0])]);
    refuses(&scop, swapped, Fault::Reversed);
    let whole = || nest([points(I), points(J)]);
    for tree in [
        Tree::Sequence(Vec::new()),
        Tree::Sequence(vec![whole(), whole()]),
        tiled(vec![side(Side::From, &[0])]),
        tiled(vec![side(Side::Before, &[0]), side(Side::From, &[1])]),
        tiled(vec![side(Side::Before, &[1]), side(Side::From, &[0])]),
    ] {
        let why = refusal(&scop, Plan::new(&scop, tree));
        assert_eq!(why, Illegal::Coverage("x[i] += a[i][j];".into()));
    }
}

#[test]
fn live_elements_of_a_temporary_share_no_storage() {
    let scop = parse("for i in 0..n { s[i] = x[i]; y[i] = s[i] }");
    let apart = || Tree::Sequence(vec![points(I).around(leaf(0)), points(I).around(leaf(1))]);
    let stored = |tree: Tree, private_levels: usize, fold: Fold| {
        let mut plan = Plan::new(&scop, tree);
        let scratch = plan.scratch.values_mut().next().unwrap();
        (scratch.private_levels, scratch.folds) = (private_levels, vec![fold]);
        check(&Context::new(), &scop, plan).map(drop)
    };
    let overwritten = Err(Illegal::Folding("s".into()));
    assert_eq!(stored(points(I).around(both()), 1, Fold::Dropped), Ok(()));
    assert_eq!(stored(lanes(I).around(both()), 1, Fold::Dropped), overwritten);
    assert_eq!(stored(apart(), 0, Fold::Whole), Ok(()));
    assert_eq!(stored(apart(), 0, Fold::Dropped), overwritten);
    assert_eq!(stored(apart(), 1, Fold::Whole), overwritten);
    assert_eq!(stored(tiles(I, 4).around(apart()), 1, Fold::Tile(0)), Ok(()));

    // Both ends share a tile, but not their place in it.
    let mut shifted = tiles([2, 0, 0], 4);
    shifted.rows.insert(StatementId(1), Affine::counter(0) * 2 + 1);
    assert_eq!(stored(shifted.around(apart()), 1, Fold::Tile(0)), overwritten);
}

#[test]
fn a_tree_that_makes_no_sense_is_malformed() {
    let scop = sweep("a[i][j] = 0");
    malformed(&scop, nest([points(I), points(K)]), "a loop lacks a row");
    malformed(&scop, nest([points(I), tiles(J, 0)]), "a step is not positive");
    malformed(&scop, nest([jam(I), jam(J)]), "a register tile has two sides of one kind");
    malformed(&scop, nest([points(I), Loop { step: 3, ..lanes(J) }]), "vectors do not fill a step");
}
