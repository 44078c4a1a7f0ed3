//! Functions of thousands of blocks, on which each pass must still do its work.

use std::fmt::Write;

use crate::convergence::DECLARATIONS;
use crate::support::opt;

/// A function's shape, the pass to run, and what its output shows once for each repeated part.
struct Shape {
    name: &'static str,
    pass: &'static str,
    /// Instructions of the entry block.
    start: &'static str,
    /// Four blocks from `b#` to `b+`. `#` stands for the part's number, and `+` for the next.
    part: &'static str,
    /// Instructions before the return.
    end: &'static str,
    evidence: &'static str,
}

const TOKEN: &str = "%top = call token @llvm.experimental.convergence.entry()";
const OWNED: &str = "store i32 0, ptr @x, !thread.private !0";
const UPDATE: &str = "b#: br i1 %c, label %u#, label %l#
    u#: %old# = load i32, ptr @x\n %new# = add i32 %old#, 3\n store i32 %new#, ptr @x\n br label %l#";

fn shapes() -> Vec<Shape> {
    let shape =
        |name, pass, start, part, evidence| Shape { name, pass, start, part, end: "", evidence };
    let leak = |text: String| &*text.leak();
    let loops = leak(format!("{UPDATE}\n l#: br i1 %c, label %b#, label %e#\n e#: br label %b+"));
    let diamonds = leak(format!("{UPDATE}\n l#: br label %e#\n e#: br label %b+"));
    let guards = "b#: %id# = call i32 @omp_get_thread_num()\n %zero# = icmp eq i32 %id#, 0
        br i1 %zero#, label %g#, label %l#
        g#: store i32 #, ptr @y\n br label %l#\n l#: br i1 %c, label %b#, label %e#\n e#: br label %b+";
    vec![
        shape(
            "nests with bad tokens",
            "heddle-fix-convergence",
            TOKEN,
            "b#: br label %h#
             h#: %t# = call token @llvm.experimental.convergence.loop() [ \"convergencectrl\"(token %top) ]
             br i1 %c, label %h#, label %l#\n l#: br i1 %c, label %b#, label %e#\n e#: br label %b+",
            "call token @llvm.experimental.convergence.anchor",
        ),
        shape(
            "ever more open regions",
            "heddle-fix-convergence",
            TOKEN,
            "b#: %t# = call token @llvm.experimental.convergence.anchor()\n br i1 %c, label %u#, label %l#
             u#: call void @op()\n br label %e#\n l#: br label %e#\n e#: br label %b+",
            "@op() [",
        ),
        shape("many loops", "heddle-promote", OWNED, loops, ".promoted:"),
        Shape { end: "br i1 %c, label %b0, label %exit\n exit:", ..shape("one long loop", "heddle-promote", OWNED, diamonds, "= phi") },
        Shape {
            end: "store i32 -1, ptr @x",
            ..shape(
                "conditional stores",
                "heddle-dse",
                "",
                "b#: br i1 %c, label %u#, label %l#\n u#: store i32 #, ptr @x, !thread.private !0\n br label %l#
                 l#: fence seq_cst\n br label %e#\n e#: br label %b+",
                "removed a store",
            )
        },
        shape("guarded stores", "heddle-mark-private", "", guards, "!thread.private"),
        shape("guarded stores", "print<heddle-thread-private>", "", guards, ": private"),
        shape("guarded stores", "print<heddle-execution-domain>", "", guards, "initial-thread-only"),
        shape(
            "many loops",
            "heddle-annotate-parallel",
            "",
            "b#: br label %h#
             h#: %i# = phi i64 [ 0, %b# ], [ %next#, %l# ]\n %at# = getelementptr i8, ptr @x, i64 %i#
             store i8 0, ptr %at#\n br label %l#
             l#: %next# = add nsw i64 %i#, 1\n %more# = icmp slt i64 %next#, 4
             br i1 %more#, label %h#, label %e#\n e#: br label %b+",
            "!llvm.access.group",
        ),
        shape("guarded stores", "heddle-verify", "", guards, "store i32"),
    ]
}

impl Shape {
    /// Runs the pass on about this many blocks, and returns the processor seconds that LLVM charges to it.
    fn check(&self, blocks: usize) -> f64 {
        let parts = blocks / 4;
        let mut ir = format!(
            "@x = global i32 0\n @y = internal global i32 0\n !0 = !{{}}{DECLARATIONS}
             declare i32 @omp_get_thread_num()
             declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
             define void @main() {{
               call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @f)
               ret void
             }}
             define internal void @f(i1 %c) convergent {{\n {}\n br label %b0\n",
            self.start
        );
        for part in 0..parts {
            writeln!(
                ir,
                "{}",
                self.part.replace('#', &part.to_string()).replace('+', &(part + 1).to_string())
            )
            .unwrap();
        }
        writeln!(ir, "b{parts}: {}\n ret void\n}}", self.end).unwrap();
        let remarks =
            if self.pass == "heddle-dse" { "-pass-remarks=heddle" } else { "-pass-remarks=none" };
        let done =
            opt(&ir, self.pass, "--force", &["-disable-verify", "-time-passes", remarks]).success();
        let shown = [&*done.stdout, &*done.stderr].concat().matches(self.evidence).count();
        assert!(shown >= parts, "{} on {}: {shown} of {parts}", self.pass, self.name);
        // The columns end with processor time and wall time, and a pass's include its analyses.
        let line = done.stderr.lines().find(|line| line.ends_with(self.pass)).unwrap();
        line.rsplit('(')
            .nth(2)
            .and_then(|time| time.split_whitespace().last()?.parse().ok())
            .unwrap_or(0.0)
    }
}

#[test]
fn no_pass_gives_up_on_a_large_function() {
    for shape in shapes() {
        shape.check(2000);
    }
}

#[test]
#[ignore = "a measurement"]
fn times_at_two_sizes() {
    for shape in shapes() {
        let milliseconds =
            |blocks| 1000.0 * (0..5).map(|_| shape.check(blocks)).fold(f64::MAX, f64::min);
        println!(
            "| `{}` | {} | {:.1} | {:.1} |",
            shape.pass,
            shape.name,
            milliseconds(1000),
            milliseconds(10_000)
        );
    }
}
