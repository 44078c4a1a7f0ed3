//! Draws a tiling: the loops cut into cache tiles, and one of those cut into register tiles.

use heddle_report::Tile;
use html_escape::encode_text as escape;

/// The side of each of the two panels, and where they start.
const SIDE: f64 = 150.0;
const TOP: f64 = 20.0;
const LEFT: [f64; 2] = [40.0, 290.0];

/// Trip counts are known only at run time, so a loop is drawn as this many tiles.
const SOME_TILES: f64 = 3.5;

/// More lines than this would merge into grey.
const MAX_CUTS: f64 = 16.0;

/// A panel's caption, a loop's tile size in it, and the number of tiles to draw.
type Level<'a> = (&'a str, fn(&Tile) -> Option<u64>, &'a dyn Fn(&Tile) -> f64);

/// An inline SVG, or nothing if no loop is tiled.
pub fn of_tiling(tiles: &[Tile]) -> Option<String> {
    // A plane shows two loops: those with register tiles come first, then those with any.
    let mut shown: Vec<&Tile> =
        tiles.iter().filter(|it| it.cache.or(it.register).is_some()).collect();
    shown.sort_by_key(|tile| tile.register.is_none());
    shown.truncate(2);
    let (across, down) = (*shown.last()?, shown.first().filter(|_| shown.len() == 2).copied());

    let cache_cuts = |tile: &Tile| tile.cache.map_or(1.0, |_| SOME_TILES);
    let register_cuts = |tile: &Tile| match (tile.cache, tile.register) {
        (Some(cache), Some(register)) => (cache as f64 / register as f64).clamp(1.0, MAX_CUTS),
        (None, Some(_)) => 2.0 * SOME_TILES,
        (_, None) => 1.0,
    };
    let levels: [Level; 2] = [
        ("cache tile", |tile| tile.cache, &cache_cuts),
        ("register tile", |tile| tile.register, &register_cuts),
    ];

    let mut svg = String::from("<svg viewBox=\"0 0 500 215\" role=\"img\"><title>Tiling</title>");
    let mut lefts = LEFT.into_iter();
    for (name, size, cuts) in levels {
        let sizes = tiles.iter().filter_map(|it| Some(format!("{} {}", size(it)?, it.counter)));
        let sizes = sizes.collect::<Vec<_>>().join(" × ");
        if sizes.is_empty() {
            continue;
        }
        let left = lefts.next()?;
        svg += &grid(left, cuts(across), down.map_or(1.0, cuts));
        svg += &label(left + SIDE / 2.0, TOP - 6.0, &format!("{} →", across.counter));
        if let Some(down) = down {
            svg += &label(left - 18.0, TOP + SIDE / 2.0, &format!("{} ↓", down.counter));
        }
        svg += &label(left + SIDE / 2.0, TOP + SIDE + 18.0, name);
        svg += &label(left + SIDE / 2.0, TOP + SIDE + 34.0, &sizes);
        if left != LEFT[0] {
            svg += &zoom_lines(cache_cuts(across), down.map_or(1.0, cache_cuts));
        }
    }
    Some(svg + "</svg>")
}

/// A square cut into `columns` by `rows` tiles, the first of them filled.
fn grid(left: f64, columns: f64, rows: f64) -> String {
    let (width, height) = (SIDE / columns, SIDE / rows);
    let mut path = format!("M{left} {TOP}h{SIDE}v{SIDE}h-{SIDE}z");
    for column in 1..columns.ceil() as u32 {
        path += &format!("M{:.1} {TOP}v{SIDE}", left + width * f64::from(column));
    }
    for row in 1..rows.ceil() as u32 {
        path += &format!("M{left} {:.1}h{SIDE}", TOP + height * f64::from(row));
    }
    format!(
        "<path d=\"{path}\"/><rect class=\"chosen\" x=\"{left}\" y=\"{TOP}\" \
         width=\"{width:.1}\" height=\"{height:.1}\"/>"
    )
}

/// Joins the filled cache tile to its enlargement.
fn zoom_lines(columns: f64, rows: f64) -> String {
    let (x, y) = (LEFT[0] + SIDE / columns, TOP + SIDE / rows);
    let (right, bottom) = (LEFT[1], TOP + SIDE);
    format!(
        "<path stroke-dasharray=\"3\" d=\"M{x:.1} {TOP}H{right}M{x:.1} {y:.1}L{right} {bottom}\"/>"
    )
}

fn label(x: f64, y: f64, text: &str) -> String {
    format!("<text x=\"{x}\" y=\"{y}\" text-anchor=\"middle\">{}</text>", escape(text))
}
