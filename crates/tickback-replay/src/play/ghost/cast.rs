//! Who plays whom: recorded ids, live ids, and writing the one's state onto the other.

use foldhash::{HashMap, HashSet};
use tickback_core::backend::Backend;
use tickback_core::{IdSource, Issuer, PersistentId, SchemaInfo, Scope, Snapshot, Store};

use super::GhostOptions;
use crate::PlayError;

/// Ids that the recording no longer uses are forgotten once there are this many.
const SPARE_IDS: usize = 1024;

#[derive(Debug)]
pub(super) struct Cast {
    source: IdSource,
    pub issuer: Issuer,
    /// The live world may roll its counters back, and no id may be handed out twice.
    newest: PersistentId,
    fresh: HashMap<PersistentId, PersistentId>,
    bound: HashMap<PersistentId, PersistentId>,
    scope: Scope,
    /// The components that clones get, and those that were recorded, with no entities yet.
    cloned_components: Scope,
    recorded_components: Scope,
    /// The live ids of the clones, sorted.
    pub clones: Vec<PersistentId>,
}

/// No entities, and the components that all of `scopes` cover.
fn shared_components(scopes: &[&Scope], schema: &SchemaInfo) -> Result<Scope, PlayError> {
    let mut shared = Vec::new();
    for scope in scopes {
        match scope.named_components(schema)? {
            named if named.is_empty() => {}
            named if shared.is_empty() => shared = named,
            named => {
                shared.retain(|ty| named.contains(ty));
                shared.first().ok_or(PlayError::EmptyScope)?;
            }
        }
    }
    Ok(shared
        .iter()
        .fold(Scope::entities([]), |scope, ty| scope.component_named(schema.get(*ty).name())))
}

fn with_entities(components: &Scope, ids: impl IntoIterator<Item = PersistentId>) -> Scope {
    let mut scope = components.clone();
    scope.set_entities(ids);
    scope
}

impl Cast {
    pub fn new<B: Backend>(store: &Store<B>, options: &GhostOptions) -> Result<Self, PlayError> {
        let (source, all) = (store.id_source().clone(), Scope::all_entities());
        let recorded = options.play.scope.as_ref().unwrap_or(&all);
        let cloned_components = shared_components(&[recorded, &options.scope], store.schema())?;
        let recorded_components = shared_components(&[recorded], store.schema())?;
        let unused = || (1..=u16::MAX).rev().map(Issuer).find(|issuer| !source.is_used(*issuer));
        let issuer = options.issuer.or_else(unused).ok_or(PlayError::NoFreeIssuer)?;
        Ok(Self {
            // Taking an id marks the issuer as used, even if the ghost starts with no entities.
            newest: source.reserve_from(issuer),
            source,
            issuer,
            fresh: HashMap::default(),
            bound: options.bindings.iter().copied().collect(),
            scope: options.scope.clone(),
            cloned_components,
            recorded_components,
            clones: Vec::new(),
        })
    }

    pub fn known(&self, recorded: PersistentId) -> Option<PersistentId> {
        self.bound.get(&recorded).or_else(|| self.fresh.get(&recorded)).copied()
    }

    /// An id that is not bound gets a fresh one even if it is never cloned, so a reference to it
    /// dangles and never finds a live entity that happens to have the recorded id.
    pub fn live_id(&mut self, recorded: PersistentId) -> PersistentId {
        self.known(recorded).unwrap_or_else(|| {
            let taken = self.newest;
            while self.newest <= taken {
                self.newest = self.source.reserve_from(self.issuer);
            }
            self.fresh.insert(recorded, self.newest);
            self.newest
        })
    }

    /// Spawns and despawns clones as in `state`, and writes what `driving` covers, or everything,
    /// to the others.
    pub fn follow<B: Backend>(
        &mut self,
        store: &mut Store<B>,
        world: &mut B::World,
        state: &Snapshot,
        driving: Option<&Scope>,
    ) -> Result<(), PlayError> {
        let mut part = state.narrowed(&self.scope)?;
        let is_cloned = |id: &PersistentId| !self.bound.contains_key(id);
        part = part.narrowed(&Scope::entities(part.ids().filter(is_cloned)))?;
        let mut used = HashSet::default();
        let live = part.remap_ids(|id| {
            used.insert(id);
            self.live_id(id)
        });
        let live = live.map_err(PlayError::Remap)?;
        let mut clones: Vec<_> = live.ids().collect();
        clones.sort_unstable();

        match driving {
            None => {
                _ = store.restore_scoped(
                    world,
                    &live,
                    &with_entities(&self.cloned_components, clones.iter().copied()),
                )?
            }
            Some(driving) => {
                let components =
                    shared_components(&[&self.cloned_components, driving], store.schema())?;
                let driven = part.narrowed(driving)?;
                let driven =
                    with_entities(&components, driven.ids().filter_map(|id| self.known(id)));
                let absent = clones.iter().copied().filter(|id| store.entity(world, *id).is_none());
                let absent = with_entities(&self.cloned_components, absent);
                store.restore_scoped(world, &live, &absent)?;
                store.restore_scoped(world, &live, &driven)?;
            }
        }
        for gone in self.clones.iter().filter(|id| clones.binary_search(id).is_err()) {
            store.despawn(world, *gone);
        }
        self.clones = clones;
        if self.fresh.len() > 2 * used.len() + SPARE_IDS {
            self.fresh.retain(|recorded, _| used.contains(recorded));
        }
        Ok(())
    }

    /// What `state` holds of the bound entities, in live ids, and the scope to restore it with.
    pub fn bound_part(&mut self, state: &Snapshot) -> Result<(Snapshot, Scope), PlayError> {
        let part = state.narrowed(&Scope::entities(self.bound.keys().copied()))?;
        let live = part.remap_ids(|id| self.live_id(id)).map_err(PlayError::Remap)?;
        let scope = with_entities(&self.recorded_components, live.ids());
        Ok((live, scope))
    }
}
