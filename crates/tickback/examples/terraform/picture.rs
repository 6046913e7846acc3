//! Draws terrains as shaded maps, two to a row.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use hecs::World;

use crate::Outcome;
use crate::terrain::{Chunk, Heights, SIDE};

const GAP: usize = 8;
const PANEL: usize = SIDE as usize;
/// Water, shore, grass, rock and snow, each from the height at which it is purest.
const PALETTE: [(f32, [f32; 3]); 7] = [
    (100.0, [20.0, 50.0, 110.0]),
    (430.0, [70.0, 140.0, 200.0]),
    (445.0, [215.0, 205.0, 150.0]),
    (520.0, [110.0, 165.0, 85.0]),
    (760.0, [60.0, 115.0, 65.0]),
    (950.0, [135.0, 120.0, 105.0]),
    (1200.0, [245.0, 245.0, 250.0]),
];

pub fn write(path: &Path, worlds: &[&World]) -> Outcome<()> {
    let extent = |panels: usize| GAP + panels * (PANEL + GAP);
    let (width, height) = (extent(2), extent(worlds.len().div_ceil(2)));
    let mut pixels = vec![[24; 3]; width * height];
    for (panel, world) in worlds.iter().enumerate() {
        let mut map = vec![0.0; PANEL * PANEL];
        for (chunk, heights) in &mut world.query::<(&Chunk, &Heights)>() {
            for ([x, y], height) in chunk.cells().zip(heights.0) {
                map[(y * SIDE + x) as usize] = f32::from(height);
            }
        }
        for (x, y) in (0..PANEL).flat_map(|y| (0..PANEL).map(move |x| (x, y))) {
            let towards_the_sun = map[y.saturating_sub(1) * PANEL + x.saturating_sub(1)];
            pixels[(extent(panel / 2) + y) * width + extent(panel % 2) + x] =
                colour(map[y * PANEL + x], towards_the_sun);
        }
    }
    let file = BufWriter::new(File::create(path)?);
    let mut encoder = png::Encoder::new(file, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    Ok(writer.finish()?)
}

fn colour(height: f32, towards_the_sun: f32) -> [u8; 3] {
    let above = PALETTE.partition_point(|(from, _)| *from < height).clamp(1, PALETTE.len() - 1);
    let ((low, from), (high, to)) = (PALETTE[above - 1], PALETTE[above]);
    let share = ((height - low) / (high - low)).clamp(0.0, 1.0);
    let light = (1.0 + (height - towards_the_sun) / 90.0).clamp(0.55, 1.35);
    std::array::from_fn(|i| ((from[i] + (to[i] - from[i]) * share) * light) as u8)
}
