//! The colours.

use comet::rules::Side;
use macroquad::color::Color;

pub const NIGHT: Color = Color::from_hex(0x070914);
pub const FLOOR: Color = Color::from_hex(0x0c1128);
pub const LINE: Color = Color::from_hex(0x5666b8);
pub const DIM: Color = Color::from_hex(0x8590c0);
pub const BRIGHT: Color = Color::from_hex(0xf2f5ff);
pub const GOLD: Color = Color::from_hex(0xffd98a);
pub const VIOLET: Color = Color::from_hex(0xb48cff);

pub fn of(side: Side) -> Color {
    Color::from_hex([0x2fd8ff, 0xff5c8a][side.index()])
}

pub fn mix(from: Color, to: Color, share: f32) -> Color {
    Color::from_vec(from.to_vec().lerp(to.to_vec(), share.clamp(0.0, 1.0)))
}

pub fn faded(color: Color, share: f32) -> Color {
    color.with_alpha(color.a * share.clamp(0.0, 1.0))
}
