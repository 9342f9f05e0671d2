//! Merge patches, as RFC 7396 defines them.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};

use smallvec::SmallVec;

use super::edit::padded;
use super::element::{Element, Header, Kind, MAX_DEPTH, too_deep};
use super::text::Label;
use crate::Result;
use crate::stack::on_new_stack;

/// Objects further in are merged on a stack of their own.
const DEPTH_ON_CALLERS_STACK: usize = 40;

#[derive(Default)]
struct Member<'a> {
    label: &'a [u8],
    value: Cow<'a, [u8]>,
    /// What is still to be merged into the value. There are several if a patch repeats its label.
    patches: SmallVec<[&'a [u8]; 1]>,
}

impl<'a> Member<'a> {
    fn new(label: &'a [u8], value: &'a [u8]) -> Self {
        Self { label, value: value.into(), patches: SmallVec::new() }
    }
}

/// Applies patches in turn. All are one element each. `depth` is the number of objects around them.
pub(super) fn merge<'a>(
    target: &'a [u8],
    patches: &[&'a [u8]],
    depth: usize,
) -> Result<Cow<'a, [u8]>> {
    let is_object = |patch: &[u8]| Kind::of(patch[0]) == Kind::Object;
    let mut merged = Cow::Borrowed(target);
    for run in patches.chunk_by(|one, next| is_object(one) && is_object(next)) {
        merged = match depth {
            _ if !is_object(run[0]) => padded(run[0], merged.len()),
            MAX_DEPTH => return Err(too_deep()),
            DEPTH_ON_CALLERS_STACK => on_new_stack(|| merge_objects(&merged, run, depth))?.into(),
            _ => merge_objects(&merged, run, depth)?.into(),
        };
    }
    Ok(merged)
}

fn merge_objects(target: &[u8], patches: &[&[u8]], depth: usize) -> Result<Vec<u8>> {
    let old = Element::root(target)?;
    let mut members = Vec::new();
    // A label may stand more than once. A patch applies to the first that is left.
    let mut positions = BTreeMap::<_, VecDeque<(Label<'_>, usize)>>::new();
    for member in old.members(target).take_while(|_| old.kind == Kind::Object) {
        let (label, value) = member?;
        let name = Label::new(label.kind, label.payload(target));
        positions.entry(name.stem().to_vec()).or_default().push_back((name, members.len()));
        members.push(Member::new(&target[label.span()], &target[value.span()]));
    }
    for &patch in patches {
        for change in Element::root(patch)?.members(patch) {
            let (label, value) = change?;
            let name = Label::new(label.kind, label.payload(patch));
            let alike = positions.entry(name.stem().to_vec()).or_default();
            let same = alike.iter().position(|(known, _)| known.is(&name));
            if value.kind == Kind::Null {
                let gone = same.and_then(|same| alike.remove(same));
                gone.into_iter().for_each(|(_, gone)| members[gone] = Member::default());
                continue;
            }
            let place = same.map_or(members.len(), |same| alike[same].1);
            if same.is_none() {
                alike.push_back((name, place));
                members.push(Member::new(&patch[label.span()], &[Kind::Null as u8]));
            }
            members[place].patches.push(&patch[value.span()]);
        }
    }
    for member in &mut members {
        if let Cow::Borrowed(value) = member.value {
            member.value = merge(value, &member.patches, depth + 1)?;
        }
    }
    Ok(object_of(&members, old))
}

/// An object whose size hasn't changed keeps the length of its header.
fn object_of(members: &[Member<'_>], old: Element) -> Vec<u8> {
    let size = members.iter().map(|member| member.label.len() + member.value.len()).sum();
    let kept = (size == old.payload_size())
        .then(|| Header::of_length(Kind::Object, size, old.header_span().len()));
    let header = kept.flatten().unwrap_or_else(|| Header::new(Kind::Object, size));
    let mut object = Vec::with_capacity(header.bytes().len() + size);
    object.extend_from_slice(header.bytes());
    for member in members {
        object.extend_from_slice(member.label);
        object.extend_from_slice(&member.value);
    }
    object
}
