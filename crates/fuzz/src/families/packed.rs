//! Products into and out of packed triangles, which may give up on their input.

use super::{I, J, K, M, Maker, N, SUM, wrap};
use crate::nest::{Block, Condition, Index, Name, Operator, Statement, Value, at};

pub(super) fn packed(maker: &mut Maker) -> Block {
    let (triangle, points, other) = (maker.array(), maker.array(), maker.array());
    let (is_upper, diagonal) = (maker.random.percent(40), maker.random.between(0, 1));
    let columns = match is_upper {
        true => maker.range(J, I + (1 - diagonal), N),
        false => maker.range(J, 0, I + diagonal),
    };
    let (rows, terms) = (maker.range(I, 0, N), maker.range(K, 0, M));
    let is_running = maker.random.percent(50);
    let lower = |row: Name, column: Name| Index::from(row) * (row + 1) / 2 + column;
    let position = match maker.random.below(3) {
        _ if is_running => Index::Cursor,
        0 if is_upper => lower(J, I),
        _ if is_upper => Index::from(I) * (N * 2 - I - 1) / 2 + J,
        _ => lower(I, J),
    };
    let element = at(triangle, [position]);
    let product = at(points, [I, K]).read() * at(points, [J, K]).read();
    let mut body = match maker.random.below(3) {
        0 => wrap(&[terms], vec![element.update(Operator::Add, product)]),
        1 => {
            let term = element.read() * at(points, [J, K]).read();
            wrap(&[terms], vec![at(other, [I, K]).update(Operator::Add, term)])
        }
        _ => {
            let sum = wrap(&[terms], vec![Statement::Set(0, SUM + product)]);
            let start = Statement::Set(0, Value::Constant(0));
            [vec![start], sum, vec![element.store(maker.finish(SUM))]].concat()
        }
    };
    body.extend(is_running.then_some(Statement::Advance));
    if maker.random.percent(25) {
        body.insert(maker.random.pick(&[0, body.len()]), check(maker, J));
    }
    let mut row = wrap(&[columns], body);
    if maker.random.percent(40) {
        row.insert(maker.random.pick(&[0, 1]), check(maker, I));
    }
    wrap(&[rows], row)
}

/// An exit on an array of its own, which few values take.
fn check(maker: &mut Maker, counter: Name) -> Statement {
    let element = at(maker.array(), [counter]).read();
    let limit = Value::Constant(maker.random.pick(&[-4000, -4000, -7]));
    Condition::Less(element, limit).then(vec![Statement::Return])
}
