//! Capitals made of lines, which are sharp at any size and need no file.

use macroquad::prelude::*;

use super::palette::faded;
use super::pen::Pen;

/// From one letter to the next, in the units of [`glyph`].
const ADVANCE: f32 = 6.0;

/// Lines on a grid of 4 by 6, from the top left. Each pair of digits is a point.
fn glyph(letter: char) -> &'static str {
    match letter.to_ascii_uppercase() {
        'A' => "060110304146 0444",
        'B' => "03003041423303 334445360603",
        'C' => "4130100105163645",
        'D' => "00304145360600",
        'E' => "40000646 0333",
        'F' => "400006 0333",
        'G' => "41301001051636454323",
        'H' => "0006 4046 0343",
        'I' => "1030 2026 1636",
        'J' => "4045361605",
        'K' => "0006 401346 0313",
        'L' => "000646",
        'M' => "0600 002340 4046",
        'N' => "0600 0046 4640",
        'O' | '0' => "103041453616050110",
        'P' => "06003041423303",
        'Q' => "103041453616050110 2446",
        'R' => "06003041423303 2346",
        'S' => "413010010213334445361605",
        'T' => "0040 2026",
        'U' => "000516364540",
        'V' => "0026 2640",
        'W' => "0006 062346 4640",
        'X' => "0046 4006",
        'Y' => "002340 2326",
        'Z' => "0040 4006 0646",
        '1' => "1120 2026 1636",
        '2' => "0110304142050646",
        '3' => "01103041423323 334445361605",
        '4' => "300444 3036",
        '5' => "400003334445361605",
        '6' => "30100105163645443303",
        '7' => "0040 4016",
        '8' => "133342413010010213 1304051636454433",
        '9' => "16364541301001021343",
        '+' => "0343 2125",
        '-' => "0343",
        '/' => "1630",
        '%' => "0640 0010110100 3545463635",
        '.' => "2526",
        _ => "",
    }
}

#[derive(Clone, Copy)]
pub struct Font {
    pub height: f32,
    pub weight: f32,
    /// Which part of the text lies at its position: 0 for its left end, 1 for its right.
    pub anchor: f32,
    pub shines: bool,
}

impl Font {
    pub const fn new(height: f32, weight: f32) -> Self {
        Self { height, weight, anchor: 0.0, shines: false }
    }

    pub fn width(self, text: &str) -> f32 {
        (text.len() as f32 * ADVANCE - 2.0).max(0.0) * self.height / 6.0
    }

    /// `at` is halfway up the letters.
    pub fn write(self, pen: &mut Pen, text: &str, at: Vec2, color: Color) {
        let unit = self.height / 6.0;
        let start = at - vec2(self.width(text) * self.anchor, self.height / 2.0);
        for (index, letter) in text.chars().enumerate() {
            let origin = start + Vec2::X * index as f32 * ADVANCE * unit;
            let point = |pair: &[u8]| {
                origin + vec2((pair[0] - b'0').into(), (pair[1] - b'0').into()) * unit
            };
            if self.shines && letter != ' ' {
                pen.glow(origin + vec2(2.0, 3.0) * unit, 1.5 * self.height, faded(color, 0.3));
            }
            for line in glyph(letter).split_whitespace() {
                let points = Vec::from_iter(line.as_bytes().chunks_exact(2).map(point));
                pen.stroke(&points, self.weight, color);
            }
        }
    }
}
