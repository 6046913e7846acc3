//! A source of test values that favours the edges of a range, and ties.

pub struct Dice(pub u64);

impl Dice {
    pub fn draw(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (self.0 ^ self.0 >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)
    }

    pub fn below(&mut self, limit: u8) -> u8 {
        (self.draw() % u64::from(limit)) as u8
    }

    pub fn flip(&mut self) -> bool {
        self.below(2) == 1
    }

    pub fn wide(&mut self) -> u64 {
        [0, 1, u64::MAX, self.draw(), self.draw()][usize::from(self.below(5))]
    }

    /// It fits a 32-bit target.
    pub fn index(&mut self) -> usize {
        self.wide() as u32 as usize
    }

    pub fn offset(&mut self) -> isize {
        self.wide() as i32 as isize
    }

    pub fn float(&mut self) -> f32 {
        [-0.0, f32::INFINITY, f32::from(self.draw() as i16) / 8.0]
            [usize::from(self.below(5).min(2))]
    }

    pub fn word(&mut self) -> &'static str {
        ["", "a", "b", "ünï", "sword", "a longer text"][usize::from(self.below(6))]
    }

    pub fn several<T, C: FromIterator<T>>(&mut self, mut item: impl FnMut(&mut Self) -> T) -> C {
        (0..self.below(5)).map(|_| item(self)).collect()
    }
}
