//! The namespace picker.

use voltopo::Text;

pub struct Picker {
    namespaces: Vec<Text>,
    pub typed: String,
    pub cursor: usize,
}

impl Picker {
    pub fn new(namespaces: Vec<Text>, current: Option<&Text>) -> Self {
        let cursor =
            namespaces.iter().position(|name| Some(name) == current).map_or(0, |at| at + 1);
        Self { namespaces, typed: String::new(), cursor }
    }

    /// What matches the typed text. `None` stands for all namespaces.
    pub fn choices(&self) -> impl Iterator<Item = Option<&Text>> {
        let matching = self.namespaces.iter().filter(|name| name.contains(&self.typed));
        "all".starts_with(&self.typed).then_some(None).into_iter().chain(matching.map(Some))
    }

    /// How many choices there are before any typing.
    pub fn size(&self) -> usize {
        self.namespaces.len() + 1
    }

    pub fn chosen(&self) -> Option<Option<Text>> {
        self.choices().nth(self.cursor).map(Option::<&Text>::cloned)
    }

    pub fn edit(&mut self, edit: impl FnOnce(&mut String)) {
        edit(&mut self.typed);
        let is_exact = |choice: Option<&Text>| choice.is_some_and(|name| **name == self.typed);
        let exact = self.choices().position(is_exact);
        self.cursor = exact.unwrap_or(0);
    }

    pub fn step(&mut self, rows: isize) {
        let last = self.choices().count().saturating_sub(1);
        self.cursor = self.cursor.saturating_add_signed(rows).min(last);
    }
}
