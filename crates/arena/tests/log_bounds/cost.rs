//! The most entries that a piece of code can add to the two logs, by the way that it ends.

/// Entries in the undo log, and publications.
pub type Entries = [u64; 2];
/// The most on any path of some sort, or nothing if there is no such path.
pub type Most = Option<Entries>;

pub const NOTHING: Most = Some([0, 0]);

pub fn both(first: Most, second: Most) -> Most {
    Some([first?[0] + second?[0], first?[1] + second?[1]])
}

pub fn either(left: Most, right: Most) -> Most {
    let larger = left
        .zip(right)
        .map(|(a, b)| [a[0].max(b[0]), a[1].max(b[1])]);
    larger.or(left).or(right)
}

/// Paths that give `Some` or `Ok`, and those that give `None` or `Err`. One that might give either,
/// or gives something else, counts as both.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outcomes {
    pub success: Most,
    pub failure: Most,
}

impl Outcomes {
    pub fn any(most: Most) -> Self {
        Self {
            success: most,
            failure: most,
        }
    }

    pub fn most(self) -> Most {
        either(self.success, self.failure)
    }

    pub fn after(self, earlier: Most) -> Self {
        Self {
            success: both(earlier, self.success),
            failure: both(earlier, self.failure),
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            success: either(self.success, other.success),
            failure: either(self.failure, other.failure),
        }
    }
}

/// The paths through an expression: those that give it a value, and those that return.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub value: Outcomes,
    pub returned: Outcomes,
}

impl Cost {
    pub fn of(value: Outcomes) -> Self {
        let returned = Outcomes::default();
        Self { value, returned }
    }

    pub fn free() -> Self {
        Self::of(Outcomes::any(NOTHING))
    }

    pub fn then(self, next: Self) -> Self {
        Self {
            value: next.value.after(self.value.most()),
            returned: self.returned.or(next.returned.after(self.value.most())),
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            value: self.value.or(other.value),
            returned: self.returned.or(other.returned),
        }
    }

    /// The outcomes of a function or a closure with this body.
    pub fn as_body(self) -> Outcomes {
        self.value.or(self.returned)
    }
}
