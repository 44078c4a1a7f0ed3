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
    scratch.ok("heddle explain --format html '<u>\".c' > page.html");
    let dom = in_chromium(&scratch);
    assert_has(&dom, "// &lt;/pre&gt;&lt;img src=x&gt;&lt;script&gt;document.title='ran'");
    assert_has(&dom, "&amp;amp;");
    assert_has(&dom, "<rect class=\"chosen\"");
    assert_has(&dom, "<title>Heddle's verdicts</title>");
    assert_eq!(dom.matches("<script").count(), 1, "only the page's own");
    for element in ["<img", "<u>", "<link"] {
        assert!(!dom.contains(element), "{element} in {dom}");
    }
}

/// The DOM of `page.html` after its scripts have run.
fn in_chromium(scratch: &Scratch) -> String {
    // Chromium refuses to start as root with its sandbox.
    let browser = "[ $(id -u) = 0 ] && root=--no-sandbox
         chromium --headless $root --disable-gpu --no-first-run --disable-background-networking \
           --disable-component-update --disable-sync --window-size=1280,900 \
           --user-data-dir=browser --dump-dom page.html";
    scratch.ok(browser).stdout
}

/// A hot nest on line 1, then 150 nests that never run and 150 single loops, and a dependency's nest.
fn many_nests() -> Scratch {
    let nest = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)";
    let mut source = format!(
        "__attribute__((noinline)) void hot(int n, volatile unsigned *a) {{ {nest} *a += j; }}\n"
    );
    for number in 0..150 {
        source += &format!("void cold{number}(int n, void (*f)(int)) {{ {nest} f(j); }}\n");
        source += &format!("void single{number}(int n, void (*f)(int)) {{ while (n--) f(n); }}\n");
    }
    source += "#include \"build/_deps/lib.h\"\n";
    source += "int main(int n, char **words) { unsigned x = 0; hot(9999 + n, &x); }";
    let library = format!("void fetched(int n, void (*f)(int)) {{ {nest} f(j); }}");
    Scratch::with(&[("a.c", &source), ("build/_deps/lib.h", &library)])
}

#[test]
fn text_folds_single_loops_and_dependencies_and_json_keeps_them() {
    let scratch = many_nests();
    scratch.ok("heddle --save-verdicts v cc -O2 -c a.c");
    let [short, long] =
        ["", "--all"].map(|all| scratch.ok(&format!("heddle explain {all} v")).stdout);
    assert_has(&short, "Not shown without --all: 150 single loops, 1 loop in dependencies");
    for name in ["`single7`", "`fetched`"] {
        assert!(long.contains(name) && !short.contains(name), "{name}");
    }
    assert_eq!(explain(&scratch, "v").len(), 302);
}

#[test]
fn in_a_browser_hundreds_of_nests_sort_filter_and_fold() {
    let user = r#"<script>
        const steps = [];
        const look = () => {
          const shown = [...document.querySelectorAll("tr.nest")].filter((row) => row.checkVisibility());
          steps.push(`${shown.length} ${shown[0].querySelector(".place code").textContent}`);
        };
        const click = (selector) => { document.querySelector(selector).click(); look(); };
        const type = (text) => {
          search.value = text;
          search.dispatchEvent(new Event("input", { bubbles: true }));
          look();
        };
        look();
        ["[name=single]", "[name=cold]", "[name=dependency]", "th.nest", "th.nest", "th.share"].forEach(click);
        type("COLD14 pointer"), type(""), click("[name=rejected]"), click("[name=rejected]");
        const source = document.querySelector(".source");
        steps.push(source.checkVisibility()), document.querySelector("tr.nest").click();
        steps.push(source.checkVisibility(), document.querySelector(".bar i + i").offsetWidth > 100);
        document.title = steps.join(", ");
        </script>"#;
    let scratch = many_nests();
    scratch.write("user.html", user);
    scratch.ok("heddle profile --runs 1 --format html a.c | cat - user.html > page.html");
    let dom = in_chromium(&scratch);
    let steps = dom.split_once("<title>").unwrap().1.split_once("</title>").unwrap().0;
    assert_eq!(
        steps,
        "1 hot, 151 hot, 301 hot, 302 hot, 302 hot, 302 fetched, 302 hot, \
         11 cold14, 302 hot, 150 single0, 302 hot, false, true, true"
    );
}

#[test]
fn nests_inside_a_rejected_loop_have_verdicts_of_their_own() {
    let source = "int report(void);
        void run(long n, double *a, double *b, volatile double *c) {
          while (report()) {
            for (long i = 0; i < n; i++)
              for (long j = 0; j < n; j++) a[j * n + i] += b[j * n + i];
            for (long i = 0; i < n; i++)
              for (long j = 0; j < n; j++)
                for (long k = 0; k < n; k++) c[j] += k;
          }
        }";
    let verdicts = explain(&Scratch::with(&[("a.c", source)]), "a.c");
    let found: Vec<_> = verdicts.iter().map(|it| (it.line, it.inside_line, it.verdict)).collect();
    let (rejected, optimized) = (Outcome::Rejected, Outcome::Optimized);
    assert_eq!(found, [(3, None, rejected), (4, Some(3), optimized), (6, Some(3), rejected)]);
    assert_has(&verdicts[2].reason, "volatile");
}

#[test]
fn a_clone_for_a_special_case_does_not_speak_for_the_nest() {
    // LLVM clones the nest for `m <= 0`, and only that clone has no call.
    let source = "void note(long);
        void run(long n, long m, double *a, const double *b) {
          for (long i = 0; i < n; i++) {
            for (long j = 0; j < n; j++) a[j * n + i] += b[j * n + i];
            for (long j = 0; j < m; j++) note(j);
          }
        }";
    let verdicts = explain(&Scratch::with(&[("a.c", source)]), "a.c");
    assert_eq!((verdicts[0].line, verdicts[0].verdict), (3, Outcome::Rejected), "{verdicts:?}");
}

#[test]
fn a_dependencys_loop_is_reported_at_the_users_call_or_closure() {
    let library = "template <class F> INLINING void each(long n, F body) {
          for (long i = 0; i < n; i++)
            for (long j = 0; j < n; j++) body(i, j);
        }";
    let source = "#include \"build/_deps/grid.h\"
        void add(long n, double *a, const double *b) {
          each(n, [=](long i, long j) {
            a[j * n + i] += b[j * n + i];
          });
        }";
    let scratch = Scratch::with(&[("build/_deps/grid.h", library), ("a.cpp", source)]);
    for (inlining, line) in [("inline", 3), ("'__attribute__((noinline))'", 4)] {
        let verdicts = explain(&scratch, &format!("a.cpp -- -DINLINING={inlining}"));
        assert_eq!(verdicts.len(), 1);
        assert_eq!((&*verdicts[0].file, verdicts[0].line), ("a.cpp", line));
    }
}

#[test]
fn without_names_a_verdict_makes_none_up() {
    let source = "pub fn add(n: usize, rows: &mut [[f32; 512]], other: &[[f32; 512]]) {
        for j in 0..n.min(512) { for (row, from) in rows.iter_mut().zip(other) { row[j] += from[j] } }
    }";
    let scratch = Scratch::with(&[("a.rs", source), ("b.f90", FORTRAN)]);
    scratch.ok("heddle --save-verdicts v rustc -O --crate-type=lib a.rs; heddle --save-verdicts v fc -O2 -c b.f90");
    let verdicts = explain(&scratch, "v");
    assert!(optimized(&verdicts).len() >= 2, "{verdicts:?}");
    for verdict in verdicts {
        let text =
            [verdict.reason, verdict.guard.join(" "), verdict.loops.unwrap_or_default()].join(" ");
        let is_numbered = |word: &&str| {
            word.starts_with(char::is_alphabetic) && word.ends_with(|it: char| it.is_ascii_digit())
        };
        let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        assert_eq!(words.find(is_numbered), None, "{text}");
    }
}

#[test]
fn a_scratch_copy_of_the_counters_does_not_name_the_loops() {
    let source = "#define AT(x, row, column) (p = row, q = column, &x[p * n + q])
        void product(long n, double *c, double *a, double *b) {
          long p, q;
          for (long i = 0; i < n; i++)
            for (long j = 0; j < n; j++)
              for (long k = 0; k < n; k++) {
                double x = *AT(a, i, k), y = *AT(b, k, j);
                *AT(c, i, j) += x * y;
              }
        }";
    let text = Scratch::with(&[("a.c", source)]).ok("heddle explain a.c").stdout;
    assert_has(&text, "c[i][j] = fma(a[i][k], b[k][j], c[i][j])");
}
