//! The components of a declared archetype.

use std::any::{TypeId, type_name};

/// A tuple of up to 16 component types. It cannot be implemented outside Tickback.
pub trait ComponentSet: sealed::Members {}

mod sealed {
    pub trait Members {
        fn members() -> Vec<(std::any::TypeId, &'static str)>;
    }
}

macro_rules! component_sets {
    () => { component_sets!(@one); };
    ($first:ident $($rest:ident)*) => {
        component_sets!(@one $first $($rest)*);
        component_sets!($($rest)*);
    };
    (@one $($ty:ident)*) => {
        impl<$($ty: 'static),*> ComponentSet for ($($ty,)*) {}

        impl<$($ty: 'static),*> sealed::Members for ($($ty,)*) {
            fn members() -> Vec<(TypeId, &'static str)> {
                vec![$((TypeId::of::<$ty>(), type_name::<$ty>())),*]
            }
        }
    };
}

component_sets!(A B C D E F G H I J K L M N O P);
