//! The text form and the interpreter.

use heddle_scop::{ArrayId, Machine, Scop, Type};

#[test]
fn printed_text_parses_to_the_same_text() {
    let text = "\
const double alpha;
double a[][];
float x[][8];
alternating double u[][];
i32 bin[];
local double sum;
assume n > 0;
for i in 0..n {
  sum = 0.0;
  for j in max(0, i - 2)..min(m, i + 1) {
    sum = fma(a[i][j], double(x[j][3]), sum);
    if (j > 0) u[(i + 1) % 2][j] -= alpha * (u[i % 2][j - 1] + sum);
  }
  if (sum > 0.5) a[i][0] = sum;
  bin[i], a[i][1] = min(bin[i], 3), a[i64(bin[i])][1];
}
";
    assert_eq!(Scop::parse(text).unwrap().to_string(), text);
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let error = |text| Scop::parse(text).unwrap_err().to_string();
    assert_eq!(
        error("double a[n];\nfor i in 0..n * n { a[i] = 0 }"),
        "line 2: the bound is not affine"
    );
    assert_eq!(error("for i in 0..n { a[i] = 0 }"), "line 1: `a` is not a declared array");
    assert_eq!(error("double a[n]; a[0][0] = 1"), "line 1: `a` has 1 dimensions");
    assert_eq!(error("double a[n]; for i 0..n {}"), "line 1: expected `in` before `0`");
}

#[test]
fn instances_come_in_source_order() {
    let text = "i32 a[n]; for i in ..n { for j in 0..i + 1 { a[j] = 0 } if i > 0 { a[i] = 1 } }";
    let scop = Scop::parse(text).unwrap();
    let instances = scop.instances_in_order(&[2]).into_iter().map(|i| (i.statement.0, i.counters));
    let expected = [(0, vec![0, 0]), (0, vec![1, 0]), (0, vec![1, 1]), (1, vec![1])];
    assert_eq!(instances.collect::<Vec<_>>(), expected);
}

#[test]
fn a_sum_has_the_bits_of_native_code() {
    let text =
        "float x[n], total; for i in 0..n { if x[i] > 0 { total = fma(x[i], x[i], total) / 3 } }";
    let scop = Scop::parse(text).unwrap();
    let fresh = Machine::new(&scop, &[20], 7);
    let first = |array, position| {
        f32::from_bits(fresh.peek(&(ArrayId(array), position), Type::Float) as u32)
    };
    let terms = (0..20).map(|i| first(0, vec![i])).filter(|&x| x > 0.0);
    let total = terms.fold(first(1, vec![]), |total, x| x.mul_add(x, total) / 3.0);
    let written: Vec<u64> = scop.run(&[20], 7).written.into_values().collect();
    assert_eq!(written, [u64::from(total.to_bits())]);
}

#[test]
fn a_condition_is_evaluated_once_for_its_whole_branch() {
    let scop = Scop::parse("i8 a, b; a = 1; if a > 0 { a = -1; b = a * 100 * 2 } else { b = 0 }");
    let written: Vec<u64> = scop.unwrap().run(&[], 0).written.into_values().collect();
    assert_eq!(written, [255, 56]);
}
