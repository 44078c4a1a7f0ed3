//! How a random body lays out and indexes its arrays.

use crate::random::Random;

/// In terms of the outer counter `i` below `n`, and the inner counter `j` below `m`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Plain,
    Reversed,
    Strided,
    Rows,
    Columns,
    /// Through the table `p`.
    Indexed,
    /// The same elements in every iteration.
    Scratch,
}

pub struct Array {
    pub layout: Layout,
    pub fields: i64,
    pub is_written: bool,
    /// The least and the greatest neighbour that has been used.
    reach: (i64, i64),
}

impl Array {
    pub fn generate(random: &mut Random, is_written: bool, has_inner_loops: bool) -> Self {
        use Layout::*;
        let layout = if has_inner_loops {
            random.pick(&[Plain, Rows, Rows, Columns, Columns, Scratch, Indexed])
        } else {
            random.seldom(Plain, 35, &[Reversed, Strided, Indexed, Indexed, Scratch])
        };
        Self {
            layout,
            fields: random.seldom(1, 40, &[2, 3, 4, 5, 8, 9]),
            is_written,
            reach: (0, 0),
        }
    }

    /// A subscript of a record's first field. `inner` is what stands for `j`.
    pub fn record(&mut self, random: &mut Random, inner: &str, condition: &str) -> String {
        // Mostly a written array has no neighbours, or few loops could run in lanes.
        let near = random.seldom(0, if self.is_written { 6 } else { 40 }, &[-2, -1, 1, 2]);
        self.reach = (self.reach.0.min(near), self.reach.1.max(near));
        let outer = match random.below(if self.is_written { 60 } else { 14 }) {
            0 => format!("({condition} ? (long)i + {near} : (long)i)"),
            1 => "(i > 0 ? i - 1 : 0)".to_owned(),
            2 => "(i + 1 < n ? i + 1 : n - 1)".to_owned(),
            3 => "((i + 1) % n)".to_owned(),
            _ if near == 0 => "i".to_owned(),
            _ => format!("((long)i + {near})"),
        };
        let record = match self.layout {
            Layout::Plain => outer,
            Layout::Reversed => format!("(n - 1 - (long){outer})"),
            Layout::Strided => format!("{outer} * m"),
            Layout::Rows => format!("({outer} * m + {inner})"),
            Layout::Columns => format!("({inner} * n + {outer})"),
            Layout::Indexed => format!("p[{}]", random.pick(&["i", "2 * i", "2 * i + 1"])),
            Layout::Scratch => format!("({inner})"),
        };
        if self.fields == 1 { record } else { format!("{record} * {}", self.fields) }
    }

    /// The record after the iteration's own, in a plain layout.
    pub fn next_record(&mut self) -> String {
        self.reach.1 = self.reach.1.max(1);
        "((long)i + 1)".to_owned()
    }

    /// Its first element, and the end of its last.
    pub fn extent(&self) -> [String; 2] {
        let (low, high) = self.reach;
        let [first, end] = match self.layout {
            Layout::Plain => [format!("{low}"), format!("n + {high}")],
            Layout::Reversed => [format!("{}", -high), format!("n - {low}")],
            Layout::Strided => [format!("{low} * m"), format!("(n - 1 + {high}) * m + 1")],
            Layout::Rows => [format!("{low} * m"), format!("(n + {high}) * m")],
            Layout::Columns => [format!("{low}"), format!("n * m + {high}")],
            Layout::Indexed => ["0".into(), "n".into()],
            Layout::Scratch => ["0".into(), "m".into()],
        };
        [first, end].map(|records| format!("({records}) * {}", self.fields))
    }
}
