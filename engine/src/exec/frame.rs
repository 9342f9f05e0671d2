//! The registers of one run.

use std::ops::{Index, IndexMut, Range};

use super::subquery::SlotState;
use crate::function::ParseCache;
use crate::plan::{FrameSize, Register, Registers};
use crate::storage::record::{self, Fields};
use crate::value::{Collation, key};
use crate::{Result, Value, ValueRef};

/// The values and subquery results of one run of the plans that one binder made.
pub(crate) struct Frame {
    registers: Vec<Value>,
    pub(super) slots: Vec<SlotState>,
    /// Room to build a key in.
    pub(super) scratch: Vec<u8>,
    pub(super) parse_cache: Option<Box<ParseCache>>,
}

impl Frame {
    pub(crate) fn new(size: FrameSize) -> Self {
        Self {
            registers: std::iter::repeat_with(Value::default).take(size.registers).collect(),
            slots: std::iter::repeat_with(SlotState::default).take(size.slots).collect(),
            scratch: Vec::new(),
            parse_cache: None,
        }
    }

    /// Forgets what subqueries have found, after a run.
    pub(crate) fn reset(&mut self) {
        self.slots.fill_with(SlotState::default);
        self.parse_cache = None;
    }

    /// Forgets what some of them have found.
    pub(super) fn reset_slots(&mut self, slots: Range<usize>) {
        self.slots[slots].fill_with(SlotState::default);
    }

    /// Copies one register to another, reusing that one's buffer.
    #[inline(always)]
    pub(super) fn copy(&mut self, from: Register, to: Register) {
        if let Ok([from, to]) = self.registers.get_disjoint_mut([from.position(), to.position()]) {
            to.assign(from.as_ref());
        }
    }

    pub(super) fn set_null(&mut self, registers: &[Register]) {
        for &register in registers {
            self[register] = Value::Null;
        }
    }

    /// Appends the registers' values as a record.
    #[inline]
    pub(super) fn save(
        &self,
        registers: impl Iterator<Item = Register> + Clone,
        out: &mut Vec<u8>,
    ) {
        record::encode(registers.map(|register| self[register].as_ref()), out);
    }

    /// The reverse of [`Self::save`].
    #[inline]
    pub(super) fn restore(
        &mut self,
        registers: impl Iterator<Item = Register>,
        record: &[u8],
    ) -> Result<()> {
        let mut fields = Fields::new(record)?;
        for register in registers {
            let Some(field) = fields.next() else { break };
            self[register].assign(field?);
        }
        Ok(())
    }

    /// Appends the key of the registers' values.
    #[inline]
    pub(super) fn append_key(
        &self,
        columns: impl Iterator<Item = (Register, Collation)>,
        out: &mut Vec<u8>,
    ) {
        for (register, collation) in columns {
            key::append(self[register].as_ref(), collation, out);
        }
    }
}

/// Lends values as a slice of references, without allocating for a few.
#[inline]
pub(super) fn with_slice<'v, T>(
    values: impl ExactSizeIterator<Item = ValueRef<'v>>,
    work: impl FnOnce(&[ValueRef<'v>]) -> T,
) -> T {
    let mut few = [ValueRef::Null; 4];
    let Some(few) = few.get_mut(..values.len()) else { return work(&values.collect::<Vec<_>>()) };
    few.iter_mut().zip(values).for_each(|(place, value)| *place = value);
    work(few)
}

impl Index<Register> for Frame {
    type Output = Value;

    #[inline]
    fn index(&self, register: Register) -> &Value {
        &self.registers[register.position()]
    }
}

impl IndexMut<Register> for Frame {
    #[inline]
    fn index_mut(&mut self, register: Register) -> &mut Value {
        &mut self.registers[register.position()]
    }
}

impl Index<Registers> for Frame {
    type Output = [Value];

    #[inline]
    fn index(&self, registers: Registers) -> &[Value] {
        &self.registers[registers.positions()]
    }
}

impl IndexMut<Registers> for Frame {
    #[inline]
    fn index_mut(&mut self, registers: Registers) -> &mut [Value] {
        &mut self.registers[registers.positions()]
    }
}
