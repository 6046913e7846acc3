//! A struct that `bitflags!` made. Its one field has a private type, so it is saved by its bits.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Fields, Type};

use crate::subject::{Methods, Subject};

/// Whether the only field is `<Self as PublicFlags>::Internal`, as the macro writes it.
pub fn are_flags(fields: &Fields) -> bool {
    let Some(Type::Path(ty)) = fields.iter().next().map(|field| &field.ty) else { return false };
    let names = ty.path.segments.iter().rev().take(2).map(|segment| &segment.ident);
    fields.len() == 1 && ty.qself.is_some() && names.eq(["Internal", "PublicFlags"].iter())
}

/// The shape is that of a tuple struct around the bits, so a type can move to and from the macro.
pub fn expand(subject: &Subject) -> TokenStream {
    let codec = quote!(<__tb::FlagBits as __tb::Codec<Self>>);
    let shape = subject.shape(quote! {
        let __bits = __shapes.field::<Self, __tb::FlagBits>("0", &[], true, ::core::option::Option::None);
        __tb::Description::of_struct(<Self as __tb::Persist>::LABEL, ::std::vec![__bits])
    });
    let methods = subject.implement(Methods::forwarding(subject, &codec));
    quote! {
        const SIZE: usize = #codec::SIZE;
        const HAS_TAIL: bool = #codec::HAS_TAIL;
        #shape
        #methods
    }
}
