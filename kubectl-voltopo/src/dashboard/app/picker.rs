//! A short list to choose from: namespaces, places for a volume, or sizes.

use voltopo::Text;
use voltopo::objects::Ref;
use voltopo::plan::fixes::resize;

use super::Task;

/// What takes a look at the cluster to answer.
#[derive(Clone, PartialEq, Eq)]
pub enum Question {
    Place(Ref),
    Size(Ref),
}

#[derive(Default)]
pub struct Menu {
    pub hint: String,
    pub choices: Vec<Choice>,
}

#[derive(Clone)]
pub struct Choice {
    pub label: Text,
    pub detail: Text,
    /// None if it cannot be chosen, for the reason in `detail`.
    pub pick: Option<Pick>,
}

#[derive(Clone)]
pub enum Pick {
    /// `None` stands for all.
    Namespace(Option<Text>),
    Task(Task),
}

#[derive(Default)]
pub struct Picker {
    /// Without one, it is for a namespace.
    pub question: Option<Question>,
    pub menu: Menu,
    pub typed: String,
    pub cursor: usize,
    /// The choices for what is typed.
    pub shown: Vec<Choice>,
}

impl Picker {
    pub fn of_namespaces(namespaces: &[Text], current: Option<&Text>) -> Self {
        let choice = |name: Option<&Text>| Choice {
            label: name.cloned().unwrap_or("all namespaces".into()),
            detail: Text::EMPTY,
            pick: Some(Pick::Namespace(name.cloned())),
        };
        let choices = [None].into_iter().chain(namespaces.iter().map(Some)).map(choice).collect();
        let mut picker = Self::default();
        picker.offer(Menu { hint: "type to narrow".to_owned(), choices });
        picker.cursor = namespaces.iter().position(|it| Some(it) == current).map_or(0, |at| at + 1);
        picker
    }

    pub fn awaiting(question: Question) -> Self {
        let menu = Menu { hint: "Working it out…".to_owned(), choices: Vec::new() };
        Self { question: Some(question), menu, ..Self::default() }
    }

    pub fn title(&self) -> String {
        match &self.question {
            None => "Namespace".to_owned(),
            Some(Question::Place(object)) => format!("Move {object} to"),
            Some(Question::Size(object)) => format!("Resize {object} to"),
        }
    }

    pub fn offer(&mut self, menu: Menu) {
        self.menu = menu;
        self.edit(|_| ());
    }

    pub fn chosen(&self) -> Option<&Choice> {
        self.shown.get(self.cursor)
    }

    pub fn edit(&mut self, edit: impl FnOnce(&mut String)) {
        edit(&mut self.typed);
        let typed = self.typed.as_str();
        self.shown = match &self.question {
            Some(Question::Size(object)) if !typed.is_empty() => {
                let size = resize::parse_size(typed);
                let pick = size.ok().map(|size| Pick::Task(Task::Resize(object.clone(), size)));
                let detail = size.err().unwrap_or_default().into();
                vec![Choice { label: typed.into(), detail, pick }]
            }
            _ => self.menu.choices.iter().filter(|it| it.label.contains(typed)).cloned().collect(),
        };
        let exact = self.shown.iter().position(|it| it.label == typed);
        let near = || self.shown.iter().position(|it| it.label.starts_with(typed));
        self.cursor = exact.or_else(near).unwrap_or(0);
    }

    pub fn step(&mut self, rows: isize) {
        let last = self.shown.len().saturating_sub(1);
        self.cursor = self.cursor.saturating_add_signed(rows).min(last);
    }
}
