//! The drain rates as an SVG bar chart, with a scale for each store.

use harness::Metric;

use crate::lineup::{Entry, TASKWHEEL};
use crate::summary::Summary;

const ROW: usize = 22;
const BARS_LEFT: f64 = 180.0;
const LONGEST_BAR: f64 = 440.0;

pub fn svg(entries: &[Entry]) -> String {
    let mut y = ROW;
    let mut body = format!(
        r#"<text x="12" y="{y}">Tasks drained per second: median and range. † marks a drain of part of the tasks.</text>"#
    );
    for group in entries.chunk_by(|a, b| a.place == b.place) {
        let bars: Vec<_> = group
            .iter()
            .filter_map(|entry| Some((entry, Summary::of(entry, Metric::DrainRate)?)))
            .collect();
        let Some(highest) = bars.iter().map(|(_, rate)| rate.highest).reduce(f64::max) else {
            continue;
        };
        y += ROW * 3 / 2;
        let place = group[0].place;
        body += &format!("\n<text x=\"12\" y=\"{y}\" font-weight=\"bold\">{place}</text>");
        for (entry, rate) in bars {
            y += ROW;
            body += &bar(entry, &rate, y, LONGEST_BAR / highest.max(1.0));
        }
    }
    let height = y + ROW;
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{height}" viewBox="0 0 720 {height}" role="img" font-family="sans-serif" font-size="13" fill="#1f2937">
<title>Tasks drained per second</title>
<rect width="100%" height="100%" fill="white"/>
{body}
</svg>
"##
    )
}

fn bar(entry: &Entry, rate: &Summary, y: usize, scale: f64) -> String {
    let colour = match entry.contender {
        TASKWHEEL => "#ea580c",
        _ if entry.is_peer() => "#94a3b8",
        _ => "#e2e8f0",
    };
    let width = rate.median * scale;
    let [low, high] = [rate.lowest, rate.highest].map(|rate| BARS_LEFT + rate * scale);
    format!(
        r##"
<g transform="translate(0 {y})">
  <text x="{BARS_LEFT}" dx="-8" text-anchor="end">{entry}</text>
  <rect x="{BARS_LEFT}" y="-12" width="{width:.1}" height="16" fill="{colour}"/>
  <path d="M{low:.1} -4H{high:.1}" stroke="#1f2937"/>
  <text x="{high:.1}" dx="6">{rate}</text>
</g>"##
    )
}
