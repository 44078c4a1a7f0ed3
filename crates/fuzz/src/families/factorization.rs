//! Updates in place whose operands are earlier results: factorizations, solves and paths.

use super::{I, J, K, M, Maker, N, SUM, wrap};
use crate::nest::Operator::{self, Add, Divide, Subtract};
use crate::nest::{Access, Block, Condition, Function, Index, Name, Order, Statement, Value, at};

pub(super) fn factorization(maker: &mut Maker) -> Block {
    let (a, b) = (Matrix::new(maker), Matrix::new(maker));
    let columns = maker.random.pick(&[N, M]);
    match maker.random.below(7) {
        0 => elimination(maker, a, columns),
        1 => {
            let mut lower = deduct(maker, a.at(I, J), 0, J, a.at(I, K).read() * a.at(K, J).read());
            lower.push(a.at(I, J).update(Divide, a.at(J, J).read()));
            let upper = deduct(maker, a.at(I, J), 0, I, a.at(I, K).read() * a.at(K, J).read());
            vec![I.over(0, N, vec![J.over(0, I, lower), J.over(I, N, upper)])]
        }
        2 | 3 => cholesky(maker, a),
        4 => gram_schmidt(maker, a, b, columns),
        _ => solve(maker, a, b, columns),
    }
}

fn elimination(maker: &mut Maker, a: Matrix, columns: Name) -> Block {
    let scale = a.at(I, K).update(Divide, a.at(K, K).read());
    let update = vec![a.at(I, J).update(Subtract, a.at(I, K).read() * a.at(K, J).read())];
    let (rows, rest) = (maker.range(I, K + 1, N), maker.range(J, K + 1, columns));
    let mut step = if maker.random.percent(50) {
        wrap(&[rows], [vec![scale], wrap(&[rest], update)].concat())
    } else {
        let both = maker.random.shuffled(vec![rows.clone(), rest]);
        [wrap(&[rows], vec![scale]), wrap(&both, update)].concat()
    };
    if maker.random.percent(20) {
        let singular =
            Condition::Less(a.at(K, K).read().call(Function::Magnitude), Value::Constant(1));
        step.insert(0, singular.then(vec![Statement::Return]));
    }
    vec![K.over(0, N, step)]
}

fn cholesky(maker: &mut Maker, a: Matrix) -> Block {
    // The root of a negative number sets errno, but leaves little else to compare.
    let careless = maker.random.percent(15);
    let diagonal = |maker: &mut Maker, row: Name| {
        let square = a.at(row, K).read() * a.at(row, K).read();
        let rest = a.at(row, row).read();
        let root =
            if careless { rest } else { rest.call(Function::Magnitude) }.call(Function::Root);
        [deduct(maker, a.at(row, row), 0, row, square), vec![a.at(row, row).store(root)]].concat()
    };
    let mut below = deduct(maker, a.at(I, J), 0, J, a.at(I, K).read() * a.at(J, K).read());
    below.push(a.at(I, J).update(Divide, a.at(J, J).read()));
    if maker.random.percent(25) {
        let divide = below.pop().expect("it was just pushed");
        let size = a.at(I, J).read().call(Function::Magnitude);
        let least = Value::Constant(maker.random.pick(&[0, 1]));
        let root = vec![
            Condition::Less(size.clone(), least).then(vec![Statement::Return]),
            a.at(I, J).store(size.call(Function::Root)),
        ];
        below.push(Statement::If(Condition::Equal(I.into(), J.into()), root, vec![divide]));
        vec![I.over(0, N, vec![J.over(0, I + 1, below)])]
    } else if maker.random.percent(50) {
        vec![I.over(0, N, [vec![J.over(0, I, below)], diagonal(maker, I)].concat())]
    } else {
        vec![J.over(0, N, [diagonal(maker, J), vec![I.over(J + 1, N, below)]].concat())]
    }
}

fn gram_schmidt(maker: &mut Maker, a: Matrix, r: Matrix, rows: Name) -> Block {
    let q = if maker.random.percent(50) { a } else { Matrix::new(maker) };
    let normalize = vec![
        Statement::Set(0, Value::Constant(0)),
        K.over(0, rows, vec![Statement::Set(0, SUM + a.at(K, I).read() * a.at(K, I).read())]),
        r.at(I, I).store(SUM.call(Function::Root)),
        K.over(0, rows, vec![q.at(K, I).store(a.at(K, I).read() / r.at(I, I).read())]),
    ];
    let project = |done: Name, column: Name| {
        let along = r.at(done, column);
        vec![
            along.store(Value::Constant(0)),
            K.over(0, rows, vec![along.update(Add, q.at(K, done).read() * a.at(K, column).read())]),
            K.over(
                0,
                rows,
                vec![a.at(K, column).update(Subtract, q.at(K, done).read() * along.read())],
            ),
        ]
    };
    let step = if maker.random.percent(50) {
        [normalize, vec![J.over(I + 1, N, project(I, J))]]
    } else {
        [vec![J.over(0, I, project(J, I))], normalize]
    };
    vec![I.over(0, N, step.concat())]
}

/// A triangular solve, or with the rows in the other order a triangular product.
fn solve(maker: &mut Maker, triangle: Matrix, sides: Matrix, columns: Name) -> Block {
    let single = maker.random.percent(25);
    let x = |row: Name| if single { at(sides.array, [row]) } else { sides.at(row, J) };
    let (lower, upper) = maker.random.pick(&[(Index::from(0), Index::from(I)), (I + 1, N.into())]);
    let divide = x(I).update(Divide, triangle.at(I, I).read() + Value::Constant(24));
    let body = if maker.random.percent(70) {
        [deduct(maker, x(I), lower, upper, triangle.at(I, K).read() * x(K).read()), vec![divide]]
            .concat()
    } else {
        vec![
            divide,
            K.over(
                lower,
                upper,
                vec![x(K).update(Subtract, triangle.at(K, I).read() * x(I).read())],
            ),
        ]
    };
    let mut ranges = vec![maker.range(I, 0, N)];
    ranges[0].order = maker.random.pick(&[Order::Up(1), Order::Down]);
    ranges.extend((!single).then(|| maker.range(J, 0, columns)));
    wrap(&maker.random.shuffled(ranges), body)
}

/// Shortest paths, or a dynamic program over intervals.
pub(super) fn paths(maker: &mut Maker) -> Block {
    let a = Matrix::new(maker);
    let best = maker.random.pick(&[Operator::Min, Operator::Max]);
    let relax = |maker: &mut Maker, cell: Access, through: Value| match maker.random.below(3) {
        0 => Condition::Less(through.clone(), cell.read()).then(vec![cell.store(through)]),
        _ => cell.update(best, through),
    };
    if maker.random.percent(50) {
        let body = vec![relax(maker, a.at(I, J), a.at(I, K).read() + a.at(K, J).read())];
        let ranges = vec![maker.range(I, 0, N), maker.range(J, 0, N)];
        return vec![K.over(0, N, wrap(&maker.random.shuffled(ranges), body))];
    }
    let gap = maker.random.between(0, 1);
    let split = relax(maker, a.at(I, J), a.at(I, K).read() + a.at(K + gap, J).read());
    let mut body = vec![K.over(I + 1, J, vec![split])];
    if maker.random.percent(60) {
        body.insert(0, a.at(I, J).update(best, a.at(I + 1, J - 1).read() + maker.factor()));
    }
    vec![I.over_in(Order::Down, 0, N, vec![J.over(I + 1, N, body)])]
}

/// Subtracts `term` from `cell` for each `K`, in place or through a scalar.
fn deduct(
    maker: &mut Maker,
    cell: Access,
    lower: impl Into<Index>,
    upper: impl Into<Index>,
    term: Value,
) -> Block {
    let (start, step, end) = match maker.random.below(4) {
        0 => (cell.read(), SUM - term, SUM),
        1 => (Value::Constant(0), SUM + term, cell.read() - SUM),
        _ => return vec![K.over(lower, upper, vec![cell.update(Subtract, term)])],
    };
    vec![
        Statement::Set(0, start),
        K.over(lower, upper, vec![Statement::Set(0, step)]),
        cell.store(end),
    ]
}

/// A matrix stored by rows or by columns.
#[derive(Clone, Copy)]
struct Matrix {
    array: usize,
    by_columns: bool,
}

impl Matrix {
    fn new(maker: &mut Maker) -> Self {
        Self { array: maker.array(), by_columns: maker.random.percent(30) }
    }

    fn at(self, row: impl Into<Index>, column: impl Into<Index>) -> Access {
        let (row, column) = (row.into(), column.into());
        at(self.array, if self.by_columns { [column, row] } else { [row, column] })
    }
}
