//! A part of a world.

use std::any::{TypeId, type_name};
use std::borrow::Cow;
use std::ops::Range;

use crate::inspect::{Role, Row, TypeIndex};
use crate::snapshot::{ArchiveWriter, ColumnBuilder, Directory, Storage, TooLarge};
use crate::{
    DecodeError, Issuer, Persist, PersistentId, SchemaInfo, Snapshot, decode_value, encode_value,
};

/// A scope names a type that the schema lacks in that role.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the scope names `{name}`, which is not a {role} of the schema")]
#[non_exhaustive]
pub struct ScopeError {
    /// The type's Rust name or saved name.
    pub name: String,
    /// What the scope takes it for.
    pub role: Role,
}

/// Selects a part of a world to capture, hash or restore, leaving the rest alone.
///
/// It covers all components of its entities unless it names some, and no resources or id counters
/// unless it names them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct Scope {
    /// Sorted.
    ids: Option<Vec<PersistentId>>,
    issuer: Option<Issuer>,
    holding: Vec<TypeName>,
    /// Empty for all.
    components: Vec<TypeName>,
    resources: Vec<TypeName>,
    counters: Vec<Issuer>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct TypeName {
    /// `None` if `name` is a saved name and not a Rust one.
    rust_type: Option<TypeId>,
    name: Cow<'static, str>,
}

impl TypeName {
    fn of<T: 'static>() -> Self {
        Self { rust_type: Some(TypeId::of::<T>()), name: type_name::<T>().into() }
    }

    fn resolve(&self, schema: &SchemaInfo, role: Role) -> Result<TypeIndex, ScopeError> {
        let ty = match self.rust_type {
            Some(rust_type) => schema.index_of(rust_type).map(|index| schema.get(index)),
            None => schema.find(&self.name).or_else(|| schema.find_by_former_name(&self.name)),
        };
        let ty = ty.filter(|ty| (ty.role() == Role::Resource) == (role == Role::Resource));
        ty.map(|ty| ty.index())
            .ok_or_else(|| ScopeError { name: self.name.escape_debug().collect(), role })
    }
}

/// The order of fields is part of the formats that embed a scope.
#[derive(Persist)]
struct StoredScope {
    ids: Option<Vec<PersistentId>>,
    issuer: Option<Issuer>,
    types: [Vec<String>; 3],
    counters: Vec<Issuer>,
}

impl Scope {
    /// Every persistent entity.
    pub fn all_entities() -> Self {
        Self::default()
    }

    /// The entities with these ids, alive or not. Using it costs what they hold, not what the world holds.
    pub fn entities(ids: impl IntoIterator<Item = PersistentId>) -> Self {
        let mut scope = Self::default();
        scope.set_entities(ids);
        scope
    }

    /// Replaces the ids, reusing their memory.
    pub fn set_entities(&mut self, ids: impl IntoIterator<Item = PersistentId>) {
        let own = self.ids.get_or_insert_default();
        own.clear();
        own.extend(ids);
        own.sort_unstable();
        own.dedup();
    }

    /// Keeps only the entities whose ids come from `issuer`.
    pub fn issued_by(self, issuer: Issuer) -> Self {
        Self { issuer: Some(issuer), ..self }
    }

    /// Keeps only the entities that have the registered component `T`.
    pub fn holding<T: 'static>(mut self) -> Self {
        self.holding.push(TypeName::of::<T>());
        self
    }

    /// Covers the component `T`, and none that is not named like this.
    ///
    /// The scope then holds the entities that have one of those. Restoring takes them away from an
    /// entity that the snapshot lacks, and despawns it only if it has no other saved component.
    pub fn component<T: 'static>(mut self) -> Self {
        self.components.push(TypeName::of::<T>());
        self
    }

    /// Like [`component`](Self::component), by saved name.
    pub fn component_named(mut self, name: impl Into<String>) -> Self {
        self.components.push(TypeName { rust_type: None, name: name.into().into() });
        self
    }

    /// Covers the resource `T`.
    pub fn resource<T: 'static>(mut self) -> Self {
        self.resources.push(TypeName::of::<T>());
        self
    }

    /// Covers the id counter of `issuer`.
    pub fn counter(mut self, issuer: Issuer) -> Self {
        if let Err(position) = self.counters.binary_search(&issuer) {
            self.counters.insert(position, issuer);
        }
        self
    }

    /// The ids that it lists, sorted, if it was made from a list.
    pub fn listed_ids(&self) -> Option<&[PersistentId]> {
        self.ids.as_deref()
    }

    /// The components that it names, sorted. If there are none, it covers all.
    ///
    /// # Errors
    /// If it names a type that `schema` lacks.
    pub fn named_components(&self, schema: &SchemaInfo) -> Result<Vec<TypeIndex>, ScopeError> {
        let mut resolved = Selection::default();
        resolved.resolve(self, schema)?;
        Ok(resolved.components)
    }

    /// A portable form with saved names, for a file that supplies a version and a checksum.
    ///
    /// # Errors
    /// If it names a type that `schema` lacks.
    pub fn to_bytes(&self, schema: &SchemaInfo) -> Result<Vec<u8>, ScopeError> {
        let mut resolved = Selection::default();
        resolved.resolve(self, schema)?;
        let names = |types: Vec<TypeIndex>| {
            types.iter().map(|ty| schema.get(*ty).name().to_owned()).collect()
        };
        let types = [resolved.holding, resolved.components, resolved.resources].map(names);
        let stored = StoredScope {
            ids: self.ids.clone(),
            issuer: self.issuer,
            types,
            counters: self.counters.clone(),
        };
        let mut bytes = Vec::new();
        encode_value(&stored, &mut bytes)
            .expect("a scope has no opaque part and fewer than 2^32 ids");
        Ok(bytes)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave. The bytes need not be trusted.
    ///
    /// # Errors
    /// If they are not a scope.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let StoredScope { ids, issuer, types, mut counters } = decode_value(bytes)
            .map_err(|error| DecodeError::malformed(format!("scope: {error}")))?;
        let [holding, components, resources] = types.map(|names| {
            names.into_iter().map(|name| TypeName { rust_type: None, name: name.into() }).collect()
        });
        counters.sort_unstable();
        counters.dedup();
        let ids = ids.and_then(|ids| Self::entities(ids).ids);
        Ok(Self { ids, issuer, holding, components, resources, counters })
    }

    pub(crate) fn counters(&self) -> &[Issuer] {
        &self.counters
    }

    pub(crate) fn covers_id(&self, id: PersistentId) -> bool {
        self.issuer.is_none_or(|issuer| id.issuer() == Some(issuer))
            && self.ids.as_ref().is_none_or(|ids| ids.binary_search(&id).is_ok())
    }
}

/// A scope's types under one schema.
#[derive(Default)]
pub(crate) struct Selection {
    holding: Vec<TypeIndex>,
    components: Vec<TypeIndex>,
    resources: Vec<TypeIndex>,
}

impl Selection {
    pub fn resolve(&mut self, scope: &Scope, schema: &SchemaInfo) -> Result<(), ScopeError> {
        for (resolved, names, role) in [
            (&mut self.holding, &scope.holding, Role::Component),
            (&mut self.components, &scope.components, Role::Component),
            (&mut self.resources, &scope.resources, Role::Resource),
        ] {
            resolved.clear();
            for name in names {
                resolved.push(name.resolve(schema, role)?);
            }
            resolved.sort_unstable();
        }
        Ok(())
    }

    pub fn covers_component(&self, ty: TypeIndex) -> bool {
        self.components.is_empty() || self.components.binary_search(&ty).is_ok()
    }

    pub fn covers_resource(&self, ty: TypeIndex) -> bool {
        self.resources.binary_search(&ty).is_ok()
    }

    /// Whether a live entity with these types is in the scope.
    pub fn covers_types(&self, types: impl Iterator<Item = TypeIndex> + Clone) -> bool {
        self.covers_saved_types(types, false)
    }

    /// A scoped snapshot has already dropped the components that are not covered.
    pub fn covers_saved_types(
        &self,
        types: impl Iterator<Item = TypeIndex> + Clone,
        is_scoped: bool,
    ) -> bool {
        let has = |wanted: &TypeIndex| types.clone().any(|ty| ty == *wanted);
        self.holding.iter().all(|ty| has(ty) || (is_scoped && !self.covers_component(*ty)))
            && (self.components.is_empty() || self.components.iter().any(has))
    }
}

/// The entities of a scope, each with a handle `H` and its covered types.
pub(crate) struct Members<H> {
    members: Vec<Member<H>>,
    types: Vec<TypeIndex>,
}

pub(crate) struct Member<H> {
    pub id: PersistentId,
    pub handle: H,
    types: Range<usize>,
}

impl<H> Default for Members<H> {
    fn default() -> Self {
        Self { members: Vec::new(), types: Vec::new() }
    }
}

impl<H> Members<H> {
    pub fn clear(&mut self) {
        self.members.clear();
        self.types.clear();
    }

    /// `types` is sorted.
    pub fn push(
        &mut self,
        id: PersistentId,
        handle: H,
        types: impl Iterator<Item = TypeIndex> + Clone,
    ) {
        let previous = self.members.last().map(|member| member.types.clone());
        let shared =
            previous.filter(|range| types.clone().eq(self.types[range.clone()].iter().copied()));
        let types = shared.unwrap_or_else(|| {
            let start = self.types.len();
            self.types.extend(types);
            start..self.types.len()
        });
        self.members.push(Member { id, handle, types });
    }

    pub fn iter(&self) -> impl Iterator<Item = &Member<H>> {
        self.members.iter()
    }

    /// By types and then by id, so that a scoped snapshot's bytes do not depend on the world's order.
    pub fn sort(&mut self) {
        self.members.sort_unstable_by_key(|member| (&self.types[member.types.clone()], member.id));
    }

    pub fn tables(&self) -> impl Iterator<Item = (&[TypeIndex], &[Member<H>])> {
        let types = |member: &Member<H>| &self.types[member.types.clone()];
        self.members
            .chunk_by(move |a, b| types(a) == types(b))
            .map(move |members| (types(&members[0]), members))
    }
}

impl Snapshot {
    /// The rows that `scope` covers.
    pub(crate) fn rows_in<'a>(
        &'a self,
        scope: &'a Scope,
        selection: &'a Selection,
    ) -> impl Iterator<Item = Row<'a>> {
        let tables = self
            .tables()
            .filter(|table| selection.covers_saved_types(table.types(), self.is_scoped()));
        tables.flat_map(|table| table.rows()).filter(|row| scope.covers_id(row.id()))
    }

    /// The part that `scope` covers: the bytes that a scoped capture of the same world gives.
    ///
    /// # Errors
    /// If the scope names a type that the schema lacks.
    pub fn narrowed(&self, scope: &Scope) -> Result<Self, ScopeError> {
        let (mut selection, mut members) = (Selection::default(), Members::default());
        selection.resolve(scope, self.schema())?;
        for row in self.rows_in(scope, &selection) {
            members.push(
                row.id(),
                row,
                row.table().types().filter(|ty| selection.covers_component(*ty)),
            );
        }
        members.sort();

        let write = || -> Result<Self, TooLarge> {
            let (mut storage, mut directory, mut builder) =
                (Storage::default(), Directory::default(), ColumnBuilder::default());
            let mut writer = ArchiveWriter::new(&mut storage, &mut directory);
            writer
                .counters(self.counters().filter(|(issuer, _)| scope.counters.contains(issuer)))?;
            for (types, members) in members.tables() {
                writer.begin_table(
                    &members.iter().map(|member| member.id).collect::<Vec<_>>(),
                    false,
                )?;
                for ty in types.iter().map(|ty| self.schema().get(*ty)) {
                    builder.start(ty);
                    for Member { handle: row, .. } in members {
                        let column =
                            row.table().column_of(ty.index()).expect("the type is from this row");
                        builder.push_rows(column.bytes, row.index()..row.index() + 1);
                    }
                    writer.copy_column(ty, builder.bytes())?;
                }
            }
            writer.begin_resources()?;
            for column in
                self.resources().filter(|column| selection.covers_resource(column.ty.index()))
            {
                writer.copy_column(column.ty, column.bytes)?;
            }
            writer.finish(self.schema(), self.world_id(), true)
        };
        Ok(write().expect("a part is no larger than the whole"))
    }
}
