//! The answers for several values of a model's constants: as a table, as CSV, and as a plot.

use kripke_model::{Answer, Number, Verdict};
use kripke_source::Sources;

use crate::numbers::aligned;
use crate::plot::{Curve, plot};
use crate::text::{counted, inert, verdict};
use crate::views::{Figure, View};
use crate::{Entry, Grade, Part};

pub struct Sweep<'a> {
    /// Of the constants that vary.
    pub names: &'a [String],
    /// Their values, and the answers for those.
    pub points: Vec<(&'a [Number], &'a [Answer])>,
}

fn label(answer: &Answer) -> &str {
    answer.name.as_ref().unwrap_or(&answer.id)
}

impl Sweep<'_> {
    fn questions(&self) -> &[Answer] {
        self.points.first().map_or(&[], |(_, answers)| answers)
    }

    fn rows(&self, heading: impl Fn(&Answer) -> String) -> Vec<Vec<String>> {
        let header = self.names.iter().cloned().chain(self.questions().iter().map(heading)).collect();
        let row = |(values, answers): &(&[Number], &[Answer])| {
            values.iter().map(Number::to_string).chain(answers.iter().map(|answer| verdict(&answer.verdict))).collect()
        };
        std::iter::once(header).chain(self.points.iter().map(row)).collect()
    }

    pub fn text(&self) -> String {
        let legend: Vec<_> =
            self.questions().iter().map(|answer| vec![inert(label(answer)), inert(&answer.text)]).collect();
        let reasons = self.points.iter().flat_map(|(_, answers)| *answers).filter_map(|answer| {
            if let Verdict::Undecided(reason) = &answer.verdict {
                Some(format!("\nundecided: {}\n", inert(reason)))
            } else {
                None
            }
        });
        format!("{}\n{}", aligned("", &legend), aligned("", &self.rows(|answer| inert(label(answer)))))
            + &reasons.take(1).collect::<String>()
    }

    pub fn csv(&self) -> Vec<u8> {
        // A heading begins with the id, so that no spreadsheet takes it for a formula.
        let mut writer = csv::Writer::from_writer(Vec::new());
        self.rows(|answer| format!("{}: {}", answer.id, answer.text))
            .iter()
            .for_each(|row| writer.write_record(row).expect("the rows are equally long"));
        writer.into_inner().expect("memory can be written")
    }

    /// Over the first constant: a curve of one question's numbers for each value of the other constants.
    fn curves(&self, question: usize) -> Vec<Curve> {
        let mut curves: Vec<Curve> = Vec::new();
        for (values, answers) in &self.points {
            let others: Vec<String> =
                self.names.iter().zip(*values).skip(1).map(|(name, value)| format!("{name}={value}")).collect();
            let (Verdict::Value(estimate), name) = (&answers[question].verdict, others.join(", ")) else { continue };
            let point = Some([values[0].to_f64(), estimate.value]).filter(|point| point[1].is_finite());
            match curves.iter_mut().find(|(known, _)| *known == name) {
                Some((_, points)) => points.extend(point),
                None => curves.push((name, Vec::from_iter(point))),
            }
        }
        curves
    }

    fn panel(&self, question: usize) -> (String, Vec<Curve>) {
        let answer = &self.questions()[question];
        (format!("{}: {}", label(answer), answer.text), self.curves(question))
    }

    /// A panel for each question, since their scales differ. `None` if no answer is a finite number.
    pub fn svg(&self) -> Option<String> {
        plot(&self.names[0], (0..self.questions().len()).map(|question| self.panel(question)))
    }

    /// Adds an entry for each question, with the grade of its worst answer.
    pub fn add_to(&self, part: &mut Part, sources: &Sources) {
        let all = self.rows(|answer| label(answer).to_owned());
        for (question, first) in self.questions().iter().enumerate() {
            let entries: Vec<Entry> =
                self.points.iter().map(|(_, answers)| Entry::of_answer(sources, &answers[question])).collect();
            let (row, worst) =
                all[1..].iter().zip(&entries).min_by_key(|(_, entry)| entry.grade).expect("there is a point");
            let mut entry = Entry::new(worst.grade, first.verdict.name(), &worst.name, &first.text);
            if worst.grade < Grade::Computed {
                let settings: Vec<_> =
                    self.names.iter().zip(row).map(|(name, value)| format!("{name}={value}")).collect();
                let count = entries.iter().filter(|entry| entry.grade == worst.grade).count();
                entry = worst.clone();
                entry.remarks.push(format!(
                    "for {} of {}, first {}",
                    count,
                    counted(entries.len(), "combination"),
                    settings.join(", ")
                ));
            }
            let columns =
                |row: &Vec<String>| [&row[..self.names.len()], &row[self.names.len() + question..][..1]].concat();
            let rows: Vec<_> = all.iter().map(columns).collect();
            entry.details = aligned("", &rows) + &entry.details;
            let picture = plot(&self.names[0], [self.panel(question)]).map(|svg| part.add_picture(svg));
            let curves = picture
                .map(|picture| View::Figure(Figure { title: "Curves".to_owned(), picture, ..Figure::default() }));
            part.entries.push(entry.with(curves).with([View::Table { title: "Values".to_owned(), rows, left_out: 0 }]));
        }
    }
}
