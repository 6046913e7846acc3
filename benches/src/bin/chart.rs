//! Draws the README's chart: the peer benchmark's lines on stdin, an SVG on stdout.

use std::io::{self, Write};

/// Each bar's line in the benchmark's output, and its label.
const BARS: [(&str, &str); 10] = [
    ("live_speedup_vs_bevy_ggrs", "against bevy_ggrs"),
    ("busy_speedup_vs_bevy_ggrs", "busy world, against bevy_ggrs"),
    ("small_speedup_vs_bevy_ggrs", "200 entities, against bevy_ggrs"),
    ("status_by_id_speedup_vs_bevy_ggrs", "statuses, by id, against bevy_ggrs"),
    ("status_speedup_vs_bevy_ggrs", "statuses, exact, against bevy_ggrs"),
    ("bevy_live_speedup_vs_bevy_ggrs", "on Bevy, against bevy_ggrs"),
    ("bevy_status_speedup_vs_bevy_ggrs", "statuses on Bevy, against bevy_ggrs"),
    ("live_speedup_vs_hecs_serializer", "no hashes, against hecs's serializer"),
    ("live_speedup_vs_hecs_clone", "no hashes, against cloning a hecs world"),
    ("live_speedup_vs_brood", "no hashes, against cloning a brood world"),
];
const WIDTH: usize = 760;
const LABELS_WIDTH: usize = 330;
const LONGEST_BAR: f64 = 360.0;
const ROW_HEIGHT: usize = 30;
const TOP: usize = 62;

fn value_of(output: &str, name: &str) -> Result<f64, String> {
    let value = output.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
    value
        .and_then(|value| value.trim().parse::<f64>().ok())
        .filter(|value| value.is_finite() && *value > 0.0)
        .ok_or_else(|| format!("the input has no line `{name} NUMBER`"))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let output = io::read_to_string(io::stdin())?;
    let values: Vec<f64> =
        BARS.iter().map(|(name, _)| value_of(&output, name)).collect::<Result<_, _>>()?;
    let largest = values.iter().copied().fold(0.0, f64::max);
    let (mut svg, height) = (io::stdout().lock(), TOP + BARS.len() * ROW_HEIGHT + 10);
    writeln!(
        svg,
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" font-family="sans-serif" font-size="14" fill="#1f2328">
<rect width="{WIDTH}" height="{height}" rx="6" fill="#fff"/>
<text x="16" y="26" font-weight="bold">How many times faster a rollback frame is with Tickback</text>
<text x="16" y="46" font-size="12" fill="#59636e">10,000 entities that move, spawn and despawn: go back eight ticks, then capture and hash nine</text>"##
    )?;
    for (row, ((_, label), value)) in BARS.iter().zip(values).enumerate() {
        let (top, length) = (TOP + row * ROW_HEIGHT, (value / largest * LONGEST_BAR) as usize);
        let (baseline, end, decimals) =
            (top + 15, LABELS_WIDTH + length + 6, usize::from(value < 10.0));
        writeln!(
            svg,
            r##"<text x="16" y="{baseline}">{label}</text>
<rect x="{LABELS_WIDTH}" y="{top}" width="{length}" height="20" fill="#0969da"/>
<text x="{end}" y="{baseline}" font-weight="bold">{value:.decimals$}×</text>"##
        )?;
    }
    Ok(writeln!(svg, "</svg>")?)
}
