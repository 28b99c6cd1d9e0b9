use rustc_hash::FxHashMap;

/// Gives each distinct item a number, in the order in which they come.
#[derive(Clone, Debug)]
pub struct Numbering<T> {
    pub items: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self { items: Vec::new(), numbers: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + std::hash::Hash> Numbering<T> {
    pub fn number(&mut self, item: T) -> u32 {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() as u32 - 1
        })
    }

    pub fn find<Key: Eq + std::hash::Hash + ?Sized>(&self, item: &Key) -> Option<u32>
    where
        T: std::borrow::Borrow<Key>,
    {
        self.numbers.get(item).copied()
    }
}
