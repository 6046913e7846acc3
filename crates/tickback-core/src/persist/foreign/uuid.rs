//! uuid's `Uuid`.

use crate::Persist;
use crate::persist::Plain;
use crate::persist::forward::persist_stand_in;

#[derive(Persist)]
struct Uuid([u8; 16]);

persist_stand_in!([] uuid::Uuid as Uuid,
    save: |id| Uuid(*id.as_bytes()),
    load: |saved| Ok(Self::from_bytes(saved.0)),
    plain: Plain::of_pod(),
);
