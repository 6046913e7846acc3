//! The parameters of a request.

use std::collections::HashMap;
use std::str::FromStr;

use tickback::{PersistentId, Tick};

pub struct Query(HashMap<String, String>);

impl Query {
    pub fn parse(text: &str) -> Self {
        Self(form_urlencoded::parse(text.as_bytes()).into_owned().collect())
    }

    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    pub fn number<T: FromStr + Default>(&self, name: &str) -> T {
        self.text(name).parse().unwrap_or_default()
    }

    pub fn tick(&self, name: &str) -> Tick {
        Tick(self.number(name))
    }

    /// `None` stands for the resources. Text that is no id gives one that no entity has.
    pub fn entity(&self) -> Option<PersistentId> {
        let text = Some(self.text("entity")).filter(|text| !text.is_empty())?;
        Some(text.parse().unwrap_or(PersistentId::from_bits(0)))
    }
}
