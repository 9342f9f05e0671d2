//! How SQL's comparison operators treat their operands.

use std::cmp::Ordering;

use super::order::compare_integer_with_real;
use super::{Affinity, Collation, Value, ValueRef, compare, key};

/// The conversion and the collation of one comparison, which follow from its operands' columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rule {
    /// As [`Affinity::for_comparison`] gives it.
    pub affinity: Affinity,
    pub collation: Collation,
}

impl Rule {
    /// Orders two values; `None` if one is NULL.
    #[inline(always)]
    pub(crate) fn compare(self, left: ValueRef<'_>, right: ValueRef<'_>) -> Option<Ordering> {
        match (left, right) {
            (ValueRef::Integer(a), ValueRef::Integer(b)) => Some(a.cmp(&b)),
            (ValueRef::Real(a), ValueRef::Integer(b)) => {
                Some(compare_integer_with_real(b, a).reverse())
            }
            (ValueRef::Null, _) | (_, ValueRef::Null) => None,
            _ => Some(self.compare_converted(left, right)),
        }
    }

    fn compare_converted(self, left: ValueRef<'_>, right: ValueRef<'_>) -> Ordering {
        use ValueRef::{Integer, Real, Text};
        match (self.affinity, left, right) {
            (Affinity::Numeric, ..) => {
                compare(left.number_if_well_formed(), right.number_if_well_formed(), self.collation)
            }
            (Affinity::Text, Text(_), Integer(_) | Real(_))
            | (Affinity::Text, Integer(_) | Real(_), Text(_)) => {
                self.collation.compare(&left.to_text(), &right.to_text())
            }
            _ => compare(left, right, self.collation),
        }
    }

    /// Whether it converts none of the values that a column of that affinity holds.
    #[inline]
    pub(crate) fn keeps_values_of(self, column: Affinity) -> bool {
        match self.affinity {
            Affinity::Blob => true,
            Affinity::Text => column == Affinity::Text,
            _ => column.is_numeric(),
        }
    }

    /// Converts an operand, so that it can be looked up among converted values.
    #[inline]
    pub(crate) fn convert(self, value: &mut Value) {
        if self.affinity == Affinity::Text || matches!(value, Value::Text(_)) {
            self.affinity.apply(value);
        }
    }

    /// Appends the [key](key) of a converted operand.
    #[inline]
    pub(crate) fn append_key(self, value: ValueRef<'_>, out: &mut Vec<u8>) {
        match (self.affinity, value) {
            (Affinity::Numeric, _) => {
                key::append(value.number_if_well_formed(), self.collation, out)
            }
            (Affinity::Text, ValueRef::Integer(_) | ValueRef::Real(_)) => {
                key::append(ValueRef::Text(&value.to_text()), self.collation, out);
            }
            _ => key::append(value, self.collation, out),
        }
    }
}
