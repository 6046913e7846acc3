//! A struct's cell is its fields' cells, in order.

use proc_macro2::TokenStream;
use quote::quote;

use crate::fields::{Fields, Methods};

pub fn expand(fields: &Fields) -> TokenStream {
    let pattern = fields.pattern();
    let bound = |body: TokenStream| quote!(let Self #pattern = self; #body);
    let (size, has_tail, is_plain) = (fields.size(), fields.has_tail(), fields.is_plain());
    let (described, write, reuses) = (fields.describe(), fields.write(), fields.reuses());
    let methods = Methods {
        describe: quote!(__tb::Description::of_struct(<Self as __tb::Persist>::LABEL, #described)),
        tail_len: bound(fields.tail_len()),
        write: bound(quote!(#write ::core::result::Result::Ok(()))),
        read: fields.read(quote!(Self)),
        read_into: bound(fields.read_into()),
        matches: bound(fields.matches()),
    };
    quote! {
        const SIZE: usize = #size;
        const HAS_TAIL: bool = #has_tail;
        const REUSES: bool = #reuses;
        const PLAIN: __tb::Plain<Self> = {
            let __is_plain = #is_plain;
            // SAFETY: the condition holds only if plain fields cover every byte of `Self`.
            unsafe { __tb::Plain::when(__is_plain) }
        };
        #methods
    }
}
