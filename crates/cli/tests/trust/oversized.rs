//! Nests as large as real programs bring are modelled, and far larger ones are dealt with in
//! bounded memory, with a verdict and the same output.

use heddle_report::{Outcome, Verdict};

use crate::support::{HEDDLE, Program, command, run};

const SQUARE: &str = "for (long i = 0; i < n; i++) for (long j = 0; j < n; j++)";

#[test]
fn many_statements() {
    check(32, 300, |count| {
        let statement =
            |s| format!("a{}[j + {}][i] += a{}[j][i + {}] * 3;", s % 4, s % 3, (s + 1) % 4, s % 7);
        (4, 0, format!("{SQUARE} {{ {} }}", each(count, "\n", statement)))
    });
}

#[test]
fn deep_nests() {
    check(8, 20, |depth| {
        let loops = each(depth, "\n", |d| {
            format!("for (long i{d} = 0; i{d} < p{}; i{d}++)", usize::from(d >= 8))
        });
        let sum = |first: usize| each(depth / 2, " + ", |d| format!("i{}", 2 * d + first));
        (
            2,
            2,
            format!("{loops} a0[{0}][{1}] += a0[{0} + 1][{1}] * 3 + a1[{1}][{0}];", sum(0), sum(1)),
        )
    });
}

#[test]
fn many_parameters() {
    check(7, 60, |count| {
        let statement = |p| format!("if (i + j >= p{p}) a{}[j][i + p{p}] += a2[j][i] * 3;", p % 2);
        (3, count, format!("{SQUARE} {{ {} }}", each(count, "\n", statement)))
    });
}

#[test]
fn many_arrays() {
    check(16, 120, |count| {
        let statement = |a| format!("a{a}[j][i] += a{}[j][i] * 3;", (a + 1) % count);
        (count, 0, format!("{SQUARE} {{ {} }}", each(count, "\n", statement)))
    });
}

#[test]
fn many_nests() {
    check(4, 60, |count| {
        (
            3,
            0,
            each(count, "\n", |s| {
                format!("{SQUARE} a{}[j][i] += a{}[i][j + {}];", s % 3, (s + 1) % 3, s % 5)
            }),
        )
    });
}

#[test]
fn conditions_with_exponentially_many_paths() {
    check(3, 48, |count| {
        let skip =
            |s| format!("if (a1[i][j + {}] < {s} && a1[j][i] & 1 << {}) continue;", s % 7, s % 31);
        (2, 0, format!("{SQUARE} {{ {} a0[j][i] += a1[i][j]; }}", each(count, "\n", skip)))
    });
}

#[test]
fn an_offset_from_a_chain_of_divisions() {
    check(2, 48, |count| {
        let chain = each(count, "\n", |_| "x = x / 3 + (x >> 2);".into());
        let offset = format!("long x = p0 + a1[0][0] / 1000000000; {chain}");
        (2, 1, format!("{SQUARE} {{ {offset} a0[j][i + x] += a1[i][j]; }}"))
    });
}

#[test]
fn repeated_squares_outgrow_the_coefficients() {
    let source = "
        #[inline(never)]
        fn groups(mut n: usize, out: &mut Vec<usize>) {
            let mut has_begun = false;
            for &exponent in &[9, 6, 3, 0] {
                let unit = 10_usize.pow(exponent);
                if exponent == 0 || has_begun || n / unit != 0 {
                    if has_begun { out.push(1); }
                    out.push(n / unit);
                    if exponent != 0 { out.push(7); }
                    has_begun = true;
                }
                n %= unit;
            }
        }
        fn main() {
            let mut out = Vec::new();
            groups(std::hint::black_box(3_004), &mut out);
            println!(\"{out:?}\");
        }";
    let program = Program::new("groups.rs", source).flags(&["-Copt-level=3"]);
    assert_eq!(run(&mut command(program.build(&["--force"]))).success().stdout, "[3, 7, 1, 4]\n");
}

#[test]
fn a_wide_stencil_with_narrow_subscripts() {
    check(6, 250, |count| {
        let term = |t| {
            let (row, plane) = (t % 5, t / 5);
            format!("a1[0][base + j + ni * (i + {row}) + nij * {plane}] * {}", 3 + t)
        };
        let sizes = "int ni = p0, nij = p0 * p2, base = p1;";
        let loops = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)";
        (2, 3, format!("{sizes} {loops} a0[i][j] = {};", each(count, " ^ ", term)))
    });
}

/// `kernel` gives the number of arrays, the number of parameters besides `n`, and the body.
fn check(realistic: usize, oversized: usize, kernel: impl Fn(usize) -> (usize, usize, String)) {
    let modelled = verdicts(kernel(realistic));
    assert!(modelled.iter().all(|nest| nest.verdict != Outcome::Rejected), "{modelled:#?}");
    verdicts(kernel(oversized));
}

fn verdicts((arrays, parameters, body): (usize, usize, String)) -> Vec<Verdict> {
    let source = format!(
        r#"int printf(const char *, ...);
static unsigned pool[{arrays}][128][128];
__attribute__((noinline)) void kernel(long n{}{}) {{
{body}
}}
int main(int one, char **argv) {{
  unsigned *cells = &pool[0][0][0], state = 1;
  for (long at = 0; at < sizeof pool / 4; at++) cells[at] = state = state * 1664525 + 1013904223;
  kernel(100 * one{}{});
  for (long at = 0; at < sizeof pool / 4; at++) state = state * 31 + (state >> 27) + cells[at];
  printf("%x\n", state);
}}"#,
        each(arrays, "", |a| format!(", unsigned (*a{a})[128]")),
        each(parameters, "", |p| format!(", long p{p}")),
        each(arrays, "", |a| format!(", pool[{a}]")),
        each(parameters, "", |p| format!(", one * {}", [3, 1, 20][p % 3])),
    );
    let program = Program::new("large.c", &source);
    let mut limited = program.scratch.command("prlimit");
    limited.args([
        "--as=2000000000",
        "--cpu=300",
        HEDDLE,
        "--save-verdicts",
        "verdicts",
        "cc",
        "-O2",
        "large.c",
    ]);
    assert_eq!(run(&mut limited).success().stderr, "");
    let output = |path| run(&mut command(path)).success().stdout;
    assert_eq!(output(program.scratch.path("a.out")), output(program.build_plain()));

    let mut verdicts = Verdict::load_all(&program.scratch.path("verdicts")).unwrap();
    verdicts.retain(|nest| nest.function == "kernel");
    assert!(!verdicts.is_empty());
    verdicts
}

fn each(count: usize, separator: &str, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect::<Vec<_>>().join(separator)
}
