//! Random control flow, with irreducible cycles and unreachable blocks.

use std::fmt::Write;

use fastrand::Rng;

/// The successors of each block. The first one leads forward, and the last block returns.
pub struct Flow(pub Vec<Vec<usize>>);

impl Flow {
    pub fn random(random: &mut Rng) -> Self {
        let count = random.usize(2..12);
        let mut successors = |block: usize| {
            if block + 1 == count {
                return Vec::new();
            }
            let forward =
                if random.u8(..5) == 0 { random.usize(block + 1..count) } else { block + 1 };
            let others = [0, 0, 1, 1, 1, 2][random.usize(..6)];
            [forward].into_iter().chain((0..others).map(|_| random.usize(1..count))).collect()
        };
        Self((0..count).map(&mut successors).collect())
    }

    /// The blocks as IR. `@choose` picks a successor by its index.
    pub fn text(&self, mut body: impl FnMut(usize) -> String) -> String {
        let mut text = String::new();
        for (block, successors) in self.0.iter().enumerate() {
            let choice = format!("%way{block} = call i32 @choose()\n ");
            let jump = match successors[..] {
                [] => "ret void".to_owned(),
                [only] => format!("br label %b{only}"),
                [first, ref others @ ..] => {
                    let cases = others
                        .iter()
                        .zip(1..)
                        .map(|(to, index)| format!("i32 {index}, label %b{to} "));
                    format!(
                        "{choice} switch i32 %way{block}, label %b{first} [ {}]",
                        cases.collect::<String>()
                    )
                }
            };
            writeln!(text, "b{block}:\n{}  {jump}", body(block)).unwrap();
        }
        text
    }
}

pub const CHOOSE: &str =
    "declare i32 @choose() nounwind willreturn nosync nofree memory(inaccessiblemem: readwrite)\n";
