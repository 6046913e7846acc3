//! The part of Tickback that needs no ECS, file, clock or thread. Games depend on the `tickback`
//! crate, which re-exports all of this and has an example on its front page.
//!
//! Five types do most of the work:
//!
//! 1. [`Persist`](trait@Persist) is derived for each type that is state.
//! 2. A [`Schema`] lists those types.
//! 3. A [`Store`] captures and restores one world by that schema.
//! 4. A [`Snapshot`] is what it captures.
//! 5. An [`Arena`] holds the snapshots of the last few ticks.
//!
//! | then, to | use |
//! |---|---|
//! | name entities and moments | [`PersistentId`], [`Tick`] |
//! | compare states | [`StateHash`], [`Diff`] |
//! | write and read them | [`SaveFile`], [`UntrustedSnapshot`] |
//! | work on a part of the world | [`Scope`] |
//! | read without the game's types | [`inspect`] |
//! | support another ECS | [`backend`] |

// The derive macro names the crate as its users do.
extern crate self as tickback;

#[cfg(target_endian = "big")]
compile_error!("Tickback reads snapshots in place, so it needs a little-endian target");

// The modules form layers, and none imports from a later one.

// Values: ids, ticks, limits, shapes, the codec, and values read in place.
mod blend;
mod bulk;
mod compare;
mod counters;
mod decode_error;
mod erased;
mod fingerprint;
mod id;
mod leb128;
mod limits;
mod marks;
mod persist;
mod pool;
mod shape_table;
mod sorted_ids;
mod tick;
mod value;

// Description: the schema as data.
mod schema;

// Bytes: a snapshot's layout, its writer and its validation.
mod bound;
mod cut;
mod envelope;
mod snapshot;

// Operations on bytes: they need no world.
pub mod delta;
pub mod diff;
mod hash;
mod migrate;
mod save;
mod scope;

// Binding: what an adapter implements, and the schema bound to it.
pub mod backend;

// Live: capturing and restoring a world.
mod arena;
mod fork;
mod store;
mod within;

pub use arena::{Arena, Captured, OverflowPolicy, TickNotHeld};
pub use backend::binding::{ComponentSet, Saved, Schema, SchemaBuilder, SchemaError};
pub use backend::order::RestoredOrder;
pub use bound::SizeBound;
pub use counters::IdSource;
pub use decode_error::DecodeError;
pub use diff::Diff;
pub use fingerprint::Fingerprint;
pub use fork::Fork;
pub use hash::StateHash;
pub use id::{Issuer, ParseIdError, PersistentId, WorldId};
pub use limits::Limits;
pub use migrate::{Draft, LoadOptions, LoadReport, Loaded, MigrateError};
#[cfg(feature = "bitflags-2")]
pub use persist::FlagBits;
#[cfg(feature = "serde")]
pub use persist::Serde;
pub use persist::{
    Adapter, Codec, Constant, ConstantRef, Paged, Persist, ValueError, decode_value, encode_value,
};
pub use save::{SaveFile, SaveOptions};
pub use schema::SchemaInfo;
pub use scope::{Scope, ScopeError};
pub use snapshot::{Snapshot, SnapshotBuffer, UntrustedSnapshot};
pub use store::{
    AdoptError, CaptureError, EntityChange, EntityWatch, IdOrder, QueryOrder, ResourceError,
    RestoreError, RestoreMode, RestoreOptions, RestoreReport, SpawnError, Store, TransientPolicy,
    UnsavedComponent,
};
pub use tick::Tick;
pub use tickback_derive::{HoldsWorld, Persist};
pub use value::remap_references;
pub use within::{HoldsWorld, Within};

/// What reading a [`Snapshot`] or a schema yields: tables, rows, columns and values, in place.
///
/// Tools and adapters name these types. A game seldom does.
pub mod inspect {
    pub use crate::schema::{Role, SavedType, TypeIndex};
    pub use crate::snapshot::{Column, Reference, Row, SnapshotIndex, Table, TypedColumn};
    pub use crate::value::{Fields, Items, Value, ValueKind};
}

/// What the derive macro's code and Tickback's other crates use. It is not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use std::boxed::Box;
    pub use std::cmp::Ordering;
    pub use std::marker::PhantomData;

    pub use crate::backend::binding::cloned::{check_has_bytes, cloned_types, with_cloned};
    pub use crate::blend::{Angle, Blend};
    pub use crate::counters::restart_ids;
    pub use crate::delta::playhead::Playhead;
    pub use crate::erased::{Values, ValuesMut};
    pub use crate::hash::Kernel as HashKernel;
    pub use crate::leb128::{Leb128Error, read_leb128, write_leb128};
    pub use crate::migrate::{FormerType, ValueUpgrade};
    pub use crate::persist::shape::{Describer, Description, ShapeId};
    pub use crate::persist::{
        Boxed, Codec, Coded, FlagBits, Label, Native, Persist, Plain, Reader, Writer, array,
        largest, no_such_variant,
    };
    pub use crate::scope::{union, with_resources_of};
    pub use crate::snapshot::{Footprint, check_encoded, pieces, readable, write_joined_in};
    pub use crate::sorted_ids::SortedIds;
    pub use crate::store::{
        Access, Direction, HashMapField, Place, arrange, counts_on_sharing, hash_map_fields,
        holds_handles, keep_parked, keep_references, places_by_id, read_component,
        scramble_hash_maps, state_hash_by, unnoted_changes,
    };
    pub use crate::value::have_same_bytes;
    pub use crate::within::{Field, HoldsWorld, inner_store};
}
