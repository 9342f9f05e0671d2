//! GROUP BY without sorting the rows, for counts and sums.
//!
//! Each group takes in its rows as they come, and only the groups are sorted. Once they fill their
//! memory, the rows of any further ones are sorted after all. Either way a group gets its rows in the
//! same order, so the results are those of [sorting](super::group).

use std::sync::Arc;

use super::Rows;
use super::group::CallState;
use super::sort::make_sort_key;
use super::watch::NumberKinds;
use crate::exec::{Context, Frame, Sorter};
use crate::function::Aggregate;
use crate::plan::Expr;
use crate::plan::node::{AggregateCall, Group, Node, Sort};
use crate::value::key::KeySet;
use crate::{Result, Value};

struct HashedGroupRun {
    plan: Arc<Group>,
    /// The sort that it stands in for.
    sort: Arc<Sort>,
    input: Box<dyn Rows>,
    /// `None` before the input has been read.
    groups: Option<Groups>,
}

#[derive(Default)]
struct Groups {
    keys: KeySet,
    /// By the number of its key.
    held: Vec<Totals>,
    /// The numbers of those yet to be given, the last in order first.
    pending: Vec<usize>,
    others: Sorter,
    /// The key and the record of the next row from there.
    next_other: Option<(Vec<u8>, Vec<u8>)>,
}

struct Totals {
    bare: Vec<Value>,
    calls: Vec<CallState>,
}

/// `None` unless each group takes little memory, and no row can make a call fail.
pub(super) fn open(plan: &Arc<Group>) -> Option<Box<dyn Rows>> {
    let Node::Sort(sort) = &plan.input else { return None };
    let is_simple = |call: &AggregateCall| {
        matches!(call.function, Aggregate::Count | Aggregate::Sum(_))
            && !call.distinct
            && call.order.is_empty()
            && call.exprs().all(|expr| !matches!(expr, Expr::Apply(..)))
    };
    let is_hashable = sort.clause == "GROUP BY"
        && sort.ordered_keys == 0
        && sort.keys.iter().all(|key| !key.collation.is_registered());
    (is_hashable && plan.calls.iter().all(is_simple)).then(|| {
        let input = super::open(&sort.input);
        Box::new(HashedGroupRun { plan: plan.clone(), sort: sort.clone(), input, groups: None })
            as _
    })
}

impl Totals {
    /// For the group whose first row is in the registers.
    fn new(plan: &Group, frame: &Frame) -> Self {
        let bare = plan.bare.iter().map(|&register| frame[register].clone()).collect();
        Self { bare, calls: plan.calls.iter().map(CallState::new).collect() }
    }

    fn size_bytes(&self) -> usize {
        let values: usize = self.bare.iter().map(Value::size_bytes).sum();
        size_of::<Self>() + size_of_val(&self.bare[..]) + values + 2 * size_of_val(&self.calls[..])
    }

    #[inline]
    fn take_row(
        &mut self,
        plan: &Group,
        frame: &mut Frame,
        context: &mut Context<'_>,
    ) -> Result<()> {
        let mut calls = self.calls.iter_mut().zip(&plan.calls);
        calls.try_for_each(|(state, call)| state.step(call, frame, context).map(drop))
    }

    fn show(&mut self, plan: &Group, frame: &mut Frame, context: &Context<'_>) -> Result<()> {
        plan.bare
            .iter()
            .zip(self.bare.drain(..))
            .for_each(|(&register, value)| frame[register] = value);
        for (state, call) in self.calls.iter_mut().zip(&plan.calls) {
            frame[call.result] = state.finish(call, context)?;
        }
        Ok(())
    }
}

impl Groups {
    fn read_other(&mut self, context: &Context<'_>) -> Result<()> {
        let entry = self.others.next_entry(context.scratch_io())?;
        self.next_other = entry.map(|(key, record)| {
            let mut buffers = self.next_other.take().unwrap_or_default();
            key.clone_into(&mut buffers.0);
            record.clone_into(&mut buffers.1);
            buffers
        });
        Ok(())
    }
}

impl HashedGroupRun {
    fn read_input(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<Groups> {
        let (plan, sort) = (&*self.plan, &*self.sort);
        let (mut groups, mut kinds) = (Groups::default(), NumberKinds::default());
        let (mut key, mut held_bytes) = (Vec::new(), 0);
        while self.input.next(frame, context)? {
            kinds.see_row(plan.keys.iter().map(|key| key.0), frame, context);
            make_sort_key(&sort.keys, &mut key, frame, context)?;
            let mut number = groups.keys.find(&key);
            if number.is_none()
                && held_bytes + groups.keys.size_bytes() <= context.pager.working_bytes()
            {
                let totals = Totals::new(plan, frame);
                held_bytes += totals.size_bytes();
                groups.held.push(totals);
                number = Some(groups.keys.insert(&key).0);
            }
            match number {
                Some(number) => groups.held[number].take_row(plan, frame, context)?,
                None => groups.others.push(context.scratch_io(), &key, |out| {
                    frame.save(sort.carried.iter().copied(), out)
                })?,
            }
        }
        groups.pending.extend(0..groups.held.len());
        groups.pending.sort_unstable_by_key(|&number| std::cmp::Reverse(groups.keys.get(number)));
        groups.read_other(context).map(|()| groups)
    }
}

impl Rows for HashedGroupRun {
    fn rewind(&mut self) {
        self.input.rewind();
        self.groups = None;
    }

    fn next(&mut self, frame: &mut Frame, context: &mut Context<'_>) -> Result<bool> {
        if self.groups.is_none() {
            self.groups = Some(self.read_input(frame, context)?);
        }
        let (plan, groups) = (&*self.plan, self.groups.as_mut().expect("it has just been read"));
        context.check_interrupt()?;
        let other_key = groups.next_other.as_ref().map(|(key, _)| &key[..]);
        let is_first =
            |number: &mut usize| other_key.is_none_or(|it| groups.keys.get(*number) < it);
        if let Some(number) = groups.pending.pop_if(is_first) {
            return groups.held[number].show(plan, frame, context).map(|()| true);
        }
        let Some(key) = other_key.map(Vec::from) else { return Ok(false) };
        let mut totals = None;
        while let Some((_, record)) = groups.next_other.as_ref().filter(|next| next.0 == key) {
            context.check_interrupt()?;
            frame.restore(self.sort.carried.iter().copied(), record)?;
            totals
                .get_or_insert_with(|| Totals::new(plan, frame))
                .take_row(plan, frame, context)?;
            groups.read_other(context)?;
        }
        totals.expect("the key was that of a row").show(plan, frame, context).map(|()| true)
    }
}
