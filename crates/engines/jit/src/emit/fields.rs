//! Reading and writing the bits of a packed state.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I64, I64X2};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};
use kripke_model::{ProcessId, VariableId};

use super::Emitter;
use crate::layout::{Field, Storage};
use crate::protocol::context;

/// Longer stretches of words are handled by a loop.
const UNROLLED_WORDS: usize = 32;

#[derive(Clone, Copy)]
pub enum Operand {
    Known(i64),
    Computed(Value),
}

/// One element's place: a word at an offset from an address, and a shift within it.
struct Spot {
    base: Value,
    word: usize,
    shift: Operand,
}

impl Emitter<'_> {
    pub(super) fn materialise(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Known(value) => self.number(value),
            Operand::Computed(value) => value,
        }
    }

    fn spot(&mut self, field: Field, index: Operand) -> Spot {
        let last = field.elements as i64 - 1;
        let index = match index {
            Operand::Computed(index) if last > 0 => index,
            _ => {
                let index = if let Operand::Known(index) = index { index.clamp(0, last) } else { 0 };
                let bit = field.element(index as usize).first_bit;
                return Spot { base: self.state, word: bit / 64, shift: Operand::Known((bit % 64) as i64) };
            }
        };
        let word = field.first_bit / 64;
        if field.bits() <= 64 {
            let scaled = self.builder.ins().imul_imm_s(index, i64::from(field.width));
            return Spot {
                base: self.state,
                word,
                shift: Operand::Computed(self.builder.ins().iadd_imm_s(scaled, (field.first_bit % 64) as i64)),
            };
        }
        // The model keeps indices in bounds. Clamping makes memory safety independent of that.
        let last = self.number(last);
        let clamped = self.builder.ins().umin(index, last);
        let bit = self.builder.ins().ishl_imm_s(clamped, i64::from(field.width.ilog2()));
        let words = self.builder.ins().ushr_imm_s(bit, 6);
        Spot { base: self.offset_by(self.state, words), word, shift: Operand::Computed(bit) }
    }

    fn offset_by(&mut self, base: Value, words: Value) -> Value {
        let bytes = self.builder.ins().ishl_imm_s(words, 3);
        self.builder.ins().iadd(base, bytes)
    }

    pub(super) fn read(&mut self, variable: VariableId, index: Operand) -> Value {
        let field = match self.plan.layout.storage[variable.index()] {
            Storage::Constant(value) => return self.number(value),
            Storage::Message(place) => return self.load(self.context, context::MESSAGE + place),
            Storage::Packed(field) => field,
        };
        let spot = self.spot(field, index);
        let word = self.load(spot.base, spot.word);
        let low = match spot.shift {
            Operand::Known(0) => word,
            Operand::Known(shift) => self.builder.ins().ushr_imm_s(word, shift),
            Operand::Computed(shift) => self.builder.ins().ushr(word, shift),
        };
        self.low_bits(low, field.width, field.signed)
    }

    pub(super) fn low_bits(&mut self, value: Value, bits: u32, signed: bool) -> Value {
        if !signed {
            return self.builder.ins().band_imm_s(value, (u64::MAX >> (64 - bits)) as i64);
        }
        let top = self.builder.ins().ishl_imm_s(value, i64::from(64 - bits));
        self.builder.ins().sshr_imm_s(top, i64::from(64 - bits))
    }

    pub(super) fn location_of(&mut self, process: ProcessId) -> Value {
        self.read(self.model[process].location, Operand::Known(0))
    }

    pub(super) fn write(&mut self, variable: VariableId, index: Operand, value: Operand) {
        let field = match self.plan.layout.storage[variable.index()] {
            Storage::Constant(_) => return,
            Storage::Message(place) => {
                let value = self.materialise(value);
                return self.store(self.context, context::MESSAGE + place, value);
            }
            Storage::Packed(field) => field,
        };
        let (spot, mask) = (self.spot(field, index), field.element_mask() as i64);
        let bits = match value {
            Operand::Known(value) => Operand::Known(value & mask),
            Operand::Computed(value) if field.signed => Operand::Computed(self.builder.ins().band_imm_s(value, mask)),
            computed => computed,
        };
        let (old, hole) = (self.load(spot.base, spot.word), self.shifted(Operand::Known(mask), spot.shift));
        let cleared = match hole {
            Operand::Known(hole) => self.builder.ins().band_imm_s(old, !hole),
            Operand::Computed(hole) => self.builder.ins().band_not(old, hole),
        };
        let new = match self.shifted(bits, spot.shift) {
            Operand::Known(0) => cleared,
            bits => {
                let bits = self.materialise(bits);
                self.builder.ins().bor(cleared, bits)
            }
        };
        self.store(spot.base, spot.word, new);
    }

    fn shifted(&mut self, value: Operand, shift: Operand) -> Operand {
        match (value, shift) {
            (Operand::Known(0), _) | (_, Operand::Known(0)) => value,
            (Operand::Known(value), Operand::Known(shift)) => Operand::Known(value << shift),
            _ => {
                let (value, shift) = (self.materialise(value), self.materialise(shift));
                Operand::Computed(self.builder.ins().ishl(value, shift))
            }
        }
    }

    /// Zeroes the variables, with one store for each word.
    pub(super) fn clear(&mut self, variables: impl Iterator<Item = VariableId>) {
        let mut words = std::collections::BTreeMap::<usize, u64>::new();
        for variable in variables {
            let Storage::Packed(field) = self.plan.layout.storage[variable.index()] else { continue };
            let whole_words = Some(field.bits() / 64).filter(|&words| words > UNROLLED_WORDS).unwrap_or(0);
            if whole_words > 0 {
                self.count_up(Operand::Known(0), whole_words as i64, |emitter, word| {
                    let address = emitter.offset_by(emitter.state, word);
                    emitter.store_number(address, field.first_bit / 64, 0);
                });
            }
            field.masks().skip(whole_words).for_each(|(word, mask)| *words.entry(word).or_default() |= mask);
        }
        for (word, mask) in words {
            let old = self.load(self.state, word);
            let new = self.builder.ins().band_imm_s(old, !mask as i64);
            self.store(self.state, word, new);
        }
    }

    /// Moves the elements after `place` down by one, and zeroes the last.
    pub(super) fn close_gap(&mut self, variable: VariableId, place: Operand) {
        let Storage::Packed(field) = self.plan.layout.storage[variable.index()] else { return };
        if !matches!(place, Operand::Known(0)) || field.bits() > 64 * UNROLLED_WORDS || field.width == 64 {
            let last = field.elements as i64 - 1;
            self.count_up(place, last, |emitter, index| {
                let next = emitter.builder.ins().iadd_imm_s(index, 1);
                let value = emitter.read(variable, Operand::Computed(next));
                emitter.write(variable, Operand::Computed(index), Operand::Computed(value));
            });
            return self.write(variable, Operand::Known(last), Operand::Known(0));
        }
        let (width, mut masks) = (i64::from(field.width), field.masks().peekable());
        while let Some((word, mask)) = masks.next() {
            let old = self.load(self.state, word);
            let (others, down) =
                (self.builder.ins().band_imm_s(old, !mask as i64), self.builder.ins().ushr_imm_s(old, width));
            let kept = self.builder.ins().band_imm_s(down, (mask & mask >> width) as i64);
            let mut new = self.builder.ins().bor(others, kept);
            if masks.peek().is_some() {
                let next = self.load(self.state, word + 1);
                let carried = self.builder.ins().ishl_imm_s(next, 64 - width);
                new = self.builder.ins().bor(new, carried);
            }
            self.store(self.state, word, new);
        }
    }

    /// Moves the elements from `place` on up by one.
    pub(super) fn open_gap(&mut self, variable: VariableId, place: Value) {
        let last = self.model[variable].elements() as i64 - 1;
        self.count_up(Operand::Computed(place), last, |emitter, count| {
            let top = emitter.builder.ins().iadd_imm_s(place, last);
            let index = emitter.builder.ins().isub(top, count);
            let below = emitter.builder.ins().iadd_imm_s(index, -1);
            let value = emitter.read(variable, Operand::Computed(below));
            emitter.write(variable, Operand::Computed(index), Operand::Computed(value));
        });
    }

    pub(super) fn copy_state(&mut self, from: Value, to: Value) {
        let words = self.plan.layout.words();
        let copy_pair = |emitter: &mut Self, from: Value, to: Value, word: usize| {
            let flags = MemFlagsData::new().with_notrap();
            let pair = emitter.builder.ins().load(I64X2, flags, from, 8 * word as i32);
            emitter.builder.ins().store(flags, pair, to, 8 * word as i32);
        };
        // A short state was just written word by word, and a wider load would have to wait for those stores.
        let paired = if words <= 4 { 0 } else { words & !1 };
        if words > UNROLLED_WORDS {
            self.count_up(Operand::Known(0), (words / 8) as i64, |emitter, group| {
                let offset = emitter.builder.ins().ishl_imm_s(group, 3);
                let (from, to) = (emitter.offset_by(from, offset), emitter.offset_by(to, offset));
                (0..8).step_by(2).for_each(|word| copy_pair(emitter, from, to, word));
            });
        }
        (if words > UNROLLED_WORDS { words & !7 } else { 0 }..paired)
            .step_by(2)
            .for_each(|word| copy_pair(self, from, to, word));
        for word in paired..words {
            let value = self.load(from, word);
            self.store(to, word, value);
        }
    }

    fn count_up(&mut self, first: Operand, end: i64, mut body: impl FnMut(&mut Self, Value)) {
        let (top, done, first) = (self.block(), self.block(), self.materialise(first));
        let counter = self.builder.append_block_param(top, I64);
        self.builder.ins().jump(top, &[first.into()]);
        self.enter(top);
        let goes_on = self.builder.ins().icmp_imm_s(IntCC::UnsignedLessThan, counter, end);
        self.require(goes_on, done);
        body(self, counter);
        let next = self.builder.ins().iadd_imm_s(counter, 1);
        self.builder.ins().jump(top, &[next.into()]);
        self.enter(done);
    }
}
