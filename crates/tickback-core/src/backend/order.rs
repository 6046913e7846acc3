//! What an ECS can promise about the order of its queries.

/// How much of the query order a restore brought back. Values are exact in every case.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum RestoredOrder {
    /// Queries visit persistent entities as they did, and will go on as they would have.
    Exact,
    /// Each archetype's rows are in their saved order, but the order of archetypes is not promised:
    /// persistent entities have unsaved components, or the ECS cannot reorder its archetypes.
    WithinArchetypes,
    /// Order is not promised: the store orders [by id](crate::QueryOrder::ById), the restore was
    /// scoped, or entities gained or lost unsaved components.
    Unpromised,
}
