//! Reading recorded inputs as this build's type.

use tickback_core::__private::{FormerType, ValueUpgrade};
use tickback_core::{Fingerprint, Persist, SchemaInfo, ValueError, decode_value};

use crate::{PlayError, Position};

/// The type that inputs are played as.
#[derive(Debug, Clone, Copy)]
pub(super) struct InputType {
    pub fingerprint: Fingerprint,
    upgrade: fn(FormerType, &SchemaInfo) -> Result<ValueUpgrade, ValueError>,
}

impl InputType {
    pub fn of<I: Persist>() -> Self {
        Self { fingerprint: Fingerprint::of::<I>(), upgrade: ValueUpgrade::new::<I> }
    }

    /// For inputs that were recorded as `former`.
    pub fn decoder(
        self,
        former: FormerType,
        schema: &SchemaInfo,
    ) -> Result<InputDecoder, PlayError> {
        let upgrade = (self.upgrade)(former, schema)
            .map_err(|source| PlayError::Input { position: Position::default(), source })?;
        Ok(InputDecoder(Some(upgrade)))
    }
}

/// By default, for inputs that were recorded as the type that they are played as.
#[derive(Debug, Default)]
pub(super) struct InputDecoder(Option<ValueUpgrade>);

impl InputDecoder {
    /// `I` is the type that this was made for.
    pub fn decode<I: Persist>(&self, bytes: &[u8]) -> Result<I, ValueError> {
        self.0.as_ref().map_or_else(|| decode_value(bytes), |upgrade| upgrade.decode(bytes))
    }
}
