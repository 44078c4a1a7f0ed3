//! A parallel loop over records, around a few rounds whose accesses to one record meet at run time.
//!
//! Once the rounds are unrolled, the marked loop is innermost, and LLVM's vectorizer relies on it.

use super::{FEW, I, J, Maker, N};
use crate::nest::{Block, Index, IndexOperator, Name, Statement, Value, at};

pub(super) fn rounds(maker: &mut Maker) -> Block {
    let (records, results, fields) = (maker.array(), maker.array(), maker.random.pick(&[2, 2, 4]));
    let field = |maker: &mut Maker, chance_of_unknown| {
        let unknown = Index::from(Name::Size(2)).apply(IndexOperator::And, fields - 1);
        let known = Index::from(maker.random.between(0, fields - 1));
        at(records, [I * fields + maker.random.seldom(known, chance_of_unknown, &[unknown])])
    };
    let mut body = vec![Statement::Set(0, field(maker, 10).read())];
    for _ in 0..maker.random.between(1, 2) {
        let term = Value::Scalar(0) * maker.factor() + Value::Position(J + 1);
        body.push(field(maker, 70).store(term));
        body.push(Statement::Set(0, Value::Scalar(0) + field(maker, 10).read()));
    }
    body.push(at(results, [I]).store(Value::Scalar(0)));
    vec![I.over(0, N, vec![J.over(0, FEW, body)])]
}
