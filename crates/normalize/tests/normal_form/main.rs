//! Normalization, judged by its text and against the interpreter.

mod random;
mod shapes;
mod spellings;
mod variants;
mod wagers;

use heddle_isl::Context;
use heddle_normalize::normalize;
use heddle_scop::Scop;

const DECLARATIONS: &str = "
    double a[][], b[][], c[][], d[][][], x[], y[], z[], total; i64 bin[]; alternating double u[][];
    const double alpha; local double s, t, v, w; effect i32 errno;";

fn parse(body: &str) -> Scop {
    Scop::parse(&format!("{DECLARATIONS}{body}")).unwrap_or_else(|error| panic!("{error}\n{body}"))
}

/// The normal form of `body`, once it is seen to behave as `body` does.
fn normal(body: &str) -> Scop {
    let source = parse(body);
    let normal = normalize(&Context::new(), source.clone()).unwrap();
    assert_equivalent(&source, &normal);
    normal
}

/// Runs both at several sizes, empty loops included.
fn assert_equivalent(source: &Scop, result: &Scop) {
    for (seed, (n, m)) in (0..).zip([(0, 2), (1, 1), (2, 0), (2, 3), (4, 2), (5, 5)]) {
        let parameters =
            source.parameter_values(&[("n", n), ("m", m), ("p", 1), ("q", 3), ("r", 2)]);
        let (expected, mut actual) = (source.run(&parameters, seed), result.run(&parameters, seed));
        // A store of what an element already holds may be dropped.
        let fresh = heddle_scop::Machine::new(source, &parameters, seed);
        for (element, bits) in &expected.written {
            if *bits == fresh.peek(element, heddle_scop::Type::Double) {
                actual.written.entry(element.clone()).or_insert(*bits);
            }
        }
        actual.touched.extend(expected.touched.iter().cloned());
        assert!(
            actual == expected,
            "n = {n}, m = {m}:\n{}becomes\n{}",
            source.body_text(),
            result.body_text()
        );
    }
}

/// Compares the text of `scop` with `expected`, spacing aside.
#[track_caller]
fn assert_text(scop: &Scop, expected: &str) {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(words(&scop.body_text()), words(expected));
}
