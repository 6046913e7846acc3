//! What can be wrong with a schema.

/// Why a schema could not be built.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SchemaError {
    /// Two types claim one saved name, now or as a former name.
    #[error("`{first}` and `{second}` are both saved as `{name}`: give one another name")]
    #[non_exhaustive]
    DuplicateName {
        /// The saved name.
        name: String,
        /// One Rust type.
        first: &'static str,
        /// The other.
        second: &'static str,
    },
    /// One Rust type is registered twice, or is `PersistentId`, which is always saved.
    #[error("`{0}` is registered twice")]
    DuplicateType(&'static str),
    /// A type such as `u32` has no name of its own.
    #[error("`{0}` has no saved name: register it with `Saved::named`")]
    Unnamed(&'static str),
    /// A declared archetype holds a type that is not a registered component.
    #[error("a declared archetype holds `{0}`, which is not a registered component")]
    NotAComponent(&'static str),
    /// A migration does not lead to a higher version.
    #[error("the migration from `{from}` to `{to}` must lead to a higher `#[persist(version)]`")]
    #[non_exhaustive]
    MigrationOrder {
        /// The old Rust type.
        from: &'static str,
        /// The new one.
        to: &'static str,
    },
    /// A name or a type is beyond what the format can describe.
    #[error("{0}")]
    Unsupported(&'static str),
    /// A migration of the whole state would also run on the saves of this very schema.
    #[error(
        "the state migration for `{old}` would run on new saves too: raise the `#[persist(version)]` of `{name}`"
    )]
    #[non_exhaustive]
    StateMigrationNotOld {
        /// The Rust type that it was declared for.
        old: &'static str,
        /// The saved name that the schema still has, at that type's version or a lower one.
        name: String,
    },
    /// What is declared to change seldom is not registered, or is a resource that is to mark entities.
    #[error("`{0}` is declared to change seldom, but is not registered in a role that can")]
    CannotChangeSeldom(&'static str),
    /// A saved type holds the entity handle of another ECS than the schema's.
    #[error("`{holder}` holds a `{handle}`, which is the handle of another ECS")]
    #[non_exhaustive]
    ForeignHandle {
        /// The Rust type of the component or resource.
        holder: &'static str,
        /// That of the handle.
        handle: &'static str,
    },
    /// The keys of an ordered map or set hold handles behind a `Box` or in a collection.
    #[error(
        "`{0}` is ordered by handles deep inside its keys, which differs between peers: use a hash map"
    )]
    OrderedByHandles(&'static str),
    /// A saved type refers to constants of a type that has none registered.
    #[error("`{holder}` holds a `{constant}`: register the values with `constants` or `strings`")]
    #[non_exhaustive]
    NoConstants {
        /// The Rust type of the component or resource.
        holder: &'static str,
        /// That of the reference.
        constant: &'static str,
    },
    /// Two constants have one key, or one constant has two.
    #[error(
        "the keys {first:?} and {second:?} of `{constant}` do not name one value each; values without a size need `Constant::is_same`"
    )]
    #[non_exhaustive]
    DuplicateConstant {
        /// The Rust type of the reference.
        constant: &'static str,
        /// One key.
        first: String,
        /// The other, which may be the same.
        second: String,
    },
}
