//! `heddle explain`.

use heddle_report::{Outcome, Verdict};

use crate::*;

/// A nest that cannot be modelled, on line 3, because of the call on line 5.
const OPAQUE: &str = "\
double lookup(long);
void fill(long n, double *table) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      table[j * n + i] = lookup(j);
}
";

#[track_caller]
fn explain(scratch: &Scratch, arguments: &str) -> Vec<Verdict> {
    let json = scratch.ok(&format!("heddle explain --format json {arguments}")).stdout;
    serde_json::from_str(&json).unwrap()
}

fn optimized(verdicts: &[Verdict]) -> Vec<String> {
    let fast = verdicts.iter().filter(|it| it.verdict == Outcome::Optimized);
    fast.map(|it| format!("{}:{} {}", it.file, it.line, it.function)).collect()
}

#[test]
fn names_functions_and_lines_in_four_languages() {
    let template =
        KERNEL.replace("double", "T").replace("void", "namespace la { template <class T> void");
    let instances = "template void kernel(long, float *, const float *, const float *);\n\
                     template void kernel(long, double *, const double *, const double *); }";
    let scratch = Scratch::with(&[
        ("a.c", KERNEL),
        ("b.cpp", &(template + instances)),
        ("c.f90", FORTRAN),
        ("d.rs", RUST),
    ]);
    let verdicts = explain(&scratch, "a.c b.cpp c.f90 d.rs");
    let mut nests = optimized(&verdicts);
    nests[1] = nests[1].replace("float", "double");
    assert_eq!(
        nests,
        ["a.c:2 kernel", "b.cpp:2 la::kernel<double>", "c.f90:4 multiply", "d.rs:3 d::product"]
    );
    assert_eq!(scratch.ok("ls").stdout, "a.c\nb.cpp\nc.f90\nd.rs\n");
}

#[test]
fn text_shows_the_new_loops_the_guard_and_what_is_in_the_way() {
    let saved_on_windows = format!("\u{feff}{}", OPAQUE.replace('\n', "\r\n"));
    let scratch = Scratch::with(&[("a.c", KERNEL), ("my b.c", &saved_on_windows)]);
    let text = scratch.ok("heddle explain a.c 'my b.c' -- -flto=thin").stdout;
    for part in [
        "optimized: ",
        " --> a.c:2:3\n",
        "= loops: ",
        "= guard: ",
        "rejected: ",
        "`lookup`",
        "5 |       table[j * n + i] = lookup(j);\n  |                          ------ this is in the way",
        "= help: ",
        "2 nests: 1 optimized, 0 unchanged, 1 rejected",
    ] {
        assert_has(&text, part);
    }
}

#[test]
fn loops_and_guards_speak_in_the_names_of_the_source() {
    let cxx = "#include <vector>
        struct Matrix {
          long rows, columns;
          std::vector<double> cells;
          double &operator()(long r, long c) { return cells[r * columns + c]; }
        };
        void multiply(Matrix &out, Matrix &x, Matrix &y) {
          for (long row = 0; row < x.rows; row++)
            for (long column = 0; column < y.columns; column++)
              for (long k = 0; k < x.columns; k++) out(row, column) += x(row, k) * y(k, column);
        }";
    let fortran = FORTRAN.split("program").next().unwrap();
    let fortran = fortran.replace("(n, n)", "(:, :)").replace("k = 1, n", "k = 1, size(a, 2)");
    let scratch = Scratch::with(&[("a.cpp", cxx), ("b.f90", &fortran), ("c.rs", RUST)]);
    for (file, access, size) in [
        ("a.cpp", "out.cells[row][column]", "x.columns"),
        ("b.f90", "b[j][k]", "size(a, 2)"),
        ("c.rs", "c[i][j] += a[i][k] * b[k][j]", "c.len >= n*n"),
    ] {
        let verdicts = explain(&scratch, file);
        assert_has(verdicts[0].loops.as_ref().unwrap(), access);
        assert_has(&verdicts[0].guard.join("\n"), size);
    }
}

#[test]
fn copies_of_an_inner_loop_are_no_nests() {
    let source = "pub fn shortest(d: &[Vec<f32>], r: &mut [Vec<f32>]) {
        for i in 0..d.len() {
            for j in 0..d.len() {
                let mut best = f32::INFINITY;
                for k in 0..d.len() { best = best.min(d[i][k] + d[k][j]); }
                r[i][j] = best;
            }
        }
    }";
    let verdicts = explain(&Scratch::with(&[("a.rs", source)]), "a.rs");
    assert_eq!(verdicts.iter().map(|it| it.line).collect::<Vec<_>>(), [2]);
}

#[test]
fn a_recurrence_or_a_callee_in_the_way_is_named() {
    let sum = "double sum(long n, const double *a) {
          double total = 0;
          for (long i = 0; i < n; i++)
            for (long j = 0; j < n; j++) total += a[i * n + j];
          return total;
        }";
    let call = format!("namespace tables {{ {OPAQUE} }}");
    let scratch = Scratch::with(&[("a.c", sum), ("b.cpp", &call)]);
    let verdicts = explain(&scratch, "a.c b.cpp");
    assert_has(&verdicts[0].reason, "`total` reads what an earlier iteration of `j` wrote");
    assert_has(&verdicts[1].reason, "`tables::lookup`");
}

#[test]
fn reads_a_compilation_database_and_survives_a_broken_entry() {
    let scratch = Scratch::with(&[
        ("src/a.c", &KERNEL.replace("double", "REAL")),
        ("src/bad.c", "wrong"),
        (
            "build/compile_commands.json",
            "\u{feff}[{\"directory\": \".\", \"file\": \"../src/bad.c\",\r\n\
               \"arguments\": [\"cc\", \"-O2\", \"-c\", \"../src/bad.c\"]},\r\n\
              {\"directory\": \".\", \"file\": \"../src/a.c\",\r\n\
               \"command\": \"gcc -O2 '-DREAL=unsigned int' -MD -MF a.d -o a.o -c ../src/a.c\"}]",
        ),
    ]);
    let explained = scratch.sh("heddle explain --format json build/compile_commands.json");
    assert_eq!(explained.code, Some(1));
    assert_has(&explained.stderr, "1 of the inputs did not compile");
    let verdicts: Vec<Verdict> = serde_json::from_str(&explained.stdout).unwrap();
    assert_eq!(optimized(&verdicts), ["src/a.c:2 kernel"]);
    assert_eq!(scratch.ok("ls build").stdout, "compile_commands.json\n");
}

#[test]
fn explains_a_cargo_project_afresh_each_time() {
    let project = crate::cargo::project(RUST);
    for _ in 0..2 {
        assert_eq!(optimized(&explain(&project, ".")), ["src/main.rs:3 app::product"]);
    }
    assert!(!project.path("target/release").exists());
}

#[test]
fn reads_the_verdicts_that_a_build_saved() {
    let scratch = Scratch::with(&[("a.c", KERNEL)]);
    scratch.ok("heddle --save-verdicts saved cc -O2 -c a.c");
    assert_eq!(optimized(&explain(&scratch, "saved")), ["a.c:2 kernel"]);
}

#[test]
fn bad_inputs_are_named() {
    let scratch = Scratch::with(&[("notes.txt", ""), ("db.json", "{"), ("empty/notes.txt", "")]);
    for (input, complaint) in [
        ("absent.c", "cannot read absent.c"),
        ("notes.txt", "cannot tell the language of notes.txt"),
        ("db.json", "db.json is not a compilation database"),
        ("empty", "empty has no Cargo.toml"),
    ] {
        assert_has(&scratch.sh(&format!("heddle explain {input}")).failure().stderr, complaint);
    }
}

#[test]
fn in_a_browser_source_text_stays_text() {
    let markup = "</pre><img src=x><script>document.title='ran'</script>&amp;";
    let source = KERNEL.replacen("i++)", &format!("i++) // {markup}"), 1);
    let scratch = Scratch::with(&[("<u>\".c", &source)]);
    // Chromium refuses to start as root with its sandbox.
    let page = scratch.ok("heddle explain --format html '<u>\".c' > page.html
         [ $(id -u) = 0 ] && root=--no-sandbox
         chromium --headless $root --disable-gpu --no-first-run --disable-background-networking \
           --disable-component-update --disable-sync --user-data-dir=profile --dump-dom page.html");
    let dom = page.stdout;
    assert_has(&dom, "// &lt;/pre&gt;&lt;img src=x&gt;&lt;script&gt;document.title='ran'");
    assert_has(&dom, "&amp;amp;");
    assert_has(&dom, "<rect class=\"chosen\"");
    assert_has(&dom, "<title>Heddle's verdicts</title>");
    assert_eq!(dom.matches("<script").count(), 1, "only the page's own");
    for element in ["<img", "<u>", "<link"] {
        assert!(!dom.contains(element), "{element} in {dom}");
    }
}
