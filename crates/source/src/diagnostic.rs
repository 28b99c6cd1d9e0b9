//! What is wrong with an input, as data.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::{Sources, Span};

pub type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    pub span: Option<Span>,
    pub hint: Option<String>,
}

impl Diagnostic {
    pub fn at(span: Span, message: impl Into<String>) -> Self {
        Self { message: message.into(), span: Some(span), hint: None }
    }

    /// An error that belongs to no line, such as a file that cannot be read.
    pub fn general(message: impl Into<String>) -> Self {
        Self { message: message.into(), span: None, hint: None }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Hints at the known name that `name` most resembles, or else gives `otherwise`.
    pub fn suggest<'a>(self, name: &str, known: impl IntoIterator<Item = &'a str>, otherwise: &str) -> Self {
        match closest_name(name, known) {
            Some(close) => self.hint(format!("did you mean `{close}`?")),
            None => self.hint(otherwise),
        }
    }

    /// The message with its source line, coloured with ANSI codes.
    pub fn render(&self, sources: &Sources) -> String {
        let mut group = Group::with_title(Level::ERROR.primary_title(self.message.as_str()));
        if let Some(span) = self.span {
            let cell = sources.cell(span).map_or_else(String::new, |cell| format!(" ({cell})"));
            let snippet = Snippet::source(sources.text(span.file))
                .path(format!("{}{cell}", sources.path(span.file).display()))
                .annotation(AnnotationKind::Primary.span(span.start as usize..span.end as usize));
            group = group.element(snippet);
        }
        if let Some(hint) = &self.hint {
            group = group.element(Level::HELP.message(hint.as_str()));
        }
        Renderer::styled().render(&[group])
    }
}

/// The known name that `name` is most likely a slip for.
pub fn closest_name<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let distances = known.into_iter().map(|other| (strsim::osa_distance(&name, &other.to_lowercase()), other));
    distances.filter(|&(distance, _)| distance <= name.len() / 3).min().map(|(_, other)| other)
}
