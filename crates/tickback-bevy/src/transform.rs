//! How `Transform` is saved, and what Bevy derives from it.

use std::any::TypeId;

use bevy_transform::components::{GlobalTransform, Transform, TransformTreeChanged};
use tickback_core::{Adapter, Persist};

pub(crate) fn is_derived_from_transform(rust_type: TypeId) -> bool {
    [TypeId::of::<GlobalTransform>(), TypeId::of::<TransformTreeChanged>()].contains(&rust_type)
}

#[derive(Persist)]
#[persist(crate = tickback_core, name = "bevy.transform")]
pub(crate) struct SavedTransform {
    translation: [f32; 3],
    rotation: [f32; 4],
    scale: [f32; 3],
}

pub(crate) struct TransformAdapter;

impl Adapter for TransformAdapter {
    type Value = Transform;
    type Saved = SavedTransform;

    #[inline]
    fn save(Transform { translation, rotation, scale }: &Transform) -> SavedTransform {
        SavedTransform {
            translation: translation.to_array(),
            rotation: rotation.to_array(),
            scale: scale.to_array(),
        }
    }

    #[inline]
    fn load(saved: SavedTransform) -> Transform {
        let mut transform =
            Transform::from_translation(saved.translation.into()).with_scale(saved.scale.into());
        let rotation = &mut transform.rotation;
        [rotation.x, rotation.y, rotation.z, rotation.w] = saved.rotation;
        transform
    }
}
