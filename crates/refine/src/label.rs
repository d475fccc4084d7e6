//! The visible actions, numbered so that two systems can be compared.

use std::collections::HashMap;

use wireproof_lang::model::Channel;

pub(crate) type LabelId = u32;

/// A step that the environment does not see.
pub(crate) const HIDDEN: LabelId = 0;
/// The observation that the system has nothing left to do.
pub(crate) const QUIET: LabelId = 1;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Label {
    pub name: String,
    pub arguments: Vec<i32>,
    pub input: bool,
}

#[derive(Clone)]
pub(crate) struct Labels {
    list: Vec<(Label, String)>,
    numbers: HashMap<Label, LabelId>,
}

impl Default for Labels {
    fn default() -> Labels {
        Labels { list: vec![Default::default(); 2], numbers: HashMap::new() }
    }
}

impl Labels {
    pub fn number(&mut self, label: Label, text: impl FnOnce() -> String) -> LabelId {
        *self.numbers.entry(label).or_insert_with_key(|label| {
            self.list.push((label.clone(), text()));
            self.list.len() as LabelId - 1
        })
    }

    #[inline]
    pub fn get(&self, id: LabelId) -> &Label {
        &self.list[id as usize].0
    }

    pub fn text(&self, id: LabelId) -> &str {
        &self.list[id as usize].1
    }
}

/// An action as a model would write it.
pub(crate) fn spell(channel: &Channel, mut arguments: &[i32]) -> String {
    let (mut text, mut values) = (channel.name.clone(), Vec::new());
    for (position, ty) in channel.parameters.iter().enumerate() {
        let value = ty.show(arguments);
        arguments = &arguments[ty.size()..];
        if position < channel.subscripts { text += &format!("[{value}]") } else { values.push(value) }
    }
    if values.is_empty() { text } else { format!("{text}({})", values.join(", ")) }
}
