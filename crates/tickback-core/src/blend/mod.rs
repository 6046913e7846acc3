//! Values between two others, for drawing. Nothing here is saved or has to be deterministic.

mod angle;
#[cfg(feature = "bevy-0-20")]
mod bevy;
mod compound;
#[cfg(any(
    feature = "glam-0-24",
    feature = "glam-0-27",
    feature = "glam-0-32",
    feature = "glam-0-33",
    feature = "glam-0-34"
))]
mod glam;
#[cfg(feature = "nalgebra-0-35")]
mod nalgebra;
mod numbers;

pub use angle::Angle;

/// A value that can be drawn part of the way between two ticks.
///
/// Numbers, arrays, tuples and [`Angle`] have it. With their features, so do the vectors and
/// rotations of glam and nalgebra, and Bevy's `Transform`, `Rot2` and isometries. Rotations take
/// the short way round, and integers are rounded.
///
/// ```
/// use tickback::presentation::Blend;
///
/// struct Walker { position: [f32; 2], frame: u8 }
///
/// impl Blend for Walker {
///     fn blend(&self, to: &Self, fraction: f32) -> Self {
///         Self { position: self.position.blend(&to.position, fraction), frame: to.frame }
///     }
///
///     fn distance_to(&self, other: &Self) -> f32 {
///         self.position.distance_to(&other.position)
///     }
/// }
///
/// let from = Walker { position: [0.0, 0.0], frame: 1 };
/// let to = Walker { position: [3.0, 4.0], frame: 2 };
/// assert_eq!(from.blend(&to, 0.5).position, [1.5, 2.0]);
/// assert_eq!(from.distance_to(&to), 5.0);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be blended",
    note = "implement `Blend` for it, or present the part of it that can be"
)]
pub trait Blend: Sized {
    /// The value `fraction` of the way to `to`: this one at 0, and `to` at 1, but for rounding.
    /// Past 1 it goes on in the same direction. Take what cannot be blended from `to`.
    #[must_use]
    fn blend(&self, to: &Self, fraction: f32) -> Self;

    /// How far apart the two are drawn, which tells a teleport from motion. Turning does not count,
    /// so between rotations it is 0.
    fn distance_to(&self, other: &Self) -> f32;

    /// This value, moved as far as `to` is from `from`. For a number that is `self + (to - from)`.
    ///
    /// Smoothing carries an error along with a moving value by it. The default blends past 1, so
    /// replace it if [`blend`](Self::blend) cannot.
    #[must_use]
    fn shifted(&self, from: &Self, to: &Self) -> Self {
        // The fourth corner of a parallelogram, whose diagonals halve each other.
        from.blend(&to.blend(self, 0.5), 2.0)
    }
}
