//! The type whose values the generated code handles, and the trait that it implements for them.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Path, PathArguments};

pub struct Subject {
    pub ty: TokenStream,
    /// The type as a pattern or a constructor names it.
    pub path: TokenStream,
    /// The methods' first argument.
    pub value: TokenStream,
    /// The path in front of the implemented trait's items.
    pub items: TokenStream,
    is_remote: bool,
}

impl Subject {
    /// The deriving type, for `Persist`.
    pub fn own() -> Self {
        Self {
            ty: quote!(Self),
            path: quote!(Self),
            value: quote!(self),
            items: quote!(<Self as __tb::Persist>),
            is_remote: false,
        }
    }

    /// The foreign type that the deriving one describes, for `Codec`.
    pub fn remote(ty: &Path) -> Self {
        let mut path = ty.clone();
        for segment in &mut path.segments {
            if let PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
                arguments.colon2_token.get_or_insert_default();
            }
        }
        Self {
            ty: quote!(#ty),
            path: quote!(#path),
            value: quote!(__value),
            items: quote!(<Self as __tb::Codec<#ty>>),
            is_remote: true,
        }
    }

    /// `describe` is the body that describes the deriving type. The foreign one has the same shape.
    pub fn shape(&self, describe: TokenStream) -> TokenStream {
        match self.is_remote {
            true => quote! {
                fn shape(__shapes: &mut __tb::Describer) -> __tb::ShapeId { __shapes.shape::<Self>() }
            },
            false => quote! {
                fn describe(__shapes: &mut __tb::Describer) -> __tb::Description { #describe }
            },
        }
    }

    pub fn implement(&self, methods: Methods) -> TokenStream {
        let Methods { tail_len, write, read, read_into, matches, key_order } = methods;
        let Self { ty, value, .. } = self;
        quote! {
            #[inline]
            fn tail_len(#value: &#ty) -> __tb::Coded<usize> { #tail_len }
            #[inline]
            fn write(#value: &#ty, __cell: &mut [u8], __tail: &mut __tb::Writer<'_>) -> __tb::Coded<()> { #write }
            #[inline]
            fn read(__cell: &[u8], __tail: &mut __tb::Reader<'_>) -> __tb::Coded<#ty> { #read }
            #[inline]
            fn read_into(#value: &mut #ty, __cell: &[u8], __tail: &mut __tb::Reader<'_>) -> __tb::Coded<()> { #read_into }
            #[inline]
            fn matches(#value: &#ty, __cell: &[u8], __tail: &mut __tb::Reader<'_>) -> bool { #matches }
            #[inline]
            fn key_order(__left: &#ty, __right: &#ty) -> __tb::Ordering { #key_order }
        }
    }
}

/// The bodies of the trait's methods.
pub struct Methods {
    pub tail_len: TokenStream,
    pub write: TokenStream,
    pub read: TokenStream,
    pub read_into: TokenStream,
    pub matches: TokenStream,
    pub key_order: TokenStream,
}

impl Methods {
    /// Methods that leave the work to `codec`, the path in front of a `Codec`'s items.
    pub fn forwarding(subject: &Subject, codec: &TokenStream) -> Self {
        let value = &subject.value;
        Self {
            tail_len: quote!(#codec::tail_len(#value)),
            write: quote!(#codec::write(#value, __cell, __tail)),
            read: quote!(#codec::read(__cell, __tail)),
            read_into: quote!(#codec::read_into(#value, __cell, __tail)),
            matches: quote!(#codec::matches(#value, __cell, __tail)),
            key_order: quote!(#codec::key_order(__left, __right)),
        }
    }
}
