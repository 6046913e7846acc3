//! Values that only serde can see into.

mod tracer;

use postcard::ser_flavors::{Flavor, Size};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::sequence::{LEN_SIZE, read_len, write_len};
use super::shape::{Describer, ShapeId};
use super::{Codec, Coded, Reader, ValueError, Writer};

/// Saves any serde type (a physics world, say) as opaque postcard bytes.
///
/// This is the path that allocates: a restore deserialises a new value. A diff names the
/// field that differs where it has the game's types, and otherwise the first byte. Ids in it are not
/// remapped, and it is as deterministic as its `Serialize` is (a `HashMap` in it is not). Bytes from
/// outside are as safe as its `Deserialize` is: the nesting limit does not reach into it.
#[derive(Debug, Clone, Copy)]
pub struct Serde;

impl<T: Serialize + DeserializeOwned> Codec<T> for Serde {
    const SIZE: usize = LEN_SIZE;
    const HAS_TAIL: bool = true;

    fn shape(shapes: &mut Describer) -> ShapeId {
        shapes.opaque(tracer::open::<T>)
    }

    fn tail_len(value: &T) -> Coded<usize> {
        postcard::serialize_with_flavor(value, Size::default()).map_err(serde_failed)
    }

    fn write(value: &T, cell: &mut [u8], tail: &mut Writer<'_>) -> Coded<()> {
        let len = postcard::to_slice(value, tail.rest()).map_err(serde_failed)?.len();
        tail.take(len)?;
        write_len(len, cell)
    }

    fn read(cell: &[u8], tail: &mut Reader<'_>) -> Coded<T> {
        let (value, rest) =
            postcard::take_from_bytes(tail.take(read_len(cell))?).map_err(serde_failed)?;
        Reader::trusted(rest).finish()?;
        Ok(value)
    }

    fn matches(value: &T, cell: &[u8], tail: &mut Reader<'_>) -> bool {
        tail.take(read_len(cell))
            .is_ok_and(|bytes| postcard::serialize_with_flavor(value, Expected(bytes)).is_ok())
    }
}

/// Takes only these bytes, and all of them.
struct Expected<'a>(&'a [u8]);

impl Flavor for Expected<'_> {
    type Output = ();

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.try_extend(&[byte])
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.0 = self.0.strip_prefix(bytes).ok_or(postcard::Error::SerializeBufferFull)?;
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(postcard::Error::SerializeBufferFull) }
    }
}

fn serde_failed(error: postcard::Error) -> ValueError {
    ValueError::new(format!("serde failed on an opaque value: {error}"))
}
