//! Exports, edits and imports of models written as text.

use std::process::Command;

use heddle_isl::Context;
use heddle_jscop::{Document, Imported, LARGEST_FILE, Origins, file_name};
use heddle_plan::Tree;
use heddle_scop::{Instance, Machine, Scop, Variable};

const PRODUCT: &str =
    "double a[n][n], c[n][n], x[n]; float f[n]; i64 bin[n]; alternating double u[2][n];
    for i in 0..n { for j in 0..m { x[j] = u[i % 2][bin[j]] + f[j];
                                    for k in 0..n { c[i][j] += a[i][k] * a[k][j] } } }";
const FIRST: &str = "Stmt_x[i0, i1] -> [i0, i1, 0, 0]";
const SECOND: &str = "Stmt_c[i0, i1, i2] -> [i0, i1, 1, i2]";

fn export(source: &str) -> (Scop, String) {
    let scop = Scop::parse(source).unwrap();
    let json = Document::export(&scop, "kernel", None).to_json();
    (scop, json)
}

/// Reads, applies and checks a file.
fn import(scop: &Scop, json: &str) -> Result<Imported, String> {
    let isl = Context::new();
    let document = Document::parse(&isl, json).map_err(|refusal| refusal.to_string())?;
    let origins = Origins(scop.array_ids().map(|array| (array, 0)).collect());
    let imported = document.import(&isl, scop, &origins).map_err(|refusal| refusal.to_string())?;
    heddle_check::check(&isl, &imported.scop, imported.plan.clone())
        .map_err(|why| why.to_string())?;
    Ok(imported)
}

fn edited(edits: &[(&str, &str)]) -> Result<Imported, String> {
    let (scop, json) = export(PRODUCT);
    let edit = |json: String, (old, new): &(&str, &str)| {
        assert!(json.contains(old), "{old} is not in {json}");
        json.replace(old, new)
    };
    import(&scop, &edits.iter().fold(json, edit))
}

/// Every instance, in the order of the imported tree.
fn order(imported: &Imported, parameters: &[i64]) -> Vec<Instance> {
    fn time(tree: &Tree, instance: &Instance, parameters: &[i64]) -> Option<Vec<i64>> {
        let (head, rest) = match tree {
            Tree::Statement(id) => return (*id == instance.statement).then(Vec::new),
            Tree::Sequence(trees) => (0..)
                .zip(trees)
                .find_map(|(place, tree)| Some((place, time(tree, instance, parameters)?)))?,
            Tree::Loop(outer, body) => {
                let row =
                    outer.rows.get(&instance.statement)?.evaluate(|variable| match variable {
                        Variable::Counter(depth) => instance.counters[depth],
                        Variable::Parameter(id) => parameters[id.0],
                    });
                (row.div_euclid(outer.step), time(body, instance, parameters)?)
            }
            Tree::Window(..) => panic!("an import has no windows"),
        };
        Some([vec![head], rest].concat())
    }
    let mut instances = imported.scop.instances_in_order(parameters);
    instances.sort_by_key(|instance| time(&imported.plan.tree, instance, parameters).unwrap());
    instances
}

#[test]
fn an_unedited_file_changes_nothing_however_it_was_saved() {
    let (scop, json) = export(PRODUCT);
    let parameters = scop.parameter_values(&[("n", 3), ("m", 2)]);
    for json in [json.clone(), json.replace('\n', "\r\n"), format!("\u{feff}{json}")] {
        let imported = import(&scop, &json).unwrap();
        assert_eq!(imported.scop, scop);
        assert_eq!(order(&imported, &parameters), scop.instances_in_order(&parameters));
    }
}

#[test]
fn the_tree_runs_in_the_order_of_the_schedule() {
    type Time = fn(i64, i64) -> [i64; 4];
    let cases: [(&str, Time); 7] = [
        ("[i1, i0]", |i, j| [j, i, 0, 0]),
        ("[p_n - i0, i0 + 2i1]", |i, j| [-i, j, 0, 0]),
        ("[floor(i1/4), floor(i0/3), i0 mod 3, i1 mod 4]", |i, j| [j / 4, i / 3, i, j]),
        ("[o0, i0, i1 - 4o0] : -3 + i1 <= 4o0 <= i1", |i, j| [j / 4, i, j, 0]),
        ("[-floor((3i0 + i1)/4), i1, (3i0 + i1) mod 4]", |i, j| [-((3 * i + j) / 4), j, i, 0]),
        ("[floor(i1/4), floor((i1 mod 4)/2), i0, i1 mod 2]", |i, j| [j / 2, i, j, 0]),
        ("[floor(i1/4)]", |i, j| [j / 4, i, j, 0]),
    ];
    let (scop, json) = export("double a[n][n]; for i in 0..n { for j in 0..n { a[i][j] = 0 } }");
    let parameters = scop.parameter_values(&[("n", 9)]);
    for (schedule, time) in cases {
        let imported = import(&scop, &json.replace("-> [i0, i1]", &format!("-> {schedule}")));
        let mut expected = scop.instances_in_order(&parameters);
        expected.sort_by_key(|instance| time(instance.counters[0], instance.counters[1]));
        assert_eq!(order(&imported.expect(schedule), &parameters), expected, "{schedule}");
    }
}

#[test]
fn changed_accesses_and_new_arrays_replace_the_lifted_ones() {
    let array = r#"{"name": "Buffer", "sizes": ["4", 9], "type": "double"}], "statements""#;
    let imported = edited(&[
        ("],\n  \"statements\"", &format!(", {array}")),
        ("MemRef_x[i1]", "Buffer[(i0 - 1) mod 4, i1]"),
        ("MemRef_a[i2, i1]", "MemRef_a[i1, i2 + p_m]"),
    ]);
    let text = imported.unwrap().scop.body_text();
    assert!(text.contains("Buffer[(i - 1) % 4][j] = u[i % 2][bin[j]] +"), "{text}");
    assert!(text.contains("c[i][j] += a[i][k] * a[j][k + m];"), "{text}");
}

#[test]
fn parts_match_by_name_and_otherwise_by_position() {
    let (scop, json) = export(PRODUCT);
    let mut reordered: serde_json::Value = serde_json::from_str(&json).unwrap();
    for list in ["arrays", "statements"] {
        reordered[list].as_array_mut().unwrap().reverse();
    }
    let reordered = reordered.to_string().replace("[p_n, p_m]", "[p_m, p_n]");
    let renamed = json.replace("Stmt_", "S").replace("MemRef_", "M").replace("p_", "q");
    for json in [reordered, renamed] {
        assert_eq!(import(&scop, &json).unwrap().scop, scop);
    }
}

#[test]
fn a_file_from_a_release_that_modelled_the_nest_otherwise_keeps_its_meaning() {
    let declarations = "double a[n][n], b[n][n], c[n][n];";
    let (_, old) = export(&format!(
        "{declarations} for i in 0..n {{ for j in 0..n {{ c[i + 1][j] = b[i + 1][j] + a[i][j] }} }}"
    ));
    let (scop, _) = export(&format!(
        "{declarations} for i in 1..n + 1 {{ for j in 0..n {{ c[i][j] = a[i - 1][j] + b[i][j] }} }}"
    ));
    let imported = import(&scop, &old.replace("-> [i0, i1]", "-> [i1, i0]")).unwrap();
    let parameters = scop.parameter_values(&[("n", 4)]);
    assert_eq!(imported.scop.run(&parameters, 1), scop.run(&parameters, 1));
    assert_eq!(order(&imported, &parameters)[1].counters, [1, 0]);
}

#[test]
fn a_refusal_names_the_field_or_the_dependence() {
    let second = |time: &str| format!("Stmt_c[i0, i1, i2] -> {time}");
    let cases = [
        (SECOND, second("[i0, i1, 1, -i2]"), "reverses the dependence from `c[i][j]` to `c[i][j]`"),
        (SECOND, second("[i0, i1, 1, i2] : i2 > 0"), "statements[1].schedule: it leaves out some"),
        (SECOND, second("[i0, i1, 1, o]"), "statements[1].schedule: it is not one function"),
        (SECOND, second("[i0, i1, 1]"), "statements[1].schedule: it has 3 dimensions, and"),
        (
            SECOND,
            second("[i0, i1, 1, i2 mod 4]"),
            "statements[1].schedule, dimension 3: it must be",
        ),
        (SECOND, second("[i0, i1, 1, i2 * i2]"), "is not a relation in isl's syntax"),
        (SECOND, second("[i0, i1, 1, 99999i2]"), "a number in it is larger than 4096"),
        (SECOND, second("[i0, i1, 1, 9^999999999]"), "powers are not supported"),
        (SECOND, second(&"(".repeat(99)), "brackets nest deeper than 32"),
        (FIRST, "S[i0] -> [i0, 0, 0, 0]".into(), "it has 1 counters, and the statement has 2"),
        ("MemRef_x[i1]", "Other[i1]".into(), "accesses[3].relation: `Other` is not in `arrays`"),
        ("MemRef_x[i1]", "MemRef_f[i1]".into(), "is to a double, and `MemRef_f` holds float"),
        ("MemRef_x[i1]", "MemRef_c[i1]".into(), "it has 1 subscripts, and `MemRef_c` has 2"),
        ("MemRef_x[i1]", "MemRef_x[floor(i1/2)]".into(), "a subscript must be affine"),
        ("MemRef_x[i1]", "MemRef_u[i0, i1]".into(), "must be 0, 1 or a remainder by 2"),
        ("\"write\"", "\"read\"".into(), "statements[0].accesses[3].kind: it is \"read\""),
        ("\"float\"", "\"i8\"".into(), "arrays[3].type: `MemRef_f` holds float, not i8"),
        ("\"schedule\"", "\"order\"".into(), "statements[0]: missing field `schedule`"),
        ("[p_n, p_m] -> { :", "[p_n] -> { :".into(), "context: the file has 1 parameters"),
        ("\"format_version\": 1", "\"format_version\": 2".into(), "format_version: it is 2"),
        ("\"kernel\"", "7".into(), "name: invalid type: integer `7`, expected a string at line 3"),
        ("kernel", " ".repeat(LARGEST_FILE), "the file: it is larger than"),
    ];
    for (old, new, expected) in cases {
        let refusal = edited(&[(old, &new)]).expect_err(expected);
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn file_names_are_short_safe_and_distinct() {
    assert_eq!(file_name("_Z4gemmPd", 2), "_Z4gemmPd___loop2.jscop");
    let names = ["../a", "..a", &"f".repeat(300), &"f".repeat(301)].map(|name| file_name(name, 0));
    assert!(names.iter().all(|name| name.len() <= 255 && !name.contains('/')));
    assert!(names[0] != names[1] && names[2] != names[3]);
}

#[test]
fn the_files_that_polly_exports_parse() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("polly-exports");
    std::fs::create_dir_all(&folder).unwrap();
    let source = "
        void product(int n, double c[n][n], double a[n][n], float x[100][64]) {
          for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {
            double s = 0;
            for (int k = 0; k < n; k++) s += a[i][k] * a[k][j];
            c[i][j] = s, x[i % 2][j / 2] = s;
          }
        }
        void skip(int n, double *restrict a, double *restrict b) {
          for (int t = 0; t < n; t += 3) for (int i = 0; i < n; i++) if (i != t) a[i] += b[i];
        }";
    std::fs::write(folder.join("nests.c"), source).unwrap();
    let flags = ["", "-process-unprofitable", "-export"].map(|flag| format!("-mllvm=-polly{flag}"));
    let mut clang = Command::new("clang-22");
    assert!(
        clang
            .args(["-O2", "-g", "-c", "nests.c"])
            .args(flags)
            .current_dir(&folder)
            .output()
            .unwrap()
            .status
            .success()
    );
    let paths = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let exports: Vec<_> = paths.filter(|path| path.extension().unwrap() == "jscop").collect();
    assert_eq!(exports.len(), 2);
    for path in exports {
        Document::parse(&Context::new(), &std::fs::read_to_string(path).unwrap()).unwrap();
    }
}

/// No damage panics, and a damaged file that is taken still computes what its model says.
#[test]
fn damaged_files_are_refused_or_right() {
    const PIECES: [&str; 22] = [
        "",
        "-",
        "0",
        "7",
        "i0",
        "i1",
        "i2",
        "p_n",
        " mod 3",
        " + i1",
        "2",
        "floor(i1/2)",
        ",",
        ":",
        "]",
        "\"",
        "}",
        "\\u0000",
        "é",
        "99999999999999999999",
        "exists e: ",
        "; ",
    ];
    let (scop, json) = export(PRODUCT);
    let parameters = scop.parameter_values(&[("n", 4), ("m", 3)]);
    let times: Vec<usize> = json.match_indices("-> [i0").map(|(at, _)| at + 4).collect();
    let seeds = std::env::var("HEDDLE_SEEDS").unwrap_or("0..400".into());
    let (first, end) = seeds.split_once("..").expect("a range of seeds");
    let (mut reordered, mut refused) = (0, 0);
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut damaged = json.clone().into_bytes();
        for _ in 0..rng.usize(1..3) {
            let at = if rng.bool() {
                rng.usize(..json.len() - 20)
            } else {
                times[rng.usize(..2)] + rng.usize(..13)
            };
            damaged.splice(at..at + rng.usize(..3), PIECES[rng.usize(..PIECES.len())].bytes());
        }
        let Ok(imported) = import(&scop, &String::from_utf8_lossy(&damaged)) else {
            refused += 1;
            continue;
        };
        let instances = order(&imported, &parameters);
        reordered += usize::from(instances != scop.instances_in_order(&parameters));
        let mut machine = Machine::new(&imported.scop, &parameters, seed);
        instances.iter().for_each(|instance| machine.run_instance(instance));
        assert_eq!(machine.finish(), imported.scop.run(&parameters, seed), "seed {seed}");
    }
    assert!(reordered > 0 && refused > 0);
}
