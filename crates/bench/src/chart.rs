//! The speed-ups as bars on a logarithmic axis.

use crate::table::Row;

const LABEL_WIDTH: f64 = 180.0;
const PLOT_WIDTH: f64 = 560.0;
const TOP: usize = 52;
const ROW_HEIGHT: usize = 24;
const HEDDLE_COLOUR: &str = "#1f6fb2";
const POLLY_COLOUR: &str = "#c98a2b";

pub fn svg(rows: &[Row]) -> String {
    let speedups =
        rows.iter().flat_map(|row| row.polly_speedup.into_iter().chain([row.heddle_speedup()]));
    let (least, most) = speedups.fold((0.5, 2.0), |(least, most), x| (x.min(least), x.max(most)));
    let (first_power, last_power) = (least.log2().floor(), most.log2().ceil());
    let x_of = |speedup: f64| {
        LABEL_WIDTH + PLOT_WIDTH * (speedup.log2() - first_power) / (last_power - first_power)
    };
    let (width, bottom) = (LABEL_WIDTH + PLOT_WIDTH + 50.0, TOP + ROW_HEIGHT * rows.len());

    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {}" font-family="sans-serif" font-size="12">"#,
            bottom + 10
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned(),
        format!(
            r#"<text x="{LABEL_WIDTH}" y="20" font-size="14">Speed-up over the plain compiler: <tspan fill="{HEDDLE_COLOUR}">■ Heddle</tspan> <tspan fill="{POLLY_COLOUR}">■ Polly</tspan></text>"#
        ),
    ];
    for power in first_power as i32..=last_power as i32 {
        let (tick, colour) = (2f64.powi(power), if power == 0 { "#333" } else { "#ddd" });
        let (x, y) = (x_of(tick), TOP - 8);
        parts.push(format!(r#"<path d="M{x:.1} {TOP}V{bottom}" stroke="{colour}"/>"#));
        parts.push(format!(r#"<text x="{x:.1}" y="{y}" text-anchor="middle">{tick}x</text>"#));
    }
    let bar = |speedup: f64, y: usize, colour: &str| {
        let (from, to) = (x_of(1.0), x_of(speedup));
        format!(
            r#"<path d="M{from:.1} {y}H{to:.1}" stroke="{colour}" stroke-width="9"/><text x="{:.1}" y="{}" font-size="9">{speedup:.1}</text>"#,
            from.max(to) + 4.0,
            y + 3
        )
    };
    for (position, row) in rows.iter().enumerate() {
        let (x, y) = (LABEL_WIDTH - 8.0, TOP + ROW_HEIGHT * position);
        let name = row.kernel.name.replace('&', "&amp;").replace('<', "&lt;");
        parts.push(format!(r#"<text x="{x}" y="{}" text-anchor="end">{name}</text>"#, y + 16));
        parts.push(bar(row.heddle_speedup(), y + 7, HEDDLE_COLOUR));
        parts.extend(row.polly_speedup.map(|speedup| bar(speedup, y + 17, POLLY_COLOUR)));
    }
    parts.join("\n") + "\n</svg>\n"
}
