//! Makes a type that describes a foreign one a codec for it.
//!
//! The describing type is `Persist` too, with the same bytes. That gives the shape, and a type for
//! migrations to name. The codec builds and matches the foreign type, so any mismatch fails to compile.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Generics, Path, parse_quote};

use crate::subject::{Methods, Subject};

pub fn expand(
    input: &DeriveInput,
    generics: &Generics,
    ty: &Path,
    items: TokenStream,
) -> TokenStream {
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let (ident, read_all) = (&input.ident, read_all(&input.data));
    let own = quote!(#ident #type_generics);

    // Core cannot say this for every codec: any crate may make its own `Box<T>` an `Adapter`.
    let subject = Subject::remote(&parse_quote!(__tb::Box<#ty>));
    let boxed = quote!(<__tb::Boxed<#own> as __tb::Codec<__tb::Box<#ty>>>);
    let methods = subject.implement(Methods::forwarding(&subject, &boxed));
    quote! {
        #[automatically_derived]
        impl #impl_generics __tb::Codec<#ty> for #own #where_clause {
            const LABEL: __tb::Label = { let _ = #read_all; <Self as __tb::Persist>::LABEL };
            #items
        }

        #[automatically_derived]
        impl #impl_generics __tb::Codec<__tb::Box<#ty>> for __tb::Box<#own> #where_clause {
            const SIZE: usize = #boxed::SIZE;
            const HAS_TAIL: bool = #boxed::HAS_TAIL;
            const REUSES: bool = #boxed::REUSES;
            fn shape(__shapes: &mut __tb::Describer) -> __tb::ShapeId { #boxed::shape(__shapes) }
            #methods
        }
    }
}

/// A closure that binds every field, or else the compiler would call a skipped one dead code.
fn read_all(data: &Data) -> TokenStream {
    let arm = |path: TokenStream, fields: &syn::Fields| {
        let (members, names) =
            (fields.members(), (0..fields.len()).map(|n| format_ident!("__field{n}")));
        quote!(#path { #(#members: #names),* } => {})
    };
    let arms = match data {
        Data::Struct(data) => arm(quote!(Self), &data.fields),
        Data::Enum(data) => (data.variants.iter())
            .map(|syn::Variant { ident, fields, .. }| arm(quote!(Self::#ident), fields))
            .collect(),
        Data::Union(_) => TokenStream::new(),
    };
    quote!(|__own: &Self| match __own { #arms })
}
