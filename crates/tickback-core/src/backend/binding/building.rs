//! Checking what has been registered, and making a schema of it.

use std::any::TypeId;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::registry::{NamedType, Registration, Registry, StateStep};
use super::{Schema, SchemaError};
use crate::PersistentId;
use crate::backend::{Backend, Unadopted};
use crate::persist::context::{ConstantTable, Detached};
use crate::persist::shape::Describer;
use crate::schema::{
    Extras, Role, RustType, SchemaInfo, StateField, Stored, StoredType, TypeIndex,
};

pub(super) fn build<B: Backend>(
    mut registry: Registry<B::Binding>,
) -> Result<Schema<B>, SchemaError> {
    registry.settle();
    check_unique(&registry.types)?;
    let mut extras = Extras { archetypes: resolve_archetypes(&registry)?, ..Extras::default() };
    check_seldom_changed(&registry)?;
    let (seldom_changed, seldom_markers) = (registry.seldom_changed, registry.seldom_markers);
    extras.declares_seldom_changed = seldom_changed.len() + seldom_markers.len() > 0;
    extras.constants = registry.constants.map(finish_constants).transpose()?;
    (extras.filters, extras.cloned) = (registry.filters, registry.cloned);
    let slot_makers = registry.types.iter().map(|ty| ty.new_slot).collect();
    // Describing a type encodes the defaults of its fields.
    let _context = Detached::enter(extras.constants.as_ref());

    let (mut shapes, mut types, mut bindings) = (Describer::default(), Vec::new(), Vec::new());
    for ty in registry.types {
        let Registration { name, former_names, role, hashed, id, ops, factory, .. } = ty;
        // The shared describer skips types that it has seen, so it cannot say what this one holds.
        let mut alone = Describer::default();
        let [root, shape] = [&mut alone, &mut shapes].map(|shapes| match &ops {
            Some(ops) => ops.shape(shapes),
            None => shapes.shape::<()>(),
        });
        check_parts::<B>(ty.rust_name, &alone, extras.constants.as_deref())?;
        let hash_maps = alone.notes.hash_maps.iter().flat_map(|map| {
            map.paths(&alone.shapes, root).into_iter().map(|path| (map.id, format!("{name}{path}")))
        });
        extras.rust_types.push(RustType {
            id,
            former_names,
            ops,
            factory,
            has_typed_rule: alone.saw_typed_rule,
            has_opaque: alone.saw_opaque,
            has_adapter: alone.saw_adapter,
            has_handles: !alone.notes.handles.is_empty(),
            constants: extras.constants.clone().filter(|_| !alone.notes.constants.is_empty()),
            hash_maps: hash_maps.collect(),
            is_seldom_changed: ty.field.is_none() && seldom_changed.iter().any(|it| it.0 == id),
            marks_seldom_changed: ty.field.is_none() && seldom_markers.iter().any(|it| it.0 == id),
            field: ty.field.map(|default| StateField { default: default() }),
        });
        types.push(StoredType { name, role, hashed, shape });
        bindings.push(ty.binding);
    }
    extras.sorted_entries = shapes.notes.sorted_entries.clone();
    for StateStep { step, old, .. } in registry.state_migrations {
        if step.old.name.is_empty() {
            return Err(SchemaError::Unsupported(
                "a state migration needs an old type with a saved name: derive `Persist` for a stand-in",
            ));
        }
        let is_old =
            |ty: &&StoredType| step.is_for(&ty.name, shapes.shapes[ty.shape.index()].version());
        if let Some(ty) = types.iter().find(is_old) {
            return Err(SchemaError::StateMigrationNotOld { old, name: ty.name.clone() });
        }
        extras.state_migrations.push(step);
    }
    let stored_shapes = shapes.shapes.len();
    for migration in registry.migrations {
        extras.migrations.push(migration(&mut shapes)?);
    }
    extras.openers = shapes.openers;
    extras.later_shapes = shapes.shapes.split_off(stored_shapes);
    let info = SchemaInfo::new(Stored { types, shapes: shapes.shapes }, extras)
        .map_err(SchemaError::Unsupported)?;
    Ok(Schema { info, bindings: bindings.into(), slot_makers })
}

fn finish_constants(mut table: ConstantTable) -> Result<Arc<ConstantTable>, SchemaError> {
    match table.finish() {
        Ok(()) => Ok(Arc::new(table)),
        Err((constant, [first, second])) => {
            Err(SchemaError::DuplicateConstant { constant, first, second })
        }
    }
}

/// `described` has seen `holder` and nothing else.
fn check_parts<B: Backend>(
    holder: &'static str,
    described: &Describer,
    constants: Option<&ConstantTable>,
) -> Result<(), SchemaError> {
    let Describer { notes, shapes, .. } = described;
    for handle in &notes.handles {
        if handle.id != TypeId::of::<B::Entity>() {
            return Err(SchemaError::ForeignHandle { holder, handle: handle.name });
        }
        let mut ordered = notes.ordered_keys.iter();
        if let Some((map, _)) = ordered.find(|(_, key)| !handle.paths(shapes, *key).is_empty()) {
            return Err(SchemaError::OrderedByHandles(map));
        }
    }
    let unknown =
        notes.constants.iter().find(|it| !constants.is_some_and(|all| all.has_type(it.id)));
    unknown.map_or(Ok(()), |it| Err(SchemaError::NoConstants { holder, constant: it.name }))
}

fn check_unique<T>(types: &[Registration<T>]) -> Result<(), SchemaError> {
    let (mut ids, mut names) = (HashSet::from([TypeId::of::<PersistentId>()]), HashMap::new());
    for (position, ty) in types.iter().enumerate() {
        if ty.field.is_none() && !ids.insert(ty.id) {
            return Err(SchemaError::DuplicateType(ty.rust_name));
        }
        if ty.name.is_empty() {
            return Err(SchemaError::Unnamed(ty.rust_name));
        }
        for name in ty.former_names.iter().chain([&ty.name]) {
            if let Some(first) = names.insert(name, position).filter(|first| *first != position) {
                let (first, second) = (types[first].rust_name, ty.rust_name);
                return Err(SchemaError::DuplicateName { name: name.clone(), first, second });
            }
        }
    }
    Ok(())
}

fn check_seldom_changed<T>(registry: &Registry<T>) -> Result<(), SchemaError> {
    let lacks = |id, unfit| {
        !registry.types.iter().any(|ty| ty.id == id && ty.role != unfit && ty.field.is_none())
    };
    let value = registry.seldom_changed.iter().find(|(id, _)| lacks(*id, Role::Local));
    let marker = registry.seldom_markers.iter().find(|(id, _)| lacks(*id, Role::Resource));
    value.or(marker).map_or(Ok(()), |(_, name)| Err(SchemaError::CannotChangeSeldom(name)))
}

fn resolve_archetypes<T>(registry: &Registry<T>) -> Result<Vec<Box<[TypeIndex]>>, SchemaError> {
    let find = |id| {
        let position =
            registry.types.iter().position(|ty| ty.id == id && ty.role != Role::Resource);
        position.map(|position| TypeIndex(position as u32))
    };
    let resolve = |&(id, name): &NamedType| find(id).ok_or(SchemaError::NotAComponent(name));
    let mut archetypes = Vec::new();
    for members in &registry.archetypes {
        let members = members.iter().filter(|(id, _)| *id != TypeId::of::<PersistentId>());
        let mut types = members.map(resolve).collect::<Result<Vec<_>, _>>()?;
        types.sort();
        types.dedup();
        let marker = find(TypeId::of::<Unadopted>());
        archetypes.extend(marker.and_then(|marker| Unadopted::twin(marker, &types)));
        archetypes.push(types.into_boxed_slice());
    }
    archetypes.sort();
    archetypes.dedup();
    Ok(archetypes)
}
