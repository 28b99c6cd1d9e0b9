//! Where each variable's bits are.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use kripke_model::{Model, Role, State, Variable, VariableId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Checking,
    /// Variables that the language does not count are carried along, but do not tell states apart.
    Counting,
}

/// A run of equally wide elements. No element straddles two words.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub first_bit: usize,
    pub width: u32,
    pub signed: bool,
    pub elements: usize,
}

impl Field {
    pub fn element(self, index: usize) -> Self {
        Self { first_bit: self.first_bit + index * self.width as usize, elements: 1, ..self }
    }

    pub fn bits(self) -> usize {
        self.elements * self.width as usize
    }

    pub fn element_mask(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    /// Each word that the field has bits in, with those bits.
    pub fn masks(self) -> impl Iterator<Item = (usize, u64)> {
        let end = self.first_bit + self.bits();
        (self.first_bit / 64..end.div_ceil(64)).map(move |word| {
            let (low, high) = (self.first_bit.saturating_sub(word * 64), (end - word * 64).min(64));
            (word, u64::MAX >> (64 - (high - low)) << low)
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Storage {
    Constant(i64),
    Packed(Field),
    /// A field of the message being handed over.
    Message(usize),
}

pub struct Layout {
    pub(crate) storage: Vec<Storage>,
    pub(crate) message_fields: usize,
    /// Set in the copy of a state from which a step goes on for ever.
    diverged: Option<Field>,
    words: usize,
    key_words: usize,
}

/// How many of each word's low bits are taken.
#[derive(Clone, Default)]
struct Occupancy {
    taken: Vec<u32>,
    /// Earlier words are full, or closed.
    first_open: usize,
}

impl Occupancy {
    fn place(&mut self, elements: usize, width: u32, signed: bool) -> Field {
        // Across words, a power of two lets an index be turned into a place by shifting.
        let width = if elements * width as usize > 64 { width.next_power_of_two() } else { width };
        let bits = elements * width as usize;
        let fits = (self.first_open..self.taken.len()).find(|&word| self.taken[word] as usize + bits <= 64);
        let first_bit = fits.map_or(self.taken.len() * 64, |word| word * 64 + self.taken[word] as usize);
        let field = Field { first_bit, width, signed, elements };
        self.taken.resize(self.taken.len().max((first_bit + bits).div_ceil(64)), 0);
        field.masks().for_each(|(word, mask)| self.taken[word] = 64 - mask.leading_zeros());
        self.first_open += self.taken[self.first_open..].iter().take_while(|&&taken| taken == 64).count();
        field
    }

    fn place_all(&mut self, mut variables: Vec<(VariableId, &Variable)>, storage: &mut [Storage]) {
        variables.sort_by_key(|(_, variable)| Reverse(variable.elements() * variable.range.bits() as usize));
        for (id, variable) in variables {
            storage[id.index()] =
                Storage::Packed(self.place(variable.elements(), variable.range.bits(), variable.range.low < 0));
        }
    }
}

impl Layout {
    pub fn of(model: &Model, purpose: Purpose) -> Self {
        let mut storage: Vec<Storage> =
            model.variables().map(|(_, variable)| Storage::Constant(variable.initial[0])).collect();
        for channel in &model.channels {
            channel
                .fields
                .iter()
                .enumerate()
                .for_each(|(place, field)| storage[field.index()] = Storage::Message(place));
        }
        let (mut lasting, mut uncounted, mut by_process) =
            (Vec::new(), Vec::new(), BTreeMap::<_, BTreeMap<_, Vec<_>>>::new());
        for (id, variable) in model.variables() {
            match &variable.lifetime {
                _ if matches!(variable.role, Role::Message | Role::Watcher)
                    || variable.role.is_transient()
                    || variable.range.single().is_some() => {}
                _ if variable.uncounted && purpose == Purpose::Counting => uncounted.push((id, variable)),
                Some(life) => by_process
                    .entry(life.process)
                    .or_default()
                    .entry(life.locations.start)
                    .or_default()
                    .push((id, variable)),
                None => lasting.push((id, variable)),
            }
        }
        let (alone, shared): (Vec<_>, Vec<_>) = by_process.into_values().partition(|lives| lives.len() == 1);
        lasting.extend(alone.into_iter().flat_map(BTreeMap::into_values).flatten());
        let mut occupancy = Occupancy::default();
        for lives in shared {
            let before = occupancy.clone();
            for variables in lives.into_values() {
                let mut overlay = before.clone();
                overlay.place_all(variables, &mut storage);
                occupancy.taken.resize(occupancy.taken.len().max(overlay.taken.len()), 0);
                occupancy.taken.iter_mut().zip(overlay.taken).for_each(|(taken, more)| *taken = more.max(*taken));
            }
        }
        occupancy.place_all(lasting, &mut storage);
        let diverged = model.may_diverge().then(|| occupancy.place(1, 1, false));
        let key_words = occupancy.taken.len().max(1);
        occupancy = Occupancy { taken: vec![64; key_words], first_open: key_words };
        occupancy.place_all(uncounted, &mut storage);
        let message_fields = model.channels.iter().map(|channel| channel.fields.len()).max().unwrap_or(0);
        Self { storage, message_fields, diverged, words: occupancy.taken.len(), key_words }
    }

    /// The length of a packed state.
    pub fn words(&self) -> usize {
        self.words
    }

    /// How many of the first words tell states apart.
    pub fn key_words(&self) -> usize {
        self.key_words
    }

    pub fn pack(&self, model: &Model, state: &State, words: &mut [u64]) {
        words.fill(0);
        for (variable, field) in self.fields(model) {
            for (element, &value) in state.0[variable.cells()].iter().enumerate() {
                let bit = field.element(element).first_bit;
                words[bit / 64] |= (value as u64 & field.element_mask()) << (bit % 64);
            }
        }
    }

    pub fn packed(&self, model: &Model, state: &State) -> Vec<u64> {
        let mut words = vec![0; self.words];
        self.pack(model, state, &mut words);
        words
    }

    /// Watchers' variables come out as they were before the setup.
    pub fn unpack(&self, model: &Model, words: &[u64]) -> State {
        let mut state = State(model.variables().flat_map(|(_, variable)| variable.initial.iter().copied()).collect());
        let value = |field: Field| {
            let top = words[field.first_bit / 64] << (64 - field.width as usize - field.first_bit % 64);
            if field.signed { top as i64 >> (64 - field.width) } else { (top >> (64 - field.width)) as i64 }
        };
        for (variable, field) in self.fields(model) {
            let is_alive = variable.lifetime.as_ref().is_none_or(|life| {
                match self.storage[model[life.process].location.index()] {
                    Storage::Packed(location) => life.locations.contains(&(value(location) as u32)),
                    _ => false,
                }
            });
            let cells = state.0[variable.cells()].iter_mut().enumerate();
            cells.for_each(|(element, cell)| *cell = if is_alive { value(field.element(element)) } else { 0 });
        }
        state
    }

    fn fields<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = (&'a Variable, Field)> {
        let stored = model.variables().zip(&self.storage);
        stored.filter_map(
            |((_, variable), storage)| {
                if let Storage::Packed(field) = storage { Some((variable, *field)) } else { None }
            },
        )
    }

    /// The bits that decide these variables' values.
    pub fn mask_of(&self, model: &Model, variables: impl IntoIterator<Item = VariableId>) -> Vec<u64> {
        let mut words = vec![0; self.words];
        let with_location =
            |id: VariableId| [Some(id), model[id].lifetime.as_ref().map(|life| model[life.process].location)];
        for variable in variables.into_iter().flat_map(with_location).flatten() {
            if let Storage::Packed(field) = self.storage[variable.index()] {
                field.masks().for_each(|(word, mask)| words[word] |= mask);
            }
        }
        words
    }

    pub fn may_diverge(&self) -> bool {
        self.diverged.is_some()
    }

    #[inline]
    pub fn has_diverged(&self, words: &[u64]) -> bool {
        self.diverged.is_some_and(|flag| words[flag.first_bit / 64] >> (flag.first_bit % 64) & 1 == 1)
    }

    pub fn mark_diverged(&self, words: &mut [u64]) {
        let flag = self.diverged.expect("a model that can diverge has the flag");
        words[flag.first_bit / 64] |= 1 << (flag.first_bit % 64);
    }
}
