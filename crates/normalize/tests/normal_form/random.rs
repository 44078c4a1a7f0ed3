//! Seeded random nests: a mix of arbitrary statements and of what earlier passes leave, with few
//! names, so that the two interfere. `HEDDLE_SEEDS=FIRST..END` runs other seeds.

use fastrand::Rng;
use heddle_isl::Context;
use heddle_normalize::variants;

use crate::{assert_equivalent, normal};

#[test]
fn random_nests_keep_their_behaviour() {
    let seeds = std::env::var("HEDDLE_SEEDS").unwrap_or("0..300".into());
    let (first, end) = seeds.split_once("..").expect("a range of seeds");
    let isl = Context::new();
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let mut generator = Generator { rng: Rng::with_seed(seed), depth: 0, fuel: 8 };
        let text = format!("s = alpha; t = 1; v = x[0]; w = 2; {}", generator.block());
        println!("seed {seed}");
        let normal = normal(&text);
        for variant in variants(&isl, normal.clone(), true)[1..].iter().map(|it| &it.scop) {
            assert_equivalent(&normal, variant);
        }
    }
}

const COUNTERS: [&str; 3] = ["i", "j", "k"];

struct Generator {
    rng: Rng,
    depth: usize,
    /// How many more items may be compound.
    fuel: u32,
}

impl Generator {
    fn block(&mut self) -> String {
        (0..self.rng.usize(1..4)).map(|_| self.item()).collect()
    }

    fn item(&mut self) -> String {
        let is_simple =
            self.fuel == 0 || self.depth == COUNTERS.len() || self.rng.usize(..4) < self.depth;
        self.fuel = self.fuel.saturating_sub(1);
        if is_simple {
            return self.assignment();
        }
        let (element, held) = (self.element(), self.temporary());
        let counter = COUNTERS[self.depth];
        match self.rng.u32(..12) {
            0 => format!("if {} {{ {} }}", self.condition(), self.block()),
            1 => format!(
                "if {} {{ {} }} else {{ {} }}",
                self.condition(),
                self.block(),
                self.block()
            ),
            2 => {
                let body = self.for_loop(|g| {
                    format!("{held} += {}; {element} = {held}; {}", g.value(1), g.noise())
                });
                format!("{held} = {element}; {body} {} = {held};", self.target())
            }
            3 | 4 => {
                let start =
                    [element.clone(), "0".into(), self.value(1)][self.rng.usize(..3)].clone();
                let body = self.for_loop(|g| format!("{held} += {}; {}", g.value(1), g.noise()));
                let end = self.pick(&["", " * 2", " / y[0]", " + x[1]"]);
                format!(
                    "{held} = {start}; {} {body} {} {element} = {held}{end};",
                    self.noise(),
                    self.noise()
                )
            }
            5 => {
                let (array, next) = (self.pick(&["x", "y"]), self.temporary());
                self.depth += 1;
                let body = format!("{} = {held} + {next}; {}", self.target(), self.noise());
                self.depth -= 1;
                format!(
                    "{held} = {array}[0];
                     for {counter} in 0..n {{ {next} = {array}[{counter} + 1]; {body} {held} = {next}; }}"
                )
            }
            6 => {
                let (condition, common) = (self.condition(), self.for_loop(Self::assignment));
                format!(
                    "if {condition} {{ {common} {} }} else {{ {} {common} }}",
                    self.noise(),
                    self.noise()
                )
            }
            7 => {
                self.depth += 1;
                let body = self.assignment();
                self.depth -= 1;
                let words = body.split_inclusive(|c: char| !c.is_alphabetic());
                let peeled: String = words
                    .map(|word| match word.strip_prefix(counter) {
                        Some(rest) if rest.len() == 1 => format!("0{rest}"),
                        _ => word.to_string(),
                    })
                    .collect();
                format!(
                    "if n > 0 {{ {peeled} }} {} for {counter} in 1..n {{ {body} }}",
                    self.noise()
                )
            }
            8 => {
                let fill = self.for_loop(|g| format!("z[{counter}] = {};", g.value(1)));
                fill + &self.for_loop(|g| format!("{} += z[{counter}];", g.target()))
            }
            9 => {
                let count = format!("bin[{}]", self.position());
                let update = |g: &mut Self| match (g.position(), g.rng.u32(..5)) {
                    (at, 0) => format!("{count} += bin[{at}];"),
                    (at, _) => format!("{count} = min({count}, bin[{at} - 1] + 1);"),
                };
                update(self) + &self.for_loop(update)
            }
            _ => self.for_loop(Self::block),
        }
    }

    fn for_loop(&mut self, body: impl FnOnce(&mut Self) -> String) -> String {
        let lower = if self.rng.u32(..4) > 0 { "0".into() } else { self.position() };
        let upper =
            if self.rng.u32(..3) > 0 { self.pick(&["n", "m"]).into() } else { self.position() };
        let counter = COUNTERS[self.depth];
        self.depth += 1;
        let body = body(self);
        self.depth -= 1;
        match self.rng.u32(..12) {
            0 => {
                format!("for {counter} in {lower}.. {{ if 2 * {counter} < {upper} {{ {body} }} }}")
            }
            2 if self.depth > 0 => {
                let tile = COUNTERS[self.depth - 1];
                format!("for {counter} in 4 * {tile}..min(n, 4 * {tile} + 4) {{ {body} }}")
            }
            1 => format!("for {counter} in {lower}..min({upper}, 3) {{ {body} }}"),
            _ => format!("for {counter} in {lower}..{upper} {{ {body} }}"),
        }
    }

    fn noise(&mut self) -> String {
        if self.rng.u32(..3) == 0 { self.assignment() } else { String::new() }
    }

    fn assignment(&mut self) -> String {
        let target = self.target();
        match self.rng.u32(..16) {
            0 | 1 => format!("{target}, {} = {}, {};", self.target(), self.value(1), self.value(2)),
            2 => format!("if {} {{ {target} = {}; }}", self.condition(), self.value(1)),
            3 => format!("{target} = {} ? {} : {target};", self.condition(), self.value(1)),
            4 => format!("{target}, errno = log({}), 0;", self.value(0)),
            5 => {
                let term = self.value(1);
                format!("if {term} < {target} {{ {target} = {term}; }}")
            }
            6..=8 => format!("{target} += {};", self.value(1)),
            _ => format!("{target} = {};", self.value(2)),
        }
    }

    fn value(&mut self, height: u32) -> String {
        match self.rng.u32(..if height == 0 { 8 } else { 16 }) {
            0 => self.pick(&["alpha", "1.0", "x[bin[0]]"]).into(),
            1..=7 => self.target(),
            8 => format!("sqrt(abs({}))", self.value(height - 1)),
            9 => format!("({})", self.position()),
            _ => {
                let sign = self.pick(&["+", "-", "*", "/"]);
                format!("({} {sign} {})", self.value(height - 1), self.value(height - 1))
            }
        }
    }

    fn condition(&mut self) -> String {
        match self.rng.u32(..4) {
            0 => format!("{} > 0.5", self.target()),
            _ => format!(
                "{} {} {}",
                self.position(),
                self.pick(&["<", ">=", "==", "!="]),
                self.position()
            ),
        }
    }

    fn target(&mut self) -> String {
        if self.rng.bool() { self.temporary().into() } else { self.element() }
    }

    fn temporary(&mut self) -> &'static str {
        self.pick(&["s", "t", "v", "w"])
    }

    fn element(&mut self) -> String {
        match self.rng.u32(..16) {
            0 => "total".into(),
            1 => format!("u[({}) % 2][{}]", self.position(), self.position()),
            2 => format!("x[bin[{}]]", self.position()),
            3..=8 => {
                format!("{}[{}][{}]", self.pick(&["a", "b"]), self.position(), self.position())
            }
            _ => format!("{}[{}]", self.pick(&["x", "y"]), self.position()),
        }
    }

    fn position(&mut self) -> String {
        if self.depth == 0 || self.rng.u32(..8) == 0 {
            return self.pick(&["0", "1", "n", "m - 1"]).into();
        }
        let counter = self.pick(&COUNTERS[..self.depth]);
        let rest = self.pick(&["", "", "", "", "", "", " + 1", " - 1", " + i", " * 2"]);
        format!("{counter}{rest}")
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }
}
