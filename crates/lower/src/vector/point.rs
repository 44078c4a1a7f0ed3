//! The register tile, and the places in it.

use heddle_scop::{Access, Affine};

use crate::counter::{Counter, at_offsets};

/// The register tile that the loops so far have opened.
#[derive(Clone, Copy)]
pub(super) struct Tile {
    pub rows: i64,
    pub vectors: i64,
    pub width: i64,
    /// Whether a loop above has established that no point is masked, or the opposite.
    pub is_whole: Option<bool>,
}

/// One vector of one row.
#[derive(Clone, Copy)]
pub(super) struct Point {
    /// `None` inside a loop over the rows.
    pub row: Option<i64>,
    /// `None` inside a loop over single lanes.
    pub first_lane: Option<i64>,
}

impl Tile {
    pub const SCALAR: Self = Self { rows: 1, vectors: 1, width: 1, is_whole: None };

    pub fn first_lanes(self) -> impl Iterator<Item = i64> + Clone {
        (0..self.vectors).map(move |vector| vector * self.width)
    }

    pub fn row(self, row: Option<i64>) -> impl Iterator<Item = Point> {
        self.first_lanes().map(move |first| Point { row, first_lane: Some(first) })
    }

    pub fn points(self) -> impl Iterator<Item = Point> {
        (0..self.rows).flat_map(move |row| self.row(Some(row)))
    }
}

impl Point {
    /// `function` here, with `Counter::Lane` counting from this vector's first lane.
    pub fn localize(self, function: &Affine) -> Affine {
        let row = self.row.map_or(Counter::Jam.affine(), Affine::constant);
        let lane =
            self.first_lane.map_or(Counter::OneLane.affine(), |it| Counter::Lane.affine() + it);
        at_offsets(function, &row, &lane)
    }

    /// The row and the first lane, if both are constants.
    pub fn in_tile(self) -> Option<(i64, i64)> {
        self.row.zip(self.first_lane)
    }

    pub fn access(self, access: &Access) -> Access {
        access.map_affine(&|function| self.localize(function))
    }
}
